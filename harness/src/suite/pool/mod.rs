//! Spreads batches of tests over several environments, as one leaves the cores idle whenever its tests wait.

mod tasks;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

pub(crate) use self::tasks::Priority;
use self::tasks::{Sharing, Task};
use super::Executor;
use crate::environment::Rig;
use crate::run::{self, Job, TestResult};
use crate::target::Backend;

/// Each takes about 1 GB.
const MOST_ENVIRONMENTS: usize = 4;

#[derive(Clone)]
pub(crate) struct Pool(Arc<Mutex<State>>);

/// Locked while it works. `None` once it has been stopped.
type Environment = Arc<tokio::sync::Mutex<Option<Executor>>>;

struct State {
    environments: Vec<Environment>,
    /// That of the first environment.
    rig: Weak<Rig>,
    queue: Vec<Queued>,
}

struct Queued {
    task: Task,
    jobs: Vec<Job>,
    reply: oneshot::Sender<Finished>,
}

pub(crate) struct Finished {
    pub(crate) results: Vec<TestResult>,
    /// Added up over the environments.
    pub(crate) took: Duration,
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
        let environments = vec![Arc::new(Some(first).into())];
        Self(Arc::new(State { environments, rig: Weak::new(), queue: Vec::new() }.into()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first environment, if it is up.
    pub(crate) fn rig(&self) -> Option<Arc<Rig>> {
        self.state().rig.upgrade()
    }

    /// Starts as many more environments as the machine has cores for, and tells how many there are then.
    ///
    /// The earlier controllers are running meanwhile, so one that listens on a fixed port fails here and not in a test.
    pub(crate) async fn grow(&self, jobs: usize) -> usize {
        let wanted = environments_for(std::thread::available_parallelism().map_or(1, usize::from), jobs);
        let first = Arc::clone(&self.state().environments[0]);
        while self.state().environments.len() < wanted
            && let Some(first) = &mut *first.lock().await
            && first.rig().is_some_and(|rig| can_be_copied(rig))
            && let Some(copy) = first.start_another().await
        {
            self.state().environments.push(Arc::new(Some(copy).into()));
        }
        self.state().environments.len()
    }

    /// The batch runs whether or not the future is polled. That gives the results in the order of the tests.
    ///
    /// Tests of different batches never meet.
    pub(crate) fn start(&self, batch: Vec<Job>, priority: Priority) -> impl Future<Output = Finished> + use<> {
        let (rig, environments) = (self.rig(), self.state().environments.clone());
        let runs_alone = |job: &Job| rig.as_ref().map_or(job.scenario.runs_program(), |rig| run::runs_alone(job, rig));
        let sharings = batch.iter().map(|job| match environments.len() {
            1 => Sharing::WithSettings(None),
            _ if runs_alone(job) => Sharing::Alone { runs_program: job.scenario.runs_program() },
            _ => Sharing::WithSettings(Some(&job.settings)),
        });
        let mut parts = Vec::new();
        for task in tasks::split(&Vec::from_iter(sharings), priority, environments.len()) {
            let (jobs, (reply, replied)) = (task.tests.iter().map(|test| batch[*test].clone()), oneshot::channel());
            parts.push((task.tests.clone(), replied));
            self.state().queue.push(Queued { jobs: jobs.collect(), task, reply });
        }
        for (number, environment) in environments.into_iter().enumerate() {
            tokio::spawn(self.clone().work(number, environment));
        }
        async move {
            let (mut placed, mut took) = (BTreeMap::new(), Duration::ZERO);
            for (tests, replied) in parts {
                let part = replied.await.expect("an environment answers each task that it takes");
                placed.extend(tests.into_iter().zip(part.results));
                took += part.took;
            }
            Finished { results: placed.into_values().collect(), took }
        }
    }

    /// Runs tasks until there is none left for this environment.
    async fn work(self, number: usize, environment: Environment) {
        let Some(executor) = &mut *environment.lock().await else { return };
        while let Some(Queued { jobs, reply, .. }) = self.take(number) {
            let (start, results) = (Instant::now(), executor.run(jobs).await);
            if number == 0 {
                self.state().rig = executor.rig().map(Arc::downgrade).unwrap_or_default();
            }
            let _no_longer_wanted = reply.send(Finished { results, took: start.elapsed() });
        }
    }

    fn take(&self, number: usize) -> Option<Queued> {
        let State { queue, environments, .. } = &mut *self.state();
        let position = tasks::next(queue.iter().map(|queued| &queued.task), number, environments.len())?;
        Some(queue.remove(position))
    }

    /// Ends the environments, each after its present task. Tells whether nothing of the run stays in a cluster.
    pub(crate) async fn stop(self) -> bool {
        self.state().queue.clear();
        let stop = |environment: Environment| async move {
            match environment.lock().await.take() {
                Some(executor) => executor.stop().await.all_removed,
                None => true,
            }
        };
        let environments = std::mem::take(&mut self.state().environments);
        futures::future::join_all(environments.into_iter().map(stop)).await.into_iter().all(|all_removed| all_removed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(2, 32, 3)]
    #[case(64, 32, 4)]
    #[case(64, 1, 1)]
    fn how_many_environments(#[case] cores: usize, #[case] jobs: usize, #[case] environments: usize) {
        assert_eq!(environments_for(cores, jobs), environments);
    }
}
