//! Moves the clocks of a process tree forward, and fires the timers that fall due.
//!
//! This is a part of towtank, and its interface may change with any release.
//!
//! ```no_run
//! use std::{process::Command, time::Duration};
//! use towtank_clock::Offset;
//!
//! let mut command = Command::new("sleep");
//! command.arg("3600");
//! let (child, clock) = towtank_clock::spawn(command, Offset::default())?;
//! while let Some(paused) = clock.pause() {
//!     if let (Some(timer), []) = (paused.next_timer(), paused.running()) {
//!         paused.skip(Offset::both(timer));
//!         break;
//!     }
//! }
//! assert!(child.wait()?.success());
//! # Ok::<(), towtank_clock::Error>(())
//! ```
//!
//! Programs read the time through the vDSO, so each gets a copy that adds an offset. A seccomp filter stops the system
//! calls that wait with a timeout, and a thread of ours notes each deadline through ptrace. To skip, it interrupts
//! every wait and starts it again with what is then left of its time. No privilege is needed.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[path = "linux/mod.rs"]
mod system;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
#[path = "unsupported.rs"]
mod system;

use std::io;
use std::ops::Add;
use std::process::{Command, Stdio};
use std::time::Duration;

pub use system::{Child, Clock, Paused, ThreadClock, spawn};

/// How far a program's clocks are ahead of the system's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Offset {
    /// Of the clock that tells the date.
    pub wall: Duration,
    /// Of the clock that timers go by. It has to grow at least as much as `wall`.
    pub monotonic: Duration,
}

impl Offset {
    /// Two centuries. Runtimes count nanoseconds since 1970 in 63 bits, which lasts until 2262.
    pub const MAX: Duration = Duration::from_secs(200 * 365 * 86_400);

    /// The same for both clocks.
    pub fn both(time: Duration) -> Self {
        Self { wall: time, monotonic: time }
    }
}

impl Add for Offset {
    type Output = Self;

    /// Stops at [`Offset::MAX`].
    fn add(self, other: Self) -> Self {
        let sum = |one: Duration, other| one.saturating_add(other).min(Self::MAX);
        Self { wall: sum(self.wall, other.wall), monotonic: sum(self.monotonic, other.monotonic) }
    }
}

/// Why a program cannot have a clock of its own.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The command could not be started, as it could not without the clock.
    #[error(transparent)]
    Spawn(#[from] io::Error),
    /// There is no implementation for this system.
    #[error("it works only on Linux on x86-64")]
    Unsupported,
    /// A security setting refuses ptrace.
    #[error("this system forbids ptrace ({0}); see `kernel.yama.ptrace_scope`, or the container's seccomp profile")]
    Ptrace(#[source] io::Error),
    /// The kernel refuses seccomp filters.
    #[error("this system refuses a seccomp filter ({0})")]
    Seccomp(#[source] io::Error),
    /// A process can have only one tracer.
    #[error("a debugger or tracer is attached, and a process can have only one")]
    Debugger,
    /// The program's vDSO cannot be patched.
    #[error("the clock of `{program}` cannot be reached: {source}")]
    Unreachable {
        /// Its name, as `ps` shows it.
        program: String,
        /// What failed.
        source: io::Error,
    },
    /// The program sets timers that would not fire.
    #[error("`{0}` uses timerfd, whose timers cannot be moved")]
    Timerfd(String),
    /// The calling program does not read the time through a table that can be changed.
    #[error("this program's own clock cannot be reached, as it is not linked dynamically with full RELRO")]
    Linking,
}

/// Finds out whether [`spawn`] works here.
pub fn check() -> Result<(), Error> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", ":"]).stdin(Stdio::null());
    spawn(command, Offset::default())?.0.wait().map(drop)
}
