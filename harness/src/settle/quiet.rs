//! How long the controller must be idle, and how long it has been.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::timing::{CACHE_SYNC, CONFIRMATION, GAP_MEMORY, LONGEST_GAP, TICK, WINDOW};

#[derive(Default)]
pub(super) struct Quiet {
    least: Duration,
    /// Time since the last activity in which the controller could have acted, and did not.
    idle: Duration,
    /// The idle time at which an inspection found nothing, if the controller has waited for nothing since.
    inspected_at: Option<Duration>,
    is_paused: bool,
    /// Whether the last activity fell inside the tick that is now running.
    fresh: bool,
    gaps: VecDeque<(Instant, Duration)>,
    /// The idle time since a timer first sent the same request again, if nothing but timers have fired since.
    only_timers: Option<Duration>,
    /// What is left of the idle time that a new watch asks for. Activity does not start it again.
    cache_sync: Duration,
}

impl Quiet {
    pub(super) fn new(least: Option<Duration>) -> Self {
        Self { least: least.unwrap_or(WINDOW), ..Self::default() }
    }

    pub(super) fn interrupt(&mut self) {
        self.idle = Duration::ZERO;
        self.inspected_at = None;
        self.fresh = true;
    }

    pub(super) fn watch_opened(&mut self) {
        self.cache_sync = CACHE_SYNC;
    }

    /// The controller did something that it may follow up after a pause.
    pub(super) fn expect_more(&mut self) {
        self.only_timers = None;
    }

    /// The controller keeps sending the same request. A window that was stretched for other work must not make that
    /// an endless burst.
    pub(super) fn timer_fired(&mut self) {
        self.only_timers.get_or_insert_default();
    }

    /// The controller went on with new work after a pause, so it may pause as long again.
    pub(super) fn learn_gap(&mut self, now: Instant) {
        if self.idle * 2 > self.least && self.idle <= LONGEST_GAP {
            self.gaps.push_back((now, self.idle));
        }
    }

    /// One tick has passed, of which the controller was busy for `busy`.
    pub(super) fn advance(&mut self, now: Instant, tick: Duration, busy: Duration) {
        while self.gaps.front().is_some_and(|(seen, _)| now.duration_since(*seen) > GAP_MEMORY) {
            self.gaps.pop_front();
        }
        self.is_paused = false;
        if std::mem::take(&mut self.fresh) {
            return;
        }
        self.add_idle(tick.saturating_sub(busy));
    }

    fn add_idle(&mut self, time: Duration) {
        self.idle += time;
        self.only_timers = self.only_timers.map(|idle| idle + time);
        self.cache_sync = self.cache_sync.saturating_sub(time);
    }

    /// One tick has passed in which the controller was not idle. A thread that merely runs may be a runtime's.
    pub(super) fn pause(&mut self, is_surely_at_work: bool) {
        (self.fresh, self.is_paused) = (false, true);
        self.inspected_at.take_if(|_| is_surely_at_work);
    }

    /// The controller's clock has jumped while it was idle. What that has woken is yet to be seen.
    pub(super) fn skip(&mut self, time: Duration) {
        self.add_idle(time);
        (self.inspected_at, self.fresh, self.is_paused) = (None, false, false);
    }

    pub(super) fn inspected(&mut self, found_nothing: bool) {
        if found_nothing { self.inspected_at = Some(self.idle) } else { self.interrupt() }
    }

    fn window(&self) -> Duration {
        self.gaps.iter().map(|(_, gap)| *gap * 2).fold(self.least, Duration::max)
    }

    pub(super) fn left(&self) -> Duration {
        let stretched = self.window().saturating_sub(self.idle.max(self.only_timers.unwrap_or_default()));
        stretched.max(self.least.saturating_sub(self.idle)).max(self.cache_sync)
    }

    /// Early enough that the confirmation ends with the window.
    pub(super) fn is_due_for_inspection(&self) -> bool {
        self.inspected_at.is_none() && !self.is_paused && !self.fresh && self.left() <= CONFIRMATION + 2 * TICK
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.left().is_zero() && self.inspected_at.is_some_and(|at| self.idle >= at + CONFIRMATION)
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.fresh
    }

    /// Whether the controller's use of the CPU can still change a decision.
    pub(super) fn is_measuring(&self) -> bool {
        self.idle <= LONGEST_GAP.max(self.window())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pass(quiet: &mut Quiet, now: Instant, ticks: u32, busy: Duration) {
        for _ in 0..ticks {
            let inspects = quiet.is_due_for_inspection();
            quiet.advance(now, TICK, busy);
            if inspects {
                quiet.inspected(true);
            }
        }
    }

    #[test]
    fn the_tick_that_holds_the_activity_does_not_count() {
        let (mut quiet, now) = (Quiet::new(None), Instant::now());
        quiet.interrupt();
        pass(&mut quiet, now, 15, Duration::ZERO);
        assert!(!quiet.is_quiet());
        pass(&mut quiet, now, 1, Duration::ZERO);
        assert!(quiet.is_quiet());
    }

    #[test]
    fn a_new_watch_asks_for_more_idle_time_which_activity_does_not_take_back() {
        let (mut quiet, now) = (Quiet::new(None), Instant::now());
        quiet.watch_opened();
        pass(&mut quiet, now, 20, Duration::ZERO);
        quiet.interrupt();
        pass(&mut quiet, now, 20, Duration::ZERO);
        assert!(!quiet.is_quiet());
        pass(&mut quiet, now, 1, Duration::ZERO);
        assert!(quiet.is_quiet());
    }

    #[test]
    fn a_stretched_window_passes_between_the_turns_of_a_timer() {
        let (mut quiet, now) = (Quiet::new(None), Instant::now());
        pass(&mut quiet, now, 40, Duration::ZERO);
        quiet.learn_gap(now);
        let turns = (0..3).map(|_| {
            quiet.interrupt();
            quiet.timer_fired();
            pass(&mut quiet, now, 31, Duration::ZERO);
            quiet.is_quiet()
        });
        assert_eq!(Vec::from_iter(turns), [false, false, true]);
        quiet.expect_more();
        assert!(!quiet.is_quiet());
    }

    #[test]
    fn a_gap_stretches_the_window_for_a_while_and_a_timer_does_not() {
        let (mut quiet, now) = (Quiet::new(None), Instant::now());
        for ticks in [40, 200] {
            pass(&mut quiet, now, ticks, Duration::ZERO);
            quiet.learn_gap(now);
            assert_eq!(quiet.window(), Duration::from_millis(800));
        }
        pass(&mut quiet, now + GAP_MEMORY * 2, 1, Duration::ZERO);
        assert_eq!(quiet.window(), WINDOW);
    }
}
