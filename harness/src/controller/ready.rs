//! Decides when a controller that has been started is ready.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::Instant;

use super::log::PROBE_TYPE;
use super::{Controller, ControllerError, NotReady};
use crate::api::{Api, Call, poll, until};
use crate::tap::loopback_client;

/// A controller that says it is ready may still be about to open its watches, or may have none.
const WATCH_GRACE: Duration = Duration::from_secs(2);

/// A GET reviews nothing. controller-runtime logs the content type as it refuses it, and converts no objects without an error.
fn probe(path: &str) -> Call {
    Call::get(path).body(PROBE_TYPE, &serde_json::json!({"request": {"uid": PROBE_TYPE}}))
}

impl Controller {
    /// A process that has outlived its stop would answer the webhook calls that are meant for the next.
    pub(super) async fn check_no_survivor(&self) -> Result<(), ControllerError> {
        let (port, is_restart) = (self.own.values.webhook_port, self.latest().process.is_some());
        let may_survive = is_restart && self.own.spec.in_process().is_none() && !self.own.webhook_paths.is_empty();
        if may_survive && TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok() {
            return Err(ControllerError::Survived(port));
        }
        Ok(())
    }

    pub(super) async fn await_ready(
        &self,
        url: Option<&str>,
        webhook_paths: &BTreeSet<String>,
    ) -> Result<(), NotReady> {
        let deadline = Instant::now() + self.own.spec.ready_timeout;
        let left = || deadline.saturating_duration_since(Instant::now());
        if let Some(url) = url {
            await_healthy(url, &self.ca_pem, left()).await?;
            self.opens_a_watch(WATCH_GRACE).await;
        } else if let Some(code) = self.own.spec.in_process() {
            if code.controller.is_some() && !self.opens_a_watch(left()).await {
                return Err(NotReady::ClientUnused);
            }
        } else if self.api_services.is_empty() && !self.starts_watching(deadline).await {
            return Err(NotReady::NoWatch);
        }
        if self.tracker.has_watched() && !until(WATCH_GRACE, || self.tracker.has_opened_its_watches(false)).await {
            self.tracker.has_opened_its_watches(true);
        }
        for path in webhook_paths {
            let path = if path.is_empty() { "/" } else { path };
            // Any answer but 404 shows that the path is served.
            if !answers(&self.tap.webhooks, probe(path), left(), |_| true).await {
                return Err(NotReady::NoWebhookServer(self.own.values.webhook_port));
            }
            let probes = [probe(path), Call::post(path, &serde_json::json!({}))];
            if !self.any_is_served(&probes, left().min(WATCH_GRACE)).await {
                return Err(NotReady::NoWebhook(path.to_owned()));
            }
        }
        for api in &self.api_services {
            let served = api.await_served(&self.api, left()).await?;
            served.map_err(|why| NotReady::NoApiService { name: api.name.clone(), why })?;
        }
        Ok(())
    }

    async fn opens_a_watch(&self, limit: Duration) -> bool {
        until(limit, || self.tracker.has_watched()).await
    }

    /// A watch of one object counts only if it lasts: a script may `kubectl wait` before it starts the operator.
    async fn starts_watching(&self, deadline: Instant) -> bool {
        let left = || deadline.saturating_duration_since(Instant::now());
        let collection = || self.tracker.has_watched_a_collection();
        while until(left(), || collection() || self.tracker.is_watching()).await {
            if until(WATCH_GRACE, collection).await || self.tracker.is_watching() {
                return true;
            }
        }
        false
    }

    async fn any_is_served(&self, probes: &[Call], limit: Duration) -> bool {
        let served = || async {
            for probe in probes {
                // Only a handler can be slow to answer.
                let reply = tokio::time::timeout(WATCH_GRACE, self.tap.webhooks.send(probe.clone())).await;
                if !matches!(reply, Ok(Ok(reply)) if reply.code == 404) {
                    return Ok(Some(()));
                }
            }
            Ok::<_, Infallible>(None)
        };
        poll(limit, served).await.is_ok_and(|served| served.is_some())
    }
}

/// Waits until the URL answers with success.
pub(crate) async fn await_healthy(url: &str, ca_pem: &str, limit: Duration) -> Result<(), NotReady> {
    let uri: http::Uri = url.parse().map_err(|error| NotReady::Url(std::sync::Arc::new(error)))?;
    let path = uri.path_and_query().map_or("/", |path| path.as_str());
    let origin =
        format!("{}://{}", uri.scheme_str().unwrap_or("http"), uri.authority().map_or("", |host| host.as_str()));
    let is_healthy =
        answers(&loopback_client(&origin, ca_pem)?, Call::get(path), limit, |code| (200..300).contains(&code)).await;
    if is_healthy { Ok(()) } else { Err(NotReady::Unhealthy(url.to_owned())) }
}

async fn answers(client: &Api, call: Call, limit: Duration, wanted: impl Fn(u16) -> bool) -> bool {
    let ask = || async { Ok::<_, Infallible>(client.send(call.clone()).await.ok().filter(|reply| wanted(reply.code))) };
    tokio::time::timeout(limit, poll(limit, ask)).await.is_ok_and(|reply| reply.is_ok_and(|reply| reply.is_some()))
}
