//! Records the requests and webhook calls that pass the tap.

use std::time::Instant;

use serde_json::Value;

use super::event::Answer;
use super::loops::HABIT;
use super::request::is_background;
use super::selection::Selection;
use super::{Event, InFlight, Permission, Request, State, Tracker, Trouble};
use crate::api::{Key, Object};
use crate::scenario::Respond;
use crate::settle::{Actor, Observation, Owner, Reason};

const STRAYS_KEPT: usize = 50;

/// What the tap is to do with a request.
#[derive(Debug, Clone)]
pub(crate) enum Decision {
    Forward,
    Fault(Respond),
    /// The request belongs to a hot loop.
    Refuse,
}

pub(crate) struct Outcome<'a> {
    pub(crate) status: u16,
    /// Only read for writes and refusals.
    pub(crate) body: &'a Value,
    pub(crate) decision: &'a Decision,
}

impl State {
    /// Notes what an accepted write stored, and gives the revision that it answered with.
    fn note_write(&mut self, request: &Request, body: &Value) -> Option<u64> {
        let key = &request.key;
        if request.verb == "deletecollection" {
            for item in body["items"].items() {
                self.wrote(&Key::of(&key.resource, item), 0, Some(item.uid()));
            }
            return None;
        }
        if !matches!(request.subresource.as_deref(), None | Some("status" | "scale")) || is_background(key) {
            return None;
        }
        self.wrote(key, body.revision(), (request.verb == "delete").then(|| body.deleted_uid()));
        Some(body.revision()).filter(|revision| *revision > 0)
    }
}

impl Tracker {
    /// The controllers share the stubs, so a call may be anyone's.
    pub(super) fn is_ignored(&self, state: &State, request: &Request) -> bool {
        let controllers =
            if request.verb == super::CALL { &state.controllers } else { &state.controllers[self.id..=self.id] };
        controllers.iter().flat_map(|one| &one.ignored).any(|ignored| ignored.covers(request))
    }

    /// Whether a write is neither an Event or a Lease, nor one that the target calls periodic.
    pub(crate) fn is_work(&self, request: &Request) -> bool {
        !request.is_background() && !self.is_ignored(&self.ledger.state(), request)
    }

    /// Whether a list can show one scenario's objects to the work for another. What it watches, it has anyway.
    pub(crate) fn spans_scenarios(&self, list: &Request) -> bool {
        let (state, selection) = (self.ledger.state(), Selection::of(list));
        let is_cached = state.watches.of(self.id).any(|(watched, _)| *watched == selection)
            || state.controllers[self.id].watched_before.contains(&selection);
        list.key.namespace.is_empty()
            && state.scopes.records.len() > 1
            && !list.is_background()
            && !self.is_ignored(&state, list)
            && !is_cached
    }

    /// For a list that takes any revision: the old one that a fault wants it to have.
    pub(crate) fn rewind(&self, list: &Request) -> Option<u64> {
        let state = &mut *self.ledger.state();
        state.controllers[self.id].takes_old_lists = true;
        state.scopes.holding(&list.key)?.faults.rewind(list)
    }

    /// Records the start of a request that is not a watch.
    pub(crate) fn begin(&self, request: &Request) -> (Option<InFlight>, Decision) {
        let state = &mut *self.ledger.state();
        let (key, now) = (&request.key, Instant::now());
        let (owner, is_ignored) = (state.scopes.owner_of(key), self.is_ignored(state, request));
        let (is_work, is_counted) = (!is_ignored && !is_background(key), state.settler.counts(owner));
        let is_first_sight = state.publish(owner, &Event::Requested { request, is_work });
        let reason = if request.verb == super::CALL { Reason::Call } else { Reason::Request };
        let (mut decision, what) = (Decision::Forward, reason(request.to_string()));
        let (mut repetitions, mut has_faults, mut is_surprised) = (Some(0), false, false);
        if let Some(scope) = state.scopes.holding(key) {
            if request.is_write() && is_work && !scope.holds(key) {
                scope.outside.insert(key.clone());
            }
            if request.is_write() && !is_counted && matches!(scope.trouble, Some(Trouble::HotLoop(_))) {
                decision = Decision::Refuse;
            } else if let Some(respond) = scope.faults.strike(now, request) {
                decision = Decision::Fault(respond);
            } else if scope.retries.begin(request, now) {
                let mut in_flight = InFlight::begin(&self.ledger, state, owner, Actor::Retry, what);
                in_flight.retried = Some(key.clone());
                return (Some(in_flight), decision);
            }
            (has_faults, is_surprised) = (scope.faults.are_armed(), scope.faults.take_surprise());
            if is_work && is_counted {
                repetitions = scope.loops.repetitions(request);
            }
        }
        if is_surprised {
            state.observe(Observation::Surprised);
        }
        // A retry after a fault follows a timer, and a repeated request may.
        if repetitions.is_none() && !has_faults {
            state.observe(Observation::Resumed);
        }
        let is_awaited = is_first_sight || (!is_ignored && (request.takes_lease() || !state.scopes.is_background(key)));
        let in_flight = is_awaited.then(|| InFlight::begin(&self.ledger, state, owner, Actor::Controller, what));
        match repetitions {
            None => state.progressed(owner),
            Some(count) if is_awaited && is_counted => {
                state.observe(Observation::Repeated { by_timer: count >= HABIT })
            }
            Some(_) => {}
        }
        (in_flight, decision)
    }

    /// Records what came of a request. For a create, its name is by now the one the server chose.
    pub(crate) fn finish(&self, request: &Request, &Outcome { status, body, decision }: &Outcome<'_>) {
        tracing::debug!(%request, namespace = request.key.namespace, status, ?decision, "answered");
        let fault = match decision {
            Decision::Forward => None,
            Decision::Refuse => return,
            Decision::Fault(Respond::Lost) => Some("lost"),
            Decision::Fault(Respond::Crash) => Some("crash"),
            Decision::Fault(Respond::Late) => Some("late"),
            Decision::Fault(Respond::Stale) => Some("stale"),
            Decision::Fault(_) => Some("refused"),
        };
        let state = &mut *self.ledger.state();
        let (owner, is_ignored) = (state.scopes.owner_of(&request.key), self.is_ignored(state, request));
        let is_work = !is_ignored && !is_background(&request.key) && request.verb != "watch";
        let mut answer =
            Answer { controller: self.id, request, status, body, revision: None, fault, is_work, is_ignored };
        if request.is_write() && (200..300).contains(&status) {
            if status == 201 {
                state.note_creation(&answer);
                if request.takes_lease() {
                    state.observe(Observation::Surprised);
                }
            }
            answer.revision = state.note_write(request, body);
        }
        if is_work && owner == Owner::Nobody {
            let strays = &mut state.scopes.strays;
            strays.push_back(request.clone());
            strays.drain(..strays.len().saturating_sub(STRAYS_KEPT));
        }
        state.publish(owner, &Event::Answered(&answer));
    }

    /// Notes rights that a request needed beyond its own verb.
    pub(crate) fn needs(&self, permissions: impl IntoIterator<Item = Permission>) {
        self.ledger.state().rbac.used.extend(permissions.into_iter().map(|permission| (self.id, permission)));
    }

    /// The controller did not get what the API server would have given it, so its scenario proves nothing.
    pub(crate) fn cannot_carry(&self, key: &Key, what: String) {
        self.report(key, &Trouble::Tap(what));
    }

    /// Records the start of a webhook call about an object.
    pub(crate) fn begin_webhook(&self, key: &Key) -> Option<InFlight> {
        let state = &mut *self.ledger.state();
        let owner = state.scopes.owner_of(key);
        let is_retry = state.scopes.holding(key).is_some_and(|scope| scope.retries.is_retrying(key));
        if state.changes_are_periodic(key) || key.resource.is_empty() || is_retry {
            return None;
        }
        if owner != Owner::Nobody {
            state.publish(owner, &Event::WebhookCalled);
        }
        Some(InFlight::begin(&self.ledger, state, owner, Actor::Controller, Reason::WebhookCall(key.clone())))
    }

    /// A webhook call that failed fails its scenario, whatever the webhook's failure policy.
    pub(crate) fn webhook_failed(&self, key: &Key, message: &str) {
        self.report(key, &Trouble::Webhook(message.to_owned()));
    }

    fn report(&self, key: &Key, trouble: &Trouble) {
        let mut state = self.ledger.state();
        let owner = state.scopes.owner_of(key);
        state.report(owner, trouble);
    }
}
