//! A scenario's own time, and how much of it has passed without progress.

use std::time::Duration;

use super::timing::MOST_TIMEOUTS;

/// The time that the controller has worked for one scenario.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Clock {
    pub(crate) total: Duration,
    /// Since the last cause, or the last settled moment.
    pub(crate) in_burst: Duration,
    /// Since the last progress.
    pub(crate) stalled: Duration,
    /// How often there has been progress.
    pub(crate) progress: u64,
}

impl Clock {
    pub(super) fn add(&mut self, time: Duration) {
        self.total += time;
        self.in_burst += time;
        self.stalled += time;
    }

    pub(super) fn progressed(&mut self) {
        self.progress += 1;
        self.stalled = Duration::ZERO;
    }

    pub(super) fn end_burst(&mut self) {
        (self.in_burst, self.stalled) = (Duration::ZERO, Duration::ZERO);
    }

    pub(super) fn has_run_out(&self, patience: Duration) -> bool {
        self.stalled > patience || self.in_burst > patience.saturating_mul(MOST_TIMEOUTS)
    }
}

/// What is left of a step's timeout. Time that other scenarios take is not drawn from it, and progress refills it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) total: Duration,
    spent: Duration,
    stalled: Duration,
    progress: u64,
    /// It ran out, and the controller has since worked off whatever was queued behind other scenarios.
    pub(crate) queue_drained: bool,
    /// How far a virtual clock has been advanced for the step's sake.
    pub(crate) advanced: Duration,
}

impl Budget {
    pub(crate) fn new(total: Duration) -> Self {
        Self {
            total,
            spent: Duration::ZERO,
            stalled: Duration::ZERO,
            progress: 0,
            queue_drained: false,
            advanced: Duration::ZERO,
        }
    }

    pub(crate) fn left(&self) -> Duration {
        self.total.saturating_sub(self.stalled).min(self.total.saturating_mul(MOST_TIMEOUTS).saturating_sub(self.spent))
    }

    /// Draws `time`, at the end of which the scenario's clock reads `clock`.
    pub(crate) fn spend(&mut self, time: Duration, clock: &Clock) {
        self.spent += time;
        self.stalled += time;
        if std::mem::replace(&mut self.progress, clock.progress) != clock.progress {
            self.stalled = time.min(clock.stalled);
            self.queue_drained &= self.left().is_zero();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each item is some seconds of work, and whether they ended in progress.
    #[rstest::rstest]
    #[case::no_progress(&[(4, false), (4, false)], 2)]
    #[case::progress_refills(&[(9, false), (9, true), (3, false)], 7)]
    #[case::but_not_for_ever(&[(9, true); 6], 6)]
    #[case::in_the_end(&[(9, true); 7], 0)]
    fn what_is_left_of_ten_seconds(#[case] work: &[(u64, bool)], #[case] left: u64) {
        let (mut budget, mut clock) = (Budget::new(Duration::from_secs(10)), Clock::default());
        for &(seconds, progressed) in work {
            clock.add(Duration::from_secs(seconds));
            if progressed {
                clock.progressed();
            }
            budget.spend(Duration::from_secs(seconds), &clock);
        }
        assert_eq!(budget.left(), Duration::from_secs(left));
        assert_eq!(clock.has_run_out(budget.total), left == 0);
    }
}
