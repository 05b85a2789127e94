//! What an environment is made from.

use std::path::PathBuf;
use std::sync::Arc;

use super::StartError;
use crate::controller;
use crate::install::Bundle;
use crate::target::Target;

/// Everything that is read from files before a server starts.
pub(crate) struct Blueprint {
    pub(crate) target: Target,
    pub(crate) bundle: Bundle,
}

impl Blueprint {
    /// Runs the target's `build`, if it has one, and gives the executable if cargo made exactly one.
    pub(crate) async fn build(self: Arc<Self>) -> Result<Option<PathBuf>, StartError> {
        let Some(arguments) = self.target.controller.as_ref().and_then(|spec| spec.build.as_ref()) else {
            return Ok(None);
        };
        let executable = controller::build(arguments, &self.target.dir).await?;
        // The manifests are installed while it builds, so a build that generates them would test the old ones.
        let checked = tokio::task::spawn_blocking(move || self.bundle.check_unchanged(&self.target));
        checked.await.map_err(std::io::Error::other)?.map_err(|error| StartError::Target(error.to_string()))?;
        Ok(executable)
    }
}
