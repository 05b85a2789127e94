//! Another build of the operator, which a scenario runs in the place of the target's own.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Controller, Settings};
use crate::cluster::free_port;
use crate::target::{ControllerSpec, LaunchValues};

/// What a controller runs.
pub(crate) struct Build {
    pub(crate) spec: ControllerSpec,
    /// The folder that it runs in.
    pub(crate) dir: PathBuf,
    pub(crate) values: LaunchValues,
    /// Another target declares settings of its own.
    pub(crate) settings: Option<Settings>,
    pub(crate) webhook_paths: BTreeSet<String>,
}

impl Controller {
    /// The one that its next start runs.
    pub(super) fn build(&self) -> Arc<Build> {
        self.latest().other_build.clone().unwrap_or_else(|| Arc::clone(&self.own))
    }

    /// The build gets this controller's folders, certificate and ports, and more ports if it names any.
    pub(crate) fn use_build(&self, mut build: Build) -> std::io::Result<()> {
        build.values = LaunchValues { build_executable: build.values.build_executable, ..self.own.values.clone() };
        for name in build.spec.port_names().into_iter().filter(|name| !self.own.values.ports.contains_key(name)) {
            build.values.ports.insert(name, free_port()?);
        }
        self.latest().other_build = Some(Arc::new(build));
        Ok(())
    }

    pub(crate) fn use_own_build(&self) {
        self.latest().other_build = None;
    }
}
