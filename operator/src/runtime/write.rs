//! Writes that are skipped when they would change nothing, and refused when they rest on a stale read.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams, Preconditions, TypeMeta},
};
use serde_json::{Value, json};

use super::{Cache, Object, ObjectExt, managed_fields::is_applied};
use crate::error::Result;

pub(crate) const FIELD_MANAGER: &str = "reference-operator";

/// An apply checks its resource version only if the object exists, and no object of ours has this one. So the
/// write creates or conflicts, and never takes over an object that the cache has not seen yet.
const CREATE_ONLY: &str = "1";

impl Cache {
    /// Makes `live`, or a new object, have the `wanted` fields and no others of ours.
    pub(crate) async fn apply(&self, mut wanted: Object, live: Option<Arc<Object>>) -> Result<Arc<Object>> {
        match live {
            Some(live) if live.is_deleting() || is_applied(&wanted, &live)? => return Ok(live),
            Some(live) => {
                wanted.metadata.uid = live.uid();
                wanted.metadata.resource_version = live.resource_version();
            }
            None => wanted.metadata.resource_version = Some(CREATE_ONLY.to_owned()),
        }
        wanted.types =
            Some(TypeMeta { api_version: self.resource.api_version.clone(), kind: self.resource.kind.clone() });
        tracing::info!("applying {} {}", self.resource.kind, wanted.key());
        let ticket = self.ticket();
        let parameters = PatchParams::apply(FIELD_MANAGER).force();
        let reply = self.api(wanted.ns()).patch(wanted.name(), &parameters, &Patch::Apply(&wanted)).await?;
        Ok(self.record(ticket, reply))
    }

    /// A merge patch that holds only if the object is still as it was read.
    pub(crate) async fn merge(&self, live: &Object, mut patch: Value) -> Result<Arc<Object>> {
        patch["metadata"]["resourceVersion"] = json!(live.metadata.resource_version);
        tracing::info!("patching {} {}", self.resource.kind, live.key());
        let ticket = self.ticket();
        let parameters = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() };
        let reply = self.api(live.ns()).patch(live.name(), &parameters, &Patch::Merge(patch)).await?;
        Ok(self.record(ticket, reply))
    }

    pub(crate) async fn add_finalizer(&self, live: Arc<Object>, finalizer: &str) -> Result<Arc<Object>> {
        if live.has_finalizer(finalizer) {
            return Ok(live);
        }
        let finalizers = [live.finalizers(), &[finalizer.to_owned()]].concat();
        self.merge(&live, json!({"metadata": {"finalizers": finalizers}})).await
    }

    pub(crate) async fn remove_finalizer(&self, live: &Object, finalizer: &str) -> Result<()> {
        if live.has_finalizer(finalizer) {
            let others: Vec<_> = live.finalizers().iter().filter(|held| *held != finalizer).collect();
            self.merge(live, json!({"metadata": {"finalizers": others}})).await?;
        }
        Ok(())
    }

    /// Deletes this very object, not a later one of the same name.
    pub(crate) async fn delete(&self, live: &Object) -> Result<()> {
        if live.is_deleting() {
            return Ok(());
        }
        tracing::info!("deleting {} {}", self.resource.kind, live.key());
        let ticket = self.ticket();
        let parameters =
            DeleteParams::default().preconditions(Preconditions { uid: live.uid(), resource_version: None });
        match self.api(live.ns()).delete(live.name(), &parameters).await.map(|reply| reply.left()) {
            Ok(Some(held)) if held.is_deleting() => drop(self.record(ticket, held)),
            Ok(_) => self.record_deleted(live),
            Err(kube::Error::Api(status)) if status.code == 404 => self.record_deleted(live),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    pub(crate) fn plain_owner(&self, owner: &Object) -> OwnerReference {
        OwnerReference {
            api_version: self.resource.api_version.clone(),
            kind: self.resource.kind.clone(),
            name: owner.name().to_owned(),
            uid: owner.uid().unwrap_or_default(),
            ..OwnerReference::default()
        }
    }

    pub(crate) fn controller_owner(&self, owner: &Object) -> OwnerReference {
        OwnerReference { controller: Some(true), block_owner_deletion: Some(true), ..self.plain_owner(owner) }
    }
}
