//! What a part of a CEL expression stands for, as far as its text tells.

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
            Self::Unknown | Self::Typed(_) | Self::ListOf(_) => Self::Unknown,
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
        !matches!(self, Self::Unknown | Self::Optional(_))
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
            Self::Typed(name) => name,
            Self::ListOf(_) => type_name(&json!([])),
            Self::Defaulted(value, default) => {
                value.type_name(schema, given).filter(|name| default.type_name(schema, given) == Some(name))?
            }
            Self::Unknown | Self::Optional(_) => return None,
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
            return other.observed().and_then(|_| other.conflict(self, schema, given));
        };
        let other = match other.clone().value() {
            Self::Field(path) | Self::Given(path) => Some(path),
            _ => None,
        };
        Some(TypeConflict { path: path.clone(), ours, other, theirs })
    }
}
