//! What the ledger holds about each scenario, and which scenario an object belongs to.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Weak;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::watch;

use super::event::{Consumer, Event, Finding};
use super::fault::Faults;
use super::loops::Loops;
use super::objects::Objects;
use super::request::{Request, background_kind};
use super::retries::Retries;
use super::stubs::Stubs;
use super::timeline::Timeline;
use super::visibility::Visibility;
use crate::api::Key;
use crate::settle::{Owner, Reason, ScenarioId};
use crate::workloads::{Kubelet, Rules, Simulation};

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
    #[error("{0}")]
    Unanswered(String),
    #[error("towtank's proxy in front of the API server could not pass on {0}")]
    Tap(String),
}

impl Trouble {
    pub(crate) fn message_mut(&mut self) -> &mut String {
        let (Self::HotLoop(text)
        | Self::Restless(text)
        | Self::Forbidden(text)
        | Self::Webhook(text)
        | Self::Unanswered(text)
        | Self::Tap(text)) = self;
        text
    }
}

#[derive(Default)]
pub(super) struct Scopes {
    prefix: String,
    pub(super) records: HashMap<ScenarioId, Record>,
    /// The namespaces that were made for each.
    namespaces: HashMap<String, ScenarioId>,
    /// No other scenario runs, so whatever happens is this one's.
    pub(super) alone: Option<ScenarioId>,
    pub(super) kubelet: Option<Kubelet>,
    /// The latest requests that belong to no scenario.
    pub(super) strays: VecDeque<Request>,
    /// The target's stubs, as each scenario starts with them, and as they answer calls that belong to none.
    pub(super) first_stubs: Stubs,
    pub(super) shared_stubs: Stubs,
}

impl Scopes {
    pub(super) fn new(prefix: &str) -> Self {
        Self { prefix: prefix.to_owned(), ..Self::default() }
    }

    pub(super) fn open(&mut self, id: ScenarioId, record: Record) {
        self.namespaces.extend(record.namespaces.iter().map(|namespace| (namespace.clone(), id)));
        self.records.insert(id, Record { stubs: self.first_stubs.clone(), ..record });
    }

    pub(super) fn forget(&mut self, id: ScenarioId) {
        self.records.remove(&id);
        self.namespaces.retain(|_, other| *other != id);
    }

    pub(super) fn get(&mut self, id: ScenarioId) -> Option<&mut Record> {
        self.records.get_mut(&id)
    }

    /// Whether the namespace was made for a scenario, or is named as if it had been.
    pub(super) fn is_home(&self, namespace: &str) -> bool {
        namespace.starts_with(&self.prefix) || self.namespaces.contains_key(namespace)
    }

    /// The scenario whose namespace holds the object, or that the object or its namespace is named after.
    pub(super) fn owner_of(&self, key: &Key) -> Owner {
        if let Some(id) = self.namespaces.get(&key.namespace) {
            return Owner::Scenario(*id);
        }
        let is_of_run =
            |text: &&String| text.contains(&self.prefix) && text.strip_prefix(&self.prefix) != Some("harness");
        let Some(text) = [&key.namespace, &key.name].into_iter().find(is_of_run) else {
            return self.alone.map_or(Owner::Nobody, Owner::Scenario);
        };
        let named = self.namespaces.iter().find(|(namespace, _)| is_of_run(namespace) && text.contains(*namespace));
        named.map_or(Owner::Finished, |(_, id)| Owner::Scenario(*id))
    }

    /// The record of the object's owner.
    pub(super) fn holding(&mut self, key: &Key) -> Option<&mut Record> {
        if let Owner::Scenario(id) = self.owner_of(key) { self.get(id) } else { None }
    }

    /// One scenario, or all of them for what is nobody's.
    pub(super) fn answering_for(&self, owner: Owner) -> Vec<ScenarioId> {
        match owner {
            Owner::Scenario(id) => vec![id],
            Owner::Nobody => self.records.keys().copied().collect(),
            Owner::Finished => Vec::new(),
        }
    }

    /// Events and Leases are no work, except where a check reads them.
    pub(super) fn is_background(&self, key: &Key) -> bool {
        let mut read = self.records.values().flat_map(|record| &record.background_read);
        let covers = |namespace: &str| namespace.is_empty() || namespace == key.namespace;
        background_kind(key).is_some_and(|kind| !read.any(|(other, namespace)| *other == kind && covers(namespace)))
    }
}

pub(super) struct Record {
    pub(super) namespaces: Vec<String>,
    /// The objects outside its namespaces that it follows.
    pub(super) outside: HashSet<Key>,
    /// The objects outside its namespaces that the controller created for it.
    pub(super) made_outside: Vec<Value>,
    /// The kinds among Events and Leases that its checks read, each with the namespace, which is empty for all.
    pub(super) background_read: HashSet<(&'static str, String)>,
    pub(super) objects: Objects,
    pub(super) pod_rules: Rules,
    /// Alive while a step runs a program.
    pub(super) program: Weak<()>,
    pub(super) stubs: Stubs,
    /// Counts the changes to its objects.
    pub(super) version: u64,
    /// Sent at each change that a waiting step may care about.
    pub(super) wake: watch::Sender<()>,
    /// The total of its clock at which the waiting step looks at its budget again.
    pub(super) wake_at: Option<Duration>,
    pub(super) trouble: Option<Trouble>,

    pub(super) timeline: Timeline,
    pub(super) faults: Faults,
    pub(super) loops: Loops,
    pub(super) retries: Retries,
    pub(super) visibility: Visibility,
}

impl Record {
    pub(super) fn new(namespaces: Vec<String>) -> Self {
        Self {
            namespaces,
            outside: HashSet::new(),
            made_outside: Vec::new(),
            background_read: HashSet::new(),
            objects: Objects::default(),
            pod_rules: Rules::default(),
            program: Weak::new(),
            stubs: Stubs::default(),
            version: 0,
            wake: watch::Sender::new(()),
            wake_at: None,
            trouble: None,
            timeline: Timeline::new(Instant::now()),
            faults: Faults::default(),
            loops: Loops::default(),
            retries: Retries::default(),
            visibility: Visibility::default(),
        }
    }

    /// An event that is not the scenario's own, such as a list across all namespaces, can only show its writes.
    pub(super) fn consume(&mut self, now: Instant, event: &Event<'_>, is_own: bool) -> Vec<Finding> {
        let mut consumers: Vec<&mut dyn Consumer> = vec![&mut self.visibility];
        if is_own {
            consumers.extend::<[&mut dyn Consumer; 4]>([
                &mut self.timeline,
                &mut self.faults,
                &mut self.loops,
                &mut self.retries,
            ]);
        }
        consumers.into_iter().filter_map(|consumer| consumer.consume(now, event)).collect()
    }

    /// Whether the object is the scenario's own, and not just there while it runs alone.
    pub(super) fn holds(&self, key: &Key) -> bool {
        self.namespaces.contains(&key.namespace) || self.outside.contains(key)
    }

    /// Something that a check can read is no longer as it was.
    pub(super) fn changed(&mut self) {
        self.version += 1;
        self.notify();
    }

    pub(super) fn notify(&self) {
        self.wake.send_replace(());
    }

    /// What the cluster itself is bound to do to its objects.
    pub(super) fn pending(&mut self, kubelet: Option<Kubelet>) -> Option<Reason> {
        let (namespaces, rules) = (&self.namespaces, &self.pod_rules);
        self.objects.pending(kubelet.map(|kubelet| Simulation { kubelet, namespaces, rules }))
    }

    /// What keeps it from being settled although the controller is quiet.
    pub(super) fn held_by(&mut self, now: Instant, kubelet: Option<Kubelet>) -> Option<Reason> {
        (self.faults.awaits_retry(now).then_some(Reason::RetryAfterFault))
            .or_else(|| self.pending(kubelet))
            .or_else(|| self.loops.may_be_pausing(now).then_some(Reason::PausedLoop))
    }
}
