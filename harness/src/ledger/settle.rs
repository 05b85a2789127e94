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
/// Work that belongs to no scenario may be on behalf of any. It costs them time only once none has made progress for
/// this long.
const SHARED_WORK: Duration = Duration::from_secs(1);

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

    pub(super) fn is_stalled(&self) -> bool {
        self.since_progress > SHARED_WORK
    }

    fn tick(&mut self, now: Instant, tick: Duration, busy: Duration) {
        let (away, undelivered) = (self.stays_away(tick), self.deliveries_pending(tick));
        self.mirrors_stalled = if self.mirrors_lag() { self.mirrors_stalled + tick } else { Duration::ZERO };
        self.since_progress += tick;
        if (self.in_flight > 0 && self.is_stalled()) || self.mirrors_stalled > STALL {
            self.scopes.values_mut().for_each(|scope| scope.bill(tick));
        } else {
            // Requests that are in flight together slow each other down, so their scenarios share the time.
            let served: Vec<_> = self.scopes.values_mut().filter(|scope| scope.is_served()).collect();
            let share = tick / u32::try_from(served.len()).unwrap_or(u32::MAX).max(1);
            served.into_iter().for_each(|scope| scope.bill(share));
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
            if scope.clock.has_run_out(scope.patience) && !scope.muted {
                let trouble = scope.restlessness(&self.strays);
                scope.report(trouble);
            } else if scope.waiting_since.is_some() && scope.clock.total >= scope.wake_at_billed {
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
            } else if scope.loop_due.is_some_and(|due| due > now) || scope.outstanding().is_some() {
                scope.waiting_since = scope.waiting_since.map(|_| now);
                scope.bill(tick);
            } else {
                (scope.settled, scope.waiting_since) = (true, None);
                scope.clock.end_burst();
                scope.notify();
            }
        }
        self.scopes.retain(|_, scope| !scope.closed);
        self.namespaces.retain(|_, id| self.scopes.contains_key(id));
    }
}
