//! Gives each of the target's controllers its folder, ports and certificate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::mpsc;

use super::{Progress, Rig, StartError};
use crate::api::Object;
use crate::cluster::{self, Authority};
use crate::controller::{Build, Controller, ControllerOptions};
use crate::install::ApiService;
use crate::ledger::{Ignored, Tracker};
use crate::probe::Metrics;
use crate::tap::{Crash, EndpointOptions, loopback_client};
use crate::target::{ControllerSpec, Ignore, LaunchValues};

/// The name under `ports` of an extension server that does not share the webhooks' port.
const API_PORT: &str = "apiService";

/// What a controller needs from the first half of the start.
pub(super) struct Wiring {
    folder: PathBuf,
    webhook_port: u16,
    /// Where it serves its APIServices.
    pub(super) api_port: u16,
    pub(super) api_services: Vec<ApiService>,
    crashes: mpsc::UnboundedReceiver<Crash>,
}

impl Wiring {
    pub(super) fn new(
        spec: &ControllerSpec,
        run_dir: &Path,
        tracker: Tracker,
    ) -> std::io::Result<(Self, EndpointOptions)> {
        let folder =
            spec.name.as_ref().map_or_else(|| run_dir.to_owned(), |name| run_dir.join("controllers").join(name));
        std::fs::create_dir_all(&folder)?;
        let (webhook_port, (demands, crashes)) =
            (spec.webhook_port.map_or_else(cluster::free_port, Ok)?, mpsc::unbounded_channel());
        let user =
            spec.service_account.as_ref().map(|(namespace, name)| format!("system:serviceaccount:{namespace}:{name}"));
        let options = EndpointOptions { tracker, folder: folder.clone(), webhook_port, user, crashes: demands };
        let api_port = if spec.port_names().contains(API_PORT) { cluster::free_port()? } else { webhook_port };
        Ok((Self { folder, webhook_port, api_port, api_services: Vec::new(), crashes }, options))
    }
}

impl Rig {
    /// Prepares the controller at this place in the target.
    pub(super) async fn controller(
        &self,
        index: usize,
        (authority, wiring): (&Authority, Wiring),
        executable: Option<PathBuf>,
        progress: &Progress,
    ) -> Result<Arc<Controller>, StartError> {
        let (target, tracker) = (&self.blueprint.target, self.ledger.tracker(index));
        let spec = &target.controllers[index];
        let mut ignored = Vec::new();
        for Ignore { verb, kind, name, location } in &spec.ignore {
            let mut resource = None;
            if let Some(kind) = kind {
                let unknown = |error| crate::yaml::InputError::wrap_at(location, error);
                resource = Some(self.api.resource_named(kind).await.map_err(unknown)?.id());
            }
            ignored.push(Ignored { verb: verb.clone(), resource, name: name.clone() });
        }
        tracker.ignore(ignored);
        let crds = self.blueprint.bundle.objects().filter(|object| crate::install::is_crd(object));
        tracker.may_watch(crds.map(|crd| crd.name().to_owned()).collect());

        let work_dir = wiring.folder.join("controller");
        let cert_dir = work_dir.join("k8s-webhook-server").join("serving-certs");
        std::fs::create_dir_all(&cert_dir)?;
        let services: Vec<_> = wiring.api_services.iter().map(ApiService::server_name).collect();
        let names: Vec<_> = ["127.0.0.1", "localhost"].into_iter().chain(services.iter().map(String::as_str)).collect();
        let (ca_pem, pair) = (authority.ca_pem().to_owned(), authority.server(&names)?);
        for (name, content) in [("tls.crt", &pair.cert_pem), ("tls.key", &pair.key_pem), ("ca.crt", &ca_pem)] {
            cluster::write_private(cert_dir.join(name), content.as_bytes())?;
        }
        let ports = spec.port_names().into_iter().map(|name| {
            let port = if name == API_PORT { wiring.api_port } else { cluster::free_port()? };
            Ok((name, port))
        });
        let ports = ports.collect::<std::io::Result<BTreeMap<_, _>>>()?;
        if let Some(port) = ports.get("metrics") {
            tracker.read_metrics(Metrics::new(loopback_client(&format!("http://127.0.0.1:{port}"), &ca_pem)?));
        }
        let mut controller_manager = PathBuf::new();
        if spec.needs_binaries() {
            let cluster = &self.blueprint.target.cluster;
            controller_manager = cluster::controller_manager(cluster, &self.version, progress).await?;
        }
        let values = LaunchValues {
            controller_manager,
            build_executable: executable,
            webhook_port: wiring.webhook_port,
            cert_dir,
            work_dir,
            ports,
            services: self.services.values.clone(),
            // Each start has settings and a kubeconfig of its own.
            ..LaunchValues::default()
        };
        let mut exempting = spec.clone();
        exempting.exemptions.stubs.extend(self.services.stubs().map(|(_, address, _)| address));
        let options = ControllerOptions {
            build: Build {
                spec: exempting,
                dir: target.dir_of(spec).to_owned(),
                values,
                settings: None,
                webhook_paths: self.installer.webhook_paths(index),
            },
            api_services: wiring.api_services,
            ca_pem,
            crashes: wiring.crashes,
        };
        Ok(Controller::new(&self.api, &self.tap.endpoints[index], tracker, options))
    }
}
