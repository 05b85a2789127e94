//! Brings up an environment, each part as early as it can be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

use super::{Blueprint, Rig};
use crate::api::{Api, ApiError, Call};
use crate::cluster::{self, Authority, ClusterError, Started, WorkDir};
use crate::controller::{Controller, ControllerError, ControllerOptions, Settings};
use crate::install::{InstallError, Installer, Proof};
use crate::ledger::{Ignored, Ledger};
use crate::tap::{Crash, Tap, TapError, TapOptions};
use crate::target::{Backend, ControllerSpec, LaunchValues};

/// With only watches to go by, a controller's reads are silence too.
const UNTAPPED_QUIET: Duration = Duration::from_millis(500);

/// A program's timeout runs by the clock, so too many at once would use up each other's.
const MOST_PROGRAMS: usize = 16;

/// News of a start in progress.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Update {
    Phase(String),
    Download { name: String, done: u64, total: Option<u64> },
    Note(String),
}

pub(crate) type Progress = Arc<dyn Fn(Update) + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error(transparent)]
    Tap(#[from] TapError),
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error(transparent)]
    Controller(#[from] ControllerError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("the run's folder could not be prepared: {0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Target(String),
    #[error("interrupted")]
    Interrupted,
}

/// What the controller needs from the first half of the start.
struct Wiring {
    authority: Authority,
    webhook_port: u16,
    crashes: mpsc::UnboundedReceiver<Crash>,
}

type Build = JoinSet<Result<Option<PathBuf>, StartError>>;

impl Rig {
    /// Whether it fails or is interrupted, nothing of it is left.
    pub(crate) async fn start(
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        progress: &Progress,
        interrupt: impl Future<Output = ()>,
    ) -> Result<Arc<Self>, StartError> {
        Self::bring_up(blueprint, settings, progress, interrupt, false).await
    }

    /// Also notes what the cluster holds before the controller first runs, for `return_to_census`.
    pub(crate) async fn start_to_keep(
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        progress: &Progress,
        interrupt: impl Future<Output = ()>,
    ) -> Result<Arc<Self>, StartError> {
        Self::bring_up(blueprint, settings, progress, interrupt, true).await
    }

    async fn bring_up(
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        progress: &Progress,
        interrupt: impl Future<Output = ()>,
        to_keep: bool,
    ) -> Result<Arc<Self>, StartError> {
        cluster::install_crypto_provider();
        let mut interrupt = std::pin::pin!(interrupt);
        let mut build = Build::new();
        build.spawn(Arc::clone(blueprint).build());
        let (rig, wiring) = tokio::select! {
            launched = Self::launch(blueprint, progress) => launched?,
            () = &mut interrupt => return Err(StartError::Interrupted),
        };
        let prepared = tokio::select! {
            prepared = rig.prepare(wiring, build, settings, progress, to_keep) => prepared,
            death = rig.cluster.died() => Err(death.into()),
            () = interrupt => Err(StartError::Interrupted),
        };
        let Err(mut error) = prepared else { return Ok(rig) };
        if let StartError::Api(ApiError::Unreachable(_))
        | StartError::Install(InstallError::Api(ApiError::Unreachable(_))) = error
            && let Ok(death) = tokio::time::timeout(Duration::from_secs(2), rig.cluster.died()).await
        {
            error = death.into();
        }
        if let StartError::Controller(
            ControllerError::Exited { log, .. }
            | ControllerError::NotReady { log, .. }
            | ControllerError::Deserted { log },
        ) = &mut error
        {
            rig.ledger.hide_secrets([log]);
        }
        rig.stop().await.into_iter().for_each(|left| progress(Update::Note(left)));
        Err(error)
    }

    async fn launch(blueprint: &Arc<Blueprint>, progress: &Progress) -> Result<(Arc<Self>, Wiring), StartError> {
        let (target, work_dir) = (&blueprint.target, WorkDir::create()?);
        let spec = target.controller.as_ref();
        progress(Update::Phase("starting the cluster".into()));
        let Started { cluster, callback } =
            cluster::start(&target.cluster, work_dir.path(), downloads(progress)).await?;

        let api = Api::new(cluster.config())?;
        let version = api.call(Call::get("/version")).await?["gitVersion"].as_str().unwrap_or_default().to_owned();
        let prefix = format!("tt-{}-", &cluster::random_token().to_lowercase().replace(['-', '_'], "")[..6]);
        let unseen_operator = spec.is_none() && cluster.backend() == Backend::Existing;
        let quiet = spec.and_then(|spec| spec.quiet).or(unseen_operator.then_some(UNTAPPED_QUIET));
        let ledger = Ledger::start(api.clone(), &prefix, quiet, spec.is_some());
        let (authority, (demands, crashes)) = (Authority::new()?, mpsc::unbounded_channel());
        let webhook_port = spec.and_then(|spec| spec.webhook_port).map_or_else(cluster::free_port, Ok)?;
        let account = spec.and_then(|spec| spec.service_account.as_ref());
        let options = TapOptions {
            authority: &authority,
            callback,
            server: cluster.config(),
            folder: work_dir.path(),
            webhook_port,
            user: account.map(|(namespace, name)| format!("system:serviceaccount:{namespace}:{name}")),
            crashes: demands,
        };
        let tap = Arc::new(Tap::start(&api, &ledger, options)?);
        let rig = Self {
            installer: Installer::new(api.clone(), tap.route.clone(), &prefix, spec.is_some(), cluster.is_throwaway()),
            blueprint: Arc::clone(blueprint),
            api,
            ledger,
            prefix,
            version,
            tap,
            cluster,
            work_dir,
            programs: Semaphore::new(MOST_PROGRAMS),
            schemas: Default::default(),
            controller: Default::default(),
            census: Default::default(),
            sequence: Default::default(),
            following_everything: Default::default(),
            fully_started: Default::default(),
        };
        Ok((Arc::new(rig), Wiring { authority, webhook_port, crashes }))
    }

    async fn prepare(
        &self,
        wiring: Wiring,
        mut build: Build,
        settings: &Settings,
        progress: &Progress,
        to_keep: bool,
    ) -> Result<(), StartError> {
        let Blueprint { target, bundle } = &*self.blueprint;
        progress(Update::Phase("installing manifests".into()));
        bundle.objects().for_each(|object| self.ledger.learn_secret(object));
        let new_kinds = self.installer.install_kinds(bundle).await?;
        let collector =
            async { if new_kinds { self.kinds_changed().await } else { Ok(self.cluster.kinds_changed().await?) } };
        let rest = async {
            self.installer.install_objects(bundle).await?;
            bundle
                .notes
                .iter()
                .cloned()
                .chain(self.installer.take_notes())
                .for_each(|note| progress(Update::Note(note)));
            if target.cluster.simulated_workloads {
                self.simulate_workloads().await?;
            }
            let census = async { if to_keep { self.take_census().await } else { Ok(()) } };
            let mut proofs: BTreeSet<_> = bundle.objects().filter_map(Proof::of).collect();
            let Some(spec) = &target.controller else {
                if !self.cluster.is_throwaway() || target.cluster.simulated_workloads {
                    self.follow_everything().await;
                }
                census.await?;
                return Ok(self.installer.prove(proofs).await?);
            };
            if let Some(account) = &spec.service_account {
                self.installer.prepare_account(bundle, account).await?;
                proofs.remove(&Proof::Roles);
                self.installer.prove([Proof::Roles].into()).await?;
            }
            census.await?;
            let controller = async {
                progress(Update::Phase("building the controller".into()));
                let executable = match build.join_next().await {
                    Some(built) => built.map_err(std::io::Error::other)??,
                    None => None,
                };
                progress(Update::Phase("starting the controller".into()));
                self.add_controller(spec, wiring, executable, progress).await?;
                self.configure(settings).await
            };
            tokio::try_join!(controller, async { Ok(self.installer.prove(proofs).await?) }).map(drop)
        };
        tokio::try_join!(collector, rest).map(drop)
    }

    /// Makes the garbage collector take up kinds that have just been installed.
    pub(crate) async fn kinds_changed(&self) -> Result<(), StartError> {
        self.cluster.kinds_changed().await?;
        if self.cluster.backend() != Backend::Local {
            self.installer.prove_collection().await?;
        }
        Ok(())
    }

    async fn add_controller(
        &self,
        spec: &ControllerSpec,
        wiring: Wiring,
        executable: Option<PathBuf>,
        progress: &Progress,
    ) -> Result<(), StartError> {
        let mut ignored = Vec::new();
        for rule in &spec.ignore {
            let mut resource = None;
            if let Some(kind) = &rule.kind {
                let unknown = |error| StartError::Target(format!("{}: {error}", rule.location));
                resource = Some(self.api.resource_named(kind).await.map_err(unknown)?.id());
            }
            ignored.push(Ignored { verb: rule.verb.clone(), resource, name: rule.name.clone() });
        }
        self.ledger.ignore(ignored);

        let work_dir = self.work_dir.path().join("controller");
        let cert_dir = work_dir.join("k8s-webhook-server").join("serving-certs");
        std::fs::create_dir_all(&cert_dir)?;
        let (ca_pem, pair) =
            (wiring.authority.ca_pem().to_owned(), wiring.authority.server(&["127.0.0.1", "localhost"])?);
        for (name, content) in [("tls.crt", &pair.cert_pem), ("tls.key", &pair.key_pem), ("ca.crt", &ca_pem)] {
            cluster::write_private(cert_dir.join(name), content.as_bytes())?;
        }
        let ports = spec.port_names().into_iter().map(|name| Ok((name, cluster::free_port()?)));
        let mut controller_manager = PathBuf::new();
        if spec.needs_binaries() {
            controller_manager = cluster::controller_manager(&self.version, &downloads(progress)).await?;
        }
        let values = LaunchValues {
            controller_manager,
            build_executable: executable,
            webhook_port: wiring.webhook_port,
            cert_dir,
            work_dir,
            ports: ports.collect::<std::io::Result<BTreeMap<_, _>>>()?,
            // Each start has settings and a kubeconfig of its own.
            ..LaunchValues::default()
        };
        let options = ControllerOptions {
            spec: spec.clone(),
            dir: self.blueprint.target.dir.clone(),
            values,
            webhook_paths: self.installer.webhook_paths(),
            ca_pem,
            crashes: wiring.crashes,
        };
        self.controller.get_or_init(|| Controller::new(&self.api, &self.tap, &self.ledger, options));
        Ok(())
    }
}

fn downloads(progress: &Progress) -> cluster::Progress {
    let progress = Arc::clone(progress);
    Arc::new(move |cluster::Download { name, done, total }| progress(Update::Download { name, done, total }))
}
