//! What the ledger holds about one scenario.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::watch;

use super::clock::{Clock, differ_beyond_times};
use super::fault::Armed;
use super::restless::{Repeats, SUSPECT_WRITES};
use super::retries::Retries;
use super::{Request, collector, workloads};
use crate::api::{Key, Object};
use crate::matcher::changed_paths;

/// A reason to fail a scenario that none of its steps asked about.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Trouble {
    #[error("{0}")]
    HotLoop(String),
    #[error("{0}")]
    Restless(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Webhook(String),
    #[error("the tap could not carry {0}")]
    Tap(String),
}

/// One request of the controller, and what came of it.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) at: Duration,
    /// The step that was running, from 1.
    pub(crate) step: usize,
    pub(crate) request: Request,
    pub(crate) status: u16,
    pub(crate) fault: Option<&'static str>,
    /// The version that a write stored, unless it changed nothing.
    pub(super) revision: Option<u64>,
    /// Filled in when the timeline is read.
    pub(crate) changed: Vec<String>,
}

pub(super) struct Record {
    pub(super) namespaces: Vec<String>,
    pub(super) simulated_workloads: bool,
    pub(super) began: Instant,
    pub(super) step: usize,
    /// How long the controller may work for it without progress.
    pub(super) patience: Duration,
    /// Sent at each change that a waiting step may care about.
    pub(super) wake: watch::Sender<()>,
    /// Counts the changes to its objects.
    pub(super) version: u64,
    pub(super) settled: bool,
    /// Since when a step has been waiting for it to settle.
    pub(super) waiting_since: Option<Instant>,
    /// It is over, and retires once the controller has worked off its clean-up.
    pub(super) closed: bool,
    pub(super) muted: bool,
    pub(super) trouble: Option<Trouble>,
    /// The controller's requests and webhook calls.
    pub(super) in_flight: usize,
    /// The steps' writes, which are not the controller's time.
    pub(super) writing: usize,
    pub(super) clock: Clock,
    /// The clock's total at which the waiting step looks at its budget again.
    pub(super) wake_at_billed: Duration,
    pub(super) objects: BTreeMap<Key, Arc<Value>>,
    history: HashMap<Key, Vec<Arc<Value>>>,
    /// The objects outside its namespaces that it follows.
    pub(super) outside: HashSet<Key>,
    /// The objects outside its namespaces that the controller created for it.
    pub(super) made_outside: Vec<Value>,
    pub(super) deleted_uids: HashSet<String>,
    /// Deletions that were accepted but have not come down the watch.
    pub(super) doomed: Vec<(Key, String)>,
    pub(super) timeline: Vec<Entry>,
    /// Where in the timeline the work for the last cause starts.
    pub(super) burst_start: usize,
    /// Where in the timeline the last progress was made.
    pub(super) stall_start: usize,
    /// Each request since the last cause: the progress at which it was last sent, and how often at that one.
    seen_in_burst: HashMap<Request, (u64, usize)>,
    pub(super) repeated_writes: Repeats,
    repeated_changes: Repeats,
    /// While a suspected loop may only be pausing, until when its next write is waited for.
    pub(super) loop_due: Option<Instant>,
    pub(super) retries: Retries,
    pub(super) writes: usize,
    pub(super) faults: Vec<Armed>,
    /// After a fault, until when the controller's retry is waited for.
    pub(super) retry_due: Option<Instant>,
}

impl Record {
    pub(super) fn new(namespaces: Vec<String>, patience: Duration) -> Self {
        Self {
            namespaces,
            simulated_workloads: false,
            began: Instant::now(),
            step: 0,
            patience,
            wake: watch::Sender::new(()),
            version: 0,
            settled: false,
            waiting_since: None,
            closed: false,
            muted: false,
            trouble: None,
            in_flight: 0,
            writing: 0,
            clock: Clock::default(),
            wake_at_billed: Duration::MAX,
            objects: BTreeMap::new(),
            history: HashMap::new(),
            outside: HashSet::new(),
            made_outside: Vec::new(),
            deleted_uids: HashSet::new(),
            doomed: Vec::new(),
            timeline: Vec::new(),
            burst_start: 0,
            stall_start: 0,
            seen_in_burst: HashMap::new(),
            repeated_writes: Repeats::default(),
            repeated_changes: Repeats::default(),
            loop_due: None,
            retries: Retries::default(),
            writes: 0,
            faults: Vec::new(),
            retry_due: None,
        }
    }

    /// Whether the object is the scenario's own, and not just there while it runs alone.
    pub(super) fn holds(&self, key: &Key) -> bool {
        self.namespaces.contains(&key.namespace) || self.outside.contains(key)
    }

    /// Whether a request for it is in flight, other than a retry that can change nothing.
    pub(super) fn is_served(&self) -> bool {
        self.in_flight > 0 || self.retries.may_hold_up_work()
    }

    pub(super) fn unsettle(&mut self) {
        self.settled = false;
    }

    /// Something outside the controller gave it new work.
    pub(super) fn caused(&mut self) {
        self.unsettle();
        self.clock.end_burst();
        (self.burst_start, self.stall_start) = (self.timeline.len(), self.timeline.len());
        self.seen_in_burst.clear();
        self.retries.scenario_changed();
        (self.repeated_writes, self.repeated_changes, self.loop_due) = Default::default();
    }

    pub(super) fn progressed(&mut self) {
        self.clock.progressed();
        self.retries.scenario_changed();
        self.stall_start = self.timeline.len();
    }

    /// Counts a request. Gives how often it has now been sent without progress, or `None` if it is new in this burst.
    pub(super) fn repetitions(&mut self, request: &Request) -> Option<usize> {
        let now = self.clock.progress;
        let Some((progress, count)) = self.seen_in_burst.get_mut(request) else {
            return self.seen_in_burst.insert(request.clone(), (now, 1)).and(None);
        };
        *count = if std::mem::replace(progress, now) == now { *count + 1 } else { 1 };
        Some(*count)
    }

    /// Counts a change, and tells whether it is progress.
    pub(super) fn is_progress(&mut self, key: &Key, before: Option<&Value>, after: Option<&Value>) -> bool {
        self.repeated_changes.count(key) < SUSPECT_WRITES
            && before.zip(after).is_none_or(|(before, after)| differ_beyond_times(before, after))
    }

    pub(super) fn bill(&mut self, time: Duration) {
        if !self.settled {
            self.clock.add(time);
        }
    }

    pub(super) fn notify(&self) {
        self.wake.send_replace(());
    }

    pub(super) fn report(&mut self, trouble: Trouble) {
        self.muted |= matches!(trouble, Trouble::HotLoop(_) | Trouble::Restless(_));
        self.trouble.get_or_insert(trouble);
        self.notify();
    }

    /// Keeps a version of an object, and gives the one before it.
    pub(super) fn store(&mut self, key: &Key, object: &Arc<Value>, deleted: bool) -> Option<Arc<Value>> {
        if deleted {
            self.deleted_uids.insert(object.uid().to_owned());
            return self.objects.remove(key);
        }
        self.history.entry(key.clone()).or_default().push(Arc::clone(object));
        self.objects.insert(key.clone(), Arc::clone(object))
    }

    /// The fields that the entry's write changed.
    pub(super) fn changes_of(&self, entry: &Entry) -> Vec<String> {
        let versions = self.history.get(&entry.request.key).map_or(&[][..], Vec::as_slice);
        match versions.iter().rposition(|version| Some(version.revision()) == entry.revision) {
            Some(at) if at > 0 && versions[at - 1].uid() == versions[at].uid() => {
                changed_paths(&versions[at - 1], &versions[at])
            }
            _ => Vec::new(),
        }
    }

    /// What keeps it from being settled although the controller is quiet.
    pub(super) fn outstanding(&mut self) -> Option<String> {
        let objects = &self.objects;
        self.doomed.retain(|(key, uid)| objects.get(key).is_some_and(|o| o.uid() == uid && !o.is_terminating()));
        if let Some((key, _)) = self.doomed.first() {
            return Some(format!("{key} was deleted but is still there"));
        }
        if self.simulated_workloads
            && let Some(key) = workloads::pending(&self.objects, &self.namespaces)
        {
            return Some(format!("the simulated workload {key} has not come to rest"));
        }
        let key = collector::pending(&self.objects, &self.deleted_uids)?;
        Some(format!("the garbage collector has not finished with {key}"))
    }
}
