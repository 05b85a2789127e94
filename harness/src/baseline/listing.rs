//! Reads every object of a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;
use serde_json::Value;

use crate::api::{Api, ApiError, Call, Key, Object, Resource};
use crate::tap::CANARY_LABEL;

pub(crate) const WHOLE: &str = "application/json";
pub(crate) const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub(crate) type Listing = BTreeMap<Key, (Arc<Resource>, Value)>;

/// Leaves out what an extension server holds, which goes with its process.
pub(crate) async fn every_object(api: &Api, format: &str) -> Result<Listing, ApiError> {
    let services = api.call(Call::get("/apis/apiregistration.k8s.io/v1/apiservices"));
    let (kinds, services) = tokio::try_join!(api.discover(), services)?;
    let extensions = services["items"].items().iter().filter(|one| one["spec"]["service"].is_object());
    let passed_over: Vec<_> =
        extensions.filter_map(|one| one["spec"]["group"].as_str()).chain(["events.k8s.io"]).collect();
    let mut seen = BTreeSet::new();
    let listed = kinds.all().iter().filter(|kind| kind.watchable && !passed_over.contains(&&*kind.group));
    let listed: Vec<_> = listed.filter(|kind| seen.insert(kind.id())).cloned().collect();
    let lists = listed.into_iter().map(|kind| async move {
        // The stored version needs no conversion webhook, which a stopped controller does not serve.
        let kind = api.stored_version(&kind).await?;
        let (objects, _) = api.list(&kind, Call::get(kind.path(None, None)).header("accept", format)).await?;
        let keyed = objects.into_iter().map(|object| (Key::of(&kind.id(), &object), (Arc::clone(&kind), object)));
        Ok::<_, ApiError>(keyed.collect::<Vec<_>>())
    });
    Ok(try_join_all(lists).await?.into_iter().flatten().filter(|(key, _)| !is_transient(key)).collect())
}

/// Heartbeats of the control plane, canaries, and what comes and goes with a scenario's Services and claims.
fn is_transient(key: &Key) -> bool {
    let is_heartbeat = key.namespace == "kube-node-lease" || key.name.starts_with("apiserver-");
    key.name.contains(CANARY_LABEL)
        || (key.resource == super::LEASES && is_heartbeat)
        || key.resource == "ipaddresses.networking.k8s.io"
        || key.name.starts_with(crate::workloads::VOLUME_PREFIX)
}
