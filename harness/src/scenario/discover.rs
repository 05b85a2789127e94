//! Finds a suite's scenario files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::yaml::{InputError, display_path, files_under};

/// Each scenario's test name and file, sorted by name. There is at least one.
pub(crate) fn discover(suite_dir: &Path) -> Result<Vec<(String, PathBuf)>, InputError> {
    let root = suite_dir.join("scenarios");
    if !root.is_dir() {
        let error = InputError::in_file(&root, "there is no such folder");
        return Err(error.hint("a suite is the folder that holds `scenarios/`; `towtank init` writes one"));
    }
    let mut found = BTreeMap::new();
    for file in files_under(&root, &["yaml", "yml"], Some("fixtures"))? {
        let name = test_name(file.strip_prefix(&root).unwrap_or(&file)).ok_or_else(|| {
            InputError::in_file(&file, "a scenario's path must be UTF-8, without `::` or control characters")
        })?;
        if let Some(other) = found.insert(name.clone(), file.clone()) {
            let message = format!("has the same test name, `{name}`, as {}", display_path(&other));
            return Err(InputError::in_file(&file, message));
        }
    }
    if found.is_empty() {
        let error = InputError::in_file(&root, "holds no scenarios");
        return Err(error.hint("a scenario is a `.yaml` or `.yml` file outside any folder named `fixtures`"));
    }
    Ok(found.into_iter().collect())
}

fn test_name(relative: &Path) -> Option<String> {
    let name = relative.with_extension("").iter().map(|part| part.to_str()).collect::<Option<Vec<_>>>()?.join("/");
    (!name.contains("::") && !name.contains(char::is_control)).then_some(name)
}
