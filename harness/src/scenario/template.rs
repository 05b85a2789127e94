//! A step as loaded: checked, with its files read, and waiting for namespaces and captured values.

use std::collections::{BTreeMap, HashMap, hash_map};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::include::Written;
use super::substitute::{Pass, Position};
use super::{Action, OWN_ALIAS, Step, actions, keys};
use crate::yaml::{self, Entry, Field, InputError, Location, Node, Part, Template};

/// What references stand for at one point of a scenario.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bindings {
    pub(crate) namespace: String,
    /// By alias.
    pub(crate) namespaces: BTreeMap<String, String>,
    pub(crate) case: Map<String, Value>,
    pub(crate) vars: Map<String, Value>,
    /// The addresses of the target's services.
    pub(crate) services: Value,
}

#[derive(Clone, Debug)]
pub(crate) struct StepTemplate {
    /// With the case's values and the files' contents in place.
    node: Node,
    /// The files that a write names, for its title.
    files: Vec<String>,
    outline: Step,
    /// The `include` steps that led to it, from the scenario's own.
    pub(crate) included_from: Vec<Location>,
}

/// The documents of each file read so far, since cases and scenarios name the same ones.
#[derive(Default)]
pub(super) struct Fixtures(HashMap<PathBuf, Vec<Node>>);

impl StepTemplate {
    pub(super) fn load(written: &Written, outline: &Bindings, fixtures: &mut Fixtures) -> Result<Self, InputError> {
        let case = Pass::Case(&written.row);
        let step = case.apply(&written.node, Position::Step)?;
        let mut files = Vec::new();
        let mut entries = Vec::new();
        for entry in actions::record(&step)?.field.node.entries().unwrap_or_default() {
            let field = Field::of(entry);
            let value = match field.name {
                "apply" | "create" if !field.node.is_null() => inline_objects(field, case, fixtures, &mut files)?,
                "view" if field.node.as_str().is_some() => inline_view(field, case)?,
                "to" => Node::string(Template::escape(&path(field)?.to_string_lossy()), field.location),
                _ => field.node.clone(),
            };
            entries.push(Entry { key: entry.key.clone(), value });
        }
        let node = step.with_entries(entries);
        let included_from = written.included_from.clone();
        Ok(Self { outline: resolve(&node, &files, &included_from, outline)?, node, files, included_from })
    }

    pub(crate) fn resolve(&self, bindings: &Bindings) -> Result<Step, InputError> {
        resolve(&self.node, &self.files, &self.included_from, bindings)
    }

    /// The step with [`OUTLINE_NAMESPACE`](super::OUTLINE_NAMESPACE) as its namespace, each alias standing for itself,
    /// and [`OUTLINE_VAR`](super::OUTLINE_VAR) or a value of the right type for whatever is captured.
    pub(crate) fn outline(&self) -> &Step {
        &self.outline
    }

    /// The files that its parts were read from: the scenario, fixtures and views.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Path> {
        let values = self.node.entries().unwrap_or_default().iter().map(|entry| &entry.value);
        values.flat_map(|value| value.items().unwrap_or(std::slice::from_ref(value))).map(|part| part.location.file())
    }

    /// Fails on a reference to a service, or to a part of one, that the target does not have.
    pub(crate) fn check_services(&self, services: &Value) -> Result<(), InputError> {
        let values = Node::from_json(&json!({"services": services}), &self.node.location);
        let mut pending = vec![&self.node];
        while let Some(node) = pending.pop() {
            pending.extend(node.items().unwrap_or_default());
            pending.extend(node.entries().unwrap_or_default().iter().flat_map(|entry| [&entry.key, &entry.value]));
            let Some(text) = node.as_str().filter(|text| Template::is_in(text)) else { continue };
            for part in Template::parse(text, &node.location)?.parts() {
                match part {
                    Part::Reference(one) if one.root() == "services" => drop(one.find(&values, &node.location)?),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// The step in a form that needs no other file. Only CEL, and rarely a string, still refers to the case.
    pub(crate) fn standalone(&self) -> Value {
        keys::STEP.json_of(&self.node)
    }
}

fn resolve(node: &Node, files: &[String], included_from: &[Location], bindings: &Bindings) -> Result<Step, InputError> {
    let Bindings { namespace, namespaces, case, vars, services } = bindings;
    let mut values =
        json!({"namespace": namespace, "namespaces": namespaces, "case": case, "vars": vars, "services": services});
    values["namespaces"][OWN_ALIAS] = json!(namespace);
    let values = Node::from_json(&values, &node.location);
    let mut step = actions::parse(&Pass::Final(&values).apply(node, Position::Step)?, files, &values)?;
    if let (Action::Exec(exec), Some(in_scenario)) = (&mut step.action, included_from.first()) {
        exec.dir = in_scenario.folder();
    }
    Ok(step)
}

fn inline_objects(
    field: Field,
    case: Pass,
    fixtures: &mut Fixtures,
    files: &mut Vec<String>,
) -> Result<Node, InputError> {
    let mut objects = Vec::new();
    let items = field.one_or_more()?;
    for &item in &items {
        let Some(written) = item.node.as_str() else {
            objects.push(item.node.clone());
            continue;
        };
        files.push(written.to_owned());
        for document in fixtures.documents(item)? {
            objects.push(case.apply(document, Position::Body)?);
        }
    }
    if files.len() < items.len() {
        files.clear();
    }
    Ok(match <[Node; 1]>::try_from(objects) {
        Ok([only]) => only,
        Err(objects) => field.node.with_items(objects),
    })
}

fn inline_view(field: Field, case: Pass) -> Result<Node, InputError> {
    case.apply(&yaml::read_document(&path(field)?)?, Position::Other)
}

impl Fixtures {
    fn documents(&mut self, field: Field) -> Result<&[Node], InputError> {
        Ok(match self.0.entry(path(field)?) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(new) => {
                let documents = Self::read(new.key(), field)?;
                new.insert(documents)
            }
        })
    }

    fn read(path: &Path, field: Field) -> Result<Vec<Node>, InputError> {
        let mut documents = Vec::new();
        for file in yaml::manifest_files(path)? {
            documents.extend(yaml::read_documents(&file)?);
        }
        if let Some(other) = documents.iter().find(|document| document.entries().is_none()) {
            return Err(other.error(format!("expected a Kubernetes object, not {}", other.describe())));
        }
        if documents.is_empty() {
            return Err(field.error(format!("`{}` holds no objects", yaml::display_path(path))));
        }
        Ok(documents)
    }
}

pub(super) fn path(field: Field) -> Result<PathBuf, InputError> {
    let text = Template::parse(&field.text()?, field.location)?.render(|reference| {
        Err(field.error(format!("a path cannot use `{reference}`, because files are read before the scenario runs")))
    })?;
    Field::new(field.name, &Node::string(text, field.location)).path()
}
