//! Reading a watch, event by event.

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;

use super::{Api, ApiError, Call, Reply};

/// The length of the first frame in a buffer, if it is whole. No frame ended within the first so many bytes.
pub(crate) type Framing = fn(&[u8], usize) -> Option<usize>;

pub(crate) fn line_length(buffer: &[u8], scanned: usize) -> Option<usize> {
    Some(scanned + buffer[scanned..].iter().position(|byte| *byte == b'\n')? + 1)
}

/// Splits a streamed body into events. `next` is cancel-safe.
pub(crate) struct Frames {
    body: Body,
    framing: Framing,
    buffer: BytesMut,
    scanned: usize,
}

impl Frames {
    pub(crate) fn new(body: Body, framing: Framing) -> Self {
        Self { body, framing, buffer: BytesMut::new(), scanned: 0 }
    }

    /// The next frame, or `None` when the stream ends or breaks.
    pub(crate) async fn next(&mut self) -> Option<Bytes> {
        loop {
            if let Some(length) = (self.framing)(&self.buffer, self.scanned) {
                self.scanned = 0;
                return Some(self.buffer.split_to(length).freeze());
            }
            self.scanned = self.buffer.len();
            if let Ok(data) = self.body.frame().await?.ok()?.into_data() {
                self.buffer.extend_from_slice(&data);
            }
        }
    }
}

pub(crate) struct Change {
    pub(crate) deleted: bool,
    pub(crate) object: Value,
}

pub(crate) struct Watch(Frames);

impl Watch {
    /// The next change, or `None` when the server ends the watch. Cancel-safe.
    pub(crate) async fn next(&mut self) -> Result<Option<Change>, ApiError> {
        let Some(line) = self.0.next().await else { return Ok(None) };
        let mut event: Value = serde_json::from_slice(&line).map_err(ApiError::unreachable)?;
        let object = event["object"].take();
        if event["type"] == "ERROR" {
            let code = object["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(500);
            return Err(ApiError::Refused { code, message: object["message"].as_str().unwrap_or_default().into() });
        }
        Ok(Some(Change { deleted: event["type"] == "DELETED", object }))
    }
}

impl Api {
    /// Watches what the list call selects, from just after `revision`.
    pub(crate) async fn watch(&self, list: Call, revision: u64) -> Result<Watch, ApiError> {
        let call = list.query("watch", true).query("resourceVersion", revision);
        let response = self.request(call.into_request()?).await?;
        if response.status().is_success() {
            return Ok(Watch(Frames::new(response.into_body(), line_length)));
        }
        let reply = Reply::read(response).await?;
        Err(ApiError::Refused { code: reply.code, message: reply.message() })
    }
}
