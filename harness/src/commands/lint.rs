use std::path::PathBuf;
use std::process::ExitCode;

use super::{Outcome, Setup, conclude};
use crate::install::{Bundle, is_crd};
use crate::lint::{breaking_changes, list_types};
use crate::report::{Exit, say};
use crate::yaml::{InputError, Manifest, display_path, read_manifests};

/// The arguments of `towtank lint`.
#[derive(Debug, Clone, Default)]
pub struct LintOptions {
    /// Files or folders of CRDs. Without any, what the target installs.
    pub paths: Vec<PathBuf>,
    /// Arrays that need no list type.
    pub exempt: Vec<String>,
    /// An earlier release of the same CRDs.
    pub against: Option<PathBuf>,
    /// Only compare with `against`.
    pub skip_list_types: bool,
}

/// Checks CRDs, with no cluster.
pub fn lint(setup: &Setup, options: &LintOptions) -> ExitCode {
    conclude(check(setup, options))
}

fn check(setup: &Setup, options: &LintOptions) -> Outcome {
    let crds = if options.paths.is_empty() { installed(setup)? } else { read(&options.paths)? };
    let old = options.against.as_ref().map(|old| read(std::slice::from_ref(old))).transpose()?;
    let reports = [
        (!options.skip_list_types).then(|| list_types(&crds, &options.exempt)),
        old.map(|old| breaking_changes(&old, &crds)),
    ];
    reports.iter().flatten().for_each(|report| say(report.to_string().trim_end()));
    Ok(if reports.iter().flatten().all(|report| report.is_clean()) { Exit::Passed } else { Exit::Failed })
}

fn read(paths: &[PathBuf]) -> Result<Vec<Manifest>, InputError> {
    let manifests = paths.iter().map(|path| read_manifests(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let names: Vec<_> = paths.iter().map(|path| display_path(path)).collect();
    with_crds(manifests, &names.join(", "))
}

fn installed(setup: &Setup) -> Result<Vec<Manifest>, InputError> {
    let manifests = Bundle::load(&setup.load_target(&mut Vec::new())?)?.manifests;
    with_crds(manifests, "what the target installs").map_err(|error| error.hint("name the files or folders to check"))
}

fn with_crds(manifests: Vec<Manifest>, place: &str) -> Result<Vec<Manifest>, InputError> {
    if manifests.iter().any(|manifest| is_crd(&manifest.object)) {
        Ok(manifests)
    } else {
        Err(InputError::plain(format!("there is no CustomResourceDefinition in {place}")))
    }
}
