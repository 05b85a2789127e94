//! The target file: which operator is under test, and on which cluster.

mod cluster;

pub use cluster::Backend;
pub(crate) use cluster::ClusterSpec;
