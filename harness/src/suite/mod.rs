//! Finds and selects a suite's tests, and runs them.

mod bundles;
mod executor;
mod fields;
mod imported;
mod interrupt;
mod libtest;
mod needs;
mod options;
mod plan;
mod pool;
mod queue;
mod rounds;
pub(crate) mod warm;

pub(crate) use bundles::{Bundles, is_bundle};
pub(crate) use executor::{Executor, Limits};
pub(crate) use fields::field_errors;
pub(crate) use interrupt::Interrupt;
pub use libtest::Suite;
pub(crate) use libtest::snapshot_mode;
pub(crate) use needs::check_switch;
pub use options::{Selection, Setup, Shard};
pub(crate) use plan::Plan;
pub(crate) use pool::{Finished, Pool, Priority};
pub(crate) use rounds::Rounds;

/// How many scenarios run at once, unless the user says otherwise.
pub const DEFAULT_JOBS: usize = 64;

/// The runtime that a run lives on.
pub(crate) fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    crate::logging::start();
    tokio::runtime::Builder::new_multi_thread().enable_all().build()
}
