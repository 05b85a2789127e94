//! `exec`, `controller`, `fault`, `settle` and `simulate`.

use std::path::Path;

use super::{Parsed, text_pattern};
use crate::scenario::{
    Action, Aim, Calls, ControllerAction, ControllerStep, Exec, Exits, Fault, Requests, Respond, Selector, Settle,
    keys, selector,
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
        retry: step.optional("retry", Field::boolean)?.unwrap_or(false),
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
    let others = if name == "switch" { &["of", "exits"][..] } else { &["to"] };
    if let Some(other) = others.iter().find_map(|key| step.get(key)) {
        return Err(other.error(format!("`{}` does not go with `controller: {name}`", other.name)));
    }
    let action = match name {
        "switch" => return Ok((Action::Switch(step.optional("to", Field::path)?), name.to_owned())),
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
    let main = step.required("fault")?;
    let is_of_calls = main.node.get("calls").is_some();
    let request = main.record(if is_of_calls { keys::FAULTY_CALLS } else { keys::REQUEST })?;
    let option = |name| beside_or_inside(step, request, name);
    let response = option("respond")?.map_or_else(|| step.required("respond"), Ok)?;
    let respond = respond(response)?;
    let (aim, subject) = if is_of_calls {
        if let Some(subresource) = step.get("subresource") {
            return Err(subresource.error("a call has no `subresource`"));
        }
        Calls::of_record(request).map(|calls| (Aim::Calls(calls.clone()), calls.to_string()))?
    } else {
        let requests = requests(request, option("subresource")?)?;
        let name = requests.name.as_ref().map(|name| format!("/{name}{}", if requests.generated { "*" } else { "" }));
        let subject = format!("{} {}{}", requests.verb, requests.kind, name.unwrap_or_default());
        (Aim::Requests(requests), subject)
    };
    let requests = if let Aim::Requests(requests) = &aim { Some(requests) } else { None };
    if let Some(why) = incompatibility(respond, requests) {
        return Err(response.error(why));
    }
    if let Some(count) = option("times")?.or(option("skip")?).filter(|_| respond == Respond::Stale) {
        return Err(
            count.error(format!("`respond: stale` is for one start of the controller, and takes no `{}`", count.name))
        );
    }
    let times = match option("times")? {
        Some(times) if times.node.as_str() != Some(keys::ALWAYS) => Some(times.at_least(1)?),
        Some(times) if respond == Respond::Crash => {
            return Err(times.error("a crash cannot stand"));
        }
        Some(_) => None,
        None => Some(1),
    };
    let skip = option("skip")?.map_or(Ok(0), |skip| skip.at_least(0))?;
    Ok((Action::Fault(Fault { aim, respond, times, skip }), subject))
}

/// Why the response does not go with these requests, or with calls.
fn incompatibility(respond: Respond, requests: Option<&Requests>) -> Option<&'static str> {
    let verb = requests.map_or("", |requests| &requests.verb);
    match respond {
        Respond::Missed if verb != "watch" => Some("`respond: missed` goes only with `verb: watch`"),
        Respond::Late if matches!(verb, "" | "get" | "list") => {
            Some("`respond: late` goes with `verb: watch`, or with a write")
        }
        Respond::Stale if verb != "list" || requests.is_some_and(|requests| requests.name.is_some()) => {
            Some("`respond: stale` goes only with `verb: list` and a whole kind")
        }
        _ if respond.is_of_cache() => None,
        _ if verb == "watch" => Some("`verb: watch` goes only with `respond: missed` or `late`"),
        _ => requests
            .filter(|requests| requests.kind == "*")
            .map(|_| "only a `missed`, `late` or `stale` fault can be for every kind"),
    }
}

fn requests(request: Record, subresource: Option<Field>) -> Result<Requests, InputError> {
    let (verb, kind) = (request.required("verb")?.choice(keys::VERBS)?, request.required("kind")?);
    let (name, prefix) = (request.get("name"), request.get("namePrefix"));
    if let (Some(_), Some(prefix)) = (name, prefix) {
        return Err(prefix.error("a fault takes `name` or `namePrefix`, not both"));
    }
    Ok(Requests {
        verb: verb.to_owned(),
        kind: if kind.text()? == "*" { kind.text()? } else { selector::kind(kind)? },
        name: name.or(prefix).map(selector::name).transpose()?,
        generated: prefix.is_some(),
        subresource: subresource.map(Field::text).transpose()?,
    })
}

fn respond(field: Field) -> Result<Respond, InputError> {
    match field.choice(keys::RESPONSES) {
        Ok("lost") => Ok(Respond::Lost),
        Ok("crash") => Ok(Respond::Crash),
        Ok("late") => Ok(Respond::Late),
        Ok("stale") => Ok(Respond::Stale),
        Ok(_) => Ok(Respond::Missed),
        Err(_) => field
            .integer(400..=599)
            .map(Respond::Status)
            .map_err(|_| field.expected("a status code from 400 to 599, `lost`, `crash`, `missed`, `late` or `stale`")),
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
