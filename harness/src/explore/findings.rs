//! The suite that findings are written to.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::comparison::{Comparison, Side};
use super::confirm::Suspect;
use super::subject::copy_snapshots;
use crate::report::ReportFiles;
use crate::run::Job;
use crate::snapshot::Mode;
use crate::suite::Plan;
use crate::target::Target;
use crate::yaml::{InputError, Template};

/// Marks a folder whose scenarios and snapshots the next exploration may remove.
const MARKER: &str = ".towtank-findings";

/// Longer than controller-runtime's longest back-off.
const RETRY_WINDOW: &str = "20m";

pub(crate) struct Findings(PathBuf);

fn unless_missing(path: &Path, removed: io::Result<()>) -> Result<(), InputError> {
    match removed {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(InputError::wrap_in_file(path, error)),
        _ => Ok(()),
    }
}

impl Findings {
    /// Removes the findings of an earlier exploration.
    pub(crate) fn create(dir: &Path, suite: &Path) -> Result<Self, InputError> {
        let dir = std::path::absolute(dir).map_err(|error| InputError::wrap_in_file(dir, error))?;
        let is_suite =
            dir.canonicalize().is_ok_and(|dir| suite.canonicalize().is_ok_and(|suite| suite.starts_with(dir)));
        let is_used = std::fs::read_dir(&dir).is_ok_and(|mut entries| entries.next().is_some());
        if is_suite || (is_used && !dir.join(MARKER).exists()) {
            let error = InputError::in_file(&dir, "findings cannot go here, as it holds other files");
            return Err(error.hint("give `--out` a new or empty folder"));
        }
        ReportFiles::save(&dir.join(MARKER), "towtank replaces scenarios/, snapshots/ and reports/ in this folder.\n")?;
        for part in ["scenarios", "snapshots", "reports"].map(|part| dir.join(part)) {
            unless_missing(&part, std::fs::remove_dir_all(&part))?;
        }
        Ok(Self(dir))
    }

    /// Writes the trial as a scenario, with the snapshots in `folder`, and gives the job that runs that file alone.
    pub(super) fn write(
        &self,
        target: &Target,
        suspect: &Suspect,
        comparison: &Comparison,
        folder: &Path,
    ) -> Result<Job, InputError> {
        self.retract(suspect)?;
        let (original, name, mut trial) = (&comparison.job.scenario, test_name(suspect), comparison.file(Side::Trial));
        trial["description"] = literal(&format!("{} survives {}", original.name, suspect.title));
        if target.skipping().is_some() {
            trial["retryWindow"] = RETRY_WINDOW.into();
        }
        run_programs_in(original.file.parent().unwrap_or(Path::new(".")), &mut trial);
        let file = self.0.join("scenarios").join(format!("{name}.yaml"));
        ReportFiles::save(&file, &crate::scenario::file_text(&trial))?;
        let scenario = crate::scenario::load_file(&file, &name)?.pop();
        let job = Plan::job(&self.0, target, scenario.ok_or_else(|| InputError::in_file(&file, "it has no test"))?)?;
        copy_snapshots(folder, &job.snapshot_dir)?;
        Ok(Job { serial: true, snapshot_mode: Mode::Strict, ..job })
    }

    pub(super) fn save_report(&self, suspect: &Suspect, report: &str) -> Result<(), InputError> {
        ReportFiles::save(&self.0.join("reports").join(format!("{}.txt", test_name(suspect))), report)
    }

    /// Removes what turned out to be no finding.
    pub(super) fn retract(&self, suspect: &Suspect) -> Result<(), InputError> {
        let name = test_name(suspect);
        let (snapshots, file) = (self.0.join("snapshots").join(&name), self.0.join("scenarios").join(name + ".yaml"));
        unless_missing(&snapshots, std::fs::remove_dir_all(&snapshots))?;
        unless_missing(&file, std::fs::remove_file(&file))
    }
}

fn test_name(suspect: &Suspect) -> String {
    let original = &suspect.comparison.job.scenario;
    let case = original.case_name.as_ref().map(|case| format!(".{case}")).unwrap_or_default();
    format!("{}{case}.{}", original.path_name, suspect.label)
}

fn literal(text: &str) -> Value {
    Template::escape(text).into()
}

/// An `exec` step runs in its file's folder, and the finding's is another.
fn run_programs_in(folder: &Path, variant: &mut Value) {
    let steps = variant["steps"].as_array_mut().into_iter().flatten();
    for command in steps.filter_map(|step| step.get_mut("exec")?.as_array_mut()) {
        let enter = [json!("sh"), json!("-ec"), json!(r#"cd "$0"; exec "$@""#), literal(&folder.to_string_lossy())];
        command.splice(..0, enter);
    }
}
