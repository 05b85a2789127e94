//! The record of what the controllers, the steps and the cluster did, and of which scenario each thing belongs to.
//!
//! The tap and the steps report here. Each report becomes an [`Observation`] for the settler, and an [`Event`] for the
//! consumers: the timeline, faults, loops, retries, visibility and RBAC.

mod attendance;
mod calls;
mod collector;
mod delivery;
mod event;
mod explain;
mod fault;
mod handle;
mod leftovers;
mod loops;
mod mirror;
mod objects;
mod pace;
mod rbac;
mod request;
mod retries;
mod scope;
mod secrets;
mod selection;
mod skipping;
mod start_up;
mod stubs;
mod tap_work;
mod ticker;
mod timeline;
mod tracker;
mod traffic;
mod visibility;
mod wait;
mod watches;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::watch;

pub(crate) use calls::call_title;
pub(crate) use delivery::Delivery;
use event::{Consumer, Event, Finding};
pub(crate) use explain::Unseen;
pub(crate) use fault::{ArmedFault, Hold};
pub(crate) use handle::{Mark, Scope, ScopeOptions};
pub(crate) use objects::differ_beyond_times;
pub(crate) use rbac::Permission;
pub(crate) use request::{CALL, Ignored, Request};
pub(crate) use scope::Trouble;
pub(crate) use skipping::VirtualClock;
pub(crate) use tap_work::TapWork;
pub(crate) use timeline::Entry;
pub(crate) use tracker::Tracker;
pub(crate) use traffic::{Decision, Outcome};

use crate::api::{Api, Key};
use crate::baseline::Baseline;
pub(crate) use crate::settle::Budget;
use crate::settle::{Actor, Observation, Owner, Reason, ScenarioId, Settler, Skipping, WorkId};
use crate::workloads::{Kubelet, PodState};

/// A controller's place in the target.
type ControllerId = usize;

pub(crate) struct Ledger {
    api: Api,
    state: Mutex<State>,
    /// For each controller. Reading these takes time, so they are outside the state's lock.
    instruments: Vec<tracker::Instruments>,
    /// Sent when steps may be allowed to write again.
    gate: watch::Sender<()>,
    pace: pace::Pace,
    pub(crate) tap_work: TapWork,
    pub(crate) baseline: Baseline,
    /// Sent when a scenario has said how its Pods are to behave, or a deleted one has stopped.
    pub(crate) pod_rules: watch::Sender<()>,
}

struct State {
    settler: Settler,
    scopes: scope::Scopes,
    controllers: Vec<tracker::Status>,
    watches: watches::Watches,
    mirrors: HashMap<String, mirror::Mirror>,
    rbac: rbac::Rbac,
    leftovers: leftovers::Leftovers,
    secrets: secrets::Secrets,
    /// How far the controllers' wall clocks have been advanced.
    ahead: Duration,
    last_id: u64,
}

impl Ledger {
    /// The ledger keeps its own time until it is dropped. Every namespace of the run starts with `prefix`.
    pub(crate) fn start(
        api: Api,
        (prefix, is_throwaway): (&str, bool),
        window: Option<Duration>,
        skipping: Option<Skipping>,
        controllers: usize,
    ) -> Arc<Self> {
        let state = State {
            settler: Settler::new(Instant::now(), window, skipping),
            scopes: scope::Scopes::new(prefix),
            controllers: (0..controllers).map(|_| Default::default()).collect(),
            watches: Default::default(),
            mirrors: HashMap::new(),
            rbac: Default::default(),
            leftovers: Default::default(),
            secrets: secrets::Secrets::new(prefix),
            ahead: Duration::ZERO,
            last_id: 0,
        };
        let ledger = Arc::new(Self {
            baseline: Baseline::new(api.clone(), prefix, is_throwaway),
            pod_rules: watch::Sender::new(()),
            api,
            state: Mutex::new(state),
            instruments: (0..controllers).map(|_| Default::default()).collect(),
            gate: watch::Sender::new(()),
            pace: pace::Pace::default(),
            tap_work: TapWork::default(),
        });
        tokio::spawn(ticker::keep_time(Arc::downgrade(&ledger)));
        ledger
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on a scenario is not settled while this kubelet has work.
    pub(crate) fn await_kubelet(&self, kubelet: Kubelet) {
        self.state().scopes.kubelet = Some(kubelet);
    }

    pub(crate) fn kubelet(&self) -> Option<Kubelet> {
        self.state().scopes.kubelet
    }

    pub(crate) fn simulate_for_imported_test(&self, is_running: bool) {
        self.state().scopes.kubelet.iter_mut().for_each(|kubelet| kubelet.for_imported_test = is_running);
    }

    /// What a scenario has asked of a Pod.
    pub(crate) fn pod_state(&self, pod: &serde_json::Value) -> Option<PodState> {
        self.state().scopes.records.values_mut().find_map(|scope| scope.pod_rules.apply(pod))
    }

    /// Whether the object's scenario is running a program.
    pub(crate) fn has_program(&self, key: &Key) -> bool {
        self.state().scopes.holding(key).is_some_and(|scope| scope.program.strong_count() > 0)
    }

    /// The rights that were used, each with the controller that used it.
    pub(crate) fn permissions_used(&self) -> BTreeSet<(usize, Permission)> {
        self.state().rbac.used.clone()
    }

    pub(crate) fn take_made_outside(&self) -> Vec<serde_json::Value> {
        std::mem::take(&mut self.state().leftovers.objects)
    }
}

impl State {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn observe(&mut self, observation: Observation) {
        tracing::trace!(?observation);
        self.settler.observe(Instant::now(), observation);
    }

    /// Passes an event to the consumers of each scenario that answers for `owner`, and acts on what they find.
    /// Tells whether it has shown the controller a step's write.
    fn publish(&mut self, owner: Owner, event: &Event<'_>) -> bool {
        let now = Instant::now();
        let (common, mut is_first_sight) = (self.rbac.consume(now, event), false);
        for id in self.scopes.answering_for(owner) {
            let Some(scope) = self.scopes.get(id) else { continue };
            let is_own = owner == Owner::Scenario(id) && self.settler.counts(owner);
            for finding in scope.consume(now, event, is_own).into_iter().chain(common.clone()) {
                match finding {
                    Finding::HotLoop(key) => {
                        let trouble = self.scopes.get(id).map(|scope| explain::hot_loop(scope, &key));
                        trouble.into_iter().for_each(|trouble| self.report(Owner::Scenario(id), &trouble));
                    }
                    Finding::Forbidden(message) => self.report(Owner::Scenario(id), &Trouble::Forbidden(message)),
                    Finding::FirstRefusal => self.observe(Observation::FirstRefusal(id)),
                    Finding::FirstSight => {
                        is_first_sight = true;
                        self.observe(Observation::Surprised);
                        self.observe(Observation::Activity(Owner::Scenario(id)));
                        self.scopes.get(id).inspect(|scope| scope.notify());
                    }
                }
            }
        }
        is_first_sight
    }

    /// Fails each scenario that answers for `owner`.
    fn report(&mut self, owner: Owner, trouble: &Trouble) {
        for id in self.scopes.answering_for(owner) {
            if matches!(trouble, Trouble::HotLoop(_) | Trouble::Restless(_)) {
                self.observe(Observation::Excluded(id, true));
            }
            if let Some(scope) = self.scopes.get(id) {
                tracing::debug!(scenario = id, %trouble, "trouble");
                scope.trouble.get_or_insert_with(|| trouble.clone());
                scope.notify();
            }
        }
    }

    /// Something outside the controller gave it new work.
    fn caused(&mut self, id: ScenarioId) {
        self.observe(Observation::Caused(id));
        self.publish(Owner::Scenario(id), &Event::Caused);
    }

    fn progressed(&mut self, owner: Owner) {
        if let Owner::Scenario(id) = owner {
            self.observe(Observation::Progress(id));
            self.publish(owner, &Event::Progressed);
        }
    }

    /// Whether changes to the object are no sign of work.
    fn changes_are_periodic(&self, key: &Key) -> bool {
        let mut ignored = self.controllers.iter().flat_map(|controller| &controller.ignored);
        self.scopes.is_background(key) || ignored.any(|ignored| ignored.covers_changes(key))
    }

    fn holds_writes(&self) -> bool {
        self.controllers.iter().any(|controller| controller.is_restarting) || self.settler.holds_writes(Instant::now())
    }
}

/// Work in progress. Nothing is settled until it is dropped.
pub(crate) struct InFlight {
    ledger: Arc<Ledger>,
    work: WorkId,
    /// The object of a write that keeps being refused.
    retried: Option<Key>,
}

impl InFlight {
    fn begin(ledger: &Arc<Ledger>, state: &mut State, owner: Owner, actor: Actor, what: Reason) -> Self {
        let work = state.next_id();
        state.observe(Observation::Began { work, owner, actor, what });
        Self { ledger: Arc::clone(ledger), work, retried: None }
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        let mut state = self.ledger.state();
        state.observe(Observation::Ended(self.work));
        if let Some(key) = &self.retried
            && let Some(scope) = state.scopes.holding(key)
        {
            scope.retries.end(key);
        }
    }
}
