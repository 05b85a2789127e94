//! Sends a request of the controller to the API server, with the controller's rights and no others.

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Response, header};
use kube::client::Body;
use serde_json::Value;

use super::credential::Caller;
use super::{WebhookRoute, impersonation, parse, trust};
use crate::api::{Api, ApiError};
use crate::ledger::Request;

pub(super) struct Upstream {
    pub(super) admin: Api,
    /// Has no credential of its own.
    pub(super) anonymous: Api,
    /// The user that the controller's requests are made as, if not the admin.
    pub(super) user: Option<String>,
    pub(super) route: WebhookRoute,
}

impl Upstream {
    /// Any impersonation that the request asks for must have been found to be allowed.
    pub(super) async fn send(&self, mut head: Parts, body: Bytes, caller: Caller) -> Result<Response<Body>, ApiError> {
        // The tap has to read the answers, and a client must accept them uncompressed.
        head.headers.remove(header::ACCEPT_ENCODING);
        strip_hop_headers(&mut head.headers);
        if head.headers.contains_key(header::UPGRADE) {
            head.headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
        }
        if caller == Caller::Other {
            return self.anonymous.forward(http::Request::from_parts(head, body.into())).await;
        }
        head.headers.remove(header::AUTHORIZATION);
        if let Some(user) = self.user.as_ref().filter(|_| impersonation::claims(&head.headers).is_empty()) {
            let user = HeaderValue::from_str(user).map_err(ApiError::unreachable)?;
            head.headers.insert(impersonation::USER, user);
        }
        self.admin.forward(http::Request::from_parts(head, body.into())).await
    }

    /// Like `send`, but a write cannot make the API server distrust the tap.
    pub(super) async fn send_keeping_trust(
        &self,
        head: Parts,
        body: Bytes,
        caller: Caller,
        request: &Request,
    ) -> Result<Response<Body>, ApiError> {
        if !trust::may_replace_ca(request) {
            return self.send(head, body, caller).await;
        }
        let json = HeaderValue::from_static("application/json");
        let mut trial = head.clone();
        trial.uri = parse::with_parameters(&head.uri, "dryRun=All").map_err(ApiError::unreachable)?;
        trial.headers.insert(header::ACCEPT, json.clone());
        let outcome = self.send(trial, body.clone(), caller).await?.into_body().collect_bytes().await;
        let mut object: Value = serde_json::from_slice(&outcome.map_err(ApiError::unreachable)?).unwrap_or_default();
        if !trust::restore(&mut object, &self.route) {
            return self.send(head, body, caller).await;
        }
        // The dry run has shown that the controller may make this change.
        let put = http::Request::builder().method(Method::PUT).uri(head.uri.path());
        let put = put.header(header::ACCEPT, head.headers.get(header::ACCEPT).unwrap_or(&json));
        let put = put.header(header::CONTENT_TYPE, json).body(object.to_string().into_bytes().into());
        self.admin.forward(put.map_err(ApiError::unreachable)?).await
    }
}

pub(super) fn strip_hop_headers(headers: &mut HeaderMap) {
    for name in [header::HOST, header::CONNECTION, header::TRANSFER_ENCODING, header::CONTENT_LENGTH, header::EXPECT] {
        headers.remove(name);
    }
}
