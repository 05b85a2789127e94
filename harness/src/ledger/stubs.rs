//! A scenario's stubs, which of them answers a call, and the calls so far.

use std::time::Instant;

use serde_json::Value;

use crate::scenario::{Calls, Reply, Stub};

#[derive(Clone, Default)]
pub(super) struct Stubs {
    /// Each with the number of answers that it has given.
    stubs: Vec<(Stub, usize)>,
    calls: Vec<Made>,
}

#[derive(Clone)]
struct Made {
    call: Value,
    /// By the controller's clock.
    at: Instant,
    is_success: bool,
    may_be_retried: bool,
}

impl Stubs {
    pub(super) fn add(&mut self, stub: Stub) {
        self.stubs.push((stub, 0));
    }

    pub(super) fn to(&self, service: &str) -> impl Iterator<Item = &Stub> {
        self.stubs.iter().map(|(stub, _)| stub).filter(move |stub| stub.calls.to == service)
    }

    /// Whether an answer can depend on earlier calls.
    pub(super) fn have_state(&self) -> bool {
        self.stubs.iter().any(|(stub, _)| stub.replies.len() > 1 || stub.after.is_some())
    }

    /// The latest stub that fits answers. If another of its answers is to come, its calls are given too.
    pub(super) fn answer(&mut self, call: &Value) -> Option<(Reply, Option<Calls>)> {
        let has_succeeded = |calls: &Calls| self.calls.iter().any(|made| made.is_success && calls.include(&made.call));
        let fits = |stub: &Stub| stub.calls.include(call) && stub.after.as_ref().is_none_or(has_succeeded);
        let (stub, given) = self.stubs.iter_mut().rfind(|(stub, _)| fits(stub))?;
        let reply = stub.replies.get(*given).or(stub.replies.last())?.clone();
        *given += 1;
        Some((reply, (*given < stub.replies.len()).then(|| stub.calls.clone())))
    }

    pub(super) fn record(&mut self, at: Instant, mut call: Value, reply: &Reply) {
        reply.status.into_iter().for_each(|status| call["status"] = status.into());
        self.calls.push(Made { call, at, is_success: reply.is_success(), may_be_retried: reply.is_passing_failure() });
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Value> {
        self.calls.iter().map(|made| &made.call)
    }

    /// Since when these calls have been failing, if the latest one did.
    pub(super) fn failing_since(&self, calls: &Calls) -> Option<Instant> {
        let latest = self.calls.iter().rev().filter(|made| calls.include(&made.call));
        latest.take_while(|made| made.may_be_retried).last().map(|made| made.at)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scenario::Action;

    /// Each call is a method and a path. A status of 0 is no answer.
    #[rstest::rstest]
    #[case::in_turn("{stub: {calls: a}, respond: [500, 201, 200]}", "GET/ GET/ GET/ GET/", &[500, 201, 200, 200])]
    #[case::another_service("{stub: {calls: b}, respond: 200}", "GET/", &[0])]
    #[case::a_path_is_whole("{stub: {calls: a, path: /x}, respond: 200}", "GET/x GET/xy", &[200, 0])]
    #[case::the_latest_wins(
        "{stub: {calls: a}, respond: 200}, {stub: {calls: a, method: PUT}, respond: 204}",
        "GET/ PUT/",
        &[200, 204]
    )]
    #[case::after_a_success(
        "{stub: {calls: a}, respond: 404}, {stub: {calls: a, method: PUT}, respond: [503, 201]},
         {stub: {calls: a, method: GET}, respond: 200, after: {calls: a, method: PUT}}",
        "GET/ PUT/ GET/ PUT/ GET/",
        &[404, 503, 404, 201, 200]
    )]
    fn who_answers(#[case] steps: &str, #[case] calls: &str, #[case] statuses: &[u16]) {
        let mut stubs = Stubs::default();
        for step in &crate::scenario::load_text("a.yaml".as_ref(), "a", format!("steps: [{steps}]")).unwrap()[0].steps {
            let Action::Stub(stub) = &step.outline().action else { unreachable!() };
            stubs.add(stub.clone());
        }
        let answered = calls.split(' ').map(|line| {
            let call = json!({"calls": "a", "method": line[..3], "path": line[3..]});
            let reply = stubs.answer(&call).map(|(reply, _)| reply).unwrap_or_default();
            stubs.record(Instant::now(), call, &reply);
            reply.status.unwrap_or(0)
        });
        assert_eq!(Vec::from_iter(answered), statuses);
    }
}
