//! Removes a scenario's objects while the controller is still there to release them.

mod inside;
mod outside;

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

use super::journal::Journal;
use super::query::Query;
use super::reader::Reader;
use super::versions::Versions;
use super::{Cause, Failure};
use crate::api::{ApiError, Object};
use crate::environment::{Contents, is_container};
use crate::ledger::Budget;

/// A controller may be slow to let go. A short step timeout is no reason to call that stuck.
const LEAST_PATIENCE: Duration = Duration::from_secs(3);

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
            None if reader.advance_for_retries(budget).await == Some(true) => {
                reader.scope.settle(&mut Budget::new(budget.total)).await?;
                versions = Versions::now(reader.api(), query).await?;
            }
            None => {
                let left = versions.objects.iter().filter(|object| uids.contains(object.uid()));
                return Err(Failure::check(format!("the deletion did not finish: {}", stuck(left))).after(budget.total));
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
    pub(super) async fn run(&mut self, timeout: Duration) -> Result<(), Failure> {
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
        let patience = if removal.is_ok() { budget.total } else { Duration::ZERO };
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
        let death = self.reader.rig.death(Duration::ZERO).await.map(Failure::from);
        (death.or(trouble.map(Failure::from)).map_or(Ok(()), Err), inside.and(outside))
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

    async fn remove_namespace(&self, name: &str, contents: Contents, patience: Duration) -> Result<(), Failure> {
        let remove = |patience| self.reader.rig.remove_namespace(name, contents, patience);
        // Only a controller that watches namespaces is given work by this.
        let is_watched = self.reader.rig.ledger.baseline.are_namespaces_listed();
        let held = if is_watched {
            self.reader.scope.write("namespaces", remove(Duration::ZERO)).await.1?
        } else {
            remove(Duration::ZERO).await?
        };
        self.release_allowed(held.iter()).await?;
        let held =
            if held.is_empty() { held } else { self.reader.rig.force_namespace(name, contents, patience).await? };
        if held.is_empty() { Ok(()) } else { Err(Failure::new(Cause::Cleanup, stuck(&held))) }
    }
}
