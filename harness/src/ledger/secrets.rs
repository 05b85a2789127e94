//! The values of every Secret seen in the run, so that no report repeats one.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::Ledger;
use crate::api::Object;

/// Shorter values turn up in ordinary words. They are hidden only where they stand as a Secret's field.
const SHORTEST: usize = 4;
const HIDDEN: &str = "[secret]";
/// Stands where a report has cut a long text short.
const CUT: &str = "...";

/// Longest first, so that a value that holds another is hidden whole.
#[derive(Default)]
pub(super) struct Secrets(BTreeSet<(Reverse<usize>, String)>);

impl Secrets {
    pub(super) fn learn(&mut self, object: &Value) {
        if object.kind() == "Secret" && object.group().is_empty() {
            self.learn_fields(object);
        }
    }

    fn learn_fields(&mut self, secret: &Value) {
        let values = |field: &str| secret[field].as_object().into_iter().flat_map(|map| map.values());
        for value in values("data").chain(values("stringData")) {
            match value {
                Value::String(text) => self.learn_value(text),
                Value::Number(number) => self.learn_value(&number.to_string()),
                Value::Object(matcher) => matcher.values().filter_map(Value::as_str).for_each(|v| self.learn_value(v)),
                _ => {}
            }
        }
    }

    /// Either field may hold either spelling by mistake, so all are hidden.
    fn learn_value(&mut self, text: &str) {
        let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        for plain in [Some(text), decoded.as_deref()].into_iter().flatten() {
            let spellings = plain.lines().map(|line| line.trim().to_owned()).chain([BASE64_STANDARD.encode(plain)]);
            let spellings = spellings.flat_map(|one| [one.escape_debug().to_string(), one]);
            self.0.extend(spellings.filter(|one| one.len() >= SHORTEST).map(|one| (Reverse(one.len()), one)));
        }
    }

    fn hide(&self, text: &mut String) {
        for (_, secret) in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, HIDDEN);
            }
        }
        if text.contains(CUT) {
            let pieces: Vec<_> = text.split(CUT).collect();
            let hidden =
                pieces.iter().enumerate().map(|(at, piece)| self.hide_at_cuts(piece, at > 0, at + 1 < pieces.len()));
            *text = hidden.collect::<Vec<_>>().join(CUT);
        }
    }

    /// Hides what is left of a value that a cut before or after the piece went through.
    fn hide_at_cuts(&self, piece: &str, cut_before: bool, cut_after: bool) -> String {
        let (mut head, mut tail) = (0, 0);
        for (_, secret) in &self.0 {
            if cut_before && cut_after && piece.len() >= SHORTEST && secret.contains(piece) {
                return HIDDEN.to_owned();
            }
            for length in SHORTEST..=secret.len().min(piece.len()) {
                if cut_before && secret.get(secret.len() - length..).is_some_and(|end| piece.starts_with(end)) {
                    head = head.max(length);
                }
                if cut_after && secret.get(..length).is_some_and(|start| piece.ends_with(start)) {
                    tail = tail.max(length);
                }
            }
        }
        let mark = |length: usize| if length > 0 { HIDDEN } else { "" };
        format!("{}{}{}", mark(head), piece.get(head..piece.len() - tail).unwrap_or_default(), mark(tail))
    }
}

impl Ledger {
    /// Remembers the values of a Secret; other kinds are passed over.
    pub(crate) fn learn_secret(&self, object: &Value) {
        self.state().secrets.learn(object);
    }

    /// Remembers the values in a part of a Secret, such as a patch.
    pub(crate) fn learn_secret_fields(&self, fields: &Value) {
        self.state().secrets.learn_fields(fields);
    }

    pub(crate) fn hide_secrets<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        let state = self.state();
        texts.into_iter().for_each(|text| state.secrets.hide(text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_plain_and_encoded() {
        let mut secrets = Secrets::default();
        secrets.learn(&serde_json::json!({"apiVersion": "v1", "kind": "Secret",
            "data": {"a": "aHVudGVyMg=="}, "stringData": {"b": "line one\nline two"}}));
        let mut text = "hunter2, aHVudGVyMg==, line two, line".to_owned();
        secrets.hide(&mut text);
        assert_eq!(text, "[secret], [secret], [secret], line");
    }

    #[rstest::rstest]
    #[case("a: correct-ho...", "a: [secret]...")]
    #[case("...horse-battery!", "...[secret]!")]
    #[case("...rect-horse-b...", "...[secret]...")]
    #[case("wait... correct", "wait... correct")]
    fn a_value_that_was_cut_short_is_hidden(#[case] text: &str, #[case] shown: &str) {
        let (mut secrets, mut text) = (Secrets::default(), text.to_owned());
        secrets.learn_value("correct-horse-battery");
        secrets.hide(&mut text);
        assert_eq!(text, shown);
    }
}
