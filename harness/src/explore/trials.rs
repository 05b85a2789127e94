//! Runs fault points, and has each that fails confirmed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::Explorer;
use super::comparison::Side;
use super::confirm::{Suspect, cause};
use super::points::Kind;
use super::sample::Trial;
use crate::report::count;
use crate::run::{Cause, Job, TestResult};
use crate::snapshot::Mode;
use crate::yaml::InputError;

/// With a virtual clock, a point that needs longer gets that when it is confirmed.
const FIRST_TIMEOUT: Duration = Duration::from_secs(2);

/// A point that did not pass.
struct Failed<'a> {
    trial: Trial<'a>,
    run: TestResult,
    /// That nothing is left of the kinds that only this run left.
    checks: Vec<Value>,
    had_company: bool,
}

enum Outcome {
    Passed,
    /// With the checks for [`Failed`].
    Failed(Box<TestResult>, Vec<Value>),
    NoVerdict,
}

/// What came of some points of one kind.
#[derive(Default)]
struct Tried<'a> {
    points: usize,
    took: Duration,
    failed: Vec<Failed<'a>>,
    passed_in_company: Vec<Trial<'a>>,
}

/// Each has one kind of point: the restart or the relist that one point causes would heal another kind's bug.
fn batches<'a>(trials: &[Trial<'a>]) -> Vec<Vec<Trial<'a>>> {
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for trial @ (_, point) in trials {
        // A watch lags for all scenarios, so two that lag at once would hide each other.
        let lagging = point.step["fault"]["kind"].as_str().filter(|_| point.kind == Kind::Late);
        batches.entry((point.kind, lagging)).or_default().push(*trial);
    }
    batches.into_values().collect()
}

impl Explorer<'_> {
    pub(super) async fn try_points(&mut self, trials: &[Trial<'_>]) -> Result<(), InputError> {
        let batches =
            if self.company.is_harmful() { trials.chunks(1).map(Vec::from).collect() } else { batches(trials) };
        let mut kinds = BTreeMap::<_, Tried>::new();
        for (kind, batch) in self.try_batches(batches).await? {
            let all = kinds.entry(kind).or_default();
            (all.points, all.took) = (all.points + batch.points, all.took + batch.took);
            all.failed.extend(batch.failed);
            all.passed_in_company.extend(batch.passed_in_company);
        }
        for (kind, Tried { points, took, mut failed, passed_in_company }) in kinds {
            if self.interrupt.has_come() {
                break;
            }
            // An earlier kind has shown that their passes prove nothing.
            if self.company.is_harmful() {
                self.tally.tried -= passed_in_company.len();
                let again = self.try_batches(passed_in_company.chunks(1).map(Vec::from).collect()).await?;
                failed.extend(again.into_iter().flat_map(|(_, tried)| tried.failed));
            }
            let (name, points, seconds) = (kind.name(), count(points, "point"), took.as_secs_f64());
            self.terminal.say(format!("{name}: {points} in {seconds:.1}s, {} to confirm", failed.len()));
            for failed in failed {
                self.look_into(failed).await?;
            }
        }
        Ok(())
    }

    async fn try_batches<'a>(&mut self, batches: Vec<Vec<Trial<'a>>>) -> Result<Vec<(Kind, Tried<'a>)>, InputError> {
        let (mut jobs, mut recordings) = (Vec::new(), Vec::new());
        for batch in &batches {
            let pairs = batch.iter().map(|trial| self.jobs_of(*trial)).collect::<Result<(Vec<_>, Vec<_>), _>>()?;
            recordings.extend(pairs.0.into_iter().flatten());
            jobs.push(pairs.1);
        }
        let sharing = |jobs: &Vec<Job>| jobs.iter().filter(|job| !job.serial).count();
        let companies: Vec<_> = jobs.iter().map(sharing).map(|size| if size > 1 { size } else { 0 }).collect();
        self.company.note_together(companies.iter().sum());
        let (mut recorded, mut tried) = (self.run_apart(recordings).await.into_iter(), Vec::new());
        for ((batch, finished), company) in batches.into_iter().zip(self.run_batches(jobs).await).zip(companies) {
            let (kind, points, mut failed) = (batch[0].1.kind, batch.len(), Vec::new());
            let mut passed_in_company = Vec::new();
            for (trial @ (_, point), run) in batch.into_iter().zip(finished.results) {
                let lacks_reference = point.last.and_then(|_| recorded.next()).is_some_and(|one| one.failure.is_some());
                match self.assess(trial, run, lacks_reference) {
                    Outcome::Passed => passed_in_company.extend((company > 0).then_some(trial)),
                    Outcome::Failed(run, checks) => {
                        failed.push(Failed { trial, run: *run, checks, had_company: company > 0 });
                    }
                    Outcome::NoVerdict => {}
                }
            }
            tried.push((kind, Tried { points, took: finished.took, failed, passed_in_company }));
        }
        Ok(tried)
    }

    /// The run that records the point's own end state, if it has one, and the run with the fault.
    fn jobs_of(&mut self, trial @ (subject, point): Trial) -> Result<(Option<Job>, Job), InputError> {
        let reference = self.reference(subject);
        // Without the scenario's own snapshots, that of the end state numbers its names otherwise.
        let folder = if point.last.is_some() { self.new_folder() } else { reference.snapshot_dir.clone() };
        let comparison = subject.comparison(Some(point), &reference.end_for(trial), &[]);
        let recording = point.last.map(|_| comparison.job(Side::Reference, &folder, Mode::Complete)).transpose()?;
        let job = comparison.job(Side::Trial, &folder, Mode::Strict)?;
        let timeout = self.plan.target.skipping().map_or(job.timeout, |_| job.timeout.min(FIRST_TIMEOUT));
        Ok((recording, Job { timeout, ..job }))
    }

    /// Counts a point that needs no second look.
    fn assess(&mut self, trial @ (subject, point): Trial, run: TestResult, lacks_reference: bool) -> Outcome {
        let reference = self.reference(subject);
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

    /// A failure beside others proves nothing, so unless it is like a finding, the point is first tried alone.
    async fn look_into(&mut self, failed: Failed<'_>) -> Result<(), InputError> {
        self.refine(failed.trial.0).await?;
        let Some(suspect) = self.suspect(&failed) else { return Ok(()) };
        if !failed.had_company || self.tally.finding_with(&suspect.symptom).is_some() {
            return self.confirm(suspect).await;
        }
        let (tried, was_known) = (self.tally.tried, self.company.is_harmful());
        if let Some(alone) =
            self.try_batches(vec![vec![failed.trial]]).await?.pop().and_then(|(_, mut tried)| tried.failed.pop())
        {
            let Some(suspect) = self.suspect(&alone) else { return Ok(()) };
            return self.confirm(suspect).await;
        }
        if self.tally.tried > tried && !was_known {
            self.note_passed_alone(&suspect);
            self.company.note_disturbed();
            if self.company.is_harmful() {
                self.terminal.say("points disturb each other, so from now on they run one at a time");
            }
        }
        Ok(())
    }

    /// `None` if it has passed after all, as it differs only in what clean runs differ in.
    fn suspect(&mut self, failed: &Failed) -> Option<Suspect> {
        let Failed { trial: (subject, point), run, checks, .. } = failed;
        let reference = self.reference(subject);
        let end = &reference.end_for(failed.trial);
        if end.is_all_that_failed(run)
            && reference.end.differences(&subject.job.scenario, &reference.clean, run).is_empty()
        {
            self.tally.tried += 1;
            return None;
        }
        let (label, title) = (point.label(&subject.steps), point.title(&subject.steps));
        Some(Suspect::of(label, title, subject.comparison(Some(point), end, checks), run))
    }
}
