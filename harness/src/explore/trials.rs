//! Runs fault points, and has each that fails confirmed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Explorer;
use super::comparison::{Comparison, Side};
use super::confirm::{Suspect, cause};
use super::names::generated_in;
use super::points::Kind;
use super::sample::Trial;
use super::subject::Subject;
use crate::report::count;
use crate::run::{Cause, Job, Status, TestResult};
use crate::snapshot::Mode;
use crate::yaml::InputError;

/// With a virtual clock, a point that needs longer gets that when it is confirmed.
const FIRST_TIMEOUT: Duration = Duration::from_secs(2);

const MORE_CLEAN_RUNS: usize = 4;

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
            let (start, size, mut suspects) = (Instant::now(), batches.values().map(Vec::len).sum(), Vec::new());
            for batch in batches.into_values().filter(|_| !self.interrupt.has_come()).collect::<Vec<_>>() {
                suspects.extend(self.try_together(batch).await?);
            }
            if size == 0 || self.interrupt.has_come() {
                continue;
            }
            let (seconds, number) = (start.elapsed().as_secs_f64(), suspects.len());
            self.terminal.say(format!(
                "{}: {} in {seconds:.1}s, {number} to confirm",
                kind.name(),
                count(size, "point")
            ));
            for suspect in suspects {
                self.confirm(suspect).await?;
            }
        }
        Ok(())
    }

    async fn try_together(&mut self, batch: Vec<Trial<'_>>) -> Result<Vec<Suspect>, InputError> {
        let (mut jobs, mut recordings) = (Vec::new(), Vec::new());
        for (subject, point) in &batch {
            // Without the scenario's own snapshots, that of the end state numbers its names otherwise.
            let folder = if point.last.is_some() { self.new_folder() } else { subject.snapshot_dir.clone() };
            let comparison = subject.comparison(Some(point), &subject.end, &[]);
            recordings
                .extend(point.last.map(|_| comparison.job(Side::Reference, &folder, Mode::Complete)).transpose()?);
            let job = comparison.job(Side::Trial, &folder, Mode::Strict)?;
            let timeout = self.plan.target.skipping().map_or(job.timeout, |_| job.timeout.min(FIRST_TIMEOUT));
            jobs.push(Job { timeout, ..job });
        }
        let recorded = self.run(recordings).await;
        let mut failed = Vec::new();
        for (index, ((subject, point), run)) in batch.into_iter().zip(self.run(jobs).await).enumerate() {
            // A run that stopped early is not in its end state.
            let checks =
                if run.failure.is_none() { subject.end.absence_steps(&subject.job.scenario, &run) } else { Vec::new() };
            let (title, failing_step) =
                (point.title(&subject.steps), run.failure.as_ref().and_then(|one| one.step.as_ref()));
            // Its writes needed the controller, as a deletion does that has a finalizer.
            let is_blocked = point.last.zip(failing_step).is_some_and(|(last, step)| step.number <= last + 2);
            match cause(&run) {
                None if checks.is_empty() => self.tally.tried += 1,
                Some(Cause::Environment) => self.tally.errors += 1,
                Some(Cause::UnfiredFault) => self.tally.not_reached += 1,
                _ if is_blocked || recorded.get(index).is_some_and(|one| one.status != Status::Passed) => {
                    self.tally.not_reached += 1
                }
                Some(Cause::UnansweredCall) => {
                    self.tally.errors += 1;
                    let why = run.failure.map(|failure| failure.message).unwrap_or_default();
                    self.terminal.say(format!("{}, {title}: no verdict, as {why}", run.name));
                }
                _ => failed.push((subject, point, recorded.get(index).unwrap_or(&subject.clean), run, checks)),
            }
        }
        for (subject, _, reference, run, _) in &failed {
            self.refine(subject, [reference, run]).await?;
        }
        let mut suspects = Vec::new();
        for (subject, point, reference, run, checks) in failed {
            let end = &self.refined.0[&subject.job.scenario.name];
            if end.is_all_that_failed(&run) && end.differences(&subject.job.scenario, reference, &run).is_empty() {
                self.tally.tried += 1;
                continue;
            }
            let (label, title) = (point.label(&subject.steps), point.title(&subject.steps));
            suspects.push(Suspect::of(label, title, subject.comparison(Some(point), end, &checks), &run));
        }
        Ok(suspects)
    }

    /// Two clean runs can agree by chance, so more of them come before the controller is blamed.
    async fn refine(&mut self, subject: &Subject, runs: [&TestResult; 2]) -> Result<(), InputError> {
        let scenario = &subject.job.scenario;
        if !self.refined.0.contains_key(&scenario.name) {
            let plain = Comparison::of(&subject.job, subject.steps.iter().map(|(_, step)| step.clone()));
            let job = plain.job(Side::Reference, &subject.snapshot_dir, Mode::Strict)?;
            let mut end = subject.end.clone();
            for run in self.run(vec![job; MORE_CLEAN_RUNS]).await.iter().filter(|run| run.failure.is_none()) {
                let runs = [&subject.clean, run];
                // If they end with other objects, the confirmation will say so.
                end.reconcile(scenario, runs, &generated_in(scenario, runs)).ok();
            }
            self.refined.0.insert(scenario.name.clone(), end);
        }
        let Some(end) = self.refined.0.get_mut(&scenario.name) else { return Ok(()) };
        end.ignore_order(scenario, runs);
        Ok(())
    }
}
