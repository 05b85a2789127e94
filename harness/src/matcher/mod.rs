//! Compares objects with what a scenario expects of them.

mod assignment;
mod cel;
mod cel_error;
mod cel_guard;
mod cel_library;
mod cel_origin;
mod cel_references;
mod cel_text;
mod decoder;
mod difference;
mod mismatch;
mod number;
mod path;
mod pattern;
mod pattern_error;
mod schema;
mod secret;
mod selector;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use self::cel::{Cel, cel_value, rule_holds};
pub(crate) use cel_error::{CelError, TypeConflict};
pub(crate) use cel_library::Quantity;
pub(crate) use cel_text::quoted_texts;
pub(crate) use difference::{changed_paths, differing_paths};
pub(crate) use mismatch::{Mismatch, type_name};
pub(crate) use number::number;
pub(crate) use path::{FieldPath, PathError, Segment};
pub(crate) use pattern::{Pattern, is_matcher};
pub(crate) use pattern_error::RegexError;
pub(crate) use schema::{Schema, SchemaError};
pub(crate) use secret::{is_secret, redacted};
pub(crate) use selector::{FieldSelector, LabelSelector};
pub(crate) use text::TextPattern;

/// "; did you mean `x`?" for the candidate that `word` is most likely a slip for, or nothing.
pub(crate) fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::normalized_damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| format!("; did you mean `{candidate}`?"))
        .unwrap_or_default()
}

/// A suggestion for `word`, or else all the `valid` names, which are called `what`.
fn advice<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>, what: &str, valid: &[&str]) -> String {
    let suggestion = suggestion(word, candidates);
    if suggestion.is_empty() { format!("; the {what} are `{}`", valid.join("`, `")) } else { suggestion }
}
