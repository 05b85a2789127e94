//! Where each server's program comes from: envtest's variables first, then the pinned packages.

use std::path::PathBuf;

use super::cache;
use crate::{
    cluster::{
        ClusterError, Progress,
        files::path_in,
        releases::{self, Package, Release},
    },
    target::ClusterSpec,
};

pub(super) const ETCD: &str = "etcd";
pub(super) const API_SERVER: &str = "kube-apiserver";
pub(super) const CONTROLLER_MANAGER: &str = "kube-controller-manager";

const KUBECTL: &str = "kubectl";
const ASSETS: &str = "KUBEBUILDER_ASSETS";

/// Why no pinned program can be used.
#[derive(Debug, thiserror::Error)]
enum Unavailable {
    #[error("none is pinned for an API server as old as 1.{minor}")]
    TooOld { minor: u32 },
    #[error("the pinned one is for Linux on x86-64")]
    OtherPlatform,
    #[cfg(not(feature = "download"))]
    #[error("it is not cached and towtank was built without its `download` feature")]
    NotCached,
}

/// Whether the user supplies the API server, which may then be of any version.
pub(in crate::cluster) fn has_own_api_server() -> bool {
    path_in(&variable(API_SERVER)).or_else(|| path_in(ASSETS)).is_some()
}

pub(super) async fn etcd(progress: &Progress) -> Result<PathBuf, ClusterError> {
    match supplied(ETCD)? {
        Some(path) => Ok(path),
        None => pinned(ETCD, releases::ETCD, progress).await,
    }
}

pub(super) async fn api_server(spec: &ClusterSpec, progress: &Progress) -> Result<PathBuf, ClusterError> {
    if let Some(path) = supplied(API_SERVER)? {
        return Ok(path);
    }
    let release = Release::find(spec.version.as_deref())?;
    pinned(API_SERVER, release.server, progress).await
}

/// A controller manager for an API server of version `1.<minor>`.
pub(in crate::cluster) async fn controller_manager(minor: u32, progress: &Progress) -> Result<PathBuf, ClusterError> {
    match supplied(CONTROLLER_MANAGER) {
        Ok(Some(path)) => return Ok(path),
        Ok(None) => {}
        // envtest's folders have none.
        Err(ClusterError::MissingAsset { variable, .. }) if variable == ASSETS => {}
        Err(error) => return Err(error),
    }
    let too_old = || no_binary(CONTROLLER_MANAGER, Unavailable::TooOld { minor });
    pinned(CONTROLLER_MANAGER, Release::at_most(minor).ok_or_else(too_old)?.server, progress).await
}

pub(in crate::cluster) async fn kubectl(minor: u32, progress: &Progress) -> Result<Option<PathBuf>, ClusterError> {
    match (supplied(KUBECTL), Release::at_most(minor)) {
        (Ok(Some(path)), _) => Ok(Some(path)),
        (Err(ClusterError::MissingAsset { variable, path }), _) if variable != ASSETS => {
            Err(ClusterError::MissingAsset { variable, path })
        }
        (_, Some(release)) if releases::HAS_BINARIES && cfg!(feature = "download") => {
            pinned(KUBECTL, release.client, progress).await.map(Some)
        }
        _ => Ok(None),
    }
}

fn supplied(program: &str) -> Result<Option<PathBuf>, ClusterError> {
    let own = variable(program);
    let (variable, path) = match (path_in(&own), path_in(ASSETS)) {
        (Some(file), _) => (own, file),
        (None, Some(folder)) => (ASSETS.to_owned(), folder.join(program)),
        (None, None) => return Ok(None),
    };
    if path.is_file() { Ok(Some(path)) } else { Err(ClusterError::MissingAsset { variable, path }) }
}

async fn pinned(program: &'static str, package: Package, progress: &Progress) -> Result<PathBuf, ClusterError> {
    if !releases::HAS_BINARIES {
        return Err(no_binary(program, Unavailable::OtherPlatform));
    }
    let folder = cache::folder(package)?;
    if !cache::is_complete(&folder, package) {
        #[cfg(feature = "download")]
        super::download::fill(&folder, package, progress).await?;
        #[cfg(not(feature = "download"))]
        {
            let _ = progress;
            return Err(no_binary(program, Unavailable::NotCached));
        }
    }
    Ok(folder.join(program))
}

fn no_binary(program: &'static str, reason: Unavailable) -> ClusterError {
    ClusterError::NoBinary { program, variable: variable(program), source: reason.into() }
}

fn variable(program: &str) -> String {
    format!("TEST_ASSET_{}", program.to_uppercase().replace('-', "_"))
}
