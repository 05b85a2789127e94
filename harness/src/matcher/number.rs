//! A float as the JSON value that a check is most likely to name.

use serde_json::Value;

/// A whole number is an integer. JSON has no infinity, so that is text.
pub(crate) fn number(value: f64) -> Value {
    match value {
        _ if value.fract() == 0.0 && value.abs() < 1e15 => (value as i64).into(),
        _ if value.is_finite() => value.into(),
        _ => value.to_string().into(),
    }
}
