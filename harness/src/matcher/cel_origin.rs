//! What a part of a CEL expression stands for, as far as its text tells.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::mismatch::type_name;
use super::{FieldPath, Schema, Segment, TypeConflict};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Unknown,
    Field(FieldPath),
    /// A path that starts with `vars`, `case` or `namespaces`.
    Given(FieldPath),
    /// Any value of the type with this name.
    Typed(&'static str),
    /// A string literal.
    Text(String),
    /// What a function of the library gives, by the name of its type.
    Computed(&'static str),
    /// A value of the map at this path, under a key that is computed.
    Entry(FieldPath),
    ListOf(Box<Origin>),
    Optional(Box<Origin>),
    /// The result of `orValue`, and its default.
    Defaulted(Box<Origin>, Box<Origin>),
}

impl Origin {
    pub(super) fn like(sample: impl Into<Value>) -> Self {
        Self::Typed(type_name(&sample.into()))
    }

    pub(super) fn inside(self, segment: Segment) -> Self {
        match self {
            Self::Field(path) => Self::Field(path.join(segment)),
            Self::Given(path) => Self::Given(path.join(segment)),
            Self::ListOf(item) if segment == Segment::Each => *item,
            Self::Optional(value) => value.inside(segment).optional(),
            Self::Defaulted(value, _) => value.inside(segment),
            _ => Self::Unknown,
        }
    }

    /// Itself without a literal's value, so that literals of one type are alike.
    pub(super) fn typed(&self) -> Self {
        if let Self::Text(_) = self { Self::like("") } else { self.clone() }
    }

    /// What it holds under a key that is computed.
    pub(super) fn entry(self) -> Self {
        match self {
            Self::Field(path) => Self::Entry(path),
            Self::Optional(value) => value.entry().optional(),
            Self::Defaulted(value, _) => value.entry(),
            _ => Self::Unknown,
        }
    }

    pub(super) fn optional(self) -> Self {
        Self::Optional(Box::new(self.value()))
    }

    /// Itself, or what it holds if it is optional or defaulted.
    pub(super) fn value(self) -> Self {
        match self {
            Self::Optional(value) | Self::Defaulted(value, _) => *value,
            other => other,
        }
    }

    /// Whether it is certain to be no optional value.
    pub(super) fn is_plain(&self) -> bool {
        !matches!(self, Self::Unknown | Self::Entry(_) | Self::Optional(_))
    }

    /// Its path, if it comes from the cluster. A case's values do not: a table may mix types on purpose.
    fn observed(&self) -> Option<&FieldPath> {
        match self {
            Self::Field(path) => Some(path),
            Self::Given(path) if path.segments().first() != Some(&Segment::Key("case".into())) => Some(path),
            Self::Defaulted(value, _) => value.observed(),
            _ => None,
        }
    }

    /// `None` if it may be of several types, or null.
    fn type_name(&self, schema: &Schema, given: &Value) -> Option<&'static str> {
        let name = match self {
            Self::Field(path) => schema.type_at(path)?,
            Self::Given(path) => {
                let values = path.select(given);
                let name = type_name(values.first()?);
                values.iter().all(|value| type_name(value) == name).then_some(name)?
            }
            Self::Typed(name) | Self::Computed(name) => name,
            Self::Text(_) => type_name(&json!("")),
            Self::ListOf(_) => type_name(&json!([])),
            Self::Defaulted(value, default) => {
                value.type_name(schema, given).filter(|name| default.type_name(schema, given) == Some(name))?
            }
            Self::Unknown | Self::Entry(_) | Self::Optional(_) => return None,
        };
        (name != type_name(&Value::Null)).then_some(name)
    }

    /// Why it can never equal `other`, if one of the two comes from the cluster.
    pub(super) fn conflict(&self, other: &Self, schema: &Schema, given: &Value) -> Option<TypeConflict> {
        let (ours, theirs) = (self.type_name(schema, given)?, other.type_name(schema, given)?);
        if ours == theirs {
            let items = |list: &Self| list.clone().inside(Segment::Each);
            return (ours == type_name(&json!([]))).then(|| items(self).conflict(&items(other), schema, given))?;
        }
        let Some(path) = self.observed() else {
            return match (self, other) {
                _ if other.observed().is_some() => other.conflict(self, schema, given),
                (Self::Computed(_), _) => Some(TypeConflict::Computed { ours, theirs }),
                (_, Self::Computed(_)) => other.conflict(self, schema, given),
                _ => None,
            };
        };
        let other = match other.clone().value() {
            Self::Field(path) | Self::Given(path) => Some(path),
            _ => None,
        };
        Some(TypeConflict::Observed { path: path.clone(), ours, other, theirs })
    }

    /// The complaint about taking it for text, if it is a field in base64.
    pub(super) fn encoded(&self, schema: &Schema) -> Option<TypeConflict> {
        let path = match self.clone().value() {
            Self::Field(path) => path,
            Self::Entry(path) => path.key("*"),
            _ => return None,
        };
        schema.is_base64(&path).then_some(TypeConflict::Encoded(path))
    }

    /// Whether it is a text that was not meant as base64.
    pub(super) fn is_plain_text(&self, given: &Value) -> bool {
        match self {
            Self::Text(text) => is_plain_text(text),
            Self::Given(path) => path.select(given).iter().filter_map(|value| value.as_str()).any(is_plain_text),
            _ => false,
        }
    }
}

/// A word such as `changeme` is valid base64 by chance, and then decodes to no text. Random bytes do so too, but are longer.
fn is_plain_text(text: &str) -> bool {
    let is_word = text.len() <= 16 && text.chars().skip(1).all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    BASE64_STANDARD.decode(text).map_or(true, |bytes| is_word && str::from_utf8(&bytes).is_err())
}
