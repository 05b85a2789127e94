//! What an exploration came to.

use std::collections::HashSet;

use crate::report::{Exit, count};

const ALSO_SHOWN: usize = 5;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    #[default]
    Explore,
    Fuzz,
    Upgrade,
}

impl Search {
    /// What it tries.
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Explore => "point",
            Self::Fuzz => "input",
            Self::Upgrade => "upgrade",
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Finding {
    /// Its test's name, and what was tried.
    pub(super) title: String,
    pub(super) symptoms: Vec<String>,
    /// The other trials that failed in the same way.
    pub(super) also: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(super) search: Search,
    /// Points at which the fault fired, findings included.
    pub(super) tried: usize,
    pub(super) not_reached: usize,
    pub(super) over_budget: usize,
    /// Points of scenarios that have no single end state.
    pub(super) unstable: usize,
    /// Scenarios that a budget of points had no room for.
    pub(super) unvisited: usize,
    /// Points that failed once, and passed when they were run again alone.
    pub(super) unconfirmed: usize,
    /// Points that failed once, and were not run again.
    pub(super) interrupted: usize,
    /// Inputs that the controller could not use, so that their update had nothing to be compared with.
    pub(super) unusable: usize,
    /// Runs without a verdict, because the environment broke.
    pub(super) errors: usize,
    pub(super) error_messages: HashSet<String>,
    /// Scenarios that fail without any fault.
    pub(super) failing: usize,
    pub(super) findings: Vec<Finding>,
    pub(super) fault_seconds: f64,
}

impl Tally {
    pub(crate) fn of(search: Search) -> Self {
        Self { search, ..Self::default() }
    }

    pub(crate) fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    pub(super) fn has_finding_with(&self, symptom: &String) -> bool {
        self.findings.iter().any(|known| known.symptoms.contains(symptom))
    }

    pub(super) fn finding_with(&mut self, symptom: &String) -> Option<&mut Finding> {
        self.findings.iter_mut().find(|known| known.symptoms.contains(symptom))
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
        let (noun, mut lines) = (self.search.noun(), Vec::new());
        for Finding { title, also, .. } in &self.findings {
            lines.push(format!("FINDING {title}"));
            lines.extend(also.iter().take(ALSO_SHOWN).map(|other| format!("  fails alike: {other}")));
            lines.extend((also.len() > ALSO_SHOWN).then(|| format!("  and {} more", also.len() - ALSO_SHOWN)));
        }
        let remarks = [
            (self.failing, "test", "failed without any fault"),
            (self.unvisited, "test", "left out of the sample"),
            (self.unconfirmed, noun, "failed at first and then passed alone"),
            (self.interrupted, noun, "failed, and the search was interrupted before it had confirmed that"),
            (self.unusable, noun, "had no update compared, as the controller could not use the `spec`"),
            (self.errors, "run", "had no verdict"),
        ];
        let remarks = remarks.into_iter().filter(|(number, ..)| *number > 0);
        lines.extend(remarks.map(|(number, noun, what)| format!("{} {what}", count(number, noun))));
        let rest = match self.search {
            Search::Explore => {
                let skipped = over_budget + unstable;
                format!(
                    "{not_reached} not reached, {skipped} skipped ({over_budget} over the budget, {unstable} unstable)"
                )
            }
            Search::Fuzz => format!("{not_reached} refused, {unstable} unstable"),
            Search::Upgrade => format!("{not_reached} not reached, {unstable} unstable"),
        };
        lines.push(format!("{} tried, {rest}", count(*tried, noun)));
        let (overall, net) = (rate(seconds), rate(self.fault_seconds));
        lines.push(match self.search {
            Search::Upgrade => format!("{seconds:.1}s"),
            _ => format!(
                "{seconds:.1}s: {overall:.1} {noun}s a second, or {net:.1} without the start and the clean runs"
            ),
        });
        lines.push(match tried {
            0 if !self.has_findings() => format!("no {noun} was tried, so nothing is known"),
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
        assert_eq!(Tally { errors: 1, findings: vec![Finding::default()], ..tried() }.exit(), Exit::Failed);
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
            findings: vec![Finding {
                title: "a.lost-1: why".into(),
                also: vec!["b, why".into()],
                ..Finding::default()
            }],
            fault_seconds: 5.0,
            ..Tally::default()
        };
        insta::assert_snapshot!(tally.lines(10.0).join("\n"), @r"
        FINDING a.lost-1: why
          fails alike: b, why
        1 test failed without any fault
        4 tests left out of the sample
        1 point failed at first and then passed alone
        2 runs had no verdict
        40 points tried, 2 not reached, 10 skipped (7 over the budget, 3 unstable)
        10.0s: 4.0 points a second, or 8.0 without the start and the clean runs
        1 finding
        ");
    }
}
