//! What can be found wrong with a cluster's description before anything starts.

use super::{
    platform::Platform,
    version::{self, OLDEST, Version},
};
use crate::target::{Backend, ClusterSpec};

#[derive(Debug, thiserror::Error)]
pub(crate) enum SpecError {
    #[error("this build has no k3s backend: enable towtank's `k3s` feature, or choose another backend")]
    NoK3s,
    #[error("`cluster.agent` needs a kubelet, which the local backend does not have: use `--backend k3s`")]
    LocalAgent,
    #[error("workloads cannot be simulated beside the real kubelet of `cluster.agent`: choose one")]
    SimulatedBesideAgent,
    #[error("`cluster.hostCgroups` is for the kubelet: set `cluster.agent: true` too, or remove it")]
    CgroupsWithoutAgent,
    #[error("API server argument `{0}` is not one flag: write it as `--name=value`")]
    NotOneFlag(String),
    #[error(
        "the existing backend never uses the current context, so that nobody tests on production by accident: \
         name one with `--context`"
    )]
    NoContext,
    #[error("{0} cannot be set on an existing cluster: remove them from the target, or use `local` or `k3s`")]
    NotOnExisting(&'static str),
    #[error("Kubernetes {0} is too old: towtank needs 1.{OLDEST} or newer")]
    TooOld(String),
    #[cfg(feature = "k3s")]
    #[error(
        "towtank knows no k3s image for Kubernetes {0}: name a patch release such as `{0}.1`, or set `cluster.image`"
    )]
    NoK3sTag(String),
    #[error("`{0}` is not a Kubernetes version such as `1.34` or `1.34.3`")]
    InvalidVersion(String),
}

/// The backend that `spec` comes to on this machine.
pub(super) fn backend(spec: &ClusterSpec) -> Backend {
    match spec.backend {
        Backend::Auto if Platform::here().has_controller_manager() && !spec.agent => Backend::Local,
        Backend::Auto => Backend::K3s,
        chosen => chosen,
    }
}

/// Says what is wrong with `spec`.
///
/// `image` and `context` only say where their own backend finds its cluster, so that one target serves every backend.
pub(crate) fn check(spec: &ClusterSpec) -> Result<(), SpecError> {
    let backend = backend(spec);
    if spec.agent && backend == Backend::Local {
        return Err(SpecError::LocalAgent);
    }
    if spec.agent && spec.simulated_workloads {
        return Err(SpecError::SimulatedBesideAgent);
    }
    if spec.host_cgroups && !spec.agent {
        return Err(SpecError::CgroupsWithoutAgent);
    }
    if let Some(arg) = spec.api_server_args.iter().find(|arg| !is_flag(arg)) {
        return Err(SpecError::NotOneFlag(arg.clone()));
    }
    match backend {
        Backend::Existing => check_existing(spec),
        Backend::K3s if !cfg!(feature = "k3s") => Err(SpecError::NoK3s),
        #[cfg(feature = "k3s")]
        Backend::K3s if spec.image.is_none() => super::k3s::tag(spec.version.as_deref()).map(drop),
        Backend::K3s => Ok(()),
        Backend::Auto | Backend::Local if super::local::has_own_api_server() => {
            spec.version.as_deref().map_or(Ok(()), |version| version::minor(version).map(drop))
        }
        Backend::Auto | Backend::Local => Version::asked(spec.version.as_deref()).map(drop),
    }
}

fn is_flag(arg: &str) -> bool {
    let name = arg.split('=').next().and_then(|flag| flag.strip_prefix("--"));
    name.is_some_and(|name| !name.is_empty() && !name.contains(char::is_whitespace))
}

fn check_existing(spec: &ClusterSpec) -> Result<(), SpecError> {
    if spec.context.as_deref().is_none_or(str::is_empty) {
        return Err(SpecError::NoContext);
    }
    let ours_only = [
        (!spec.api_server_args.is_empty(), "API server arguments"),
        (!spec.feature_gates.is_empty(), "feature gates"),
        (spec.simulated_workloads, "simulated workloads"),
    ];
    match ours_only.iter().find(|(set, _)| *set) {
        Some((_, what)) => Err(SpecError::NotOnExisting(what)),
        None => Ok(()),
    }
}

#[cfg(all(test, feature = "k3s"))]
mod tests {
    use super::*;

    fn spec(backend: Backend, change: fn(&mut ClusterSpec)) -> ClusterSpec {
        let mut spec = ClusterSpec { backend, context: Some("test".into()), ..ClusterSpec::default() };
        change(&mut spec);
        spec
    }

    #[test]
    fn says_what_cannot_be_honoured() {
        let wrong = [
            spec(Backend::K3s, |spec| spec.version = Some("1.3".into())),
            spec(Backend::K3s, |spec| spec.version = Some("1.99".into())),
            spec(Backend::Local, |spec| spec.version = Some("newest".into())),
            spec(Backend::Local, |spec| spec.agent = true),
            spec(Backend::K3s, |spec| (spec.agent, spec.simulated_workloads) = (true, true)),
            spec(Backend::K3s, |spec| spec.host_cgroups = true),
            spec(Backend::Local, |spec| spec.api_server_args = vec!["--v 2".into()]),
            spec(Backend::Local, |spec| spec.api_server_args = vec!["v=2".into()]),
            spec(Backend::Existing, |spec| spec.context = None),
            spec(Backend::Existing, |spec| spec.api_server_args = vec!["--v=2".into()]),
            spec(Backend::Existing, |spec| spec.feature_gates = [("A".into(), true)].into()),
            spec(Backend::Existing, |spec| spec.simulated_workloads = true),
        ];
        insta::assert_snapshot!(wrong.map(|spec| check(&spec).unwrap_err().to_string()).join("\n"));
    }

    #[test]
    fn one_target_serves_every_backend() {
        for backend in [Backend::Auto, Backend::Local, Backend::K3s, Backend::Existing] {
            let spec = spec(backend, |spec| (spec.version, spec.image) = (Some("v1.31".into()), Some("mine".into())));
            check(&spec).unwrap();
        }
    }

    #[test]
    fn an_agent_makes_auto_k3s() {
        assert_eq!(backend(&spec(Backend::Auto, |spec| spec.agent = true)), Backend::K3s);
    }
}
