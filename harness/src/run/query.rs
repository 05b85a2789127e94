//! A selector, resolved against the cluster.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::Failure;
use crate::api::{Api, ApiError, Call, Object, Resource};

#[derive(Clone)]
pub(super) struct Query {
    pub(super) resource: Arc<Resource>,
    /// `None` for a cluster-scoped kind.
    pub(super) namespace: Option<String>,
    pub(super) name: Option<String>,
    pub(super) labels: Option<String>,
    /// What the names of the run's namespaces start with, and those of this scenario's.
    pub(super) prefixes: (String, String),
}

impl Query {
    pub(super) fn list_call(&self) -> Call {
        let mut call = Call::get(self.resource.path(self.namespace.as_deref(), None));
        if let Some(name) = &self.name {
            let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
            call = call.query("fieldSelector", format!("metadata.name={escaped}"));
        }
        self.labels.iter().fold(call, |call, labels| call.query("labelSelector", labels))
    }

    /// Collections leave out what every namespace has, and what is named after another scenario.
    pub(super) fn admits(&self, object: &Value) -> bool {
        let (run, scenario) = &self.prefixes;
        let foreign = object.name().contains(run) && !object.name().contains(scenario);
        self.name.is_some() || !(object.is_namespace_default() || foreign)
    }

    /// The objects as the server has them now, and the revision of that moment.
    pub(super) async fn read(&self, api: &Api) -> Result<(Vec<Value>, u64), ApiError> {
        self.read_with(api, self.list_call()).await
    }

    pub(super) async fn read_at(&self, api: &Api, revision: u64) -> Result<(Vec<Value>, u64), ApiError> {
        self.read_with(api, self.list_call().query("resourceVersion", revision).query("resourceVersionMatch", "Exact"))
            .await
    }

    async fn read_with(&self, api: &Api, call: Call) -> Result<(Vec<Value>, u64), ApiError> {
        let (mut objects, revision) = api.list(&self.resource, call).await?;
        objects.retain(|object| self.admits(object));
        Ok((objects, revision))
    }

    /// The name, if nothing else narrows the selection.
    pub(super) fn sole_name(&self) -> Option<&str> {
        self.name.as_deref().filter(|_| self.labels.is_none())
    }

    pub(super) fn in_namespace(&self, namespace: String) -> Self {
        Self { namespace: Some(namespace), ..self.clone() }
    }

    pub(super) fn named(&self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), labels: None, ..self.clone() }
    }

    /// The one object that a step needs.
    pub(super) fn only<'a>(&self, objects: &'a [Value]) -> Result<&'a Value, Failure> {
        match objects {
            [only] => Ok(only),
            [] if self.name.is_some() => Err(Failure::check(format!("{self} does not exist"))),
            _ => Err(Failure::check(format!("{self}: expected exactly one, {}", found(objects)))),
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{}/{name}", self.resource.kind)?,
            None => f.write_str(&self.resource.plural)?,
        }
        self.labels.iter().try_for_each(|labels| write!(f, " with labels {labels}"))?;
        let alias =
            self.namespace.as_ref().map(|namespace| namespace.strip_prefix(&self.prefixes.1).unwrap_or(namespace));
        alias.filter(|alias| *alias != crate::scenario::OWN_ALIAS).iter().try_for_each(|alias| write!(f, " in {alias}"))
    }
}

/// `found 2: a, b`.
pub(super) fn found(objects: &[Value]) -> String {
    const SHOWN: usize = 12;
    let names: Vec<_> = objects.iter().take(SHOWN).map(Object::name).collect();
    let more = if objects.len() > SHOWN { ", ..." } else { "" };
    if objects.is_empty() {
        "found none".to_owned()
    } else {
        format!("found {}: {}{more}", objects.len(), names.join(", "))
    }
}
