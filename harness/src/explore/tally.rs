//! What an exploration came to.

use std::collections::HashSet;

use crate::report::{Exit, count};

#[derive(Debug, Default)]
pub(crate) struct Tally {
    /// Points at which the fault fired, findings included.
    pub(super) tried: usize,
    pub(super) not_reached: usize,
    pub(super) over_budget: usize,
    /// Points of scenarios that have no single end state.
    pub(super) unstable: usize,
    /// Scenarios that a budget of points had no room for.
    pub(super) unvisited: usize,
    /// Points that failed beside others, and passed alone.
    pub(super) unconfirmed: usize,
    /// Runs without a verdict, because the environment broke.
    pub(super) errors: usize,
    pub(super) error_messages: HashSet<String>,
    /// Scenarios that fail without any fault.
    pub(super) failing: usize,
    /// Each finding's test name and fault.
    pub(super) findings: Vec<String>,
    pub(super) fault_seconds: f64,
}

impl Tally {
    pub(crate) fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    pub(crate) fn exit(&self) -> Exit {
        match self {
            _ if self.has_findings() || self.failing > 0 => Exit::Failed,
            Self { errors: 1.., .. } => Exit::Environment,
            Self { tried: 0, .. } => Exit::Failed,
            _ => Exit::Passed,
        }
    }

    /// The closing lines of an exploration that took `seconds` in all.
    pub(crate) fn lines(&self, seconds: f64) -> Vec<String> {
        let Self { tried, not_reached, over_budget, unstable, .. } = self;
        let rate = |seconds: f64| *tried as f64 / seconds.max(0.001);
        let mut lines: Vec<_> = self.findings.iter().map(|finding| format!("FINDING {finding}")).collect();
        let remarks = [
            (self.failing, "test", "failed without any fault"),
            (self.unvisited, "test", "left out of the sample"),
            (self.unconfirmed, "point", "failed beside others and passed alone"),
            (self.errors, "run", "had no verdict"),
        ];
        let remarks = remarks.into_iter().filter(|(number, ..)| *number > 0);
        lines.extend(remarks.map(|(number, noun, what)| format!("{} {what}", count(number, noun))));
        lines.push(format!(
            "{} tried, {not_reached} not reached, {} skipped ({over_budget} over the budget, {unstable} unstable)",
            count(*tried, "point"),
            over_budget + unstable
        ));
        lines.push(format!(
            "{seconds:.1}s: {:.1} points a second, or {:.1} without the start and the clean runs",
            rate(seconds),
            rate(self.fault_seconds)
        ));
        lines.push(match tried {
            0 => "no point was tried, so nothing is known".to_owned(),
            _ => count(self.findings.len(), "finding"),
        });
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tried_point_and_nothing_amiss_is_a_success() {
        let tried = || Tally { tried: 1, ..Tally::default() };
        assert_eq!(tried().exit(), Exit::Passed);
        assert_eq!(Tally { not_reached: 3, unstable: 2, ..Tally::default() }.exit(), Exit::Failed);
        assert_eq!(Tally { failing: 1, ..tried() }.exit(), Exit::Failed);
        assert_eq!(Tally { errors: 1, ..tried() }.exit(), Exit::Environment);
        assert_eq!(Tally { errors: 1, findings: vec![String::new()], ..tried() }.exit(), Exit::Failed);
    }

    #[test]
    fn closing_lines() {
        let tally = Tally {
            tried: 40,
            not_reached: 2,
            over_budget: 7,
            unstable: 3,
            unvisited: 4,
            unconfirmed: 1,
            errors: 2,
            failing: 1,
            findings: vec!["a.lost-1: why".into()],
            fault_seconds: 5.0,
            ..Tally::default()
        };
        insta::assert_snapshot!(tally.lines(10.0).join("\n"), @r"
        FINDING a.lost-1: why
        1 test failed without any fault
        4 tests left out of the sample
        1 point failed beside others and passed alone
        2 runs had no verdict
        40 points tried, 2 not reached, 10 skipped (7 over the budget, 3 unstable)
        10.0s: 4.0 points a second, or 8.0 without the start and the clean runs
        1 finding
        ");
    }
}
