//! Records the controller's calls to stubbed services and into Pods, and decides what comes of each.

use std::time::Instant;

use serde_json::Value;

use super::fault::Faults;
use super::stubs::Stubs;
use super::{Decision, Ledger, Request, Scope, Tracker, Trouble};
use crate::scenario::{Reply, Respond, Stub};
use crate::settle::{Observation, Owner};

const NOT_IMPLEMENTED: u16 = 501;
const MOST_SHOWN: usize = 2000;

/// `POST /buckets`, or `db-0: psql -c ...`.
pub(crate) fn call_title(call: &Value) -> String {
    let text = |field: &str| call[field].as_str().unwrap_or_default();
    match (text("method"), text("command")) {
        ("", "") => text("pod").to_owned(),
        ("", command) => format!("{}: {command}", text("pod")),
        (method, _) => format!("{method} {}", text("path")),
    }
}

/// Headers are left out, as they hold credentials.
fn unanswered(call: &Value, stubs: &Stubs) -> Trouble {
    let service = call["calls"].as_str().unwrap_or_default();
    let mut message = format!("nothing answers the controller's call to {service}: {}", call_title(call));
    for field in ["container", "query", "body", "stdin"] {
        let shown = call.get(field).filter(|value| value.as_object().is_none_or(|map| !map.is_empty()));
        let Some(text) = shown.map(Value::to_string) else { continue };
        let cut = text.char_indices().nth(MOST_SHOWN).map(|(end, _)| format!("{}...", &text[..end]));
        message += &format!("\n  {field}: {}", cut.unwrap_or(text));
    }
    let described = |stub: &Stub| {
        let after = stub.after.as_ref().map(|calls| format!(", after {calls}")).unwrap_or_default();
        format!("\n  there is a stub for {}{after}", stub.calls)
    };
    message.extend(stubs.to(service).map(described));
    Trouble::Unanswered(message + "\nanswer it with a `stub` step before the step that causes it")
}

/// The reply, or `None` if nothing answers, and the fault that struck.
fn decide(now: Instant, call: &Value, stubs: &mut Stubs, faults: &mut Faults) -> (Option<Reply>, Option<Respond>) {
    let fault = faults.strike_call(now, call);
    let reply = match fault {
        Some(Respond::Status(code)) => Some(Reply::of_status(code)),
        _ => stubs.answer(call).map(|(reply, more)| {
            more.filter(|_| reply.is_passing_failure())
                .into_iter()
                .for_each(|calls| faults.await_call(now, calls, None));
            reply
        }),
    };
    (reply, fault)
}

impl Ledger {
    /// Every scenario starts with these, and they answer calls that belong to none.
    pub(crate) fn stub_for_all(&self, stub: Stub) {
        let scopes = &mut self.state().scopes;
        scopes.first_stubs.add(stub.clone());
        scopes.shared_stubs.add(stub);
    }
}

impl Tracker {
    /// Whether the scenario of this request has any stub for the service.
    pub(crate) fn is_stubbed(&self, request: &Request, service: &str) -> bool {
        self.ledger.state().scopes.holding(&request.key).is_some_and(|scope| scope.stubs.to(service).next().is_some())
    }

    /// Notes a call that a real kubelet answers.
    pub(crate) fn passed_on(&self, request: &Request, call: Value) {
        if let Some(scope) = self.ledger.state().scopes.holding(&request.key) {
            scope.stubs.record(scope.faults.time(Instant::now()), call, &Reply::of_status(200));
            scope.changed();
        }
    }

    /// For a request that has begun.
    pub(crate) fn answer_call(&self, request: &Request, call: &Value) -> (Reply, Decision) {
        let (state, now) = (&mut *self.ledger.state(), Instant::now());
        let (owner, mut no_faults) = (state.scopes.owner_of(&request.key), Faults::default());
        let is_ignored = self.is_ignored(state, request);
        let (stubs, faults) = match state.scopes.holding(&request.key) {
            Some(scope) => {
                scope.changed();
                (&mut scope.stubs, &mut scope.faults)
            }
            None => (&mut state.scopes.shared_stubs, &mut no_faults),
        };
        let (reply, fault) = decide(now, call, stubs, faults);
        let trouble = (reply.is_none() && !is_ignored).then(|| unanswered(call, stubs));
        let reply = reply.unwrap_or_else(|| Reply::of_status(NOT_IMPLEMENTED));
        stubs.record(faults.time(now), call.clone(), &reply);
        if owner == Owner::Nobody && (trouble.is_some() || stubs.have_state()) {
            self.ledger.baseline.note_stray(format!("called {}", call["calls"].as_str().unwrap_or_default()));
        }
        if faults.take_surprise() {
            state.observe(Observation::Surprised);
        }
        trouble.inspect(|trouble| state.report(owner, trouble));
        (reply, fault.map_or(Decision::Forward, Decision::Fault))
    }
}

impl Scope {
    pub(crate) fn stub(&self, stub: Stub) {
        let was_failing = self.with(|scope| {
            let failing_since = scope.stubs.failing_since(&stub.calls);
            failing_since.inspect(|since| scope.faults.await_call(Instant::now(), stub.calls.clone(), Some(*since)));
            scope.stubs.add(stub);
            failing_since.is_some()
        });
        if was_failing {
            self.ledger.state().caused(self.id);
        }
    }

    pub(crate) fn calls(&self) -> Vec<Value> {
        self.with(|scope| scope.stubs.calls().cloned().collect())
    }
}
