//! Reads the little that the tap needs from a body, in each encoding that the API server speaks.
//! What is passed on is always the original bytes.

mod cbor;
mod protobuf;

use bytes::Bytes;
use http::{HeaderMap, header};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::{Framing, line_length};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Json,
    Yaml,
    Protobuf,
    Cbor,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum DecodeError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Yaml(#[from] serde_yaml::Error),
    #[error(transparent)]
    Protobuf(#[from] prost::DecodeError),
    #[error(transparent)]
    Cbor(#[from] ciborium::de::Error<std::io::Error>),
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub(super) name: Option<String>,
    pub(super) generate_name: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) resource_version: Option<String>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Envelope {
    pub(super) metadata: Metadata,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Event {
    pub(super) r#type: String,
    pub(super) object: Envelope,
}

impl Encoding {
    /// By the `Content-Type`. The API server takes none to mean JSON.
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        match media_type.rsplit(['/', '+']).next() {
            Some("vnd.kubernetes.protobuf") => Self::Protobuf,
            Some("cbor" | "cbor-seq") => Self::Cbor,
            Some("yaml") => Self::Yaml,
            _ => Self::Json,
        }
    }

    /// Of an object in protobuf, only the fields that every kind has can be read.
    pub(super) fn decode<T: DeserializeOwned>(self, body: &[u8]) -> Result<T, DecodeError> {
        Ok(match self {
            Self::Json => serde_json::from_slice(body)?,
            Self::Yaml => serde_yaml::from_slice(body)?,
            Self::Protobuf => serde_json::from_value(protobuf::decode(body)?)?,
            Self::Cbor => serde_json::from_value(cbor::decode(body)?)?,
        })
    }

    pub(super) fn framing(self) -> Framing {
        match self {
            Self::Json | Self::Yaml => line_length,
            Self::Protobuf => protobuf::frame_length,
            Self::Cbor => cbor::item_length,
        }
    }

    /// A WebSocket has frames of its own, so its messages go without protobuf's length prefix.
    pub(super) fn unframed(self, frame: Bytes) -> Bytes {
        if self == Self::Protobuf { frame.slice(protobuf::PREFIX..) } else { frame }
    }

    pub(super) fn decode_event(self, frame: &Bytes) -> Result<Event, DecodeError> {
        match self {
            Self::Protobuf => Ok(serde_json::from_value(protobuf::decode_event(&self.unframed(frame.clone()))?)?),
            _ => self.decode(frame),
        }
    }

    /// The frame that ends a watch with this `Status`.
    pub(super) fn error_event(self, status: &Value) -> Bytes {
        let event = json!({"type": "ERROR", "object": status});
        match self {
            Self::Json | Self::Yaml => format!("{event}\n").into(),
            Self::Protobuf => protobuf::error_event(status).into(),
            Self::Cbor => cbor::encode(&event).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("application/json; charset=utf-8", Encoding::Json)]
    #[case("application/merge-patch+json", Encoding::Json)]
    #[case("application/apply-patch+yaml", Encoding::Yaml)]
    #[case("application/apply-patch+cbor", Encoding::Cbor)]
    #[case("application/cbor-seq", Encoding::Cbor)]
    #[case("application/vnd.kubernetes.protobuf;stream=watch", Encoding::Protobuf)]
    fn content_types(#[case] content_type: &str, #[case] encoding: Encoding) {
        assert_eq!(
            Encoding::of(&[(header::CONTENT_TYPE, content_type.parse().unwrap())].into_iter().collect()),
            encoding
        );
    }

    #[rstest::rstest]
    #[case(Encoding::Json, br#"{"metadata": {"generateName": "web-", "resourceVersion": "7"}}"#)]
    #[case(Encoding::Yaml, b"metadata:\n  generateName: web-\n  resourceVersion: '7'")]
    #[case(Encoding::Protobuf, b"k8s\0\x0a\x04\x0a\x02v1\x12\x0f\x0a\x0d\x0a\x00\x12\x04web-\x38\x01\x32\x017")]
    #[case(Encoding::Cbor, b"\xd9\xd9\xf7\xa1\x48metadata\xa2\x4cgenerateName\x44web-\x4fresourceVersion\x417")]
    fn every_encoding_reads_the_same(#[case] encoding: Encoding, #[case] body: &[u8]) {
        let wanted =
            Metadata { generate_name: Some("web-".into()), resource_version: Some("7".into()), ..Metadata::default() };
        assert_eq!(encoding.decode::<Envelope>(body).unwrap().metadata, wanted);
        for cut in 0..body.len() {
            assert_ne!(encoding.decode::<Envelope>(&body[..cut]).unwrap_or_default().metadata, wanted);
        }
    }

    #[rstest::rstest]
    fn an_event_is_one_frame(#[values(Encoding::Json, Encoding::Protobuf, Encoding::Cbor)] encoding: Encoding) {
        let frame = encoding.error_event(&crate::tap::serve::status(410, "too old"));
        assert_eq!(encoding.decode_event(&frame).unwrap().r#type, "ERROR");
        assert_eq!(encoding.framing()(&[&frame[..], &frame[..]].concat(), 0), Some(frame.len()));
        assert!((0..frame.len()).all(|cut| encoding.framing()(&frame[..cut], 0).is_none()));
    }
}
