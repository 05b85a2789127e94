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

#[derive(Default)]
pub(super) struct Secrets {
    /// Longest first, so that a value that holds another is hidden whole.
    values: BTreeSet<(Reverse<usize>, String)>,
    /// Starts the names of the run's namespaces.
    prefix: String,
}

/// Whether Kubernetes or the Secret's own metadata shows this value to anyone.
fn is_public(secret: &Value, key: &str, value: &Value) -> bool {
    let is_own_namespace = |namespace: &str| value == namespace || *value == BASE64_STANDARD.encode(namespace);
    match key {
        "namespace" | "ca.crt" if secret["type"] == "kubernetes.io/service-account-token" => true,
        "namespace" => secret.namespace().is_some_and(is_own_namespace),
        _ => false,
    }
}

/// Whether a line of a file in a Secret, such as a kubeconfig, is only the structure that other objects have too.
fn is_structure(line: &str) -> bool {
    let is_key = |word: &str| word.chars().all(|c| c.is_ascii_alphabetic() || "-_ ".contains(c));
    line.starts_with("apiVersion: ") || line.starts_with("kind: ") || line.strip_suffix(':').is_some_and(is_key)
}

impl Secrets {
    pub(super) fn new(prefix: &str) -> Self {
        Self { values: BTreeSet::new(), prefix: prefix.to_owned() }
    }

    fn is_namespace_of_run(&self, text: &str) -> bool {
        let rest = text.strip_prefix(&self.prefix).filter(|_| !self.prefix.is_empty());
        rest.is_some_and(|rest| rest.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'))
    }

    pub(super) fn learn(&mut self, object: &Value) {
        if object.kind() == "Secret" && object.group().is_empty() {
            self.learn_fields(object);
        }
    }

    fn learn_fields(&mut self, secret: &Value) {
        let values = |field: &str| secret[field].as_object().into_iter().flatten();
        let fields = values("data").chain(values("stringData"));
        for (_, value) in fields.filter(|(key, value)| !is_public(secret, key, value)) {
            self.learn_leaves(value);
        }
    }

    /// In a pattern, the values may be inside matchers.
    fn learn_leaves(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.learn_value(text),
            Value::Number(number) => self.learn_value(&number.to_string()),
            Value::Object(map) => map.values().for_each(|value| self.learn_leaves(value)),
            Value::Array(items) => items.iter().for_each(|value| self.learn_leaves(value)),
            Value::Bool(_) | Value::Null => {}
        }
    }

    /// Either field may hold either spelling by mistake, so all are hidden.
    fn learn_value(&mut self, text: &str) {
        let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        for plain in [Some(text), decoded.as_deref()].into_iter().flatten() {
            let is_file = plain.trim().contains('\n');
            let lines = plain.lines().map(str::trim).filter(|line| !(is_file && is_structure(line)));
            let lines: Vec<_> = lines.filter(|line| !self.is_namespace_of_run(line)).map(str::to_owned).collect();
            let spellings = lines.into_iter().chain([BASE64_STANDARD.encode(plain)]);
            let spellings = spellings.flat_map(|one| [one.escape_debug().to_string(), one]);
            self.values.extend(spellings.filter(|one| one.len() >= SHORTEST).map(|one| (Reverse(one.len()), one)));
        }
    }

    fn hide(&self, text: &mut String) {
        for (_, secret) in &self.values {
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
        for (_, secret) in &self.values {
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
    #[case("kubernetes.io/service-account-token", "namespace", "other", "other")]
    #[case("kubernetes.io/service-account-token", "token", "other", "[secret]")]
    #[case("Opaque", "namespace", "shop", "shop")]
    #[case("Opaque", "namespace", "other", "[secret]")]
    #[case("Opaque", "password", "shop", "[secret]")]
    #[case("Opaque", "home", "tt-a-00001-main", "tt-a-00001-main")]
    #[case("Opaque", "url", "tt-a-00001-main:hunter2", "[secret]")]
    #[case("Opaque", "config", "apiVersion: v1\nusers:\n  token: hunter2", "apiVersion: v1\nusers:\n  [secret]")]
    #[case("Opaque", "password", "hunter:", "[secret]")]
    fn only_what_is_secret_is_hidden(#[case] kind: &str, #[case] key: &str, #[case] value: &str, #[case] shown: &str) {
        let (mut secrets, mut text) = (Secrets::new("tt-a-"), value.to_owned());
        secrets.learn(&serde_json::json!({"apiVersion": "v1", "kind": "Secret", "type": kind,
            "metadata": {"namespace": "shop"}, "data": {key: BASE64_STANDARD.encode(value)}}));
        secrets.hide(&mut text);
        assert_eq!(text, shown);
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
