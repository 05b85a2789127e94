//! Decides which tests a set of changed files affects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::real;
use crate::run::Job;
use crate::suite::Plan;
use crate::target::{InstallKind, Target};

/// Each test as it was loaded, with its fixtures and views in place.
pub(super) struct LoadedTests(BTreeMap<String, Value>);

impl LoadedTests {
    pub(super) fn of(plan: &Plan) -> Self {
        Self(plan.jobs.iter().map(|job| (job.scenario.name.clone(), job.scenario.standalone())).collect())
    }

    /// The tests of `plan`, which `self` was made from, that have to run again.
    pub(super) fn affected(&self, before: &Self, changed: &BTreeSet<PathBuf>, plan: &Plan) -> Vec<String> {
        let (dir, installed) = (real(&plan.dir), Vec::from_iter(installed(&plan.target)));
        let (scenarios, snapshots) = (dir.join("scenarios"), dir.join("snapshots"));
        let concerns_all = |path: &PathBuf| {
            !(path.starts_with(&scenarios) || path.starts_with(&snapshots))
                || installed.iter().any(|source| path.starts_with(source))
        };
        let all = changed.iter().any(concerns_all);
        let support = changed.iter().any(|path| path.strip_prefix(&scenarios).is_ok_and(is_support));
        let is_affected = |job: &&Job| {
            let (scenario, own_snapshots) = (&job.scenario, job.scenario.snapshot_dir(&dir));
            // Nothing tells which files a program reads.
            let runs_programs = scenario.steps.iter().any(|step| step.outline().action.runs_program());
            all || self.0.get(&scenario.name) != before.0.get(&scenario.name)
                || changed.contains(&real(&scenario.file))
                || changed.iter().any(|path| path.parent() == Some(&own_snapshots))
                || (support && runs_programs)
        };
        plan.jobs.iter().filter(is_affected).map(|job| job.scenario.name.clone()).collect()
    }
}

/// Whether a file under `scenarios/` is something other than a scenario.
fn is_support(path: &Path) -> bool {
    path.iter().any(|part| part == "fixtures") || !path.extension().is_some_and(|end| end == "yaml" || end == "yml")
}

/// The files and folders that the target installs from.
pub(super) fn installed(target: &Target) -> impl Iterator<Item = PathBuf> {
    let values = target.install.iter().filter_map(|source| source.values_file.as_deref().map(real));
    let manifests = target.install.iter().filter_map(|source| match &source.kind {
        InstallKind::Path(path)
        | InstallKind::Kustomize(path)
        | InstallKind::Olm(path)
        | InstallKind::Helm { chart: path, .. } => Some(real(path)),
        InstallKind::CertManager => None,
    });
    manifests.chain(values)
}
