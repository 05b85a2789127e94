//! A step's waits, and what they cost its timeout.

use std::time::{Duration, Instant};

use super::{Budget, Scope, Trouble};
use crate::settle::timing::LEAST_PATIENCE;
use crate::settle::{Clock, Observation, Owner};

impl Scope {
    fn clock(&self) -> Clock {
        self.ledger.state().settler.clock(self.id)
    }

    /// Waits until the controller has had its turn and is done.
    pub(crate) async fn settle(&self, budget: &mut Budget) -> Result<(), Trouble> {
        let mut charged = self.clock().total;
        let _waiting = Waiting(self);
        {
            let mut state = self.ledger.state();
            // It may have died since the last settled moment.
            if state.controllers.iter().any(|controller| controller.attendance.is_away()) {
                state.observe(Observation::Doubted(self.id));
            }
        }
        loop {
            let mut mark = self.mark();
            {
                let state = &mut *self.ledger.state();
                let (clock, is_settled) = (state.settler.clock(self.id), state.settler.is_settled(self.id));
                budget.spend(clock.total.saturating_sub(std::mem::replace(&mut charged, clock.total)), &clock);
                let is_late = !is_settled && budget.left().is_zero();
                if is_late && (clock.stalled > LEAST_PATIENCE || state.is_repeating(self.id)) {
                    let trouble = state.out_of_time(self.id, &state.settler.reasons(self.id));
                    trouble.inspect(|trouble| state.report(Owner::Scenario(self.id), trouble));
                }
                let Some(scope) = state.scopes.get(self.id) else { return Ok(()) };
                if is_settled || scope.trouble.is_some() {
                    return scope.trouble.clone().map_or(Ok(()), Err);
                }
                scope.wake_at = Some(charged + budget.left());
                state.observe(Observation::Awaited(self.id, true));
            }
            mark.changed().await;
        }
    }

    /// Draws time that the scenario took for itself.
    pub(crate) fn spend(&self, budget: &mut Budget, time: Duration) {
        budget.spend(time, &self.clock());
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
            let (start, charged) = (Instant::now(), self.clock().total);
            let outcome =
                tokio::time::timeout(if is_late { SLICE } else { SLICE.min(budget.left()) }, &mut event).await;
            let is_queued = {
                let settler = &self.ledger.state().settler;
                !settler.is_settled(self.id) && settler.counts(Owner::Scenario(self.id))
            };
            self.spend(budget, if is_queued { self.clock().total - charged } else { start.elapsed() });
            if outcome.is_ok() {
                return outcome.ok();
            }
        }
    }

    /// Work that a timer set off in time may still be queued, unseen, behind that of other scenarios.
    /// Waits for that queue, and tells whether there was one.
    async fn drain_queue(&self) -> bool {
        {
            let mut state = self.ledger.state();
            if !state.settler.is_any_unsettled() || !state.settler.is_settled(self.id) {
                return false;
            }
            state.observe(Observation::Doubted(self.id));
        }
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
}

/// Stops holding back other scenarios when a wait ends or is cancelled.
struct Waiting<'a>(&'a Scope);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.with(|scope| scope.wake_at = None);
        self.0.ledger.state().observe(Observation::Awaited(self.0.id, false));
        self.0.ledger.gate.send_replace(());
    }
}
