//! The controller's way in. Each start gets its own, so that a process which outlives its stop, such as a daemon or a
//! container, cannot do the work of the next.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::HeaderValue;
use serde_json::{Value, json};

use crate::cluster;

pub(crate) struct Credential {
    pub(crate) address: SocketAddr,
    ca_pem: String,
    folder: PathBuf,
    issued: Mutex<Issued>,
}

#[derive(Default)]
struct Issued {
    tokens: Vec<String>,
    /// Whether the last of them is still accepted.
    valid: bool,
}

/// Whose token a request bears.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    Controller,
    /// One that the controller has from elsewhere, as from a TokenRequest. The API server judges it.
    Other,
}

impl Credential {
    pub(super) fn new(address: SocketAddr, ca_pem: &str, folder: &Path) -> Self {
        Self { address, ca_pem: ca_pem.to_owned(), folder: folder.to_owned(), issued: Mutex::default() }
    }

    fn issued(&self) -> MutexGuard<'_, Issued> {
        self.issued.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Replaces the last one, and gives the kubeconfig and its token. That is a new file, as a script reads it for
    /// every request. With `pod`, a namespace and an account, both look like a Pod's.
    pub(crate) fn issue(&self, pod: Option<(&str, &str)>) -> io::Result<(PathBuf, String)> {
        let (token, mut issued) = (pod.map_or_else(cluster::random_token, account_token), self.issued());
        issued.tokens.push(token.clone());
        issued.valid = true;
        let kubeconfig = self.folder.join(format!("controller-{}.kubeconfig", issued.tokens.len()));
        let (url, namespace) = (format!("https://{}", self.address), pod.map(|(namespace, _)| namespace));
        cluster::write_kubeconfig(&kubeconfig, &url, &self.ca_pem, &token, namespace)?;
        Ok((kubeconfig, token))
    }

    pub(crate) fn revoke(&self) {
        self.issued().valid = false;
    }

    /// `None` for a token that has been revoked, and for any while no controller runs.
    pub(super) fn caller(&self, authorization: &HeaderValue) -> Option<Caller> {
        let (scheme, token) = authorization.to_str().ok()?.trim().split_once(' ')?;
        let issued = self.issued();
        let caller = match issued.tokens.iter().rev().position(|one| one == token) {
            Some(0) => Caller::Controller,
            Some(_) => return None,
            None => Caller::Other,
        };
        (issued.valid && scheme.eq_ignore_ascii_case("bearer")).then_some(caller)
    }
}

/// Operators read their own name from their token. Only the tap can verify this one.
fn account_token((namespace, name): (&str, &str)) -> String {
    let part = |json: Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
    let claims = json!({"iss": "towtank", "sub": format!("system:serviceaccount:{namespace}:{name}"),
        "kubernetes.io": {"namespace": namespace, "serviceaccount": {"name": name}}});
    format!("{}.{}.{}", part(json!({"alg": "RS256"})), part(claims), cluster::random_token())
}
