//! The clients that tests get. Their writes are recorded as a scenario's are, so settling covers them.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Response};
use kube::client::Body;
use serde_json::{Value, json};

use super::host::Shared;
use super::state::NamespaceState;
use super::{Error, Result};
use crate::api::{ApiError, Key, Object, Resource};
use crate::install::Proof;
use crate::ledger::Request;
use crate::run::Failure;
use crate::tap::parse_request;

/// Headers that say whom a request is made as.
pub(super) type Identity = Vec<(&'static str, String)>;

pub(super) fn new(home: &Arc<NamespaceState>, identity: Identity) -> kube::Client {
    let sender = Arc::new(Sender { shared: Arc::clone(&home.shared), home: home.name.clone(), identity });
    let send = move |request| {
        let sender = Arc::clone(&sender);
        async move { sender.shared.complete(Arc::clone(&sender).send(request)).await }
    };
    // The client starts a task, which must outlive the caller's runtime.
    let _entered = home.shared.runtime.enter();
    kube::Client::new(tower::service_fn(send), home.name.clone())
}

struct Sender {
    shared: Arc<Shared>,
    home: String,
    identity: Identity,
}

impl Sender {
    async fn send(self: Arc<Self>, request: http::Request<Body>) -> Result<Response<Body>> {
        let (rig, (mut head, body)) = (&self.shared.rig, request.into_parts());
        for (name, value) in &self.identity {
            let invalid = |_| self.misuse(Failure::step(format!("{value:?} cannot be a user's or a group's name")));
            // The server would ignore an empty name, and act for the administrator.
            let value = HeaderValue::from_bytes(if value.trim().is_empty() { b"\n" } else { value.as_bytes() });
            head.headers.append(HeaderName::from_static(name), value.map_err(invalid)?);
            rig.api.await_ready().await.map_err(Error::new)?;
        }
        let body = body.collect_bytes().await.map_err(Error::new)?;
        let meaning = parse_request(&head, &body);
        let request = http::Request::from_parts(head, body);
        if meaning.is_write() {
            match rig.api.resource_by_id(&meaning.key.resource).await {
                Ok(resource) => {
                    let written =
                        async { self.namespace_for(&meaning)?.write(&resource, meaning.clone(), request).await };
                    return written.await.map_err(|failure| self.misuse(failure));
                }
                // The server will say that it has no such kind.
                Err(ApiError::Kind(_)) => {}
                Err(error) => return Err(Error::new(error)),
            }
        }
        rig.api.request(request).await.map_err(Error::new)
    }

    fn state_of(&self, namespace: &str) -> Option<Arc<NamespaceState>> {
        self.shared.namespaces().get(namespace).and_then(Weak::upgrade)
    }

    /// The open namespace that a write belongs to.
    fn namespace_for(&self, write: &Request) -> Result<Arc<NamespaceState>, Failure> {
        let ended = || Failure::step(format!("`{write}` was not sent: the namespace of this client has ended"));
        let home = self.state_of(&self.home).ok_or_else(ended)?;
        let why = match self.state_of(namespace_of(&write.key)) {
            Some(state) => return Ok(state),
            None if !home.alone => "so the test needs `exclusive_namespace`",
            None if write.verb == "deletecollection" => "where it could not be undone; delete the objects by name",
            None => return Ok(home),
        };
        Err(Failure::step(format!("`{write}` is outside the test's namespaces, {why}")))
    }

    fn misuse(&self, failure: Failure) -> Error {
        let error = Error::new(&failure.message);
        if let Some(home) = self.state_of(&self.home) {
            home.notes().misuse.get_or_insert(failure);
        }
        error
    }
}

fn namespace_of(key: &Key) -> &str {
    if key.resource == "namespaces" { &key.name } else { &key.namespace }
}

impl NamespaceState {
    async fn write(
        &self,
        resource: &Arc<Resource>,
        mut meaning: Request,
        request: http::Request<Bytes>,
    ) -> Result<Response<Body>, Failure> {
        let rig = &self.shared.rig;
        rig.ledger.follow(resource).await?;
        if meaning.generated {
            meaning.key.name.clear();
        }
        let mut outside = None;
        if namespace_of(&meaning.key) != self.name || rig.blueprint.target.namespace.is_some() {
            let session = self.session.lock().await;
            outside = Some((
                session.before_write(resource, &meaning.key, meaning.verb.starts_with("delete")).await?,
                session,
            ));
        }

        let send = async {
            self.shared.writes.fetch_add(1, Ordering::SeqCst);
            rig.api.request(request).await
        };
        let (writing, response) = self.scope.write(&meaning.key.resource, send).await;
        let (head, body) = response?.into_parts();
        let bytes = body.collect_bytes().await.map_err(ApiError::unreachable)?;
        if head.status.is_success() {
            let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            if meaning.generated {
                answer.name().clone_into(&mut meaning.key.name);
            }
            self.record(&meaning, &answer);
            drop(writing);
            if let Some((before, mut session)) = outside {
                session
                    .after_write(resource, &meaning.key, before, (meaning.verb != "delete").then_some(&answer))
                    .await?;
            }
            let kind = json!({"apiVersion": resource.api_version(), "kind": resource.kind});
            rig.installer.prove(Proof::of(&kind).into_iter().collect()).await?;
        }
        Ok(Response::from_parts(head, bytes.into()))
    }

    fn record(&self, write: &Request, answer: &Value) {
        match (write.verb, write.subresource.as_deref()) {
            ("deletecollection", _) => {
                for item in answer["items"].items() {
                    self.scope.wrote(&Key::of(&write.key.resource, item), &Value::Null, Some(item.uid()));
                }
            }
            (verb, None | Some("status" | "scale")) => {
                self.scope.wrote(&write.key, answer, (verb == "delete").then(|| answer.deleted_uid()));
                self.notes().written.push(write.key.clone());
            }
            // An eviction or a token: the answer is no version of the object.
            _ => {}
        }
    }
}
