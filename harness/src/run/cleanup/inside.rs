//! Empties the scenario's namespaces.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use serde_json::{Value, json};

use super::{CleanUp, is_container, stuck};
use crate::api::{ApiError, Call, Key, Object, until};
use crate::ledger::Budget;
use crate::run::{Cause, Failure};

const PARALLEL_DELETES: usize = 8;
/// An object that comes back once may have been in the making when its cause was deleted.
const MOST_DELETIONS: usize = 2;

impl CleanUp<'_> {
    pub(super) async fn remaining(&self) -> BTreeMap<Key, Arc<Value>> {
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

    pub(super) async fn empty_namespaces(&self, budget: &mut Budget) -> Result<(), Failure> {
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
            for (key, _) in doomed.iter().filter(|(_, object)| !refusals.contains_key(object.uid())) {
                *deletions.entry(key.clone()).or_default() += 1;
            }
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
}
