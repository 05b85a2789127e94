//! Exact comparison of two values.

use std::collections::BTreeSet;

use serde_json::Value;

use super::mismatch::{Expected, Finding};
use super::{FieldPath, Segment};

/// The paths that a write changed, without those that every write changes.
pub(crate) fn changed_paths(before: &Value, after: &Value) -> Vec<String> {
    differing_paths(before, after).iter().filter(|path| !is_bookkeeping(path)).map(FieldPath::to_string).collect()
}

pub(crate) fn differing_paths(before: &Value, after: &Value) -> Vec<FieldPath> {
    let mut findings = Vec::new();
    compare(&FieldPath::default(), Some(before), Some(after), &mut findings);
    findings.into_iter().map(|finding| finding.path).collect()
}

fn is_bookkeeping(path: &FieldPath) -> bool {
    matches!(path.segments(), [Segment::Key(parent), Segment::Key(key), ..]
        if parent == "metadata" && matches!(key.as_str(), "resourceVersion" | "generation" | "managedFields"))
}

pub(super) fn compare<'a>(
    path: &FieldPath,
    expected: Option<&'a Value>,
    seen: Option<&'a Value>,
    findings: &mut Vec<Finding<'a>>,
) {
    match (expected, seen) {
        (Some(expected), Some(seen)) if equal(expected, seen) => {}
        (Some(Value::Object(expected)), Some(Value::Object(seen))) => {
            for key in expected.keys().chain(seen.keys()).collect::<BTreeSet<_>>() {
                compare(&path.key(key), expected.get(key), seen.get(key), findings);
            }
        }
        (Some(Value::Array(expected)), Some(Value::Array(seen))) => {
            for index in 0..expected.len().max(seen.len()) {
                compare(&path.join(Segment::Index(index)), expected.get(index), seen.get(index), findings);
            }
        }
        _ => findings.push(Finding {
            path: path.clone(),
            expected: expected.map_or(Expected::Absent, Expected::Value),
            seen,
        }),
    }
}

/// Like `==`, except that 1 and 1.0 are the same number.
pub(super) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}
