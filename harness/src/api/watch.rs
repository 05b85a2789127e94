//! Reading a watch, event by event.

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;

use super::{Api, ApiError, Call, Reply};

/// Splits a streamed body at line ends. `next` is cancel-safe.
pub(crate) struct Lines {
    body: Body,
    buffer: BytesMut,
    scanned: usize,
}

impl Lines {
    pub(crate) fn new(body: Body) -> Self {
        Self { body, buffer: BytesMut::new(), scanned: 0 }
    }

    /// The next line with its line end, or `None` when the stream ends or breaks.
    pub(crate) async fn next(&mut self) -> Option<Bytes> {
        loop {
            if let Some(end) = self.buffer[self.scanned..].iter().position(|byte| *byte == b'\n') {
                let length = std::mem::take(&mut self.scanned) + end + 1;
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

pub(crate) struct Watch(Lines);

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
        let response = self.forward(call.into_request()?).await?;
        if response.status().is_success() {
            return Ok(Watch(Lines::new(response.into_body())));
        }
        let reply = Reply::read(response).await?;
        Err(ApiError::Refused { code: reply.code, message: reply.message() })
    }
}
