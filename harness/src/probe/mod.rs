//! Evidence of what a controller is doing while it sends no request: from the system, and from its own metrics.

#[cfg(any(target_os = "linux", test))]
mod connection;
#[cfg(target_os = "linux")]
mod linux;
mod metrics;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::time::Duration;

#[cfg(target_os = "linux")]
pub(crate) use linux::Probe;
pub(crate) use metrics::{Metrics, ScrapeError, Series, series_of};
#[cfg(not(target_os = "linux"))]
pub(crate) use unsupported::Probe;

use crate::settle::Reason;

/// Children and peers that the target declares to be no work.
#[derive(Debug, Clone, Default)]
pub(crate) struct Exemptions {
    pub(crate) processes: Vec<String>,
    pub(crate) addresses: Vec<String>,
    /// The tap serves these, and so knows of each call.
    pub(crate) stubs: Vec<std::net::SocketAddr>,
}

#[derive(Debug, Default)]
pub(crate) struct Reading {
    /// Time on a CPU or in the queue for one, over all threads, since the last reading.
    pub(crate) busy: Duration,
    pub(crate) waits: Vec<Reason>,
    /// What may be work and may be idle, for as long as that is in doubt.
    pub(crate) doubts: Vec<Reason>,
}

/// Why settling rests on the quiet window alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum NoEvidence {
    #[error("towtank runs no controller")]
    NoController,
    #[error("the controller shares its process with the tests")]
    InProcess,
    #[error("this system does not show what a process waits for")]
    System,
    #[error("the process that talks to the API server is not one that towtank can see")]
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux gives evidence"))]
    Elsewhere,
}
