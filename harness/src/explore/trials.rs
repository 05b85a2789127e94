//! Runs fault points, and has each that fails confirmed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Explorer;
use super::comparison::Side;
use super::confirm::{Suspect, cause};
use super::points::Kind;
use super::sample::Trial;
use crate::report::count;
use crate::run::{Cause, Job, Status, TestResult};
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

impl Explorer<'_> {
    /// One kind at a time: the restart or the relist that one point causes would heal another kind's bug.
    pub(super) async fn try_points(&mut self, trials: &[Trial<'_>]) -> Result<(), InputError> {
        for kind in Kind::ALL {
            // A watch lags for all scenarios, so two that lag at once would hide each other.
            let mut batches = BTreeMap::<_, Vec<_>>::new();
            for trial @ (_, point) in trials.iter().filter(|(_, point)| point.kind == kind) {
                batches
                    .entry(point.step["fault"]["kind"].as_str().filter(|_| kind == Kind::Late))
                    .or_default()
                    .push(*trial);
            }
            let (start, size, mut failed) = (Instant::now(), batches.values().map(Vec::len).sum(), Vec::new());
            for batch in batches.into_values().filter(|_| !self.interrupt.has_come()).collect::<Vec<_>>() {
                failed.extend(self.try_together(batch).await?);
            }
            if size == 0 || self.interrupt.has_come() {
                continue;
            }
            let (seconds, number) = (start.elapsed().as_secs_f64(), failed.len());
            self.terminal.say(format!(
                "{}: {} in {seconds:.1}s, {number} to confirm",
                kind.name(),
                count(size, "point")
            ));
            for failed in failed {
                self.look_into(failed).await?;
            }
        }
        Ok(())
    }

    async fn try_together<'a>(&mut self, batch: Vec<Trial<'a>>) -> Result<Vec<Failed<'a>>, InputError> {
        let (mut jobs, mut recordings) = (Vec::new(), Vec::new());
        for trial @ (subject, point) in batch.iter().copied() {
            let reference = self.reference(subject);
            // Without the scenario's own snapshots, that of the end state numbers its names otherwise.
            let folder = if point.last.is_some() { self.new_folder() } else { reference.snapshot_dir.clone() };
            let comparison = subject.comparison(Some(point), &reference.end_for(trial), &[]);
            recordings
                .extend(point.last.map(|_| comparison.job(Side::Reference, &folder, Mode::Complete)).transpose()?);
            let job = comparison.job(Side::Trial, &folder, Mode::Strict)?;
            let timeout = self.plan.target.skipping().map_or(job.timeout, |_| job.timeout.min(FIRST_TIMEOUT));
            jobs.push(Job { timeout, ..job });
        }
        let sharing = jobs.iter().filter(|job| !job.serial).count();
        let had_company = sharing > 1 && !self.company.is_harmful();
        self.company.note_together(if had_company { sharing } else { 0 });
        let (mut recorded, mut failed) = (self.run(recordings).await.into_iter(), Vec::new());
        for (trial @ (subject, point), run) in batch.into_iter().zip(self.run(jobs).await) {
            let reference = self.reference(subject);
            let end = reference.end_for(trial);
            let lacks_reference = recorded.next().is_some_and(|one| one.status != Status::Passed);
            // A run that stopped early is not in its end state.
            let checks =
                if run.failure.is_none() { end.absence_steps(&subject.job.scenario, &run) } else { Vec::new() };
            let (title, failing_step) =
                (point.title(&subject.steps), run.failure.as_ref().and_then(|one| one.step.as_ref()));
            // Its writes needed the controller, as a deletion does that has a finalizer.
            let is_blocked = point.last.zip(failing_step).is_some_and(|(last, step)| step.number <= last + 2);
            match cause(&run) {
                None if checks.is_empty() => self.tally.tried += 1,
                Some(Cause::Environment) => self.tally.errors += 1,
                Some(Cause::UnfiredFault) => self.tally.not_reached += 1,
                _ if is_blocked || lacks_reference => self.tally.not_reached += 1,
                Some(Cause::UnansweredCall) => {
                    self.tally.errors += 1;
                    let why = run.failure.map(|failure| failure.message).unwrap_or_default();
                    self.terminal.say(format!("{}, {title}: no verdict, as {why}", run.name));
                }
                _ => failed.push(Failed { trial, run, checks, had_company }),
            }
        }
        Ok(failed)
    }

    /// A failure beside others proves nothing, so unless it is like a finding, the point is first tried alone.
    async fn look_into(&mut self, failed: Failed<'_>) -> Result<(), InputError> {
        self.refine(failed.trial.0).await?;
        let Some(suspect) = self.suspect(&failed) else { return Ok(()) };
        if !failed.had_company || self.tally.finding_with(&suspect.symptom).is_some() {
            return self.confirm(suspect).await;
        }
        let (tried, was_known) = (self.tally.tried, self.company.is_harmful());
        if let Some(alone) = self.try_together(vec![failed.trial]).await?.pop() {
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
