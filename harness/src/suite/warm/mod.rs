//! An executor in another process: a warm cluster that outlives runs, or the environment that the
//! processes of one nextest run share.
//!
//! A program starts a copy of itself as the server. Clients find it through a private file, send the
//! names of tests, and get events and results back.

mod client;
mod error;
mod files;
mod listener;
mod load;
mod log;
mod persistent;
mod server;
mod shared;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use client::Client;
pub(crate) use error::{ClientError, SpawnError};
pub(crate) use files::ServerFiles;
pub(crate) use server::ServerConfig;
pub use server::serve_if_asked;
pub(crate) use wire::{Request, Test};

use super::options::is_switched_on;
use super::{Interrupt, Setup};
use crate::environment::Update;
use crate::report::{Emit, Event};
use crate::run::{Cause, Failure, Job, TestResult};
use crate::target::{Backend, Target};

/// How long a server that nobody asked to keep waits for its next client.
pub(crate) const LINGER: Duration = Duration::from_secs(2);

/// The target's warm cluster, connected and waiting for one run.
pub(crate) struct Warm {
    client: Client,
    emit: Emit,
    bundles: Option<PathBuf>,
    /// Its backend and Kubernetes version, once it has been ready.
    pub(crate) cluster: Option<(Backend, String)>,
}

impl Warm {
    /// Whether runs on this target may use one.
    pub(crate) fn suits(target: &Target) -> bool {
        !is_switched_on("TOWTANK_COLD") && target.cluster.backend != Backend::Existing
    }

    /// Says so if there is one.
    pub(crate) async fn find(target: &Target, emit: Emit) -> Option<Self> {
        let client = Client::connect(&ServerFiles::of_target(target).ok().filter(|_| Self::suits(target))?).await?;
        let (note, usable) = if client.is_same_build() {
            ("using the warm cluster", true)
        } else {
            ("not using the warm cluster, as another build of towtank keeps it; `towtank up` replaces it", false)
        };
        emit(Event::Update(Update::Note(note.to_owned())));
        usable.then_some(Self { client, emit, bundles: None, cluster: None })
    }

    pub(crate) fn with_bundles_in(&mut self, root: Option<PathBuf>) -> &mut Self {
        self.bundles = root;
        self
    }

    /// Empties the cluster for a program of the user's, and gives its kubeconfig. Says so if that cannot be done.
    pub(crate) async fn borrow(&mut self, setup: &Setup, target: &Target, interrupt: &Interrupt) -> Option<PathBuf> {
        let request = Request { borrows: true, ..Request::new(setup, Vec::new(), 1) };
        let lent = tokio::select! {
            lent = self.client.borrow(request, &self.emit) => lent,
            () = interrupt.wait() => return None,
        };
        let note = |why| (self.emit)(Event::Update(Update::Note(format!("starting a new cluster instead: {why}"))));
        lent.map_err(note).ok().and(ServerFiles::of_target(target).ok()).map(|files| files.kubeconfig())
    }

    /// Resolves, with the reason, if a borrowed cluster breaks.
    pub(crate) async fn lost(&mut self) -> String {
        self.client.until_ready(&self.emit).await.err().map(|error| error.to_string()).unwrap_or_default()
    }

    /// Runs the jobs, and gives their results in the same order.
    pub(crate) async fn run(
        &mut self,
        setup: &Setup,
        jobs: &[Job],
        at_once: usize,
        interrupt: &Interrupt,
    ) -> Vec<TestResult> {
        let mut results = Vec::new();
        self.serve(setup, jobs, at_once, interrupt, |position, result| results.push((position, result))).await;
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Delivers exactly one result for each job, by its position.
    pub(crate) async fn serve(
        &mut self,
        setup: &Setup,
        jobs: &[Job],
        at_once: usize,
        interrupt: &Interrupt,
        mut deliver: impl FnMut(usize, TestResult),
    ) {
        let (emit, mut awaited) = (Arc::clone(&self.emit), vec![true; jobs.len()]);
        let mut finish = |position: usize, result: TestResult| {
            if awaited.get_mut(position).is_some_and(std::mem::take) {
                emit(Event::Finished(&result));
                deliver(position, result);
            }
        };
        let tests = jobs.iter().map(Test::of).collect();
        let request = Request { bundles: self.bundles.take(), ..Request::new(setup, tests, at_once) };
        let ended = tokio::select! {
            ended = self.client.run(request, &self.emit, &mut finish) => ended,
            () = interrupt.wait() => Err(ClientError::Interrupted),
        };
        self.client.disconnect().await;
        let error = ended.map(|cluster| self.cluster = Some(cluster)).err();
        let why = error.unwrap_or_else(|| self.client.ended_during_run()).to_string();
        for (position, job) in jobs.iter().enumerate() {
            finish(position, TestResult::new(&job.scenario, Some(Failure::new(Cause::Environment, &why))));
        }
    }
}

/// Runs one test in the environment that all processes of this nextest run share.
pub(super) async fn run_shared(run_id: &str, setup: &Setup, test: Test) -> Result<TestResult, ClientError> {
    let files = ServerFiles::of_nextest_run(run_id, setup).map_err(SpawnError::Io)?;
    let (mut client, _) = Client::start(&ServerConfig { files, idle: LINGER, shared: true }).await?;
    let (silent, mut result): (Emit, _) = (Arc::new(|_| {}), None);
    let ended = client.run(Request::new(setup, vec![test], 1), &silent, |_, came| result = Some(came)).await;
    result.ok_or_else(|| ended.err().unwrap_or_else(|| client.ended_during_run()))
}
