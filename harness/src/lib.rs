//! Integration tests for Kubernetes operators against a real control plane.

mod api;
mod cluster;
#[doc(hidden)]
pub mod commands;
mod controller;
mod environment;
mod explore;
mod facade;
mod install;
mod ledger;
mod lint;
mod matcher;
mod report;
mod run;
mod scenario;
mod snapshot;
mod suite;
mod tap;
mod target;
mod yaml;

pub use facade::{Builder, Environment, Error, Namespace, Result, Snapshot};
pub use suite::Suite;
pub use target::Backend;
