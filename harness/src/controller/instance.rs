//! One life of the controller, as a child process or as a thread of ours.

use std::fmt;
use std::net::SocketAddr;
use std::process::ExitStatus;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::Thread;
use crate::cluster::Process;
use crate::probe::{Exemptions, Probe};

pub(super) enum Instance {
    Process(Process),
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
            Self::Process(process) => Probe::of_process(process.id(), tap, exemptions.clone()),
            Self::Thread(thread) => Probe::of_threads(thread.name()),
        }
    }

    pub(super) fn exited(&self) -> BoxFuture<'static, Ending> {
        match self {
            Self::Process(process) => process.exited().map(Ending::Exited).boxed(),
            Self::Thread(thread) => thread.ended().boxed(),
        }
    }

    pub(super) async fn kill(&self) {
        match self {
            Self::Process(process) => process.kill().await,
            Self::Thread(thread) => thread.kill().await,
        }
    }

    pub(super) fn log_tail(&self, lines: usize) -> String {
        match self {
            Self::Process(process) => process.log_tail(lines),
            Self::Thread(thread) => thread.log_tail(lines),
        }
    }
}
