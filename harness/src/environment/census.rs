//! Every object of a new cluster before its controller first ran, to tell later whether it is still as new.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use futures::future::try_join_all;
use serde_json::Value;

use super::Rig;
use crate::api::{ApiError, Call, Key, Object, Resource};
use crate::baseline::{Difference, METADATA, WHOLE, every_object, is_made_by_control_plane};

/// A scenario's number has five digits.
const MOST_SCENARIOS: usize = 50_000;

pub(super) struct Census(BTreeMap<Key, Value>);

/// Why a cluster cannot stand in for a new one.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Worn {
    #[error("{0} was {1}")]
    Object(String, &'static str),
    #[error("it has run over {MOST_SCENARIOS} scenarios")]
    Full,
    #[error("towtank has no record of the objects that it started with")]
    Uncounted,
    #[error(transparent)]
    Api(#[from] ApiError),
}

impl Rig {
    pub(super) async fn take_census(&self) -> Result<(), ApiError> {
        self.api.await_ready().await?;
        let objects = every_object(&self.api, WHOLE).await?;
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
        let now = every_object(&self.api, METADATA).await?;
        if let Some((_, gone)) = first.iter().find(|(key, _)| !now.contains_key(key) && !is_event(key)) {
            return Err(Worn::Object(gone.title(), "deleted"));
        }
        let mut added = Vec::new();
        for (key, (resource, object)) in &now {
            match first.get(key) {
                Some(first) if first.revision() == object.revision() || is_event(key) => {}
                Some(first) => {
                    let whole = self.api.call(Call::get(resource.path(object.namespace(), Some(&key.name)))).await?;
                    if Difference::of(key, Some(first.clone()), Some(whole)).is_some() {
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

    /// Whether a new cluster comes to have it too, or it is an Event that no later scenario is shown.
    fn is_harmless(&self, key: &Key, object: &Value) -> bool {
        let in_scenario = key.namespace.starts_with(&self.prefix);
        object.is_namespace_default() || if in_scenario { is_event(key) } else { is_made_by_control_plane(object) }
    }
}

fn is_event(key: &Key) -> bool {
    key.resource == "events"
}

/// Whether deleting it leaves no trace. The API server caches roles, policies, quotas and the like.
fn goes_at_once(resource: &Resource, object: &Value) -> bool {
    let is_plain = match resource.group.as_str() {
        "" => matches!(resource.plural.as_str(), "configmaps" | "secrets" | "services" | "events"),
        "coordination.k8s.io" => true,
        "networking.k8s.io" => resource.plural == "networkpolicies",
        group => group.contains('.') && !group.ends_with(".k8s.io"),
    };
    is_plain && !object.is_terminating() && object.finalizers().next().is_none()
}
