//! A selector, resolved against the cluster.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::api::{Api, ApiError, Call, Key, Object, Resource};

#[derive(Clone)]
pub(super) struct Query {
    pub(super) resource: Arc<Resource>,
    /// `None` for a cluster-scoped kind, or for all namespaces.
    pub(super) namespace: Option<String>,
    pub(super) name: Option<String>,
    pub(super) labels: Option<String>,
    /// What the names of the run's namespaces start with, and those of this scenario's.
    pub(super) prefixes: (String, String),
    /// The revision at which the scenario began.
    pub(super) opened: u64,
    /// An extension server has the objects, and numbers their versions by itself.
    pub(super) is_aggregated: bool,
    /// A collection includes what every namespace has, as it does for kuttl and Chainsaw.
    pub(super) has_defaults: bool,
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

    pub(super) fn is_single(&self) -> bool {
        self.name.is_some() && (self.namespace.is_some() || !self.resource.namespaced)
    }

    /// Whether it selects the object, if that has the labels.
    pub(super) fn may_select(&self, key: &Key) -> bool {
        key.resource == self.resource.id()
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
            && self.name.as_ref().is_none_or(|name| *name == key.name)
    }

    /// Collections leave out what every namespace has, and what belongs to the harness or to another scenario.
    pub(super) fn admits(&self, object: &Value) -> bool {
        let (run, scenario) = &self.prefixes;
        let claimed_from = object["spec"]["claimRef"]["namespace"].as_str();
        let mut names = [Some(object.name()), object.namespace(), claimed_from].into_iter().flatten();
        let is_foreign = names.any(|name| name.contains(run) && !name.contains(scenario));
        let is_event = self.resource.plural == "events" && self.resource.kind == "Event";
        let is_earlier = is_event && (object.revision() <= self.opened || is_of_start_up(object));
        let is_hidden_default = object.is_namespace_default() && self.name.is_none() && !self.has_defaults;
        !is_earlier && (self.is_single() || !(is_foreign || is_hidden_default))
    }

    /// The objects as the server has them now, and the revision of that moment.
    pub(super) async fn read(&self, api: &Api) -> Result<(Vec<Value>, u64), ApiError> {
        self.read_with(api, self.list_call()).await
    }

    pub(super) async fn read_at(&self, api: &Api, revision: u64) -> Result<(Vec<Value>, u64), ApiError> {
        if self.is_aggregated {
            return self.read(api).await;
        }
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
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{}/{name}", self.resource.kind)?,
            None => f.write_str(&self.resource.plural)?,
        }
        self.labels.iter().try_for_each(|labels| write!(f, " with labels {labels}"))?;
        if self.namespace.is_none() && self.resource.namespaced {
            return f.write_str(" in any namespace");
        }
        let alias =
            self.namespace.as_ref().map(|namespace| namespace.strip_prefix(&self.prefixes.1).unwrap_or(namespace));
        alias.filter(|alias| *alias != crate::scenario::OWN_ALIAS).iter().try_for_each(|alias| write!(f, " in {alias}"))
    }
}

/// `found 2: a, b`.
pub(super) fn found(objects: &[Value]) -> String {
    const SHOWN: usize = 12;
    let is_spread = objects.iter().any(|object| object.namespace() != objects[0].namespace());
    let name = |object: &Value| match object.namespace().filter(|_| is_spread) {
        Some(namespace) => format!("{namespace}/{}", object.name()),
        None => object.name().to_owned(),
    };
    let names: Vec<_> = objects.iter().take(SHOWN).map(name).collect();
    let more = if objects.len() > SHOWN { ", ..." } else { "" };
    if objects.is_empty() {
        "found none".to_owned()
    } else {
        format!("found {}: {}{more}", objects.len(), names.join(", "))
    }
}

/// A starting API server may warn that its own Service has no address yet, and on a busy machine does so late.
fn is_of_start_up(event: &Value) -> bool {
    let about = event.get("involvedObject").unwrap_or(&event["regarding"]);
    about["kind"] == "Service" && about["namespace"] == "default" && about["name"] == "kubernetes"
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("involvedObject: {kind: Service, namespace: default, name: kubernetes}", true)]
    #[case("regarding: {kind: Service, namespace: default, name: kubernetes}", true)]
    #[case("involvedObject: {kind: Service, namespace: shop, name: kubernetes}", false)]
    #[case("involvedObject: {kind: Pod, namespace: default, name: kubernetes}", false)]
    fn which_events_are_of_the_servers_start(#[case] event: &str, #[case] is: bool) {
        assert_eq!(super::is_of_start_up(&serde_yaml::from_str(event).unwrap()), is);
    }
}
