//! A step with every reference filled in, ready to run.

use std::path::PathBuf;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::{Calls, Output, Selector, Stub, Subject};
use crate::chainsaw::{self, Task};
use crate::matcher::{Cel, FieldPath, Pattern, TextPattern};
use crate::snapshot::Fields;
use crate::workloads::PodState;
use crate::yaml::{Location, Manifest};

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) name: Option<String>,
    /// The action and its subject, such as "expect deployments".
    pub(crate) title: String,
    pub(crate) location: Location,
    pub(crate) timeout: Option<Duration>,
    pub(crate) action: Action,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Write(Write),
    Expect(Expect),
    Absent(Absent),
    Snapshot(Snapshot),
    Capture(Capture),
    Exec(Exec),
    Controller(ControllerStep),
    Fault(Fault),
    Settle(Settle),
    Advance(Duration),
    Simulate(Selector, PodState),
    Stub(Stub),
    /// With the name of the fault's step.
    Clear(String),
    Unchanged(Unchanged),
    /// To the build of this target file, or back to the target's own.
    Switch(Option<PathBuf>),
    Chainsaw(Box<chainsaw::Operation>),
}

impl Action {
    pub(crate) fn chainsaw(&self) -> Option<&Task> {
        if let Self::Chainsaw(operation) = self { Some(&operation.task) } else { None }
    }

    pub(crate) fn runs_program(&self) -> bool {
        matches!(self, Self::Exec(_)) || matches!(self.chainsaw(), Some(Task::Command(_)))
    }

    /// Whether it can give the controller work, and does not wait for that to be done.
    pub(crate) fn causes_work(&self) -> bool {
        match self {
            Self::Write(_)
            | Self::Exec(_)
            | Self::Controller(_)
            | Self::Switch(_)
            | Self::Simulate(..)
            | Self::Clear(_) => true,
            Self::Chainsaw(operation) => operation.task.check().is_none(),
            _ => false,
        }
    }

    /// What it checks.
    pub(crate) fn subjects(&self) -> &[Subject] {
        match self {
            Self::Expect(Expect { subject, .. }) | Self::Absent(Absent { subject, .. }) => {
                std::slice::from_ref(subject)
            }
            Self::Capture(capture) => capture.subject.as_slice(),
            Self::Snapshot(Snapshot { of, .. }) | Self::Unchanged(Unchanged { of, .. }) => of,
            _ => &[],
        }
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.subjects().iter().filter_map(Subject::output)
    }

    /// The names of the earlier steps that it looks back to.
    pub(crate) fn looks_back_to(&self) -> impl Iterator<Item = &str> {
        let own = if let Self::Unchanged(step) = self { Some(step.since.as_str()) } else { None };
        self.outputs().filter_map(|output| output.since.as_deref()).chain(own)
    }

    /// The calls that it answers, fails or checks.
    pub(crate) fn calls(&self) -> Vec<&Calls> {
        match self {
            Self::Stub(stub) => stub.after.iter().chain([&stub.calls]).collect(),
            Self::Fault(Fault { aim: Aim::Calls(calls), .. }) => vec![calls],
            _ => self.outputs().filter_map(Output::calls).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub(crate) operation: Operation,
    pub(crate) rejected: Option<Rejected>,
    pub(crate) warns: Option<TextPattern>,
    pub(crate) answer: Option<Pattern>,
    pub(crate) user: Option<User>,
}

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Apply { objects: Vec<Manifest>, manager: Option<String>, force: bool, subresource: Option<String> },
    Create { objects: Vec<Manifest>, subresource: Option<String> },
    Patch { selector: Selector, patch: Patch, subresource: Option<String>, manager: Option<String> },
    Delete { selector: Selector, propagation: Option<String>, wait: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Patch {
    Merge(Value),
    Json(Value),
}

#[derive(Clone, Debug)]
pub(crate) struct Rejected {
    pub(crate) code: Option<u16>,
    pub(crate) message: Option<TextPattern>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct User {
    pub(crate) name: String,
    pub(crate) groups: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Expect {
    pub(crate) subject: Subject,
    pub(crate) matches: Option<Pattern>,
    pub(crate) count: Option<usize>,
    pub(crate) names: Option<Vec<String>>,
    pub(crate) all: Option<Pattern>,
    pub(crate) any: Option<Pattern>,
    pub(crate) cel: Vec<Cel>,
    /// The `for` key.
    pub(crate) hold: Option<Duration>,
    pub(crate) settle: bool,
}

impl Expect {
    pub(crate) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        [&self.matches, &self.all, &self.any].into_iter().flatten()
    }

    /// Whether it says that something is not there or does not happen, which a controller that does nothing satisfies.
    pub(crate) fn is_negative(&self) -> bool {
        self.count == Some(0)
            || self.names.as_ref().is_some_and(Vec::is_empty)
            || self.hold.is_some()
            || self.subject.output().is_some_and(Output::is_single)
            || self.patterns().any(Pattern::can_match_missing)
            || self.cel.iter().any(Cel::is_negative)
    }

    /// Whether it says no more than that its subject is there.
    pub(crate) fn is_bare(&self) -> bool {
        self.count.is_none() && self.names.is_none() && self.patterns().next().is_none() && self.cel.is_empty()
    }

    /// Every field that it reads.
    pub(crate) fn paths(&self) -> Vec<FieldPath> {
        self.patterns().flat_map(Pattern::paths).chain(self.cel.iter().flat_map(Cel::paths)).collect()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Absent {
    pub(crate) subject: Subject,
    pub(crate) hold: Option<Duration>,
}

#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub(crate) name: String,
    pub(crate) of: Vec<Subject>,
    pub(crate) fields: Fields,
    /// Fields by kind, as it was written.
    pub(crate) view: Vec<(String, Fields, Location)>,
    /// Each matches only at the end of a name.
    pub(crate) generated: Vec<Regex>,
    pub(crate) any_order: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Unchanged {
    /// Empty for all of the scenario's objects.
    pub(crate) of: Vec<Subject>,
    /// The name of an earlier step.
    pub(crate) since: String,
    pub(crate) fields: Fields,
}

#[derive(Clone, Debug)]
pub(crate) struct Capture {
    /// `None` for the answer to the last write.
    pub(crate) subject: Option<Subject>,
    pub(crate) path: FieldPath,
    /// The `as` key.
    pub(crate) name: String,
    pub(crate) each: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Exec {
    pub(crate) command: Vec<String>,
    /// The scenario's folder.
    pub(crate) dir: PathBuf,
    pub(crate) exit_code: i32,
    pub(crate) stdout: Option<TextPattern>,
    /// It is run again until it passes.
    pub(crate) retry: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct ControllerStep {
    pub(crate) action: ControllerAction,
    /// `None` for all of the target's controllers.
    pub(crate) of: Option<String>,
    pub(crate) exits: Option<Exits>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ControllerAction {
    Stop,
    Start,
    Restart,
}

#[derive(Clone, Debug)]
pub(crate) struct Exits {
    pub(crate) log: TextPattern,
}

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) aim: Aim,
    pub(crate) respond: Respond,
    /// `None` until a step clears it.
    pub(crate) times: Option<usize>,
    /// How many matching requests are let through first.
    pub(crate) skip: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Aim {
    Requests(Requests),
    Calls(Calls),
}

/// Requests to the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Requests {
    pub(crate) verb: String,
    /// `*` is any kind, and goes only with a fault of the cache.
    pub(crate) kind: String,
    pub(crate) name: Option<String>,
    /// Whether `name` is only a prefix.
    pub(crate) generated: bool,
    pub(crate) subresource: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Respond {
    Status(u16),
    Lost,
    Crash,
    Missed,
    Late,
    Stale,
}

impl Respond {
    /// Whether it changes what the controller's cache holds, and fails no request.
    pub(crate) fn is_of_cache(self) -> bool {
        matches!(self, Self::Missed | Self::Late | Self::Stale)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Settle {
    pub(crate) max_writes: Option<usize>,
}
