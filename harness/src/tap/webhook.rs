//! Passes the API server's webhook calls on to the controller.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::header::CONTENT_ENCODING;
use http::request::Parts;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;
use tokio::sync::{oneshot, watch};

use super::forward::respond;
use super::review::{Question, Subject};
use super::serve::{Answer, Cut, json_response, refusal, whole};
use super::upstream::strip_hop_headers;
use super::{Presence, parse};
use crate::api::{Api, ApiError, Key, Resource, poll};
use crate::ledger::Tracker;

/// Marks the objects that prove a configuration in force. No webhook of the user's sees them.
pub(crate) const CANARY_LABEL: &str = "towtank-canary";
/// In a URL, these say which rules the answer must keep.
const VALIDATING: &str = "/validating";
const OTHER: &str = "/controller";
/// The API server's own limit, where it names none.
const LONGEST_CALL: Duration = Duration::from_secs(30);

/// How the API server reaches the controller's webhooks.
#[derive(Debug, Clone, Default)]
pub(crate) struct WebhookRoute {
    pub(super) base: String,
    /// This machine, as the API server sees it.
    pub(crate) host: String,
    /// By the APIService's name.
    pub(crate) api_ports: HashMap<String, u16>,
    pub(crate) ca_bundle: String,
}

impl WebhookRoute {
    pub(crate) fn url(&self, controller: usize, path: &str, validating: bool) -> String {
        format!("{}/{controller}{}{path}", self.base, if validating { VALIDATING } else { OTHER })
    }

    /// A webhook that allows everything, with its name as a warning.
    pub(crate) fn canary_url(&self, name: &str) -> String {
        format!("{}/canary/{name}", self.base)
    }
}

/// A client for a port of the controller, which trusts only our authority.
pub(crate) fn loopback_client(url: &str, ca_pem: &str) -> Result<Api, ApiError> {
    let invalid = |error: &dyn std::fmt::Display| ApiError::unreachable(format!("{url}: {error}"));
    let mut config = kube::Config::new(url.parse().map_err(|error| invalid(&error))?);
    config.root_cert = Some(vec![CertificateDer::from_pem_slice(ca_pem.as_bytes()).map_err(|e| invalid(&e))?.to_vec()]);
    config.default_retry = false;
    Api::new(config)
}

/// The API server offers gzip, and no other coding.
fn decompressed(headers: &mut http::HeaderMap, body: Bytes) -> io::Result<Bytes> {
    if !headers.remove(CONTENT_ENCODING).is_some_and(|coding| coding.as_bytes().eq_ignore_ascii_case(b"gzip")) {
        return Ok(body);
    }
    let mut plain = Vec::new();
    MultiGzDecoder::new(&body[..]).read_to_end(&mut plain).map(|_| plain.into())
}

/// Starts what the tap says of a call that got no proper answer. The API server quotes it to its own client.
pub(crate) const FAILED_CALL: &str = "the controller's webhook at";

pub(super) struct Relay {
    pub(super) secret: String,
    pub(super) backends: Vec<Backend>,
}

/// One controller's webhook server.
pub(super) struct Backend {
    pub(super) controller: Api,
    pub(super) presence: watch::Receiver<Presence>,
    pub(super) tracker: Tracker,
}

impl Relay {
    pub(super) async fn handle(self: Arc<Self>, request: http::Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let Some(path) = head.uri.path().strip_prefix(&self.secret).map(str::to_owned) else {
            return Ok(refusal(401, "Unauthorized"));
        };
        let body = body.collect().await.map_err(|_| Cut)?.to_bytes();
        // On a task of its own, so that the call is judged even if the API server hangs up.
        let (caller, answer) = oneshot::channel();
        tokio::spawn(async move {
            let answer = self.pass_on(head, &path, body, || caller.is_closed()).await;
            drop(caller.send(answer));
        });
        answer.await.map_err(|_| Cut)?
    }

    async fn pass_on(&self, head: Parts, path: &str, body: Bytes, has_hung_up: impl Fn() -> bool) -> Answer {
        let question = serde_json::from_slice::<Question>(&body).unwrap_or_default();
        let routed = path.get(1..).and_then(|path| {
            let (controller, path) = path.split_at(path.find('/')?);
            Some((self.backends.get(controller.parse::<usize>().ok()?)?, path))
        });
        match routed.filter(|_| !question.request.name.contains(CANARY_LABEL)) {
            Some((backend, path)) => backend.pass_on(head, body, path, &question, has_hung_up).await,
            None => {
                let warnings = Vec::from_iter(path.strip_prefix("/canary/"));
                let response = json!({"uid": question.request.uid, "allowed": true, "warnings": warnings});
                let review =
                    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
                Ok(json_response(200, &review))
            }
        }
    }
}

impl Backend {
    async fn pass_on(
        &self,
        mut head: Parts,
        body: Bytes,
        path: &str,
        question: &Question,
        has_hung_up: impl Fn() -> bool,
    ) -> Answer {
        let (began, Subject { name, namespace, resource, .. }) = (Instant::now(), &question.request);
        let validating = path.starts_with(VALIDATING);
        let path = path
            .strip_prefix(if validating { VALIDATING } else { OTHER })
            .filter(|path| !path.is_empty())
            .unwrap_or("/");
        let key = Key {
            resource: Resource::id_of(&resource.group, &resource.resource),
            namespace: namespace.clone(),
            name: name.clone(),
        };
        let _in_flight = self.tracker.begin_webhook(&key);

        // Give up just before the API server does, to be able to say so.
        let allowed = humantime::parse_duration(parse::Query::of(&head.uri).get("timeout")).unwrap_or(LONGEST_CALL);
        let allowed = allowed.saturating_sub(Duration::from_millis(100));
        head.uri = head
            .uri
            .query()
            .map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"))
            .parse()
            .map_err(|_| Cut)?;
        strip_hop_headers(&mut head.headers);
        let outcome = tokio::time::timeout(allowed, self.call_when_present(&head, &body)).await.ok();
        // The server's clock started before ours. An early hang-up is a client that went away.
        let fault = match outcome.filter(|_| !has_hung_up() || began.elapsed() < allowed / 2) {
            Some(Ok((head, _))) if !head.status.is_success() => format!("answered {}", head.status),
            Some(Ok((mut head, answer))) => match decompressed(&mut head.headers, answer) {
                Err(error) => format!("answered with broken gzip: {error}"),
                Ok(answer) => match question.flaw(&answer, validating) {
                    None => {
                        self.tracker.ledger.baseline.controller_said(&key, &String::from_utf8_lossy(&answer));
                        return Ok(respond(head, whole(answer)));
                    }
                    Some(flaw) => flaw,
                },
            },
            Some(Err(_)) => "could not be reached".to_owned(),
            None => "did not answer in time".to_owned(),
        };
        let message = format!("{FAILED_CALL} {path} {fault}");
        // A failed conversion has no failure policy to hide behind: the request itself fails.
        if *self.presence.borrow() != Presence::Stopped && !key.resource.is_empty() {
            self.tracker.webhook_failed(&key, &format!("{message}, when asked about {key}"));
        }
        Ok(refusal(502, &message))
    }

    /// A controller that is starting, or that a fault has just killed, is waited for.
    async fn call_when_present(&self, head: &Parts, body: &Bytes) -> Result<(http::response::Parts, Bytes), ApiError> {
        let attempt = || async {
            let mut presence = self.presence.clone();
            let before = *presence.borrow_and_update();
            let answer = self.call(head.clone(), body.clone()).await;
            let passing = before == Presence::Starting || presence.has_changed().unwrap_or(false);
            Ok::<_, Infallible>((answer.is_ok() || !passing).then_some(answer))
        };
        let Ok(answer) = poll(LONGEST_CALL, attempt).await;
        answer.unwrap_or_else(|| Err(ApiError::unreachable("it never started")))
    }

    async fn call(&self, head: Parts, body: Bytes) -> Result<(http::response::Parts, Bytes), ApiError> {
        let (head, body) = self.controller.forward(http::Request::from_parts(head, body.into())).await?.into_parts();
        Ok((head, body.collect_bytes().await.map_err(ApiError::unreachable)?))
    }
}
