//! The tap's end of an open watch.

use std::sync::Arc;

use tokio::sync::Notify;

use super::selection::Selection;
use super::watches::Closer;
use super::{Event, Hold, InFlight, Request, Tracker};
use crate::api::Key;
use crate::settle::{Actor, Observation, Reason};

pub(crate) struct Delivery {
    tracker: Tracker,
    id: u64,
    target: Key,
    release: Arc<Notify>,
    closer: Closer,
}

impl Tracker {
    /// Opening a watch is work, unless it renews one or was refused before. The result must live until the watch is subscribed.
    pub(crate) fn begin_watch(&self, request: &Request) -> Option<InFlight> {
        let (state, selection) = (&mut *self.ledger.state(), Selection::of(request));
        let is_known = state.controllers[self.id].unopened_watches.contains(&selection)
            || state.watches.of(self.id).any(|(known, _)| *known == selection);
        if is_known || state.scopes.is_background(&request.key) {
            return None;
        }
        state.controllers[self.id].unopened_watches.push(selection);
        let (owner, what) = (state.scopes.owner_of(&request.key), Reason::Request(request.to_string()));
        Some(InFlight::begin(&self.ledger, state, owner, Actor::Controller, what))
    }

    /// Registers a watch that starts after revision `from`, and first sends the objects that exist if it `replays`.
    pub(crate) fn subscribe(&self, request: &Request, from: u64, replays: bool) -> Delivery {
        let (selection, target, release) = (Selection::of(request), request.key.clone(), Arc::<Notify>::default());
        tracing::debug!(watch = %selection, from, "the controller watches");
        if selection.is_of_collection() {
            self.mark_started();
        }
        let state = &mut *self.ledger.state();
        let (id, owner) = (state.next_id(), state.scopes.owner_of(&target));
        state.publish(owner, &Event::WatchOpened(&selection));
        state.controllers[self.id].unopened_watches.retain(|asked| *asked != selection);
        let is_of_collection = selection.is_of_collection();
        let is_new = state.watches.of(self.id).all(|(known, _)| *known != selection);
        if is_new && is_of_collection && !state.scopes.is_background(&target) {
            state.observe(Observation::NewWatch);
        }
        if state.watches.open(id, self.id, selection, from, Arc::clone(&release)) {
            state.observe(Observation::Surprised);
            if !state.scopes.is_background(&target) {
                state.observe(Observation::Activity(owner));
            }
        }
        let known = state.scopes.records.values().flat_map(|scope| scope.objects.latest());
        let known = Vec::from_iter(
            known.filter(|(key, _)| key.resource == target.resource && !state.changes_are_periodic(key)),
        );
        state.watches.owe_past(id, known.into_iter());
        if replays && !state.scopes.is_background(&target) {
            state.watches.owe_initial(id, state.scopes.records.values().flat_map(|scope| &scope.objects.live));
        }
        state.controllers[self.id].attendance.opened_watch(is_of_collection);
        Delivery { tracker: self.clone(), id, target, release, closer: Closer::Controller }
    }
}

impl Delivery {
    /// Accounts for an event, and tells what a fault does to it. A bookmark has no name.
    pub(crate) fn offer(&self, namespace: String, name: String, revision: u64) -> Option<Hold> {
        let key = Key { resource: self.target.resource.clone(), namespace, name };
        let mut state = self.tracker.ledger.state();
        let (owner, mut withheld) = (state.scopes.owner_of(&key), None);
        if !key.name.is_empty()
            && state.settler.counts(owner)
            && let Some(scope) = state.scopes.holding(&key).filter(|scope| scope.holds(&key))
        {
            withheld = scope.faults.withholds(&key);
            if !state.changes_are_periodic(&key) {
                state.observe(Observation::Activity(owner));
            }
        }
        state.watches.pass(self.id, &key, revision, withheld);
        withheld
    }

    /// An event that cannot be accounted for makes settling a guess.
    pub(crate) fn unreadable(&self, why: &dyn std::fmt::Display) {
        self.tracker.cannot_carry(&self.target, format!("`watch {}`: an event cannot be read: {why}", self.target));
    }

    /// Resolves when the faults no longer keep events from it.
    pub(crate) async fn released(&self) -> Hold {
        self.release.notified().await;
        self.tracker.ledger.state().watches.released(self.id).and_then(|hold| *hold).unwrap_or(Hold::Delay)
    }

    /// The delayed events have been passed on.
    pub(crate) fn caught_up(&self) {
        let mut state = self.tracker.ledger.state();
        state.watches.released(self.id).and_then(|hold| hold.take_if(|hold| *hold == Hold::Delay));
        state.observe(Observation::Surprised);
    }

    /// Closes it from the server's side. A delivery that is merely dropped was closed by the controller.
    pub(crate) fn end(mut self) {
        self.closer = Closer::Server;
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        tracing::debug!(watch = %self.target, by = ?self.closer, "a watch was closed");
        let (mut state, controller) = (self.tracker.ledger.state(), self.tracker.id);
        if state.watches.close(self.id, self.closer)
            && self.closer == Closer::Controller
            && state.watches.of(controller).all(|(_, is_open)| !is_open)
        {
            state.controllers[controller].attendance.closed_last_watch();
        }
    }
}
