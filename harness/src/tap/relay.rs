//! Streams a watch to the controller, one event at a time.

use bytes::Bytes;
use futures::StreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use serde::Deserialize;

use super::body::Envelope;
use super::serve::{Body, status};
use crate::api::Lines;
use crate::ledger::Delivery;

#[derive(Default, Deserialize)]
struct Event {
    object: Envelope,
}

pub(super) fn watch(lines: Lines, delivery: Delivery) -> Body {
    let events = futures::stream::unfold(Some((lines, delivery)), async |open| {
        let (mut lines, delivery) = open?;
        loop {
            let line = tokio::select! {
                line = lines.next() => line,
                () = delivery.expired() => {
                    delivery.end();
                    return Some((expiry(), None));
                }
            };
            let Some(line) = line else {
                delivery.end();
                return None;
            };
            let about = serde_json::from_slice::<Event>(&line).unwrap_or_default().object.metadata;
            let revision = about.resource_version.and_then(|version| version.parse().ok()).unwrap_or(0);
            if delivery.offer(about.namespace.unwrap_or_default(), about.name.unwrap_or_default(), revision) {
                return Some((line, Some((lines, delivery))));
            }
        }
    });
    StreamBody::new(events.map(|line| Ok(Frame::data(line)))).boxed_unsync()
}

fn expiry() -> Bytes {
    let event = serde_json::json!({"type": "ERROR", "object": status(410, "too old resource version")});
    format!("{event}\n").into()
}
