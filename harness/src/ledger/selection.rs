//! The objects that a watch, a list or a get is about.

use std::fmt;

use serde_json::Value;

use super::Request;
use crate::api::Key;
use crate::matcher::{FieldSelector, LabelSelector};

#[derive(Debug, Clone)]
pub(super) struct Selection {
    /// The resource, and the namespace and the name if there are any.
    pub(super) target: Key,
    written: (String, String),
    /// `None` if the selectors cannot be read.
    selectors: Option<(LabelSelector, FieldSelector)>,
}

impl Selection {
    pub(super) fn of(request: &Request) -> Self {
        let (labels, fields) = &request.selectors;
        let selectors = LabelSelector::parse(labels).ok().zip(FieldSelector::parse(fields).ok());
        Self { target: request.key.clone(), written: request.selectors.clone(), selectors }
    }

    pub(super) fn covers(&self, key: &Key, object: &Value) -> bool {
        self.target.resource == key.resource
            && (self.target.namespace.is_empty() || self.target.namespace == key.namespace)
            && (self.target.name.is_empty() || self.target.name == key.name)
            && self.selectors.as_ref().is_some_and(|(labels, fields)| labels.matches(object) && fields.matches(object))
    }

    /// A watch of one object is more likely a script's `kubectl wait` than an operator's.
    pub(super) fn is_of_collection(&self) -> bool {
        self.target.name.is_empty() && !self.written.1.contains("metadata.name=")
    }
}

impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        self.target == other.target && self.written == other.written
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.target.fmt(f)?;
        let (labels, fields) = &self.written;
        let parts = [("in", &self.target.namespace), ("with labels", labels), ("with fields", fields)];
        parts.iter().filter(|(_, part)| !part.is_empty()).try_for_each(|(words, part)| write!(f, " {words} {part}"))
    }
}
