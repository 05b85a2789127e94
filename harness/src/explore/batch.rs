//! Runs some points of one kind together, and tells which of them need a second look.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use serde_json::Value;

use super::Explorer;
use super::comparison::Side;
use super::confirm::cause;
use super::points::Kind;
use super::reference::Reference;
use super::sample::Trial;
use crate::run::{Cause, Job, TestResult};
use crate::snapshot::Mode;
use crate::suite::{Finished, Priority};
use crate::yaml::InputError;

/// With a virtual clock, a point that needs longer gets that when it is confirmed.
const FIRST_TIMEOUT: Duration = Duration::from_secs(2);

/// A batch whose runs have ended.
pub(super) struct Ran<'a> {
    pub(super) kind: Kind,
    /// Each with what it was held to.
    trials: Vec<(Trial<'a>, Arc<Reference>)>,
    /// Of those that have an end state of their own.
    recordings: Vec<TestResult>,
    finished: Finished,
    had_company: bool,
}

/// A point that did not pass.
pub(super) struct Failed<'a> {
    pub(super) trial: Trial<'a>,
    pub(super) run: TestResult,
    /// That nothing is left of the kinds that only this run left.
    pub(super) checks: Vec<Value>,
    pub(super) had_company: bool,
}

enum Outcome {
    Passed,
    /// With the checks for [`Failed`].
    Failed(Box<TestResult>, Vec<Value>),
    NoVerdict,
}

/// What came of some points of one kind.
#[derive(Default)]
pub(super) struct Tried<'a> {
    pub(super) points: usize,
    pub(super) took: Duration,
    pub(super) failed: Vec<Failed<'a>>,
    pub(super) passed_in_company: Vec<Trial<'a>>,
}

impl Explorer<'_> {
    /// The points are of one kind, and there is at least one.
    pub(super) fn start_batch<'a>(
        &mut self,
        batch: &[Trial<'a>],
        priority: Priority,
    ) -> Result<impl Future<Output = Ran<'a>> + use<'a>, InputError> {
        let trials: Vec<_> = batch.iter().map(|trial| (*trial, self.reference(trial.0))).collect();
        let pairs = trials.iter().map(|(trial, reference)| self.jobs_of(*trial, reference));
        let (recordings, jobs): (Vec<_>, Vec<_>) = pairs.collect::<Result<_, _>>()?;
        let sharing = jobs.iter().filter(|job| !job.serial).count();
        let (kind, had_company, pool) = (batch[0].1.kind, sharing > 1, self.pool.clone());
        self.company.note_together(if had_company { sharing } else { 0 });
        let recordings: Vec<_> = recordings.into_iter().flatten().map(|job| pool.start(vec![job], priority)).collect();
        self.terminal.expect_more(recordings.len() + jobs.len());
        let finished = if recordings.is_empty() {
            pool.start(jobs, priority).left_future()
        } else {
            async move { pool.start(jobs, priority).await }.right_future()
        };
        Ok(async move {
            let recordings = join_all(recordings).await.into_iter().flat_map(|one| one.results).collect();
            Ran { kind, trials, recordings, finished: finished.await, had_company }
        })
    }

    /// The run that records the point's own end state, if it has one, and the run with the fault.
    fn jobs_of(&mut self, trial: Trial, reference: &Reference) -> Result<(Option<Job>, Job), InputError> {
        let (subject, point) = trial;
        // Without the scenario's own snapshots, that of the end state numbers its names otherwise.
        let folder = if point.last.is_some() { self.new_folder() } else { reference.snapshot_dir.clone() };
        let comparison = subject.comparison(Some(point), &reference.end_for(trial), &[]);
        let recording = point.last.map(|_| comparison.job(Side::Reference, &folder, Mode::Complete)).transpose()?;
        let job = comparison.job(Side::Trial, &folder, Mode::Strict)?;
        let timeout = self.plan.target.skipping().map_or(job.timeout, |_| job.timeout.min(FIRST_TIMEOUT));
        Ok((recording, Job { timeout, omits_output: true, ..job }))
    }

    pub(super) fn assess_batch<'a>(&mut self, ran: Ran<'a>) -> Tried<'a> {
        let Ran { trials, recordings, finished: Finished { results, took }, had_company, .. } = ran;
        self.show_errors(&recordings);
        self.show_errors(&results);
        let (mut tried, mut recordings) = (Tried { points: trials.len(), took, ..Tried::default() }, recordings.iter());
        for ((trial @ (_, point), reference), run) in trials.into_iter().zip(results) {
            let lacks_reference = point.last.and_then(|_| recordings.next()).is_some_and(|one| one.failure.is_some());
            match self.assess(trial, &reference, run, lacks_reference) {
                Outcome::Passed => tried.passed_in_company.extend(had_company.then_some(trial)),
                Outcome::Failed(run, checks) => tried.failed.push(Failed { trial, run: *run, checks, had_company }),
                Outcome::NoVerdict => {}
            }
        }
        tried
    }

    /// Counts a point that needs no second look.
    fn assess(&mut self, trial: Trial, reference: &Reference, run: TestResult, lacks_reference: bool) -> Outcome {
        let (subject, point) = trial;
        let end = reference.end_for(trial);
        // A run that stopped early is not in its end state.
        let checks = if run.failure.is_none() {
            end.absence_steps(&subject.job.scenario, [&reference.clean, &run])
        } else {
            Vec::new()
        };
        let (title, failing_step) =
            (point.title(&subject.steps), run.failure.as_ref().and_then(|one| one.step.as_ref()));
        // Its writes needed the controller, as a deletion does that has a finalizer.
        let is_blocked = point.last.zip(failing_step).is_some_and(|(last, step)| step.number <= last + 2);
        match cause(&run) {
            None if checks.is_empty() => {
                self.tally.tried += 1;
                return Outcome::Passed;
            }
            Some(Cause::Environment) => self.tally.errors += 1,
            Some(Cause::UnfiredFault) => self.tally.not_reached += 1,
            _ if is_blocked || lacks_reference => self.tally.not_reached += 1,
            Some(Cause::UnansweredCall) => {
                self.tally.errors += 1;
                let why = run.failure.map(|failure| failure.message).unwrap_or_default();
                self.terminal.say(format!("{}, {title}: no verdict, as {why}", run.name));
            }
            _ => return Outcome::Failed(run.into(), checks),
        }
        Outcome::NoVerdict
    }
}
