//! Judges each test against the target's deviations, and each behaviour by its tests.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::run::{Failure, Status, TestResult};
use crate::scenario::Scenario;
use crate::target::Target;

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
        let deviation = deviation(target, scenario).map(str::to_owned);
        let verdict = match (result.map(|result| result.status), &deviation) {
            (None | Some(Status::Error), _) => Verdict::NotRun,
            (Some(Status::Passed), None) => Verdict::Passed,
            (Some(Status::Failed), Some(_)) => Verdict::Deviates,
            (Some(Status::Failed), None) | (Some(Status::Passed), Some(_)) => Verdict::Failed,
        };
        let failure = result.and_then(|result| result.failure.clone());
        Self { verdict, deviation, failure, ..Self::unclaimed(scenario) }
    }

    /// One line on why it did not pass.
    pub(crate) fn why(&self) -> &str {
        match (&self.failure, &self.deviation) {
            (_, Some(reason)) if self.verdict == Verdict::Deviates => reason,
            (Some(failure), _) => failure.message.lines().next().unwrap_or_default(),
            (None, Some(_)) => "it passes now, so take it out of `deviations`",
            (None, None) => "",
        }
    }
}

/// Whether a key of `deviations` is this test, or the file that it is a case of.
pub(super) fn names(key: &str, scenario: &Scenario) -> bool {
    key == scenario.name || key == scenario.path_name
}

/// Why the target expects this test to fail.
pub(crate) fn deviation<'a>(target: &'a Target, scenario: &Scenario) -> Option<&'a str> {
    [&scenario.name, &scenario.path_name].into_iter().find_map(|key| target.deviations.get(key)).map(String::as_str)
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
