//! Reruns scenarios with a fault at each of the controller's writes. Every rerun is an ordinary scenario.

mod baseline;
mod end_state;
mod findings;
mod names;
mod outputs;
mod points;
mod sample;
mod subject;
mod tally;
mod trials;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub(crate) use findings::Findings;
pub use sample::Budget;
pub(crate) use tally::Tally;

use crate::report::{Rerun, Terminal};
use crate::run::{Job, Status, TestResult};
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
    pub(crate) jobs: usize,
    pub(crate) tally: Tally,
}

impl Explorer<'_> {
    pub(crate) async fn explore(mut self, budget: Option<Budget>) -> Result<Tally, InputError> {
        let most = if let Some(Budget::Points(most)) = budget { most } else { usize::MAX };
        let subjects = self.baselines(most).await?;
        let mut trials = sample::in_order(&subjects);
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

    async fn run(&mut self, jobs: Vec<Job>) -> Vec<TestResult> {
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
