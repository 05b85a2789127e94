//! How a program starts a copy of itself as a server, and what that copy does.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use super::door::Door;
use super::{Place, kept, shared};
use crate::cluster::socket::detach;
use crate::report::{Exit, say};
use crate::suite::{Interrupt, runtime};

/// Holds the charter. What the server starts has its clients' variables, so this goes no further.
const CHARTER: &str = "TOWTANK_SERVE";
const LISTENING: &str = "listening";

#[derive(Serialize, Deserialize)]
pub(crate) struct Charter {
    pub(crate) place: Place,
    /// It ends when it has had no client for this long.
    pub(crate) idle: Duration,
    /// All its clients are parts of one run. If not, each is a run of its own and waits its turn.
    pub(crate) shared: bool,
}

impl Charter {
    /// Returns once the server listens. It holds none of our pipes, for which a test runner would wait.
    pub(super) fn spawn(&self) -> io::Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env(CHARTER, serde_json::to_string(self)?);
        detach(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()));
        let mut child = command.spawn()?;
        // A test program may print before it comes to serve.
        let lines = child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines());
        let mut last = "its server ended at once".to_owned();
        for line in lines {
            last = line?;
            if last == LISTENING {
                std::thread::spawn(move || child.wait());
                return Ok(());
            }
        }
        child.wait()?;
        Err(io::Error::other(last))
    }

    async fn serve(self) -> io::Result<()> {
        let (signal, door) = (Interrupt::listen(), Door::open(&self)?);
        say(LISTENING);
        let ((visitors, visits), (open, closed)) = (mpsc::unbounded_channel(), oneshot::channel::<()>());
        let closed = Interrupt::at(closed);
        // A task of its own, so that clients are greeted while files are being read.
        let door = tokio::spawn(async move {
            let _open = open;
            door.admit(visitors, signal).await
        });
        if self.shared {
            shared::serve(visits, closed).await;
        } else {
            kept::serve(visits, closed, &self.place).await;
        }
        // Only now does whoever asked for the end hear of it.
        door.await.map(drop).map_err(io::Error::other)
    }
}

/// If this process was started as a server, serves, and gives its exit code.
pub fn serve_if_asked() -> Option<ExitCode> {
    let charter = crate::caller::text(CHARTER)?;
    let serve = || runtime()?.block_on(serde_json::from_str::<Charter>(&charter)?.serve());
    Some(serve().inspect_err(|error| say(error.to_string())).map_or(Exit::Environment, |()| Exit::Passed).into())
}
