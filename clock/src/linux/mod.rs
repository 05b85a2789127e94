//! The handles on a traced process tree. The work is done on the tracer's thread, as ptrace demands.

#[path = "x86_64.rs"]
mod arch;
mod attach;
mod filter;
mod process;
mod sys;
mod thread;
mod thread_clock;
mod timeout;
mod tracer;

use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

pub use thread_clock::ThreadClock;
use tracer::{Pause, Standstill, Tracer};

use crate::{Error, Offset};

/// A thread that waits for a disk, or for its vfork child, does not stop.
const PAUSE_PATIENCE: Duration = Duration::from_millis(200);
/// A signal that comes just before the tracer begins to wait does not end the wait.
const WAKE_EVERY: Duration = Duration::from_millis(1);

/// Starts a command whose clocks, and those of all its descendants, are `offset` ahead.
///
/// They are all killed when the command exits, and when this process dies. Set-user-ID programs gain no rights.
pub fn spawn(command: Command, offset: Offset) -> Result<(Child, Clock), Error> {
    sys::allow_waking();
    let ((report_start, started), (report_end, ended), (pauses, inbox)) =
        (mpsc::channel(), mpsc::channel(), mpsc::channel());
    let trace = move || match attach::spawn(command) {
        Ok(pid) => {
            let _ = report_start.send(Ok(pid));
            Tracer::new(pid, Offset::default() + offset, inbox).run(|end| drop(report_end.send(end)));
        }
        Err(error) => drop(report_start.send(Err(error))),
    };
    let tracer = std::thread::Builder::new().name("towtank-clock".to_owned()).spawn(trace).map_err(Error::Spawn)?;
    let pid = started.recv().map_err(|error| Error::Spawn(std::io::Error::other(error)))??;
    Ok((Child { pid, ended }, Clock { pauses, tracer: Arc::new(tracer) }))
}

/// The command's own process. Nobody else may wait for it.
#[derive(Debug)]
pub struct Child {
    pid: i32,
    ended: Receiver<Result<ExitStatus, Error>>,
}

impl Child {
    /// Its process id.
    pub fn id(&self) -> u32 {
        self.pid.cast_unsigned()
    }

    /// Waits for its end. An error says why the tree was killed: one of its programs would have escaped the clock.
    pub fn wait(self) -> Result<ExitStatus, Error> {
        self.ended.recv().map_err(|error| Error::Ptrace(std::io::Error::other(error)))?
    }
}

/// The clocks of a process tree. They run at the system's rate.
#[derive(Debug, Clone)]
pub struct Clock {
    pauses: Sender<Pause>,
    tracer: Arc<JoinHandle<()>>,
}

impl Clock {
    /// Stops every thread until the result is dropped. `None` if the tree has ended, or a thread cannot be stopped now.
    pub fn pause(&self) -> Option<Paused> {
        let ((stopped, standstill), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
        let deadline = Instant::now() + PAUSE_PATIENCE;
        self.pauses.send(Pause { deadline, stopped, resumed }).ok()?;
        loop {
            sys::wake(&self.tracer);
            match standstill.recv_timeout(WAKE_EVERY) {
                Ok(standstill) => return Some(Paused { standstill, resume }),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}

/// A process tree that stands still. Its programs cannot tell afterwards.
#[derive(Debug)]
pub struct Paused {
    standstill: Standstill,
    resume: Sender<Offset>,
}

impl Paused {
    /// The ids of the threads that were not waiting. If time is skipped now, a timer that one of them sets may be late.
    pub fn running(&self) -> &[i32] {
        &self.standstill.running
    }

    /// How long it is until the first of the waits times out.
    pub fn next_timer(&self) -> Option<Duration> {
        self.standstill.next_timer
    }

    /// Moves the clocks, and lets the threads go on.
    pub fn skip(self, by: Offset) {
        let _already_ended = self.resume.send(by);
    }
}
