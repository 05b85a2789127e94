//! Removes a scenario's objects while the controller is still there to release them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use serde_json::{Value, json};

use super::{Cause, Failure, Session};
use crate::api::{ApiError, Call, Key, Object, until};
use crate::install::{Proof, is_crd};
use crate::ledger::Budget;

const PARALLEL_DELETES: usize = 8;
/// Deleting a namespace takes over 5 s, and a controller may be slow to let go. A short step
/// timeout is no reason to call that stuck.
const LEAST_PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);
const NAMESPACE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(30);

/// Says of each object what holds it.
pub(super) fn stuck<'a>(objects: impl IntoIterator<Item = &'a Value>) -> String {
    let describe = |object: &Value| match object.finalizers().collect::<Vec<_>>()[..] {
        _ if !object.is_terminating() => format!("{} is still there", object.title()),
        [] => format!("{} is still terminating", object.title()),
        [finalizer] => format!("{} is held by the finalizer {finalizer}", object.title()),
        ref finalizers => format!("{} is held by the finalizers {}", object.title(), finalizers.join(", ")),
    };
    objects.into_iter().take(20).map(describe).collect::<Vec<_>>().join("; ")
}

impl Session {
    /// Leaves the cluster and the controller as the scenario found them.
    pub(crate) async fn clean_up(&mut self, timeout: std::time::Duration) -> Result<(), Failure> {
        self.scope.forgive();
        self.scope.enter_step(0);
        if self.options.alone {
            // What it changed outside its namespaces is about to be put back.
            self.scope.caused();
        }
        let budget = &mut Budget::new(timeout.max(LEAST_PATIENCE));
        let admission = self.undo_outside_changes().await;
        let (mut reaction, mut removal) = self.sweep(budget).await;
        // The controller may have answered the deletions with new objects.
        if reaction.is_ok() && removal.is_ok() && !self.scope.objects().is_empty() {
            (reaction, removal) = self.sweep(budget).await;
        }
        let failed = |failure: Failure| {
            let cause =
                if matches!(failure.cause, Cause::Check | Cause::Step) { Cause::Cleanup } else { failure.cause };
            Failure { cause, message: format!("clean-up failed: {}", failure.message), ..failure }
        };
        reaction.and(admission).and(removal).map_err(failed)
    }

    /// Deletes what is there. Gives how the controller took that, and whether it all went.
    async fn sweep(&mut self, budget: &mut Budget) -> (Result<(), Failure>, Result<(), Failure>) {
        let inside = self.empty_namespaces(budget).await;
        let outside = self.remove_outside_objects(budget).await;
        // The controller's answer to the deletions can still crash it, or need a right that it lacks.
        let trouble = match self.rig.controller() {
            Some(_) => self.scope.settle(&mut Budget::new(budget.total)).await.err(),
            None => self.scope.trouble(),
        };
        let death = self.rig.death(std::time::Duration::ZERO).await.map(Failure::from);
        (death.or(trouble.map(Failure::from)).map_or(Ok(()), Err), inside.and(outside))
    }

    /// First, because the scenario's rules may forbid deletions, and the controller may need what it removed.
    async fn undo_outside_changes(&mut self) -> Result<(), Failure> {
        let is_rule = |object: &mut Value| Proof::of(object).is_some();
        let mut proofs = self.restore_originals().await?;
        for rule in self.journal.created.extract_if(.., is_rule).collect::<Vec<_>>() {
            self.api().remove(&rule).await?;
            proofs.extend(Proof::of(&rule));
        }
        self.rig.installer.prove(proofs).await?;
        self.collect_new_kinds().await?;
        if let Some(controller) =
            self.rig.controller().filter(|controller| self.options.alone && !controller.is_running())
        {
            controller.stop().await;
            controller
                .start(&controller.settings())
                .await
                .map_err(|error| Failure::new(Cause::ControllerExit, error))?;
            self.scope.caused();
            self.scope.settle(&mut Budget::new(self.options.patience.max(LEAST_PATIENCE))).await?;
        }
        Ok(())
    }

    fn remaining(&self) -> BTreeMap<Key, Arc<Value>> {
        let (namespaces, mut objects) = (self.scope.namespaces(), self.scope.objects());
        let created = |object: &Value| self.journal.created.iter().any(|created| created.uid() == object.uid());
        objects.retain(|key, object| namespaces.contains(&key.namespace) || (created(object) && !is_container(object)));
        objects
    }

    async fn empty_namespaces(&self, budget: &mut Budget) -> Result<(), Failure> {
        let (mut asked, mut refusals) = (HashSet::new(), HashMap::new());
        loop {
            until(budget.total, || self.scope.is_up_to_date()).await;
            let mut mark = self.scope.mark();
            let objects = self.remaining();
            if objects.is_empty() {
                return Ok(());
            }
            let doomed = self.next_to_delete(&objects, &asked, &refusals);
            if !doomed.is_empty() {
                let outcomes = futures::stream::iter(doomed).map(|(key, object)| async move {
                    (self.scope.write(&key.resource, self.api().remove(&object)).await.1, object)
                });
                for (outcome, object) in outcomes.buffered(PARALLEL_DELETES).boxed().collect::<Vec<_>>().await {
                    match outcome {
                        Ok(()) => drop((refusals.remove(object.uid()), asked.insert(object.uid().to_owned()))),
                        Err(error @ ApiError::Unreachable(_)) => return Err(error.into()),
                        Err(error) => drop(refusals.insert(object.uid().to_owned(), error)),
                    }
                }
            }
            if !self.next_change(&mut mark, budget).await {
                return Err(self.give_up(&refusals).await);
            }
        }
    }

    /// What steps made goes first, or the controller would make its own objects again. Dependants
    /// are left to their owners' finalizers and to the garbage collector.
    fn next_to_delete(
        &self,
        objects: &BTreeMap<Key, Arc<Value>>,
        asked: &HashSet<String>,
        refusals: &HashMap<String, ApiError>,
    ) -> Vec<(Key, Arc<Value>)> {
        let (gone, written): (_, HashSet<_>) = (self.scope.deleted_uids(), self.written.iter().collect());
        let live: HashSet<_> = objects.values().map(|object| object.uid()).collect();
        let is_root = |object: &Value| !object.owner_uids().any(|uid| live.contains(uid) || gone.contains(uid));
        let roots = || {
            objects
                .iter()
                .filter(|(_, object)| is_root(object) && !object.is_terminating() && !asked.contains(object.uid()))
        };
        let owned = |(key, object): (&Key, &Arc<Value>)| (key.clone(), Arc::clone(object));
        let by_steps: Vec<_> = roots().filter(|(key, _)| written.contains(key)).map(owned).collect();
        let at_rest = self.scope.is_still_settled(&self.scope.mark());
        let only_refused = by_steps.iter().all(|(_, object)| refusals.contains_key(object.uid()));
        let any_left = objects.keys().any(|key| written.contains(key));
        if only_refused && (at_rest || !any_left) { roots().map(owned).collect() } else { by_steps }
    }

    /// Names what is left, and takes its finalizers off so that it cannot hold up anything else.
    async fn give_up(&self, refusals: &HashMap<String, ApiError>) -> Failure {
        let objects = self.remaining();
        let is_cause = |object: &&Arc<Value>| object.is_terminating() || refusals.contains_key(object.uid());
        let mut culprits: Vec<_> = objects.values().filter(is_cause).collect();
        if culprits.is_empty() {
            culprits.extend(objects.values());
        }
        let describe = |object: &&Arc<Value>| match refusals.get(object.uid()) {
            Some(refusal) => format!("{} could not be deleted: {refusal}", object.title()),
            None => stuck([&***object]),
        };
        let message = culprits.iter().take(20).map(describe).collect::<Vec<_>>().join("; ");
        for object in objects.values().filter(|object| object.finalizers().next().is_some()) {
            if let Ok(path) = self.api().path_of(object).await {
                let _ = self.api().send(Call::merge(path, &json!({"metadata": {"finalizers": null}}))).await;
            }
        }
        Failure::new(Cause::Cleanup, message)
    }

    async fn remove_outside_objects(&mut self, budget: &mut Budget) -> Result<(), Failure> {
        let mut created = std::mem::take(&mut self.journal.created);
        created.extend(self.scope.take_made_outside());
        // A namespace or a CRD takes its objects with it, so those that are left can all go at once.
        let mut going = Vec::new();
        for object in created.iter().rev() {
            if let Ok(resource) = self.api().resource_of(object).await {
                let _writing = self.scope.admit_write().await;
                self.api().remove(object).await?;
                going.push((resource, object));
            }
        }
        for (resource, object) in going {
            let query = self.query_of(resource, object.namespace().map(str::to_owned)).named(object.name());
            let budget = if is_container(object) { &mut Budget::new(NAMESPACE_PATIENCE) } else { &mut *budget };
            match self.await_gone(&query, &[object.uid()].into(), budget).await {
                // Its kind has gone before it.
                Err(failure) if failure.cause == Cause::Step => {}
                gone => gone?,
            }
        }
        for crd in created.iter().filter(|object| is_crd(object)) {
            self.rig.installer.await_removal(crd).await?;
        }
        if created.iter().any(is_crd) {
            self.rig.schemas.forget().await;
            // A collector that is still waiting to list a kind that has gone collects nothing.
            self.rig.cluster.kinds_changed().await.map_err(|error| Failure::new(Cause::Environment, error))?;
        }
        // On a cluster of our own the empty namespaces stay: deleting one costs more than a scenario.
        for namespace in self.aliases.keys().filter(|_| !self.rig.cluster.is_throwaway()) {
            let _writing = self.scope.admit_write().await;
            self.api()
                .remove(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}))
                .await?;
        }
        Ok(())
    }
}

/// Deleting it deletes other objects, so it goes after them.
fn is_container(object: &Value) -> bool {
    is_crd(object) || object.kind() == "Namespace"
}
