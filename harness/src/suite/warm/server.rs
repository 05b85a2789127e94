//! How a program starts a copy of itself as a server, and what that copy does.

use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use super::error::{ServerError, SpawnError};
use super::listener::Listener;
use super::{ServerFiles, persistent, shared};
use crate::cluster::socket::detach;
use crate::report::{Exit, say, warn};
use crate::suite::{Interrupt, runtime};

/// Holds the `ServerConfig`. What the server starts has its clients' variables, so this goes no further.
const CONFIG_VARIABLE: &str = "TOWTANK_SERVE";
const LISTENING: &str = "listening";

#[derive(Serialize, Deserialize)]
pub(crate) struct ServerConfig {
    pub(crate) files: ServerFiles,
    /// It ends when it has had no client for this long.
    pub(crate) idle: Duration,
    /// All its clients are parts of one run. If not, each is a run of its own and waits its turn.
    pub(crate) shared: bool,
}

impl ServerConfig {
    /// Returns once the server listens. It holds none of our pipes, for which a test runner would wait.
    pub(super) fn spawn(&self) -> Result<(), SpawnError> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env(CONFIG_VARIABLE, serde_json::to_string(self).map_err(std::io::Error::from)?);
        detach(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(self.files.log().create()?));
        let mut child = command.spawn()?;
        // A test program may print before it comes to serve.
        let lines = child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines());
        let mut output = None;
        for line in lines {
            if output.insert(line?) == LISTENING {
                std::thread::spawn(move || child.wait());
                return Ok(());
            }
        }
        child.wait()?;
        Err(SpawnError::Exited { output, log: self.files.log().tail() })
    }

    async fn serve(self) -> Result<(), ServerError> {
        let (signal, listener) = (Interrupt::listen(), Listener::open(&self)?);
        say(LISTENING);
        let ((sender, requests), (open, closed)) = (mpsc::unbounded_channel(), oneshot::channel::<()>());
        let closed = Interrupt::at(closed);
        // A task of its own, so that clients are greeted while files are being read.
        let listener = tokio::spawn(async move {
            let _open = open;
            listener.accept_clients(sender, signal).await
        });
        if self.shared {
            shared::serve(requests, closed).await;
        } else {
            persistent::serve(requests, closed, &self.files).await;
        }
        // Only now does whoever asked for the end hear of it.
        drop(listener.await?);
        Ok(())
    }
}

/// If this process was started as a server, serves, and gives its exit code.
pub fn serve_if_asked() -> Option<ExitCode> {
    let config = crate::caller::text(CONFIG_VARIABLE)?;
    let serve = || runtime()?.block_on(serde_json::from_str::<ServerConfig>(&config)?.serve());
    Some(serve().inspect_err(|error| warn(error.to_string())).map_or(Exit::Environment, |()| Exit::Passed).into())
}
