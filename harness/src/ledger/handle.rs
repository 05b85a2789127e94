//! A scenario's own access to the ledger.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::watch;

use super::clock::LEAST_PATIENCE;
use super::fault::Armed;
use super::scope::{Entry, Record, Trouble};
use super::{Actor, ArmedFault, Budget, InFlight, Ledger, Owner, ScopeId};
use crate::api::{Key, Object};

pub(crate) struct ScopeOptions {
    pub(crate) namespaces: Vec<String>,
    /// No other scenario runs, so whatever happens is this one's.
    pub(crate) alone: bool,
    /// How long the controller may work for it without progress.
    pub(crate) patience: Duration,
}

/// Dropping it ends the scenario.
pub(crate) struct Scope {
    ledger: Arc<Ledger>,
    id: ScopeId,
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
        state.next_id += 1;
        let id = state.next_id;
        state.namespaces.extend(options.namespaces.iter().map(|namespace| (namespace.clone(), id)));
        if options.alone {
            state.alone = Some(id);
        }
        let mut record = Record::new(options.namespaces, options.patience.max(LEAST_PATIENCE));
        record.simulated_workloads = state.simulated_workloads;
        let wake = record.wake.subscribe();
        state.scopes.insert(id, record);
        Scope { ledger: Arc::clone(self), id, wake }
    }
}

impl Scope {
    fn with<T: Default>(&self, read: impl FnOnce(&mut Record) -> T) -> T {
        self.ledger.state().scopes.get_mut(&self.id).map(read).unwrap_or_default()
    }

    pub(crate) fn mark(&self) -> Mark {
        let mut wake = self.wake.clone();
        wake.mark_unchanged();
        Mark { version: self.with(|scope| scope.version), wake }
    }

    /// Whether it is settled, and none of its objects has changed since the mark.
    pub(crate) fn is_still_settled(&self, mark: &Mark) -> bool {
        self.with(|scope| scope.settled && scope.version == mark.version)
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
                    state.scopes.entry(self.id).and_modify(Record::caused);
                    state.quiet.expect_more();
                    return InFlight::begin(&self.ledger, &mut state, Owner::Scope(self.id), Actor::Step);
                }
            }
            let _ = gate.changed().await;
        }
    }

    /// Says that something the harness cannot see, such as a program, may have given the controller work.
    pub(crate) fn caused(&self) {
        let mut state = self.ledger.state();
        state.scopes.entry(self.id).and_modify(Record::caused);
        state.quiet.expect_more();
        state.stir(Owner::Scope(self.id));
    }

    /// Notes the server's answer to an accepted write of a step.
    pub(crate) fn wrote(&self, key: &Key, answer: &Value, deleted_uid: Option<&str>) {
        self.ledger.state().wrote(key, answer.revision(), deleted_uid);
    }

    /// Follows an object outside the scenario's namespaces as if it were inside.
    pub(crate) fn adopt(&self, key: Key) {
        self.with(|scope| scope.outside.insert(key));
    }

    /// Makes a namespace that a step has created the scenario's own.
    pub(crate) fn adopt_namespace(&self, namespace: &str) {
        self.with(|scope| scope.namespaces.push(namespace.to_owned()));
    }

    /// Waits until the controller has had its turn and is done.
    pub(crate) async fn settle(&self, budget: &mut Budget) -> Result<(), Trouble> {
        let mut billed = self.with(|scope| scope.clock.total);
        let _waiting = Waiting(self);
        // It may have died since the last settled moment.
        if self.ledger.state().is_away() {
            self.with(Record::unsettle);
        }
        loop {
            let mut mark = self.mark();
            {
                let state = &mut *self.ledger.state();
                let Some(scope) = state.scopes.get_mut(&self.id) else { return Ok(()) };
                budget.spend(scope.clock.total - std::mem::replace(&mut billed, scope.clock.total), &scope.clock);
                let is_late = !scope.settled && scope.trouble.is_none() && budget.left().is_zero();
                if is_late && (scope.clock.stalled > LEAST_PATIENCE || scope.is_repeating(&state.strays)) {
                    let trouble = scope.restlessness(&state.strays);
                    scope.report(trouble);
                }
                if scope.settled || scope.trouble.is_some() {
                    return scope.trouble.clone().map_or(Ok(()), Err);
                }
                scope.waiting_since.get_or_insert_with(Instant::now);
                scope.wake_at_billed = billed + budget.left();
            }
            mark.changed().await;
        }
    }

    /// Draws time that the scenario took for itself.
    pub(crate) fn spend(&self, budget: &mut Budget, time: Duration) {
        budget.spend(time, &self.with(|scope| scope.clock));
    }

    /// Awaits `event` for as long as the budget lasts, leaving out the time that the scenario spends
    /// in the controller's queue behind others.
    pub(crate) async fn within<T>(&self, budget: &mut Budget, event: impl Future<Output = T>) -> Option<T> {
        const SLICE: Duration = Duration::from_millis(50);
        let mut event = std::pin::pin!(event);
        loop {
            self.spend(budget, Duration::ZERO);
            let is_late = budget.left().is_zero();
            if is_late && (std::mem::replace(&mut budget.queue_drained, true) || !self.drain_queue().await) {
                return None;
            }
            let (start, billed) = (Instant::now(), self.with(|scope| scope.clock.total));
            let outcome =
                tokio::time::timeout(if is_late { SLICE } else { SLICE.min(budget.left()) }, &mut event).await;
            let queued = self.with(|scope| (!scope.settled && !scope.muted).then(|| scope.clock.total - billed));
            self.spend(budget, queued.unwrap_or_else(|| start.elapsed()));
            if outcome.is_ok() {
                return outcome.ok();
            }
        }
    }

    /// Work that a timer set off in time may still be queued, unseen, behind that of other scenarios.
    /// Waits for that queue, and tells whether there was one.
    async fn drain_queue(&self) -> bool {
        let others_at_work = self.ledger.state().scopes.values().any(|other| !other.settled && !other.muted);
        if !others_at_work || !self.with(|scope| scope.settled) {
            return false;
        }
        self.with(Record::unsettle);
        // Trouble stays on record, for the step to find.
        self.settle(&mut Budget::new(LEAST_PATIENCE)).await.is_ok()
    }

    /// Resolves when something outside the steps fails the scenario.
    pub(crate) async fn troubled(&self) -> Trouble {
        loop {
            let mut mark = self.mark();
            if let Some(trouble) = self.trouble() {
                return trouble;
            }
            mark.changed().await;
        }
    }

    pub(crate) fn trouble(&self) -> Option<Trouble> {
        self.with(|scope| scope.trouble.clone())
    }

    /// Clean-up needs the controller, so its writes go through again and no fault strikes. A scenario that had
    /// nothing to forgive stays settled, and pays for another quiet window only if clean-up writes.
    pub(crate) fn forgive(&self) {
        self.with(|scope| {
            if scope.trouble.is_some() || !scope.faults.is_empty() || !scope.settled {
                scope.caused();
            }
            (scope.trouble, scope.muted, scope.retry_due) = (None, false, None);
            scope.faults.clear();
        });
        self.ledger.state().expire_withheld_watches();
    }

    pub(crate) fn enter_step(&self, step: usize) {
        self.with(|scope| scope.step = step);
    }

    pub(crate) fn arm(&self, fault: ArmedFault) {
        self.with(|scope| scope.faults.push(Armed::new(fault)));
    }

    /// The first fault that has not fired as often as it should, and how often it has.
    pub(crate) fn unfired_fault(&self) -> Option<(ArmedFault, usize)> {
        self.with(|scope| {
            let short = scope.faults.iter().find(|armed| armed.fired < armed.spec.fault.times);
            short.map(|armed| (armed.spec.clone(), armed.fired))
        })
    }

    /// The number of the controller's writes since this was last asked.
    pub(crate) fn take_writes(&self) -> usize {
        self.with(|scope| std::mem::take(&mut scope.writes))
    }

    pub(crate) fn take_made_outside(&self) -> Vec<Value> {
        self.with(|scope| std::mem::take(&mut scope.made_outside))
    }

    pub(crate) fn namespaces(&self) -> Vec<String> {
        self.with(|scope| scope.namespaces.clone())
    }

    /// Its live objects, of the kinds that anyone has written or asked about.
    pub(crate) fn objects(&self) -> BTreeMap<Key, Arc<Value>> {
        self.with(|scope| scope.objects.clone())
    }

    pub(crate) fn deleted_uids(&self) -> HashSet<String> {
        self.with(|scope| scope.deleted_uids.clone())
    }

    /// Whether `objects` shows every write that the harness knows of.
    pub(crate) fn is_up_to_date(&self) -> bool {
        let state = self.ledger.state();
        !state.mirrors_lag() && state.scopes.get(&self.id).is_none_or(|scope| scope.in_flight + scope.writing == 0)
    }

    pub(crate) fn timeline(&self) -> Vec<Entry> {
        self.with(|scope| {
            scope.timeline.iter().map(|entry| Entry { changed: scope.changes_of(entry), ..entry.clone() }).collect()
        })
    }
}

/// Stops holding back other scenarios when a wait ends or is cancelled.
struct Waiting<'a>(&'a Scope);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.with(|scope| (scope.waiting_since, scope.wake_at_billed) = (None, Duration::MAX));
        self.0.ledger.gate.send_replace(());
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        let mut state = self.ledger.state();
        state.alone.take_if(|alone| *alone == self.id);
        state.scopes.entry(self.id).and_modify(|scope| scope.closed = true);
    }
}
