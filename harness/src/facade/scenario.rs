//! Runs a YAML scenario beside the Rust tests.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, ThreadId};

use super::host::{Host, Shared};
use super::turns::Claim;
use super::{Error, Result};
use crate::report::{self, Rerun};
use crate::run::{self, Job};
use crate::scenario;
use crate::suite::Plan;
use crate::yaml::InputError;

pub(super) async fn run(host: &Host, file: &Path) -> Result {
    let (shared, thread) = (&host.shared, thread::current().id());
    let mut failures = Vec::new();
    for job in load(shared, file).map_err(Error::new)? {
        // A scenario that is abandoned half-way could leave the controller stopped.
        if let Err(error) = shared.complete(run_one(Arc::clone(shared), job, thread)).await {
            failures.push(error.to_string());
        }
    }
    failures.dedup();
    if failures.is_empty() { Ok(()) } else { Err(Error::new(failures.join("\n\n"))) }
}

fn load(shared: &Shared, file: &Path) -> Result<Vec<Job>, InputError> {
    let file = std::path::absolute(file).map_err(|error| InputError::in_file(file, error.to_string()))?;
    let ((suite, name), target) = (place_in_suite(&file), &shared.rig.blueprint.target);
    let in_process = target.controllers.iter().any(|spec| spec.in_process().is_some());
    let job = |scenario: scenario::Scenario| {
        let job = Job { snapshot_mode: shared.snapshot_mode, ..Plan::job(&suite, target, scenario)? };
        if in_process && job.settings != target.settings {
            let why = "its `settings` are not the target's, and an in-process controller cannot be given others";
            return Err(InputError::in_file(&file, why));
        }
        Ok(job)
    };
    scenario::load_file(&file, &name)?.into_iter().map(job).collect()
}

/// The folder of the file's suite, and its test name there.
fn place_in_suite(file: &Path) -> (PathBuf, String) {
    let folder = file.parent().unwrap_or(file);
    let scenarios = folder.ancestors().find(|folder| folder.ends_with("scenarios"));
    let name = file.strip_prefix(scenarios.unwrap_or(folder)).unwrap_or(file).with_extension("");
    let name: Vec<_> = name.iter().map(|part| part.to_string_lossy()).collect();
    (scenarios.and_then(Path::parent).unwrap_or(folder).to_owned(), name.join("/"))
}

async fn run_one(shared: Arc<Shared>, job: Job, thread: ThreadId) -> Result {
    let (alone, strays) = (run::runs_alone(&job, &shared.rig), || shared.rig.ledger.baseline.strays());
    let before = strays();
    let verdict = take_turn(&shared, &job, alone, thread).await;
    // The controller may have written that for another test, and the verdict may rest on it.
    if !alone && strays() != before { take_turn(&shared, &job, true, thread).await } else { verdict }
}

async fn take_turn(shared: &Shared, job: &Job, alone: bool, thread: ThreadId) -> Result {
    let (rig, usual) = (&shared.rig, &shared.rig.blueprint.target.settings);
    let named = |error: &dyn std::fmt::Display| Error::new(format!("{}: {error}", job.scenario.name));
    let claim = Claim { alone: alone || job.settings != *usual, thread, held: false };
    let _turn = shared.turns.take(claim).await.map_err(|error| named(&error))?;
    shared.check_running().await?;
    let configure = async |settings| {
        if claim.alone { rig.configure(settings).await.map_err(|error| named(&error)) } else { Ok(()) }
    };
    let mut verdict = configure(&job.settings).await;
    if verdict.is_ok() {
        let result = run::run(rig, job, alone).await;
        verdict = report::failure(&result, &Rerun::None).map_or(Ok(()), |text| Err(Error::new(text)));
    }
    verdict.and(configure(usual).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("/suite/scenarios/sizes/large.yaml", "/suite", "sizes/large")]
    #[case("/crate/tests/large.yml", "/crate/tests", "large")]
    fn a_file_has_the_name_that_its_suite_gives_it(#[case] file: &str, #[case] suite: &str, #[case] name: &str) {
        assert_eq!(place_in_suite(Path::new(file)), (suite.into(), name.to_owned()));
    }
}
