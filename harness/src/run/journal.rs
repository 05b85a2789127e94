//! What a scenario's steps have written, and how the writes outside its namespaces are undone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Failure;
use super::cleanup::await_gone;
use super::reader::Reader;
use crate::api::{Call, Key, Object, Resource};
use crate::install::{Proof, is_crd};

const CRDS: &str = "customresourcedefinitions.apiextensions.k8s.io";

#[derive(Default)]
pub(super) struct Journal {
    /// No other scenario runs, so it may write outside its namespaces.
    pub(super) alone: bool,
    /// How long the controller may work for it without progress.
    pub(super) patience: Duration,
    /// The objects that its steps wrote, in order.
    pub(super) written: Vec<Key>,
    /// Objects that did not exist before, by type and metadata.
    pub(super) created: Vec<Value>,
    /// Objects as they were before the scenario first changed or deleted them.
    originals: Vec<Value>,
    noted: BTreeSet<Key>,
    /// What the server said to the last write.
    pub(super) answer: Value,
    pub(super) allowed_finalizers: Vec<String>,
}

/// What an outside object was just before a write.
pub(crate) struct Before {
    object: Option<Value>,
    published_schema: Vec<Value>,
}

impl Journal {
    pub(super) fn new(alone: bool, patience: Duration, allowed_finalizers: Vec<String>) -> Self {
        Self { alone, patience, allowed_finalizers, ..Self::default() }
    }

    /// `None` for a write inside the scenario's namespaces.
    pub(super) async fn before_write(
        &self,
        reader: &Reader,
        resource: &Arc<Resource>,
        key: &Key,
        deletes: bool,
    ) -> Result<Option<Before>, Failure> {
        if reader.namespaces.contain(key) || !resource.watchable {
            return Ok(None);
        }
        if !self.alone {
            return Err(Failure::step(format!(
                "{key} is outside the scenario's namespaces, so it needs `serial: true`"
            )));
        }
        let mut object = None;
        if !key.name.is_empty() {
            object =
                reader.api().call_if_found(Call::get(resource.path(Some(&key.namespace), Some(&key.name)))).await?;
            reader.scope.adopt(key.clone());
        }
        if let Some(object) = &object
            && !reader.rig.cluster.is_throwaway()
            && !self.created.iter().any(|created| created.uid() == object.uid())
            && !reader.rig.installer.has_created(object)
            && !reader.scope.namespaces().contains(&key.namespace)
        {
            return Err(Failure::step(format!(
                "{} was in the cluster before this run, so no step may change it",
                object.title()
            )));
        }
        reader.rig.ledger.baseline.before_write(resource, key, deletes).await?;
        let published_schema = match object.as_ref().filter(|object| is_crd(object)) {
            Some(crd) => reader.rig.installer.published_schema(crd).await?,
            None => Vec::new(),
        };
        Ok(Some(Before { object, published_schema }))
    }

    /// Notes an accepted write. `stored` is the server's answer, unless the object was deleted.
    pub(super) async fn after_write(
        &mut self,
        reader: &mut Reader,
        resource: &Arc<Resource>,
        key: &Key,
        before: Option<Before>,
        stored: Option<&Value>,
    ) -> Result<(), Failure> {
        let Some(Before { object: before, published_schema }) = before else { return Ok(()) };
        reader.scope.adopt(key.clone());
        match (&before, stored) {
            (None, Some(stored)) => {
                reader.rig.ledger.baseline.created(resource, stored).await;
                self.created.push(serde_json::json!({"apiVersion": resource.api_version(), "kind": resource.kind, "metadata": stored["metadata"]}));
                if key.resource == "namespaces" {
                    reader.scope.adopt_namespace(&key.name);
                }
            }
            (Some(before), _) if !self.noted.contains(key) && !reader.scope.namespaces().contains(&key.namespace) => {
                self.originals.push(before.clone());
            }
            _ => {}
        }
        self.noted.insert(key.clone());
        if let Some(crd) = stored.filter(|_| key.resource == CRDS) {
            reader.rig.bring_into_force(crd, before.as_ref().map(|old| (old, &published_schema[..]))).await?;
            reader.has_new_kinds |= before.is_none();
        }
        Ok(())
    }

    /// Puts back what steps changed or deleted, and gives the proofs that this calls for.
    pub(super) async fn restore_originals(&mut self, reader: &mut Reader) -> Result<BTreeSet<Proof>, Failure> {
        let mut proofs = BTreeSet::new();
        for original in std::mem::take(&mut self.originals).into_iter().rev() {
            let (resource, path) = (reader.api().resource_of(&original).await?, reader.api().path_of(&original).await?);
            if let Some(going) = reader.api().call_if_found(Call::get(&path)).await?.filter(Object::is_terminating) {
                let query = reader.query_of(resource, going.namespace().map(str::to_owned)).named(going.name());
                await_gone(reader, &query, &[going.uid()].into(), &mut crate::ledger::Budget::new(self.patience))
                    .await?;
            }
            let (restored, is_new) = reader.rig.put_back(original).await?;
            // One that the scenario deleted and made again is now the original.
            self.created.retain(|created| created.uid() != restored.uid());
            reader.has_new_kinds |= is_new && is_crd(&restored);
            proofs.extend(Proof::of(&restored));
        }
        Ok(proofs)
    }
}
