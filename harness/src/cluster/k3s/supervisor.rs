//! Keeps the container on a thread and a runtime of its own.
//!
//! testcontainers panics when a container is dropped outside a runtime, and its tunnel ends with the runtime that
//! opened it. This way a cluster can be dropped anywhere.

use std::{
    io,
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
};

use tokio::sync::{oneshot, watch};

use super::{container::Container, request};
use crate::{
    cluster::{
        Callback, ClusterError,
        error::Cause,
        process::{LOG_LINES, log_tail},
        readiness,
    },
    target::ClusterSpec,
};

/// Dropping it removes the container, and waits for that.
pub(super) struct Supervisor {
    name: String,
    log: PathBuf,
    stop: watch::Sender<bool>,
    /// How the container exited, if by itself. Closed once the container is removed.
    exit: watch::Receiver<Option<String>>,
    thread: Option<JoinHandle<()>>,
}

struct Job {
    spec: ClusterSpec,
    image: String,
    kubeconfig: PathBuf,
    log: PathBuf,
    stop: watch::Receiver<bool>,
    exit: watch::Sender<Option<String>>,
}

/// The way back, or why the kubeconfig never came. Dropped unsent when the container exits first.
type Report = oneshot::Sender<Result<Result<Callback, Cause>, ClusterError>>;

impl Supervisor {
    /// Starts the container, and returns once `kubeconfig` is written.
    pub(super) async fn start(
        spec: &ClusterSpec,
        kubeconfig: &Path,
        log: &Path,
    ) -> Result<(Self, Callback), ClusterError> {
        let failed = || ClusterError::io("start a thread for the k3s container");
        let image = request::image(spec)?;
        let name = format!("the k3s container ({image})");
        let ((stop, stopped), (exited, exit)) = (watch::channel(false), watch::channel(None));
        let job = Job {
            spec: spec.clone(),
            image,
            kubeconfig: kubeconfig.into(),
            log: log.into(),
            stop: stopped,
            exit: exited,
        };
        let (report, outcome) = oneshot::channel();
        let thread = thread::Builder::new().name("towtank-k3s".to_owned()).spawn(move || job.run(report));
        let supervisor = Self { name, log: log.into(), stop, exit, thread: Some(thread.map_err(failed())?) };

        match outcome.await {
            Ok(outcome) => {
                let callback = outcome?.map_err(|last| supervisor.not_ready(last))?;
                Ok((supervisor, callback))
            }
            Err(_) if supervisor.exit.borrow().is_some() => Err(supervisor.died().await),
            Err(panicked) => Err(failed()(io::Error::other(panicked))),
        }
    }

    pub(super) async fn died(&self) -> ClusterError {
        let mut exit = self.exit.clone();
        let status = exit.wait_for(Option::is_some).await.ok().and_then(|status| status.clone());
        let Some(status) = status else { return std::future::pending().await };
        ClusterError::Exited { name: self.name.clone(), status, log: log_tail(&self.log, 0, LOG_LINES) }
    }

    pub(super) fn not_ready(&self, last: Cause) -> ClusterError {
        readiness::failure(&self.name, last, log_tail(&self.log, 0, LOG_LINES))
    }

    pub(super) async fn stop(&self) {
        self.stop.send_replace(true);
        let mut exit = self.exit.clone();
        while exit.changed().await.is_ok() {}
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        let _a_panic_is_already_printed = self.thread.take().map(JoinHandle::join);
    }
}

impl Job {
    fn run(self, report: Report) {
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(self.keep(report)),
            Err(error) => drop(report.send(Err(ClusterError::io("start a runtime for the k3s container")(error)))),
        }
    }

    async fn keep(&self, report: Report) {
        let Some(prepared) = self.unless_stopped(Container::prepare(&self.image)).await else { return };
        match prepared {
            Ok(mut container) => {
                self.unless_stopped(self.serve(&mut container, report)).await;
                container.remove().await;
            }
            Err(error) => drop(report.send(Err(error))),
        }
    }

    /// Returns when there is no more use for the container.
    async fn serve(&self, container: &mut Container, report: Report) {
        let callback = match container.start(&self.spec).await {
            Ok(callback) => callback,
            Err(error) => return drop(report.send(Err(error))),
        };
        let export = async {
            let exported = readiness::poll(super::POLL, || container.export_kubeconfig(&self.kubeconfig)).await;
            let _nobody_waits = report.send(Ok(exported.map(|()| callback)));
            std::future::pending().await
        };
        let mut export = std::pin::pin!(export);
        let status = tokio::select! {
            status = container.follow(&self.log) => status,
            never = &mut export => never,
        };
        // Before `report` is dropped, so that the caller finds it.
        self.exit.send_replace(Some(status));
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stop = self.stop.clone();
        tokio::select! {
            biased;
            _ = stop.wait_for(|&stop| stop) => None,
            outcome = work => Some(outcome),
        }
    }
}
