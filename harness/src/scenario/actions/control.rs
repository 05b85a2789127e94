//! `exec`, `controller`, `fault`, `settle` and `simulate`.

use std::path::Path;

use super::{Parsed, text_pattern};
use crate::scenario::{
    Action, ControllerAction, ControllerStep, Exec, Exits, Fault, Respond, Selector, Settle, keys, selector,
};
use crate::workloads::PodState;
use crate::yaml::{Field, InputError, Record};

const SHELLS: [&str; 6] = ["sh", "ash", "bash", "dash", "ksh", "zsh"];
const MAX_TITLE_CHARS: usize = 60;

pub(super) fn exec(step: Record) -> Parsed {
    let main = step.required("exec")?;
    let command = main.command()?;
    if ignores_failures(&command) {
        let error = main.error("this script would pass when a line before its last one fails");
        return Err(error.hint("run the shell with `-ec`, or start the script with `set -e`"));
    }
    let line = command.iter().flat_map(|argument| argument.split_whitespace()).collect::<Vec<_>>().join(" ");
    let subject = match line.char_indices().nth(MAX_TITLE_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    };
    let exec = Exec {
        command,
        dir: main.location.folder(),
        exit_code: step.optional("exitCode", |code| code.integer(0..=255))?.unwrap_or(0),
        stdout: step.optional("stdout", text_pattern)?,
    };
    Ok((Action::Exec(exec), subject))
}

/// Whether `command` gives a shell a script of several lines, and does not tell it to stop at the first failure.
fn ignores_failures(command: &[String]) -> bool {
    let is_shell =
        |word: &String| Path::new(word).file_stem().is_some_and(|name| SHELLS.iter().any(|shell| name == *shell));
    let has_flag = |word: &str, flag| word.starts_with('-') && !word.starts_with("--") && word.contains(flag);
    let stops = |word: &str| has_flag(word, 'e') || word == "errexit";
    let arguments: Vec<&str> = command.iter().skip_while(|word| !is_shell(word)).skip(1).map(String::as_str).collect();
    let Some(script) = arguments.iter().position(|argument| argument.contains('\n')) else { return false };
    let (flags, script) = (&arguments[..script], arguments[script].replace("\\\n", " "));
    let lines: Vec<_> =
        script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let mut preamble = lines.iter().map_while(|line| line.strip_prefix("set "));
    flags.iter().any(|flag| has_flag(flag, 'c'))
        && lines.len() > 1
        && !flags.iter().copied().any(stops)
        && !preamble.any(|options| options.split([' ', ';']).any(stops))
}

pub(super) fn controller(step: Record) -> Parsed {
    let name = step.required("controller")?.choice(keys::CONTROLLER_ACTIONS)?;
    let action = match name {
        "stop" => ControllerAction::Stop,
        "start" => ControllerAction::Start,
        _ => ControllerAction::Restart,
    };
    let exits = step.optional("exits", |exits| match action {
        ControllerAction::Stop => Err(exits.error("`exits` is for a `start` or `restart` that must fail")),
        _ => Ok(Exits { log: text_pattern(exits.record(keys::EXITS)?.required("log")?)? }),
    })?;
    let of = step.optional("of", Field::text)?;
    let subject = of.as_ref().map_or_else(|| name.to_owned(), |of| format!("{name} of {of}"));
    Ok((Action::Controller(ControllerStep { action, of, exits }), subject))
}

pub(super) fn fault(step: Record) -> Parsed {
    let request = step.required("fault")?.record(keys::REQUEST)?;
    let option = |name| beside_or_inside(step, request, name);
    let verb = request.required("verb")?.choice(keys::VERBS)?;
    let response = option("respond")?.map_or_else(|| step.required("respond"), Ok)?;
    let respond = respond(response)?;
    if (respond == Respond::Missed) != (verb == "watch") {
        return Err(response.error("`respond: missed` and `verb: watch` go only with each other"));
    }
    let kind = request.required("kind")?;
    let (name, prefix) = (request.get("name"), request.get("namePrefix"));
    if let (Some(_), Some(prefix)) = (name, prefix) {
        return Err(prefix.error("a fault takes `name` or `namePrefix`, not both"));
    }
    let fault = Fault {
        verb: verb.to_owned(),
        kind: if respond == Respond::Missed && kind.text()? == "*" { kind.text()? } else { selector::kind(kind)? },
        name: name.or(prefix).map(selector::name).transpose()?,
        generated: prefix.is_some(),
        subresource: option("subresource")?.map(Field::text).transpose()?,
        respond,
        times: option("times")?.map_or(Ok(1), |times| times.at_least(1))?,
        skip: option("skip")?.map_or(Ok(0), |skip| skip.at_least(0))?,
    };
    let name = fault.name.as_ref().map(|name| format!("/{name}{}", if fault.generated { "*" } else { "" }));
    let subject = format!("{verb} {}{}", fault.kind, name.unwrap_or_default());
    Ok((Action::Fault(fault), subject))
}

fn respond(field: Field) -> Result<Respond, InputError> {
    match field.choice(keys::RESPONSES) {
        Ok("lost") => Ok(Respond::Lost),
        Ok("crash") => Ok(Respond::Crash),
        Ok(_) => Ok(Respond::Missed),
        Err(_) => field
            .integer(400..=599)
            .map(Respond::Status)
            .map_err(|_| field.expected("a status code from 400 to 599, `lost`, `crash` or `missed`")),
    }
}

pub(super) fn settle(step: Record) -> Parsed {
    let main = step.required("settle")?;
    let max_writes = if main.node.is_null() {
        step.get("maxWrites")
    } else if main.node.entries().is_some() {
        beside_or_inside(step, main.record(keys::SETTLING)?, "maxWrites")?
    } else {
        return Err(main.expected("`{}`"));
    };
    let max_writes = max_writes.map(|field| field.at_least(0)).transpose()?;
    Ok((Action::Settle(Settle { max_writes }), String::new()))
}

pub(super) fn simulate(step: Record) -> Parsed {
    let selector = Selector::parse_in_one_namespace(step.required("simulate")?)?;
    let name = step.required("state")?.choice(keys::POD_STATES)?;
    let state = match name {
        "ready" => PodState::Ready,
        "unready" => PodState::Unready,
        _ => PodState::Failed,
    };
    let subject = format!("{selector} {name}");
    Ok((Action::Simulate(selector, state), subject))
}

/// An option of an action that is a map reads as well in either place.
fn beside_or_inside<'a>(step: Record<'a>, action: Record<'a>, name: &str) -> Result<Option<Field<'a>>, InputError> {
    match (step.get(name), action.get(name)) {
        (Some(beside), Some(_)) => Err(beside.error(format!("`{name}` is also inside `{}`", action.field.name))),
        (beside, inside) => Ok(beside.or(inside)),
    }
}
