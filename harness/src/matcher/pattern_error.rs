//! Why a value is not a pattern.

use super::pattern::MATCHERS;
use super::{FieldPath, advice};

/// What is wrong, and where inside the pattern.
#[derive(Debug, thiserror::Error)]
#[error("at `{path}`: {source}")]
pub(crate) struct PatternError {
    pub path: FieldPath,
    pub source: MatcherError,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum MatcherError {
    #[error("expected a matcher")]
    Missing,
    #[error("unknown matcher `{name}`{}", advice(name, MATCHERS, "matchers", &MATCHERS))]
    Unknown { name: String },
    #[error("`{name}` must be the only key of its map, but `{other}` is beside it")]
    NotAlone { name: String, other: String },
    #[error("a list item cannot be `$absent`; use `$exact` or `cel`")]
    AbsentItem,
    #[error("`$absent` takes only `true`; its opposite is `{{$present: true}}`")]
    AbsentNotTrue,
    #[error("`$present` takes only `true`; its opposite is `{{$absent: true}}`")]
    PresentNotTrue,
    #[error("an empty `$regex` matches any text")]
    EmptyRegex,
    #[error("`$regex` takes a string, not {found}")]
    RegexNotString { found: &'static str },
    #[error(transparent)]
    Regex(#[from] RegexError),
    #[error("an empty text is found in anything; `{{$exact: \"\"}}` expects no text")]
    EmptyText,
    #[error("`$exact` takes a string here, not {found}")]
    ExactNotString { found: &'static str },
    #[error("expected text, not {found}; put it in quotes")]
    Unquoted { found: &'static str },
    #[error("expected text, `{{$regex: ...}}` or `{{$exact: ...}}`")]
    NotText,
}

#[derive(Debug, thiserror::Error)]
#[error("`{expression}` is not a regular expression: {}", last_line(source))]
pub(crate) struct RegexError {
    expression: String,
    source: regex::Error,
}

impl RegexError {
    pub(crate) fn new(expression: &str, source: regex::Error) -> Self {
        Self { expression: expression.to_owned(), source }
    }
}

/// The crate draws the expression over several lines, and ends with the cause.
fn last_line(error: &regex::Error) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}
