//! Which of the controller's calls to a stubbed service, or into a Pod, a step is about.

use std::fmt;

use serde_json::Value;

use super::actions::{pattern_of, text_pattern};
use super::keys;
use crate::matcher::{Pattern, TextPattern};
use crate::yaml::{Entry, Field, InputError, Node, Record};

pub(crate) const POD_EXEC: &str = "pods/exec";
pub(crate) const POD_LOG: &str = "pods/log";

/// Where a recorded call has its body as it was sent. Checks and snapshots do not see it.
pub(crate) const BODY_TEXT: &str = "bodyText";
const OF_HTTP: [&str; 6] = ["method", "path", "query", "headers", "body", "status"];
const OF_EXEC: [&str; 4] = ["pod", "container", "command", "stdin"];
const OF_LOG: [&str; 2] = ["pod", "container"];
const METHODS: &[&str] = &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

#[derive(Clone, Debug)]
pub(crate) struct Calls {
    /// A service of the target, [`POD_EXEC`] or [`POD_LOG`].
    pub(crate) to: String,
    pattern: Option<Pattern>,
    /// The fields in which a plain text is a substring.
    texts: Vec<(&'static str, TextPattern)>,
    title: String,
}

impl Calls {
    pub(crate) fn are_into_pods(&self) -> bool {
        [POD_EXEC, POD_LOG].contains(&self.to.as_str())
    }

    pub(crate) fn include(&self, call: &Value) -> bool {
        call["calls"] == self.to
            && self.pattern.as_ref().is_none_or(|pattern| readings(call).any(|one| pattern.mismatches(&one).is_empty()))
            && self.texts.iter().all(|(field, text)| text.matches(call[field].as_str().unwrap_or_default()))
    }

    /// For calls that are yet to be answered.
    pub(super) fn parse(field: Field) -> Result<Self, InputError> {
        Self::of_record(field.record(keys::CALLS)?)
    }

    /// `record` names the service under `calls`.
    pub(super) fn of_record(record: Record) -> Result<Self, InputError> {
        Self::of(record, record.required("calls")?.text()?)
    }

    /// `record` has the keys of a selector, and may have others.
    pub(super) fn of(record: Record, to: String) -> Result<Self, InputError> {
        let own: &[&str] = match to.as_str() {
            POD_EXEC => &OF_EXEC,
            POD_LOG => &OF_LOG,
            _ => &OF_HTTP,
        };
        let (mut entries, mut texts, mut title) = (Vec::new(), Vec::new(), format!("calls to {to}"));
        for entry in record.field.node.entries().unwrap_or_default() {
            let field = Field::of(entry);
            let Some(name) = OF_HTTP.into_iter().chain(OF_EXEC).find(|name| *name == field.name) else { continue };
            if !own.contains(&name) {
                return Err(field.error(format!("a call to {to} has no `{name}`")));
            }
            let value = if matches!(name, "query" | "headers") { as_recorded(field)? } else { field.node.clone() };
            let shown = value.written().map_or_else(|| value.to_json().to_string(), str::to_owned);
            title += &if matches!(name, "method" | "path") { format!(" {shown}") } else { format!(" {name}={shown}") };
            match name {
                "command" | "stdin" => texts.push((name, text_pattern(field)?)),
                "body" if is_of_text(field.node) => texts.push((BODY_TEXT, text_pattern(field)?)),
                _ => entries.push(Entry { key: entry.key.clone(), value: as_recorded(field)? }),
            }
        }
        let has_pattern = !entries.is_empty();
        let node = record.field.node.with_entries(entries);
        let pattern = has_pattern.then(|| pattern_of(Field::new(record.field.name, &node))).transpose()?;
        Ok(Self { to, pattern, texts, title })
    }
}

fn is_of_text(body: &Node) -> bool {
    body.as_str().is_some()
        || ["$regex", "$exact"].iter().any(|key| body.get(key).is_some_and(|one| one.as_str().is_some()))
}

/// The call as it was recorded, with the numbers of its form as numbers, and with its body as text for `$json`.
fn readings(call: &Value) -> impl Iterator<Item = Value> {
    let typed = |text: &Value| text.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(text.clone());
    let is_form = call[BODY_TEXT].as_str().is_some_and(|text| !text.trim_start().starts_with('{'));
    let form = call["body"].as_object().filter(|_| is_form);
    let form = form.map(|form| form.iter().map(|(name, text)| (name.clone(), typed(text))).collect::<Value>());
    let with = move |body: Value| {
        let mut call = call.clone();
        call["body"] = body;
        call
    };
    [call.clone()].into_iter().chain(form.into_iter().chain(call.get(BODY_TEXT).cloned()).map(with))
}

/// A value as a call would have it. One that no call can have would make `absent` pass.
fn as_recorded(field: Field) -> Result<Node, InputError> {
    let text = |text: String| Node::string(text, field.location);
    Ok(match field.name {
        "query" | "headers" => {
            let entry = |one: Field| {
                let name = if field.name == "headers" { one.name.to_lowercase() } else { one.name.to_owned() };
                Entry {
                    key: text(name),
                    value: one.node.written().map_or(one.node.clone(), |value| text(value.into())),
                }
            };
            field.node.with_entries(field.non_empty(field.named()?)?.into_iter().map(entry).collect())
        }
        _ if field.name == "body" || field.node.entries().is_some() || field.node.is_pending() => field.node.clone(),
        "method" => text(field.choice(METHODS)?.to_owned()),
        "status" => Node::from_json(&field.integer(100..=599_u16)?.into(), field.location),
        "path" if !field.text()?.starts_with('/') || field.text()?.contains(['?', '*']) => {
            let error = field.expected("a path that starts with `/`, without a query or wildcards");
            return Err(error.hint("use `query` for the parameters, and `{$regex: ...}` for several paths"));
        }
        "path" => text(field.text()?),
        _ => text(super::selector::name(field)?),
    })
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.title)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case(r#"{"password": "hunter2"}"#, json!({"password": "hunter2"}), "hunter2", true)]
    #[case(r#"{"password": "hunter2"}"#, json!({"password": "hunter2"}), "{$regex: 'd.: .h'}", true)]
    #[case(r#"{"a": 1}"#, json!({"a": 1}), "{$json: {a: 1}}", true)]
    #[case(r#"{"a": "1"}"#, json!({"a": "1"}), "{a: 1}", false)]
    #[case("size=3", json!({"size": "3"}), "{size: 3}", true)]
    #[case("size=3", json!({"size": "3"}), "{size: 4}", false)]
    #[case("DROP TABLE x", json!("DROP TABLE x"), "DROP TABLE", true)]
    #[case("DROP TABLE x", json!("DROP TABLE x"), "{$exact: DROP TABLE}", false)]
    fn a_body_is_found(#[case] text: &str, #[case] body: Value, #[case] pattern: &str, #[case] is_found: bool) {
        let node = crate::yaml::parse_one("a".as_ref(), format!("{{calls: a, body: {pattern}}}")).unwrap();
        let calls = Calls::parse(Field::new("stub", &node)).unwrap();
        assert_eq!(calls.include(&json!({"calls": "a", "body": body, BODY_TEXT: text})), is_found);
    }
}
