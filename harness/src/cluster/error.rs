use std::{error::Error, io, path::PathBuf, time::Duration};

use super::check::SpecError;

/// An error of a library, or one that only a single backend knows.
pub(crate) type Cause = Box<dyn Error + Send + Sync>;

/// Why there is no cluster. Each message is complete: it has its cause, and what to do.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ClusterError {
    #[error(transparent)]
    Spec(#[from] SpecError),

    #[error("TOWTANK_CALLBACK_HOST is `{0}`: give a host name or an IPv4 address, without a scheme or a port")]
    CallbackHost(String),

    #[error("this user has no cache folder: set TOWTANK_CACHE_DIR")]
    NoCacheFolder,

    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },

    #[error("cannot issue a certificate: {0}")]
    Certificate(#[source] Cause),

    #[error("cannot build a client for the cluster: {}", with_causes(.0.as_ref()))]
    Client(#[source] Cause),

    #[error("{variable} points at {}, which is not a file: correct the variable, or unset it", path.display())]
    MissingAsset { variable: String, path: PathBuf },

    #[error(
        "there is no {program} to run, because {source}: set {variable} to one, or KUBEBUILDER_ASSETS to a folder \
         that has it, or use `--backend k3s`"
    )]
    NoBinary { program: &'static str, variable: String, source: Cause },

    #[error(
        "nobody publishes kube-controller-manager for {0}, and the local backend does not start without it: there \
         would be no garbage collection, namespace deletion, default service accounts, token Secrets, role \
         aggregation, release of deleted volumes or workload controllers, so a test could pass wrongly\nuse \
         `--backend k3s`, or set TEST_ASSET_KUBE_CONTROLLER_MANAGER to a build of your own"
    )]
    NoControllerManager(String),

    #[error(
        "Kubernetes {asked} was asked for, but {} is {found}: ask for that version, or unset KUBEBUILDER_ASSETS and \
         TEST_ASSET_KUBE_APISERVER",
        path.display()
    )]
    WrongVersion { asked: String, found: String, path: PathBuf },

    #[cfg(feature = "download")]
    #[error("{0}")]
    Channel(#[source] rattler_conda_types::ParseChannelError),

    #[cfg(feature = "download")]
    #[error(
        "cannot download {url}: {source}\nnothing of it was kept; try again, set {mirror} to a mirror of that site, \
         or set KUBEBUILDER_ASSETS to a folder with the binaries"
    )]
    Download { url: String, mirror: &'static str, source: Cause },

    #[cfg(feature = "download")]
    #[error(
        "found no {what}: {detail}\nask for another version, supply the binaries in KUBEBUILDER_ASSETS, or use \
         `--backend k3s`"
    )]
    NotPublished { what: String, detail: String },

    #[cfg(feature = "k3s")]
    #[error(
        "cannot reach Docker: {}\nstart it, point DOCKER_HOST at its socket, or use `--backend local`",
        with_causes(.0.as_ref())
    )]
    NoDocker(#[source] Cause),

    #[cfg(feature = "k3s")]
    #[error(
        "DOCKER_HOST names another machine, {0}, and k3s's API is published only on the daemon's loopback: \
         use a daemon on this machine, or `--backend local`"
    )]
    RemoteDocker(String),

    #[cfg(feature = "k3s")]
    #[error(
        "cannot pull {image}: {}\ncheck the name and your access to its registry, load it with `docker load`, \
         or name another image in TOWTANK_K3S_IMAGE",
        with_causes(source.as_ref())
    )]
    Pull { image: String, source: Cause },

    #[cfg(feature = "k3s")]
    #[error("Docker cannot run {image}: {}", with_causes(source.as_ref()))]
    Container { image: String, source: Cause },

    #[error("cannot use context `{context}`: {source}")]
    Context { context: String, source: Cause },

    #[error("{name} exited by itself ({status}){}", ending(log))]
    Exited { name: String, status: String, log: String },

    #[error("{name} was not ready after {}s: {source}{}", waited.as_secs(), ending(log))]
    NotReady { name: String, waited: Duration, source: Cause, log: String },
}

impl ClusterError {
    /// For `map_err`: `action` follows "cannot".
    pub(super) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action: action.into(), source }
    }

    pub(super) fn client(error: impl Into<Cause>) -> Self {
        Self::Client(error.into())
    }

    #[cfg(feature = "k3s")]
    pub(super) fn no_docker(error: impl Into<Cause>) -> Self {
        Self::NoDocker(error.into())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no answer in {}s", .0.as_secs())]
pub(super) struct TimedOut(pub(super) Duration);

fn ending(log: &str) -> String {
    if log.trim().is_empty() { "; its log is empty".to_owned() } else { format!("; its log ends:\n{log}") }
}

/// An error with those of its causes that it does not already quote.
pub(crate) fn with_causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

#[cfg(all(test, feature = "download", feature = "k3s"))]
mod tests {
    use super::*;

    #[test]
    fn each_message_has_its_cause_and_what_to_do() {
        let (cause, image, name) = (|| Cause::from("<cause>"), || "k3s:1".to_owned(), || "etcd".to_owned());
        let errors = [
            ClusterError::io("write /tmp/key")(io::Error::other(cause())),
            ClusterError::Certificate(cause()),
            ClusterError::Client(cause()),
            ClusterError::MissingAsset { variable: "TEST_ASSET_ETCD".into(), path: "/opt/etcd".into() },
            ClusterError::NoBinary { program: "etcd", variable: "TEST_ASSET_ETCD".into(), source: cause() },
            ClusterError::WrongVersion { asked: "1.31".into(), found: "v1.34.3".into(), path: "/opt/server".into() },
            ClusterError::Download {
                url: "http://127.0.0.1/etcd.tar.bz2".into(),
                mirror: "TOWTANK_MIRROR",
                source: cause(),
            },
            ClusterError::NotPublished { what: "<program>".into(), detail: "<detail>".into() },
            ClusterError::NoControllerManager("windows-amd64".into()),
            ClusterError::NoDocker(cause()),
            ClusterError::Pull { image: image(), source: cause() },
            ClusterError::Container { image: image(), source: cause() },
            ClusterError::Context { context: "test".into(), source: cause() },
            ClusterError::Exited { name: name(), status: "exit status: 1".into(), log: "one\ntwo".into() },
            crate::cluster::readiness::failure(&name(), cause(), String::new()),
        ];
        insta::assert_snapshot!(errors.map(|error| error.to_string()).join("\n\n"));
    }
}
