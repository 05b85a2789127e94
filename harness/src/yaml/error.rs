//! What is wrong with a file, and where.

use std::error::Error;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Location, display_path};

/// A minified JSON file is one very long line.
const MAX_SHOWN_CHARS: usize = 160;

/// A file or an argument is wrong. It displays as `file:line: cause`, the source line, and a hint.
#[derive(Clone, Debug)]
pub struct InputError {
    place: Place,
    message: String,
    hint: Option<String>,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

#[derive(Clone, Debug)]
enum Place {
    Line(Location),
    File(PathBuf),
    Nowhere,
}

impl InputError {
    pub(crate) fn at(location: &Location, message: impl Into<String>) -> Self {
        Self { place: Place::Line(location.clone()), ..Self::plain(message) }
    }

    pub(crate) fn in_file(path: &Path, message: impl Into<String>) -> Self {
        Self { place: Place::File(path.to_owned()), ..Self::plain(message) }
    }

    pub(crate) fn unwritable(path: &Path, error: std::io::Error) -> Self {
        Self::in_file(path, format!("it cannot be written: {error}")).with_source(error)
    }

    pub(crate) fn plain(message: impl Into<String>) -> Self {
        Self { place: Place::Nowhere, message: message.into(), hint: None, source: None }
    }

    /// Has the message of `error`, and keeps it as the source.
    pub(crate) fn wrap(error: impl Error + Send + Sync + 'static) -> Self {
        Self::plain(error.to_string()).with_source(error)
    }

    pub(crate) fn wrap_at(location: &Location, error: impl Error + Send + Sync + 'static) -> Self {
        Self::at(location, error.to_string()).with_source(error)
    }

    pub(crate) fn wrap_in_file(path: &Path, error: impl Error + Send + Sync + 'static) -> Self {
        Self::in_file(path, error.to_string()).with_source(error)
    }

    pub(crate) fn with_source(self, source: impl Error + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// Adds what to do about it.
    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Adds the circumstances in which the line is wrong.
    pub(crate) fn context(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{} ({context})", self.message), ..self }
    }

    pub(crate) fn location(&self) -> Option<&Location> {
        match &self.place {
            Place::Line(location) => Some(location),
            Place::File(_) | Place::Nowhere => None,
        }
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        match &self.place {
            Place::Line(location) => Some(location.file()),
            Place::File(path) => Some(path),
            Place::Nowhere => None,
        }
    }

    /// The cause alone, without its place or hint.
    pub(crate) fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Line(location) => {
                write!(f, "{location}: {}", self.message)?;
                let line = location.source_line().trim_end_matches(' ');
                if !line.is_empty() {
                    let shown: String = line.chars().take(MAX_SHOWN_CHARS).collect();
                    let more = if shown.len() < line.len() { "..." } else { "" };
                    write!(f, "\n{:>5} | {shown}{more}", location.line())?;
                }
            }
            Place::File(path) => write!(f, "{}: {}", display_path(path), self.message)?,
            Place::Nowhere => f.write_str(&self.message)?,
        }
        self.hint.iter().try_for_each(|hint| write!(f, "\n hint: {hint}"))
    }
}

impl Error for InputError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// "unknown `what` `name`", with the nearest valid name or, when none is near, all of them.
pub(crate) fn unknown<'a>(
    location: &Location,
    what: &str,
    name: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> InputError {
    let valid: Vec<&str> = valid.into_iter().collect();
    let similarity = |other: &str| strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    let nearest = valid.iter().rev().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
    let error = InputError::at(location, format!("unknown {what} `{name}`"));
    match nearest {
        Some(nearest) if similarity(nearest) >= 0.5 => error.hint(format!("did you mean `{nearest}`?")),
        Some(_) => error.hint(format!("expected {}", listed(valid))),
        None => error,
    }
}

/// "`a`, `b` or `c`".
pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.into_iter().collect();
    match names.split_last() {
        Some((last, [])) => format!("`{last}`"),
        Some((last, others)) => format!("`{}` or `{last}`", others.join("`, `")),
        None => String::new(),
    }
}
