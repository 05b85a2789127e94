//! What an environment is made from.

use std::path::PathBuf;
use std::sync::Arc;

use super::StartError;
use crate::controller;
use crate::install::Bundle;
use crate::target::Target;

/// What `${{ build.executable }}` stands for, for each controller.
pub(crate) type Executables = Vec<Option<PathBuf>>;

/// Everything that is read from files before a server starts.
pub(crate) struct Blueprint {
    pub(crate) target: Target,
    pub(crate) bundle: Bundle,
}

impl Blueprint {
    /// Runs each controller's `build`, one at a time. Gives its executable, if cargo made exactly one.
    pub(crate) async fn build(self: Arc<Self>) -> Result<Executables, StartError> {
        let mut executables = Vec::new();
        for spec in &self.target.controllers {
            executables.push(match &spec.build {
                Some(arguments) => {
                    let built = controller::build(arguments, self.target.dir_of(spec)).await;
                    built.map_err(|error| error.of(spec.name.as_deref()))?
                }
                None => None,
            });
        }
        if self.target.controllers.iter().all(|spec| spec.build.is_none()) {
            return Ok(executables);
        }
        // The manifests are installed while it builds, so a build that generates them would test the old ones.
        let checked = tokio::task::spawn_blocking(move || self.bundle.check_unchanged(&self.target));
        checked.await.map_err(std::io::Error::other)??;
        Ok(executables)
    }
}
