//! Finds wrong field paths and comparisons from the target's CRDs, with no cluster.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Plan;
use crate::api::{Kinds, Object};
use crate::install::{Bundle, is_crd};
use crate::matcher::{FieldPath, Schema, SchemaError, TypeConflict};
use crate::scenario::{Action, Capture, Expect, Operation, Step, Subject, case_for_cel};
use crate::yaml::{InputError, Location};

#[derive(Debug, thiserror::Error)]
enum FieldError {
    #[error(transparent)]
    Path(#[from] SchemaError),
    #[error("{location}: {source}")]
    InView { location: Location, source: SchemaError },
    #[error(transparent)]
    Comparison(#[from] TypeConflict),
}

struct Checker<'a> {
    bundle: &'a Bundle,
    kinds: Kinds,
    schemas: HashMap<String, Option<Schema>>,
}

/// Kinds that no installed CRD defines are left for the run to check.
pub(crate) fn field_errors(plan: &Plan, bundle: &Bundle) -> Vec<InputError> {
    let kinds = Kinds::of_crds(bundle.objects().filter(|object| is_crd(object)));
    let mut checker = Checker { bundle, kinds, schemas: HashMap::new() };
    let mut errors = Vec::new();
    for job in &plan.jobs {
        let given = json!({"case": case_for_cel(&job.scenario.case)});
        // After a scenario has written a CRD, the target's may no longer be the ones in force.
        for step in job.scenario.steps.iter().map(|step| step.outline()).take_while(|step| !changes_crds(step)) {
            errors.extend(checker.step(step, &given).err().map(|error| InputError::wrap_at(&step.location, error)));
        }
    }
    let mut seen = std::collections::HashSet::new();
    errors.retain(|error| seen.insert(error.to_string()));
    errors
}

fn changes_crds(step: &Step) -> bool {
    let Action::Write(write) = &step.action else { return false };
    match &write.operation {
        Operation::Apply { objects, .. } | Operation::Create { objects, .. } => {
            objects.iter().any(|manifest| is_crd(&manifest.object))
        }
        Operation::Patch { selector, .. } | Operation::Delete { selector, .. } => ["crd", "customresourcedefinition"]
            .iter()
            .any(|spelling| selector.kind.to_lowercase().starts_with(spelling)),
    }
}

impl Checker<'_> {
    fn step(&mut self, step: &Step, given: &Value) -> Result<(), FieldError> {
        match &step.action {
            Action::Expect(expect @ Expect { subject: Subject::Objects(selector), .. }) => {
                expect.paths().iter().try_for_each(|path| self.path(&selector.kind, path))?;
                let Some(schema) = self.schema(&selector.kind) else { return Ok(()) };
                Ok(expect.cel.iter().try_for_each(|cel| cel.check_types(schema, given))?)
            }
            Action::Capture(Capture { subject: Some(Subject::Objects(selector)), path, .. }) => {
                Ok(self.path(&selector.kind, path)?)
            }
            Action::Snapshot(snapshot) => {
                for (kind, fields, location) in &snapshot.view {
                    fields
                        .paths()
                        .try_for_each(|path| self.path(kind, path))
                        .map_err(|source| FieldError::InView { location: location.clone(), source })?;
                }
                // One of the step's kinds must have each of its own paths.
                snapshot.fields.paths().try_for_each(|path| {
                    snapshot
                        .of
                        .iter()
                        .map(|subject| subject.objects().map_or(Ok(()), |selector| self.path(&selector.kind, path)))
                        .reduce(|first, next| first.or_else(|why| next.map_err(|_| why)))
                        .unwrap_or(Ok(()))
                        .map_err(FieldError::Path)
                })
            }
            _ => Ok(()),
        }
    }

    fn schema(&mut self, spelling: &str) -> Option<&Schema> {
        let schema = self.schemas.entry(spelling.to_owned()).or_insert_with(|| {
            let resource = self.kinds.named(spelling).ok()?;
            let crd = self.bundle.objects().find(|object| is_crd(object) && object.name() == resource.id())?;
            Schema::from_crd(crd, &resource.version)
        });
        schema.as_ref()
    }

    fn path(&mut self, spelling: &str, path: &FieldPath) -> Result<(), SchemaError> {
        // What a step captures is not known yet.
        let known = !path.to_string().contains(crate::scenario::OUTLINE_VAR);
        self.schema(spelling).filter(|_| known).map_or(Ok(()), |schema| schema.check(path))
    }
}
