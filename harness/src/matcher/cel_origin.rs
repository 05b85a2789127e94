//! What a part of a CEL expression stands for, as far as its text tells.

use serde_json::Value;

use super::mismatch::type_name;
use super::{FieldPath, Schema, Segment};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Unknown,
    Field(FieldPath),
    /// A path that starts with `vars`, `case` or `namespaces`.
    Given(FieldPath),
    /// Any value of the type with this name.
    Typed(&'static str),
    ListOf(Box<Origin>),
    Optional(Box<Origin>),
    /// The result of `orValue`, whose default may be of another type.
    Defaulted(Box<Origin>),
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
            Self::Defaulted(value) => value.inside(segment),
            Self::Unknown | Self::Typed(_) | Self::ListOf(_) => Self::Unknown,
        }
    }

    pub(super) fn optional(self) -> Self {
        Self::Optional(Box::new(self.value()))
    }

    /// Itself, or what it holds if it is optional or defaulted.
    pub(super) fn value(self) -> Self {
        match self {
            Self::Optional(value) | Self::Defaulted(value) => *value,
            other => other,
        }
    }

    /// Whether it is certain to be no optional value.
    pub(super) fn is_plain(&self) -> bool {
        !matches!(self, Self::Unknown | Self::Optional(_) | Self::Defaulted(_))
    }

    /// `None` if it may be of several types, or null.
    pub(super) fn type_name(&self, schema: &Schema, given: &Value) -> Option<&'static str> {
        match self {
            Self::Field(path) => schema.type_at(path),
            Self::Given(path) => {
                let values = path.select(given);
                let name = type_name(values.first().filter(|first| !first.is_null())?);
                values.iter().all(|value| type_name(value) == name).then_some(name)
            }
            Self::Typed(name) => Some(name),
            Self::ListOf(_) => Some(type_name(&Value::Array(Vec::new()))),
            Self::Unknown | Self::Optional(_) | Self::Defaulted(_) => None,
        }
    }
}
