//! Looks for bugs by rerunning scenarios: with a fault, with a changed resource, or across an upgrade.
//!
//! Every rerun is an ordinary scenario.

mod baseline;
mod batch;
mod company;
mod comparison;
mod confirm;
mod difference;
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
use futures::future::join_all;
pub use sample::Budget;
pub(crate) use tally::{Search, Tally};

use crate::report::{Rerun, Terminal, count};
use crate::run::{Job, Status, TestResult};
use crate::snapshot::Mode;
use crate::suite::{Interrupt, Plan, Pool, Priority};
use crate::yaml::InputError;

/// A shorter search does not repay the start of further clusters.
const RUNS_FOR_MORE_CLUSTERS: usize = 32;

pub(crate) struct Explorer<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) pool: &'a Pool,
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
    /// Suspects of the present round whose turn to be reported has not come.
    pub(crate) examined: Vec<confirm::Examined>,
    pub(crate) tally: Tally,
}

impl Explorer<'_> {
    pub(crate) async fn explore(mut self, budget: Option<Budget>) -> Result<Tally, InputError> {
        let most = if let Some(Budget::Points(most)) = budget { most } else { usize::MAX };
        let subjects = self.baselines(most).await?;
        let mut trials = sample::in_order(&subjects, |subject| &subject.points);
        let total = trials.len();
        trials.truncate(most);
        self.add_clusters(trials.len()).await;
        let start = Instant::now();
        // Rounds bound the memory, and short ones give every kind of fault its share of a time limit.
        let (round, limit) = match budget {
            Some(Budget::Time(limit)) => (self.jobs * 2, Some(limit)),
            _ => (self.jobs * 16, None),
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

    async fn add_clusters(&mut self, runs: usize) {
        if runs >= RUNS_FOR_MORE_CLUSTERS
            && let clusters @ 2.. = self.pool.grow(self.jobs).await
        {
            self.terminal.say(format!("searching on {clusters} clusters"));
        }
    }

    async fn run(&mut self, jobs: Vec<Job>) -> Vec<TestResult> {
        if self.company.is_harmful() {
            return self.run_apart(jobs).await;
        }
        self.run_batches(vec![jobs]).await
    }

    /// So that what the controller does for one cannot show in another.
    async fn run_apart(&mut self, jobs: Vec<Job>) -> Vec<TestResult> {
        self.run_batches(jobs.into_iter().map(|job| vec![job]).collect()).await
    }

    /// Runs of different batches never meet.
    async fn run_batches(&mut self, batches: Vec<Vec<Job>>) -> Vec<TestResult> {
        self.terminal.expect_more(batches.iter().map(Vec::len).sum());
        let finished = join_all(batches.into_iter().map(|batch| self.pool.start(batch, Priority::Awaited))).await;
        let runs: Vec<_> = finished.into_iter().flat_map(|batch| batch.results).collect();
        self.show_errors(&runs);
        runs
    }

    fn show_errors(&mut self, runs: &[TestResult]) {
        for failure in runs.iter().filter(|run| run.status == Status::Error).flat_map(|run| &run.failure) {
            if self.tally.error_messages.insert(failure.message.clone()) {
                self.terminal.say(format!("error: {}", failure.message));
            }
        }
    }
}
