//! Scenario files: found, parsed and checked without a cluster.

mod actions;
mod calls;
mod discover;
mod include;
mod keys;
mod layout;
mod load;
mod log_line;
mod names;
mod row;
mod selector;
mod step;
mod stub;
mod subject;
mod substitute;
mod template;
#[cfg(test)]
mod tests;
pub(crate) mod time;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value, json};

pub(crate) use calls::{BODY_TEXT, Calls, POD_EXEC, POD_LOG};
pub(crate) use discover::discover;
pub(crate) use keys::{SERVICE_ANSWER, VERBS};
pub(crate) use layout::file_text;
pub(crate) use load::{load_file, load_files, load_node, load_text};
pub(crate) use log_line::fields_of;
pub(crate) use names::{OWN_ALIAS, is_dns_label};
pub(crate) use row::case_for_cel;
pub(crate) use selector::Selector;
pub(crate) use step::{
    Absent, Action, Aim, Capture, ControllerAction, ControllerStep, Exec, Exits, Expect, Fault, Operation, Patch,
    Rejected, Requests, Respond, Settle, Snapshot, Step, Unchanged, User, Write,
};
pub(crate) use stub::{Reply, Stub};
pub(crate) use subject::{LogPattern, Output, OutputKind, Subject};
pub(crate) use template::{Bindings, StepTemplate};

use crate::yaml::{self, Location, Shape};

/// The scenario's own namespace in [`StepTemplate::outline`].
pub(crate) const OUTLINE_NAMESPACE: &str = "towtank-namespace";
/// A captured text in [`StepTemplate::outline`].
pub(crate) const OUTLINE_VAR: &str = yaml::STAND_IN;

/// One test: a file, or one case of it.
#[derive(Clone, Debug)]
pub(crate) struct Scenario {
    /// The test name, with `::case` if it is a case.
    pub(crate) name: String,
    pub(crate) path_name: String,
    pub(crate) case_name: Option<String>,
    pub(crate) file: PathBuf,
    /// The case's row, or the start of the file.
    pub(crate) location: Location,
    pub(crate) description: Option<String>,
    pub(crate) behaviour: Option<String>,
    pub(crate) tags: Vec<String>,
    /// The aliases of its further namespaces.
    pub(crate) namespaces: Vec<String>,
    pub(crate) settings: BTreeMap<String, (String, Location)>,
    /// Declared, or implied by a step that stops the controller or runs a program.
    pub(crate) serial: bool,
    pub(crate) allowed_finalizers: Vec<String>,
    /// The controller is not meant to see its writes.
    pub(crate) unwatched: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) clock_step: Option<Duration>,
    /// How far a virtual clock is advanced for a check that does not hold.
    pub(crate) retry_window: Option<Duration>,
    pub(crate) case: Map<String, Value>,
    pub(crate) steps: Vec<StepTemplate>,
    /// What is doubtful in its file, but no error.
    pub(crate) notes: Vec<String>,
    pub(crate) standing: Standing,
    /// The file's keys other than `cases` and `steps`, standing alone.
    header: Value,
}

/// Whether a test that was written for another tool is run.
#[derive(Clone, Debug)]
pub(crate) enum Standing {
    Runs,
    Skipped,
    Refused(yaml::InputError),
}

impl Scenario {
    pub(crate) fn snapshot_dir(&self, suite_dir: &Path) -> PathBuf {
        let mut dir = suite_dir.join("snapshots");
        dir.extend(self.path_name.split('/').chain(self.case_name.as_deref()));
        dir
    }

    pub(crate) fn runs_program(&self) -> bool {
        self.steps.iter().any(|step| step.outline().action.runs_program())
    }

    /// Copies the snapshots that its steps name, where they exist.
    pub(crate) fn copy_snapshots(&self, from: &Path, to: &Path) -> std::io::Result<()> {
        for step in &self.steps {
            if let Action::Snapshot(snapshot) = &step.outline().action
                && let name = format!("{}.snap", snapshot.name)
                && from.join(&name).is_file()
            {
                std::fs::create_dir_all(to)?;
                // The folders may be the same, and `fs::copy` would then empty the file.
                std::fs::write(to.join(&name), std::fs::read(from.join(&name))?)?;
            }
        }
        Ok(())
    }

    /// A scenario file that means the same and needs no other file. A case keeps its own row, which CEL can see.
    pub(crate) fn standalone(&self) -> Value {
        let mut file = self.header.clone();
        if let Some(name) = &self.case_name {
            file["cases"] = json!({name: row::with_absent_names(self)});
        }
        file["steps"] = self.steps.iter().map(StepTemplate::standalone).collect();
        file
    }
}

/// The JSON Schema of a scenario file, for editors.
pub(crate) fn json_schema() -> Value {
    Shape::Record(keys::SCENARIO).document_schema("towtank scenario", true)
}
