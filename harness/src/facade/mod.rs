//! The Rust API. All of it is public for good, so it stays small.

mod builder;
mod client;
mod error;
mod host;
mod namespace;
mod scenario;
mod snapshot;
mod state;
mod turns;

use std::fmt;
use std::panic::Location;
use std::path::Path;
use std::sync::Arc;

pub use builder::Builder;
pub use error::{Error, Result};
pub use namespace::Namespace;
pub use snapshot::Snapshot;

use host::Host;

/// A running cluster, with your manifests installed and your controller watching it.
///
/// It lives on threads of its own, so tests on any number of runtimes can share it. Clones are handles to the same
/// cluster. It ends with the last handle and [`Namespace`], or with the process.
///
/// If the controller ends by itself, every test that uses the environment from then on fails with the reason.
#[derive(Clone)]
pub struct Environment {
    host: Arc<Host>,
}

impl Environment {
    /// With nothing added, it starts an empty cluster.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A fresh namespace for one test, beside those of other tests.
    #[track_caller]
    pub fn namespace(&self) -> impl Future<Output = Result<Namespace>> + Send {
        Namespace::open(self, false, Location::caller())
    }

    /// A fresh namespace for a test that also writes outside it: cluster-scoped objects, or further namespaces.
    ///
    /// It waits until no other namespace or scenario of this environment is open, and keeps them waiting until it
    /// ends. What the test changed outside is then undone.
    #[track_caller]
    pub fn exclusive_namespace(&self) -> impl Future<Output = Result<Namespace>> + Send {
        Namespace::open(self, true, Location::caller())
    }

    /// Runs a YAML scenario, with all of its cases, in namespaces of its own.
    ///
    /// Its snapshots are where `towtank run` has them, or under `snapshots/` beside a file that is in no
    /// `scenarios/` folder. One that is serial, or has other `settings`, takes its turn as an
    /// [exclusive namespace](Self::exclusive_namespace) does.
    pub async fn run_scenario(&self, file: impl AsRef<Path>) -> Result {
        scenario::run(&self.host, file.as_ref()).await
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("kubernetes", &self.host.shared.rig.version).finish_non_exhaustive()
    }
}
