//! A line of a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt};

/// Where a value was written. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Location {
    source: Arc<Source>,
    line: usize,
}

struct Source {
    file: PathBuf,
    text: String,
}

impl Location {
    /// The first line of `text`.
    pub(crate) fn start_of(file: &Path, text: String) -> Self {
        Self { source: Arc::new(Source { file: file.to_owned(), text }), line: 1 }
    }

    pub(crate) fn with_line(&self, line: usize) -> Self {
        Self { source: Arc::clone(&self.source), line }
    }

    pub(super) fn text(&self) -> &str {
        &self.source.text
    }

    pub(crate) fn file(&self) -> &Path {
        &self.source.file
    }

    /// The folder that paths in this file are relative to.
    pub(crate) fn folder(&self) -> PathBuf {
        let file = std::path::absolute(self.file()).unwrap_or_else(|_| self.file().to_owned());
        file.parent().map(Path::to_owned).unwrap_or_default()
    }

    /// Counted from 1.
    pub(crate) fn line(&self) -> usize {
        self.line
    }

    pub(crate) fn source_line(&self) -> &str {
        self.text().lines().nth(self.line.saturating_sub(1)).unwrap_or_default().trim_start_matches('\u{feff}')
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", display_path(self.file()), self.line)
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// `path`, relative to the current folder when it is inside it.
pub(crate) fn display_path(path: &Path) -> String {
    let relative = env::current_dir().ok().and_then(|current| path.strip_prefix(current).ok());
    relative.filter(|relative| !relative.as_os_str().is_empty()).unwrap_or(path).display().to_string()
}
