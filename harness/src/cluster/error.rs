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
