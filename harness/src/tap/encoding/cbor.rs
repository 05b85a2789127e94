//! CBOR as Kubernetes writes it: tagged, and with byte strings for text.

use ciborium::Value as Cbor;
use ciborium::de::Error;
use serde::de::IgnoredAny;
use serde_json::Value;

const SELF_DESCRIBED: u64 = 55799;

pub(super) fn decode(body: &[u8]) -> Result<Value, Error<std::io::Error>> {
    ciborium::from_reader(body).map(to_json)
}

fn to_json(value: Cbor) -> Value {
    match value {
        Cbor::Tag(_, inner) => to_json(*inner),
        Cbor::Bytes(bytes) => String::from_utf8_lossy(&bytes).into(),
        Cbor::Array(items) => items.into_iter().map(to_json).collect(),
        Cbor::Map(entries) => {
            let entry = |(key, value)| (to_json(key).as_str().unwrap_or_default().to_owned(), to_json(value));
            entries.into_iter().map(entry).collect()
        }
        scalar => scalar.deserialized().unwrap_or_default(),
    }
}

/// What cannot become an item by growing is given whole, for `decode` to refuse.
pub(super) fn item_length(buffer: &[u8], _scanned: usize) -> Option<usize> {
    let mut rest = buffer;
    match ciborium::from_reader::<IgnoredAny, _>(&mut rest) {
        Ok(_) => Some(buffer.len() - rest.len()),
        Err(Error::Io(_)) => None,
        Err(_) => Some(buffer.len()),
    }
}

/// A watch event. A client knows its object's encoding by the tag.
pub(super) fn encode(event: &Value) -> Vec<u8> {
    let tagged = |value| Cbor::Tag(SELF_DESCRIBED, Box::new(value));
    let field = |name: &str| Cbor::serialized(&event[name]).unwrap_or(Cbor::Null);
    let event = Cbor::Map(vec![("type".into(), field("type")), ("object".into(), tagged(field("object")))]);
    let mut bytes = Vec::new();
    let _memory_cannot_fail = ciborium::into_writer(&tagged(event), &mut bytes);
    bytes
}
