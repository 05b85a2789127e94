//! Which steps move a virtual clock, and how far they may.

use std::time::Duration;

use super::{Action, Scenario};

/// A `for` up to this is waited out. That is quicker than to run alone and start the controller again.
const LONGEST_REAL_HOLD: Duration = Duration::from_secs(5);
const MOST_YEARS: u64 = 100;
const MOST_STEPS: u128 = 100_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum TooLong {
    #[error("a test can advance the clock by {MOST_YEARS} years at most")]
    Total,
    #[error("this would take {0} steps of `clockStep`, and {MOST_STEPS} is the most; choose a longer `clockStep`")]
    Steps(u128),
}

/// Whether a clock that is `ahead` can be advanced by `length`.
pub(crate) fn check(ahead: Duration, length: Duration, step: Option<Duration>) -> Result<(), TooLong> {
    match step.map_or(0, |step| length.as_nanos().div_ceil(step.as_nanos())) {
        _ if ahead.saturating_add(length).as_secs() > MOST_YEARS * 31_557_600 => Err(TooLong::Total),
        steps if steps > MOST_STEPS => Err(TooLong::Steps(steps)),
        _ => Ok(()),
    }
}

pub(crate) fn is_skipped(hold: Duration) -> bool {
    hold > LONGEST_REAL_HOLD
}

impl Action {
    /// How far it advances a virtual clock, if at all.
    pub(crate) fn advances(&self) -> Option<Duration> {
        match self {
            Self::Advance(length) => Some(*length),
            Self::Expect(step) => step.hold.filter(|hold| is_skipped(*hold)),
            Self::Absent(step) => step.hold.filter(|hold| is_skipped(*hold)),
            _ => None,
        }
    }
}

impl Scenario {
    /// How far all of its steps advance a virtual clock.
    pub(crate) fn advances(&self) -> Duration {
        self.steps.iter().filter_map(|step| step.outline().action.advances()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("0s", "10y", None, Ok(()))]
    #[case("95y", "10y", None, Err(TooLong::Total))]
    #[case("0s", "24h", Some("1s"), Ok(()))]
    #[case("0s", "24h", Some("100ms"), Err(TooLong::Steps(864_000)))]
    fn limits(#[case] ahead: &str, #[case] length: &str, #[case] step: Option<&str>, #[case] is: Result<(), TooLong>) {
        let time = |text| humantime::parse_duration(text).unwrap();
        assert_eq!(check(time(ahead), time(length), step.map(time)), is);
    }
}
