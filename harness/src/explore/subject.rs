//! A scenario that is being explored, and the variants that are made of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::end_state::EndState;
use super::points::Point;
use crate::run::Job;
use crate::scenario::{self, Action, Scenario, Snapshot};
use crate::snapshot::Mode;
use crate::yaml::InputError;

pub(super) struct Subject {
    pub(super) job: Job,
    /// Holds a copy of the scenario's snapshots, and that of its end state.
    pub(super) snapshot_dir: PathBuf,
    pub(super) end: EndState,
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

impl Subject {
    /// The scenario's file with the point's fault, the check of the end state, and more checks after that.
    pub(super) fn variant(&self, point: Option<&Point>, checks: &[Value]) -> Value {
        let mut file = self.job.scenario.standalone();
        let Some(steps) = file["steps"].as_array_mut() else { return file };
        for (step, template) in steps.iter_mut().zip(&self.job.scenario.steps) {
            if let Some(relaxed) = super::outputs::relaxed(&template.outline().action, step) {
                *step = relaxed;
            }
        }
        // A retry is one write more, and no fault of the controller's.
        for step in steps.iter_mut().filter_map(Value::as_object_mut).filter(|step| step.contains_key("settle")) {
            if !step.contains_key("expect") {
                step.remove("maxWrites");
                step["settle"] = json!({});
            }
        }
        if let Some(point) = point {
            steps.insert(point.before, point.step.clone());
        }
        steps.extend(self.end.step().into_iter().chain(self.end.presence_steps().iter().chain(checks).cloned()));
        file
    }

    /// The job for a variant. A crash or missed events do not make it run alone.
    pub(super) fn job(&self, variant: &Value, snapshot_mode: Mode) -> Result<Job, InputError> {
        let original = &self.job.scenario;
        let loaded = scenario::load_text(&original.file, &original.path_name, format!("{variant:#}"));
        let loaded = loaded.map_err(|error| error.context(format!("in a variant of {}", original.name)))?;
        let scenario = loaded.into_iter().next().map_or_else(|| Arc::clone(original), Arc::new);
        Ok(Job { scenario, snapshot_dir: self.snapshot_dir.clone(), snapshot_mode, detailed: true, ..self.job.clone() })
    }
}
