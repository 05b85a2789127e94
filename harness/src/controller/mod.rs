//! Supervises the operator under test.

mod build;
mod error;
mod group;
mod in_cluster;
mod instance;
mod log;
mod other_build;
mod ready;
mod reset;
mod thread;
mod traced;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{mpsc, watch};

pub(crate) use build::{build, command};
pub(crate) use error::{ControllerError, NotReady, with_log};
pub(crate) use group::Controllers;
use instance::{Ending, Instance};
pub(crate) use log::LogMark;
pub(crate) use other_build::Build;
pub(crate) use ready::await_healthy;
use thread::Thread;
use traced::Traced;

use crate::api::{Api, Call};
use crate::cluster::{Process, write_private};
use crate::install::ApiService;
use crate::ledger::Tracker;
use crate::probe::{NoEvidence, ScrapeError};
use crate::tap::{Crash, Endpoint, Presence};
pub(crate) use crate::target::Settings;
use crate::target::{Launch, LaunchValues};

const LOG_LINES: usize = 30;

pub(crate) struct ControllerOptions {
    pub(crate) build: Build,
    pub(crate) api_services: Vec<ApiService>,
    pub(crate) ca_pem: String,
    pub(crate) crashes: mpsc::UnboundedReceiver<Crash>,
}

pub(crate) struct Controller {
    own: Arc<Build>,
    api_services: Vec<ApiService>,
    ca_pem: String,
    api: Api,
    tap: Arc<Endpoint>,
    tracker: Tracker,
    latest: Mutex<Latest>,
    /// How this system lets a command have a Pod's folder, once that has been tried.
    pod_wrapper: OnceLock<Vec<OsString>>,
    /// Set when it ends without being asked to.
    death: watch::Sender<Option<ControllerError>>,
}

#[derive(Default)]
struct Latest {
    settings: Settings,
    process: Option<Arc<Instance>>,
    /// It became ready, and nobody has stopped it since.
    running: bool,
    starts: usize,
    other_build: Option<Arc<Build>>,
}

impl Controller {
    pub(crate) fn new(api: &Api, tap: &Arc<Endpoint>, tracker: Tracker, options: ControllerOptions) -> Arc<Self> {
        let ControllerOptions { build, api_services, ca_pem, crashes } = options;
        let (api, tap) = (api.clone(), Arc::clone(tap));
        let (latest, pod_wrapper, death) = (Mutex::default(), OnceLock::new(), watch::Sender::new(None));
        let controller = Arc::new(Self {
            own: Arc::new(build),
            api_services,
            ca_pem,
            api,
            tap,
            tracker,
            latest,
            pod_wrapper,
            death,
        });
        tokio::spawn(crash_on_demand(Arc::downgrade(&controller), crashes));
        controller
    }

    fn latest(&self) -> std::sync::MutexGuard<'_, Latest> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Without a name, every controller is meant.
    pub(crate) fn is_named(&self, name: Option<&str>) -> bool {
        name.is_none() || self.own.spec.name.as_deref() == name
    }

    /// Its metrics as text, if it serves any, and what tells this process from its others.
    pub(crate) async fn metrics(&self) -> Option<(usize, Result<String, ScrapeError>)> {
        let starts = self.latest().starts;
        Some((starts, self.tracker.metrics()?.scrape().await))
    }

    pub(crate) fn is_running(&self) -> bool {
        self.latest().running
    }

    pub(crate) fn settings(&self) -> Settings {
        self.latest().settings.clone()
    }

    pub(crate) fn log_tail(&self, lines: usize) -> String {
        let process = self.latest().process.clone();
        process.map(|process| process.log_tail(lines)).unwrap_or_default()
    }

    /// Starts it and waits until it is ready. It may still have work to do then.
    pub(crate) async fn start(self: &Arc<Self>, settings: &Settings) -> Result<(), ControllerError> {
        let started = match self.start_once(settings).await {
            // A kubelet would start it again. Operators that issue their own certificate count on that.
            Err(ControllerError::Exited { status, .. }) if status.success() && self.own.spec.in_cluster => {
                self.start_once(settings).await
            }
            started => started,
        };
        started.map_err(|error| error.of(self.own.spec.name.as_deref()))
    }

    async fn start_once(self: &Arc<Self>, settings: &Settings) -> Result<(), ControllerError> {
        self.check_no_survivor().await?;
        let ((process, ready_url), build) = (self.launch(settings)?, self.build());
        let ready = tokio::select! {
            status = process.exited() => Err(process.death(status, LOG_LINES)),
            ready = self.await_ready(ready_url.as_deref(), &build.webhook_paths) => {
                ready.map_err(|why| ControllerError::NotReady { why, log: process.log_tail(LOG_LINES) })
            }
        };
        if ready.is_err() {
            self.stop().await;
            return ready;
        }
        self.latest().running = true;
        self.tap.presence.send_replace(Presence::Serving);
        let (controller, exited, deserted) = (Arc::downgrade(self), process.exited(), self.tracker.deserted());
        let shown_by_watch =
            ready_url.is_none() && self.own.spec.in_process().is_none() && self.api_services.is_empty();
        self.tracker.ready(shown_by_watch, process.clock());
        // The clock of a client of Docker or ssh is not the operator's.
        if let Some(why) =
            self.tracker.limitation().filter(|why| process.clock().is_some() && *why != NoEvidence::InProcess)
        {
            self.stop().await;
            return Err(ControllerError::ClockOutOfReach(why));
        }
        tokio::spawn(async move {
            tokio::select! {
                _ = exited => {}
                () = deserted => {}
            }
            controller.upgrade().map(|controller| controller.check_alive())
        });
        Ok(())
    }

    /// Starts it without waiting for readiness, and waits for it to exit.
    pub(crate) async fn run_to_exit(&self) -> Result<(Ending, String), ControllerError> {
        let (process, _) = self.launch(&self.settings())?;
        Ok((process.exited().await, process.log_tail(10_000)))
    }

    fn launch(&self, settings: &Settings) -> Result<(Arc<Instance>, Option<String>), ControllerError> {
        tracing::debug!(name = self.own.spec.name, ?settings, "starting the controller");
        self.tap.presence.send_replace(Presence::Starting);
        self.tracker.detach();
        let (kubeconfig, token) = self.tap.credential.issue(self.pod()).map_err(ControllerError::launch)?;
        let build = self.build();
        let values = LaunchValues {
            settings: build.settings.as_ref().unwrap_or(settings).clone(),
            kubeconfig,
            ..build.values.clone()
        };
        let (process, ready_url) = match build.spec.in_process() {
            Some(code) => (Instance::Thread(Thread::spawn(code, &values, self.time_ahead())?), None),
            None => self.launch_command(&build, &values, &token)?,
        };
        let process = Arc::new(process);
        self.tracker.attach(process.probe(self.tap.credential.address, &self.own.spec.exemptions), settings);
        let latest = &mut *self.latest();
        (latest.settings, latest.process, latest.running) = (settings.clone(), Some(Arc::clone(&process)), false);
        latest.starts += 1;
        Ok((process, ready_url))
    }

    fn launch_command(
        &self,
        build: &Build,
        values: &LaunchValues,
        token: &str,
    ) -> Result<(Instance, Option<String>), ControllerError> {
        let launch = build.spec.launch(values).map_err(ControllerError::launch)?;
        let failed =
            |what: &Path, error: std::io::Error| ControllerError::File { path: what.to_owned(), source: error.into() };
        write_files(&launch, &values.work_dir).map_err(|(path, error)| failed(&path, error))?;
        let (program, arguments) = launch.command.split_first().ok_or(ControllerError::NoCommand)?;
        let mut command = self.in_pod(program, &build.dir, values, token)?;
        // A proxy would lead it past the tap.
        command.env_remove("HTTPS_PROXY").env_remove("https_proxy");
        // What Python prints would reach the log only after the checks.
        command.env("PYTHONUNBUFFERED", "1");
        // controller-runtime looks for its certificate under the temporary folder.
        command.args(arguments).env("TMPDIR", &values.work_dir).envs(&launch.env).env("KUBECONFIG", &values.kubeconfig);
        let log = self.log_file();
        let started = match self.time_ahead() {
            Some(ahead) => Traced::spawn(command, &log, ahead),
            None => Process::spawn("controller", command, &log).map(|process| (process, None)).map_err(Into::into),
        };
        match started {
            Ok((process, traced)) => Ok((Instance::Process(process, traced), launch.ready_http)),
            Err(towtank_clock::Error::Spawn(error)) => Err(failed(Path::new(program), error)),
            Err(error) => Err(ControllerError::NoClock(error.into())),
        }
    }

    /// Where its clock starts, if that is virtual.
    fn time_ahead(&self) -> Option<Duration> {
        self.own.spec.clock.is_virtual().then(|| self.tracker.ledger.time_ahead())
    }

    /// Kills it, and clears its Leases so that the next one need not wait for them to expire.
    pub(crate) async fn stop(&self) {
        self.kill(Presence::Stopped).await;
    }

    async fn kill(&self, afterwards: Presence) {
        self.tap.presence.send_replace(afterwards);
        let process = {
            let mut latest = self.latest();
            latest.running = false;
            latest.process.clone()
        };
        if let Some(process) = process {
            process.kill().await;
        }
        self.tap.credential.revoke();
        self.tracker.detach();
        for lease in self.tracker.take_leases() {
            let Ok(resource) = self.api.resource_by_id(&lease.resource).await else { continue };
            let path = resource.path(Some(&lease.namespace), Some(&lease.name));
            // A Lease that stays only delays the next start.
            let _ = self.api.send(Call::delete(path, &serde_json::json!({}))).await;
        }
    }

    /// Makes `died` resolve if it has ended by itself.
    fn check_alive(&self) {
        let latest = self.latest();
        let Some(process) = latest.process.as_ref().filter(|_| latest.running) else { return };
        let error = match process.exited().now_or_never() {
            Some(status) => process.death(status, LOG_LINES),
            None if self.tracker.is_deserted() => ControllerError::Deserted { log: process.log_tail(LOG_LINES) },
            None => return,
        };
        self.death.send_replace(Some(error.of(self.own.spec.name.as_deref())));
    }

    pub(crate) async fn died(&self) -> ControllerError {
        let mut death = self.death.subscribe();
        loop {
            if let Some(error) = death.borrow_and_update().clone() {
                return error;
            }
            let _ = death.changed().await;
        }
    }
}

/// Writes the target's `files`. An error comes with its path.
pub(crate) fn write_files(launch: &Launch, work_dir: &Path) -> Result<(), (PathBuf, std::io::Error)> {
    launch.files.iter().try_for_each(|(name, content)| {
        let path = work_dir.join(name);
        let folders = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        folders.and_then(|()| write_private(&path, content.as_bytes())).map_err(|error| (path, error))
    })
}

/// Kills and restarts the controller whenever a fault asks.
async fn crash_on_demand(controller: Weak<Controller>, mut crashes: mpsc::UnboundedReceiver<Crash>) {
    while let Some(first) = crashes.recv().await {
        let Some(controller) = controller.upgrade() else { return };
        controller.tracker.set_restarting(true);
        let (mut demand, settings) = (Some(first), controller.settings());
        while demand.is_some() {
            controller.kill(Presence::Starting).await;
            // One death serves every fault that struck this process.
            demand = None;
            while crashes.try_recv().is_ok() {}
            // A controller that works before it is ready can be struck again while it starts.
            tokio::select! {
                Some(next) = crashes.recv() => demand = Some(next),
                started = controller.start(&settings) => if let Err(error) = started {
                    controller.death.send_replace(Some(error));
                },
            }
        }
        controller.tracker.set_restarting(false);
    }
}
