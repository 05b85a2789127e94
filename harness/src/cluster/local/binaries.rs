//! Where each server's program comes from: envtest's variables first, then the cache.

use std::path::PathBuf;

use super::{
    cache,
    package::{self, API_SERVER, CONTROLLER_MANAGER, ETCD, KUBECTL, Package, Server},
};
use crate::{
    cluster::{
        ClusterError, Progress, check,
        files::path_in,
        platform::Platform,
        version::{self, Version},
    },
    target::{Backend, ClusterSpec},
};

const ASSETS: &str = "KUBEBUILDER_ASSETS";

/// Why towtank cannot supply a program.
#[derive(Debug, thiserror::Error)]
enum Unavailable {
    #[error("none is published for {0}")]
    Platform(Platform),
    #[cfg(not(feature = "download"))]
    #[error("it is not cached and towtank was built without its `download` feature")]
    NotCached,
}

/// Whether the user supplies the API server, which may then be of any version.
pub(in crate::cluster) fn has_own_api_server() -> bool {
    path_in(&variable(API_SERVER)).or_else(|| path_in(ASSETS)).is_some()
}

/// The programs of etcd and the API server.
pub(super) async fn servers(spec: &ClusterSpec, progress: &Progress) -> Result<(PathBuf, PathBuf), ClusterError> {
    // Before anything is downloaded for a cluster that cannot be completed.
    require_controller_manager(Platform::here(), supplied_if_there(CONTROLLER_MANAGER)?.is_some())?;
    let server = server(spec, None)?;
    tokio::try_join!(supplied_or_ours(ETCD, &server, progress), supplied_or_ours(API_SERVER, &server, progress))
}

async fn supplied_or_ours(
    program: &'static str,
    server: &Server,
    progress: &Progress,
) -> Result<PathBuf, ClusterError> {
    match supplied(program)? {
        Some(path) => Ok(path),
        None => ours(program, server, progress).await,
    }
}

/// Without one, a check that an object is not collected would pass whatever the operator does.
fn require_controller_manager(platform: Platform, is_supplied: bool) -> Result<(), ClusterError> {
    if is_supplied || platform.has_controller_manager() {
        return Ok(());
    }
    Err(ClusterError::NoControllerManager(platform.to_string()))
}

/// A controller manager for the API server that `spec` started, and that reports the version `found`.
pub(crate) async fn controller_manager(
    spec: &ClusterSpec,
    found: &str,
    progress: &Progress,
) -> Result<PathBuf, ClusterError> {
    match supplied_if_there(CONTROLLER_MANAGER)? {
        Some(path) => Ok(path),
        None => ours(CONTROLLER_MANAGER, &server(spec, Some(found))?, progress).await,
    }
}

/// A kubectl, likewise. `None` where towtank has none, so that the one on the PATH has to do.
pub(crate) async fn kubectl(
    spec: &ClusterSpec,
    found: &str,
    progress: &Progress,
) -> Result<Option<PathBuf>, ClusterError> {
    let package = package::choose(KUBECTL, &server(spec, Some(found))?, Platform::here());
    match (supplied_if_there(KUBECTL)?, package) {
        (None, Some(package)) if cfg!(feature = "download") => cached(KUBECTL, package, None, progress).await.map(Some),
        (supplied, _) => Ok(supplied),
    }
}

fn server(spec: &ClusterSpec, found: Option<&str>) -> Result<Server, ClusterError> {
    let asked = spec.version.as_deref();
    if check::backend(spec) != Backend::Local || has_own_api_server() {
        return Ok(Server::Theirs { minor: found.or(asked).map_or(Ok(Version::DEFAULT.minor), version::minor)? });
    }
    let asked = Version::asked(asked)?;
    let release = found.and_then(|found| Version::parse(found).ok()).unwrap_or_else(|| asked.clone());
    Ok(Server::Ours { asked, release })
}

fn supplied(program: &str) -> Result<Option<PathBuf>, ClusterError> {
    let own = variable(program);
    let (variable, path) = match (path_in(&own), path_in(ASSETS)) {
        (Some(file), _) => (own, file),
        (None, Some(folder)) => (ASSETS.to_owned(), folder.join(Platform::here().file_name(program))),
        (None, None) => return Ok(None),
    };
    if path.is_file() { Ok(Some(path)) } else { Err(ClusterError::MissingAsset { variable, path }) }
}

/// For the programs that an envtest folder need not have.
fn supplied_if_there(program: &str) -> Result<Option<PathBuf>, ClusterError> {
    match supplied(program) {
        Err(ClusterError::MissingAsset { variable, .. }) if variable == ASSETS => Ok(None),
        other => other,
    }
}

async fn ours(program: &'static str, server: &Server, progress: &Progress) -> Result<PathBuf, ClusterError> {
    let platform = Platform::here();
    let package = package::choose(program, server, platform);
    let package = package.ok_or_else(|| no_binary(program, Unavailable::Platform(platform)))?;
    cached(program, package, package::substitute(program, server, platform), progress).await
}

/// A `substitute` that is in the cache is used without asking the network again.
async fn cached(
    program: &'static str,
    package: Package,
    substitute: Option<Package>,
    progress: &Progress,
) -> Result<PathBuf, ClusterError> {
    let platform = Platform::here();
    for package in std::iter::once(&package).chain(&substitute) {
        let folder = cache::folder(package, platform)?;
        if cache::is_complete(&folder, &package.files(platform)) {
            return Ok(folder.join(platform.file_name(program)));
        }
    }
    #[cfg(feature = "download")]
    return Ok(super::download::fill(package, substitute, platform, progress).await?.join(platform.file_name(program)));
    #[cfg(not(feature = "download"))]
    {
        let _ = progress;
        Err(no_binary(program, Unavailable::NotCached))
    }
}

fn no_binary(program: &'static str, reason: Unavailable) -> ClusterError {
    ClusterError::NoBinary { program, variable: variable(program), source: reason.into() }
}

fn variable(program: &str) -> String {
    format!("TEST_ASSET_{}", program.to_uppercase().replace('-', "_"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("linux", "s390x", false, true)]
    #[case("darwin", "arm64", false, true)]
    #[case("darwin", "amd64", false, false)]
    #[case("windows", "amd64", false, false)]
    #[case("windows", "amd64", true, true)]
    fn no_cluster_starts_without_a_controller_manager(
        #[case] os: &'static str,
        #[case] arch: &'static str,
        #[case] is_supplied: bool,
        #[case] starts: bool,
    ) {
        assert_eq!(require_controller_manager(Platform { os, arch }, is_supplied).is_ok(), starts);
    }
}
