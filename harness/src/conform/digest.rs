//! Names a suite by its content, wherever and however it was checked out.

use std::collections::BTreeSet;
use std::path::Path;

use walkdir::WalkDir;

use crate::digest::sha256;
use crate::scenario::{Action, Operation, Scenario, Write};
use crate::yaml::{InputError, Location};

/// Covers `scenarios/`, the accepted snapshots, and the files that scenarios read from anywhere else.
pub(super) fn of_suite<'a>(dir: &Path, scenarios: impl Iterator<Item = &'a Scenario>) -> Result<String, InputError> {
    let mut lines = BTreeSet::new();
    for folder in ["scenarios", "snapshots"].into_iter().filter(|folder| dir.join(folder).is_dir()) {
        let walk = WalkDir::new(dir.join(folder)).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| !is_litter(&entry.file_name().to_string_lossy())) {
            // Discovery has already refused what cannot be read, but for an editor's dangling link.
            let Ok(entry) = entry else { continue };
            let path = entry.path();
            if entry.file_type().is_file() && (folder == "scenarios" || path.extension().is_some_and(|e| e == "snap")) {
                let name: Vec<_> = path.strip_prefix(dir).unwrap_or(path).iter().map(|p| p.to_string_lossy()).collect();
                lines.insert(format!("{} {}\n", of_file(path)?, name.join("/")));
            }
        }
    }
    for file in scenarios.flat_map(files_read).collect::<BTreeSet<_>>() {
        lines.insert(format!("{}\n", of_file(file)?));
    }
    Ok(format!("sha256:{}", sha256(String::from_iter(lines).as_bytes())))
}

/// Line ends and a byte-order mark do not count.
pub(super) fn of_file(file: &Path) -> Result<String, InputError> {
    let bytes = std::fs::read(file).map_err(|error| InputError::in_file(file, format!("cannot be read: {error}")))?;
    let text = std::str::from_utf8(&bytes).map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    Ok(format!("sha256:{}", sha256(text.as_ref().map_or(&bytes[..], |text| text.as_bytes()))))
}

fn is_litter(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~')
}

fn files_read(scenario: &Scenario) -> Vec<&Path> {
    let mut files = vec![scenario.file.as_path()];
    for step in &scenario.steps {
        files.extend(step.included_from.iter().chain([&step.outline().location]).map(Location::file));
        match &step.outline().action {
            Action::Write(Write {
                operation: Operation::Apply { objects, .. } | Operation::Create { objects, .. },
                ..
            }) => {
                files.extend(objects.iter().map(|manifest| manifest.location.file()));
            }
            Action::Snapshot(snapshot) => files.extend(snapshot.view.iter().map(|(.., location)| location.file())),
            _ => {}
        }
    }
    files
}
