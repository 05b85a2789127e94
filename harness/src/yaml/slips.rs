//! Recognises the usual slips in typed YAML.

use super::{InputError, Location};

const NO_BREAK_SPACE: char = '\u{a0}';

/// Text pasted from a web page has these for indentation, and YAML takes them as part of a key or value.
pub(super) fn has_misplaced_space(text: &str) -> bool {
    // Only the first word counts: prose, such as a CRD's descriptions, may have them anywhere.
    let word = text.split(' ').next().unwrap_or_default();
    word.trim_start_matches('-').starts_with(NO_BREAK_SPACE)
        || (word == text && word.ends_with(NO_BREAK_SPACE))
        || word.contains(":\u{a0}")
        || word.contains("\u{a0}#")
}

pub(super) fn with_syntax_hint(error: InputError, location: &Location) -> InputError {
    let line = location.source_line();
    let indentation = &line[..line.len() - line.trim_start().len()];
    let has_bare_reference =
        line.match_indices("${{").any(|(at, _)| line[..at].matches(['"', '\'']).count().is_multiple_of(2));
    if line.contains(NO_BREAK_SPACE) {
        error.hint("this line has a non-breaking space (U+00A0); use an ordinary one")
    } else if indentation.contains('\t') {
        error.hint("indent with spaces, not tabs")
    } else if has_bare_reference {
        error.hint("inside `{...}` and `[...]` a reference needs quotes, as in `{replicas: \"${{ case.n }}\"}`")
    } else if line.contains(": !") || line.contains("- !") {
        error.hint("put a value that starts with `!` in quotes")
    } else if line.contains("{{") && !line.contains("${{") {
        error.hint("this looks like a template: a reference starts with `${{`, and a chart is installed with `helm`")
    } else {
        error
    }
}
