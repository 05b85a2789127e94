//! Turns a file into one scenario for each of its cases.

use std::collections::HashMap;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;

use serde_json::{Map, json};

use super::include::{self, Written};
use super::row::{self, Row};
use super::substitute::{Pass, Position};
use super::template::Fixtures;
use super::{Action, Bindings, OUTLINE_NAMESPACE, OUTLINE_VAR, Respond, Scenario, Step, StepTemplate, keys, names};
use crate::matcher::{Cel, suggestion};
use crate::yaml::{self, Field, InputError, Node, Record, Shape, display_path};

/// `name` is the test name without a case.
pub(crate) fn load_file(file: &Path, name: &str) -> Result<Vec<Scenario>, InputError> {
    load_text(file, name, yaml::read_text(file)?)
}

/// For a scenario that is made of the parts of other files.
pub(crate) fn load_node(document: &Node, name: &str) -> Result<Scenario, InputError> {
    let scenario = Field::new("scenario", document).record(keys::SCENARIO)?;
    load(scenario, name, None, &Row::new(document.with_entries(Vec::new())), &mut Fixtures::default())
}

/// Loads what `discover` found, in order and on every core.
pub(crate) fn load_files(files: &[(String, PathBuf)]) -> Vec<Result<Vec<Scenario>, InputError>> {
    // Neighbours stay together, as they share fixtures.
    let load_share = |share: &[(String, PathBuf)]| {
        let mut fixtures = Fixtures::default();
        Vec::from_iter(share.iter().map(|(name, file)| load_cases(file, name, yaml::read_text(file)?, &mut fixtures)))
    };
    let share = files.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get)).max(1);
    thread::scope(|scope| {
        let workers: Vec<_> = files.chunks(share).map(|share| scope.spawn(move || load_share(share))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

/// Reads `text` as if it were in `file`, which need not exist.
pub(crate) fn load_text(file: &Path, name: &str, text: impl Into<String>) -> Result<Vec<Scenario>, InputError> {
    load_cases(file, name, text.into(), &mut Fixtures::default())
}

fn load_cases(file: &Path, name: &str, text: String, fixtures: &mut Fixtures) -> Result<Vec<Scenario>, InputError> {
    // A manifest often has several documents, and that it is a manifest is the more useful thing to hear.
    let documents = yaml::parse(file, text)?;
    documents.first().map_or(Ok(()), check_not_foreign)?;
    let document = yaml::only_document(file, documents)?;
    let scenario = Field::new("scenario", &document).record(keys::SCENARIO)?;
    let Some(cases) = scenario.get("cases") else {
        let only = [load(scenario, name, None, &Row::new(document.with_entries(Vec::new())), fixtures)?];
        return row::in_no_row(&only).map_or(Ok(only.into()), Err);
    };
    let (mut scenarios, mut rows) = (Vec::new(), Vec::new());
    let mut seen = HashMap::new();
    for case in cases.non_empty(cases.named()?)? {
        check_case(case, file)?;
        if let Some(other) = seen.insert(case.name.to_lowercase(), case.name) {
            return Err(case.error(format!("the cases `{other}` and `{}` differ only in letter case", case.name)));
        }
        let row = Row::new(case.node.clone());
        let loaded = load(scenario, name, Some(case), &row, fixtures);
        scenarios.push(loaded.map_err(|error| error.context(format!("in case `{}`", case.name)))?);
        rows.push(row);
    }
    let mut notes = row::unread(&rows);
    match row::in_no_row(&scenarios) {
        // A bundle or a shrunk scenario keeps one row of several.
        Some(doubt) if rows.len() == 1 => notes.extend(doubt.to_string().lines().next().map(str::to_owned)),
        error => error.map_or(Ok(()), Err)?,
    }
    Ok(scenarios.into_iter().map(|scenario| Scenario { notes: notes.clone(), ..scenario }).collect())
}

fn check_not_foreign(document: &Node) -> Result<(), InputError> {
    if document.get("params").is_some() {
        let error = document.error("these are shared steps, not a scenario");
        return Err(error.hint("move the file into a folder named `fixtures`, and name it in an `include` step"));
    }
    let Some(version) = document.get("apiVersion").filter(|_| document.get("steps").is_none()) else { return Ok(()) };
    let version = version.as_str().unwrap_or_default();
    Err(
        match [("kuttl.dev/", "kuttl"), ("chainsaw.kyverno.io/", "Chainsaw")]
            .iter()
            .find(|tool| version.starts_with(tool.0))
        {
            Some((_, tool)) => document
                .error(format!("this is a {tool} file, not a scenario"))
                .hint("move it out of `scenarios/`, and give its folder to `towtank run`"),
            None => document
                .error("this is a Kubernetes manifest, not a scenario")
                .hint("move it into a folder named `fixtures`, and name it in an `apply` step"),
        },
    )
}

fn check_case(row: Field, file: &Path) -> Result<(), InputError> {
    names::check_file_name("case", row.name, row.location)?;
    row.named()?;
    let namesakes = ["yaml", "yml"].map(|extension| file.with_extension("").join(format!("{}.{extension}", row.name)));
    match namesakes.iter().find(|namesake| namesake.is_file()) {
        Some(other) => Err(row.error(format!("this case would share its snapshots with {}", display_path(other)))),
        None => Ok(()),
    }
}

fn load(
    file: Record,
    path_name: &str,
    named: Option<Field>,
    row: &Row,
    fixtures: &mut Fixtures,
) -> Result<Scenario, InputError> {
    let document = file.field.node;
    let case: Map<_, _> = row.entries().iter().map(|entry| (entry.name().into(), entry.value.to_json())).collect();

    let without = |node: &Node, names: &[&str]| {
        let entries = node.entries().unwrap_or_default().iter().filter(|entry| !names.contains(&entry.name()));
        node.with_entries(entries.cloned().collect())
    };
    let partial = Pass::Case(row).apply(&without(document, &["cases", "steps"]), Position::Other)?;
    let description = Field::new("scenario", &partial).record(keys::SCENARIO)?.optional("description", Field::text)?;
    let header = Pass::Final(&row.values).apply(&without(&partial, &["description"]), Position::Other)?;
    let header = Field::new("scenario", &header).record(keys::SCENARIO)?;

    let namespaces = header.optional("namespaces", names::aliases)?.unwrap_or_default();
    let outline = Bindings {
        namespace: OUTLINE_NAMESPACE.to_owned(),
        namespaces: namespaces.iter().map(|alias| (alias.clone(), alias.clone())).collect(),
        case: case.clone(),
        vars: Map::new(),
        services: json!(OUTLINE_VAR),
    };
    let steps = steps(file, row, outline, fixtures)?;
    let runs_program = steps.iter().any(|step| match &step.outline().action {
        Action::Chainsaw(operation) => operation.needs_cluster_to_itself(),
        action => action.runs_program(),
    });
    let settings = header.optional("settings", Field::named)?.unwrap_or_default().into_iter();
    let settings =
        settings.map(|setting| Ok((setting.name.to_owned(), (setting.any_text()?, setting.location.clone()))));
    Ok(Scenario {
        name: named.map_or_else(|| path_name.to_owned(), |case| format!("{path_name}::{}", case.name)),
        path_name: path_name.to_owned(),
        case_name: named.map(|case| case.name.to_owned()),
        file: document.location.file().to_owned(),
        location: named.map_or(&document.location, |case| case.location).clone(),
        description,
        behaviour: header.optional("behaviour", Field::text)?,
        tags: header.optional("tags", Field::texts)?.unwrap_or_default(),
        namespaces,
        settings: settings.collect::<Result<_, InputError>>()?,
        unwatched: header.optional("unwatched", Field::boolean)?.unwrap_or(false),
        serial: header.optional("serial", Field::boolean)?.unwrap_or(runs_program)
            || steps.iter().any(disturbs_controller),
        allowed_finalizers: header.optional("allowFinalizers", Field::texts)?.unwrap_or_default(),
        timeout: header.optional("timeout", Field::duration)?,
        clock_step: header.optional("clockStep", Field::long_duration)?,
        retry_window: header.optional("retryWindow", Field::duration)?,
        case,
        steps,
        notes: Vec::new(),
        standing: super::Standing::Runs,
        header: Shape::Record(keys::SCENARIO).json_of(&partial),
    })
}

fn steps(
    file: Record,
    row: &Row,
    mut outline: Bindings,
    fixtures: &mut Fixtures,
) -> Result<Vec<StepTemplate>, InputError> {
    let field = file.get("steps").ok_or_else(|| file.field.error("a scenario needs `steps`"))?;
    let mut steps = Vec::new();
    for written in include::expand(field, row)? {
        let step = StepTemplate::load(&written, &outline, fixtures)
            .and_then(|step| check_order(step.outline(), &steps).and(check_shadowing(&step, &steps)).map(|()| step))
            .map_err(|error| Written::place(&written.included_from, error))?;
        match &step.outline().action {
            Action::Expect(expect) => {
                let read = expect.cel.iter().flat_map(Cel::given).filter(|given| given.variable == "case");
                read.for_each(|given| row.note_read(given.name.as_deref()));
            }
            Action::Capture(capture) => drop(outline.vars.insert(capture.name.clone(), json!(OUTLINE_VAR))),
            _ => {}
        }
        steps.push(step);
    }
    Ok(steps)
}

/// Fails if the step needs an earlier one that is not there, or repeats one.
fn check_order(step: &Step, earlier: &[StepTemplate]) -> Result<(), InputError> {
    let earlier = || earlier.iter().map(StepTemplate::outline);
    let fail = |message: String| Err(InputError::at(&step.location, message));
    let names = || earlier().filter_map(|one| one.name.as_deref());
    if let Some(name) = step.action.looks_back_to().find(|name| names().all(|known| known != *name)) {
        return fail(format!("`since` needs an earlier step with `name: {name}`{}", suggestion(name, names())));
    }
    match &step.action {
        Action::Capture(capture)
            if capture.subject.is_none() && !earlier().any(|one| matches!(one.action, Action::Write(_))) =>
        {
            fail("`$answer` is the answer to the last write, and no step before this one writes".into())
        }
        Action::Snapshot(snapshot) if snapshot.name.contains(OUTLINE_NAMESPACE) => {
            fail("a snapshot's name cannot use the namespace, which changes with every run".into())
        }
        Action::Snapshot(snapshot) => {
            let is_namesake = |one: &&Step| matches!(&one.action, Action::Snapshot(other) if other.name.eq_ignore_ascii_case(&snapshot.name));
            earlier().find(is_namesake).map_or(Ok(()), |other| {
                fail(format!("there is already a snapshot `{}` on line {}", snapshot.name, other.location.line()))
            })
        }
        Action::Clear(name) => {
            let stands = earlier().rev().find_map(|one| match &one.action {
                Action::Fault(fault) if one.name.as_ref() == Some(name) => Some(fault.times.is_none()),
                Action::Clear(cleared) if cleared == name => Some(false),
                _ => None,
            });
            let why = format!("`clear` needs an earlier `fault` step with `name: {name}` and `times: always`");
            if stands == Some(true) { Ok(()) } else { fail(why) }
        }
        _ => Ok(()),
    }
}

/// Included steps share the scenario's names, so one of theirs must not take the place of one that is not.
fn check_shadowing(step: &StepTemplate, earlier: &[StepTemplate]) -> Result<(), InputError> {
    let own = step.outline();
    let is_elsewhere = |one: &&Step| one.location.file() != own.location.file();
    let earlier = || earlier.iter().map(StepTemplate::outline).rev();
    for name in own.action.looks_back_to() {
        let mut named = earlier().filter(|one| one.name.as_deref() == Some(name));
        if let Some(latest) = named.next().filter(is_elsewhere)
            && let Some(other) = named.find(|one| one.location.file() != latest.location.file())
        {
            let message = format!("`{name}` names the step at {} and the one at {}", other.location, latest.location);
            return Err(InputError::at(&own.location, message).hint("rename one of them"));
        }
    }
    let Action::Capture(capture) = &own.action else { return Ok(()) };
    let is_namesake = |one: &&Step| matches!(&one.action, Action::Capture(other) if other.name == capture.name);
    match earlier().find(is_namesake).filter(is_elsewhere).filter(|_| !step.included_from.is_empty()) {
        Some(other) => {
            let message = format!("this would overwrite `vars.{}`, captured at {}", capture.name, other.location);
            Err(InputError::at(&own.location, message).hint("rename one of them"))
        }
        None => Ok(()),
    }
}

fn disturbs_controller(step: &StepTemplate) -> bool {
    match &step.outline().action {
        Action::Controller(_) | Action::Switch(_) => true,
        Action::Fault(fault) => fault.respond == Respond::Crash,
        _ => false,
    }
}
