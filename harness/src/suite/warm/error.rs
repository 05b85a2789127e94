//! What goes wrong between a client and its server.

use std::io;
use std::path::PathBuf;

use super::log::LogTail;
use crate::environment::StartError;
use crate::yaml::InputError;

/// Why a client could not start a server.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SpawnError {
    #[error("{0}")]
    Io(#[from] io::Error),
    /// With the last line of its standard output, if it wrote any.
    #[error("{}{log}", .output.as_deref().unwrap_or("its background process ended at once"))]
    Exited { output: Option<String>, log: LogTail },
    #[error("its background process does not answer{0}")]
    NoAnswer(LogTail),
}

/// Why a client did not get all that it asked for.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ClientError {
    #[error("the environment that the tests share could not be started: {0}")]
    Spawn(#[from] SpawnError),
    #[error("the process that keeps the cluster could not be reached: {0}{1}")]
    Unreachable(#[source] io::Error, LogTail),
    #[error("{0}{1}")]
    NotSent(#[source] io::Error, LogTail),
    #[error("the process that keeps the cluster ended before this test did{0}")]
    EndedDuringRun(LogTail),
    #[error("the process that keeps the cluster has ended{1}")]
    Ended(#[source] Option<io::Error>, LogTail),
    /// Only the text of a `RequestError` crosses the socket.
    #[error("{0}")]
    Refused(String),
    #[error("interrupted")]
    Interrupted,
}

/// Why a server could not serve at all.
#[derive(Debug, thiserror::Error)]
pub(super) enum ServerError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    Config(#[from] serde_json::Error),
    #[error("cannot listen in {}: {source}", .dir.display())]
    Listen { dir: PathBuf, source: io::Error },
    #[error("{0}")]
    Task(#[from] tokio::task::JoinError),
}

/// Why a server does not carry out a request.
#[derive(Debug, thiserror::Error)]
pub(super) enum RequestError {
    #[error("the current folder cannot be entered: {0}")]
    CurrentDir(#[source] io::Error),
    #[error("{0}")]
    Input(#[from] InputError),
    #[error("the suite no longer has the test `{0}`")]
    NoSuchTest(String),
    #[error("{0}")]
    Start(#[from] StartError),
    #[error("the warm cluster is not running")]
    NotUp,
    #[error("{0}")]
    Outdated(&'static str),
    #[error("{0}")]
    Reset(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The cluster failed while a client had it to itself.
    #[error("{0}")]
    ClusterFailed(String),
}
