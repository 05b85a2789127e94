//! What can go wrong, at start and in a reconcile.

use std::{io, path::PathBuf};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error(transparent)]
    Kubeconfig(#[from] kube::config::InferConfigError),
    #[error("the CRD {0} is not installed")]
    MissingCrd(String),
    /// Retrying cannot help: another object has to change first, and its event starts the next pass.
    #[error("{0}")]
    Blocked(String),
    #[error("unexpected object: {0}")]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Patch(#[from] kube::core::admission::SerializePatchError),
    #[error("cannot write YAML: {0}")]
    Yaml(String),
    #[error("cannot write {path}: {source}")]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot read {path}: {source}")]
    Pem { path: PathBuf, source: rustls::pki_types::pem::Error },
    #[error("cannot use the serving certificate: {0}")]
    Tls(#[from] rustls::Error),
    #[error("cannot listen on port {port}: {source}")]
    Listen { port: u16, source: io::Error },
}
