//! What a controller that serves one run after another needs in between.

use std::path::Path;
use std::{fs, io};

use super::Controller;

impl Controller {
    /// What `${{ build.executable }}` stands for.
    pub(crate) fn executable(&self) -> Option<&Path> {
        self.own.values.build_executable.as_deref()
    }

    /// Removes what earlier processes saved in the work folder, which is also their temporary folder.
    pub(crate) fn clear_work_dir(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.own.values.work_dir)? {
            let entry = entry?;
            if !entry.file_type()?.is_dir() {
                fs::remove_file(entry.path())?;
            } else if !self.own.values.cert_dir.starts_with(entry.path()) {
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }
}
