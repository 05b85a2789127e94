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
                *text = text.replace(secret, "[secret]");
            }
        }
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
}
