//! The one stream of events, and what its consumers can find in it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::selection::Selection;
use super::{ControllerId, Request};
use crate::api::Key;

pub(super) enum Event<'a> {
    /// Something outside the controller gave it new work.
    Caused,
    /// Something new was done for the scenario.
    Progressed,
    /// A virtual clock was moved by this much, to fire its timers.
    Skipped(Duration),
    /// A step is about to write.
    StepWriting,
    /// A step's write was accepted. `versions` are the object's around it, and `is_watched` says if a watch covers one.
    StepWrote {
        key: &'a Key,
        versions: &'a [Arc<Value>],
        is_watched: bool,
    },
    /// A step runs a program, whose writes show only as changes.
    StepRunsProgram,
    /// A step has looked at the cluster.
    StepChecked,
    /// The controller has begun a request.
    Requested {
        request: &'a Request,
        is_work: bool,
    },
    Answered(&'a Answer<'a>),
    WatchOpened(&'a Selection),
    WebhookCalled,
    /// An object changed, by whoever's doing.
    Changed {
        key: &'a Key,
        object: &'a Arc<Value>,
        is_watched: bool,
    },
}

pub(super) struct Answer<'a> {
    pub(super) controller: ControllerId,
    pub(super) request: &'a Request,
    pub(super) status: u16,
    /// Only read for writes and refusals.
    pub(super) body: &'a Value,
    /// The revision that a write answered with.
    pub(super) revision: Option<u64>,
    pub(super) fault: Option<&'static str>,
    /// It is no watch, Event or Lease, and the target does not ignore it.
    pub(super) is_work: bool,
    pub(super) is_ignored: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Finding {
    HotLoop(Key),
    Forbidden(String),
    /// A write was refused for the first time since the scenario changed.
    FirstRefusal,
    /// The controller has now seen a write of the steps.
    FirstSight,
}

pub(super) trait Consumer {
    fn consume(&mut self, now: Instant, event: &Event<'_>) -> Option<Finding>;
}
