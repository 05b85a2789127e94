//! Passes the controller's requests on to the API server, or fails them on purpose.

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use http::{Response, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::credential::Caller;
use super::encoding::Encoding;
use super::parse::Query;
use super::relay::{Handshake, Watch};
use super::serve::{Answer, Body, Cut, json_response, refusal, status, whole};
use super::upstream::{Upstream, strip_hop_headers};
use super::{Crash, Credential, deadline, grants, impersonation, parse, stream};
use crate::api::{Frames, Key, Object, Resource};
use crate::ledger::{Decision, Outcome, Request, Tracker};
use crate::scenario::Respond;

pub(super) struct Proxy {
    pub(super) upstream: Upstream,
    pub(super) tracker: Tracker,
    pub(super) credential: Arc<Credential>,
    pub(super) crashes: mpsc::UnboundedSender<Crash>,
}

/// A request of the controller, as it was sent and as it is understood.
pub(super) struct Exchange {
    pub(super) head: Parts,
    body: Bytes,
    pub(super) caller: Caller,
    pub(super) upgrade: Option<OnUpgrade>,
    pub(super) request: Request,
}

impl Proxy {
    pub(super) async fn handle(self: Arc<Self>, request: http::Request<Incoming>) -> Answer {
        let (mut head, body) = request.into_parts();
        let Some(caller) = head.headers.get(header::AUTHORIZATION).and_then(|given| self.credential.caller(given))
        else {
            return Ok(refusal(401, "Unauthorized"));
        };
        let body = body.collect().await.map_err(|_| Cut)?.to_bytes();
        let as_other = caller == Caller::Other || !impersonation::claims(&head.headers).is_empty();
        let request = Request { as_other, ..parse::request(&head, &body) };
        let exchange = Exchange { upgrade: head.extensions.remove(), head, body, caller, request };
        let Request { verb, key, selectors: (_, fields), .. } = &exchange.request;
        if matches!(*verb, "list" | "watch")
            && key.resource == "namespaces"
            && key.name.is_empty()
            && !fields.contains("metadata.name=")
        {
            self.tracker.ledger.baseline.controller_lists_namespaces();
        }
        if matches!(*verb, "list" | "watch") && exchange.request.is_event() {
            let swept = self.tracker.ledger.baseline.old_events.before_controller_reads().await;
            swept.map_err(|error| self.cannot_carry(&exchange.request, &error))?;
        }
        if exchange.request.verb == "watch" {
            return self.watch(exchange).await;
        }
        // On a task of its own, so that a write is recorded even if the controller hangs up.
        tokio::spawn(async move { self.exchange(exchange).await }).await.map_err(|_| Cut)?
    }

    async fn exchange(self: &Arc<Self>, exchange: Exchange) -> Answer {
        let (in_flight, mut decision) = self.tracker.begin(&exchange.request);
        if let Some(refusal) = self.refuse(&exchange, &exchange.request, &decision).await? {
            return Ok(refusal);
        }
        if exchange.request.is_call()
            && let Some(call) = self.scripted_call(&exchange).await?
        {
            self.lose_answer(&decision).await?;
            return self.answer_for_pod(exchange, call, in_flight).await;
        }
        let Exchange { mut head, body, caller, upgrade, mut request } = exchange;
        let stored_in = if request.is_write() {
            self.upstream.admin.resource_by_id(&request.key.resource).await.ok()
        } else {
            None
        };
        if let Some(resource) = &stored_in {
            self.before_write(resource, &request).await?;
        }
        let query = Query::of(&head.uri);
        let is_awaited = stream::is_awaited(&request, &query, upgrade.is_some());
        // An informer names a version, and goes on to watch.
        let spans_scenarios =
            request.verb == "list" && query.get("resourceVersion").is_empty() && self.tracker.spans_scenarios(&request);
        // Only such a list may be answered from the past.
        let takes_any = request.verb == "list" && query.get("resourceVersion") == "0";
        if let Some(revision) = takes_any.then(|| self.tracker.rewind(&request)).flatten() {
            let exact = format!("resourceVersion={revision}&resourceVersionMatch=Exact&limit=0");
            head.uri = parse::with_parameters(&head.uri, &exact).map_err(|_| Cut)?;
            decision = Decision::Fault(Respond::Stale);
        }
        let answer = async {
            let response = self.upstream.send_keeping_trust(head, body, caller, &request).await?;
            stream::read_unless_stream(&request, response).await
        };
        let response = deadline::or_timeout(&query, answer).await;
        let response = response.map_err(|error| self.cannot_carry(&request, &error))?;
        let status = response.status();
        if stream::is_stream(&request, status) {
            self.tracker
                .finish(&request, &Outcome { status: status.as_u16(), body: &Value::Null, decision: &decision });
            self.lose_answer(&decision).await?;
            return Ok(stream::pass_on(response, upgrade, in_flight.filter(|_| is_awaited)));
        }
        let recorded = self.record(response, &mut request, &decision).await;
        match (recorded.as_ref().ok().filter(|_| status.is_success()), &stored_in) {
            (Some((_, answer)), Some(resource)) => self.after_write(resource, &request, status.as_u16(), answer).await,
            (Some((response, _)), None) if spans_scenarios => {
                self.tracker.ledger.baseline.controller_listed(&request.key, response.body());
            }
            _ => {}
        }
        self.lose_answer(&decision).await.and(recorded.map(passed_on))
    }

    async fn watch(&self, exchange: Exchange) -> Answer {
        let (query, _opening) = (Query::of(&exchange.head.uri), self.tracker.begin_watch(&exchange.request));
        // Such a client falls back to a plain list, so it needs that right too.
        let list = query.is_on("sendInitialEvents").then(|| Request { verb: "list", ..exchange.request.clone() });
        let (listing, decision) = list.as_ref().map_or((None, Decision::Forward), |list| self.tracker.begin(list));
        if let Some(refusal) = self.refuse(&exchange, list.as_ref().unwrap_or(&exchange.request), &decision).await? {
            return Ok(refusal);
        }
        let Exchange { mut head, caller, upgrade, mut request, .. } = exchange;
        let handshake = Handshake::of(&head.headers, upgrade);
        head.headers.remove(header::UPGRADE);
        let response = self.upstream.send(head, Bytes::new(), caller).await;
        let response = response.map_err(|error| self.cannot_carry(&request, &error))?;
        if !response.status().is_success() {
            let recorded = self.record(response, &mut request, &decision).await;
            return self.lose_answer(&decision).await.and(recorded.map(passed_on));
        }
        self.tracker.finish(&request, &Outcome { status: 200, body: &Value::Null, decision: &Decision::Forward });
        if let Some(list) = &list {
            self.tracker.finish(list, &Outcome { status: 200, body: &Value::Null, decision: &decision });
        }
        self.lose_answer(&decision).await?;

        let given = query.get("resourceVersion").parse().ok().filter(|revision| *revision > 0 && list.is_none());
        let from = match given {
            Some(revision) => revision,
            // A watch that starts with the objects as they are owes no event for an earlier change, such as a deletion.
            None => {
                self.upstream.admin.present_revision().await.map_err(|error| self.cannot_carry(&request, &error))?
            }
        };
        // The objects of a streaming list are awaited as that list.
        let replays = given.is_none() && query.get("sendInitialEvents").is_empty();
        let delivery = self.tracker.subscribe(&request, from, replays);
        let (head, body) = response.into_parts();
        let encoding = Encoding::of(&head.headers);
        // Without bookmarks, nothing marks the end of the list.
        let listing = listing.filter(|_| query.is_on("allowWatchBookmarks"));
        let watch = Watch { frames: Frames::new(body, encoding.framing()), encoding, delivery, listing };
        match handshake {
            Some(handshake) => handshake.answer(watch, self.tracker.ledger.tap_work.clone()),
            None => Ok(respond(head, watch.into_body())),
        }
    }

    /// The tap's own answer, if the request is not to reach the API server.
    async fn refuse(
        &self,
        exchange: &Exchange,
        request: &Request,
        decision: &Decision,
    ) -> Result<Option<Response<Body>>, Cut> {
        let (code, message) = match decision {
            Decision::Fault(Respond::Status(code)) => (*code, "towtank injected this fault".to_owned()),
            Decision::Refuse => (503, "towtank refuses the writes of a hot loop".to_owned()),
            _ => match self.forbidden_impersonation(exchange).await? {
                Some(message) => (403, message),
                None => return Ok(None),
            },
        };
        let body = status(code, &message);
        self.tracker.finish(request, &Outcome { status: code, body: &body, decision });
        Ok(Some(json_response(code, &body)))
    }

    async fn forbidden_impersonation(&self, exchange: &Exchange) -> Result<Option<String>, Cut> {
        // With another credential, the API server sees who is asking.
        for claim in impersonation::claims(&exchange.head.headers).iter().filter(|_| exchange.caller != Caller::Other) {
            self.tracker.needs([claim.permission()]);
            let Some(user) = &self.upstream.user else { continue };
            let refusal = claim.refusal(&self.upstream.admin, user).await;
            if let Some(message) = refusal.map_err(|error| self.cannot_carry(&exchange.request, &error))? {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    pub(super) async fn lose_answer(&self, decision: &Decision) -> Result<(), Cut> {
        lose_answer(std::slice::from_ref(&self.crashes), decision).await
    }

    pub(super) fn cannot_carry(&self, request: &Request, why: &dyn Display) -> Cut {
        self.tracker.cannot_carry(&request.key, format!("`{request}`: {why}"));
        Cut
    }

    /// The harness watches a kind from before the first write to it, so that it misses no version.
    async fn before_write(&self, resource: &Arc<Resource>, request: &Request) -> Result<(), Cut> {
        if request.is_event() {
            return Ok(());
        }
        let ledger = &self.tracker.ledger;
        // If the kind cannot be watched, the quiet window alone covers it.
        let followed = ledger.follow(resource).await;
        followed.unwrap_or_else(|error| tracing::warn!(resource = resource.id(), %error, "it cannot be watched"));
        if !self.tracker.is_work(request) {
            return Ok(());
        }
        let name = if request.generated { String::new() } else { request.key.name.clone() };
        let (key, deletes) = (Key { name, ..request.key.clone() }, request.verb.starts_with("delete"));
        let noted = ledger.baseline.before_write(resource, &key, deletes).await;
        noted.map_err(|error| self.cannot_carry(request, &format!("it could not be undone afterwards: {error}")))
    }

    async fn after_write(&self, resource: &Arc<Resource>, request: &Request, status: u16, answer: &Value) {
        let (baseline, subresource) = (&self.tracker.ledger.baseline, request.subresource.as_deref());
        let deletes = request.verb.starts_with("delete");
        if !request.as_other && !deletes {
            self.tracker.needs(grants::granted_by(&self.upstream.admin, &request.key).await.unwrap_or_default());
        }
        if request.is_event() {
            baseline.controller_said(&request.key, &answer.to_string());
            return baseline.event_written(&request.key).await;
        }
        if status == 201 && subresource.is_none() {
            baseline.created(resource, answer).await;
        }
        if self.tracker.is_work(request) && subresource != Some("token") {
            baseline
                .controller_wrote(&request.key, (answer.kind() == resource.kind && !deletes).then_some(answer))
                .await;
        }
    }

    /// Reads the whole answer, and gives it with its meaning if it is a write's or a refusal.
    pub(super) async fn record(
        &self,
        response: Response<kube::client::Body>,
        request: &mut Request,
        decision: &Decision,
    ) -> Result<Recorded, Cut> {
        let (head, body) = response.into_parts();
        let bytes = body.collect_bytes().await.map_err(|error| self.cannot_carry(request, &error))?;
        let decode = || Encoding::of(&head.headers).decode::<Value>(&bytes);
        let body = match head.status.is_success() {
            // A refusal may be plain text.
            false => decode().unwrap_or_default(),
            true if request.is_write() && !bytes.is_empty() => {
                let unread = |error| self.cannot_carry(request, &format!("its answer cannot be read: {error}"));
                decode().map_err(unread)?
            }
            true => Value::Null,
        };
        if request.generated && !body.name().is_empty() {
            body.name().clone_into(&mut request.key.name);
        }
        self.tracker.finish(request, &Outcome { status: head.status.as_u16(), body: &body, decision });
        Ok((Response::from_parts(head, bytes), body))
    }
}

/// Cuts the connection if a fault wants the answer lost, or these controllers killed.
pub(super) async fn lose_answer(controllers: &[mpsc::UnboundedSender<Crash>], decision: &Decision) -> Result<(), Cut> {
    if let Decision::Fault(Respond::Crash) = decision {
        let kill = |crashes: &mpsc::UnboundedSender<Crash>| {
            let (killed, dead) = oneshot::channel();
            drop(crashes.send(killed));
            dead
        };
        futures::future::join_all(controllers.iter().map(kill)).await;
    }
    if matches!(decision, Decision::Fault(Respond::Lost | Respond::Crash)) { Err(Cut) } else { Ok(()) }
}

type Recorded = (Response<Bytes>, Value);

pub(super) fn passed_on((response, _): Recorded) -> Response<Body> {
    let (head, bytes) = response.into_parts();
    respond(head, whole(bytes))
}

pub(super) fn respond(mut head: http::response::Parts, body: Body) -> Response<Body> {
    strip_hop_headers(&mut head.headers);
    Response::from_parts(head, body)
}
