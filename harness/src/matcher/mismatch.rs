//! Words a difference between an expected and a seen value.

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pattern::Inside;
use super::{FieldPath, secret};

/// Longer values are cut to this many characters.
const WIDTH: usize = 200;

/// One differing path, ready to print. It never holds a Secret's value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mismatch {
    pub path: String,
    pub expected: String,
    pub seen: String,
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Expected<'a> {
    Value(&'a Value),
    /// An empty list or map, or nothing.
    Empty(&'a Value),
    Absent,
    Present,
    Regex(&'a Regex),
    Inside(Inside<'a>),
    /// A list with an item that matches this pattern.
    Item(&'a Value),
    /// The same, where each item that does match is needed for another pattern.
    FurtherItem(&'a Value),
}

/// A difference that is not worded yet: most are only counted, to find the closest list item.
#[derive(Clone, Debug)]
pub(super) struct Finding<'a> {
    pub path: FieldPath,
    pub expected: Expected<'a>,
    pub seen: Option<&'a Value>,
}

impl Finding<'_> {
    pub(super) fn describe(&self, in_secret: bool) -> Mismatch {
        let sensitive = in_secret && secret::is_sensitive(&self.path);
        let json = |value: &Value| {
            if in_secret { secret::redacted_at(&self.path, value).to_string() } else { value.to_string() }
        };
        let seen = self.seen.map_or_else(|| "missing".to_owned(), json);
        let expected = match self.expected {
            Expected::Value(value) => json(value),
            Expected::Empty(value) => format!("{value} or missing"),
            Expected::Absent => "missing".to_owned(),
            Expected::Present => "any value".to_owned(),
            Expected::Regex(_) if sensitive => "text matching the `$regex`".to_owned(),
            Expected::Regex(regex) => format!("text matching /{regex}/"),
            Expected::Inside(inside) => inside.0.format().to_owned(),
            Expected::Item(item) => format!("a list with an item like {}", json(item)),
            Expected::FurtherItem(item) => format!("one more item like {}", json(item)),
        };
        let shared = expected.chars().zip(seen.chars()).take_while(|(a, b)| a == b).count();
        let skip = if shared > WIDTH * 3 / 4 { shared - WIDTH / 4 } else { 0 };
        Mismatch {
            path: self.path.to_string(),
            expected: excerpt(&expected, skip),
            seen: excerpt(&seen, skip),
            hint: if sensitive { self.secret_hint() } else { self.hint() },
        }
    }

    fn hint(&self) -> Option<String> {
        Some(match (self.expected, self.seen) {
            (Expected::Value(expected), None) if is_zero(expected) => {
                format!("the server often leaves out a field that is {expected}; `{{$absent: true}}` expects that")
            }
            (Expected::Value(expected), Some(Value::String(seen))) if spells(seen, expected) => {
                format!("the field is a string, not {}; write \"{seen}\" in quotes", type_name(expected))
            }
            (Expected::Value(Value::String(expected)), Some(seen)) if spells(expected, seen) => {
                format!("the field is {}, not a string; write {seen} without quotes", type_name(seen))
            }
            (Expected::Regex(_), Some(seen)) if !seen.is_string() => {
                format!("`$regex` matches only strings, and the field is {}", type_name(seen))
            }
            (Expected::Absent, Some(Value::Null)) => "`null` matches both null and missing".to_owned(),
            (Expected::FurtherItem(_), _) => "each expected item must match a different item".to_owned(),
            _ => return None,
        })
    }

    fn secret_hint(&self) -> Option<String> {
        matches!(self.expected, Expected::Value(_) | Expected::Regex(_)).then(|| {
            "a Secret's values are shown as digests; `data` is base64, and `{$base64: ...}` looks inside".to_owned()
        })
    }
}

/// `WIDTH` characters of `text`, after the first `skip`.
pub(super) fn excerpt(text: &str, skip: usize) -> String {
    let mut chars = text.chars().skip(skip);
    let shown: String = chars.by_ref().take(WIDTH).collect();
    format!("{}{shown}{}", if skip > 0 { "..." } else { "" }, if chars.next().is_some() { "..." } else { "" })
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
    }
}

/// Whether `text` would read as `value` without its quotes.
fn spells(text: &str, value: &Value) -> bool {
    match value {
        Value::Bool(true) => ["true", "yes", "on", "y"].contains(&text.to_lowercase().as_str()),
        Value::Bool(false) => ["false", "no", "off", "n"].contains(&text.to_lowercase().as_str()),
        Value::Number(number) => text.parse().ok() == number.as_f64(),
        _ => false,
    }
}

pub(crate) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
