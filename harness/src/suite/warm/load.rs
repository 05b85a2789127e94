//! Reads from disk what a request names. Nothing that an earlier run read is used again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::door::Visit;
use super::wire::Request;
use crate::caller;
use crate::environment::Blueprint;
use crate::install::Bundle;
use crate::run::Job;
use crate::scenario;
use crate::suite::Plan;
use crate::target::Target;
use crate::yaml::InputError;

/// How the names begin of the variables that choose the control plane's programs.
const CHOOSE_PROGRAMS: [&str; 2] = ["KUBEBUILDER_ASSETS", "TEST_ASSET_"];

/// Takes on the client's folder and variables, and reads its target.
pub(super) fn blueprint(visit: &Visit) -> Result<Arc<Blueprint>, InputError> {
    visit
        .caller
        .adopt()
        .map_err(|error| InputError::plain(format!("the current folder cannot be entered: {error}")))?;
    let target = visit.request.setup.load_target(&mut Vec::new())?;
    Ok(Arc::new(Blueprint { bundle: Bundle::load(&target)?, target }))
}

/// Reads only the files of the request's tests.
pub(super) fn jobs(request: &Request, target: &Target) -> Result<Vec<Job>, InputError> {
    if request.tests.is_empty() {
        return Ok(Vec::new());
    }
    let dir = request.setup.suite_dir()?;
    let (files, mut loaded): (HashMap<_, _>, _) = (scenario::discover(&dir)?.into_iter().collect(), HashMap::new());
    let mut jobs = Vec::new();
    for test in &request.tests {
        let gone = || InputError::plain(format!("the suite no longer has the test `{}`", test.name));
        let path_name = test.name.split_once("::").map_or(test.name.as_str(), |(path_name, _)| path_name);
        let cases = match loaded.entry(path_name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(scenario::load_file(files.get(path_name).ok_or_else(gone)?, path_name)?),
        };
        let scenario = cases.iter().find(|scenario| scenario.name == test.name).ok_or_else(gone)?;
        let job = Plan::job(&dir, target, scenario.clone())?;
        jobs.push(Job { snapshot_mode: test.snapshot_mode, detailed: test.detailed, ..job });
    }
    Ok(jobs)
}

/// Digests of all that an environment is built from, each under the words that say it has changed.
pub(super) struct Origin([(&'static str, u64); 3]);

impl Origin {
    pub(super) fn of(Blueprint { target, bundle, .. }: &Blueprint) -> Self {
        let mut programs = caller::variables();
        programs.retain(|(name, _)| CHOOSE_PROGRAMS.iter().any(|start| name.to_string_lossy().starts_with(start)));
        programs.sort();
        Self([
            ("the target has changed", digest(std::fs::read(&target.file).ok())),
            ("another kind of cluster is asked for", digest((format!("{:?}", target.cluster), programs))),
            ("the manifests have changed", digest(Vec::from_iter(bundle.objects()))),
        ])
    }

    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        self.0.iter().zip(&other.0).find(|(ours, theirs)| ours != theirs).map(|((what, _), _)| *what)
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
