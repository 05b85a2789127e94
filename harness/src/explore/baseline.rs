//! The clean runs: what the controller writes, and the state that a scenario ends in.

use std::collections::BTreeMap;

use super::end_state::EndState;
use super::names::{self, Namespaces};
use super::subject::{Subject, copy_snapshots};
use super::{Explorer, points, sample};
use crate::report::{count, failure};
use crate::run::{Job, Status, TestResult};
use crate::snapshot::Mode;
use crate::yaml::InputError;

/// A scenario costs two or three clean runs, so a budget is not spread thinner than this.
const POINTS_PER_TEST: usize = 8;

impl Explorer<'_> {
    /// Prepares scenarios until they have `most` points between them.
    pub(super) async fn baselines(&mut self, most: usize) -> Result<Vec<Subject>, InputError> {
        let jobs = sample::spread(self.plan.jobs.iter().enumerate().collect());
        let mut subjects: Vec<Subject> = Vec::new();
        for wave in jobs.chunks(most.div_ceil(POINTS_PER_TEST).max(most.min(self.jobs))) {
            if subjects.iter().map(|subject| subject.points.len()).sum::<usize>() >= most {
                self.tally.unvisited += wave.len();
            } else {
                self.terminal.say(format!("clean runs of {}", count(wave.len(), "test")));
                let discovered = self.discover(wave).await?;
                subjects.extend(self.record(discovered).await?);
            }
        }
        let points = subjects.iter().map(|subject| subject.points.len()).sum();
        self.terminal.say(format!("{} in {}", count(points, "point"), count(subjects.len(), "test")));
        Ok(subjects)
    }

    /// The first clean run is of the scenario as it is.
    async fn discover(&mut self, jobs: &[(usize, &Job)]) -> Result<Vec<(Subject, TestResult)>, InputError> {
        // Only a scenario that runs alone has the calls to services in its timeline.
        let has_services = !self.plan.target.services.is_empty();
        let clean = |job: &Job| Job {
            detailed: true,
            snapshot_mode: Mode::Strict,
            serial: job.serial || has_services,
            ..job.clone()
        };
        let mut discovered = Vec::new();
        for ((position, job), run) in jobs.iter().zip(self.run(jobs.iter().map(|(_, job)| clean(job)).collect()).await)
        {
            match run.status {
                Status::Error => self.tally.errors += 1,
                Status::Failed => {
                    self.tally.failing += 1;
                    self.terminal.say(format!("\n{}\n", failure(&run, &self.reruns.0).unwrap_or_default()));
                }
                Status::Passed => {
                    let (scenario, snapshot_dir) = (&job.scenario, self.scratch.join(position.to_string()));
                    copy_snapshots(&job.snapshot_dir, &snapshot_dir)?;
                    let points = points::of(scenario, &run.timeline, &Namespaces::of(scenario, &run), &BTreeMap::new());
                    let end = EndState::new(scenario, &run);
                    discovered.push((Subject { job: clean(job), snapshot_dir, end, points }, run));
                }
            }
        }
        discovered.retain(|(subject, _)| !subject.points.is_empty());
        Ok(discovered)
    }

    /// The second records the end state. If it shows names or fields to vary, a third records it without them.
    async fn record(&mut self, discovered: Vec<(Subject, TestResult)>) -> Result<Vec<Subject>, InputError> {
        let jobs = discovered.iter().map(|(subject, _)| recording(subject)).collect::<Result<_, _>>()?;
        let (mut ready, mut again) = (Vec::new(), Vec::new());
        for ((mut subject, first), second) in discovered.into_iter().zip(self.run(jobs).await) {
            if !self.passes_again(&subject, &second) {
                continue;
            }
            let (scenario, recorded) = (&subject.job.scenario, subject.end.clone());
            let names = |run| Namespaces::of(scenario, run).names_in(run);
            let generated = names::generated(&names(&first), &names(&second));
            subject.points = points::of(scenario, &first.timeline, &Namespaces::of(scenario, &first), &generated);
            match subject.end.reconcile(scenario, [&first, &second], &generated) {
                Err(why) => self.skip(&subject, subject.points.len(), &why.to_string()),
                Ok(()) if subject.end == recorded => ready.push(subject),
                Ok(()) => again.push(subject),
            }
        }
        let jobs = again.iter().map(recording).collect::<Result<_, _>>()?;
        for (subject, third) in again.into_iter().zip(self.run(jobs).await) {
            let fields = subject.end.unstable_fields().join(", ");
            if !fields.is_empty() {
                self.terminal.say(format!("{}: not compared, as clean runs differ: {fields}", third.name));
            }
            if self.passes_again(&subject, &third) {
                ready.push(subject);
            }
        }
        Ok(ready)
    }

    fn passes_again(&mut self, subject: &Subject, run: &TestResult) -> bool {
        match &run.failure {
            None => {}
            Some(_) if run.status == Status::Error => self.tally.errors += 1,
            Some(failure) => {
                self.tally.failing += 1;
                self.skip(subject, subject.points.len(), &format!("a repeated clean run failed: {}", failure.message));
            }
        }
        run.failure.is_none()
    }

    pub(super) fn skip(&mut self, subject: &Subject, points: usize, why: &str) {
        self.tally.unstable += points;
        self.terminal.say(format!("skipped {} of {}: {why}", count(points, "point"), subject.job.scenario.name));
    }
}

fn recording(subject: &Subject) -> Result<Job, InputError> {
    let path = subject.snapshot_dir.join(subject.end.file_name());
    if path.exists() {
        std::fs::remove_file(&path).map_err(|error| InputError::wrap_in_file(&path, error))?;
    }
    subject.job(&subject.variant(None, &[]), Mode::Complete)
}
