//! What goes into the settler, and what comes out.

use std::time::Duration;

use super::Reason;
use super::timing::DOUBT;

pub(crate) type ScenarioId = u64;
pub(crate) type WorkId = u64;

/// Whose business a request or a change is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Scenario(ScenarioId),
    /// A scenario that is over.
    Finished,
    /// It may be on behalf of any scenario.
    Nobody,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Actor {
    Controller,
    /// The controller, with a write that keeps being refused. That is no work until the scenario changes.
    Retry,
    Step,
}

#[derive(Debug, Clone)]
pub(crate) enum Observation {
    /// The controller may work for the scenario for `patience` without progress.
    Opened {
        scenario: ScenarioId,
        patience: Duration,
    },
    /// The scenario is over, and is forgotten once the controller has worked off its clean-up.
    Closed(ScenarioId),
    /// Whether a step is now waiting for the scenario to settle.
    Awaited(ScenarioId, bool),
    /// Whether the scenario's traffic is left out, so that its hot loop holds up no other.
    Excluded(ScenarioId, bool),
    /// Something outside the controller gave it new work.
    Caused(ScenarioId),
    /// Nothing has happened to the scenario, but its last settled moment is not to be trusted.
    Doubted(ScenarioId),
    Began {
        work: WorkId,
        owner: Owner,
        actor: Actor,
        what: Reason,
    },
    Ended(WorkId),
    /// A change, or the delivery of one.
    Activity(Owner),
    /// Something new was done for the scenario.
    Progress(ScenarioId),
    /// A write was refused for the first time, which is news however long it took.
    FirstRefusal(ScenarioId),
    /// The controller goes on with new work. If it was silent before, it may pause as long again.
    Resumed,
    /// It has opened a watch of a collection that it did not have, and may wait for its cache before it goes on.
    NewWatch,
    /// It was given work by writes that the harness cannot follow, such as a program's.
    CausedUnseen,
    /// The controller has made no progress, but has met something that it may answer after a timer.
    Surprised,
    AdvanceBegan {
        scenario: ScenarioId,
        length: Duration,
        step: Option<Duration>,
    },
    AdvanceEnded,
    /// The virtual clock was moved as the settler wanted.
    Skipped(Duration),
    /// The controller sent a request again. `by_timer` once it has done so several times without progress.
    Repeated {
        by_timer: bool,
    },
}

/// The state of things at one tick.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sample {
    /// What the controller has yet to be told, or keeps it from hearing. These start the window again.
    pub(crate) blockers: Vec<Reason>,
    /// What its processes are doing or waiting for. These pause the window, so that periodic work cannot hold it shut.
    pub(crate) waits: Vec<Reason>,
    /// The time since the last sample that its threads spent on a CPU, or queued for one.
    pub(crate) busy: Duration,
    /// What the costly checks found, if the settler asked for them.
    pub(crate) inspection: Option<Vec<Reason>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Verdict {
    Settled,
    /// Its patience has run out while it was waiting for these.
    OutOfTime(Vec<Reason>),
    /// It was closed, and is now forgotten.
    Finished,
}

/// How long things have been as they are. What a controller began long before is not for this work.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Ages {
    /// Since the controller was given work after it was last quiet.
    pub(crate) work: Duration,
    /// Since its last request or event.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux gives evidence"))]
    pub(crate) silence: Duration,
}

impl Ages {
    /// How long ago a request or a child can have been started for this work. A timer may have set it off just before.
    #[cfg_attr(not(any(target_os = "linux", test)), expect(dead_code))]
    pub(crate) fn reach(&self) -> Duration {
        self.work.max(DOUBT)
    }
}
