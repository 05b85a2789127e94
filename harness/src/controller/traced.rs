//! Starts the controller's command under a virtual clock.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use towtank_clock::{Clock, Error, Offset};

use super::ControllerError;
use crate::cluster::{Process, Wait};
use crate::ledger::VirtualClock;

pub(super) struct Traced {
    clock: Clock,
    /// Set before the process is known to have ended.
    failure: Arc<OnceLock<Arc<Error>>>,
}

impl Traced {
    pub(super) fn spawn(command: Command, log: &Path, ahead: Duration) -> Result<(Process, Option<Self>), Error> {
        let mut traced = None;
        let start = |command| {
            let (child, clock) = towtank_clock::spawn(command, Offset::both(ahead))?;
            let (id, failure) = (child.id(), Arc::new(OnceLock::new()));
            traced = Some(Self { clock, failure: Arc::clone(&failure) });
            let wait: Wait = Box::new(move || child.wait().map_err(|error| failure.set(Arc::new(error))).ok());
            Ok((id, wait))
        };
        Process::spawn_by("controller", command, log, start).map(|process| (process, traced))
    }

    pub(super) fn clock(&self) -> VirtualClock {
        VirtualClock::OfProcesses(self.clock.clone())
    }

    /// Why the clock has ended the controller, if it has.
    pub(super) fn failure(&self) -> Option<ControllerError> {
        self.failure.get().cloned().map(ControllerError::NoClock)
    }
}
