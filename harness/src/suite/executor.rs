//! Runs tests on one shared environment: as many at once as can be, grouped by settings.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::queue::{Batch, Queued, is_alone, take};
use super::{Bundles, Interrupt};
use crate::controller::{Controllers, Settings};
use crate::environment::{Blueprint, Executables, Fatal, Progress, Rig, StartError, Update};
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
    /// Set once another environment uses the same build.
    built: Option<Executables>,
    /// Why no more tests can run.
    broken: Option<NotRun>,
    permissions: BTreeSet<(usize, Permission)>,
    leftovers: Vec<String>,
    bundles: Option<Bundles>,
    has_explained_reruns: bool,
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

impl Executor {
    pub(crate) fn new(blueprint: Arc<Blueprint>, limits: Limits, emit: Emit, interrupt: Interrupt) -> Self {
        Self {
            blueprint,
            limits,
            emit,
            interrupt,
            rig: None,
            built: None,
            broken: None,
            permissions: BTreeSet::new(),
            leftovers: Vec::new(),
            bundles: None,
            has_explained_reruns: false,
        }
    }

    /// Makes each failure leave a bundle.
    pub(crate) fn with_bundles(self, bundles: Option<Bundles>) -> Self {
        Self { bundles, ..self }
    }

    /// Uses an environment that is up already.
    pub(crate) fn on(self, rig: Arc<Rig>) -> Self {
        Self { rig: Some(rig), ..self }
    }

    /// The environment, if it is up.
    pub(crate) fn rig(&self) -> Option<&Arc<Rig>> {
        self.rig.as_ref()
    }

    /// An executor with an environment of its own, which has started while this one's controllers were running.
    pub(super) async fn start_another(&mut self) -> Option<Self> {
        let settings = self.blueprint.target.settings.clone();
        let rig = self.ready_rig(&settings).await.ok()?;
        self.built = Some(rig.controllers()?.executables().map(|path| path.map(Into::into)).collect());
        let (blueprint, emit) = (Arc::clone(&self.blueprint), Arc::clone(&self.emit));
        let mut other =
            Self { built: self.built.clone(), ..Self::new(blueprint, self.limits, emit, self.interrupt.clone()) };
        let started = other.start_rig(&settings, &(Arc::new(drop) as Progress)).await;
        if let Err(error) = started.as_ref().map(drop)
            && !self.interrupt.has_come()
        {
            tracing::debug!(%error, "no further environment");
            let note =
                "another copy of the controller did not start, perhaps as it needs a fixed port; going on without it";
            (self.emit)(Event::Update(Update::Note(note.to_owned())));
        }
        other.rig = Some(started.ok()?);
        Some(other)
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
                queue.push_back(Queued { ticket, job, alone: None, is_rerun: false });
            }
            if running.is_empty() {
                if batch.as_ref().zip(self.rig.as_ref()).is_some_and(|(batch, rig)| Batch::is_spoilt(batch, rig)) {
                    // More is known of the controller now.
                    queue.iter_mut().for_each(|queued| queued.alone = queued.alone.filter(|alone| *alone));
                }
                batch = self.next_batch(&mut queue, &mut finish).await;
                (may_start, next_look) = (STARTS_PER_LOOK, tokio::time::Instant::now() + LOOK_EVERY);
            }
            let metered =
                self.rig.as_ref().map(|rig| Arc::clone(&rig.ledger)).filter(|ledger| ledger.has_queue_metrics());
            while running.len() < self.limits.jobs
                && (may_start > 0 || metered.is_none())
                && let Some((rig, batch)) = self.rig.as_ref().zip(batch.as_ref())
                && (running.is_empty()
                    || (!batch.alone
                        && !batch.is_spoilt(rig)
                        && self.broken.is_none()
                        && rig.death(Duration::ZERO).await.is_none()))
                && let Some(Queued { ticket, job, is_rerun, .. }) = take(&mut queue, rig, &batch.settings, batch.alone)
            {
                may_start = may_start.saturating_sub(1);
                if !is_rerun {
                    (self.emit)(Event::Started(&job.scenario.name));
                }
                let (rig, alone, started) = (Arc::clone(rig), batch.alone, job.clone());
                tickets.insert(running.spawn(async move { run::run(&rig, &started, alone).await }).id(), (ticket, job));
            }
            if running.is_empty() && !open {
                return;
            }
            tokio::select! {
                Some(ended) = running.join_next_with_id() => {
                    let id = ended.as_ref().map_or_else(tokio::task::JoinError::id, |(id, _)| *id);
                    let Some((ticket, job)) = tickets.remove(&id) else { continue };
                    let lost = |error: tokio::task::JoinError| {
                        let why = if error.is_cancelled() { StartError::Interrupted.to_string() } else { format!("a bug in towtank: {error}") };
                        TestResult::new(&job.scenario, Some(Failure::new(Cause::Environment, why)))
                    };
                    let mut result = ended.map_or_else(lost, |(_, result)| result);
                    if job.keep_on_failure && result.status == Status::Failed {
                        self.broken.get_or_insert(NotRun::Paused);
                    }
                    if batch.as_ref().is_some_and(|batch| self.voids_verdicts(batch)) {
                        queue.push_back(Queued { ticket, job, alone: Some(true), is_rerun: true });
                        continue;
                    }
                    self.leave_bundle(&job, &mut result);
                    finish(ticket, result);
                }
                () = tokio::time::sleep_until(next_look), if metered.is_some() && !queue.is_empty() && running.len() < self.limits.jobs => {
                    let is_backlogged = futures::future::OptionFuture::from(metered.as_ref().map(|ledger| ledger.is_backlogged())).await;
                    tracing::debug!(running = running.len(), is_backlogged, "looked at the controller's queues");
                    may_start = if is_backlogged == Some(true) { 0 } else { STARTS_PER_LOOK };
                    next_look = tokio::time::Instant::now() + LOOK_EVERY;
                }
                received = inbox.recv(), if open => match received {
                    Some((ticket, job)) => queue.push_back(Queued { ticket, job, alone: None, is_rerun: false }),
                    None => open = false,
                },
                () = interrupt.wait(), if !interrupt.has_come() || self.broken.is_none() => {
                    self.broken = Some(StartError::Interrupted.into());
                    running.abort_all();
                }
            }
        }
    }

    /// A test that ends in a spoilt batch may have passed or failed on what the controller did for another.
    fn voids_verdicts(&mut self, batch: &Batch) -> bool {
        let Some(rig) = self.rig.as_ref().filter(|rig| self.broken.is_none() && batch.is_spoilt(rig)) else {
            return false;
        };
        if !std::mem::replace(&mut self.has_explained_reruns, true) {
            let deed = rig.ledger.baseline.latest_stray();
            let note = format!(
                "the controller {deed}. Tests may have affected each other, so those that ran together run \
                 again, one at a time. To save that time, add `serial: true` to the scenario that causes it"
            );
            (self.emit)(Event::Update(Update::Note(note)));
        }
        true
    }

    fn leave_bundle(&self, job: &Job, result: &mut TestResult) {
        if let Some((bundles, rig)) = self.bundles.as_ref().zip(self.rig.as_ref())
            && let Err(note) = bundles.record(rig, &self.blueprint.target, job, result)
        {
            (self.emit)(Event::Update(Update::Note(note.to_string())));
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
                    let first = queue.iter_mut().find(|queued| queued.job.settings == settings);
                    let alone = first.is_some_and(|first| is_alone(first, &rig));
                    return Some(Batch { settings, alone, strays: rig.ledger.baseline.strays() });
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
                Fatal::Controller(_) | Fatal::Service(_) if self.limits.revivals > 0 => self.limits.revivals -= 1,
                Fatal::Controller(_) => self.broken = Some(NotRun::KeepsExiting),
                Fatal::Cluster(_) | Fatal::Service(_) => self.broken = Some(NotRun::Died(death)),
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
            let Err(error @ StartError::Restore(_)) = configured else {
                return Ok(configured.map(|()| Arc::clone(rig))?);
            };
            (self.emit)(Event::Update(Update::Note(format!("starting the cluster afresh, as {error}"))));
            self.stop_rig().await;
        }
        let (progress, start) = (crate::report::progress(Arc::clone(&self.emit)), Instant::now());
        match self.start_rig(settings, &progress).await {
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

    async fn start_rig(&self, settings: &Settings, progress: &Progress) -> Result<Arc<Rig>, StartError> {
        match self.built.clone() {
            Some(built) => Rig::start_built(&self.blueprint, built, settings, progress, self.interrupt.wait()).await,
            None => Rig::start(&self.blueprint, settings, progress, self.interrupt.wait()).await,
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
