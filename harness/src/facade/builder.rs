//! Describes an environment, as a target file does.

use std::fmt::Debug;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use kube::{Client, CustomResourceExt, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::host::Host;
use super::state::place;
use super::{Environment, Error, Result};
use crate::environment::Blueprint;
use crate::install::Bundle;
use crate::suite::{Setup, snapshot_mode};
use crate::target::{Admit, ClockKind, ControllerSpec, InProcess, InstallKind, InstallSource, Target};
use crate::yaml::{self, Manifest};

/// What an [`Environment`] is made of. Mistakes are reported by [`start`](Self::start).
///
/// Relative paths start at the current folder, which under `cargo test` is that of your `Cargo.toml`.
#[derive(Debug, Default)]
#[must_use = "nothing runs until `start` is called"]
pub struct Builder {
    target: Option<PathBuf>,
    sources: Vec<InstallSource>,
    objects: Vec<Manifest>,
    command: Option<(Vec<String>, String)>,
    code: InProcess,
    service_account: Option<(String, String)>,
    quiet: Option<Duration>,
    has_virtual_clock: bool,
    timeout: Option<Duration>,
    mistake: Option<Error>,
}

/// The call that is being made, as the place that an error names.
#[track_caller]
fn call_site() -> yaml::Location {
    let caller = Location::caller();
    yaml::Location::start_of(Path::new(caller.file()), String::new()).with_line(caller.line() as usize)
}

impl Builder {
    /// Starts from a target file, such as `towtank.yaml`: its cluster, manifests, settings and controller.
    ///
    /// The other methods add to it or override it. Without this call no target file is read.
    pub fn target(self, file: impl Into<PathBuf>) -> Self {
        Self { target: Some(file.into()), ..self }
    }

    /// Installs the CRD of a type that derives `kube::CustomResource`.
    #[track_caller]
    pub fn crd<K: CustomResourceExt>(self) -> Self {
        self.object(&K::crd())
    }

    /// Installs the manifests in a file, or in every file under a folder: CRDs, webhook configurations, RBAC.
    ///
    /// A webhook's `service` is pointed at the controller, whatever it names.
    #[track_caller]
    pub fn install(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.push(InstallSource {
            location: call_site(),
            kind: InstallKind::Path(path.into()),
            values_file: None,
        });
        self
    }

    /// Like [`install`](Self::install), for one object: a typed one, or a `serde_json::Value`.
    #[track_caller]
    pub fn object(mut self, object: &impl Serialize) -> Self {
        let location = call_site();
        let text = serde_json::to_string(object).map_err(|error| yaml::InputError::plain(error.to_string()));
        match text.and_then(|text| yaml::parse_manifests(location.file(), text)) {
            Ok(manifests) if !manifests.is_empty() => {
                self.objects.extend(manifests.into_iter().map(|one| Manifest { location: location.clone(), ..one }));
            }
            Ok(_) => drop(self.mistake.get_or_insert(Error::new(format!("{location}: the object is empty")))),
            Err(error) => drop(self.mistake.get_or_insert(Error::in_call(location, &error))),
        }
        self
    }

    /// Runs a program as the controller, with `KUBECONFIG` set.
    ///
    /// Arguments may use the references of a target file, such as `${{ webhook.port }}` and `${{ webhook.certDir }}`.
    /// For variables, files or a readiness URL, use a [`target`](Self::target).
    #[track_caller]
    pub fn command(self, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: Some((command.into_iter().map(Into::into).collect(), place(Location::caller()))), ..self }
    }

    /// Runs an async function as the controller, in this process, so that breakpoints and coverage work.
    ///
    /// It must make its requests with the client that it is given, and is ready once it has opened a watch. It has a
    /// runtime of its own: when a scenario stops or crashes it, all of its tasks are dropped, and the function is
    /// called again for the next start. If it returns or panics, tests fail with what it returned or said.
    pub fn controller<T: Debug>(mut self, run: impl AsyncFn(Client) -> T + Send + Sync + 'static) -> Self {
        let run = Arc::new(run);
        self.code.controller = Some(Arc::new(move |client| {
            let run = Arc::clone(&run);
            async move { format!("{:?}", run(client).await) }.boxed_local()
        }));
        self
    }

    /// Answers the calls of the webhooks whose `service` has this `path`, in this process.
    ///
    /// Install their configuration too. Handlers are part of the in-process [`controller`](Self::controller), if there
    /// is one: they share its client, and stop and start with it. A panic fails the test whose object it was about.
    #[track_caller]
    pub fn admission<K, F>(
        mut self,
        path: &str,
        handler: impl Fn(AdmissionRequest<K>, Client) -> F + Send + Sync + 'static,
    ) -> Self
    where
        K: Resource + DeserializeOwned,
        F: Future<Output = AdmissionResponse> + Send + 'static,
    {
        let admit: Admit = Arc::new(move |review, client| {
            let review = serde_json::from_value::<AdmissionReview<K>>(review).map_err(|error| error.to_string());
            let request = review.and_then(|review| review.try_into().map_err(|_| "it has no request".to_owned()));
            let response = request.map(|request| handler(request, client));
            async move { Ok(json!(response?.await.into_review())) }.boxed()
        });
        if self.code.handlers.insert(path.to_owned(), admit).is_some() {
            let place = place(Location::caller());
            self.mistake.get_or_insert(Error::new(format!("{place}: there is already a handler at {path}")));
        }
        self
    }

    /// Gives the controller this account's rights and no others, so that a missing permission fails the test.
    pub fn service_account(self, namespace: &str, name: &str) -> Self {
        Self { service_account: Some((namespace.to_owned(), name.to_owned())), ..self }
    }

    /// The least silence of the controller that counts as settled: 150 ms, unless the target says otherwise.
    ///
    /// Raise it above any debounce or pause between the controller's requests.
    pub fn quiet(self, quiet: Duration) -> Self {
        Self { quiet: Some(quiet), ..self }
    }

    /// Gives the controller a clock of its own, as `clock: virtual` does in a target file. Linux on x86-64 only.
    ///
    /// Checks then fire the timers of the next seconds first, and [`advance`](super::Namespace::advance) works.
    pub fn virtual_clock(self) -> Self {
        Self { has_virtual_clock: true, ..self }
    }

    /// How long each check waits: 10 s, unless the target says otherwise. `TOWTANK_TIMEOUT` overrides it.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Starts the cluster, installs everything, and blocks until the controller is ready and its webhooks are in force.
    ///
    /// It needs no runtime and may be called on one, so it suits a `static` or a `#[once]` fixture.
    /// `TOWTANK_BACKEND` and `TOWTANK_KUBE_VERSION` choose the cluster, as they do for the command line.
    pub fn start(self) -> Result<Environment> {
        let handlers: Vec<_> = self.code.handlers.keys().cloned().collect();
        let host = Host::start(self.blueprint()?, snapshot_mode().map_err(Error::new)?)?;
        let called = host.shared.rig.installer.webhook_paths(0);
        let is_called = |path: &&String| called.contains(*path) || (*path == "/" && called.contains(""));
        if let Some(path) = handlers.iter().find(|path| !is_called(path)) {
            return Err(Error::new(format!(
                "the handler at {path} would never be called: no installed webhook has a `service` with that `path`"
            )));
        }
        Ok(Environment { host: Arc::new(host) })
    }

    fn blueprint(mut self) -> Result<Blueprint> {
        self.mistake.take().map_or(Ok(()), Err)?;
        let mut target =
            self.target.as_deref().map_or_else(|| Ok(Target::empty(".")), Target::load).map_err(Error::new)?;
        if !target.controllers.is_empty() && self.code.controller.is_none() && !self.code.handlers.is_empty() {
            return Err(Error::new("`admission` cannot be added to the target's command; give a `controller` too"));
        }
        let program = self.program(&target)?;
        if target.controllers.len() > 1 && (program.is_some() || self.service_account.is_some()) {
            return Err(Error::new(
                "the target has several controllers, so none can be replaced or given an account here",
            ));
        }
        if let Some(program) = program {
            let declared = target.controllers.pop();
            target.controllers.push(declared.map_or(program.clone(), |declared| declared.running(program)));
        }
        match target.controllers.first_mut() {
            Some(spec) if spec.in_process().is_some() && !spec.fail_on_log.is_empty() => {
                return Err(Error::new(
                    "the target has `failOnLog`, and a controller in the tests' own process has no log that towtank can read",
                ));
            }
            Some(spec) => {
                spec.service_account = self.service_account.or(spec.service_account.take());
                spec.quiet = self.quiet.or(spec.quiet);
            }
            None if self.service_account.is_some() || self.quiet.is_some() => {
                return Err(Error::new("`service_account` and `quiet` are about a controller, and there is none"));
            }
            None => {}
        }
        if self.has_virtual_clock {
            if target.controllers.is_empty() {
                return Err(Error::new("`virtual_clock` is about a controller, and there is none"));
            }
            target.controllers.iter_mut().for_each(|spec| spec.clock.kind = ClockKind::Virtual);
        }
        target.install.extend(self.sources);
        target.timeout = self.timeout.unwrap_or(target.timeout);
        let target = Setup::default().overridden(target).map_err(Error::new)?;
        let mut bundle = Bundle::load(&target).map_err(Error::new)?;
        bundle.manifests.extend(self.objects);
        Ok(Blueprint { target, bundle })
    }

    /// What the calls give as the controller, if anything.
    fn program(&self, target: &Target) -> Result<Option<ControllerSpec>> {
        let has_code = self.code.controller.is_some() || !self.code.handlers.is_empty();
        match &self.command {
            Some((_, place)) if has_code => {
                Err(Error::new(format!("{place}: a `command` cannot be combined with `controller` or `admission`")))
            }
            Some((command, place)) => {
                let file = json!({"settings": target.settings, "controller": {"command": command}});
                let parsed = Target::parse(&target.file, file.to_string());
                Ok(parsed.map_err(|error| Error::in_call(place, &error))?.controllers.pop())
            }
            None => Ok(has_code.then(|| ControllerSpec::of_code(self.code.clone()))),
        }
    }
}
