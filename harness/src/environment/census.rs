//! Every object of a new cluster before its controller first ran, to tell later whether it is still as new.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::try_join_all;
use serde_json::Value;

use super::Rig;
use crate::api::{ApiError, Call, Key, Object, Resource};
use crate::install::is_crd;
use crate::tap::CANARY_LABEL;

/// Each scenario leaves an empty namespace, which makes the comparison slower.
const MOST_SCENARIOS: usize = 1000;
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// How the names of the control plane's own field managers begin.
const CONTROL_PLANE: [&str; 5] =
    ["kube-apiserver", "kube-controller-manager", "api-priority-and-fairness-", "k3s", "deploy@"];

pub(super) struct Census(BTreeMap<Key, Value>);

/// Why a cluster cannot stand in for a new one.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Worn {
    #[error("{0} was {1}")]
    Object(String, &'static str),
    #[error("it has run over {MOST_SCENARIOS} scenarios")]
    Full,
    #[error("what it first held is not known")]
    Uncounted,
    #[error(transparent)]
    Api(#[from] ApiError),
}

impl Rig {
    pub(super) async fn take_census(&self) -> Result<(), ApiError> {
        self.await_built_in_roles().await?;
        let objects = self.every_object("application/json").await?;
        self.census.get_or_init(|| Census(objects.into_iter().map(|(key, (_, object))| (key, object)).collect()));
        Ok(())
    }

    /// Deletes the plain objects that were added since the census. Any other difference is an error.
    /// The controller must be stopped.
    pub(crate) async fn return_to_census(&self) -> Result<(), Worn> {
        let Census(first) = self.census.get().ok_or(Worn::Uncounted)?;
        if self.sequence.load(Ordering::Relaxed) > MOST_SCENARIOS {
            return Err(Worn::Full);
        }
        let now = self.every_object(METADATA_LIST).await?;
        if let Some((_, gone)) = first.iter().find(|(key, _)| !now.contains_key(key) && !is_event(key)) {
            return Err(Worn::Object(gone.title(), "deleted"));
        }
        let mut added = Vec::new();
        for (key, (resource, object)) in &now {
            match first.get(key) {
                Some(first) if first.revision() == object.revision() || is_event(key) => {}
                Some(first) => {
                    let whole = self.api.call(Call::get(resource.path(object.namespace(), Some(&key.name)))).await?;
                    if content(whole) != content(first.clone()) {
                        return Err(Worn::Object(object.title(), "changed"));
                    }
                }
                None if self.is_harmless(key, object) => {}
                None if goes_at_once(resource, object) => added.push(object),
                None => return Err(Worn::Object(object.title(), "left in it")),
            }
        }
        try_join_all(added.into_iter().map(|object| self.api.remove(object))).await?;
        Ok(())
    }

    async fn every_object(&self, format: &str) -> Result<BTreeMap<Key, (Arc<Resource>, Value)>, ApiError> {
        let (kinds, mut seen) = (self.api.discover().await?, BTreeSet::new());
        let listed = kinds.all().iter().filter(|kind| kind.watchable && kind.group != "events.k8s.io");
        let lists = listed.filter(|kind| seen.insert(kind.id())).cloned().collect::<Vec<_>>().into_iter().map(
            |kind| async move {
                let (objects, _) =
                    self.api.list(&kind, Call::get(kind.path(None, None)).header("accept", format)).await?;
                let keyed =
                    objects.into_iter().map(|object| (Key::of(&kind.id(), &object), (Arc::clone(&kind), object)));
                Ok::<_, ApiError>(keyed.collect::<Vec<_>>())
            },
        );
        Ok(try_join_all(lists).await?.into_iter().flatten().filter(|(key, _)| !is_transient(key)).collect())
    }

    /// Whether a new cluster comes to have it too, or it is the shell of a finished scenario.
    fn is_harmless(&self, key: &Key, object: &Value) -> bool {
        let managers = object["metadata"]["managedFields"].items();
        let is_built_in = |entry: &Value| {
            entry["manager"].as_str().is_some_and(|name| CONTROL_PLANE.iter().any(|start| name.starts_with(start)))
        };
        let in_scenario = key.namespace.starts_with(&self.prefix);
        object.is_namespace_default()
            || (key.resource == "namespaces" && key.name.starts_with(&self.prefix))
            || (in_scenario && is_event(key))
            || (!in_scenario && !managers.is_empty() && managers.iter().all(is_built_in))
    }
}

fn is_event(key: &Key) -> bool {
    key.resource == "events"
}

/// Heartbeats of the control plane, and the canaries that may be in use while the census is taken.
fn is_transient(key: &Key) -> bool {
    let is_lease = key.resource == "leases.coordination.k8s.io";
    key.name.contains(CANARY_LABEL)
        || (is_lease && (key.namespace == "kube-node-lease" || key.name.starts_with("apiserver-")))
}

/// Whether deleting it leaves no trace. The API server caches roles, policies, quotas and the like.
fn goes_at_once(resource: &Resource, object: &Value) -> bool {
    let is_plain = match resource.group.as_str() {
        "" => matches!(resource.plural.as_str(), "configmaps" | "secrets" | "services" | "events"),
        "coordination.k8s.io" => true,
        group => group.contains('.') && !group.ends_with(".k8s.io"),
    };
    is_plain && !object.is_terminating() && object.finalizers().next().is_none()
}

/// An object without what differs when a scenario's clean-up has put it back, or what the control plane keeps up.
fn content(mut object: Value) -> Value {
    let reports_on_itself =
        is_crd(&object) || matches!(object.kind(), "Node" | "FlowSchema" | "APIService" | "ValidatingAdmissionPolicy");
    let is_aggregated = !object["aggregationRule"].is_null();
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|name, _| !((name == "status" && reports_on_itself) || (name == "rules" && is_aggregated)));
    }
    if let Some(metadata) = object["metadata"].as_object_mut() {
        for name in ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"] {
            metadata.remove(name);
        }
    }
    object
}
