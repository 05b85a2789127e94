//! Puts the steps of a shared file in the place of an `include`.

use std::path::PathBuf;

use super::row::Row;
use super::substitute::{Pass, Position};
use super::{actions, keys, template};
use crate::yaml::{self, Entry, Field, InputError, Location, Node, unknown};

const MOST_STEPS: usize = 10_000;

/// A step as it was written, with the values that it can refer to.
pub(super) struct Written {
    pub(super) node: Node,
    pub(super) row: Row,
    /// The `include` steps that led to it, from the scenario's own.
    pub(super) included_from: Vec<Location>,
}

impl Written {
    /// Adds where the step was included to an error in it.
    pub(super) fn place(included_from: &[Location], error: InputError) -> InputError {
        included_from.iter().rev().fold(error, |error, location| error.context(format!("included at {location}")))
    }
}

pub(super) fn expand(steps: Field, row: &Row) -> Result<Vec<Written>, InputError> {
    let mut expansion = Expansion { files: vec![real(steps.location.file().to_owned())], ..Expansion::default() };
    expansion.add(steps, row).map(|()| expansion.steps)
}

#[derive(Default)]
struct Expansion {
    steps: Vec<Written>,
    /// The files that are being read, and the steps that include all but the first.
    files: Vec<PathBuf>,
    includes: Vec<Location>,
}

impl Expansion {
    fn add(&mut self, steps: Field, row: &Row) -> Result<(), InputError> {
        for step in steps.non_empty(steps.list()?)? {
            if self.steps.len() == MOST_STEPS && !self.includes.is_empty() {
                return Err(InputError::at(&self.includes[0], format!("this includes more than {MOST_STEPS} steps")));
            } else if step.node.get("include").is_some() {
                self.include(step.node, row)?;
            } else {
                let included_from = self.includes.clone();
                self.steps.push(Written { node: step.node.clone(), row: row.clone(), included_from });
            }
        }
        Ok(())
    }

    fn include(&mut self, step: &Node, row: &Row) -> Result<(), InputError> {
        // As in a pattern, `$absent` stays for the step that uses it.
        let step = Pass::Case(row).apply(step, Position::Pattern)?;
        let include = actions::record(&step)?;
        let (named, given) =
            (include.required("include")?, include.optional("with", Field::named)?.unwrap_or_default());
        let file = template::path(named)?;
        if self.files.contains(&real(file.clone())) {
            return Err(named.error(format!("{} includes itself", yaml::display_path(&file))));
        }
        let here = |error: InputError| error.context(format!("included at {}", step.location));
        let document = yaml::read_document(&file).map_err(here)?;
        let shared = Field::new("shared steps", &document).record(keys::SHARED).map_err(here)?;
        let declared = shared.optional("params", Field::named).map_err(here)?.unwrap_or_default();
        if let Some(other) = given.iter().find(|one| declared.iter().all(|known| known.name != one.name)) {
            return Err(unknown(other.location, "parameter", other.name, declared.iter().map(|known| known.name)));
        }
        let param = |known: &Field| {
            let value = match given.iter().find(|one| one.name == known.name) {
                Some(one) if !one.node.is_blank() => one.node.clone(),
                None if !known.node.is_null() => Pass::Case(row).apply(known.node, Position::Pattern)?,
                _ => {
                    return Err(named.error(format!(
                        "{} needs `{}` under `with`",
                        yaml::display_path(&file),
                        known.name
                    )));
                }
            };
            Ok(Entry { key: Node::string(known.name.to_owned(), known.location), value })
        };
        let row = row.with_params(document.with_entries(declared.iter().map(param).collect::<Result<_, _>>()?));
        self.files.push(real(file.clone()));
        self.includes.push(step.location.clone());
        shared.required("steps").and_then(|steps| self.add(steps, &row)).map_err(here)?;
        self.files.pop();
        self.includes.pop();
        Ok(())
    }
}

fn real(file: PathBuf) -> PathBuf {
    file.canonicalize().unwrap_or(file)
}
