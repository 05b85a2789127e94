//! A scenario's own access to the ledger.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::watch;

use super::request::background_kind;
use super::scope::Record;
use super::{ArmedFault, Entry, Event, InFlight, Ledger, Trouble, Unseen};
use crate::api::{Key, Object};
use crate::settle::{Actor, Observation, Owner, Reason, ScenarioId};
use crate::workloads::Rule;

pub(crate) struct ScopeOptions {
    pub(crate) namespaces: Vec<String>,
    /// No other scenario runs, so whatever happens is this one's.
    pub(crate) alone: bool,
    /// How long the controller may work for it without progress.
    pub(crate) patience: Duration,
}

/// Dropping it ends the scenario.
pub(crate) struct Scope {
    pub(super) ledger: Arc<Ledger>,
    pub(super) id: ScenarioId,
    wake: watch::Receiver<()>,
}

/// A point in a scenario's changes, to wait for a later one.
pub(crate) struct Mark {
    version: u64,
    wake: watch::Receiver<()>,
}

impl Mark {
    pub(crate) async fn changed(&mut self) {
        // The sender lives as long as the scope.
        let _ = self.wake.changed().await;
    }
}

impl Ledger {
    pub(crate) fn open(self: &Arc<Self>, options: ScopeOptions) -> Scope {
        let mut state = self.state();
        let (id, record) = (state.next_id(), Record::new(options.namespaces));
        tracing::debug!(scenario = id, namespaces = ?record.namespaces, "opened");
        let wake = record.wake.subscribe();
        state.scopes.open(id, record);
        if options.alone {
            state.scopes.alone = Some(id);
        }
        state.observe(Observation::Opened { scenario: id, patience: options.patience });
        Scope { ledger: Arc::clone(self), id, wake }
    }
}

impl Scope {
    pub(super) fn with<T: Default>(&self, read: impl FnOnce(&mut Record) -> T) -> T {
        self.ledger.state().scopes.get(self.id).map(read).unwrap_or_default()
    }

    pub(crate) fn close(&self) {
        let mut state = self.ledger.state();
        state.scopes.alone.take_if(|alone| *alone == self.id);
        state.observe(Observation::Closed(self.id));
    }

    pub(crate) fn mark(&self) -> Mark {
        let mut wake = self.wake.clone();
        wake.mark_unchanged();
        Mark { version: self.with(|scope| scope.version), wake }
    }

    /// Whether it is settled, and none of its objects has changed since the mark.
    pub(crate) fn is_still_settled(&self, mark: &Mark) -> bool {
        let mut state = self.ledger.state();
        state.settler.is_settled(self.id)
            && state.scopes.get(self.id).is_some_and(|scope| scope.version == mark.version)
    }

    /// Carries out a write to `resource` when it is this scenario's turn. Nothing is settled while the first part of
    /// the result lives.
    pub(crate) async fn write<T>(&self, resource: &str, write: impl Future<Output = T>) -> (InFlight, T) {
        self.ledger.pace.run(resource, self.admit_write(), write).await
    }

    /// Waits until no other scenario needs silence. Nothing is settled while the result lives.
    pub(crate) async fn admit_write(&self) -> InFlight {
        let mut gate = self.ledger.gate.subscribe();
        loop {
            {
                let mut state = self.ledger.state();
                if !state.holds_writes() {
                    let owner = Owner::Scenario(self.id);
                    state.caused(self.id);
                    state.publish(owner, &Event::StepWriting);
                    return InFlight::begin(&self.ledger, &mut state, owner, Actor::Step, Reason::StepWrite);
                }
            }
            let _ = gate.changed().await;
        }
    }

    /// Says that something the harness cannot see, such as a program, may have given the controller work.
    pub(crate) fn caused(&self) {
        let mut state = self.ledger.state();
        state.caused(self.id);
        state.observe(Observation::CausedUnseen);
    }

    /// Says that a controller has become ready. All of its work so far has passed the tap.
    pub(crate) fn controller_started(&self) {
        self.ledger.state().caused(self.id);
    }

    pub(crate) fn is_alone(&self) -> bool {
        self.ledger.state().scopes.alone == Some(self.id)
    }

    /// Notes the server's answer to an accepted write of a step.
    pub(crate) fn wrote(&self, key: &Key, answer: &Value, deleted_uid: Option<&str>) {
        let state = &mut *self.ledger.state();
        state.wrote(key, answer.revision(), deleted_uid);
        let revision =
            Some(answer.revision()).filter(|revision| *revision > 0).unwrap_or_else(|| state.latest_revision());
        state.scopes.get(self.id).into_iter().for_each(|scope| scope.faults.step_wrote(revision));
        // A watch with a selector hears of an object that leaves it, and the answer may be a `Status` or a `Scale`.
        let known = state.scopes.get(self.id).map_or(&[][..], |scope| scope.objects.versions(key));
        let mut versions: Vec<_> = known.iter().rev().take(2).cloned().collect();
        versions.push(Arc::new(answer.clone()));
        let is_watched = state.watches.selections().any(|watch| versions.iter().any(|one| watch.covers(key, one)));
        state.publish(Owner::Scenario(self.id), &Event::StepWrote { key, versions: &versions, is_watched });
    }

    /// Waits for this scenario's turn to run a program. Changes from then to the next check are taken for its writes.
    ///
    /// It counts as running while the result lives.
    pub(crate) async fn admit_program(&self) -> Arc<()> {
        let (_writing, running) = (self.admit_write().await, Arc::default());
        self.ledger.state().publish(Owner::Scenario(self.id), &Event::StepRunsProgram);
        self.with(|scope| scope.program = Arc::downgrade(&running));
        running
    }

    /// Says that a step has looked at the cluster. Later checks follow only the writes after this one, if there are any.
    pub(crate) fn checked(&self) {
        self.ledger.state().publish(Owner::Scenario(self.id), &Event::StepChecked);
    }

    /// The latest writes of the steps, if the controller has seen none of them.
    pub(crate) fn unseen_writes(&self) -> Option<Unseen> {
        self.ledger.state().unseen_writes(self.id)
    }

    /// Whether a step has written an object of this kind and name.
    pub(crate) fn has_written(&self, resource: String, name: String) -> bool {
        self.with(|scope| scope.visibility.has_written(resource, name))
    }

    /// Says that a check reads this kind in this namespace, which makes even Events and Leases count as work.
    pub(crate) fn reads(&self, collection: &Key) {
        let Some(kind) = background_kind(collection) else { return };
        if self.with(|scope| scope.background_read.insert((kind, collection.namespace.clone()))) {
            self.ledger.state().observe(Observation::Activity(Owner::Scenario(self.id)));
        }
    }

    /// Follows an object outside the scenario's namespaces as if it were inside.
    pub(crate) fn adopt(&self, key: Key) {
        self.with(|scope| scope.outside.insert(key));
    }

    /// Makes a namespace that a step has created the scenario's own.
    pub(crate) fn adopt_namespace(&self, namespace: &str) {
        self.with(|scope| scope.namespaces.push(namespace.to_owned()));
    }

    pub(crate) fn trouble(&self) -> Option<Trouble> {
        self.with(|scope| scope.trouble.clone())
    }

    /// Clean-up needs the controller, so its writes go through again and no fault strikes. A scenario that had no
    /// trouble stays settled, and pays for another quiet window only if clean-up writes.
    pub(crate) fn begin_clean_up(&self) {
        let state = &mut *self.ledger.state();
        let Some(scope) = state.scopes.get(self.id) else { return };
        let was_withholding = scope.faults.may_withhold();
        let was_disturbed = scope.trouble.take().is_some() | std::mem::take(&mut scope.faults).are_armed();
        scope.background_read.clear();
        scope.pod_rules = Default::default();
        state.observe(Observation::Excluded(self.id, false));
        if was_disturbed || !state.settler.is_settled(self.id) {
            state.caused(self.id);
        }
        if was_withholding {
            state.watches.release();
        }
    }

    pub(crate) fn enter_step(&self, step: usize) {
        self.with(|scope| {
            scope.timeline.step = step;
            scope.faults.step_ended();
        });
    }

    pub(crate) fn arm(&self, fault: ArmedFault) {
        self.with(|scope| scope.faults.arm(fault));
    }

    pub(crate) fn rule_pods(&self, rule: Rule) {
        self.with(|scope| {
            scope
                .pod_rules
                .add(rule, scope.objects.live.iter().filter(|(key, _)| key.resource == "pods").map(|(_, pod)| &**pod))
        });
        self.ledger.state().caused(self.id);
        self.ledger.pod_rules.send_replace(());
    }

    /// The first `simulate` step that no Pod has come under.
    pub(crate) fn unused_pod_rule(&self) -> Option<usize> {
        self.with(|scope| scope.pod_rules.unused())
    }

    /// Says that the controller itself has served a step's write.
    pub(crate) fn served(&self) {
        self.ledger.state().publish(Owner::Scenario(self.id), &Event::WebhookCalled);
    }

    /// The first fault, of this name or of any, that has not fired as often as it should, and how often it has.
    pub(crate) fn unfired_fault(&self, name: Option<&str>) -> Option<(ArmedFault, usize)> {
        self.with(|scope| scope.faults.unfired(name))
    }

    pub(crate) fn clear_fault(&self, name: &str) {
        self.with(|scope| scope.faults.clear(Instant::now(), name));
        self.ledger.state().caused(self.id);
    }

    /// The number of the controller's writes since this was last asked.
    pub(crate) fn take_writes(&self) -> usize {
        self.with(|scope| std::mem::take(&mut scope.timeline.writes))
    }

    pub(crate) fn take_made_outside(&self) -> Vec<Value> {
        self.with(|scope| std::mem::take(&mut scope.made_outside))
    }

    pub(crate) fn namespaces(&self) -> Vec<String> {
        self.with(|scope| scope.namespaces.clone())
    }

    /// Its live objects, of the kinds that anyone has written or asked about.
    pub(crate) fn objects(&self) -> BTreeMap<Key, Arc<Value>> {
        self.with(|scope| scope.objects.live.clone())
    }

    /// The revisions at which those of its objects were changed.
    pub(crate) fn revisions_of(&self, is_meant: impl Fn(&Key) -> bool) -> BTreeSet<u64> {
        self.with(|scope| scope.objects.changes().filter(|(key, _)| is_meant(key)).map(|(_, at)| at).collect())
    }

    pub(crate) fn deleted_uids(&self) -> HashSet<String> {
        self.with(|scope| scope.objects.deleted_uids.clone())
    }

    /// Whether `objects` shows every write that the harness knows of.
    pub(crate) fn is_up_to_date(&self) -> bool {
        let state = self.ledger.state();
        !state.mirrors_lag() && !state.settler.has_work_in_flight(self.id)
    }

    pub(crate) fn timeline(&self) -> Vec<Entry> {
        self.with(|scope| {
            scope
                .timeline
                .entries
                .iter()
                .map(|entry| Entry { changed: scope.objects.changes_of(entry), ..entry.clone() })
                .collect()
        })
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.close();
    }
}
