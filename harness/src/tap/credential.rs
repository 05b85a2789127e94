//! The controller's way in. Each start gets its own, so that a process which outlives its stop, such as a daemon or a
//! container, cannot do the work of the next.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use http::HeaderValue;

use crate::cluster;

pub(crate) struct Credential {
    url: String,
    ca_pem: String,
    folder: PathBuf,
    issued: Mutex<Issued>,
}

#[derive(Default)]
struct Issued {
    count: usize,
    /// The value of the header that is accepted now.
    authorization: Option<String>,
}

impl Credential {
    pub(super) fn new(url: String, ca_pem: &str, folder: &Path) -> Self {
        Self { url, ca_pem: ca_pem.to_owned(), folder: folder.to_owned(), issued: Mutex::default() }
    }

    fn issued(&self) -> MutexGuard<'_, Issued> {
        self.issued.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Replaces the last one, and gives the kubeconfig. That is a new file, as a script reads it for every request.
    pub(crate) fn issue(&self) -> io::Result<PathBuf> {
        let (token, mut issued) = (cluster::random_token(), self.issued());
        *issued = Issued { count: issued.count + 1, authorization: Some(format!("Bearer {token}")) };
        let kubeconfig = self.folder.join(format!("controller-{}.kubeconfig", issued.count));
        cluster::write_kubeconfig(&kubeconfig, &self.url, &self.ca_pem, &token)?;
        Ok(kubeconfig)
    }

    pub(crate) fn revoke(&self) {
        self.issued().authorization = None;
    }

    pub(super) fn accepts(&self, given: &HeaderValue) -> bool {
        self.issued().authorization.as_ref().is_some_and(|accepted| given == accepted)
    }
}
