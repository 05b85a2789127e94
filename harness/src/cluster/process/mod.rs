//! Child processes that cannot outlive us.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Output, Stdio},
    sync::Arc,
    thread,
    time::Duration,
};

use tokio::{
    sync::{mpsc, watch},
    time::{Instant, timeout_at},
};

use super::{ClusterError, error::Cause, os, readiness};

/// How much of a log's end is read for its last lines.
const TAIL_BYTES: u64 = 256 * 1024;
const DAEMON_PATIENCE: Duration = Duration::from_secs(2);
/// The lines of a server's log that an error quotes.
pub(super) const LOG_LINES: usize = 20;

/// A program and everything that it starts. They are killed on drop, when the program exits, and when we die.
#[derive(Debug)]
pub(crate) struct Process {
    label: String,
    child: Supervised,
    log: PathBuf,
    /// Where this process's output begins: earlier ones may have used the same log.
    log_start: u64,
}

impl Process {
    /// Starts `command` with its output appended to `log`.
    pub(crate) fn spawn(label: &str, command: Command, log: &Path) -> io::Result<Self> {
        Self::spawn_by(label, command, log, start_plainly)
    }

    /// `start` starts the command. It gives the process id, and what waits for the end.
    pub(crate) fn spawn_by<E: From<io::Error>>(
        label: &str,
        mut command: Command,
        log: &Path,
        start: impl FnOnce(Command) -> Result<(u32, Wait), E>,
    ) -> Result<Self, E> {
        let output = os::private_file().append(true).open(log)?;
        let log_start = output.metadata()?.len();
        command.stdout(output.try_clone()?).stderr(output);
        Ok(Self { label: label.to_owned(), child: Supervised::spawn(command, start)?, log: log.to_owned(), log_start })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id
    }

    /// Resolves once the program has exited and what it started is gone.
    pub(crate) fn exited(&self) -> impl Future<Output = ExitStatus> + Send + use<> {
        self.child.exited()
    }

    #[cfg(test)]
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "its tests read /proc"))]
    pub(crate) fn has_exited(&self) -> bool {
        self.child.status.borrow().is_some()
    }

    pub(crate) async fn kill(&self) {
        self.child.group.kill();
        self.exited().await;
    }

    /// The last `lines` lines that this process wrote.
    pub(crate) fn log_tail(&self, lines: usize) -> String {
        log_tail(&self.log, self.log_start, lines)
    }

    /// The error for a server that has exited by itself.
    pub(super) fn death(&self, status: ExitStatus) -> ClusterError {
        ClusterError::Exited { name: self.label.clone(), status: status.to_string(), log: self.log_tail(LOG_LINES) }
    }

    pub(super) fn not_ready(&self, last: Cause) -> ClusterError {
        readiness::failure(&self.label, last, self.log_tail(LOG_LINES))
    }
}

/// The last `lines` lines of a log, looking no further back than byte `start`.
pub(crate) fn log_tail(log: &Path, start: u64, lines: usize) -> String {
    let read = || {
        let mut file = File::open(log)?;
        let from = start.max(file.metadata()?.len().saturating_sub(TAIL_BYTES));
        file.seek(SeekFrom::Start(from))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().unwrap_or_else(|error| format!("(cannot read {}: {error})", log.display()).into_bytes());
    let text = String::from_utf8_lossy(&bytes);
    let all: Vec<_> = text.lines().collect();
    all[all.len().saturating_sub(lines)..].join("\n")
}

/// Runs `command` and collects its output. Dropping the future kills it and what it started.
pub(crate) async fn run_to_end(mut command: Command) -> io::Result<Output> {
    let ((stdout, stdout_end), (stderr, stderr_end)) = (Capture::start()?, Capture::start()?);
    command.stdout(stdout_end).stderr(stderr_end);
    let child = Supervised::spawn(command, start_plainly)?;
    let status = child.exited().await;
    let (stdout, stderr) = tokio::join!(stdout.finish(), stderr.finish());
    Ok(Output { status, stdout, stderr })
}

/// What is written to a pipe.
struct Capture(mpsc::UnboundedReceiver<Vec<u8>>);

impl Capture {
    fn start() -> io::Result<(Self, io::PipeWriter)> {
        let (mut reader, writer) = io::pipe()?;
        let (chunks, received) = mpsc::unbounded_channel();
        thread::Builder::new().name("towtank-output".to_owned()).spawn(move || {
            let mut chunk = vec![0; 64 * 1024];
            loop {
                match reader.read(&mut chunk) {
                    Ok(read @ 1..) if chunks.send(chunk[..read].to_vec()).is_ok() => {}
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    _ => return,
                }
            }
        })?;
        Ok((Self(received), writer))
    }

    /// Called once the program has exited. Only a daemon that it left can still hold the pipe open.
    async fn finish(mut self) -> Vec<u8> {
        let deadline = Instant::now() + DAEMON_PATIENCE;
        let mut bytes = Vec::new();
        while let Ok(Some(chunk)) = timeout_at(deadline, self.0.recv()).await {
            bytes.extend(chunk);
        }
        bytes
    }
}

/// Blocks until a child has ended. `None` if it has no status.
pub(crate) type Wait = Box<dyn FnOnce() -> Option<ExitStatus> + Send>;

fn start_plainly(mut command: Command) -> io::Result<(u32, Wait)> {
    let mut child = command.spawn()?;
    Ok((child.id(), Box::new(move || child.wait().ok())))
}

/// A child with a thread that waits for it, so that it needs no particular runtime.
#[derive(Debug)]
struct Supervised {
    id: u32,
    group: Arc<os::ProcessGroup>,
    status: watch::Receiver<Option<ExitStatus>>,
}

impl Supervised {
    fn spawn<E: From<io::Error>>(
        mut command: Command,
        start: impl FnOnce(Command) -> Result<(u32, Wait), E>,
    ) -> Result<Self, E> {
        command.stdin(Stdio::null());
        let (id, wait, group) = os::ProcessGroup::spawn(command, start)?;
        let (report, status) = watch::channel(None);
        let supervised = Self { id, group: Arc::new(group), status };
        let group = Arc::clone(&supervised.group);
        thread::Builder::new().name("towtank-wait".to_owned()).spawn(move || {
            let status = wait().unwrap_or_else(os::unknown_failure);
            group.reap();
            report.send_replace(Some(status));
        })?;
        Ok(supervised)
    }

    fn exited(&self) -> impl Future<Output = ExitStatus> + Send + use<> {
        let mut status = self.status.clone();
        async move {
            let status = status.wait_for(Option::is_some).await.ok().and_then(|status| *status);
            status.unwrap_or_else(os::unknown_failure)
        }
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.group.kill();
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
