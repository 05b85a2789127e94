//! Finds what a project installs: a kustomization, a chart, or plain files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::quoted;
use super::survey::{Survey, is_whole_crd, mentions, with_slashes};
use crate::api::Object;
use crate::install::{Chart, kustomize};
use crate::yaml::{InputError, Manifest};

/// The kinds that an operator is deployed with. A file with any other is a sample or test data.
const DEPLOYED: [&str; 12] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "CustomResourceDefinition",
    "Deployment",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Role",
    "RoleBinding",
    "Service",
    "ServiceAccount",
    "ValidatingWebhookConfiguration",
];

pub(super) struct Sources {
    /// The `install` section of the target.
    pub(super) section: String,
    pub(super) objects: Vec<Value>,
}

impl Sources {
    fn none() -> Self {
        Self { section: "install:\n".to_owned(), objects: Vec::new() }
    }

    fn add(&mut self, item: &str, objects: impl IntoIterator<Item = Value>) {
        self.section += &format!("  - {item}\n");
        self.objects.extend(objects);
    }

    /// The project's kinds alone, where its files allow that. `hint` says how to generate them.
    pub(super) fn crds(survey: &Survey, hint: &str) -> Result<Self, InputError> {
        let mut sources = Self::none();
        if survey.crd_files().is_empty() {
            sources.add_chart(survey, is_whole_crd)?;
        }
        sources.with_other_crds(survey, hint)
    }

    /// Everything that the operator is deployed with.
    pub(super) fn deployment(survey: &Survey, hint: &str) -> Result<Self, InputError> {
        let mut sources = Self::none();
        let overlays = survey.files.iter().filter(|file| file.ends_with("config/default/kustomization.yaml"));
        if let Some(overlay) = nearest(overlays).and_then(Path::parent) {
            let folder = survey.dir.join(overlay);
            let manifests = kustomize(&folder).map_err(|cause| InputError::wrap_in_file(&folder, cause))?;
            sources.add(&format!("kustomize: {}", path(overlay)), objects(manifests));
        } else if !sources.add_files(survey) {
            sources.add_chart(survey, |object| object.kind() == "Deployment" || is_whole_crd(object))?;
        }
        sources.with_other_crds(survey, hint)
    }

    /// The files beside one with a Deployment, if they define that Deployment's account.
    fn add_files(&mut self, survey: &Survey) -> bool {
        let is_deployed = |objects: &[Value]| objects.iter().all(|object| DEPLOYED.contains(&object.kind()));
        let files = || survey.manifests.iter().filter(|(file, objects)| is_deployed(objects) && !is_sample(file));
        let deployments = files().filter(|(_, objects)| objects.iter().any(|object| object.kind() == "Deployment"));
        let Some(folder) = nearest(deployments.map(|(file, _)| file)).and_then(Path::parent) else { return false };
        let beside: Vec<_> = files().filter(|(file, _)| file.parent() == Some(folder)).collect();
        let has_account = beside.iter().flat_map(|(_, objects)| objects).any(|one| one.kind() == "ServiceAccount");
        for (file, objects) in beside.into_iter().filter(|_| has_account) {
            self.add(&path(file), objects.clone());
        }
        has_account
    }

    /// The first chart that makes a `wanted` object. Its templates mean nothing until Helm has rendered them.
    fn add_chart(&mut self, survey: &Survey, wanted: impl Fn(&Value) -> bool) -> Result<(), InputError> {
        let mut charts: Vec<_> = survey.charts().filter(|chart| !is_sample(chart)).collect();
        charts.sort_by_key(|chart| (!mentions(chart, &["operator"]), chart.components().count()));
        for chart in charts {
            let folder = survey.dir.join(chart);
            let rendered = Chart { path: &folder, values: &json!({}), namespace: "default", release: "release" };
            let manifests = rendered.render(None).map_err(|cause| InputError::wrap_in_file(&folder, cause))?;
            if manifests.iter().any(|manifest| wanted(&manifest.object)) {
                self.add(&format!("helm: {{chart: {}}}", path(chart)), objects(manifests));
                break;
            }
        }
        Ok(())
    }

    /// Adds the project's CRD files, unless CRDs are installed already.
    fn with_other_crds(mut self, survey: &Survey, hint: &str) -> Result<Self, InputError> {
        if !self.objects.iter().any(is_whole_crd) {
            survey.crd_files().into_iter().for_each(|(file, objects)| self.add(&path(file), objects.clone()));
        }
        let none = || InputError::in_file(&survey.dir, "holds no CustomResourceDefinition in a YAML file").hint(hint);
        if self.objects.iter().any(is_whole_crd) { Ok(self) } else { Err(none()) }
    }
}

fn is_sample(file: &Path) -> bool {
    mentions(file, &["test", "example", "sample", "hack/", "doc/", "docs/"])
}

fn nearest<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Option<&'a Path> {
    files.min_by_key(|file| (is_sample(file), file.components().count())).map(PathBuf::as_path)
}

fn path(path: &Path) -> String {
    if path.as_os_str().is_empty() { "\".\"".to_owned() } else { quoted(&with_slashes(path)) }
}

fn objects(manifests: Vec<Manifest>) -> impl Iterator<Item = Value> {
    manifests.into_iter().map(|manifest| manifest.object)
}
