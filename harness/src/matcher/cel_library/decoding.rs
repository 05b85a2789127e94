//! `base64.decode`, `json.decode` and `yaml.decode`.

use base64::prelude::{BASE64_STANDARD, Engine};
use cel::Value;

use super::{CallError, Function, Outcome, text};
use crate::matcher::cel::to_cel;
use crate::matcher::decoder::Decoder;

pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("base64.encode", |arguments| Ok(BASE64_STANDARD.encode(bytes(arguments)?).into())),
    ("base64.decode", |arguments| {
        let decoded = BASE64_STANDARD.decode(text(arguments)?).map_err(|_| CallError::Text("base64"))?;
        Ok(Value::Bytes(decoded.into()))
    }),
    ("json.decode", |arguments| decode(arguments, Decoder::Json)),
    ("yaml.decode", |arguments| decode(arguments, Decoder::Yaml)),
];

fn bytes(arguments: &[Value]) -> Result<&[u8], CallError> {
    if let [Value::Bytes(bytes)] = arguments { Ok(bytes) } else { text(arguments).map(str::as_bytes) }
}

fn decode(arguments: &[Value], decoder: Decoder) -> Outcome {
    let decoded = str::from_utf8(bytes(arguments)?).ok().and_then(|text| decoder.decode(text));
    decoded.as_ref().map(to_cel).ok_or(CallError::Text(decoder.format()))
}
