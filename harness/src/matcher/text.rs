//! Expectations of a message or of a program's output.

use std::fmt;

use regex::Regex;
use serde_json::Value;

use super::mismatch::type_name;
use super::pattern::parse_regex;
use super::pattern_error::MatcherError;

/// A substring, `{$regex: …}` or `{$exact: …}`.
#[derive(Clone, Debug)]
pub(crate) enum TextPattern {
    Contains(String),
    Exact(String),
    Regex(Regex),
}

impl TextPattern {
    pub(crate) fn parse(value: &Value) -> Result<Self, MatcherError> {
        let matcher = value.as_object().filter(|map| map.len() == 1).and_then(|map| map.iter().next());
        match (value, matcher.map(|(name, argument)| (name.as_str(), argument))) {
            (Value::String(text), _) if text.is_empty() => Err(MatcherError::EmptyText),
            (Value::String(text), _) => Ok(Self::Contains(text.clone())),
            (_, Some(("$regex", argument))) => parse_regex(argument).map(Self::Regex),
            (_, Some(("$exact", Value::String(text)))) => Ok(Self::Exact(text.clone())),
            (_, Some(("$exact", other))) => Err(MatcherError::ExactNotString { found: type_name(other) }),
            (Value::Bool(_) | Value::Number(_), _) => Err(MatcherError::Unquoted { found: type_name(value) }),
            _ => Err(MatcherError::NotText),
        }
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        match self {
            Self::Contains(part) => text.contains(part),
            Self::Exact(whole) => text == whole,
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

/// Completes "expected …".
impl fmt::Display for TextPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Contains(part) => write!(f, "text containing {part:?}"),
            Self::Exact(whole) => write!(f, "exactly {whole:?}"),
            Self::Regex(regex) => write!(f, "text matching /{regex}/"),
        }
    }
}
