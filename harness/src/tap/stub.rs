//! Serves a stubbed HTTP service, also as the proxy of a controller that cannot be given its URL.

use std::sync::Arc;

use http::request::Parts;
use http::{HeaderMap, Method, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

use super::forward::lose_answer;
use super::serve::{Answer, Cut, connection, whole};
use super::{Crash, parse};
use crate::api::Key;
use crate::cluster::Authority;
use crate::ledger::{CALL, Outcome, Request, Tracker, call_title};

const LARGEST_BODY: usize = 16 << 20;

pub(super) struct Service {
    pub(super) name: String,
    pub(super) tracker: Tracker,
    pub(super) authority: Arc<Authority>,
    /// Of every controller, as a call does not show who makes it.
    pub(super) crashes: Vec<mpsc::UnboundedSender<Crash>>,
}

impl Service {
    pub(super) async fn handle(self: Arc<Self>, request: http::Request<Incoming>) -> Answer {
        if request.method() != Method::CONNECT {
            return self.answer(request).await;
        }
        // Nothing is passed on: the stub stands in for the host.
        let certificate = self.authority.server(&[request.uri().host().ok_or(Cut)?]);
        let tls = certificate.and_then(|pair| pair.server_config()).map_err(|_| Cut)?;
        tokio::spawn(async move {
            let (tunnel, work) =
                (TokioIo::new(hyper::upgrade::on(request).await.ok()?), self.tracker.ledger.tap_work.clone());
            connection(tunnel, Some(tls), work, move |request| Arc::clone(&self).answer(request)).await
        });
        Ok(Response::new(whole("")))
    }

    async fn answer(self: Arc<Self>, request: http::Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let mut call = call_of(&self.name, &head);
        let request =
            Request::new(CALL, Key { resource: self.name.clone(), namespace: String::new(), name: call_title(&call) });
        let _in_flight = self.tracker.begin(&request);
        let body = Limited::new(body, LARGEST_BODY).collect().await.map_err(|error| {
            if error.is::<http_body_util::LengthLimitError>() {
                self.tracker.cannot_carry(&request.key, format!("`{request}`: its body is larger than 16 MiB"));
            }
            Cut
        })?;
        let body = unzipped(&head.headers, body.to_bytes());
        if body.len() as u64 > MOST_UNZIPPED {
            self.tracker.cannot_carry(&request.key, format!("`{request}`: its body unpacks to more than 64 MiB"));
            return Err(Cut);
        }
        if let Some(fields) = decoded(&head.headers, &body) {
            (call["body"], call[crate::scenario::BODY_TEXT]) = (fields, String::from_utf8_lossy(&body).into());
        }
        let (reply, decision) = self.tracker.answer_call(&request, &call);
        self.tracker.finish(&request, &Outcome { status: reply.status.unwrap_or(0), body: &call, decision: &decision });
        // A caller that hangs up ends this wait.
        tokio::time::sleep(reply.delay).await;
        lose_answer(&self.crashes, &decision).await?;
        let mut response = Response::new(whole(reply.body));
        *response.status_mut() = StatusCode::from_u16(reply.status.ok_or(Cut)?).map_err(|_| Cut)?;
        *response.headers_mut() = reply.headers;
        Ok(response)
    }
}

const MOST_UNZIPPED: u64 = 64 << 20;

/// The values of a repeated name are joined by commas.
fn by_name(pairs: impl Iterator<Item = (impl ToString, impl ToString)>) -> Value {
    let mut map = Map::new();
    for (name, value) in pairs.map(|(name, value)| (name.to_string(), value.to_string())) {
        let joined = map.get(&name).and_then(Value::as_str).map_or(value.clone(), |before| format!("{before},{value}"));
        map.insert(name, joined.into());
    }
    map.into()
}

fn call_of(service: &str, head: &Parts) -> Value {
    json!({
        "calls": service,
        "method": head.method.as_str(),
        "path": parse::decode(head.uri.path()),
        "query": by_name(form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())),
        "headers": by_name(head.headers.iter().map(|(name, value)| (name, String::from_utf8_lossy(value.as_bytes())))),
    })
}

fn unzipped(headers: &HeaderMap, body: bytes::Bytes) -> bytes::Bytes {
    use std::io::Read;
    let (is_zipped, mut plain) = (headers.get(header::CONTENT_ENCODING).is_some_and(|name| name == "gzip"), Vec::new());
    let mut reader = flate2::read::MultiGzDecoder::new(&body[..]).take(MOST_UNZIPPED + 1);
    if is_zipped && reader.read_to_end(&mut plain).is_ok() { plain.into() } else { body.clone() }
}

/// JSON comes first, as some clients call every body a form.
fn decoded(headers: &HeaderMap, body: &[u8]) -> Option<Value> {
    let is_form =
        headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-www-form"));
    match serde_json::from_slice(body) {
        _ if body.is_empty() => None,
        Ok(json @ (Value::Object(_) | Value::Array(_))) => Some(json),
        _ if is_form => Some(by_name(form_urlencoded::parse(body))),
        _ => Some(String::from_utf8_lossy(body).into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_member_of_a_zipped_body_is_read() {
        use std::io::Read;
        let mut body = Vec::new();
        for part in ["one ", "two"] {
            flate2::read::GzEncoder::new(part.as_bytes(), Default::default()).read_to_end(&mut body).unwrap();
        }
        let headers = HeaderMap::from_iter([(header::CONTENT_ENCODING, "gzip".parse().unwrap())]);
        assert_eq!(unzipped(&headers, body.into()), "one two");
    }

    const FORM: &str = "application/x-www-form-urlencoded; charset=utf-8";

    #[rstest::rstest]
    #[case(FORM, r#"{"a": 1}"#, json!({"a": 1}))]
    #[case(FORM, "Action=Create+It&n=1&n=2", json!({"Action": "Create It", "n": "1,2"}))]
    #[case("text/plain", "12", json!("12"))]
    #[case("application/json", "{broken", json!("{broken"))]
    #[case("application/json", "", Value::Null)]
    fn a_body(#[case] kind: &str, #[case] body: &str, #[case] expected: Value) {
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, kind.parse().unwrap())]);
        assert_eq!(decoded(&headers, body.as_bytes()).unwrap_or_default(), expected);
    }
}
