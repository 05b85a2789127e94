//! The report files that a run was asked for.

use std::io;
use std::path::{Path, PathBuf};

use super::{Rerun, Summary, html, junit};
use crate::yaml::InputError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Junit,
    Json,
    Html,
}

pub(crate) struct ReportFiles(Vec<(Format, PathBuf)>);

impl ReportFiles {
    /// Empties the files now: a path that cannot be written is found before the run, and a run
    /// that is killed leaves no earlier run's verdict.
    pub(crate) fn create(files: impl IntoIterator<Item = (Format, Option<PathBuf>)>) -> Result<Self, InputError> {
        let files: Vec<_> = files.into_iter().filter_map(|(format, path)| Some((format, path?))).collect();
        files.iter().try_for_each(|(_, path)| Self::clear(path))?;
        Ok(Self(files))
    }

    pub(crate) fn write(&self, summary: &Summary, rerun: &Rerun) -> Result<(), InputError> {
        self.0.iter().try_for_each(|(format, path)| {
            let text = match format {
                Format::Junit => junit::render(summary, rerun).map_err(io::Error::other),
                Format::Html => html::render(summary, rerun).map_err(io::Error::other),
                Format::Json => serde_json::to_string_pretty(summary).map_err(io::Error::other),
            };
            Self::save(path, &text.map_err(|error| InputError::in_file(path, error.to_string()))?)
        })
    }

    /// Empties a report's file, unless it is a part of a suite: a flag that was taken for a switch swallows a filter.
    pub(crate) fn clear(path: &Path) -> Result<(), InputError> {
        let is_input =
            path.extension().is_some_and(|it| ["yaml", "yml", "snap"].iter().any(|one| it.eq_ignore_ascii_case(one)))
                || path.parent().is_some_and(|folder| folder.ends_with("fixtures"));
        if is_input && path.is_file() {
            return Err(InputError::in_file(path, "a report would overwrite this file; name another"));
        }
        Self::save(path, "")
    }

    /// Writes a file that the user named, with its folders.
    pub(crate) fn save(path: &Path, text: &str) -> Result<(), InputError> {
        let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, text));
        written.map_err(|error| InputError::unwritable(path, error))
    }
}
