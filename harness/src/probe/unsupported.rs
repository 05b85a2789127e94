//! Systems other than Linux give no evidence.

use std::net::SocketAddr;

use super::{Exemptions, NoEvidence, Reading};
use crate::settle::{Ages, Reason};

pub(crate) struct Probe;

impl Probe {
    pub(crate) fn of_process(_pid: u32, _tap: SocketAddr, _exemptions: Exemptions) -> Self {
        Self
    }

    pub(crate) fn of_threads(_name: &str, _tap: SocketAddr) -> Self {
        Self
    }

    pub(crate) fn mark_started(&mut self) {}

    pub(crate) fn read(&mut self, _ages: Ages) -> Reading {
        Reading::default()
    }

    pub(crate) fn awake_thread(&mut self) -> Option<Reason> {
        None
    }

    pub(crate) fn thread_at_work(&self, _running: &[i32]) -> Option<Reason> {
        None
    }

    pub(crate) fn read_sockets(&mut self, _ages: Ages) -> Reading {
        Reading::default()
    }

    pub(crate) fn unread(&self) -> Option<Reason> {
        None
    }

    pub(crate) fn calls_others(&self) -> bool {
        false
    }

    pub(crate) fn limitation(&self) -> Option<NoEvidence> {
        Some(NoEvidence::System)
    }
}
