//! Finds the tests of kuttl or Chainsaw that a run asks for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::import::{self, UNSUPPORTED};
use crate::report::count;
use crate::scenario::{Scenario, Standing};
use crate::target::Target;
use crate::yaml::{InputError, display_path};

/// The folders and files that these filters or test names are the paths of.
pub(super) fn paths<'a>(names: impl Iterator<Item = &'a String>) -> Vec<PathBuf> {
    let paths = names.map(|name| Path::new(name.split_once("::").map_or(&**name, |(path, _)| path)));
    paths.filter(|path| path.exists()).map(Path::to_owned).collect()
}

pub(super) fn tests(path: &Path, target: &Target, notes: &mut Vec<String>) -> Result<Vec<Scenario>, InputError> {
    let mut new_notes = BTreeSet::new();
    let tests = import::tests_under(path, target, &mut new_notes)?;
    new_notes.retain(|note| !tests.is_empty() && !notes.contains(note));
    notes.extend(new_notes);
    Ok(tests)
}

/// Each name comes once: paths may overlap, and a converted test takes the place of its folder.
pub(super) fn add(scenarios: &mut Vec<Scenario>, tests: Vec<Scenario>, notes: &mut Vec<String>) {
    for test in tests {
        match scenarios.iter().find(|known| known.name == test.name) {
            None => scenarios.push(test),
            Some(known) if known.file == test.file => {}
            Some(known) => {
                notes.push(format!("{} takes the place of the folder {}", display_path(&known.file), test.name));
            }
        }
    }
}

pub(super) fn checks_something(test: &Scenario) -> bool {
    let mut actions = test.steps.iter().map(|step| &step.outline().action);
    actions.any(|action| action.runs_program() || action.chainsaw().is_some_and(|task| task.check().is_some()))
}

/// Names each selected test that is refused, and says how much of the suite will run.
pub(super) fn check_supported(selected: &[Scenario]) -> Result<(), Vec<InputError>> {
    let refusal = |test: &Scenario| match &test.standing {
        Standing::Refused(why) => Some(why.clone().context(format!("so {} cannot run", test.name))),
        _ => None,
    };
    let mut errors = Vec::from_iter(selected.iter().filter_map(refusal));
    if errors.is_empty() {
        return Ok(());
    }
    let (can, total) = (selected.len() - errors.len(), count(selected.len(), "test"));
    errors.push(
        InputError::plain(format!("{can} of {total} can run"))
            .hint(format!("`--skip-tag {UNSUPPORTED}` runs those, and leaves out the rest")),
    );
    Err(errors)
}
