//! A scenario's own time, and how much of it has passed without progress.

use std::time::Duration;

use serde_json::Value;

/// A controller at work gets this long to make progress, however short the step's timeout: on a busy machine a verdict
/// comes late rather than wrong.
pub(super) const LEAST_PATIENCE: Duration = Duration::from_secs(10);
/// Progress starts a timeout again, so work that never ends is cut off after this many of them.
pub(super) const MOST_TIMEOUTS: u32 = 6;

/// The time that the controller has worked for one scenario.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Clock {
    pub(super) total: Duration,
    /// Since the last cause, or the last settled moment.
    pub(super) in_burst: Duration,
    /// Since the last progress.
    pub(super) stalled: Duration,
    /// How often there has been progress.
    pub(super) progress: u64,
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
    pub(super) queue_drained: bool,
}

impl Budget {
    pub(crate) fn new(total: Duration) -> Self {
        Self { total, spent: Duration::ZERO, stalled: Duration::ZERO, progress: 0, queue_drained: false }
    }

    pub(crate) fn left(&self) -> Duration {
        self.total.saturating_sub(self.stalled).min(self.total.saturating_mul(MOST_TIMEOUTS).saturating_sub(self.spent))
    }

    /// Draws `time`, at the end of which the scenario's clock reads `clock`.
    pub(super) fn spend(&mut self, time: Duration, clock: &Clock) {
        self.spent += time;
        self.stalled += time;
        if std::mem::replace(&mut self.progress, clock.progress) != clock.progress {
            self.stalled = time.min(clock.stalled);
            self.queue_drained &= self.left().is_zero();
        }
    }
}

/// Whether two versions of an object differ in more than their times, as a heartbeat's do not.
pub(super) fn differ_beyond_times(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            let differs = |(name, old): (&String, &Value)| {
                name != "resourceVersion" && after.get(name).is_none_or(|new| differ_beyond_times(old, new))
            };
            before.len() != after.len() || before.iter().any(differs)
        }
        (Value::Array(before), Value::Array(after)) => {
            before.len() != after.len() || before.iter().zip(after).any(|(old, new)| differ_beyond_times(old, new))
        }
        (Value::String(before), Value::String(after)) => {
            before != after && [before, after].iter().any(|text| text.parse::<jiff::Timestamp>().is_err())
        }
        _ => before != after,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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

    #[rstest::rstest]
    #[case(json!({"resourceVersion": "2", "at": ["2026-01-01T00:00:01.5Z"], "n": 1}), false)]
    #[case(json!({"resourceVersion": "2", "at": ["2026-01-01T00:00:00Z"], "n": 2}), true)]
    #[case(json!({"resourceVersion": "2", "at": ["never"], "n": 1}), true)]
    #[case(json!({"resourceVersion": "2", "at": [], "n": 1}), true)]
    #[case(json!({"resourceVersion": "2", "at": ["2026-01-01T00:00:00Z"], "m": 1}), true)]
    fn a_heartbeat_is_no_progress(#[case] after: Value, #[case] differs: bool) {
        let before = json!({"resourceVersion": "1", "at": ["2026-01-01T00:00:00Z"], "n": 1});
        assert_eq!(differ_beyond_times(&before, &after), differs);
    }
}
