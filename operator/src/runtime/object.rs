//! Objects as they are read, and as they are wanted.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ObjectMeta},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Result;

/// Objects stay untyped, so that fields which only the upstream CRDs have pass through untouched.
pub(crate) type Object = DynamicObject;

/// Labels, annotations or a ConfigMap's data.
pub(crate) type Strings = BTreeMap<String, String>;

pub(crate) fn resource<K: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
}

pub(crate) fn is_dns_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && !text.starts_with('-')
        && !text.ends_with('-')
}

pub(crate) trait ObjectExt {
    fn name(&self) -> &str;
    /// The namespace, borrowed. kube's `ResourceExt::namespace` clones it.
    fn ns(&self) -> &str;
    /// `namespace/name`.
    fn key(&self) -> String;
    fn label(&self, key: &str) -> Option<&str>;
    fn spec<T: DeserializeOwned>(&self) -> Result<T>;
    fn is_deleting(&self) -> bool;
    fn has_finalizer(&self, finalizer: &str) -> bool;
    fn is_owned_by(&self, owner: &Object) -> bool;
}

impl ObjectExt for Object {
    fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    fn ns(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    fn key(&self) -> String {
        format!("{}/{}", self.ns(), self.name())
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels().get(key).map(String::as_str)
    }

    fn spec<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(&self.data["spec"])?)
    }

    fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers().iter().any(|held| held == finalizer)
    }

    fn is_owned_by(&self, owner: &Object) -> bool {
        self.owner_references().iter().any(|reference| Some(&reference.uid) == owner.metadata.uid.as_ref())
    }
}

/// The fields that the operator wants on an object that it makes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Child {
    pub name: String,
    pub labels: Strings,
    pub annotations: Strings,
    pub finalizers: Vec<String>,
    /// An object with the top-level fields beside `metadata`.
    pub body: Value,
}

impl Child {
    /// Empty maps and lists are left out, because applying one would claim it.
    pub(crate) fn into_object(self, namespace: &str, owner: OwnerReference) -> Object {
        let metadata = ObjectMeta {
            name: Some(self.name),
            namespace: Some(namespace.to_owned()),
            labels: Some(self.labels).filter(|labels| !labels.is_empty()),
            annotations: Some(self.annotations).filter(|annotations| !annotations.is_empty()),
            finalizers: Some(self.finalizers).filter(|finalizers| !finalizers.is_empty()),
            owner_references: Some(vec![owner]),
            ..ObjectMeta::default()
        };
        Object { types: None, metadata, data: self.body }
    }
}
