//! How long the controller must be silent, and how long it has been.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const DEFAULT_WINDOW: Duration = Duration::from_millis(150);
/// A longer pause is a timer, not a gap within a burst.
const LONGEST_GAP: Duration = Duration::from_secs(1);
const GAP_MEMORY: Duration = Duration::from_secs(20);
/// A controller that computes for this long without a request is taken to be spinning.
const LONGEST_COMPUTATION: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Quiet {
    least: Duration,
    /// Time since the last activity in which the controller could have acted, and did not.
    idle: Duration,
    /// Time since the last activity that it spent on a CPU or waiting for one.
    computing: Duration,
    /// Whether the last activity fell inside the tick that is now running.
    fresh: bool,
    gaps: VecDeque<(Instant, Duration)>,
    /// The idle time since a timer first sent the same request again, if nothing but timers have fired since.
    only_timers: Option<Duration>,
}

impl Quiet {
    pub(super) fn new(least: Option<Duration>) -> Self {
        Self { least: least.unwrap_or(DEFAULT_WINDOW), ..Self::default() }
    }

    pub(super) fn interrupt(&mut self) {
        self.idle = Duration::ZERO;
        self.computing = Duration::ZERO;
        self.fresh = true;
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
        if std::mem::take(&mut self.fresh) {
            return;
        }
        let busy = if self.computing < LONGEST_COMPUTATION { busy.min(tick) } else { Duration::ZERO };
        self.computing += busy;
        self.idle += tick - busy;
        self.only_timers = self.only_timers.map(|idle| idle + tick - busy);
    }

    pub(super) fn window(&self) -> Duration {
        self.gaps.iter().map(|(_, gap)| *gap * 2).fold(self.least, Duration::max)
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.idle >= self.least && self.idle.max(self.only_timers.unwrap_or_default()) >= self.window()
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

    const TICK: Duration = Duration::from_millis(10);

    fn pass(quiet: &mut Quiet, now: Instant, ticks: u32, busy: Duration) {
        (0..ticks).for_each(|_| quiet.advance(now, TICK, busy));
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
    fn time_without_a_cpu_is_not_silence_unless_it_never_ends() {
        let (mut quiet, now) = (Quiet::new(None), Instant::now());
        pass(&mut quiet, now, 290, TICK);
        assert!(!quiet.is_quiet());
        pass(&mut quiet, now, 30, TICK);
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
        assert_eq!(quiet.window(), DEFAULT_WINDOW);
    }
}
