//! The folders to watch, and which of their events matter.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::commands::watch::files::{is_ignored_name, real};

/// No path here has a link before its last part.
#[derive(Default, PartialEq)]
pub(crate) struct WatchList {
    /// Folders in which every name counts, unless it is ignored.
    whole: BTreeSet<PathBuf>,
    /// Single names. Each is watched through its folder, as a watch on a file ends when a rename replaces it.
    single: BTreeSet<PathBuf>,
}

impl WatchList {
    /// Adds what is directly in a folder.
    pub(crate) fn add_folder(&mut self, folder: &Path) {
        self.whole.insert(real(folder));
    }

    /// Adds a path and each link on the way to it. For one that does not exist, that is its first missing part.
    pub(crate) fn add_path(&mut self, path: &Path) {
        let parts = path.ancestors().filter_map(|part| Some((part.parent()?.canonicalize().ok()?, part.file_name()?)));
        for (index, (folder, name)) in parts.enumerate() {
            let entry = folder.join(name);
            let link = entry.read_link().ok();
            if (index == 0 || link.is_some())
                && self.single.insert(entry)
                && let Some(link) = link
            {
                self.add_path(&folder.join(link));
            }
        }
    }

    pub(super) fn folders(&self) -> BTreeSet<&Path> {
        self.whole.iter().map(PathBuf::as_path).chain(self.single.iter().filter_map(|path| path.parent())).collect()
    }

    /// Whether an event at `path` can change what a scan finds.
    pub(super) fn covers(&self, path: &Path) -> bool {
        let is_in_whole = path.parent().is_some_and(|folder| self.whole.contains(folder));
        (is_in_whole && !path.file_name().is_some_and(is_ignored_name))
            || self.single.iter().any(|single| single.starts_with(path))
    }
}
