//! One life of the controller, as a child process or as a thread of ours.

use std::fmt;
use std::net::SocketAddr;
use std::process::ExitStatus;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::traced::Traced;
use super::{ControllerError, Thread};
use crate::cluster::Process;
use crate::ledger::VirtualClock;
use crate::probe::{Exemptions, Probe};

pub(super) enum Instance {
    Process(Process, Option<Traced>),
    Thread(Thread),
}

/// How a controller ended.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    Returned,
    Panicked,
    /// Its client or its webhook server could not be made.
    NotStarted,
    Killed,
}

impl Ending {
    pub(crate) fn success(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => status.fmt(f),
            Self::Returned => f.write_str("its function returned"),
            Self::Panicked => f.write_str("it panicked"),
            Self::NotStarted => f.write_str("it could not be set up"),
            Self::Killed => f.write_str("it was stopped"),
        }
    }
}

impl Instance {
    pub(super) fn probe(&self, tap: SocketAddr, exemptions: &Exemptions) -> Probe {
        match self {
            Self::Process(process, _) => Probe::of_process(process.id(), tap, exemptions.clone()),
            Self::Thread(thread) => Probe::of_threads(thread.name(), tap),
        }
    }

    pub(super) fn clock(&self) -> Option<VirtualClock> {
        match self {
            Self::Process(_, traced) => traced.as_ref().map(Traced::clock),
            Self::Thread(thread) => thread.clock(),
        }
    }

    /// The error for an end that nobody asked for.
    pub(super) fn death(&self, status: Ending, log_lines: usize) -> ControllerError {
        let failure = if let Self::Process(_, Some(traced)) = self { traced.failure() } else { None };
        failure.unwrap_or_else(|| ControllerError::Exited { status, log: self.log_tail(log_lines) })
    }

    pub(super) fn exited(&self) -> BoxFuture<'static, Ending> {
        match self {
            Self::Process(process, _) => process.exited().map(Ending::Exited).boxed(),
            Self::Thread(thread) => thread.ended().boxed(),
        }
    }

    pub(super) async fn kill(&self) {
        match self {
            Self::Process(process, _) => process.kill().await,
            Self::Thread(thread) => thread.kill().await,
        }
    }

    pub(super) fn log_tail(&self, lines: usize) -> String {
        match self {
            Self::Process(process, _) => {
                let log = super::log::without_probes(&process.log_tail(usize::MAX));
                Vec::from_iter(log.lines().skip(log.lines().count().saturating_sub(lines))).join("\n")
            }
            Self::Thread(thread) => thread.log_tail(lines),
        }
    }
}
