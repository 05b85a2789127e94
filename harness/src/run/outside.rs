//! Steps' writes outside the scenario's namespaces, and how they are undone.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Failure, Session};
use crate::api::{Call, Key, MANAGER, Object, Resource};
use crate::install::{Proof, is_crd};

const CRDS: &str = "customresourcedefinitions.apiextensions.k8s.io";

#[derive(Default)]
pub(super) struct Journal {
    /// Objects that did not exist before, by type and metadata.
    pub(super) created: Vec<Value>,
    /// Objects as they were before the scenario first changed or deleted them.
    originals: Vec<Value>,
    noted: BTreeSet<Key>,
    uncollected_kinds: bool,
}

/// What an outside object was just before a write.
pub(crate) struct Before {
    object: Option<Value>,
    published_schema: Vec<Value>,
}

impl Session {
    /// `None` for a write inside the scenario's namespaces.
    pub(crate) async fn before_write(&self, resource: &Resource, key: &Key) -> Result<Option<Before>, Failure> {
        if self.is_inside(key) || !resource.watchable {
            return Ok(None);
        }
        if !self.options.alone {
            return Err(Failure::step(format!(
                "{key} is outside the scenario's namespaces, so it needs `serial: true`"
            )));
        }
        let mut object = None;
        if !key.name.is_empty() {
            object = self.api().call_if_found(Call::get(resource.path(Some(&key.namespace), Some(&key.name)))).await?;
            self.scope.adopt(key.clone());
        }
        if let Some(object) = &object
            && !self.rig.cluster.is_throwaway()
            && !self.journal.created.iter().any(|created| created.uid() == object.uid())
            && !self.rig.installer.has_created(object)
            && !self.scope.namespaces().contains(&key.namespace)
        {
            return Err(Failure::step(format!(
                "{} was in the cluster before this run, so no step may change it",
                object.title()
            )));
        }
        let published_schema = match object.as_ref().filter(|object| is_crd(object)) {
            Some(crd) => self.rig.installer.published_schema(crd).await?,
            None => Vec::new(),
        };
        Ok(Some(Before { object, published_schema }))
    }

    /// Notes an accepted write. `stored` is the server's answer, unless the object was deleted.
    pub(crate) async fn after_write(
        &mut self,
        resource: &Resource,
        key: &Key,
        before: Option<Before>,
        stored: Option<&Value>,
    ) -> Result<(), Failure> {
        let Some(Before { object: before, published_schema }) = before else { return Ok(()) };
        self.scope.adopt(key.clone());
        match (&before, stored) {
            (None, Some(stored)) => {
                self.journal.created.push(serde_json::json!({"apiVersion": resource.api_version(), "kind": resource.kind, "metadata": stored["metadata"]}));
                if key.resource == "namespaces" {
                    self.scope.adopt_namespace(&key.name);
                }
            }
            (Some(before), _)
                if !self.journal.noted.contains(key) && !self.scope.namespaces().contains(&key.namespace) =>
            {
                self.journal.originals.push(before.clone());
            }
            _ => {}
        }
        self.journal.noted.insert(key.clone());
        match stored.filter(|_| key.resource == CRDS) {
            Some(crd) => self.bring_into_force(crd, before.as_ref().map(|old| (old, &published_schema[..]))).await,
            None => Ok(()),
        }
    }

    async fn bring_into_force(&mut self, crd: &Value, replaces: Option<(&Value, &[Value])>) -> Result<(), Failure> {
        self.rig.installer.establish(&[crd]).await?;
        self.rig.schemas.forget().await;
        match replaces {
            Some((old, published)) => self.rig.installer.await_schema(old, crd, published).await?,
            None => self.journal.uncollected_kinds = true,
        }
        Ok(())
    }

    /// Has the garbage collector take up the kinds that steps have added. That is slow, so it is
    /// done once for all of them, when something may depend on it.
    pub(super) async fn collect_new_kinds(&mut self) -> Result<(), Failure> {
        if std::mem::take(&mut self.journal.uncollected_kinds) {
            self.rig.kinds_changed().await?;
        }
        Ok(())
    }

    /// Puts back what steps changed or deleted, and gives the proofs that this calls for.
    pub(super) async fn restore_originals(&mut self) -> Result<BTreeSet<Proof>, Failure> {
        let mut proofs = BTreeSet::new();
        for mut original in std::mem::take(&mut self.journal.originals).into_iter().rev() {
            let (resource, path) = (self.api().resource_of(&original).await?, self.api().path_of(&original).await?);
            let mut current = self.api().call_if_found(Call::get(&path)).await?;
            if let Some(going) = current.take_if(|current| current.is_terminating()) {
                let query = self.query_of(resource.clone(), going.namespace().map(str::to_owned)).named(going.name());
                self.await_gone(&query, &[going.uid()].into(), &mut crate::ledger::Budget::new(self.options.patience))
                    .await?;
            }
            let published = match current.as_ref().filter(|object| is_crd(object)) {
                Some(crd) => self.rig.installer.published_schema(crd).await?,
                None => Vec::new(),
            };
            for field in ["uid", "resourceVersion"] {
                original["metadata"][field] =
                    current.as_ref().map_or(Value::Null, |current| current["metadata"][field].clone());
            }
            let call = if current.is_some() {
                Call::put(&path, &original)
            } else {
                Call::post(resource.path(original.namespace(), None), &original)
            };
            let mut restored = self.api().call(call.query("fieldManager", MANAGER)).await?;
            // One that the scenario deleted and made again is now the original.
            self.journal.created.retain(|created| created.uid() != restored.uid());
            self.rig.installer.note_replacement(&restored);
            if is_crd(&restored) {
                self.bring_into_force(&restored, current.as_ref().map(|old| (old, &published[..]))).await?;
            } else if resource.has_subresource("status") && restored["status"] != original["status"] {
                restored["status"] = original["status"].take();
                self.api().call(Call::put(format!("{path}/status"), &restored)).await?;
            }
            proofs.extend(Proof::of(&restored));
        }
        Ok(proofs)
    }
}
