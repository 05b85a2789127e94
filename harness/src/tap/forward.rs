//! Passes the controller's requests on to the API server, or fails them on purpose.

use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Response, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::serve::{Answer, Body, Cut, refusal, whole};
use super::{Crash, Credential, parse, relay};
use crate::api::{Api, ApiError, Lines, Object};
use crate::ledger::{Decision, Ledger, Outcome, Request};
use crate::scenario::Respond;

pub(super) struct Proxy {
    pub(super) api: Api,
    pub(super) ledger: Arc<Ledger>,
    pub(super) credential: Arc<Credential>,
    pub(super) user: Option<String>,
    pub(super) crashes: mpsc::UnboundedSender<Crash>,
}

impl Proxy {
    pub(super) async fn handle(self: Arc<Self>, request: http::Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        if !head.headers.get(header::AUTHORIZATION).is_some_and(|given| self.credential.accepts(given)) {
            return Ok(refusal(401, "Unauthorized"));
        }
        let body = body.collect().await.map_err(|_| Cut)?.to_bytes();
        let request = parse::request(&head.method, &head.uri, &body);
        if request.verb == "watch" {
            return self.watch(head, &request).await;
        }
        // On a task of its own, so that a write is booked even if the controller hangs up.
        tokio::spawn(async move { self.exchange(head, body, request).await }).await.map_err(|_| Cut)?
    }

    async fn exchange(&self, head: Parts, body: Bytes, mut request: Request) -> Answer {
        let (_in_flight, decision) = self.ledger.begin(&request);
        let refused = match decision {
            Decision::Fault(Respond::Status(code)) => Some((code, "towtank injected this fault")),
            Decision::Refuse => Some((503, "towtank refuses the writes of a hot loop")),
            _ => None,
        };
        if let Some((status, message)) = refused {
            self.ledger.finish(&request, &Outcome { status, body: &Value::Null, decision: &decision });
            return Ok(refusal(status, message));
        }
        if request.is_write() {
            self.follow(&request).await;
        }
        let response = self.send(head, body).await.map_err(|_| Cut)?;
        let response = self.book(response, &mut request, &decision).await;
        match decision {
            Decision::Fault(Respond::Crash) => {
                let (killed, dead) = oneshot::channel();
                self.crashes.send(killed).map_err(|_| Cut)?;
                let _ = dead.await;
                Err(Cut)
            }
            Decision::Fault(_) => Err(Cut),
            _ => response,
        }
    }

    /// The harness watches a kind from before the first write to it, so that it misses no version.
    async fn follow(&self, request: &Request) {
        let spelling = if request.key.resource.contains('.') { "" } else { "." };
        if !request.is_background()
            && let Ok(resource) = self.api.resource_named(&format!("{}{spelling}", request.key.resource)).await
        {
            // If the kind cannot be watched, the quiet window alone covers it.
            let _ = self.ledger.follow(&resource).await;
        }
    }

    async fn book(&self, response: Response<kube::client::Body>, request: &mut Request, decision: &Decision) -> Answer {
        let (head, body) = response.into_parts();
        let bytes = body.collect_bytes().await.map_err(|_| Cut)?;
        let matters = request.is_write() || !head.status.is_success();
        let body: Value = if matters { serde_json::from_slice(&bytes).unwrap_or_default() } else { Value::Null };
        if request.generated && !body.name().is_empty() {
            body.name().clone_into(&mut request.key.name);
        }
        self.ledger.finish(request, &Outcome { status: head.status.as_u16(), body: &body, decision });
        Ok(respond(head, whole(bytes)))
    }

    async fn watch(&self, head: Parts, request: &Request) -> Answer {
        let query = parse::Query::of(&head.uri);
        let response = self.send(head, Bytes::new()).await.map_err(|_| Cut)?;
        if !response.status().is_success() {
            return self.book(response, &mut request.clone(), &Decision::Forward).await;
        }
        self.ledger.finish(request, &Outcome { status: 200, body: &Value::Null, decision: &Decision::Forward });
        let from = query.get("resourceVersion").parse().unwrap_or(0);
        let delivery =
            self.ledger.subscribe(&request.key, query.get("labelSelector"), query.get("fieldSelector"), from);
        let (head, body) = response.into_parts();
        Ok(respond(head, relay::watch(Lines::new(body), delivery)))
    }

    async fn send(&self, mut head: Parts, body: Bytes) -> Result<Response<kube::client::Body>, ApiError> {
        for name in [header::AUTHORIZATION, header::ACCEPT_ENCODING] {
            head.headers.remove(name);
        }
        strip_hop_headers(&mut head.headers);
        if head.uri.path().starts_with("/api")
            && let Some(accept) = head.headers.get(header::ACCEPT).and_then(json_only)
        {
            head.headers.insert(header::ACCEPT, accept);
        }
        if let Some(user) = self.user.as_ref().and_then(|user| HeaderValue::from_str(user).ok()) {
            head.headers.entry("impersonate-user").or_insert(user);
        }
        self.api.forward(http::Request::from_parts(head, body.into())).await
    }
}

/// Asks for JSON where a Go client prefers a binary format; it decodes by the answer's type.
fn json_only(accept: &HeaderValue) -> Option<HeaderValue> {
    let accept = accept.to_str().ok()?;
    let json = ["application/vnd.kubernetes.protobuf", "application/cbor-seq", "application/cbor"]
        .iter()
        .fold(accept.to_owned(), |accept, binary| accept.replace(binary, "application/json"));
    HeaderValue::from_str(&json).ok()
}

pub(super) fn strip_hop_headers(headers: &mut HeaderMap) {
    for name in [header::HOST, header::CONNECTION, header::TRANSFER_ENCODING, header::CONTENT_LENGTH] {
        headers.remove(name);
    }
}

pub(super) fn respond(mut head: http::response::Parts, body: Body) -> Response<Body> {
    strip_hop_headers(&mut head.headers);
    Response::from_parts(head, body)
}
