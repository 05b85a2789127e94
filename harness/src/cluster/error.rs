use std::{error::Error, io, path::PathBuf, time::Duration};

/// Why there is no cluster. Each message is complete: it has its cause, and what to do.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ClusterError {
    #[error("{0}")]
    Spec(String),

    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },

    #[error("cannot issue a certificate: {0}")]
    Certificate(String),

    #[error("cannot build a client for the cluster: {0}")]
    Client(String),

    #[error("{variable} points at {}, which is not a file: correct the variable, or unset it", path.display())]
    MissingAsset { variable: String, path: PathBuf },

    #[error(
        "there is no {program} to run, because {reason}: set {variable} to one, or KUBEBUILDER_ASSETS to a folder \
         that has it, or use `--backend k3s`"
    )]
    NoBinary { program: &'static str, variable: String, reason: String },

    #[error(
        "Kubernetes {asked} was asked for, but {} is {found}: ask for that version, or unset KUBEBUILDER_ASSETS and \
         TEST_ASSET_KUBE_APISERVER",
        path.display()
    )]
    WrongVersion { asked: String, found: String, path: PathBuf },

    #[cfg(feature = "download")]
    #[error(
        "cannot download {url}: {cause}\nnothing of it was kept; try again, set TOWTANK_MIRROR to a mirror of \
         conda-forge, or set KUBEBUILDER_ASSETS to a folder with the binaries"
    )]
    Download { url: String, cause: String },

    #[cfg(feature = "k3s")]
    #[error("cannot reach Docker: {0}\nstart it, point DOCKER_HOST at its socket, or use `--backend local` on Linux")]
    NoDocker(String),

    #[cfg(feature = "k3s")]
    #[error(
        "cannot pull {image}: {cause}\ncheck the name and your access to its registry, load it with `docker load`, \
         or name another image in TOWTANK_K3S_IMAGE"
    )]
    Pull { image: String, cause: String },

    #[cfg(feature = "k3s")]
    #[error("Docker cannot run {image}: {cause}")]
    Container { image: String, cause: String },

    #[error("cannot use context `{context}`: {cause}")]
    Context { context: String, cause: String },

    #[error("{name} exited by itself ({status}){}", ending(log))]
    Exited { name: String, status: String, log: String },

    #[error("{name} was not ready after {}s: {last}{}", waited.as_secs(), ending(log))]
    NotReady { name: String, waited: Duration, last: String, log: String },
}

impl ClusterError {
    /// For `map_err`: `action` follows "cannot".
    pub(super) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action: action.into(), cause }
    }
}

fn ending(log: &str) -> String {
    if log.trim().is_empty() { "; its log is empty".to_owned() } else { format!("; its log ends:\n{log}") }
}

/// An error with those of its causes that it does not already quote.
pub(super) fn with_causes(error: &dyn Error) -> String {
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
        let (cause, image, name) = (|| "<cause>".to_owned(), || "k3s:1".to_owned(), || "etcd".to_owned());
        let errors = [
            ClusterError::io("write /tmp/key")(io::Error::other(cause())),
            ClusterError::Certificate(cause()),
            ClusterError::Client(cause()),
            ClusterError::MissingAsset { variable: "TEST_ASSET_ETCD".into(), path: "/opt/etcd".into() },
            ClusterError::NoBinary { program: "etcd", variable: "TEST_ASSET_ETCD".into(), reason: cause() },
            ClusterError::WrongVersion { asked: "1.31".into(), found: "v1.34.3".into(), path: "/opt/server".into() },
            ClusterError::Download { url: "http://127.0.0.1/etcd.tar.bz2".into(), cause: cause() },
            ClusterError::NoDocker(cause()),
            ClusterError::Pull { image: image(), cause: cause() },
            ClusterError::Container { image: image(), cause: cause() },
            ClusterError::Context { context: "test".into(), cause: cause() },
            ClusterError::Exited { name: name(), status: "exit status: 1".into(), log: "one\ntwo".into() },
            crate::cluster::readiness::failure(&name(), cause(), String::new()),
        ];
        insta::assert_snapshot!(errors.map(|error| error.to_string()).join("\n\n"));
    }
}
