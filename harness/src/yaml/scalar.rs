//! Gives an unquoted scalar the type that kubectl gives it, which is that of YAML 1.1 as Go reads it.

use serde_json::{Number, Value};

#[derive(Debug, thiserror::Error)]
pub(super) enum ScalarError {
    #[error("`{0}` is a number that JSON cannot hold; put it in quotes if it is text")]
    NotFinite(String),
    #[error("a non-breaking space (U+00A0) stands where YAML needs an ordinary one")]
    NonBreakingSpace,
    #[error("the value is not a valid `{tag}`")]
    TagMismatch { tag: String, source: Option<base64::DecodeError> },
}

/// The value of `text`, or `None` if it is a string.
pub(super) fn resolve(text: &str) -> Result<Option<Value>, ScalarError> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf" | "-.Inf"
        | "-.INF" => return Err(ScalarError::NotFinite(text.to_owned())),
        _ if matches!(text.as_bytes().first(), Some(b'0'..=b'9' | b'+' | b'-' | b'.')) => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits)).map(Value::Number)
        }
        _ => None,
    })
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        return None;
    }
    let magnitude = i128::from_str_radix(digits, radix).ok()?;
    Number::from_i128(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn float(text: &str) -> Option<Number> {
    let number: f64 = text.parse().ok()?;
    // Go writes a whole float without its fraction, so it reaches the server as an integer.
    number.to_string().parse::<i64>().ok().map(Number::from).or_else(|| Number::from_f64(number))
}
