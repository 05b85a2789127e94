//! Brings up an environment, each part as early as it can be.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::controllers::Wiring;
use super::restore::RestoreError;
use super::{Blueprint, Executables, Rig};
use crate::api::{Api, ApiError, Call};
use crate::cluster::{self, Authority, ClusterError, Progress, Started, Update, WorkDir};
use crate::controller::{ControllerError, Controllers, Settings};
use crate::install::{InstallError, Installer, Proof, await_authentication, server_of};
use crate::ledger::Ledger;
use crate::services::{ServiceError, Services};
use crate::settle::timing::UNTAPPED_WINDOW;
use crate::tap::{Tap, TapError, TapOptions};
use crate::target::{Backend, ServiceKind};
use crate::workloads::{self, Kubelet};
use crate::yaml::InputError;

/// A program's timeout runs by the clock, so too many at once would use up each other's.
const MOST_PROGRAMS: usize = 16;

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
    Service(#[from] ServiceError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("the run's folder could not be prepared: {0}")]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Target(#[from] InputError),
    #[error("what an earlier scenario left could not be undone: {0}")]
    Restore(#[from] RestoreError),
    #[error("interrupted")]
    Interrupted,
}

type Build = JoinSet<Result<Executables, StartError>>;

impl Rig {
    /// Whether it fails or is interrupted, nothing of it is left.
    pub(crate) async fn start(
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        progress: &Progress,
        interrupt: impl Future<Output = ()>,
    ) -> Result<Arc<Self>, StartError> {
        Self::bring_up(blueprint, Arc::clone(blueprint).build(), settings, progress, interrupt, false).await
    }

    /// Does not build the controllers again, as that would replace the files of those that are running.
    pub(crate) async fn start_built(
        blueprint: &Arc<Blueprint>,
        executables: Executables,
        settings: &Settings,
        progress: &Progress,
        interrupt: impl Future<Output = ()>,
    ) -> Result<Arc<Self>, StartError> {
        Self::bring_up(blueprint, std::future::ready(Ok(executables)), settings, progress, interrupt, false).await
    }

    /// Also notes what the cluster holds before the controller first runs, for `return_to_census`.
    pub(crate) async fn start_to_keep(
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        progress: &Progress,
        interrupt: impl Future<Output = ()>,
    ) -> Result<Arc<Self>, StartError> {
        Self::bring_up(blueprint, Arc::clone(blueprint).build(), settings, progress, interrupt, true).await
    }

    async fn bring_up(
        blueprint: &Arc<Blueprint>,
        executables: impl Future<Output = Result<Executables, StartError>> + Send + 'static,
        settings: &Settings,
        progress: &Progress,
        interrupt: impl Future<Output = ()>,
        to_keep: bool,
    ) -> Result<Arc<Self>, StartError> {
        cluster::install_crypto_provider();
        let mut interrupt = std::pin::pin!(interrupt);
        let mut build = Build::new();
        build.spawn(executables);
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
        rig.stop().await.into_iter().for_each(|left| progress(Update::Note(left)));
        Err(error)
    }

    async fn launch(
        blueprint: &Arc<Blueprint>,
        progress: &Progress,
    ) -> Result<(Arc<Self>, (Arc<Authority>, Vec<Wiring>)), StartError> {
        let (target, work_dir) = (&blueprint.target, WorkDir::create()?);
        let specs = &target.controllers;
        progress(Update::Phase("starting the cluster".into()));
        let Started { cluster, callback } =
            cluster::start(&target.cluster, work_dir.path(), Arc::clone(progress)).await?;

        let api = Api::new(cluster.config())?;
        let version = api.call(Call::get("/version")).await?["gitVersion"].as_str().unwrap_or_default().to_owned();
        let prefix = format!("tt-{}-", &cluster::random_token()[..6]);
        let unseen_operator = specs.is_empty() && cluster.backend() == Backend::Existing;
        let window = specs.iter().filter_map(|spec| spec.quiet).max().or(unseen_operator.then_some(UNTAPPED_WINDOW));
        let (ledger, authority) = (
            Ledger::start(api.clone(), (&prefix, cluster.is_throwaway()), window, target.skipping(), specs.len()),
            Arc::new(Authority::new()?),
        );
        let wired =
            specs.iter().enumerate().map(|(index, spec)| Wiring::new(spec, work_dir.path(), ledger.tracker(index)));
        let (mut wirings, controllers): (Vec<_>, _) = wired.collect::<std::io::Result<_>>()?;
        let webhook_services: Vec<_> = specs.iter().map(|spec| spec.webhook_services.clone()).collect();
        let mut api_services = Vec::new();
        for api in blueprint.bundle.api_services() {
            // The install says what is wrong with one that has no server.
            if let Ok(index) = server_of(&api.service, &webhook_services) {
                api_services.push((api.name.clone(), wirings[index].api_port));
                wirings[index].api_services.push(api);
            }
        }
        let services = Services::new(&target.services, work_dir.path(), authority.ca_pem())?;
        for service in &target.services {
            if let ServiceKind::Stub { answers, .. } = &service.kind {
                answers.iter().for_each(|stub| ledger.stub_for_all(stub.clone()));
            }
        }
        let tap = Tap::start(
            &api,
            TapOptions {
                authority: &authority,
                callback,
                server: cluster.config(),
                controllers,
                work: ledger.tap_work.clone(),
                api_services,
                stubs: services.stubs().collect(),
            },
        )?;
        let rig = Self {
            installer: Installer::new(
                api.clone(),
                tap.route.clone(),
                &prefix,
                webhook_services,
                cluster.is_throwaway(),
            ),
            blueprint: Arc::clone(blueprint),
            api,
            ledger,
            prefix,
            version,
            tap,
            cluster,
            work_dir,
            services,
            log_searched: Default::default(),
            other_builds: Default::default(),
            programs: Semaphore::new(MOST_PROGRAMS),
            schemas: Default::default(),
            controllers: Default::default(),
            census: Default::default(),
            sequence: Default::default(),
            sequence_at_start: Default::default(),
            following_everything: Default::default(),
        };
        Ok((Arc::new(rig), (authority, wirings)))
    }

    async fn prepare(
        &self,
        (authority, wirings): (Arc<Authority>, Vec<Wiring>),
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
            if let Some((name, _)) = &target.namespace {
                self.installer.claim_namespace(name).await?;
            }
            if self.cluster.is_throwaway() && !target.cluster.agent {
                let in_default = target.namespace.as_ref().is_some_and(|(name, _)| name == "default");
                let kubelet =
                    Kubelet { simulates: target.cluster.simulated_workloads, in_default, ..Kubelet::default() };
                workloads::start(&self.api, &self.ledger, kubelet).await?;
            }
            let census = async { if to_keep { self.take_census().await } else { Ok(()) } };
            let mut proofs: BTreeSet<_> = bundle.objects().filter_map(Proof::of).collect();
            if target.controllers.is_empty() {
                if !self.cluster.is_throwaway() || target.cluster.simulated_workloads {
                    self.follow_everything().await;
                }
                census.await?;
                self.ledger.baseline.controllers_ready().await;
                return Ok(self.installer.prove(proofs).await?);
            }
            let accounts: BTreeSet<_> =
                target.controllers.iter().filter_map(|spec| spec.service_account.as_ref()).collect();
            if !accounts.is_empty() {
                self.installer.prepare_accounts(bundle, &accounts).await?;
                proofs.remove(&Proof::Roles);
                self.installer.prove([Proof::Roles].into()).await?;
            }
            if bundle.api_services().next().is_some() {
                await_authentication(&self.api).await?;
            }
            census.await?;
            let controller = async {
                progress(Update::Phase("building the controller".into()));
                let executables = match build.join_next().await {
                    Some(built) => built.map_err(std::io::Error::other)??,
                    None => Vec::new(),
                };
                progress(Update::Phase("starting the controller".into()));
                let mut controllers = Vec::new();
                for (index, (wiring, executable)) in wirings.into_iter().zip(executables).enumerate() {
                    controllers.push(self.controller(index, (&authority, wiring), executable, progress).await?);
                }
                let Some(controllers) = Controllers::new(controllers) else { return Ok(()) };
                self.start_controllers(self.controllers.get_or_init(|| controllers), settings).await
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
}
