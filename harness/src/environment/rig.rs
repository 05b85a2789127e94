//! The running environment that scenarios share.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::{OnceCell, Semaphore};

use super::schemas::Schemas;
use super::{Blueprint, StartError};
use crate::api::Api;
use crate::baseline::Since;
use crate::cluster::{Cluster, ClusterError, WorkDir};
use crate::controller::{ControllerError, Controllers, LogMark, Settings};
use crate::install::Installer;
use crate::ledger::{Budget, Ledger, ScopeOptions};
use crate::services::{ServiceError, Services};

/// The death of something that every scenario needs.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Fatal {
    #[error(transparent)]
    Cluster(Arc<ClusterError>),
    #[error(transparent)]
    Controller(ControllerError),
    #[error(transparent)]
    Service(ServiceError),
}

pub(crate) struct Rig {
    pub(crate) api: Api,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) installer: Installer,
    pub(crate) schemas: Schemas,
    pub(crate) blueprint: Arc<Blueprint>,
    /// Starts the name of every namespace of this run.
    pub(crate) prefix: String,
    /// The API server's version, as in `v1.34.3`.
    pub(crate) version: String,
    /// Turns at running a step's program.
    pub(crate) programs: Semaphore,
    pub(crate) services: Services,
    /// How far a scenario has searched the controllers' logs for what the target forbids.
    pub(crate) log_searched: Mutex<LogMark>,
    pub(super) other_builds: tokio::sync::Mutex<super::switch::OtherBuilds>,
    pub(super) controllers: OnceLock<Controllers>,
    /// Taken only of an environment that is kept between runs.
    pub(super) census: OnceLock<super::census::Census>,
    pub(super) sequence: AtomicUsize,
    /// How many scenarios had begun when the controllers last started.
    pub(super) sequence_at_start: AtomicUsize,
    pub(super) following_everything: OnceCell<()>,
    pub(super) tap: crate::tap::Tap,
    pub(crate) cluster: Box<dyn Cluster>,
    /// Last, so that it is removed after the processes that use it are gone.
    pub(super) work_dir: WorkDir,
}

impl Rig {
    /// A kubectl of the server's version, if there is one for this platform, and the folder for its cache.
    pub(crate) async fn kubectl(&self) -> Result<(Option<std::path::PathBuf>, std::path::PathBuf), StartError> {
        let silent: crate::cluster::Progress = Arc::new(drop);
        let program = crate::cluster::kubectl(&self.blueprint.target.cluster, &self.version, &silent).await?;
        Ok((program, self.work_dir.path().join("kubectl")))
    }

    /// `None` if the target has none.
    pub(crate) fn controllers(&self) -> Option<&Controllers> {
        self.controllers.get()
    }

    /// The run's private folder.
    pub(crate) fn folder(&self) -> &std::path::Path {
        self.work_dir.path()
    }

    /// What the names of one scenario's namespaces start with. Its length never varies.
    pub(crate) fn next_namespace_stem(&self) -> String {
        format!("{}{:05}-", self.prefix, self.sequence.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// Gets the environment ready for the next scenarios, while none runs: what the last ones did outside their
    /// namespaces is undone, and the controllers have these settings, run at real time and are settled.
    pub(crate) async fn configure(&self, settings: &Settings) -> Result<(), StartError> {
        // What a controller writes as it starts may depend on its settings.
        let is_other = self.controllers().is_some_and(|controllers| controllers.settings() != *settings);
        self.return_to_own_build().await;
        self.restore(Since::Ready).await?;
        let with_events = self.ledger.baseline.take_namespaces_with_events().await;
        self.delete_events(with_events.iter().map(String::as_str).collect()).await?;
        let Some(controllers) = self.controllers() else { return Ok(()) };
        if controllers.stopped().is_none() && !is_other && self.ledger.time_ahead().is_zero() {
            return Ok(());
        }
        controllers.stop().await;
        self.ledger.return_to_real_time();
        if is_other {
            self.restore(Since::Installed).await?;
        }
        self.start_controllers(controllers, settings).await
    }

    /// Starts the controllers and the services again if they have served a scenario, and so may hold its timers or remember its objects.
    pub(crate) async fn renew_controllers(&self) -> Result<(), StartError> {
        let is_used = self.sequence.load(Ordering::Relaxed) > self.sequence_at_start.load(Ordering::Relaxed);
        let Some(controllers) = self.controllers().filter(|_| is_used) else { return Ok(()) };
        controllers.stop().await;
        controllers.clear_work_dirs()?;
        // A timer may have fired since the cluster was last restored.
        self.configure(&controllers.settings()).await
    }

    pub(crate) async fn start_controllers(
        &self,
        controllers: &Controllers,
        settings: &Settings,
    ) -> Result<(), StartError> {
        if let Err(mut error) = self.services.start_afresh(settings).await {
            self.ledger.hide_secrets(error.log_mut());
            return Err(error.into());
        }
        self.ledger.baseline.controllers_starting().await;
        self.sequence_at_start.store(self.sequence.load(Ordering::Relaxed), Ordering::Relaxed);
        let patience =
            self.blueprint.target.controllers.iter().map(|spec| spec.ready_timeout).max().unwrap_or_default();
        let scope = self.ledger.open(ScopeOptions { namespaces: Vec::new(), alone: true, patience });
        let unfit = |why: crate::ledger::Trouble| ControllerError::NotReady {
            why: why.into(),
            log: controllers.log_tail(30, |log| log),
        };
        let start = async {
            controllers.start(settings).await?;
            scope.controller_started();
            scope.settle(&mut Budget::new(patience)).await.map_err(unfit)
        };
        let started = tokio::select! {
            started = start => started,
            trouble = scope.troubled() => Err(unfit(trouble)),
            death = controllers.died() => Err(death),
        };
        // A refused request explains an exit better than the exit does.
        let Err(mut error) = started.map_err(|error| scope.trouble().map_or(error, unfit)) else {
            self.ledger.baseline.controllers_ready().await;
            return Ok(());
        };
        self.ledger.hide_secrets(error.quotes_mut());
        Err(error.into())
    }

    /// Watches every namespaced kind, for when something that the tap cannot see writes to the cluster.
    pub(crate) async fn follow_everything(&self) {
        let follow = || async {
            let kinds = self.api.known_kinds();
            let wanted = kinds.all().iter().filter(|resource| resource.namespaced && resource.plural != "events");
            // A kind that cannot be watched, such as one of an absent extension server, is passed over.
            join_all(wanted.map(|resource| self.ledger.follow(resource))).await;
        };
        self.following_everything.get_or_init(follow).await;
    }

    /// Resolves when a server or the controller ends by itself.
    pub(crate) async fn died(&self) -> Fatal {
        let controller = async {
            match self.controllers() {
                Some(controllers) => controllers.died().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            error = self.cluster.died() => Fatal::Cluster(error.into()),
            error = self.services.died() => Fatal::Service(error),
            error = controller => Fatal::Controller(error),
        }
    }

    /// The death, if there has been one. `grace` lets the news of it overtake a broken connection.
    pub(crate) async fn death(&self, grace: Duration) -> Option<Fatal> {
        self.controllers().inspect(|controllers| controllers.check_alive());
        tokio::time::timeout(grace, self.died()).await.ok()
    }

    /// Ends everything. Gives what could not be removed from a cluster that is not ours.
    pub(crate) async fn stop(&self) -> Vec<String> {
        if let Some(controllers) = self.controllers() {
            controllers.stop().await;
        }
        self.services.stop().await;
        let left = if self.cluster.is_throwaway() {
            Vec::new()
        } else {
            self.installer.uninstall(self.ledger.take_made_outside()).await
        };
        self.cluster.stop().await;
        left
    }
}
