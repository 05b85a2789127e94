//! Reads a step whose references have been replaced.

mod chainsaw;
mod check;
mod control;
mod snapshot;
mod write;

pub(super) use check::pattern as pattern_of;

use super::{Action, Step, Stub, keys};
use crate::matcher::TextPattern;
use crate::yaml::{Entry, Field, InputError, Key, Node, Record, listed, unknown};

/// `values` is what references could name; `files` are the paths that a write's objects came from.
pub(super) fn parse(node: &Node, files: &[String], values: &Node) -> Result<Step, InputError> {
    let step = record(node)?;
    let verb = step.field.name;
    let main = step.required(verb)?;
    let (action, subject) = match verb {
        "expect" => check::expect(step, values)?,
        "absent" => check::absent(step)?,
        "chainsaw" => chainsaw::parse(step)?,
        "capture" => check::capture(step)?,
        "snapshot" => snapshot::parse(step)?,
        "unchanged" => snapshot::unchanged(step)?,
        "exec" => control::exec(step)?,
        "controller" => control::controller(step)?,
        "fault" => control::fault(step)?,
        "clear" => (Action::Clear(main.text()?), main.text()?),
        "stub" => Stub::of_step(step).map(|stub| (Action::Stub(stub.clone()), stub.calls.to_string()))?,
        "include" => return Err(main.error("an `include` step cannot come from a reference")),
        "settle" => control::settle(step)?,
        "simulate" => control::simulate(step)?,
        "advance" => (Action::Advance(main.long_duration()?), main.node.written().unwrap_or_default().to_owned()),
        _ => write::parse(step, main, files)?,
    };
    Ok(Step {
        name: step.optional("name", Field::text)?,
        title: if verb == "chainsaw" { subject } else { format!("{verb} {subject}") }.trim_end().to_owned(),
        location: node.location.clone(),
        timeout: step.optional("timeout", Field::duration)?,
        action,
    })
}

/// An action, and what its title says after the verb.
type Parsed = Result<(Action, String), InputError>;

/// The step as a record that is named after its one action.
pub(super) fn record(node: &Node) -> Result<Record<'_>, InputError> {
    let verbs = || keys::ACTIONS.iter().map(|keys| keys[0].name);
    let no_action = |message: String| node.error(message).hint(format!("a step has one of {}", listed(verbs())));
    let entries = node.entries().ok_or_else(|| no_action(format!("a step is a map, not {}", node.describe())))?;
    // `settle: false` is an option of `expect`; only `settle: {}` is the action.
    let has_other = verbs().any(|verb| verb != "settle" && node.get(verb).is_some());
    let is_option = |entry: &Entry| has_other && entry.name() == "settle" && entry.value.written().is_some();
    let mut actions = entries.iter().filter(|entry| !is_option(entry)).filter_map(|entry| {
        keys::ACTIONS.into_iter().find(|keys| keys[0].name == entry.name()).map(|keys| (entry, keys))
    });
    let has = |keys: &[Key], entry: &Entry| keys.iter().any(|key| key.name == entry.name());
    let owners = |entry: &Entry| -> Vec<_> {
        keys::ACTIONS.into_iter().filter(|keys| has(keys, entry)).map(|keys| keys[0].name).collect()
    };
    let Some((action, keys)) = actions.next() else {
        return Err(match entries.iter().find(|entry| owners(entry).is_empty()) {
            Some(entry) => unknown(&entry.key.location, "action", entry.name(), verbs()),
            None => no_action("this step has no action".to_owned()),
        });
    };
    let verb = action.name();
    if let Some((second, _)) = actions.next() {
        let error = second.key.error(format!("a step has one action, but this has `{verb}` and `{}`", second.name()));
        return Err(error.hint("start each step with `- `"));
    }
    if let Some(stray) = entries.iter().find(|entry| !has(keys, entry) && !owners(entry).is_empty()) {
        let error = stray.key.error(format!("`{}` does not go with `{verb}`", stray.name()));
        return Err(error.hint(format!("it goes with {}", listed(owners(stray)))));
    }
    Field::new(verb, node).record(keys).map_err(|error| match entries.iter().find(|entry| entry.value.is_blank()) {
        Some(blank) if blank.name() != "settle" && has(keys, blank) => {
            error.hint(format!("`{}` has no value; indent the lines that belong to it", blank.name()))
        }
        _ => error,
    })
}

pub(super) fn text_pattern(field: Field) -> Result<TextPattern, InputError> {
    let value = match field.node.entries() {
        Some(_) => field.node.to_json(),
        None if field.node.written().is_some() => field.text()?.into(),
        None => return Err(field.expected("text, `{$regex: ...}` or `{$exact: ...}`")),
    };
    TextPattern::parse(&value).map_err(|cause| field.wrap(cause))
}
