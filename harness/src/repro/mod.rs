//! Makes scenarios: from the manifests of a bug report, and by shrinking one that fails.

mod dump;
mod import;
mod namespaces;
mod shrink;

pub(crate) use import::import;
pub(crate) use shrink::{Shrunk, Stop, shrink};
