//! Books the requests and webhook calls that pass the tap.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::request::{LEASES, is_background};
use super::restless::{HABIT, LOOP_WRITES, SUSPECT_WRITES};
use super::scope::{Entry, Trouble};
use super::{Actor, InFlight, Ledger, Owner, Request, State, retries};
use crate::api::{Key, Object};
use crate::scenario::Respond;

const STRAYS_KEPT: usize = 50;
/// How long a suspected loop must leave its object alone to count as having ended.
const LOOP_PAUSE: Duration = Duration::from_millis(1200);

/// A right that the controller made use of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Permission {
    pub(crate) group: String,
    /// With its subresource, as in `widgets/status`. Outside the resource API, the path.
    pub(crate) resource: String,
    pub(crate) verb: String,
}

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
    fn is_declared_periodic(&self, request: &Request) -> bool {
        self.ignored.iter().any(|ignored| ignored.covers(request))
    }

    fn counts(&self, request: &Request) -> bool {
        !is_background(&request.key) && !self.is_declared_periodic(request)
    }

    pub(super) fn nothing_in_flight(&self) -> bool {
        self.in_flight == 0
            && self.scopes.values().all(|scope| (!scope.is_served() && scope.writing == 0) || scope.muted)
    }

    fn note_permission(&mut self, request: &Request, status: u16) {
        let (plural, group) = request.key.resource.split_once('.').unwrap_or((&request.key.resource, ""));
        let resource = request.subresource.as_ref().map_or_else(|| plural.to_owned(), |sub| format!("{plural}/{sub}"));
        // An apply that creates its object needs both verbs.
        let verbs = [Some(request.verb), (status == 201).then_some("create")];
        let resource = if plural.is_empty() { request.key.name.clone() } else { resource };
        for verb in verbs.into_iter().flatten() {
            self.permissions.insert(Permission { group: group.into(), resource: resource.clone(), verb: verb.into() });
        }
    }

    /// Notes what an accepted write stored, and gives the revision if it is a new one.
    fn note_write(&mut self, request: &Request, outcome: &Outcome<'_>) -> Option<u64> {
        let (key, body) = (&request.key, outcome.body);
        let holder = self.scope_of(key);
        if key.resource == LEASES && holder != Owner::Retired && !key.namespace.starts_with(&self.prefix) {
            if outcome.status == 201 {
                self.leases.insert(key.clone());
            }
        } else if outcome.status == 201 && request.subresource.is_none() && !key.namespace.starts_with(&self.prefix) {
            match self.record(holder).filter(|scope| !scope.namespaces.is_empty() && !is_background(key)) {
                Some(scope) => {
                    scope.outside.insert(key.clone());
                    scope.made_outside.push(body.clone());
                }
                None if is_background(key) => {}
                None => self.made_outside.push(body.clone()),
            }
        }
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
        let earlier = self.record(holder)?.timeline.iter().rev().take(STRAYS_KEPT);
        let repeated = earlier.into_iter().any(|entry| entry.revision == Some(body.revision()));
        Some(body.revision()).filter(|revision| *revision > 0 && !repeated)
    }
}

impl Ledger {
    /// Books the start of a request that is not a watch.
    pub(crate) fn begin(self: &Arc<Self>, request: &Request) -> (Option<InFlight>, Decision) {
        let mut state = self.state();
        let holder = state.scope_of(&request.key);
        let counts = state.counts(request);
        let idle = state.nothing_in_flight();
        let mut decision = Decision::Forward;
        let (mut repetitions, mut has_faults) = (Some(0), false);
        if let Some(scope) = state.record(holder) {
            if request.is_write() && counts {
                scope.retry_due = None;
                if !scope.holds(&request.key) {
                    scope.outside.insert(request.key.clone());
                }
            }
            if request.is_write() && scope.muted && matches!(scope.trouble, Some(Trouble::HotLoop(_))) {
                decision = Decision::Refuse;
            } else if let Some(respond) = scope.strike(request) {
                decision = Decision::Fault(respond);
            }
            has_faults = !scope.faults.is_empty();
            if matches!(decision, Decision::Forward) && scope.retries.begin(request, Instant::now()) {
                return (Some(InFlight::begin(self, &mut state, holder, Actor::Retry(request.key.clone()))), decision);
            }
            if counts && !scope.muted {
                repetitions = scope.repetitions(request);
            }
        }
        // A retry after a fault follows a timer, and a repeated request may.
        if repetitions.is_none() && idle && !has_faults {
            state.quiet.learn_gap(Instant::now());
        }
        let owner = state.owner_of(&request.key);
        let in_flight = counts.then(|| InFlight::begin(self, &mut state, owner, Actor::Controller));
        match repetitions {
            None => state.progressed(owner),
            Some(HABIT..) => state.quiet.timer_fired(),
            Some(_) if counts && owner != Owner::Retired => state.quiet.expect_more(),
            Some(_) => {}
        }
        (in_flight, decision)
    }

    /// Books what came of a request. For a create, its name is by now the one the server chose.
    pub(crate) fn finish(&self, request: &Request, outcome: &Outcome<'_>) {
        let mut state = self.state();
        let holder = state.scope_of(&request.key);
        let forbidden = forbidden(request, outcome);
        let is_meant = forbidden.is_some() && state.is_declared_periodic(request);
        if !request.as_other && !is_meant {
            state.note_permission(request, outcome.status);
        }
        if let Some(trouble) = forbidden.filter(|_| !is_meant) {
            state.answerable(holder).for_each(|scope| scope.report(trouble.clone()));
        }
        let stored = request.is_write() && (200..300).contains(&outcome.status);
        let revision = if stored { state.note_write(request, outcome) } else { None };
        let counts = state.counts(request) && request.verb != "watch";
        if counts && holder == Owner::Nobody {
            state.strays.push_back(request.clone());
            if state.strays.len() > STRAYS_KEPT {
                state.strays.pop_front();
            }
        }
        let fault = match outcome.decision {
            Decision::Forward => None,
            Decision::Refuse => return,
            Decision::Fault(Respond::Lost) => Some("lost"),
            Decision::Fault(Respond::Crash) => Some("crash"),
            Decision::Fault(_) => Some("refused"),
        };
        let Some(scope) = state.record(holder).filter(|scope| (counts || fault.is_some()) && !scope.muted) else {
            return;
        };
        let (at, step, status) = (scope.began.elapsed(), scope.step, outcome.status);
        scope.timeline.push(Entry { at, step, request: request.clone(), status, fault, revision, changed: Vec::new() });
        if request.is_write() && counts {
            scope.writes += 1;
            if fault.is_none() && retries::is_final(status) && scope.retries.refused(request, Instant::now()) {
                // However long it took, the first answer is news.
                scope.clock.stalled = Duration::ZERO;
            }
            match if fault.is_none() { scope.repeated_writes.count(&request.key) } else { 0 } {
                LOOP_WRITES.. => {
                    let trouble = scope.hot_loop(&request.key);
                    scope.report(trouble);
                }
                SUSPECT_WRITES.. => scope.loop_due = Some(Instant::now() + LOOP_PAUSE),
                _ => {}
            }
        }
    }

    /// Notes rights that a request needed beyond its own verb.
    pub(crate) fn needs(&self, permissions: impl IntoIterator<Item = Permission>) {
        self.state().permissions.extend(permissions);
    }

    /// The controller did not get what the API server would have given it, so its scenario proves nothing.
    pub(crate) fn cannot_carry(&self, key: &Key, what: String) {
        let mut state = self.state();
        let holder = state.scope_of(key);
        state.answerable(holder).for_each(|scope| scope.report(Trouble::Tap(what.clone())));
    }

    /// Books the start of a webhook call about an object.
    pub(crate) fn begin_webhook(self: &Arc<Self>, key: &Key) -> Option<InFlight> {
        let mut state = self.state();
        let owner = state.owner_of(key);
        let is_retry = state.record(owner).is_some_and(|scope| scope.retries.is_retrying(key));
        (!state.changes_are_periodic(key) && !key.resource.is_empty() && !is_retry)
            .then(|| InFlight::begin(self, &mut state, owner, Actor::Controller))
    }

    /// A webhook call that failed fails its scenario, whatever the webhook's failure policy.
    pub(crate) fn webhook_failed(&self, key: &Key, message: &str) {
        let mut state = self.state();
        let holder = state.scope_of(key);
        state.answerable(holder).for_each(|scope| scope.report(Trouble::Webhook(message.to_owned())));
    }
}

/// A refusal by RBAC, as opposed to one by a webhook or a terminating namespace.
fn forbidden(request: &Request, outcome: &Outcome<'_>) -> Option<Trouble> {
    let message = outcome.body["message"].as_str().filter(|_| outcome.status == 403)?;
    let by_rbac = message.contains("forbidden: User \"") || message.contains("attempting to grant RBAC permissions");
    let Key { resource, namespace, .. } = &request.key;
    let subresource = request.subresource.as_ref().map(|sub| format!("/{sub}")).unwrap_or_default();
    let place =
        if namespace.is_empty() { "across the cluster".to_owned() } else { format!("in namespace {namespace}") };
    let what = format!("`{}` on `{resource}{subresource}` {place}", request.verb);
    let text = match request.as_other {
        true if message.contains("cannot impersonate") => {
            format!("the controller's roles do not let it impersonate for {what}")
        }
        true => format!("the roles of the user that the controller acts as do not allow {what}"),
        false => format!("the controller's roles do not allow {what}"),
    };
    by_rbac.then(|| Trouble::Forbidden(format!("{text}: {message}")))
}
