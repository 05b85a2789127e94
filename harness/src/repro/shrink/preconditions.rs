//! Guesses which parts of a scenario make its failing check fair.
//!
//! Without the write that asks for an object, "it does not exist" is true of any operator. Runs of the faulty operator
//! cannot show that, so whatever the check may depend on stays.

use std::collections::BTreeSet;

use serde_json::Value;

use super::parts::{Part, Size, is_wait, name_of, objects, selected_name};
use super::symptom::changed_lines;
use crate::api::Object;
use crate::run::Failure;

pub(super) struct Preconditions<'a> {
    scenario: &'a Value,
    /// The text of the failing step and of its failure.
    subject: String,
    /// The names of the objects that the check is about, of their owners, and of what those refer to.
    related: BTreeSet<&'a str>,
    /// Something is missing or was let through, and any item of a related object may be what asked for it.
    needs_every_item: bool,
}

impl<'a> Preconditions<'a> {
    /// `live` is the cluster's objects at the failure.
    pub(super) fn new(scenario: &'a Value, step: &Value, failure: &Failure, live: &'a [Value]) -> Self {
        let mut subject = format!("{} {} ", strings(step), failure.message);
        subject.extend(changed_lines(failure).flat_map(|line| [line, " "]));
        let steps = scenario["steps"].items();
        let written: Vec<_> = steps.iter().flat_map(objects).map(|(_, object)| object).collect();
        let named = steps.iter().filter_map(changed_name);
        let names: BTreeSet<_> = written.iter().copied().chain(live).map(name_of).chain(named).collect();

        let asks_for_more = failure.mismatches.is_empty() && step.get("absent").is_none() && !is_surplus(step, failure);
        let is_about_collection = step.get("expect").is_some_and(|selector| selected_name(selector).is_none());
        let is_nameless = (is_about_collection && step.get("names").is_none() && !is_surplus(step, failure))
            || ["exec", "fault", "settle", "controller"]
                .iter()
                .any(|verb| step.get(verb).is_some_and(|v| !v.is_boolean()));
        let mut related = related_names(&names, &subject, &written, live);
        if is_nameless || !written.iter().any(|object| related.contains(name_of(object))) {
            related = names;
        }
        Self { scenario, subject, related, needs_every_item: asks_for_more || is_nameless }
    }

    pub(super) fn include(&self, part: &Part) -> bool {
        let mut values = part.pointers.iter().filter_map(|pointer| self.scenario.pointer(pointer));
        let is_related = |name: &str| name.is_empty() || self.related.contains(name);
        values.any(|value| match part.size {
            Size::Step if is_wait(value) || value.get("rejected").is_some() => false,
            Size::Step if value.get("patch").or(value.get("delete")).is_some() => {
                changed_name(value).is_none_or(is_related)
            }
            Size::Step => {
                ["exec", "stub", "clear"].iter().any(|verb| value.get(verb).is_some())
                    || objects(value).iter().any(|(_, object)| is_related(name_of(object)))
            }
            Size::Object => is_related(name_of(value)),
            Size::Item => {
                let is_named = || strings(value).split_whitespace().any(|word| mentions(&self.subject, word));
                is_related(&part.within) && (self.needs_every_item || is_named())
            }
            Size::Namespace => false,
        })
    }
}

fn changed_name(step: &Value) -> Option<&str> {
    selected_name(step.get("patch").or(step.get("delete"))?)
}

/// Whether the check found all that it wanted, and more.
fn is_surplus(step: &Value, failure: &Failure) -> bool {
    let found =
        failure.message.split_once(", found ").and_then(|(_, rest)| rest.split(':').next()?.parse::<u64>().ok());
    step["count"].as_u64().zip(found).is_some_and(|(wanted, found)| found > wanted)
        || (step.get("names").is_some() && failure.message.contains(": unexpected "))
}

/// The names in `subject`, then those in the objects so named, and so on. A live object adds only its owners.
fn related_names<'a>(
    names: &BTreeSet<&'a str>,
    subject: &str,
    written: &[&Value],
    live: &[Value],
) -> BTreeSet<&'a str> {
    let mut text = subject.to_owned();
    let mut related = BTreeSet::new();
    loop {
        let new: BTreeSet<_> = names.difference(&related).copied().filter(|name| mentions(&text, name)).collect();
        if new.is_empty() {
            return related;
        }
        let bodies = written.iter().filter(|object| new.contains(name_of(object))).map(|object| strings(object));
        let owners = live.iter().filter(|object| new.contains(name_of(object))).flat_map(Object::owners);
        text = bodies.chain(owners.map(|owner| strings(&owner["name"]))).collect::<Vec<_>>().join(" ");
        related.extend(new);
    }
}

/// Whether `word` is in `text`, alone or as a part of a name such as `word-0`.
fn mentions(text: &str, word: &str) -> bool {
    let word = word.trim_end_matches('-');
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}

/// Every string in a value, without the keys.
fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(strings).collect::<Vec<_>>().join(" "),
        Value::Object(map) => map.values().map(strings).collect::<Vec<_>>().join(" "),
        _ => String::new(),
    }
}
