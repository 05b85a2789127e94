use std::path::Path;
use std::process::ExitCode;

use super::{Outcome, Selection, Setup, conclude, show_notes};
use crate::api::Object;
use crate::import::converted;
use crate::report::{Exit, ReportFiles, count, say};
use crate::scenario::{file_text, load_text};
use crate::suite::Plan;
use crate::yaml::{InputError, display_path};

/// Writes tests of kuttl or Chainsaw as scenarios of the suite in `out`.
pub fn convert(setup: &Setup, selection: &Selection, out: Option<&Path>) -> ExitCode {
    conclude(write(setup, selection, out))
}

fn write(setup: &Setup, selection: &Selection, out: Option<&Path>) -> Outcome {
    let plan = Plan::load(setup, selection)?;
    show_notes(&plan.notes);
    let out = std::path::absolute(out.unwrap_or(&plan.dir)).map_err(InputError::wrap)?;
    let (mut files, mut kept) = (std::collections::BTreeMap::new(), 0);
    let own = plan.dir.join("scenarios");
    for scenario in plan.jobs.iter().map(|job| &job.scenario).filter(|scenario| !scenario.file.starts_with(&own)) {
        let file = out.join("scenarios").join(format!("{}.yaml", scenario.path_name));
        let content = converted(scenario, file.parent().unwrap_or(&out));
        kept += content["steps"].items().iter().filter(|step| step.get("chainsaw").is_some()).count();
        let text = file_text(&content);
        load_text(&file, &scenario.path_name, text.clone())?;
        if file.exists() || files.insert(file.clone(), text).is_some() {
            return Err(vec![InputError::in_file(
                &file,
                "this file exists already, so nothing was written; remove it, or choose another folder with --out",
            )]);
        }
    }
    if files.is_empty() {
        return Err(vec![InputError::plain("name a folder with tests of kuttl or Chainsaw")]);
    }
    for (file, text) in &files {
        ReportFiles::save(file, text)?;
        say(format!("wrote {}", display_path(file)));
    }
    say(format!(
        "{}, with {} kept as `chainsaw` steps, as no other step does the same",
        count(files.len(), "scenario"),
        count(kept, "operation")
    ));
    Ok(Exit::Passed)
}
