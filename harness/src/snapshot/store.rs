//! Reads and writes insta's `.snap` files. The verdict is the caller's: no `INSTA_*` variable is read.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::format::{Format, UnknownFormat, marked};

/// What to do about a snapshot that is missing or differs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Mode {
    /// Fail, and outside CI leave a `.snap.new` for `cargo insta review`.
    #[default]
    Review,
    /// Overwrite it and pass.
    Update,
    /// Fail, and write nothing.
    Strict,
    /// Write it if it is missing, and otherwise be strict.
    Complete,
}

impl Mode {
    /// Whether a failing snapshot is written as `.snap.new`.
    pub(crate) fn writes_pending(self) -> bool {
        self == Self::Review && !is_ci(crate::caller::variable("CI").as_ref().and_then(|value| value.to_str()))
    }
}

pub(super) fn is_ci(variable: Option<&str>) -> bool {
    !matches!(variable, None | Some("" | "0" | "false"))
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is not a snapshot: {source}", path.display())]
    Corrupt { path: PathBuf, source: FormatError },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FormatError {
    #[error("it does not start with a header between two `---` lines")]
    NoHeader,
    /// insta's own error is not `Send`, so it is not kept.
    #[error("its header is not a YAML map")]
    InvalidHeader,
    #[error("it is a binary snapshot")]
    Binary,
    #[error("{0}")]
    Copy(#[from] io::Error),
    #[error(transparent)]
    Unknown(#[from] UnknownFormat),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Stored {
    pub(crate) format: Format,
    pub(crate) text: String,
}

/// The snapshot at `path`, if there is one.
pub(crate) fn stored(path: &Path) -> Result<Option<Stored>, StoreError> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(source) => Err(StoreError::Unreadable { path: path.to_owned(), source }),
        Ok(file) => {
            contents(path, &file).map(Some).map_err(|source| StoreError::Corrupt { path: path.to_owned(), source })
        }
    }
}

fn contents(path: &Path, file: &str) -> Result<Stored, FormatError> {
    let text = file.trim_start_matches('\u{feff}');
    // insta would take these for its old format or for an empty snapshot.
    let mut rules = text.lines().map(|line| line.trim_end() == "---");
    if rules.next() != Some(true) || !rules.any(|is_rule| is_rule) {
        return Err(FormatError::NoHeader);
    }
    let snapshot = if text.len() == file.len() {
        insta::Snapshot::from_file(path)
    } else {
        // insta reads only files, and none that starts with a byte-order mark.
        let mut copy = tempfile::NamedTempFile::new()?;
        copy.write_all(text.as_bytes())?;
        insta::Snapshot::from_file(copy.path())
    };
    let snapshot = snapshot.map_err(|_| FormatError::InvalidHeader)?;
    let text = snapshot.as_text().ok_or(FormatError::Binary)?.to_string();
    Ok(Format::split(&text).map(|(format, text)| Stored { format, text: text.to_owned() })?)
}

/// Line ends and trailing white space are not stored faithfully, so they do not count.
pub(crate) fn same(stored: &str, rendered: &str) -> bool {
    stored.trim_end().lines().eq(rendered.trim_end().lines())
}

/// Accepts `rendered`, which is in the current format. `source` is the scenario's file, which a review shows.
pub(crate) fn write(path: &Path, source: &str, rendered: &str) -> io::Result<()> {
    save(path, source, rendered)?;
    clear_pending(path)
}

/// Leaves `rendered` beside `path`, for review.
pub(crate) fn write_pending(path: &Path, source: &str, rendered: &str) -> io::Result<()> {
    save(&pending_path(path), source, rendered)
}

pub(crate) fn clear_pending(path: &Path) -> io::Result<()> {
    match fs::remove_file(pending_path(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

pub(super) fn pending_path(path: &Path) -> PathBuf {
    path.with_added_extension("new")
}

fn save(path: &Path, source: &str, rendered: &str) -> io::Result<()> {
    let header = serde_yaml::to_string(&BTreeMap::from([("source", source)])).map_err(io::Error::other)?;
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, format!("---\n{header}---\n{}\n", marked(rendered).trim_end()))
}
