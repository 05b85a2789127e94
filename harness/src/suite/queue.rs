//! The tests that wait, and which of them can run together.

use std::collections::VecDeque;

use crate::controller::Settings;
use crate::environment::Rig;
use crate::run::{self, Job};

pub(super) struct Queued<T> {
    pub(super) ticket: T,
    pub(super) job: Job,
    /// Known once the cluster can say which kinds are cluster-scoped.
    pub(super) alone: Option<bool>,
    pub(super) is_rerun: bool,
}

/// What the tests that are running have in common.
pub(super) struct Batch {
    pub(super) settings: Settings,
    pub(super) alone: bool,
    /// The count of the controllers' stray writes when the batch began.
    pub(super) strays: u64,
}

impl Batch {
    /// Whether a controller has changed something that the tests share. None may start before that is undone.
    pub(super) fn is_spoilt(&self, rig: &Rig) -> bool {
        !self.alone && rig.ledger.baseline.strays() != self.strays
    }
}

pub(super) fn is_alone<T>(queued: &mut Queued<T>, rig: &Rig) -> bool {
    let job = &queued.job;
    *queued.alone.get_or_insert_with(|| run::runs_alone(job, rig))
}

pub(super) fn take<T>(
    queue: &mut VecDeque<Queued<T>>,
    rig: &Rig,
    settings: &Settings,
    alone: bool,
) -> Option<Queued<T>> {
    let position =
        queue.iter_mut().position(|queued| queued.job.settings == *settings && is_alone(queued, rig) == alone);
    queue.remove(position?)
}
