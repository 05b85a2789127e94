//! A scenario that is being explored, and the variants that are made of it.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::comparison::{Comparison, Side, in_turn, is_check, settle, without_check};
use super::end_state::EndState;
use super::points::{Kind, Point};
use super::reference::Reference;
use crate::run::Job;
use crate::scenario::{Action, Scenario, Snapshot};
use crate::yaml::InputError;

pub(super) struct Subject {
    pub(super) job: Job,
    /// Each with its position in the scenario's own file.
    pub(super) steps: Vec<(usize, Value)>,
    /// From the first clean runs.
    pub(super) reference: Arc<Reference>,
    pub(super) points: Vec<Point>,
}

pub(super) fn snapshots(scenario: &Scenario) -> impl Iterator<Item = &Snapshot> {
    scenario.steps.iter().filter_map(|step| match &step.outline().action {
        Action::Snapshot(snapshot) => Some(snapshot),
        _ => None,
    })
}

/// Copies the snapshots in one folder, but not those of its cases or of scenarios below it.
pub(super) fn copy_snapshots(from: &Path, to: &Path) -> Result<(), InputError> {
    let copy = || {
        for entry in std::fs::read_dir(from).into_iter().flatten() {
            let entry = entry?;
            if entry.path().extension().is_some_and(|extension| extension == "snap") && entry.path().is_file() {
                std::fs::create_dir_all(to)?;
                std::fs::write(to.join(entry.file_name()), std::fs::read(entry.path())?)?;
            }
        }
        Ok(())
    };
    copy().map_err(|error: std::io::Error| InputError::unwritable(to, error))
}

/// The scenario's steps, without what a fault rightly changes, and with no race between its writes.
pub(super) fn steps_of(scenario: &Scenario) -> Vec<(usize, Value)> {
    let relaxed = scenario.steps.iter().map(|template| {
        let (action, step) = (&template.outline().action, template.standalone());
        match action {
            // A retry is one write more, and no fault of the controller's.
            Action::Settle(_) => step.get("name").map_or_else(settle, |name| json!({"settle": {}, "name": name})),
            _ => super::outputs::relaxed(action, &step).unwrap_or(step),
        }
    });
    in_turn(&Vec::from_iter(relaxed))
}

impl Subject {
    /// The scenario with the point's fault, the check of the end state, and more checks after that.
    pub(super) fn comparison(&self, point: Option<&Point>, end: &EndState, checks: &[Value]) -> Comparison {
        let mut comparison = Comparison::of(&self.job, self.steps.iter().map(|(_, step)| step.clone()));
        if let Some(point) = point {
            if let Some(last) = point.last {
                // The scenario's later checks may be about the state that is skipped.
                comparison.steps[point.before..]
                    .iter_mut()
                    .filter(|(_, step)| is_check(step))
                    .for_each(|(_, step)| *step = without_check(step));
                comparison.steps.insert(last + 1, (Side::Trial, json!({"clear": point.step["name"]})));
            }
            comparison.steps.insert(point.before, (Side::Trial, point.step.clone()));
            if point.kind == Kind::Stale {
                let name = "the restart";
                let restart = json!({"name": name, "controller": "restart"});
                comparison = comparison
                    .and(Side::Both, [restart, json!({"unchanged": "*", "since": name, "keep": "metadata.uid"})]);
            }
        }
        comparison.and(Side::Both, end.steps().into_iter().chain(checks.iter().cloned()))
    }
}
