//! The runtime that an environment lives on. A test's own ends with the test, and would take every task and
//! connection that was started on it along.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::state::NamespaceState;
use super::turns::Turns;
use super::{Error, Result};
use crate::cluster::FolderGuard;
use crate::environment::{Blueprint, Rig};
use crate::report::{self, Terminal};
use crate::snapshot::Mode;

/// Dropping it stops the environment and waits for that, so no task on its runtime may hold it.
pub(super) struct Host {
    pub(super) shared: Arc<Shared>,
    _thread: RuntimeThread,
}

pub(super) struct Shared {
    pub(super) rig: Arc<Rig>,
    pub(super) runtime: Handle,
    pub(super) turns: Turns,
    pub(super) snapshot_mode: Mode,
    /// How many writes the tests' clients have made.
    pub(super) writes: AtomicU64,
    namespaces: Mutex<HashMap<String, Weak<NamespaceState>>>,
}

struct RuntimeThread(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Drop for RuntimeThread {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _its_panic_was_printed = thread.join();
        }
    }
}

impl Host {
    pub(super) fn start(blueprint: Blueprint, snapshot_mode: Mode) -> Result<Self> {
        let ((started, outcome), (stop, stopped)) = (mpsc::channel(), oneshot::channel::<()>());
        let run = move || {
            let runtime = crate::suite::runtime().map_err(Error::new);
            let up =
                runtime.and_then(|runtime| Ok((runtime.block_on(Shared::start(blueprint, snapshot_mode))?, runtime)));
            let (shared, runtime) = match up {
                Ok(up) => up,
                Err(error) => return drop(started.send(Err(error))),
            };
            // Without it, the next run removes the folder.
            let _guard = FolderGuard::new(shared.rig.folder());
            let _ = started.send(Ok(Arc::clone(&shared)));
            let _ = stopped.blocking_recv();
            runtime.block_on(shared.rig.stop()).iter().for_each(|left| report::warn(format!("note: {left}")));
        };
        let thread = thread::Builder::new().name("towtank".to_owned()).spawn(run).map_err(Error::new)?;
        let thread = RuntimeThread(Some((stop, thread)));
        Ok(Self { shared: outcome.recv().map_err(|_| ended())??, _thread: thread })
    }
}

fn ended() -> Error {
    Error::new("the environment has ended")
}

impl Shared {
    async fn start(blueprint: Blueprint, snapshot_mode: Mode) -> Result<Arc<Self>> {
        let (blueprint, progress) = (Arc::new(blueprint), report::progress(Terminal::start_up_only()));
        let rig = Rig::start(&blueprint, &blueprint.target.settings, &progress, std::future::pending()).await;
        Ok(Arc::new(Self {
            rig: rig.map_err(Error::new)?,
            runtime: Handle::current(),
            turns: Turns::default(),
            snapshot_mode,
            writes: AtomicU64::new(0),
            namespaces: Mutex::default(),
        }))
    }

    /// The open namespaces, by name.
    pub(super) fn namespaces(&self) -> MutexGuard<'_, HashMap<String, Weak<NamespaceState>>> {
        self.namespaces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Without its controller, a test that expects nothing to happen would pass.
    pub(super) async fn check_running(&self) -> Result {
        if let Some(death) = self.rig.death(Duration::ZERO).await {
            return Err(Error::new(death));
        }
        match self.rig.controllers() {
            Some(controllers) if controllers.stopped().is_some() => {
                Err(Error::new("the controller could not be started again after an earlier scenario"))
            }
            _ => Ok(()),
        }
    }

    /// Runs work that borrows from the caller. Its timers, tasks and connections are this runtime's all the same.
    pub(super) async fn in_runtime<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = Box::pin(work);
        std::future::poll_fn(|context| {
            let _entered = self.runtime.enter();
            work.as_mut().poll(context)
        })
        .await
    }

    /// Runs work to its end, even if the caller stops waiting.
    pub(super) async fn complete<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.runtime.spawn(work).await.map_err(|_| ended())?
    }

    /// Like `complete`, for where nothing can be awaited.
    pub(super) fn block_on<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (done, outcome) = mpsc::channel();
        self.runtime.spawn(async move { drop(done.send(work.await)) });
        outcome.recv().map_err(|_| ended())?
    }
}
