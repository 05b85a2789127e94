//! Leaves a bundle for each failure: a suite of its own that replays it, with the evidence beside it.

mod contents;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fs, io};

use crate::digest::sha256;
use crate::environment::Rig;
use crate::run::{Job, Status, TestResult};
use crate::target::Target;
use crate::yaml::display_path;

/// A folder without this file is not ours to replace.
const MARKER: &str = "bundle.json";
const MAX_NAME: usize = 80;

pub(crate) fn is_bundle(dir: &Path) -> bool {
    dir.join(MARKER).is_file() && dir.join(contents::TIMELINE).is_file()
}

#[derive(Debug, thiserror::Error)]
#[error("the bundles in {} cannot be written: {source}", display_path(root))]
pub(super) struct BundleError {
    root: PathBuf,
    source: io::Error,
}

pub(crate) struct Bundles {
    root: PathBuf,
    is_default_root: bool,
    /// The tests that have failed in this run. Under `--repeat` their first bundle stays.
    failed: Mutex<HashSet<String>>,
    /// The installed manifests, which are the same in every bundle.
    install: OnceLock<String>,
}

impl Bundles {
    /// `None` if the suite is itself a bundle, which a replay must not replace.
    pub(crate) fn new(suite: &Path, root: Option<&Path>) -> Option<Self> {
        (!is_bundle(suite)).then(|| Self {
            root: root.map_or_else(|| suite.join(".towtank").join("failures"), Path::to_owned),
            is_default_root: root.is_none(),
            failed: Mutex::default(),
            install: OnceLock::new(),
        })
    }

    /// Writes a failure's bundle, or removes the stale one of a pass. An error is only worth a note.
    /// The target is this run's: a warm environment was started with the flags of another.
    pub(super) fn record(
        &self,
        rig: &Rig,
        target: &Target,
        job: &Job,
        result: &mut TestResult,
    ) -> Result<(), BundleError> {
        let dir = self.root.join(folder_name(&result.name));
        let mut failed = self.failed.lock().unwrap_or_else(PoisonError::into_inner);
        let unwritable = |source| BundleError { root: self.root.clone(), source };
        match (result.status, failed.contains(&result.name)) {
            (Status::Error, _) | (Status::Passed, true) => return Ok(()),
            (Status::Passed, false) => return remove(&dir).map_err(unwritable),
            (Status::Failed, true) => {}
            (Status::Failed, false) => self.write(&dir, rig, target, job, result).map_err(unwritable)?,
        }
        failed.insert(result.name.clone());
        result.bundle = Some(dir);
        Ok(())
    }

    fn write(&self, dir: &Path, rig: &Rig, target: &Target, job: &Job, result: &TestResult) -> io::Result<()> {
        fs::create_dir_all(&self.root)?;
        if self.is_default_root {
            fs::write(self.root.join(".gitignore"), "*\n")?;
        }
        remove(dir)?;
        fs::create_dir(dir)?;
        let install = self.install.get_or_init(|| contents::install(&rig.blueprint.bundle));
        contents::write(dir, install, rig, target, job, result)
    }
}

fn remove(dir: &Path) -> io::Result<()> {
    if dir.join(MARKER).is_file() { fs::remove_dir_all(dir) } else { Ok(()) }
}

/// The digest keeps apart names that differ only in punctuation or letter case.
fn folder_name(test: &str) -> String {
    let words: Vec<_> = test.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let readable: String = words.iter().flat_map(|word| word.chars().chain(['-'])).take(MAX_NAME).collect();
    format!("{readable}{}", &sha256(test.as_bytes())[..8])
}
