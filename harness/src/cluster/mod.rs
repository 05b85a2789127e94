//! A Kubernetes API to test against, and the processes, certificates and files that it takes to run one.

mod callback;
mod certificates;
mod check;
mod components;
mod error;
mod existing;
mod files;
#[cfg(feature = "k3s")]
mod k3s;
mod kubeconfig;
mod local;
mod os;
mod platform;
mod ports;
mod process;
mod readiness;
mod version;

use std::{path::Path, sync::Arc};

use futures::future::BoxFuture;

pub(crate) use self::{
    callback::Callback,
    certificates::{Authority, KeyPair, install_crypto_provider, random_token},
    check::check,
    error::{ClusterError, with_causes},
    files::{WorkDir, cache_dir, write_private},
    kubeconfig::{load_config, write_kubeconfig},
    local::{controller_manager, kubectl},
    os::{FolderGuard, REPLACES_RUNNING_PROGRAMS, foreground, pod_folder, socket, stop_requested},
    ports::{forward_to_port, free_port, next_connection},
    process::{Process, Wait, log_tail, run_to_end},
    version::version_to_repeat,
};
use crate::target::{Backend, ClusterSpec};

/// A running cluster. Dropping it ends whatever was started for it.
pub(crate) trait Cluster: Send + Sync {
    /// An administrator's client configuration, without retries or a read timeout.
    fn config(&self) -> kube::Config;

    /// An administrator's kubeconfig, private to the user.
    fn kubeconfig(&self) -> &Path;

    /// Which backend this is; never `Auto`.
    fn backend(&self) -> Backend;

    /// Whether the cluster ends with the run, so that what is left in it does not matter.
    fn is_throwaway(&self) -> bool {
        self.backend() != Backend::Existing
    }

    /// Has garbage collection take up the kinds now in discovery. It may not have begun yet on return.
    fn kinds_changed(&self) -> BoxFuture<'_, Result<(), ClusterError>>;

    /// Resolves when a server exits by itself.
    fn died(&self) -> BoxFuture<'_, ClusterError>;

    /// The servers that run as child processes, by name.
    #[cfg(test)]
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "its tests read /proc"))]
    fn pids(&self) -> Vec<(&'static str, u32)> {
        Vec::new()
    }

    /// Kills the servers: they have nothing to save.
    fn stop(&self) -> BoxFuture<'_, ()>;
}

/// A cluster, and the way back from it.
pub(crate) struct Started {
    pub(crate) cluster: Box<dyn Cluster>,
    pub(crate) callback: Callback,
}

/// News of a start in progress.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) enum Update {
    Phase(String),
    /// How far it has got, in bytes.
    Download {
        name: String,
        done: u64,
        total: Option<u64>,
    },
    Note(String),
}

pub(crate) type Progress = Arc<dyn Fn(Update) + Send + Sync>;

/// Starts a cluster with its files in `dir`, and returns as soon as an administrator can write to it.
///
/// Dropping the future ends what it has started.
pub(crate) async fn start(spec: &ClusterSpec, dir: &Path, progress: Progress) -> Result<Started, ClusterError> {
    install_crypto_provider();
    check(spec)?;
    match check::backend(spec) {
        Backend::Auto | Backend::Local => local::start(spec, dir, progress).await,
        Backend::Existing => existing::connect(spec.context.as_deref().unwrap_or_default(), dir).await,
        #[cfg(feature = "k3s")]
        Backend::K3s => k3s::start(spec, dir).await,
        #[cfg(not(feature = "k3s"))]
        Backend::K3s => Err(check::SpecError::NoK3s.into()),
    }
}
