//! Spreads batches of tests over several environments, as one leaves the cores idle whenever its tests wait.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Executor;
use crate::environment::Rig;
use crate::run::{self, Job, TestResult};
use crate::target::Backend;

/// Each takes about 1 GB.
const MOST_ENVIRONMENTS: usize = 4;
/// Tests that run together share their waits, so a smaller group gains nothing.
const LEAST_GROUP: usize = 8;

pub(crate) struct Pool {
    first: Executor,
    further: Vec<Executor>,
}

#[derive(Default)]
pub(crate) struct Finished {
    pub(crate) results: Vec<TestResult>,
    /// Added up over the environments.
    pub(crate) took: Duration,
}

/// What one environment runs in one go.
#[derive(Debug, PartialEq, Eq)]
struct Task {
    batch: usize,
    /// Positions in the batch.
    tests: Vec<usize>,
    /// Programs that run alone may share files, so they all go to the first environment.
    needs_first: bool,
}

/// What a test may run beside.
#[derive(Clone, Copy)]
enum Sharing<S> {
    WithSettings(S),
    Alone { runs_program: bool },
}

/// The largest come first, so that the environments end at about the same time.
fn tasks<S: Ord + Copy>(batches: &[Vec<Sharing<S>>], environments: usize) -> VecDeque<Task> {
    let (mut groups, mut tasks) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (batch, tests) in batches.iter().enumerate() {
        for (test, sharing) in tests.iter().enumerate() {
            match *sharing {
                Sharing::WithSettings(settings) => groups.entry((batch, settings)).or_default().push(test),
                Sharing::Alone { runs_program } => {
                    tasks.push(Task { batch, tests: vec![test], needs_first: runs_program })
                }
            }
        }
    }
    let share = groups.values().map(Vec::len).sum::<usize>().div_ceil(environments).max(LEAST_GROUP);
    for ((batch, _), tests) in groups {
        tasks.extend(tests.chunks(share).map(|tests| Task { batch, tests: tests.to_vec(), needs_first: false }));
    }
    tasks.sort_by_key(|task| std::cmp::Reverse(task.tests.len()));
    tasks.into()
}

/// One keeps less than a core busy while its tests run alone.
fn environments_for(cores: usize, jobs: usize) -> usize {
    (cores + 1).min(jobs).min(MOST_ENVIRONMENTS)
}

/// A fixed webhook port, or a real service, would lead one environment's requests to another's processes.
fn can_be_copied(rig: &Rig) -> bool {
    let target = &rig.blueprint.target;
    rig.cluster.backend() == Backend::Local
        && target.controllers.iter().all(|spec| spec.webhook_port.is_none())
        && target.services.iter().all(|service| service.process().is_none())
}

impl Pool {
    pub(crate) fn new(first: Executor) -> Self {
        Self { first, further: Vec::new() }
    }

    /// The first environment, if it is up.
    pub(crate) fn rig(&self) -> Option<&Rig> {
        self.first.rig().map(|rig| &**rig)
    }

    /// Starts as many more environments as the machine has cores for, and tells how many there are then.
    ///
    /// The earlier controllers are running meanwhile, so one that listens on a fixed port fails here and not in a test.
    pub(crate) async fn grow(&mut self, jobs: usize) -> usize {
        let wanted = environments_for(std::thread::available_parallelism().map_or(1, usize::from), jobs);
        while self.further.len() + 1 < wanted
            && self.rig().is_some_and(can_be_copied)
            && let Some(copy) = self.first.start_another().await
        {
            self.further.push(copy);
        }
        self.further.len() + 1
    }

    /// Tests of different batches never meet. Gives the results in the order of the tests.
    pub(crate) async fn run(&mut self, batches: Vec<Vec<Job>>) -> Vec<Finished> {
        let rig = self.rig().filter(|_| !self.further.is_empty());
        let sharing = |job| match rig {
            Some(rig) if run::runs_alone(job, rig) => Sharing::Alone { runs_program: job.scenario.runs_program() },
            _ => Sharing::WithSettings(rig.map(|_| &job.settings)),
        };
        let sharings: Vec<Vec<_>> = batches.iter().map(|jobs| jobs.iter().map(sharing).collect()).collect();
        let queue = Mutex::new(tasks(&sharings, self.further.len() + 1));
        let next = |is_first: bool| {
            let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
            let position = queue.iter().position(|task| is_first || !task.needs_first)?;
            queue.remove(position)
        };
        let work = async |(number, executor): (usize, &mut Executor)| {
            let mut done = Vec::new();
            while let Some(task) = next(number == 0) {
                let start = Instant::now();
                let results = executor.run(task.tests.iter().map(|test| batches[task.batch][*test].clone()).collect());
                done.push((results.await, start.elapsed(), task));
            }
            done
        };
        let executors = std::iter::once(&mut self.first).chain(&mut self.further);
        let (mut finished, mut placed) = (Vec::from_iter(batches.iter().map(|_| Finished::default())), BTreeMap::new());
        for (results, took, task) in
            futures::future::join_all(executors.enumerate().map(work)).await.into_iter().flatten()
        {
            finished[task.batch].took += took;
            placed.extend(task.tests.iter().map(|test| (task.batch, *test)).zip(results));
        }
        placed.into_iter().for_each(|((batch, _), result)| finished[batch].results.push(result));
        finished
    }

    /// Ends the environments. Tells whether nothing of the run stays in a cluster.
    pub(crate) async fn stop(self) -> bool {
        let executors = std::iter::once(self.first).chain(self.further);
        futures::future::join_all(executors.map(Executor::stop)).await.iter().all(|ended| ended.all_removed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a test with those settings, `.` one that runs alone, and `!` one that runs a program alone.
    #[rstest::rstest]
    #[case::batches_stay_apart("aa aaa", 2, "1:012 0:01")]
    #[case::settings_too("aba", 2, "0:02 0:1")]
    #[case::alone_comes_last(".aa!", 2, "0:12 0:0 0:3!")]
    #[case::one_environment("aaaaaaaaaa", 1, "0:0123456789")]
    #[case::a_large_group_is_shared("aaaaaaaaaa", 2, "0:01234567 0:89")]
    fn what_the_environments_are_given(#[case] batches: &str, #[case] environments: usize, #[case] expected: &str) {
        let sharing = |letter| match letter {
            '.' | '!' => Sharing::Alone { runs_program: letter == '!' },
            settings => Sharing::WithSettings(settings),
        };
        let batches: Vec<Vec<_>> = batches.split(' ').map(|batch| batch.chars().map(sharing).collect()).collect();
        let shown = tasks(&batches, environments).into_iter().map(|Task { batch, tests, needs_first }| {
            let tests: String = tests.iter().map(usize::to_string).collect();
            format!("{batch}:{tests}{}", if needs_first { "!" } else { "" })
        });
        assert_eq!(Vec::from_iter(shown).join(" "), expected);
    }

    #[rstest::rstest]
    #[case(2, 32, 3)]
    #[case(64, 32, 4)]
    #[case(64, 1, 1)]
    fn how_many_environments(#[case] cores: usize, #[case] jobs: usize, #[case] environments: usize) {
        assert_eq!(environments_for(cores, jobs), environments);
    }
}
