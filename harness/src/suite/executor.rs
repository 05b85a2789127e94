//! Runs tests on one shared environment: as many at once as can be, grouped by settings.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Bundles, Interrupt};
use crate::controller::{Controllers, Settings};
use crate::environment::{Blueprint, Fatal, Progress, Rig, StartError, Update};
use crate::ledger::Permission;
use crate::report::{Emit, Event, Summary};
use crate::run::{self, Cause, Failure, Job, Status, TestResult};

/// Where a controller's metrics show its queues, at most this many tests start between two looks at them.
const STARTS_PER_LOOK: usize = 32;
const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// How many tests run at once.
    pub(crate) jobs: usize,
    /// How often the environment is built again after its controller has died.
    pub(crate) revivals: usize,
}

impl Limits {
    pub(crate) fn jobs(jobs: usize) -> Self {
        Self { jobs, revivals: 3 }
    }
}

pub(crate) struct Executor {
    blueprint: Arc<Blueprint>,
    limits: Limits,
    emit: Emit,
    interrupt: Interrupt,
    rig: Option<Arc<Rig>>,
    /// Why no more tests can run.
    broken: Option<NotRun>,
    permissions: BTreeSet<(usize, Permission)>,
    leftovers: Vec<String>,
    bundles: Option<Arc<Bundles>>,
}

#[derive(Debug, Clone, thiserror::Error)]
enum NotRun {
    #[error(transparent)]
    Start(Arc<StartError>),
    #[error(transparent)]
    Died(Fatal),
    #[error("not run, as the controller keeps exiting")]
    KeepsExiting,
    #[error("not run, as the run pauses at its first failure")]
    Paused,
}

impl From<StartError> for NotRun {
    fn from(error: StartError) -> Self {
        Self::Start(error.into())
    }
}

struct Queued<T> {
    ticket: T,
    job: Job,
    /// Known once the cluster can say which kinds are cluster-scoped.
    alone: Option<bool>,
}

/// What the tests that are running have in common.
struct Batch {
    settings: Settings,
    alone: bool,
}

impl Executor {
    pub(crate) fn new(blueprint: Arc<Blueprint>, limits: Limits, emit: Emit, interrupt: Interrupt) -> Self {
        Self {
            blueprint,
            limits,
            emit,
            interrupt,
            rig: None,
            broken: None,
            permissions: BTreeSet::new(),
            leftovers: Vec::new(),
            bundles: None,
        }
    }

    /// Makes each failure leave a bundle.
    pub(crate) fn with_bundles(self, bundles: Option<Bundles>) -> Self {
        Self { bundles: bundles.map(Arc::new), ..self }
    }

    /// Uses an environment that is up already.
    pub(crate) fn on(self, rig: Arc<Rig>) -> Self {
        Self { rig: Some(rig), ..self }
    }

    /// The environment, if it is up.
    pub(crate) fn rig(&self) -> Option<&Arc<Rig>> {
        self.rig.as_ref()
    }

    /// Runs the jobs, and gives their results in the same order. The environment stays up for more.
    pub(crate) async fn run(&mut self, jobs: Vec<Job>) -> Vec<TestResult> {
        let (sender, inbox) = mpsc::unbounded_channel();
        jobs.into_iter().enumerate().for_each(|queued| drop(sender.send(queued)));
        drop(sender);
        let mut results = Vec::new();
        self.serve(inbox, |position, result| results.push((position, result))).await;
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Runs jobs as they come in, until there will be no more. Each gets exactly one result.
    pub(crate) async fn serve<T>(
        &mut self,
        mut inbox: mpsc::UnboundedReceiver<(T, Job)>,
        mut deliver: impl FnMut(T, TestResult),
    ) {
        let (mut queue, mut batch, mut open) = (VecDeque::new(), None, true);
        let (mut running, mut tickets) = (JoinSet::new(), HashMap::new());
        let (emit, interrupt) = (Arc::clone(&self.emit), self.interrupt.clone());
        let (mut may_start, mut next_look) = (STARTS_PER_LOOK, tokio::time::Instant::now());
        let mut finish = |ticket, result: TestResult| {
            emit(Event::Finished(&result));
            deliver(ticket, result);
        };
        loop {
            while let Ok((ticket, job)) = inbox.try_recv() {
                queue.push_back(Queued { ticket, job, alone: None });
            }
            if running.is_empty() {
                batch = self.next_batch(&mut queue, &mut finish).await;
                (may_start, next_look) = (STARTS_PER_LOOK, tokio::time::Instant::now() + LOOK_EVERY);
            }
            let metered =
                self.rig.as_ref().map(|rig| Arc::clone(&rig.ledger)).filter(|ledger| ledger.has_queue_metrics());
            while running.len() < self.limits.jobs
                && (may_start > 0 || metered.is_none())
                && let Some((rig, batch)) = self.rig.as_ref().zip(batch.as_ref())
                && (running.is_empty()
                    || (!batch.alone && self.broken.is_none() && rig.death(Duration::ZERO).await.is_none()))
                && let Some(Queued { ticket, job, .. }) = take(&mut queue, rig, &batch.settings, batch.alone)
            {
                may_start = may_start.saturating_sub(1);
                (self.emit)(Event::Started(&job.scenario.name));
                let (rig, alone, kept) =
                    (Arc::clone(rig), batch.alone, (Arc::clone(&job.scenario), job.keep_on_failure));
                let (bundles, blueprint, emit) = (self.bundles.clone(), Arc::clone(&self.blueprint), Arc::clone(&emit));
                let test = async move {
                    let mut result = run::run(&rig, &job, alone).await;
                    if let Some(Err(note)) =
                        bundles.map(|bundles| bundles.record(&rig, &blueprint.target, &job, &mut result))
                    {
                        emit(Event::Update(Update::Note(note.to_string())));
                    }
                    result
                };
                tickets.insert(running.spawn(test).id(), (ticket, kept));
            }
            if running.is_empty() && !open {
                return;
            }
            tokio::select! {
                Some(ended) = running.join_next_with_id() => {
                    let id = ended.as_ref().map_or_else(tokio::task::JoinError::id, |(id, _)| *id);
                    let Some((ticket, (scenario, pauses))) = tickets.remove(&id) else { continue };
                    let lost = |error: tokio::task::JoinError| {
                        let why = if error.is_cancelled() { StartError::Interrupted.to_string() } else { format!("a bug in towtank: {error}") };
                        TestResult::new(&scenario, Some(Failure::new(Cause::Environment, why)))
                    };
                    let result = ended.map_or_else(lost, |(_, result)| result);
                    if pauses && result.status == Status::Failed {
                        self.broken.get_or_insert(NotRun::Paused);
                    }
                    finish(ticket, result);
                }
                () = tokio::time::sleep_until(next_look), if metered.is_some() && !queue.is_empty() && running.len() < self.limits.jobs => {
                    let is_backlogged = futures::future::OptionFuture::from(metered.as_ref().map(|ledger| ledger.is_backlogged())).await;
                    tracing::debug!(running = running.len(), is_backlogged, "looked at the controller's queues");
                    may_start = if is_backlogged == Some(true) { 0 } else { STARTS_PER_LOOK };
                    next_look = tokio::time::Instant::now() + LOOK_EVERY;
                }
                received = inbox.recv(), if open => match received {
                    Some((ticket, job)) => queue.push_back(Queued { ticket, job, alone: None }),
                    None => open = false,
                },
                () = interrupt.wait(), if !interrupt.has_come() || self.broken.is_none() => {
                    self.broken = Some(StartError::Interrupted.into());
                    running.abort_all();
                }
            }
        }
    }

    /// With nothing running, gets the environment ready for the next tests. Those that it cannot be
    /// got ready for are finished as errors.
    async fn next_batch<T>(
        &mut self,
        queue: &mut VecDeque<Queued<T>>,
        finish: &mut impl FnMut(T, TestResult),
    ) -> Option<Batch> {
        loop {
            let current = self.rig.as_ref().and_then(|rig| rig.controllers()).map(Controllers::settings);
            let having = |settings: &Settings| queue.iter().find(|queued| queued.job.settings == *settings);
            let next =
                current.as_ref().and_then(having).or_else(|| having(&self.blueprint.target.settings)).or(queue.front());
            let settings = next?.job.settings.clone();
            let why = match self.ready_rig(&settings).await {
                Ok(rig) => {
                    let shared =
                        queue.iter_mut().any(|queued| queued.job.settings == settings && !is_alone(queued, &rig));
                    return Some(Batch { settings, alone: !shared });
                }
                Err(why) => why,
            };
            let (lost, kept) = std::mem::take(queue)
                .into_iter()
                .partition(|queued| self.broken.is_some() || queued.job.settings == settings);
            *queue = kept;
            for Queued { ticket, job, .. } in lost {
                finish(ticket, TestResult::new(&job.scenario, Some(Failure::new(Cause::Environment, &why))));
            }
        }
    }

    async fn ready_rig(&mut self, settings: &Settings) -> Result<Arc<Rig>, NotRun> {
        if let Some(rig) = self.rig.clone().filter(|_| self.broken.is_none())
            && let Some(death) = rig.death(Duration::ZERO).await
        {
            // What killed the controller is still in the cluster, so the cluster goes too.
            self.stop_rig().await;
            match death {
                Fatal::Controller(_) if self.limits.revivals > 0 => self.limits.revivals -= 1,
                Fatal::Controller(_) => self.broken = Some(NotRun::KeepsExiting),
                Fatal::Cluster(_) => self.broken = Some(NotRun::Died(death)),
            }
        }
        if let Some(why) = &self.broken {
            return Err(why.clone());
        }
        if let Some(rig) = &self.rig {
            let configured = tokio::select! {
                configured = rig.configure(settings) => configured,
                () = self.interrupt.wait() => Err(StartError::Interrupted),
            };
            return Ok(configured.map(|()| Arc::clone(rig))?);
        }
        let (emit, start) = (Arc::clone(&self.emit), Instant::now());
        let progress: Progress = Arc::new(move |update| emit(Event::Update(update)));
        match Rig::start(&self.blueprint, settings, &progress, self.interrupt.wait()).await {
            Ok(rig) => {
                (self.emit)(Event::Ready {
                    backend: rig.cluster.backend(),
                    version: &rig.version,
                    took: start.elapsed(),
                });
                Ok(Arc::clone(self.rig.insert(rig)))
            }
            Err(error) => Err(self.broken.insert(error.into()).clone()),
        }
    }

    async fn stop_rig(&mut self) {
        if let Some(rig) = self.rig.take() {
            self.permissions.extend(rig.ledger.permissions_used());
            self.leftovers.extend(rig.stop().await);
        }
    }

    /// Ends the environment.
    pub(crate) async fn stop(mut self) -> Ended {
        self.stop_rig().await;
        self.leftovers.iter().for_each(|left| (self.emit)(Event::Update(Update::Note(left.clone()))));
        Ended { permissions: self.permissions, all_removed: self.leftovers.is_empty() }
    }

    /// Ends the environment, and tells the summary what it was and whether something stays in it.
    pub(crate) async fn stop_and_report(self, summary: &mut Summary) -> Ended {
        if let Some(rig) = &self.rig {
            summary.ran_on(rig.cluster.backend(), &rig.version);
        }
        let ended = self.stop().await;
        if !ended.all_removed {
            summary.problems.push("some of what the run created could not be removed from the cluster".to_owned());
        }
        ended
    }
}

pub(crate) struct Ended {
    /// The rights that were used, each with the controller that used it.
    pub(crate) permissions: BTreeSet<(usize, Permission)>,
    pub(crate) all_removed: bool,
}

fn is_alone<T>(queued: &mut Queued<T>, rig: &Rig) -> bool {
    let job = &queued.job;
    *queued.alone.get_or_insert_with(|| job.serial || run::writes_outside(&job.scenario, &rig.api.known_kinds()))
}

fn take<T>(queue: &mut VecDeque<Queued<T>>, rig: &Rig, settings: &Settings, alone: bool) -> Option<Queued<T>> {
    let position =
        queue.iter_mut().position(|queued| queued.job.settings == *settings && is_alone(queued, rig) == alone);
    queue.remove(position?)
}
