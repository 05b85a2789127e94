//! What the controller talks to outside the cluster: the addresses of all services, and the processes of the real ones.

mod process;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::future::{join_all, try_join_all};
use serde_json::{Map, Value};
use tokio::sync::watch;

pub(crate) use process::ServiceError;

use crate::cluster::{Process, free_port, write_private};
use crate::controller::Settings;
use crate::target::{LaunchValues, ServiceKind, ServiceSpec};

pub(crate) struct Services {
    /// Each with its ports, which stay the same for the whole run.
    specs: Vec<(ServiceSpec, BTreeMap<String, u16>)>,
    /// What `${{ services }}` stands for.
    pub(crate) values: Value,
    folder: PathBuf,
    ca_pem: String,
    running: Arc<Running>,
}

#[derive(Default)]
struct Running {
    processes: Mutex<BTreeMap<String, Arc<Process>>>,
    /// Set when one ends without being asked to.
    death: watch::Sender<Option<ServiceError>>,
}

impl Running {
    fn processes(&self) -> MutexGuard<'_, BTreeMap<String, Arc<Process>>> {
        self.processes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Services {
    pub(crate) fn new(specs: &[ServiceSpec], run_dir: &Path, ca_pem: &str) -> io::Result<Self> {
        let (ca_file, mut placed) = (run_dir.join("services-ca.crt"), Vec::new());
        write_private(&ca_file, ca_pem.as_bytes())?;
        for spec in specs {
            let ports = spec.port_names().into_iter().map(|name| Ok((name, free_port()?)));
            placed.push((spec.clone(), ports.collect::<io::Result<_>>()?));
        }
        let values =
            placed.iter().map(|(spec, ports)| (spec.name.clone(), spec.values(ports, &ca_file.to_string_lossy())));
        let (values, folder) = (values.collect::<Map<_, _>>().into(), run_dir.join("services"));
        Ok(Self { specs: placed, values, folder, ca_pem: ca_pem.to_owned(), running: Arc::default() })
    }

    /// Each stub's name, its address, and whether it speaks TLS.
    pub(crate) fn stubs(&self) -> impl Iterator<Item = (&str, SocketAddr, bool)> {
        self.specs.iter().filter_map(|(spec, ports)| match spec.kind {
            ServiceKind::Stub { tls, .. } => {
                Some((spec.name.as_str(), (Ipv4Addr::LOCALHOST, *ports.get("")?).into(), tls))
            }
            ServiceKind::Process(_) => None,
        })
    }

    /// For snapshots: each address, and what to call it.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = (String, String)> {
        let ports = self.specs.iter().flat_map(|(spec, ports)| ports.iter().map(move |port| (&spec.name, port)));
        ports.flat_map(|(service, (name, port))| {
            let alias = format!("address of {service} {name}");
            ["127.0.0.1", "localhost"].map(|host| (format!("{host}:{port}"), alias.trim_end().to_owned()))
        })
    }

    /// Starts the real ones at once, each in an empty folder.
    pub(crate) async fn start_afresh(&self, settings: &Settings) -> Result<(), ServiceError> {
        self.stop().await;
        let real =
            self.specs.iter().filter_map(|(service, ports)| Some((service.name.clone(), service.process()?, ports)));
        try_join_all(real.map(|(name, spec, ports)| async move {
            let values = LaunchValues {
                settings: settings.clone(),
                work_dir: self.folder.join(&name),
                ports: ports.clone(),
                services: self.values.clone(),
                ..LaunchValues::default()
            };
            let process = process::start(&name, spec, &values, &self.ca_pem).await?;
            self.supervise(name, process);
            Ok(())
        }))
        .await
        .map(drop)
    }

    fn supervise(&self, name: String, process: Process) {
        let (running, exited, id) = (Arc::downgrade(&self.running), process.exited(), process.id());
        self.running.processes().insert(name.clone(), Arc::new(process));
        tokio::spawn(async move {
            let (status, running) = (exited.await, running.upgrade()?);
            let process = running.processes().get(&name).filter(|process| process.id() == id).cloned()?;
            running.death.send_replace(Some(ServiceError::exited(&name, &process, status)))
        });
    }

    pub(crate) async fn stop(&self) {
        let processes = std::mem::take(&mut *self.running.processes());
        join_all(processes.values().map(|process| process.kill())).await;
    }

    pub(crate) async fn died(&self) -> ServiceError {
        let mut death = self.running.death.subscribe();
        loop {
            if let Some(error) = death.borrow_and_update().clone() {
                return error;
            }
            let _ = death.changed().await;
        }
    }

    /// The end of each real one's log.
    pub(crate) fn log_tails(&self, lines: usize) -> BTreeMap<String, String> {
        self.running.processes().iter().map(|(name, process)| (name.clone(), process.log_tail(lines))).collect()
    }
}
