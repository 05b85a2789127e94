//! Checks CRDs without a cluster.

mod breaking;
mod crd;
mod list_types;
mod report;
#[cfg(test)]
mod tests;

pub(crate) use breaking::breaking_changes;
pub(crate) use list_types::list_types;
pub(crate) use report::Report;
