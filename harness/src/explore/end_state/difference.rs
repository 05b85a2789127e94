//! One way in which a trial ends otherwise than its reference.

use std::fmt;

/// It names a kind and no object, so that failures with one cause are equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::explore) enum Difference {
    Field { kind: String, path: String },
    Less(String),
    More(String),
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field { kind, path } => write!(f, "{kind} {path}"),
            Self::Less(kind) => write!(f, "one {kind} less"),
            Self::More(kind) => write!(f, "one {kind} more"),
        }
    }
}
