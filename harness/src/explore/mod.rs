//! Looks for bugs by rerunning scenarios: with a fault, with a changed resource, or across an upgrade.
//!
//! Every rerun is an ordinary scenario.

mod baseline;
mod company;
mod comparison;
mod confirm;
mod end_state;
mod findings;
mod fuzz;
mod names;
mod outputs;
mod points;
mod reference;
mod sample;
mod shrink;
mod subject;
mod symptom;
mod tally;
mod trials;
mod upgrade;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub(crate) use findings::Findings;
pub use sample::Budget;
pub(crate) use tally::{Search, Tally};

use crate::report::{Rerun, Terminal, count};
use crate::run::{Job, Status, TestResult};
use crate::snapshot::Mode;
use crate::suite::{Executor, Interrupt, Plan};
use crate::yaml::InputError;

pub(crate) struct Explorer<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) executor: &'a mut Executor,
    pub(crate) terminal: &'a Arc<Terminal>,
    pub(crate) interrupt: &'a Interrupt,
    pub(crate) findings: &'a Findings,
    /// How to rerun a scenario of the suite, and how a finding.
    pub(crate) reruns: (Rerun, Rerun),
    /// An empty folder, for the snapshots of the clean runs.
    pub(crate) scratch: &'a Path,
    /// How many folders it has.
    pub(crate) folders: usize,
    pub(crate) jobs: usize,
    pub(crate) company: company::Company,
    /// By test: what its points are held to, once one of them has failed.
    pub(crate) refined: reference::Refined,
    pub(crate) tally: Tally,
}

impl Explorer<'_> {
    pub(crate) async fn explore(mut self, budget: Option<Budget>) -> Result<Tally, InputError> {
        let most = if let Some(Budget::Points(most)) = budget { most } else { usize::MAX };
        let subjects = self.baselines(most).await?;
        let mut trials = sample::in_order(&subjects, |subject| &subject.points);
        let total = trials.len();
        trials.truncate(most);
        let start = Instant::now();
        // Rounds bound the memory, and short ones give every kind of fault its share of a time limit.
        let (round, limit) = match budget {
            Some(Budget::Time(limit)) => (self.jobs * 2, Some(limit)),
            _ => (self.jobs * 32, None),
        };
        let mut begun = 0;
        for round in trials.chunks(round) {
            if self.interrupt.has_come() || limit.is_some_and(|limit| begun > 0 && start.elapsed() >= limit) {
                break;
            }
            self.try_points(round).await?;
            begun += round.len();
        }
        self.tally.over_budget = total - begun;
        self.tally.fault_seconds = start.elapsed().as_secs_f64();
        Ok(self.tally)
    }

    fn prepared(&self, job: &Job) -> Job {
        // Only a scenario that runs alone has the calls to services in its timeline.
        let serial = job.serial || !self.plan.target.services.is_empty();
        Job { detailed: true, snapshot_mode: Mode::Strict, serial, ..job.clone() }
    }

    fn skip(&mut self, test: &str, trials: usize, why: &str) {
        self.tally.unstable += trials;
        self.terminal.say(format!("skipped {} of {test}: {why}", count(trials, self.tally.search.noun())));
    }

    async fn run(&mut self, jobs: Vec<Job>) -> Vec<TestResult> {
        if self.company.is_harmful() { self.run_apart(jobs).await } else { self.run_together(jobs).await }
    }

    /// One at a time, so that what the controller does for one cannot show in another.
    async fn run_apart(&mut self, jobs: Vec<Job>) -> Vec<TestResult> {
        let mut runs = Vec::new();
        for job in jobs {
            runs.extend(self.run_together(vec![job]).await);
        }
        runs
    }

    async fn run_together(&mut self, jobs: Vec<Job>) -> Vec<TestResult> {
        self.terminal.expect_more(jobs.len());
        let runs = self.executor.run(jobs).await;
        for failure in runs.iter().filter(|run| run.status == Status::Error).flat_map(|run| &run.failure) {
            if self.tally.error_messages.insert(failure.message.clone()) {
                self.terminal.say(format!("error: {}", failure.message));
            }
        }
        runs
    }
}
