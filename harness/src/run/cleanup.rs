//! Removes a scenario's objects while the controller is still there to release them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use serde_json::{Value, json};

use super::journal::Journal;
use super::query::Query;
use super::reader::Reader;
use super::versions::Versions;
use super::{Cause, Failure};
use crate::api::{ApiError, Call, Key, Object, until};
use crate::controller::Controllers;
use crate::environment::Contents;
use crate::install::{Proof, is_crd};
use crate::ledger::Budget;

const PARALLEL_DELETES: usize = 8;
/// An object that comes back once may have been in the making when its cause was deleted.
const MOST_DELETIONS: usize = 2;
/// A controller may be slow to let go. A short step timeout is no reason to call that stuck.
const LEAST_PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);
/// On a cluster that is not ours, deleting a namespace takes over 5 s.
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

/// Waits until these incarnations are gone. The controller is free to make others of the same name.
pub(super) async fn await_gone(
    reader: &Reader,
    query: &Query,
    uids: &HashSet<&str>,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let mut versions = Versions::now(reader.api(), query).await?;
    while versions.objects.iter().any(|object| uids.contains(object.uid())) {
        match reader.scope.within(budget, versions.advance()).await {
            Some(advanced) => advanced?,
            None => {
                let left = versions.objects.iter().filter(|object| uids.contains(object.uid()));
                return Err(Failure::check(format!("it is not gone: {}", stuck(left))).after(budget.total));
            }
        }
    }
    Ok(())
}

pub(super) struct CleanUp<'a> {
    pub(super) reader: &'a mut Reader,
    pub(super) journal: &'a mut Journal,
}

impl CleanUp<'_> {
    pub(super) async fn run(&mut self, timeout: std::time::Duration) -> Result<(), Failure> {
        self.reader.scope.begin_clean_up();
        self.reader.scope.enter_step(0);
        if self.journal.alone {
            // What it changed outside its namespaces is about to be put back.
            self.reader.scope.caused();
        }
        let budget = &mut Budget::new(timeout.max(LEAST_PATIENCE));
        let admission = self.undo_outside_changes().await;
        let (mut reaction, mut removal) = self.sweep(budget).await;
        // The controller may have answered the deletions with new objects.
        if reaction.is_ok() && removal.is_ok() && !self.reader.scope.objects().is_empty() {
            (reaction, removal) = self.sweep(budget).await;
        }
        let has_stayed = !self.remaining().await.is_empty();
        let contents = if has_stayed { Contents::Unknown } else { Contents::Removed };
        let patience = if removal.is_ok() { budget.total } else { std::time::Duration::ZERO };
        let fresh: Vec<_> = self.reader.namespaces.fresh().cloned().collect();
        for namespace in fresh {
            removal = removal.and(self.remove_namespace(&namespace, contents, patience).await);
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
        let trouble = match self.reader.rig.controllers() {
            Some(_) => self.reader.scope.settle(&mut Budget::new(budget.total)).await.err(),
            None => self.reader.scope.trouble(),
        };
        let death = self.reader.rig.death(std::time::Duration::ZERO).await.map(Failure::from);
        (death.or(trouble.map(Failure::from)).map_or(Ok(()), Err), inside.and(outside))
    }

    /// First, because the scenario's rules may forbid deletions, and the controller may need what it removed.
    async fn undo_outside_changes(&mut self) -> Result<(), Failure> {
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

    async fn remaining(&self) -> BTreeMap<Key, Arc<Value>> {
        let (namespaces, mut objects) = (self.reader.scope.namespaces(), self.reader.scope.objects());
        let created = |object: &Value| self.journal.created.iter().any(|created| created.uid() == object.uid());
        objects.retain(|key, object| namespaces.contains(&key.namespace) || (created(object) && !is_container(object)));
        // The fixed namespace also holds what is installed there.
        if let Some(fixed) = &self.reader.namespaces.fixed {
            let new = self.reader.rig.ledger.baseline.new_among(objects.keys()).await;
            objects.retain(|key, _| key.namespace != *fixed || new.contains(key));
        }
        objects
    }

    /// Takes the finalizers that may stay off those of the objects that are going.
    async fn release_allowed(&self, objects: impl Iterator<Item = &Value>) -> Result<(), ApiError> {
        let is_allowed = |finalizer: &str| self.journal.allowed_finalizers.iter().any(|allowed| allowed == finalizer);
        let held = objects.filter(|object| object.is_terminating() && object.finalizers().any(is_allowed));
        for object in held.collect::<Vec<_>>() {
            let _writing = self.reader.scope.admit_write().await;
            self.reader.api().release(object, is_allowed).await?;
        }
        Ok(())
    }

    async fn remove_namespace(
        &self,
        name: &str,
        contents: Contents,
        patience: std::time::Duration,
    ) -> Result<(), Failure> {
        let remove = |patience| self.reader.rig.remove_namespace(name, contents, patience);
        // Only a controller that watches namespaces is given work by this.
        let is_watched = self.reader.rig.ledger.baseline.are_namespaces_listed();
        let held = if is_watched {
            self.reader.scope.write("namespaces", remove(Default::default())).await.1?
        } else {
            remove(Default::default()).await?
        };
        self.release_allowed(held.iter()).await?;
        let held = if held.is_empty() { held } else { remove(patience).await? };
        for object in &held {
            self.reader.api().release(object, |_| true).await?;
        }
        if held.is_empty() {
            Ok(())
        } else {
            remove(Default::default()).await.map(drop)?;
            Err(Failure::new(Cause::Cleanup, stuck(&held)))
        }
    }

    async fn empty_namespaces(&self, budget: &mut Budget) -> Result<(), Failure> {
        let (mut asked, mut refusals, mut deletions) = (HashSet::new(), HashMap::new(), HashMap::<Key, usize>::new());
        loop {
            until(budget.total, || self.reader.scope.is_up_to_date()).await;
            let mut mark = self.reader.scope.mark();
            let mut objects = self.remaining().await;
            // What the controller keeps in every namespace goes with the namespace.
            if !objects.keys().any(|key| self.journal.written.contains(key)) {
                objects.retain(|key, object| deletions.get(key) < Some(&MOST_DELETIONS) || object.is_terminating());
            }
            if objects.is_empty() {
                return Ok(());
            }
            self.release_allowed(objects.values().map(|object| &**object)).await?;
            let doomed = self.next_to_delete(&objects, &asked, &refusals);
            doomed
                .iter()
                .filter(|(_, object)| !refusals.contains_key(object.uid()))
                .for_each(|(key, _)| *deletions.entry(key.clone()).or_default() += 1);
            if !doomed.is_empty() {
                let outcomes = futures::stream::iter(doomed).map(|(key, object)| async move {
                    (self.reader.scope.write(&key.resource, self.reader.api().remove(&object)).await.1, object)
                });
                for (outcome, object) in outcomes.buffered(PARALLEL_DELETES).boxed().collect::<Vec<_>>().await {
                    match outcome {
                        Ok(()) => drop((refusals.remove(object.uid()), asked.insert(object.uid().to_owned()))),
                        Err(error @ ApiError::Unreachable(_)) => return Err(error.into()),
                        Err(error) => drop(refusals.insert(object.uid().to_owned(), error)),
                    }
                }
            }
            if !self.reader.next_change(&mut mark, budget).await {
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
        let (gone, written): (_, HashSet<_>) =
            (self.reader.scope.deleted_uids(), self.journal.written.iter().collect());
        let live: HashSet<_> = objects.values().map(|object| object.uid()).collect();
        let is_root = |object: &Value| !object.owner_uids().any(|uid| live.contains(uid) || gone.contains(uid));
        let roots = || {
            objects
                .iter()
                .filter(|(_, object)| is_root(object) && !object.is_terminating() && !asked.contains(object.uid()))
        };
        let owned = |(key, object): (&Key, &Arc<Value>)| (key.clone(), Arc::clone(object));
        let by_steps: Vec<_> = roots().filter(|(key, _)| written.contains(key)).map(owned).collect();
        let at_rest = self.reader.scope.is_still_settled(&self.reader.scope.mark());
        let only_refused = by_steps.iter().all(|(_, object)| refusals.contains_key(object.uid()));
        let any_left = objects.keys().any(|key| written.contains(key));
        if only_refused && (at_rest || !any_left) { roots().map(owned).collect() } else { by_steps }
    }

    /// Names what is left, and takes its finalizers off so that it cannot hold up anything else.
    async fn give_up(&self, refusals: &HashMap<String, ApiError>) -> Failure {
        let objects = self.remaining().await;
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
            if let Ok(path) = self.reader.api().path_of(object).await {
                let _ = self.reader.api().send(Call::merge(path, &json!({"metadata": {"finalizers": null}}))).await;
            }
        }
        Failure::new(Cause::Cleanup, message)
    }

    async fn remove_outside_objects(&mut self, budget: &mut Budget) -> Result<(), Failure> {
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

/// Deleting it deletes other objects, so it goes after them.
fn is_container(object: &Value) -> bool {
    is_crd(object) || object.kind() == "Namespace"
}
