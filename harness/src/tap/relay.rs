//! Streams a watch to the controller, one event at a time, over HTTP or a WebSocket.

use std::collections::VecDeque;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{SinkExt, StreamExt};
use http::{HeaderMap, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::encoding::Encoding;
use super::serve::{Answer, Body, accept_websocket, status};
use crate::api::Frames;
use crate::ledger::{Delivery, Hold, InFlight, TapWork};

pub(super) struct Watch {
    pub(super) frames: Frames,
    pub(super) encoding: Encoding,
    pub(super) delivery: Delivery,
    /// A streaming list is in flight until the bookmark that ends its initial events.
    pub(super) listing: Option<InFlight>,
}

/// A watch keeps its order, so whatever follows a delayed event waits behind it.
#[derive(Default)]
struct Delayed {
    frames: VecDeque<Bytes>,
    are_due: bool,
    /// The server has ended the watch.
    has_ended: bool,
}

impl Watch {
    fn events(self) -> BoxStream<'static, Bytes> {
        let next = async |open: Option<(Self, Delayed)>| {
            let (mut watch, mut delayed) = open?;
            loop {
                if delayed.are_due {
                    if let Some(frame) = delayed.frames.pop_front() {
                        return Some((frame, Some((watch, delayed))));
                    }
                    delayed.are_due = false;
                    watch.delivery.caught_up();
                }
                let frame = tokio::select! {
                    frame = watch.frames.next(), if !delayed.has_ended || delayed.frames.is_empty() => frame,
                    hold = watch.delivery.released() => {
                        if hold == Hold::Drop {
                            watch.delivery.end();
                            return Some((watch.encoding.error_event(&status(410, "too old resource version")), None));
                        }
                        delayed.are_due = true;
                        continue;
                    }
                };
                let Some(frame) = frame else {
                    delayed.has_ended = true;
                    if delayed.frames.is_empty() {
                        watch.delivery.end();
                        return None;
                    }
                    continue;
                };
                match watch.offer(&frame) {
                    None if delayed.frames.is_empty() => return Some((frame, Some((watch, delayed)))),
                    None | Some(Hold::Delay) => delayed.frames.push_back(frame),
                    Some(Hold::Drop) => {}
                }
            }
        };
        futures::stream::unfold(Some((self, Delayed::default())), next).boxed()
    }

    fn offer(&mut self, frame: &Bytes) -> Option<Hold> {
        let event = match self.encoding.decode_event(frame) {
            Ok(event) => event,
            Err(error) => {
                self.delivery.unreadable(&error);
                return None;
            }
        };
        let about = event.object.metadata;
        let revision = about.resource_version.and_then(|version| version.parse().ok()).unwrap_or(0);
        // The items of a list are no changes: no fault withholds them, and they are no scenario's work.
        let name = about.name.filter(|_| self.listing.is_none()).unwrap_or_default();
        self.listing.take_if(|_| event.r#type != "ADDED");
        self.delivery.offer(about.namespace.unwrap_or_default(), name, revision)
    }

    pub(super) fn into_body(self) -> Body {
        StreamBody::new(self.events().map(|frame| Ok(Frame::data(frame)))).boxed_unsync()
    }
}

/// A request to watch over a WebSocket. The tap answers it itself, and watches the API server over HTTP.
pub(super) struct Handshake {
    accept: String,
    protocol: Option<String>,
    upgrade: OnUpgrade,
}

impl Handshake {
    pub(super) fn of(headers: &HeaderMap, upgrade: Option<OnUpgrade>) -> Option<Self> {
        headers.get(header::UPGRADE).filter(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))?;
        let offered = headers.get(header::SEC_WEBSOCKET_PROTOCOL).and_then(|offered| offered.to_str().ok());
        Some(Self {
            accept: derive_accept_key(headers.get(header::SEC_WEBSOCKET_KEY)?.as_bytes()),
            protocol: offered.and_then(|offered| offered.split(',').next()).map(str::to_owned),
            upgrade: upgrade?,
        })
    }

    pub(super) fn answer(self, watch: Watch, work: TapWork) -> Answer {
        tokio::spawn(work.while_polled(send_messages(self.upgrade, watch)));
        accept_websocket(&self.accept, self.protocol.as_deref())
    }
}

/// Ends when either side does.
async fn send_messages(upgrade: OnUpgrade, watch: Watch) -> Option<()> {
    let mut socket = WebSocketStream::from_raw_socket(TokioIo::new(upgrade.await.ok()?), Role::Server, None).await;
    let (encoding, mut events) = (watch.encoding, watch.events());
    loop {
        tokio::select! {
            // Reading is what answers pings, and notices a hang-up.
            received = socket.next() => drop(received?.ok()?),
            event = events.next() => {
                let Some(event) = event else { return socket.close(None).await.ok() };
                let message = match encoding {
                    Encoding::Json | Encoding::Yaml => Message::Text(event.try_into().ok()?),
                    Encoding::Protobuf | Encoding::Cbor => Message::Binary(encoding.unframed(event)),
                };
                socket.send(message).await.ok()?;
            }
        }
    }
}
