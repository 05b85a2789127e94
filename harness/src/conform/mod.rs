//! A suite's verdict on an operator, per behaviour and level.

mod digest;
mod markdown;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

pub(crate) use markdown::markdown;
use verdict::{Row, Test};
pub(crate) use verdict::{Verdict, deviation, explains};

use crate::report::{Exit, Summary};
use crate::scenario::Scenario;
use crate::suite::Plan;
use crate::yaml::{InputError, display_path, listed};

/// This type is the JSON report.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Conformance {
    /// Rises when a field changes its meaning or goes.
    format: u32,
    pub(crate) verdict: Verdict,
    pub(crate) command: String,
    towtank: &'static str,
    kubernetes: Option<String>,
    backend: Option<String>,
    date: String,
    pub(crate) suite: Source,
    target: Source,
    settings: BTreeMap<String, String>,
    pub(crate) behaviours: Vec<Row>,
    pub(crate) tests: Vec<Test>,
    /// What went wrong outside any test.
    problems: Vec<String>,
}

/// Which files a verdict came from.
#[derive(Debug, Serialize)]
pub(crate) struct Source {
    path: String,
    pub(crate) digest: String,
    /// The git commit, with `-dirty` if tracked files had changed.
    commit: Option<String>,
}

/// The suite and the target, as they were before the run.
pub(crate) struct Sources {
    suite: Source,
    target: Source,
}

impl Sources {
    pub(crate) fn read(plan: &Plan) -> Result<Self, InputError> {
        let source = |path: &Path, digest, dir| Source { path: display_path(path), digest, commit: commit(dir) };
        Ok(Self {
            suite: source(&plan.dir, digest::of_suite(&plan.dir, scenarios(plan))?, &plan.dir),
            target: source(&plan.target.file, digest::of_file(&plan.target.file)?, &plan.target.dir),
        })
    }
}

impl Conformance {
    pub(crate) fn new(plan: &Plan, sources: Sources, summary: Summary, command: String) -> Self {
        let result = |scenario: &Scenario| summary.tests.iter().find(|test| test.name == scenario.name);
        let ran = plan.jobs.iter().map(|job| Test::judged(&job.scenario, result(&job.scenario), &plan.target));
        let skipped = plan.skipped.iter().map(|scenario| Test::judged(scenario, None, &plan.target));
        let mut tests: Vec<_> = ran.chain(skipped).chain(plan.unclaimed.iter().map(Test::unclaimed)).collect();
        tests.sort_by(|a, b| a.name.cmp(&b.name));
        let trouble = summary.problems.iter().map(|_| Verdict::NotRun);
        Self {
            format: 1,
            verdict: tests.iter().map(|test| test.verdict).chain(trouble).max().unwrap_or(Verdict::NotRun),
            command,
            towtank: env!("CARGO_PKG_VERSION"),
            kubernetes: summary.kubernetes,
            backend: summary.backend,
            date: format!("{:.0}", jiff::Timestamp::now()),
            suite: sources.suite,
            target: sources.target,
            settings: plan.target.settings.clone(),
            behaviours: verdict::rows(&tests),
            tests,
            problems: summary.problems,
        }
    }

    pub(crate) fn exit(&self) -> Exit {
        match self.verdict {
            Verdict::Passed | Verdict::Deviates => Exit::Passed,
            Verdict::Failed => Exit::Failed,
            Verdict::NotRun | Verdict::NotClaimed => Exit::Environment,
        }
    }
}

fn scenarios(plan: &Plan) -> impl Iterator<Item = &Scenario> {
    plan.jobs.iter().map(|job| &*job.scenario).chain(&plan.unclaimed).chain(&plan.skipped)
}

/// A claim or a deviation that nothing tests would read as if it had been tested.
pub(crate) fn check_target(plan: &Plan) -> Result<(), Vec<InputError>> {
    let wrong = |message: String| InputError::in_file(&plan.target.file, message);
    if !plan.target.file.exists() {
        return Err(vec![wrong("there is no such file".into()).hint("name the operator's target file with --target")]);
    }
    let behaviours: BTreeSet<_> = scenarios(plan).filter_map(|scenario| scenario.behaviour.as_deref()).collect();
    let mut errors = Vec::new();
    for claim in plan.target.claims.iter().flatten().filter(|claim| !behaviours.contains(claim.as_str())) {
        let error = wrong(format!("it claims `{claim}`, and no scenario of the suite has that behaviour"));
        let known = listed(behaviours.iter().copied());
        errors.push(if known.is_empty() { error } else { error.hint(format!("expected {known}")) });
    }
    for (name, deviation) in &plan.target.deviations {
        if let Some(job) = plan.jobs.iter().find(|job| verdict::names(name, &job.scenario)) {
            if let Some(step) = deviation.step.filter(|step| *step > job.scenario.steps.len()) {
                errors.push(InputError::at(&deviation.location, format!("`{name}` has no step {step}")));
            }
            continue;
        }
        if plan.skipped.iter().any(|scenario| verdict::names(name, scenario)) {
            continue;
        }
        errors.push(if plan.unclaimed.iter().any(|scenario| verdict::names(name, scenario)) {
            wrong(format!("the deviation `{name}` is from a behaviour that it does not claim"))
        } else {
            wrong(format!("the deviation `{name}` names no test")).hint("`towtank list` shows their names")
        });
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn commit(dir: &Path) -> Option<String> {
    let git = |arguments: &[&str]| {
        let output =
            crate::caller::command("git").arg("--no-optional-locks").args(arguments).current_dir(dir).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let (commit, changes) = (git(&["rev-parse", "HEAD"])?, git(&["status", "--porcelain", "--untracked-files=no"])?);
    // Earlier reports lie about untracked, and do not count. A suite or a target that the commit lacks does.
    let missing = git(&["ls-files", "--others", "--exclude-standard", "--", "*.yaml", "*.yml", "*.snap"])?;
    Some(if changes.is_empty() && missing.is_empty() { commit } else { format!("{commit}-dirty") })
}
