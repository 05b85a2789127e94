//! Decides when scenarios are settled, and holds back writes so that they get to be.

use std::sync::{PoisonError, Weak};
use std::time::{Duration, Instant};

use super::{Ledger, Owner, State};

const TICK: Duration = Duration::from_millis(10);
/// How long a scenario waits for quiet before other scenarios' writes are held back for it. Until
/// then they may join in, and share its quiet window.
const GRACE: Duration = Duration::from_millis(400);

/// The harness's own watches lag now and then. Only if they stop altogether does it cost scenarios time.
const STALL: Duration = Duration::from_secs(2);
/// A controller that is making progress gets this long to settle, however short the step's timeout:
/// on a busy machine a verdict comes late rather than wrong.
pub(super) const LEAST_PATIENCE: Duration = Duration::from_secs(10);

/// What is left of a step's timeout. Time that other scenarios take is not drawn from it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) total: Duration,
    pub(super) spent: Duration,
}

impl Budget {
    pub(crate) fn new(total: Duration) -> Self {
        Self { total, spent: Duration::ZERO }
    }

    pub(crate) fn left(&self) -> Duration {
        self.total.saturating_sub(self.spent)
    }

    pub(crate) fn spend(&mut self, time: Duration) {
        self.spent += time;
    }
}

pub(super) async fn keep_time(ledger: Weak<Ledger>) {
    let mut last = Instant::now();
    loop {
        tokio::time::sleep(TICK).await;
        let Some(ledger) = ledger.upgrade() else { return };
        let now = Instant::now();
        // If the harness itself was starved, a request may be waiting unread: such time is not silence.
        let tick = now.duration_since(std::mem::replace(&mut last, now)).min(TICK * 3 / 2);
        let mut busy = Duration::ZERO;
        if ledger.state().needs_cpu_sample()
            && let Some(probe) = ledger.cpu.lock().unwrap_or_else(PoisonError::into_inner).as_mut()
        {
            let sample = probe.busy();
            busy = if sample.runnable { tick } else { sample.time };
        }
        let mut state = ledger.state();
        let was_holding = state.holds_writes();
        state.tick(now, tick, busy);
        if was_holding && !state.holds_writes() {
            ledger.gate.send_replace(());
        }
        if state.is_deserted() {
            ledger.desertions.send_replace(());
        }
    }
}

impl State {
    fn needs_cpu_sample(&self) -> bool {
        self.quiet.is_measuring() && !self.quiet.is_interrupted()
    }

    pub(super) fn holds_writes(&self) -> bool {
        let starving = |since: Instant| since.elapsed() > GRACE;
        self.recovering || self.scopes.values().any(|scope| !scope.muted && scope.waiting_since.is_some_and(starving))
    }

    fn tick(&mut self, now: Instant, tick: Duration, busy: Duration) {
        let (away, undelivered) = (self.stays_away(tick), self.deliveries_pending(tick));
        self.mirrors_stalled = if self.mirrors_lag() { self.mirrors_stalled + tick } else { Duration::ZERO };
        let blocked_for_all = self.in_flight > 0 || self.mirrors_stalled > STALL;
        for scope in self.scopes.values_mut().filter(|scope| blocked_for_all || scope.in_flight > 0) {
            scope.bill(tick);
        }
        if self.recovering || undelivered || self.mirrors_lag() || !self.nothing_in_flight() {
            self.quiet.interrupt();
        } else {
            self.quiet.advance(now, tick, busy);
            self.unbilled += tick;
        }
        if self.quiet.is_quiet() && !away {
            self.come_to_rest(now, tick);
        }
        for scope in self.scopes.values_mut() {
            if scope.billed_in_burst > scope.patience && !scope.muted {
                let trouble = scope.restlessness(&self.strays);
                scope.report(trouble);
            } else if scope.waiting_since.is_some() && scope.billed >= scope.wake_at_billed {
                scope.notify();
            }
        }
    }

    /// The whole controller is quiet: all scenarios that wait for nothing else settle together.
    fn come_to_rest(&mut self, now: Instant, tick: Duration) {
        self.unbilled = Duration::ZERO;
        self.strays.clear();
        let catching_up: Vec<_> =
            self.scopes.iter_mut().filter_map(|(id, scope)| scope.stop_withholding().then_some(*id)).collect();
        if !catching_up.is_empty() {
            self.expire_withheld_watches();
            return catching_up.into_iter().for_each(|id| self.stir(Owner::Scope(id)));
        }
        for scope in self.scopes.values_mut().filter(|scope| !scope.settled) {
            if scope.retry_due.is_some_and(|due| due > now) {
                scope.waiting_since = scope.waiting_since.map(|_| now);
            } else if scope.outstanding().is_some() {
                scope.waiting_since = scope.waiting_since.map(|_| now);
                scope.bill(tick);
            } else {
                (scope.settled, scope.waiting_since, scope.billed_in_burst) = (true, None, Duration::ZERO);
                scope.notify();
            }
        }
        self.scopes.retain(|_, scope| !scope.closed);
        self.namespaces.retain(|_, id| self.scopes.contains_key(id));
    }
}
