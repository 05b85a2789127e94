//! A JSON value whose parts know where, and how, they were written.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::{InputError, Location};

/// Stands for a value that is not known until a scenario runs. Checks of its type and form are put off until then.
pub(crate) const STAND_IN: &str = "towtank-captured";

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) location: Location,
    pub(crate) content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    String(String),
    /// A null, boolean or number. `written` lets `1.30` and `no` stay what they are where text is expected.
    Plain {
        value: Value,
        written: String,
    },
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// Always a scalar.
    pub(crate) key: Node,
    pub(crate) value: Node,
}

impl Entry {
    /// The key as it was written: `on` is "on".
    pub(crate) fn name(&self) -> &str {
        self.key.written().unwrap_or_default()
    }

    /// The key as kubectl sends it: `on` is "true".
    pub(crate) fn json_key(&self) -> Cow<'_, str> {
        match &self.key.content {
            Content::Plain { value, .. } => value.to_string().into(),
            _ => self.name().into(),
        }
    }
}

impl Node {
    pub(crate) fn from_json(value: &Value, location: &Location) -> Self {
        let content = match value {
            Value::String(text) => Content::String(text.clone()),
            Value::Array(items) => Content::List(items.iter().map(|item| Self::from_json(item, location)).collect()),
            Value::Object(map) => {
                let entry = |(key, value): (&String, _)| Entry {
                    key: Self::string(key.clone(), location),
                    value: Self::from_json(value, location),
                };
                Content::Map(map.iter().map(entry).collect())
            }
            plain => Content::Plain { value: plain.clone(), written: plain.to_string() },
        };
        Self { location: location.clone(), content }
    }

    pub(crate) fn string(text: String, location: &Location) -> Self {
        Self { location: location.clone(), content: Content::String(text) }
    }

    /// A list in the place of this node.
    pub(crate) fn with_items(&self, items: Vec<Self>) -> Self {
        Self { location: self.location.clone(), content: Content::List(items.into()) }
    }

    /// A map in the place of this node.
    pub(crate) fn with_entries(&self, entries: Vec<Entry>) -> Self {
        Self { location: self.location.clone(), content: Content::Map(entries.into()) }
    }

    pub(crate) fn to_json(&self) -> Value {
        match &self.content {
            Content::String(text) => Value::String(text.clone()),
            Content::Plain { value, .. } => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => {
                Value::Object(entries.iter().map(|entry| (entry.json_key().into(), entry.value.to_json())).collect())
            }
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match &self.content {
            Content::String(text) => Some(text),
            _ => None,
        }
    }

    /// The text of any scalar but null.
    pub(crate) fn written(&self) -> Option<&str> {
        match &self.content {
            Content::Plain { value, written } if !value.is_null() => Some(written),
            _ => self.as_str(),
        }
    }

    pub(crate) fn items(&self) -> Option<&[Self]> {
        match &self.content {
            Content::List(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn entries(&self) -> Option<&[Entry]> {
        match &self.content {
            Content::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        let entry = self.entries()?.iter().find(|entry| entry.name() == name || entry.json_key() == name)?;
        Some(&entry.value)
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.content, Content::Plain { value: Value::Null, .. })
    }

    /// Null because nothing was written, as after a key whose lines are not indented enough.
    pub(crate) fn is_blank(&self) -> bool {
        matches!(&self.content, Content::Plain { written, .. } if written.is_empty())
    }

    /// Whether this is a string with a [`STAND_IN`] in it.
    pub(crate) fn is_pending(&self) -> bool {
        self.as_str().is_some_and(|text| text.contains(STAND_IN))
    }

    /// Completes "expected this, not ...".
    pub(crate) fn describe(&self) -> String {
        match &self.content {
            Content::String(text) if text.chars().count() <= 40 => format!("the string {text:?}"),
            Content::String(_) => "a string".to_owned(),
            Content::Plain { value: Value::Null, .. } => "null".to_owned(),
            Content::Plain { written, .. } => format!("`{written}`"),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a map".to_owned(),
        }
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> InputError {
        InputError::at(&self.location, message)
    }
}
