//! The running account of what the controller, the steps and the cluster did, and of which scenario
//! each thing belongs to. Settling is decided from it.

mod absence;
mod clock;
mod collector;
mod delivery;
mod fault;
mod handle;
mod mirror;
mod pace;
mod quiet;
mod request;
mod restless;
mod retries;
mod scope;
mod secrets;
mod settle;
mod traffic;
mod workloads;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

pub(crate) use clock::Budget;
pub(crate) use delivery::Delivery;
pub(crate) use fault::ArmedFault;
pub(crate) use handle::{Mark, Scope, ScopeOptions};
pub(crate) use request::{Ignored, Request};
pub(crate) use scope::{Entry, Trouble};
pub(crate) use traffic::{Decision, Outcome, Permission};
pub(crate) use workloads::{Chore, WORKLOAD_KINDS};

use crate::api::{Api, Key};
use crate::cluster::CpuProbe;

type ScopeId = u64;

/// Whose business a request or a change is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Owner {
    Scope(ScopeId),
    /// A scenario that is over, or one whose traffic no longer counts.
    Retired,
    Nobody,
}

pub(crate) struct Ledger {
    api: Api,
    state: Mutex<State>,
    /// Sent when the gate may have opened.
    gate: watch::Sender<()>,
    /// Sent while the controller has closed all of its watches for good.
    desertions: watch::Sender<()>,
    pace: pace::Pace,
    cpu: Mutex<Option<CpuProbe>>,
}

#[derive(Default)]
struct State {
    /// Every namespace of this run starts with it.
    prefix: String,
    /// Whether the controller's requests pass the tap. If not, its changes are all there is to go by.
    tapped: bool,
    simulated_workloads: bool,
    ignored: Vec<Ignored>,
    next_id: u64,
    scopes: HashMap<ScopeId, scope::Record>,
    namespaces: HashMap<String, ScopeId>,
    alone: Option<ScopeId>,
    mirrors: HashMap<String, mirror::Mirror>,
    /// For how long the mirrors have lagged without taking anything in.
    mirrors_stalled: Duration,
    subscriptions: Vec<delivery::Subscription>,
    attendance: absence::Attendance,
    quiet: quiet::Quiet,
    /// Requests in flight that belong to no scenario.
    in_flight: usize,
    /// The latest requests that belong to no scenario.
    strays: VecDeque<Request>,
    /// Silence that the next scenario to be worked on will be billed for.
    unbilled: Duration,
    /// How long ago any scenario made progress.
    since_progress: Duration,
    /// Set while the controller is being restarted after a crash.
    recovering: bool,
    permissions: BTreeSet<Permission>,
    /// Objects outside the scenarios that the controller created, and the Leases that it wrote.
    made_outside: Vec<serde_json::Value>,
    leases: BTreeSet<Key>,
    secrets: secrets::Secrets,
}

impl Ledger {
    /// The ledger keeps its own time until it is dropped.
    pub(crate) fn start(api: Api, prefix: &str, quiet: Option<Duration>, tapped: bool) -> Arc<Self> {
        let (quiet, secrets) = (quiet::Quiet::new(quiet), secrets::Secrets::new(prefix));
        let state = State { prefix: prefix.to_owned(), tapped, quiet, secrets, ..State::default() };
        let ledger = Arc::new(Self {
            api,
            state: Mutex::new(state),
            gate: watch::Sender::new(()),
            desertions: watch::Sender::new(()),
            pace: pace::Pace::default(),
            cpu: Mutex::default(),
        });
        tokio::spawn(settle::keep_time(Arc::downgrade(&ledger)));
        ledger
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn ignore(&self, ignored: Vec<Ignored>) {
        self.state().ignored = ignored;
    }

    /// From now on a scenario is not settled while its workloads are still coming up.
    pub(crate) fn await_workloads(&self) {
        self.state().simulated_workloads = true;
    }

    /// Time that this process spends on a CPU, or waiting for one, is not silence.
    pub(crate) fn watch_cpu(&self, probe: CpuProbe) {
        *self.cpu.lock().unwrap_or_else(PoisonError::into_inner) = Some(probe);
    }

    /// Forgets the controller, which has been killed or is about to be started.
    pub(crate) fn controller_changed(&self) {
        *self.cpu.lock().unwrap_or_else(PoisonError::into_inner) = None;
        let mut state = self.state();
        state.subscriptions.clear();
        state.attendance = absence::Attendance::NotDue;
        state.quiet.interrupt();
        for scope in state.scopes.values_mut() {
            scope.caused();
        }
    }

    /// While the controller recovers from a crash, nothing is settled and no step writes.
    pub(crate) fn set_recovering(&self, recovering: bool) {
        self.state().recovering = recovering;
        self.gate.send_replace(());
    }

    pub(crate) fn permissions_used(&self) -> BTreeSet<Permission> {
        self.state().permissions.clone()
    }

    pub(crate) fn take_leases(&self) -> BTreeSet<Key> {
        std::mem::take(&mut self.state().leases)
    }

    pub(crate) fn take_made_outside(&self) -> Vec<serde_json::Value> {
        std::mem::take(&mut self.state().made_outside)
    }
}

impl State {
    /// The scenario whose namespace holds the object, or that the object is named after.
    fn scope_of(&self, key: &Key) -> Owner {
        let inside = key.namespace.starts_with(&self.prefix);
        let named = if inside {
            self.namespaces.get(&key.namespace)
        } else if key.name.contains(&self.prefix) {
            self.namespaces.iter().find(|(namespace, _)| key.name.contains(*namespace)).map(|(_, id)| id)
        } else {
            return self.alone.map_or(Owner::Nobody, Owner::Scope);
        };
        named.copied().map_or(Owner::Retired, Owner::Scope)
    }

    /// Like `scope_of`, for deciding what counts towards settling.
    fn owner_of(&self, key: &Key) -> Owner {
        match self.scope_of(key) {
            Owner::Scope(id) if self.scopes.get(&id).is_none_or(|scope| scope.muted) => Owner::Retired,
            owner => owner,
        }
    }

    fn record(&mut self, owner: Owner) -> Option<&mut scope::Record> {
        match owner {
            Owner::Scope(id) => self.scopes.get_mut(&id),
            Owner::Retired | Owner::Nobody => None,
        }
    }

    /// The scenarios that answer for `owner`: one, or all of them for work that is nobody's.
    fn answerable(&mut self, owner: Owner) -> impl Iterator<Item = &mut scope::Record> {
        let all = self.scopes.iter_mut();
        all.filter(move |(id, _)| owner == Owner::Nobody || owner == Owner::Scope(**id)).map(|(_, scope)| scope)
    }

    /// Something happened for `owner`: the silence is over.
    fn stir(&mut self, owner: Owner) {
        if owner == Owner::Retired {
            return;
        }
        self.quiet.interrupt();
        let unbilled = std::mem::take(&mut self.unbilled);
        if owner != Owner::Nobody || self.is_stalled() {
            self.answerable(owner).for_each(|scope| scope.bill(unbilled));
        }
        if let Some(scope) = self.record(owner) {
            scope.unsettle();
        }
    }

    /// Something new was done for `owner`.
    fn progressed(&mut self, owner: Owner) {
        if let Some(scope) = self.record(owner) {
            scope.progressed();
            self.since_progress = Duration::ZERO;
            self.quiet.expect_more();
        }
    }

    fn in_flight(&mut self, owner: Owner, by: &Actor) -> Option<&mut usize> {
        match (owner, by) {
            (Owner::Nobody, _) => Some(&mut self.in_flight),
            (_, Actor::Controller) => self.record(owner).map(|scope| &mut scope.in_flight),
            (_, Actor::Retry(_)) => None,
            (_, Actor::Step) => self.record(owner).map(|scope| &mut scope.writing),
        }
    }
}

enum Actor {
    Controller,
    /// The controller, with a write to this object that keeps being refused.
    Retry(Key),
    Step,
}

/// Work in progress. Nothing is settled until it is dropped.
pub(crate) struct InFlight {
    ledger: Arc<Ledger>,
    owner: Owner,
    by: Actor,
}

impl InFlight {
    fn begin(ledger: &Arc<Ledger>, state: &mut State, owner: Owner, by: Actor) -> Self {
        if !matches!(by, Actor::Retry(_)) {
            state.stir(owner);
        }
        if let Some(count) = state.in_flight(owner, &by) {
            *count += 1;
        }
        Self { ledger: Arc::clone(ledger), owner, by }
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        let mut state = self.ledger.state();
        if let (Actor::Retry(key), Some(scope)) = (&self.by, state.record(self.owner)) {
            let was_in_the_way = scope.retries.may_hold_up_work();
            scope.retries.end(key);
            if !was_in_the_way {
                return;
            }
        }
        state.stir(self.owner);
        if let Some(count) = state.in_flight(self.owner, &self.by) {
            *count -= 1;
        }
    }
}
