//! Keeps the values of Secrets out of reports.

use serde_json::Value;

use super::{FieldPath, Segment};
use crate::digest::sha256;
use crate::yaml::LAST_APPLIED;

const SENSITIVE: [&[&str]; 3] = [&["data"], &["stringData"], &["metadata", "annotations", LAST_APPLIED]];

pub(crate) fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret"
}

/// Stands for `bytes` without showing them.
fn digest(bytes: &[u8]) -> String {
    format!("<sha256:{}>", &sha256(bytes)[..16])
}

/// The object with digests in place of its values if it is a Secret, and unchanged otherwise.
pub(crate) fn redacted(object: &Value) -> Value {
    if is_secret(object) { redacted_at(&FieldPath::default(), object) } else { object.clone() }
}

/// Whether a Secret holds nothing but sensitive values at `path`.
pub(super) fn is_sensitive(path: &FieldPath) -> bool {
    SENSITIVE.iter().any(|keys| keys.len() <= path.segments().len() && agree(keys, path))
}

/// Redacts `value`, which is the part of a Secret at `path`.
pub(super) fn redacted_at(path: &FieldPath, value: &Value) -> Value {
    let mut value = value.clone();
    for keys in SENSITIVE.iter().filter(|keys| agree(keys, path)) {
        let mut below = keys.iter().skip(path.segments().len());
        if let Some(part) = below.try_fold(&mut value, |value, key| value.get_mut(key)) {
            digest_leaves(part);
        }
    }
    value
}

fn agree(keys: &[&str], path: &FieldPath) -> bool {
    keys.iter().zip(path.segments()).all(|(key, segment)| matches!(segment, Segment::Key(name) if name == key))
}

fn digest_leaves(value: &mut Value) {
    match value {
        Value::Null => {}
        Value::Object(map) => map.values_mut().for_each(digest_leaves),
        Value::Array(items) => items.iter_mut().for_each(digest_leaves),
        Value::String(text) => *text = digest(text.as_bytes()),
        Value::Bool(_) | Value::Number(_) => *value = digest(value.to_string().as_bytes()).into(),
    }
}
