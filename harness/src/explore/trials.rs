//! Runs fault points, and confirms each that fails.

use std::time::Instant;

use serde_json::Value;

use super::Explorer;
use super::points::Kind;
use super::sample::Trial;
use crate::report::{count, failure};
use crate::run::{Cause, Job, Status, TestResult};
use crate::snapshot::Mode;
use crate::yaml::InputError;

/// How often a scenario must pass without the fault before a failure with it is blamed on the fault.
const CONTROLS: usize = 2;

/// A point that failed beside others.
struct Suspect<'a> {
    trial: Trial<'a>,
    /// Steps for the objects that it left and the snapshot does not cover.
    checks: Vec<Value>,
    why: String,
}

fn cause(run: &TestResult) -> Option<Cause> {
    run.failure.as_ref().map(|failure| failure.cause)
}

fn first_line(run: &TestResult) -> Option<String> {
    Some(run.failure.as_ref()?.message.lines().next()?.chars().take(160).collect())
}

impl Explorer<'_> {
    /// One kind at a time: the restart or the relist that one point causes would heal another kind's bug.
    pub(super) async fn try_points(&mut self, trials: &[Trial<'_>]) -> Result<(), InputError> {
        for kind in Kind::ALL {
            let batch: Vec<_> = trials.iter().copied().filter(|(_, point)| point.kind == kind).collect();
            if batch.is_empty() || self.interrupt.has_come() {
                continue;
            }
            let (start, size) = (Instant::now(), batch.len());
            let suspects = self.try_together(batch).await?;
            if self.interrupt.has_come() {
                break;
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

    async fn try_together<'a>(&mut self, batch: Vec<Trial<'a>>) -> Result<Vec<Suspect<'a>>, InputError> {
        let job = |(subject, point): &Trial| subject.job(&subject.variant(Some(point), &[]), Mode::Strict);
        let runs = self.run(batch.iter().map(job).collect::<Result<_, _>>()?).await;
        let mut suspects = Vec::new();
        for (trial @ (subject, _), run) in batch.into_iter().zip(runs) {
            // A run that stopped early is not in its end state.
            let checks =
                if run.failure.is_none() { subject.end.absence_steps(&subject.job.scenario, &run) } else { Vec::new() };
            match cause(&run) {
                None if checks.is_empty() => self.tally.tried += 1,
                Some(Cause::UnfiredFault) => self.tally.not_reached += 1,
                Some(Cause::Environment) => self.tally.errors += 1,
                Some(Cause::UnansweredCall) => {
                    self.tally.errors += 1;
                    let why = run.failure.map(|failure| failure.message).unwrap_or_default();
                    self.terminal.say(format!("{}, {}: no verdict, as {why}", run.name, trial.1.title));
                }
                _ => {
                    let why = first_line(&run).unwrap_or_else(|| "it left objects of another kind".to_owned());
                    suspects.push(Suspect { trial, checks, why });
                }
            }
        }
        Ok(suspects)
    }

    /// It is a finding if its file fails alone, and the same steps pass without the fault.
    async fn confirm(
        &mut self,
        Suspect { trial: (subject, point), checks, why }: Suspect<'_>,
    ) -> Result<(), InputError> {
        let job = self.findings.write(&self.plan.target, subject, point, &checks)?;
        let Some(run) = self.run(vec![job.clone()]).await.pop() else { return Ok(()) };
        match cause(&run) {
            None => {
                (self.tally.tried, self.tally.unconfirmed) = (self.tally.tried + 1, self.tally.unconfirmed + 1);
                let name = &subject.job.scenario.name;
                self.terminal.say(format!("{name}, {}: passed alone; beside others: {why}", point.title));
            }
            Some(Cause::UnfiredFault) => self.tally.not_reached += 1,
            Some(Cause::Environment) => self.tally.errors += 1,
            Some(_) => {
                let control: Job = subject.job(&subject.variant(None, &checks), Mode::Strict)?;
                match self.run(vec![control; CONTROLS]).await.iter().find(|run| run.status != Status::Passed) {
                    None => {
                        self.report(&run, &point.title);
                        return Ok(());
                    }
                    Some(control) if control.status == Status::Error => self.tally.errors += 1,
                    Some(control) => {
                        let why = first_line(control).unwrap_or_default();
                        self.skip(subject, 1, &format!("it fails without the fault too: {why}"));
                    }
                }
            }
        }
        self.findings.retract(&job)
    }

    fn report(&mut self, run: &TestResult, title: &str) {
        self.tally.tried += 1;
        self.tally.findings.push(format!("{}: {title}", run.name));
        self.terminal.say(format!("\nwith {title}:\n{}\n", failure(run, &self.reruns.1).unwrap_or_default()));
    }
}
