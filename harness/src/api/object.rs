//! Reading the metadata of an untyped object.

use std::fmt;

use serde_json::Value;

/// Which object, whatever its version.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key {
    /// As in [`super::Resource::id`].
    pub(crate) resource: String,
    /// Empty for a cluster-scoped object.
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Key {
    pub(crate) fn of(resource: &str, object: &Value) -> Self {
        let namespace = object.namespace().unwrap_or_default().to_owned();
        Self { resource: resource.to_owned(), namespace, name: object.name().to_owned() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.resource.split('.').next().unwrap_or_default())?;
        if self.name.is_empty() { Ok(()) } else { write!(f, "/{}", self.name) }
    }
}

pub(crate) trait Object {
    fn json(&self) -> &Value;

    fn kind(&self) -> &str {
        self.json()["kind"].as_str().unwrap_or_default()
    }

    fn api_version(&self) -> &str {
        self.json()["apiVersion"].as_str().unwrap_or_default()
    }

    fn group(&self) -> &str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    /// `Kind.group`, or the bare kind in the core group.
    fn qualified_kind(&self) -> String {
        super::Resource::id_of(self.group(), self.kind())
    }

    fn name(&self) -> &str {
        self.json()["metadata"]["name"].as_str().unwrap_or_default()
    }

    fn namespace(&self) -> Option<&str> {
        self.json()["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    fn uid(&self) -> &str {
        self.json()["metadata"]["uid"].as_str().unwrap_or_default()
    }

    /// In the answer to a deletion, which is the object or a `Status` that names it.
    fn deleted_uid(&self) -> &str {
        self.json()["details"]["uid"].as_str().unwrap_or(self.uid())
    }

    /// The resource version as a number, or 0.
    fn revision(&self) -> u64 {
        self.json()["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    fn is_terminating(&self) -> bool {
        !self.json()["metadata"]["deletionTimestamp"].is_null()
    }

    fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.json()["metadata"]["finalizers"].items().iter().filter_map(Value::as_str)
    }

    fn owners(&self) -> &[Value] {
        self.json()["metadata"]["ownerReferences"].items()
    }

    fn owner_uids(&self) -> impl Iterator<Item = &str> {
        self.owners().iter().filter_map(|owner| owner["uid"].as_str())
    }

    /// The items of a list, or none.
    fn items(&self) -> &[Value] {
        self.json().as_array().map_or(&[], Vec::as_slice)
    }

    /// `Kind/name`, for messages.
    fn title(&self) -> String {
        let generated = self.json()["metadata"]["generateName"].as_str().filter(|_| self.name().is_empty());
        format!("{}/{}", self.kind(), generated.unwrap_or(self.name()))
    }

    /// Whether Kubernetes puts this object in every namespace.
    fn is_namespace_default(&self) -> bool {
        self.api_version() == "v1"
            && matches!((self.kind(), self.name()), ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt"))
    }
}

impl Object for Value {
    fn json(&self) -> &Value {
        self
    }
}
