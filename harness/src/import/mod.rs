//! Reads tests that were written for kuttl or Chainsaw as scenarios.

mod chainsaw;
mod containers;
mod draft;
mod fields;
mod files;
mod kuttl;
mod native;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use native::converted;

use crate::scenario::{Scenario, Standing};
use crate::target::{Backend, Target};
use crate::yaml::{InputError, display_path};

/// The tag of a test that is refused.
pub(crate) const UNSUPPORTED: &str = "unsupported";

/// The folders that a `kuttl-test.yaml` in the suite names.
pub(crate) fn default_folders(suite: &Path) -> Result<Vec<PathBuf>, InputError> {
    Ok(kuttl::Config::in_folder(suite)?.map(|config| config.test_dirs).unwrap_or_default())
}

/// The tests in the folder and below it.
pub(crate) fn tests_under(
    root: &Path,
    target: &Target,
    notes: &mut BTreeSet<String>,
) -> Result<Vec<Scenario>, InputError> {
    let root = std::fs::canonicalize(root).map_err(|error| InputError::wrap_in_file(root, error))?;
    let root = if root.is_dir() { &root } else { root.parent().unwrap_or(&root) };
    let nearest =
        |name: &str| root.ancestors().chain([&*target.dir]).map(|folder| folder.join(name)).find(|file| file.is_file());
    let chainsaw_file = target.chainsaw_config.clone().or_else(|| nearest(".chainsaw.yaml"));
    let config = chainsaw::Config::load(chainsaw_file.as_deref(), target.chainsaw_values.as_deref());
    let kuttl_folder = nearest(kuttl::CONFIG_FILE).and_then(|file| file.parent().map(Path::to_owned));

    let mut folders = Vec::new();
    for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.file_type().is_dir() && (entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
    }) {
        folders.push(entry.map_err(|error| InputError::wrap_in_file(root, error))?.into_path());
    }
    let default = chainsaw::Config::default();
    let has_test_file = folders.iter().any(|folder| config.as_ref().unwrap_or(&default).test_file(folder).is_some());
    let mut tests = Vec::new();
    if has_test_file || (chainsaw_file.is_some() && kuttl_folder.is_none()) {
        let config = config?;
        notes.extend(config.note.clone());
        tests.extend(folders.iter().flat_map(|folder| chainsaw::tests_in(folder, &config)));
    } else {
        let config =
            kuttl_folder.map(|folder| kuttl::Config::in_folder(&folder)).transpose()?.flatten().unwrap_or_default();
        notes.extend(config.note.clone());
        let mut last: Option<&Path> = None;
        for folder in &folders {
            // A test's own folders hold its steps and files.
            if last.is_none_or(|test| !folder.starts_with(test))
                && let Some(test) = kuttl::test_in(folder, &config, notes)
            {
                last = Some(folder);
                tests.push(test);
            }
        }
    }
    let has_kubelet = target.cluster.agent || target.cluster.backend == Backend::Existing;
    let finished = |draft: draft::Draft| {
        let mut scenario = draft.into_scenario()?;
        if let Some(need) = containers::need_of(&scenario).filter(|_| !has_kubelet) {
            scenario.standing = Standing::Refused(need);
        }
        if let Standing::Refused(_) = scenario.standing {
            scenario.tags.push(UNSUPPORTED.to_owned());
        }
        Ok(scenario)
    };
    tests.into_iter().map(finished).collect()
}

/// A test is named by its folder, so that its name selects it.
fn name_of(folder: &Path) -> String {
    let is_current = std::env::current_dir().is_ok_and(|current| current == folder);
    if is_current { ".".to_owned() } else { display_path(folder).replace(std::path::MAIN_SEPARATOR, "/") }
}
