mod cel;
mod cel_library;
mod decoding;
mod path;
mod pattern;
mod properties;
mod schema;
mod secret;
mod selector;

use serde_json::Value;

use super::{Mismatch, Pattern};

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

fn mismatches(pattern: &str, actual: &str) -> Vec<Mismatch> {
    Pattern::parse(&yaml(pattern)).unwrap().mismatches(&yaml(actual))
}

fn lines(mismatches: &[Mismatch]) -> String {
    let line = |Mismatch { path, expected, seen, hint }: &Mismatch| {
        let hint = hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        format!("{path}: expected {expected}, seen {seen}{hint}")
    };
    mismatches.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}
