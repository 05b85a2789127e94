//! Takes back what the steps did outside the scenario's namespaces, and what the controller made there for it.

use std::time::Duration;

use serde_json::Value;

use super::{CleanUp, LEAST_PATIENCE, await_gone, is_container};
use crate::api::{Call, Object};
use crate::controller::Controllers;
use crate::environment::Contents;
use crate::install::{Proof, is_crd};
use crate::ledger::Budget;
use crate::run::{Cause, Failure};

/// On a cluster that is not ours, deleting a namespace takes over 5 s.
const NAMESPACE_PATIENCE: Duration = Duration::from_secs(30);

impl CleanUp<'_> {
    /// First, because the scenario's rules may forbid deletions, and the controller may need what it removed.
    pub(super) async fn undo_outside_changes(&mut self) -> Result<(), Failure> {
        let is_rule = |object: &mut Value| Proof::of(object).is_some();
        let mut proofs = self.journal.restore_originals(self.reader).await?;
        for rule in self.journal.created.extract_if(.., is_rule).collect::<Vec<_>>() {
            self.reader.api().remove(&rule).await?;
            proofs.extend(Proof::of(&rule));
        }
        self.reader.rig.installer.prove(proofs).await?;
        self.reader.collect_new_kinds().await?;
        if let Some(stopped) =
            self.reader.rig.controllers().filter(|_| self.journal.alone).and_then(Controllers::stopped)
        {
            stopped.stop().await;
            stopped.start(&stopped.settings()).await.map_err(|error| Failure::new(Cause::ControllerExit, error))?;
            self.reader.scope.caused();
            self.reader.scope.settle(&mut Budget::new(self.journal.patience.max(LEAST_PATIENCE))).await?;
        }
        Ok(())
    }

    pub(super) async fn remove_outside_objects(&mut self, budget: &mut Budget) -> Result<(), Failure> {
        let mut created = std::mem::take(&mut self.journal.created);
        created.extend(self.reader.scope.take_made_outside());
        // A namespace or a CRD takes its objects with it, so those that are left can all go at once.
        let mut going = Vec::new();
        for object in created.iter().rev() {
            if let Ok(resource) = self.reader.api().resource_of(object).await {
                let _writing = self.reader.scope.admit_write().await;
                self.reader.api().remove(object).await?;
                going.push((resource, object));
            }
        }
        for (resource, object) in going {
            if resource.id() == "namespaces" {
                self.remove_namespace(object.name(), Contents::Unknown, budget.total).await?;
            } else if !self.journal.allowed_finalizers.is_empty() {
                let now = self
                    .reader
                    .api()
                    .call_if_found(Call::get(resource.path(object.namespace(), Some(object.name()))))
                    .await?;
                self.release_allowed(now.iter()).await?;
            }
            let query = self.reader.query_of(resource, object.namespace().map(str::to_owned)).named(object.name());
            let budget = if is_container(object) { &mut Budget::new(NAMESPACE_PATIENCE) } else { &mut *budget };
            match await_gone(self.reader, &query, &[object.uid()].into(), budget).await {
                // Its kind has gone before it.
                Err(failure) if failure.cause == Cause::Step => {}
                gone => gone?,
            }
        }
        for crd in created.iter().filter(|object| is_crd(object)) {
            self.reader.rig.installer.await_removal(crd).await?;
        }
        if created.iter().any(is_crd) {
            self.reader.rig.schemas.forget().await;
            // A collector that is still waiting to list a kind that has gone collects nothing.
            self.reader.rig.cluster.kinds_changed().await.map_err(|error| Failure::new(Cause::Environment, error))?;
        }
        Ok(())
    }
}
