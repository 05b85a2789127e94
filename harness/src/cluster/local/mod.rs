//! etcd, kube-apiserver and kube-controller-manager as child processes on loopback.

mod binaries;
mod cache;
#[cfg(feature = "download")]
mod download;
mod etcd_address;
mod health_proxy;
mod package;
mod pins;
mod servers;
#[cfg(test)]
#[cfg(all(target_os = "linux", target_arch = "x86_64", feature = "download"))]
mod tests;
mod watch_cache;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures::{FutureExt, future::BoxFuture};
use tokio::sync::{Mutex, watch};

pub(super) use self::binaries::has_own_api_server;
pub(crate) use self::binaries::{controller_manager, kubectl};
use self::{
    etcd_address::EtcdAddress,
    health_proxy::HealthProxy,
    servers::{ApiServer, Credentials, Storage},
};
use super::{Callback, Cluster, ClusterError, Process, Progress, Started, components, os, version};
use crate::target::{Backend, ClusterSpec};

struct Local {
    dir: PathBuf,
    credentials: Credentials,
    etcd: Process,
    api_server: ApiServer,
    manager_program: PathBuf,
    manager_flags: Vec<String>,
    manager: watch::Sender<Option<Arc<Manager>>>,
    /// Held while the controller manager is replaced. True once we have stopped the cluster.
    stopped: Mutex<bool>,
}

struct Manager {
    process: Process,
    _proxy: HealthProxy,
}

pub(super) async fn start(spec: &ClusterSpec, dir: &Path, progress: Progress) -> Result<Started, ClusterError> {
    start_with(EtcdAddress::for_this_system()?, spec, dir, progress).await
}

async fn start_with(
    address: EtcdAddress,
    spec: &ClusterSpec,
    dir: &Path,
    progress: Progress,
) -> Result<Started, ClusterError> {
    let (etcd_program, api_server_program) = binaries::servers(spec, &progress).await?;
    let dir = dir.join("cluster");
    os::private_dir().recursive(true).create(&dir).map_err(ClusterError::io(format!("create {}", dir.display())))?;

    let etcd = servers::spawn_etcd(&etcd_program, address, &dir)?;
    let credentials = Credentials::issue(&dir)?;
    let watch_cache = watch_cache::works_with(servers::server(&etcd_program, &dir)).await;
    servers::wait_for_etcd(&etcd, address, &dir).await?;
    let storage = Storage { address, watch_cache };
    let api_server = tokio::select! {
        biased;
        status = etcd.exited() => return Err(etcd.death(status)),
        started = ApiServer::start(&api_server_program, storage, spec, &dir, &credentials) => started?,
    };

    let minor = version::minor(&api_server.version)?;
    if let Some(asked) = spec.version.clone().filter(|asked| version::minor(asked).ok() != Some(minor)) {
        return Err(ClusterError::WrongVersion { asked, found: api_server.version, path: api_server_program });
    }
    let cluster = Local {
        manager_program: controller_manager(spec, &api_server.version, &progress).await?,
        manager_flags: components::controller_manager(spec),
        manager: watch::Sender::new(None),
        stopped: Mutex::new(false),
        dir,
        credentials,
        etcd,
        api_server,
    };
    Ok(Started { cluster: Box::new(cluster), callback: Callback::loopback()? })
}

impl Local {
    /// The garbage collector looks for new kinds when it starts, and then only every 30 seconds.
    async fn restart_manager(&self) -> Result<(), ClusterError> {
        let stopped = self.stopped.lock().await;
        if *stopped {
            return Ok(());
        }
        if let Some(old) = self.manager.send_replace(None) {
            old.process.kill().await;
        }
        let proxy = HealthProxy::open(self.api_server.port, &self.credentials.serving).await?;
        let (program, flags) = (&self.manager_program, &self.manager_flags);
        let process = servers::spawn_controller_manager(program, flags, &self.dir, &self.credentials, proxy.port())?;
        self.manager.send_replace(Some(Arc::new(Manager { process, _proxy: proxy })));
        Ok(())
    }

    /// Resolves when a controller manager exits without having been replaced.
    async fn manager_death(&self) -> ClusterError {
        let mut managers = self.manager.subscribe();
        loop {
            let manager = managers.borrow_and_update().clone();
            let Some(manager) = manager else {
                let _ = managers.changed().await;
                continue;
            };
            tokio::select! {
                biased;
                _ = managers.changed() => {}
                status = manager.process.exited() => return manager.process.death(status),
            }
        }
    }
}

impl Cluster for Local {
    fn config(&self) -> kube::Config {
        self.api_server.config.clone()
    }

    fn kubeconfig(&self) -> &Path {
        &self.api_server.kubeconfig
    }

    fn backend(&self) -> Backend {
        Backend::Local
    }

    fn kinds_changed(&self) -> BoxFuture<'_, Result<(), ClusterError>> {
        self.restart_manager().boxed()
    }

    fn died(&self) -> BoxFuture<'_, ClusterError> {
        Box::pin(async {
            let death = tokio::select! {
                biased;
                status = self.etcd.exited() => {
                    // Without etcd it would hold each request for a minute.
                    self.api_server.process.kill().await;
                    self.etcd.death(status)
                }
                status = self.api_server.process.exited() => self.api_server.process.death(status),
                death = self.manager_death() => death,
            };
            let stopped = *self.stopped.lock().await;
            if stopped { std::future::pending().await } else { death }
        })
    }

    #[cfg(test)]
    fn pids(&self) -> Vec<(&'static str, u32)> {
        use self::package::{API_SERVER, CONTROLLER_MANAGER, ETCD};
        let manager = self.manager.borrow().as_ref().map(|manager| (CONTROLLER_MANAGER, manager.process.id()));
        [(ETCD, self.etcd.id()), (API_SERVER, self.api_server.process.id())].into_iter().chain(manager).collect()
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            *self.stopped.lock().await = true;
            let manager = self.manager.send_replace(None);
            let servers = [&self.api_server.process, &self.etcd];
            let all = manager.iter().map(|manager| &manager.process).chain(servers);
            futures::future::join_all(all.map(Process::kill).collect::<Vec<_>>()).await;
        })
    }
}
