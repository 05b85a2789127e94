//! How a controller can fail to start, or to keep running.

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::Ending;
use crate::api::ApiError;
use crate::cluster::pod_folder::PodFolderError;
use crate::ledger::Trouble;
use crate::probe::NoEvidence;

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum ControllerError {
    #[error("the build `{command}` failed: {cause}")]
    Build { command: String, cause: String },
    #[error("the controller could not be started: {0}")]
    Launch(#[source] Arc<dyn Error + Send + Sync>),
    #[error("the controller could not be started: {}: {source}", path.display())]
    File { path: PathBuf, source: Arc<io::Error> },
    #[error("the controller could not be started: its command is empty")]
    NoCommand,
    #[error(
        "`inCluster` needs /var/run/secrets, but {0}. Allow user namespaces (on Ubuntu: `sysctl \
         kernel.apparmor_restrict_unprivileged_userns=0`; in a container: `--security-opt seccomp=unconfined \
         --security-opt apparmor=unconfined`), or take `inCluster` out of the target, turn leader election off and \
         let the operator read KUBECONFIG"
    )]
    NoPodFolder(#[source] Arc<PodFolderError>),
    #[error(
        "the controller cannot have a virtual clock: {0}. Take `clock` out of the target; or, for a system that has \
         none, write `clock: virtual-or-skip`"
    )]
    NoClock(#[source] Arc<towtank_clock::Error>),
    #[error("the controller cannot have a virtual clock, as {0}")]
    ClockOutOfReach(#[source] NoEvidence),
    #[error("the controller exited by itself ({status}){}", with_log(.log))]
    Exited { status: Ending, log: String },
    #[error(
        "the controller has closed all of its watches and opens none, but `command` still runs; \
         a script must exit when the operator does{}",
        with_log(.log)
    )]
    Deserted { log: String },
    #[error(
        "the last controller was killed, but its webhook port {0} is still served; \
         `command` must not leave a daemon or a container behind"
    )]
    Survived(u16),
    #[error("the controller did not become ready: {why}{}", with_log(.log))]
    NotReady {
        #[source]
        why: NotReady,
        log: String,
    },
    #[error("{name}: {source}")]
    Named { name: String, source: Box<Self> },
}

/// What a controller never did.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum NotReady {
    #[error("the APIService {name} is not served on `webhook.port`, or on `ports.apiService` if it uses that: {why}")]
    NoApiService { name: String, why: String },
    #[error("`ready.http` is not a URL: {0}")]
    Url(#[source] Arc<http::uri::InvalidUri>),
    #[error(transparent)]
    Client(#[from] ApiError),
    #[error("{0} never answered with success")]
    Unhealthy(String),
    #[error("it never opened a watch with the client that it was given")]
    ClientUnused,
    #[error("it never opened a watch; if it needs none, give it `ready: {{http: URL}}`")]
    NoWatch,
    #[error("nothing answers on its webhook port {0} with the certificate in `webhook.certDir`")]
    NoWebhookServer(u16),
    #[error("it answers 404 at {0}, where an installed webhook points")]
    NoWebhook(String),
    #[error(transparent)]
    Trouble(#[from] Trouble),
}

impl ControllerError {
    pub(super) fn launch<E: Error + Send + Sync + 'static>(error: E) -> Self {
        Self::Launch(Arc::new(error))
    }

    /// Says which controller it is about, if they have names.
    pub(crate) fn of(self, name: Option<&str>) -> Self {
        match name {
            Some(name) => Self::Named { name: name.to_owned(), source: self.into() },
            None => self,
        }
    }

    pub(crate) fn is_survivor(&self) -> bool {
        match self {
            Self::Named { source, .. } => source.is_survivor(),
            error => matches!(error, Self::Survived(_)),
        }
    }

    /// What it quotes from the controller or the API server.
    pub(crate) fn quotes_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::NotReady { why: NotReady::Trouble(trouble), log } => vec![trouble.message_mut(), log],
            Self::Exited { log, .. } | Self::NotReady { log, .. } | Self::Deserted { log } => vec![log],
            Self::Named { source, .. } => source.quotes_mut(),
            _ => Vec::new(),
        }
    }
}

pub(crate) fn with_log(log: &str) -> String {
    if log.trim().is_empty() {
        "; its log is empty".to_owned()
    } else {
        format!("; the end of its log:\n{}", log.trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_that_may_hold_a_secret_can_be_rewritten() {
        let why = Trouble::Webhook("refused hunter2".to_owned()).into();
        let mut error = ControllerError::NotReady { why, log: "read hunter2".to_owned() }.of(Some("core"));
        error.quotes_mut().into_iter().for_each(|text| *text = text.replace("hunter2", "it"));
        assert_eq!(
            error.to_string(),
            "core: the controller did not become ready: refused it; the end of its log:\nread it"
        );
    }
}
