//! The clean runs: what the controller writes, and the state that a scenario ends in.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::comparison::{Comparison, Side};
use super::confirm::{cause, gist};
use super::end_state::{Compared, EndState};
use super::names::{self, Namespaces};
use super::points::Kind;
use super::reference::Reference;
use super::subject::{Subject, copy_snapshots, steps_of};
use super::{Explorer, points, sample};
use crate::report::{count, failure};
use crate::run::{Cause, Job, Status, TestResult};
use crate::scenario::Scenario;
use crate::snapshot::Mode;
use crate::yaml::InputError;

/// A scenario costs two or three clean runs, so a budget is not spread thinner than this.
const POINTS_PER_TEST: usize = 8;

/// A subject, and the scenario of its first clean run.
type Discovered = (Subject, Arc<Scenario>);

impl Explorer<'_> {
    /// Prepares scenarios until they have `most` points between them.
    pub(super) async fn baselines(&mut self, most: usize) -> Result<Vec<Subject>, InputError> {
        let jobs = sample::spread(self.plan.jobs.iter().collect());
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
        if self.pool.rig().is_some_and(|rig| !rig.ledger.takes_old_lists()) {
            self.terminal.say(
                "no stale points: the controller's lists ask for the latest version; for client-go, \
                 KUBE_FEATURE_WatchListClient=false in its `env` changes that",
            );
            subjects.iter_mut().for_each(|subject| subject.points.retain(|point| point.kind != Kind::Stale));
        }
        let points = subjects.iter().map(|subject| subject.points.len()).sum();
        self.terminal.say(format!("{} in {}", count(points, "point"), count(subjects.len(), "test")));
        Ok(subjects)
    }

    /// The first clean run is of the scenario as it is, unless its writes have to be put in turn.
    async fn discover(&mut self, originals: &[&Job]) -> Result<Vec<Discovered>, InputError> {
        let (mut prepared, mut jobs) = (Vec::new(), Vec::new());
        for original in originals {
            let (job, steps) = (self.prepared(original), steps_of(&original.scenario));
            let is_same = steps.iter().map(|(position, _)| *position).eq(0..job.scenario.steps.len());
            let in_turn = || {
                Comparison::of(&job, steps.iter().map(|(_, step)| step.clone())).job(
                    Side::Reference,
                    &job.snapshot_dir,
                    Mode::Strict,
                )
            };
            jobs.push(if is_same { job.clone() } else { in_turn()? });
            prepared.push((job, steps, is_same));
        }
        let (mut runs, mut discovered) = (self.run(jobs.clone()).await, Vec::new());
        // An exit fails every test that is running, whichever has caused it.
        for (run, job) in runs.iter_mut().zip(&jobs).filter(|(run, _)| cause(run) == Some(Cause::ControllerExit)) {
            if let Some(alone) = self.run(vec![job.clone()]).await.pop() {
                *run = alone;
            }
        }
        for (((job, steps, is_same), run), Job { scenario, .. }) in prepared.into_iter().zip(runs).zip(jobs) {
            match run.status {
                Status::Error => self.tally.errors += 1,
                Status::Failed => {
                    // Only a run of its own file can say where it fails.
                    let own = if is_same { Some(run.clone()) } else { self.run(vec![job]).await.pop() };
                    match own.and_then(|own| failure(&own, &self.reruns.0)) {
                        Some(report) => self.terminal.say(format!("\n{report}\n")),
                        None => self.terminal.say(format!(
                            "{} fails if the controller settles between its writes: {}",
                            run.name,
                            gist(&run)
                        )),
                    }
                    self.tally.failing += 1;
                }
                Status::Passed => {
                    let snapshot_dir = self.new_folder();
                    copy_snapshots(&job.snapshot_dir, &snapshot_dir)?;
                    let points =
                        points::of(&scenario, &run.timeline, &Namespaces::of(&scenario, &run), &BTreeMap::new());
                    let end = EndState::new(&scenario, &run, Compared::Everything);
                    let reference = Reference { end, clean: run, snapshot_dir }.into();
                    discovered.push((Subject { job, steps, reference, points }, scenario));
                }
            }
        }
        discovered.retain(|(subject, ..)| !subject.points.is_empty());
        Ok(discovered)
    }

    /// The second records the end state. If it shows names or fields to vary, a third records it without them.
    async fn record(&mut self, discovered: Vec<Discovered>) -> Result<Vec<Subject>, InputError> {
        let jobs = discovered.iter().map(|(subject, ..)| recording(subject)).collect::<Result<_, _>>()?;
        let (mut ready, mut again) = (Vec::new(), Vec::new());
        for ((mut subject, scenario), second) in discovered.into_iter().zip(self.run(jobs).await) {
            if !self.passes_again(&subject, &second) {
                continue;
            }
            let Reference { end, clean: first, .. } = Arc::make_mut(&mut subject.reference);
            let (recorded, generated) = (end.clone(), names::generated_in(&scenario, [first, &second]));
            subject.points = points::of(&scenario, &first.timeline, &Namespaces::of(&scenario, first), &generated);
            match end.reconcile(&scenario, [first, &second], &generated) {
                Err(why) => self.skip(&scenario.name, subject.points.len(), &why.to_string()),
                Ok(()) if *end == recorded => ready.push(subject),
                Ok(()) => again.push(subject),
            }
        }
        let jobs = again.iter().map(recording).collect::<Result<_, _>>()?;
        for (subject, third) in again.into_iter().zip(self.run(jobs).await) {
            let fields = subject.reference.end.unstable_fields().join(", ");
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
        match run.status {
            Status::Passed => {}
            Status::Error => self.tally.errors += 1,
            Status::Failed => {
                self.tally.failing += 1;
                self.skip(&run.name, subject.points.len(), &format!("a repeated clean run failed: {}", gist(run)));
            }
        }
        run.failure.is_none()
    }
}

fn recording(subject: &Subject) -> Result<Job, InputError> {
    let Reference { end, snapshot_dir, .. } = &*subject.reference;
    let path = snapshot_dir.join(end.file_name());
    if path.exists() {
        std::fs::remove_file(&path).map_err(|error| InputError::wrap_in_file(&path, error))?;
    }
    subject.comparison(None, end, &[]).job(Side::Reference, snapshot_dir, Mode::Complete)
}
