//! Reads from disk what a request names. Nothing that an earlier run read is used again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::error::RequestError;
use super::listener::Incoming;
use super::wire::Request;
use crate::caller;
use crate::digest::digest;
use crate::environment::Blueprint;
use crate::install::Bundle;
use crate::run::Job;
use crate::scenario;
use crate::suite::{Plan, imported};
use crate::target::Target;

/// How the names begin of the variables that choose the control plane's programs, and its way back to us.
const CHOOSE_CLUSTER: [&str; 3] = ["KUBEBUILDER_ASSETS", "TEST_ASSET_", "TOWTANK_CALLBACK_HOST"];

/// Takes on the client's folder and variables, and reads its target.
pub(super) fn blueprint(incoming: &Incoming) -> Result<Arc<Blueprint>, RequestError> {
    incoming.caller.adopt().map_err(RequestError::CurrentDir)?;
    let target = incoming.request.setup.load_target(&mut Vec::new())?;
    Ok(Arc::new(Blueprint { bundle: Bundle::load(&target)?, target }))
}

/// Reads only the files of the request's tests.
pub(super) fn jobs(request: &Request, target: &Target) -> Result<Vec<Job>, RequestError> {
    if request.tests.is_empty() {
        return Ok(Vec::new());
    }
    let dir = request.setup.suite_dir()?;
    let path_names = request.tests.iter().map(|test| test.name.split_once("::").map_or(&*test.name, |(path, _)| path));
    let (wanted, mut files): (HashSet<_>, _) = (path_names.collect(), scenario::discover(&dir).unwrap_or_default());
    files.retain(|(path_name, _)| wanted.contains(path_name.as_str()));
    let loaded = scenario::load_files(&files).into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut loaded = Vec::from_iter(loaded.into_iter().flatten());
    let known: HashSet<_> = loaded.iter().map(|scenario| scenario.name.clone()).collect();
    for path in imported::paths(request.tests.iter().map(|test| &test.name).filter(|name| !known.contains(*name))) {
        imported::add(&mut loaded, imported::tests(&path, target, &mut Vec::new())?, &mut Vec::new());
    }
    let by_name: HashMap<_, _> = loaded.iter().map(|scenario| (&scenario.name, scenario)).collect();
    let mut jobs = Vec::new();
    for test in &request.tests {
        let gone = || RequestError::NoSuchTest(test.name.clone());
        let scenario = *by_name.get(&test.name).ok_or_else(gone)?;
        let job = Plan::job(&dir, target, scenario.clone())?;
        let serial = job.serial || test.serial;
        jobs.push(Job { snapshot_mode: test.snapshot_mode, detailed: test.detailed, serial, ..job });
    }
    Ok(jobs)
}

/// Digests of all that an environment is built from, each under the words that say it has changed.
pub(super) struct Fingerprint([(&'static str, u64); 4]);

impl Fingerprint {
    pub(super) fn of(Blueprint { target, bundle, .. }: &Blueprint) -> Self {
        let mut choices = caller::variables();
        choices.retain(|(name, _)| CHOOSE_CLUSTER.iter().any(|start| name.to_string_lossy().starts_with(start)));
        choices.sort();
        let server_files = Vec::from_iter(target.cluster.files().map(|file| std::fs::read(file).ok()));
        // A `dir` can come from a variable, and so change while the file does not.
        let controllers = target.controllers.iter().map(|spec| target.dir_of(spec));
        let services = target.services.iter().filter_map(|spec| Some(spec.process()?.dir.as_path()));
        let dirs = Vec::from_iter(controllers.chain(services).map(|dir| dir.canonicalize().ok()));
        Self([
            ("the target has changed", digest((std::fs::read(&target.file).ok(), dirs))),
            ("another kind of cluster is asked for", digest((format!("{:?}", target.cluster), choices))),
            ("a file that `apiServerArgs` names has changed", digest(server_files)),
            ("the manifests have changed", digest(Vec::from_iter(bundle.objects()))),
        ])
    }

    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        self.0.iter().zip(&other.0).find(|(ours, theirs)| ours != theirs).map(|((what, _), _)| *what)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case::same("a", "a", None)]
    #[case::spelt_differently("b/../a", "./a", None)]
    #[case::controller_moved("b", "a", Some("the target has changed"))]
    #[case::service_moved("a", "b", Some("the target has changed"))]
    fn another_folder_is_another_target(
        #[case] controller: &str,
        #[case] service: &str,
        #[case] expected: Option<&str>,
    ) {
        let root = tempfile::tempdir().unwrap();
        for folder in ["a", "b"] {
            std::fs::create_dir(root.path().join(folder)).unwrap();
        }
        // The file is never written, so only the folders can differ.
        let fingerprint = |controller: &str, service: &str| {
            let text = json!({
                "controller": {"command": ["x"], "dir": controller},
                "services": {"db": {"command": ["y"], "dir": service}},
            });
            let target = Target::parse(&root.path().join("towtank.yaml"), text.to_string()).unwrap();
            Fingerprint::of(&Blueprint { target, bundle: Bundle::default() })
        };
        assert_eq!(fingerprint("a", "a").difference(&fingerprint(controller, service)), expected);
    }
}
