//! What the ledger holds about one scenario.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::watch;

use super::fault::Armed;
use super::restless::Repeats;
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
    /// How long the controller may stay at work for it after one cause.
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
    pub(super) in_flight: usize,
    /// The time that the controller has worked for it.
    pub(super) billed: Duration,
    /// The bill at which the waiting step runs out of time.
    pub(super) wake_at_billed: Duration,
    pub(super) billed_in_burst: Duration,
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
    pub(super) seen_in_burst: HashSet<Request>,
    pub(super) repeats: Repeats,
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
            billed: Duration::ZERO,
            wake_at_billed: Duration::MAX,
            billed_in_burst: Duration::ZERO,
            objects: BTreeMap::new(),
            history: HashMap::new(),
            outside: HashSet::new(),
            made_outside: Vec::new(),
            deleted_uids: HashSet::new(),
            doomed: Vec::new(),
            timeline: Vec::new(),
            burst_start: 0,
            seen_in_burst: HashSet::new(),
            repeats: Repeats::default(),
            writes: 0,
            faults: Vec::new(),
            retry_due: None,
        }
    }

    /// Whether the object is the scenario's own, and not just there while it runs alone.
    pub(super) fn holds(&self, key: &Key) -> bool {
        self.namespaces.contains(&key.namespace) || self.outside.contains(key)
    }

    pub(super) fn unsettle(&mut self) {
        self.settled = false;
    }

    /// Something outside the controller gave it new work.
    pub(super) fn caused(&mut self) {
        self.unsettle();
        self.billed_in_burst = Duration::ZERO;
        self.burst_start = self.timeline.len();
        self.seen_in_burst.clear();
        self.repeats = Repeats::default();
    }

    pub(super) fn bill(&mut self, time: Duration) {
        if !self.settled {
            self.billed += time;
            self.billed_in_burst += time;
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
