//! Reads the value that a text holds.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decoder {
    Base64,
    Json,
    Yaml,
}

impl Decoder {
    pub(super) fn format(self) -> &'static str {
        match self {
            Self::Base64 => "text in base64",
            Self::Json => "JSON",
            Self::Yaml => "one YAML document",
        }
    }

    /// No cause is given, as it would quote what may be a Secret.
    pub(super) fn decode(self, text: &str) -> Option<Value> {
        match self {
            Self::Base64 => String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok().map(Value::String),
            Self::Json => serde_json::from_str(text).ok(),
            Self::Yaml => match &crate::yaml::parse(Path::new(""), text.to_owned()).ok()?[..] {
                [document] => Some(document.to_json()),
                _ => None,
            },
        }
    }
}
