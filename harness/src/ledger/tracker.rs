//! One controller's own access to the ledger.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use tokio::sync::watch;

use super::attendance::Attendance;
use super::selection::Selection;
use super::start_up::StartUp;
use super::{ControllerId, Ignored, Ledger, VirtualClock};
use crate::api::Key;
use crate::probe::{Metrics, NoEvidence, Probe};
use crate::settle::{Observation, Owner};
use crate::target::Settings;

#[derive(Clone)]
pub(crate) struct Tracker {
    pub(crate) ledger: Arc<Ledger>,
    pub(super) id: ControllerId,
}

#[derive(Default)]
pub(super) struct Status {
    pub(super) ignored: Vec<Ignored>,
    pub(super) attendance: Attendance,
    /// It is being started again after a crash.
    pub(super) is_restarting: bool,
    /// It has asked for a list of any age.
    pub(super) takes_old_lists: bool,
    /// What its earlier processes watched in all namespaces, and so the next will list first.
    pub(super) watched_before: Vec<Selection>,
    /// The watches that it has asked for and not got.
    pub(super) unopened_watches: Vec<Selection>,
    start_up: StartUp,
    /// Why its last start gave no evidence.
    limitation: Option<NoEvidence>,
}

#[derive(Default)]
pub(super) struct Instruments {
    probe: Mutex<Option<Probe>>,
    metrics: OnceLock<Metrics>,
    /// Set while a controller that has one is ready.
    clock: Mutex<Option<VirtualClock>>,
    /// Sent while the controller has closed all of its watches for good.
    pub(super) desertions: watch::Sender<()>,
}

impl Instruments {
    pub(super) fn probe(&self) -> MutexGuard<'_, Option<Probe>> {
        self.probe.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn clock(&self) -> MutexGuard<'_, Option<VirtualClock>> {
        self.clock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn calls_others(&self) -> bool {
        self.probe().as_ref().is_some_and(Probe::calls_others)
    }

    /// Only while the controller runs.
    pub(super) fn metrics(&self) -> Option<&Metrics> {
        self.metrics.get().filter(|_| self.probe().is_some())
    }
}

impl Ledger {
    pub(crate) fn tracker(self: &Arc<Self>, controller: usize) -> Tracker {
        Tracker { ledger: Arc::clone(self), id: controller }
    }

    /// Why settling rests on the quiet window alone, if it does.
    pub(crate) fn lacks_evidence(&self) -> Option<NoEvidence> {
        let controllers = &self.state().controllers;
        controllers.iter().find_map(|one| one.limitation).or(controllers.is_empty().then_some(NoEvidence::NoController))
    }

    pub(crate) fn takes_old_lists(&self) -> bool {
        self.state().controllers.iter().any(|one| one.takes_old_lists)
    }

    pub(crate) fn has_queue_metrics(&self) -> bool {
        self.instruments.iter().filter_map(Instruments::metrics).any(Metrics::shows_workers)
    }

    /// Whether a controller's metrics show that more scenarios would only wait in its queue.
    pub(crate) async fn is_backlogged(&self) -> bool {
        let loads = self.instruments.iter().filter_map(Instruments::metrics).map(Metrics::load);
        futures::future::join_all(loads).await.iter().flatten().any(|load| load.is_backlogged())
    }
}

impl Tracker {
    fn instruments(&self) -> &Instruments {
        &self.ledger.instruments[self.id]
    }

    pub(crate) fn ignore(&self, ignored: Vec<Ignored>) {
        self.ledger.state().controllers[self.id].ignored = ignored;
    }

    pub(crate) fn read_metrics(&self, metrics: Metrics) {
        self.instruments().metrics.get_or_init(|| metrics);
    }

    pub(crate) fn metrics(&self) -> Option<&Metrics> {
        self.instruments().metrics.get()
    }

    pub(crate) fn attach(&self, probe: Probe, settings: &Settings) {
        self.ledger.state().controllers[self.id].start_up.starts_with(settings);
        *self.instruments().probe() = Some(probe);
    }

    pub(super) fn mark_started(&self) {
        self.instruments().probe().as_mut().map(Probe::mark_started);
    }

    /// Forgets the controller's process, which has been killed or is about to be started.
    pub(crate) fn detach(&self) {
        *self.instruments().probe() = None;
        *self.instruments().clock() = None;
        self.instruments().metrics.get().inspect(|metrics| metrics.forget());
        let mut state = self.ledger.state();
        let watched: Vec<_> = state.watches.of(self.id).map(|(selection, _)| selection.clone()).collect();
        state.controllers[self.id].start_up.has_watched(watched.iter().map(|one| &one.target.resource));
        // A process that is killed as it starts has opened only some of them.
        let before = &mut state.controllers[self.id].watched_before;
        before.retain(|selection| !watched.contains(selection));
        before.extend(watched.into_iter().filter(|selection| selection.target.namespace.is_empty()));
        state.watches.forget(self.id);
        state.controllers[self.id].unopened_watches.clear();
        state.scopes.records.values_mut().for_each(|scope| scope.faults.controller_stopped());
        state.controllers[self.id].attendance = Attendance::NotDue;
        state.observe(Observation::Activity(Owner::Nobody));
        state.scopes.answering_for(Owner::Nobody).into_iter().for_each(|id| state.caused(id));
    }

    /// The controller is ready. If only a watch has shown that, it has to have one from now on.
    pub(crate) fn ready(&self, shown_by_watch: bool, clock: Option<VirtualClock>) {
        self.mark_started();
        *self.instruments().clock() = clock;
        let limitation = self.instruments().probe().as_ref().and_then(Probe::limitation);
        let state = &mut *self.ledger.state();
        let is_due =
            shown_by_watch || state.watches.of(self.id).any(|(one, is_open)| is_open && one.is_of_collection());
        let status = &mut state.controllers[self.id];
        status.limitation = limitation;
        status.attendance = if is_due { Attendance::Watching } else { Attendance::Optional };
        if state.watches.of(self.id).all(|(_, is_open)| !is_open) {
            status.attendance.closed_last_watch();
        }
    }

    /// Why its processes give no evidence, if they do not.
    pub(crate) fn limitation(&self) -> Option<NoEvidence> {
        self.ledger.state().controllers[self.id].limitation
    }

    /// While a controller is being started again after a crash, nothing is settled and no step writes.
    pub(crate) fn set_restarting(&self, is_restarting: bool) {
        self.ledger.state().controllers[self.id].is_restarting = is_restarting;
        self.ledger.gate.send_replace(());
    }

    pub(crate) fn take_leases(&self) -> Vec<Key> {
        let leases = &mut self.ledger.state().leftovers.leases;
        leases.extract_if(.., |(controller, _)| *controller == self.id).map(|(_, key)| key).collect()
    }

    /// The ids of the target's custom resources.
    pub(crate) fn may_watch(&self, custom: BTreeSet<String>) {
        self.ledger.state().controllers[self.id].start_up = StartUp::of(custom);
    }

    /// Whether it has opened the watches that it is expected to open as it starts. If that is its `last_chance`, the
    /// others are not expected again.
    pub(crate) fn has_opened_its_watches(&self, last_chance: bool) -> bool {
        let state = &mut *self.ledger.state();
        let open = state.watches.of(self.id).map(|(one, _)| one.target.resource.clone()).collect();
        let start_up = &mut state.controllers[self.id].start_up;
        if last_chance {
            start_up.give_up(&open);
        }
        start_up.is_complete(&open)
    }

    pub(crate) fn has_watched(&self) -> bool {
        self.ledger.state().watches.of(self.id).next().is_some()
    }

    pub(crate) fn has_watched_a_collection(&self) -> bool {
        self.ledger.state().watches.of(self.id).any(|(selection, _)| selection.is_of_collection())
    }

    pub(crate) fn is_watching(&self) -> bool {
        self.ledger.state().watches.of(self.id).any(|(_, is_open)| is_open)
    }

    /// Whether the controller has closed all of its watches for good.
    pub(crate) fn is_deserted(&self) -> bool {
        self.ledger.state().controllers[self.id].attendance.is_deserted()
    }

    /// Resolves when `is_deserted`, and keeps no hold on the ledger.
    pub(crate) fn deserted(&self) -> impl Future<Output = ()> + use<> {
        let mut desertions = self.instruments().desertions.subscribe();
        async move { drop(desertions.changed().await) }
    }
}
