//! Kubeconfig files, and the clients made from them.

use std::{io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::json;

use super::{ClusterError, error::with_causes, write_private};

/// Writes a private kubeconfig whose one context, `towtank`, uses a bearer token.
pub(crate) fn write_kubeconfig(
    path: impl AsRef<Path>,
    server_url: &str,
    ca_pem: &str,
    token: &str,
    namespace: Option<&str>,
) -> io::Result<()> {
    let cluster = json!({"server": server_url, "certificate-authority-data": BASE64_STANDARD.encode(ca_pem)});
    let mut config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "towtank",
        "contexts": [{"name": "towtank", "context": {"cluster": "towtank", "user": "towtank"}}],
        "clusters": [{"name": "towtank", "cluster": cluster}],
        "users": [{"name": "towtank", "user": {"token": token}}],
    });
    if let Some(namespace) = namespace {
        config["contexts"][0]["context"]["namespace"] = namespace.into();
    }
    write_private(path, serde_yaml::to_string(&config).map_err(io::Error::other)?)
}

/// The configuration for a kubeconfig's current context. `HTTPS_PROXY` is not used: kube would apply it even to loopback.
pub(crate) async fn load_config(path: &Path) -> Result<kube::Config, ClusterError> {
    let kubeconfig = Kubeconfig::read_from(path).map_err(ClusterError::client)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
        .await
        .map_err(ClusterError::client)?;
    config.proxy_url = None;
    config.default_retry = false;
    config.read_timeout = None;
    Ok(config)
}

pub(super) fn client(config: &kube::Config) -> Result<kube::Client, ClusterError> {
    kube::Client::try_from(config.clone()).map_err(ClusterError::client)
}

#[derive(Debug, thiserror::Error)]
pub(super) enum GetError {
    #[error("{0}")]
    Request(#[source] http::Error),
    #[error("GET {path}: {}", describe(source))]
    Failed { path: String, source: Box<kube::Error> },
}

fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("{} {}", status.code, status.message.trim()),
        error => with_causes(error),
    }
}

/// The body of a successful `GET`.
pub(super) async fn get(client: &kube::Client, path: &str) -> Result<String, GetError> {
    let request = http::Request::get(path).body(Vec::new()).map_err(GetError::Request)?;
    client.request_text(request).await.map_err(|error| GetError::Failed { path: path.to_owned(), source: error.into() })
}
