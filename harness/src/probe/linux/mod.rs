//! What Linux shows of a process tree: its threads, its children and its sockets.

mod diag;
mod peer;
mod proc;
mod sockets;
mod tree;
mod unix;
mod unix_calls;

use std::net::SocketAddr;

use self::diag::Diag;
use self::sockets::Sockets;
use self::tree::Tree;
use super::{Exemptions, NoEvidence, Reading};
use crate::settle::{Ages, Reason};

pub(crate) struct Probe {
    tree: Tree,
    tap: SocketAddr,
    sockets: Result<Sockets, NoEvidence>,
    /// A thread may have run after the sockets were last listed.
    sockets_are_stale: bool,
}

impl Probe {
    pub(crate) fn of_process(pid: u32, tap: SocketAddr, exemptions: Exemptions) -> Self {
        let sockets = Sockets::new(tap, exemptions.stubs, exemptions.addresses).map_err(|error| {
            tracing::warn!(%error, "the kernel does not report on sockets");
            NoEvidence::System
        });
        Self { tree: Tree::of_process(pid.cast_signed(), exemptions.processes), tap, sockets, sockets_are_stale: true }
    }

    /// A probe of this process's threads with this name. A thread that is given none takes its parent's.
    pub(crate) fn of_threads(name: &str, tap: SocketAddr) -> Self {
        Self { tree: Tree::of_threads(name), tap, sockets: Err(NoEvidence::InProcess), sockets_are_stale: true }
    }

    /// The children and connections that it has by now are part of the controller, and no scenario's work.
    pub(crate) fn mark_started(&mut self) {
        if self.tree.mark_started()
            && let Ok(sockets) = &mut self.sockets
        {
            sockets.mark_started(&self.tree);
        }
    }

    pub(crate) fn read(&mut self, ages: Ages) -> Reading {
        let mut reading = Reading::default();
        self.tree.refresh();
        self.tree.read_threads(&mut reading);
        let mut servers = Vec::new();
        if let Ok(sockets) = &mut self.sockets {
            // Listing descriptors is the costly part, and only a thread that has run can have opened one.
            let has_run =
                std::mem::take(&mut self.sockets_are_stale) || !reading.busy.is_zero() || !self.tree.has_run_times();
            sockets.read(&self.tree, has_run, ages, &mut reading);
            servers = sockets.listening_processes();
        }
        reading.waits.extend(self.tree.children_at_work(ages, &servers));
        if reading.waits.is_empty() && self.calls_others() {
            // An answer may have woken a thread just before its socket was read.
            self.tree.read_threads(&mut reading);
            self.sockets_are_stale = !reading.busy.is_zero();
        }
        reading
    }

    /// `None` if there was a moment at which all threads were asleep. One look would miss two that wake each other.
    pub(crate) fn awake_thread(&mut self) -> Option<Reason> {
        self.tree.refresh();
        self.sockets_are_stale = true;
        self.tree.awake_thread()
    }

    /// The first of these threads that is not a runtime's own business.
    pub(crate) fn thread_at_work(&self, running: &[i32]) -> Option<Reason> {
        running.iter().find_map(|tid| tree::at_work(*tid))
    }

    /// What is under way on its sockets, in either direction. For a controller that has been paused.
    pub(crate) fn read_sockets(&mut self, ages: Ages) -> Reading {
        let mut reading = Reading::default();
        let is_tap_behind = match &mut self.sockets {
            Ok(sockets) => {
                sockets.read(&self.tree, true, ages, &mut reading);
                sockets.is_tap_behind()
            }
            // This takes milliseconds, as the kernel goes through all of its table.
            Err(_) => Diag::new().is_ok_and(|diag| diag.has_unread_at(self.tap)),
        };
        reading.waits.extend(self.unread().or(is_tap_behind.then_some(Reason::TapAtWork)));
        reading
    }

    /// What the tap has sent, and the controller has not read.
    pub(crate) fn unread(&self) -> Option<Reason> {
        let bytes = self.sockets.as_ref().ok()?.unread_from_tap();
        (bytes > 0).then_some(Reason::Unread { bytes })
    }

    /// Whether it has connections to others than the tap, which have to be followed from request to request.
    pub(crate) fn calls_others(&self) -> bool {
        self.sockets.as_ref().is_ok_and(Sockets::has_outgoing)
    }

    pub(crate) fn limitation(&self) -> Option<NoEvidence> {
        match &self.sockets {
            Ok(sockets) => (!sockets.is_the_operator()).then_some(NoEvidence::Elsewhere),
            Err(why) => Some(*why),
        }
    }
}
