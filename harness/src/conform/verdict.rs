//! Judges each test against the target's deviations, and each behaviour by its tests.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::run::{Cause, Failure, Status, TestResult};
use crate::scenario::Scenario;
use crate::target::{Deviation, Target};

/// In order of precedence: a group of tests has the greatest of their verdicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Verdict {
    NotClaimed,
    Passed,
    /// It failed, as the target says that it does.
    Deviates,
    /// The environment did not start, or broke.
    NotRun,
    Failed,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotClaimed => "not claimed",
            Self::Passed => "passed",
            Self::Deviates => "deviates",
            Self::NotRun => "not run",
            Self::Failed => "failed",
        })
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Test {
    pub(crate) name: String,
    behaviour: Option<String>,
    level: &'static str,
    pub(crate) verdict: Verdict,
    /// The target's reason.
    pub(crate) deviation: Option<String>,
    pub(crate) failure: Option<Failure>,
}

impl Test {
    pub(super) fn unclaimed(scenario: &Scenario) -> Self {
        let tagged = |level: &str| scenario.tags.iter().any(|tag| tag == level);
        Self {
            name: scenario.name.clone(),
            behaviour: scenario.behaviour.clone(),
            level: if tagged("extended") && !tagged("core") { "extended" } else { "core" },
            verdict: Verdict::NotClaimed,
            deviation: None,
            failure: None,
        }
    }

    pub(super) fn judged(scenario: &Scenario, result: Option<&TestResult>, target: &Target) -> Self {
        let (deviation, failure) = (deviation(target, scenario), result.and_then(|result| result.failure.clone()));
        let verdict = match (result.map(|result| result.status), deviation) {
            (None | Some(Status::Error), _) => Verdict::NotRun,
            (Some(Status::Passed), None) => Verdict::Passed,
            _ if failure.as_ref().is_some_and(|failure| deviation.is_some_and(|one| explains(one, failure))) => {
                Verdict::Deviates
            }
            _ => Verdict::Failed,
        };
        Self { verdict, deviation: deviation.map(|one| one.reason.clone()), failure, ..Self::unclaimed(scenario) }
    }

    /// One line on why it did not pass.
    pub(crate) fn why(&self) -> String {
        match (&self.failure, &self.deviation) {
            (_, Some(reason)) if self.verdict == Verdict::Deviates => reason.clone(),
            (Some(failure), Some(_)) if self.verdict == Verdict::Failed => {
                let step = failure.step.as_ref().map(|step| format!("at step {}, ", step.number)).unwrap_or_default();
                let also = if failure.also_at_clean_up { "; clean-up failed too" } else { "" };
                format!("it does not fail as its deviation says: {step}{}{also}", failure.first_line())
            }
            (Some(failure), _) => failure.first_line().to_owned(),
            (None, Some(_)) => "it passes now, so take it out of `deviations`".to_owned(),
            (None, None) => String::new(),
        }
    }
}

/// Whether the failure is the one that the deviation describes, and nothing more.
pub(crate) fn explains(deviation: &Deviation, failure: &Failure) -> bool {
    let at_step = deviation.step.is_none_or(|step| failure.step.as_ref().is_some_and(|place| place.number == step));
    let by_the_step = matches!(failure.cause, Cause::Check | Cause::Snapshot | Cause::UnfiredFault);
    match deviation.cause {
        Some(cause) => at_step && serde_json::json!(failure.cause) == cause,
        None => deviation.step.is_none() || (at_step && by_the_step && !failure.also_at_clean_up),
    }
}

/// Whether a key of `deviations` is this test, or the file that it is a case of.
pub(super) fn names(key: &str, scenario: &Scenario) -> bool {
    key == scenario.name || key == scenario.path_name
}

/// How the target expects this test to fail.
pub(crate) fn deviation<'a>(target: &'a Target, scenario: &Scenario) -> Option<&'a Deviation> {
    [&scenario.name, &scenario.path_name].into_iter().find_map(|key| target.deviations.get(key))
}

/// One behaviour at one level.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    behaviour: Option<String>,
    pub(crate) level: &'static str,
    pub(crate) verdict: Verdict,
    pub(crate) tests: usize,
    pub(crate) passed: usize,
    pub(crate) failed: usize,
    pub(crate) deviations: usize,
    pub(crate) not_run: usize,
}

impl Row {
    pub(crate) fn behaviour(&self) -> &str {
        self.behaviour.as_deref().unwrap_or("(no behaviour)")
    }
}

pub(super) fn rows(tests: &[Test]) -> Vec<Row> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    tests.iter().for_each(|test| groups.entry((test.behaviour.clone(), test.level)).or_default().push(test.verdict));
    let row = |((behaviour, level), verdicts): (_, Vec<Verdict>)| {
        let having = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
        Row {
            behaviour,
            level,
            verdict: verdicts.iter().copied().max().unwrap_or(Verdict::NotRun),
            tests: verdicts.len(),
            passed: having(Verdict::Passed),
            failed: having(Verdict::Failed),
            deviations: having(Verdict::Deviates),
            not_run: having(Verdict::NotRun),
        }
    };
    groups.into_iter().map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Place;

    #[rstest::rstest]
    #[case("any", Cause::ControllerExit, Some(1), true, true)]
    #[case("{reason: a, step: 2}", Cause::Check, Some(2), false, true)]
    #[case("{reason: a, step: 2}", Cause::Check, Some(1), false, false)]
    #[case("{reason: a, step: 2}", Cause::Check, Some(2), true, false)]
    #[case("{reason: a, step: 2}", Cause::Step, Some(2), false, false)]
    #[case("{reason: a, step: 2}", Cause::Rbac, Some(2), false, false)]
    #[case("{reason: a, step: 2}", Cause::Cleanup, None, false, false)]
    #[case("{reason: a, step: 2, cause: hotLoop}", Cause::HotLoop, Some(2), false, true)]
    #[case("{reason: a, step: 2, cause: hotLoop}", Cause::Check, Some(2), false, false)]
    #[case("{reason: a, cause: cleanup}", Cause::Cleanup, None, false, true)]
    fn what_a_deviation_explains(
        #[case] written: &str,
        #[case] cause: Cause,
        #[case] step: Option<usize>,
        #[case] also_at_clean_up: bool,
        #[case] explained: bool,
    ) {
        let target = Target::parse("towtank.yaml".as_ref(), format!("deviations: {{test: {written}}}")).unwrap();
        let deviation = &target.deviations["test"];
        let step = step.map(|number| Box::new(Place::new(number, String::new(), &deviation.location, &[])));
        assert_eq!(explains(deviation, &Failure { step, also_at_clean_up, ..Failure::new(cause, "") }), explained);
    }
}
