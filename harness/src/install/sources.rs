//! Reads what the target's `install` list names, through kustomize or helm where it asks for them.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use walkdir::WalkDir;

use super::{ApiService, Chart, cert_manager, is_crd, kustomize, olm};
use crate::api::Object;
use crate::digest::digest;
use crate::target::{ControllerSpec, InstallKind, InstallSource, Target};
use crate::yaml::{InputError, Location, Manifest, read_manifests};

const CHART_SOURCES: [&str; 5] = ["yaml", "yml", "json", "tpl", "tgz"];

/// The manifests to install.
#[derive(Debug, Default, Clone)]
pub(crate) struct Bundle {
    pub(crate) manifests: Vec<Manifest>,
    /// What was left out, and why.
    pub(crate) notes: Vec<String>,
    /// For each item of `install`.
    digests: Vec<Digests>,
}

#[derive(Debug, Clone)]
struct Digests {
    chart: Option<u64>,
    values: u64,
    objects: u64,
}

impl Bundle {
    pub(crate) fn load(target: &Target) -> Result<Self, InputError> {
        let (mut all, mut bundle) = (Vec::new(), Self::default());
        for source in &target.install {
            let (chart, manifests) = (chart_digest(source), read(source, target)?);
            bundle.digests.push(Digests { chart, values: values_digest(source), objects: objects_digest(&manifests) });
            all.extend(manifests);
        }
        let reasons: Vec<_> = all.iter().map(|manifest| reason_to_skip(&manifest.object, &all, target)).collect();
        for (manifest, reason) in all.into_iter().zip(reasons) {
            match reason {
                Some(reason) => bundle.notes.push(format!("{} is not installed: {reason}", manifest.object.title())),
                None => bundle.manifests.push(manifest),
            }
        }
        bundle.add_missing_namespaces(target);
        Ok(bundle)
    }

    /// `helm install --create-namespace`, OLM and many a README leave these to the user.
    fn add_missing_namespaces(&mut self, target: &Target) {
        let of_manifests = self.manifests.iter().flat_map(|Manifest { object, location }| {
            let behind = ApiService::of(object).and_then(|api| api.service["namespace"].as_str().map(str::to_owned));
            object.namespace().map(str::to_owned).into_iter().chain(behind).map(|name| (name, location.clone()))
        });
        let needed: BTreeMap<String, Location> = of_manifests.chain(target.namespace.clone()).collect();
        for (name, location) in needed {
            let is_there = matches!(&*name, "default" | "kube-system" | "kube-public" | "kube-node-lease")
                || self.objects().any(|object| object.kind() == "Namespace" && object.name() == name);
            let object = serde_json::json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
            self.manifests.extend((!is_there).then_some(Manifest { object, location }));
        }
    }

    /// Reads the manifests again. A chart with the same files is passed over: it may render differently each time.
    pub(crate) fn check_unchanged(&self, target: &Target) -> Result<(), InputError> {
        for (source, before) in target.install.iter().zip(&self.digests) {
            let is_same_chart = before.chart.is_some() && before.chart == chart_digest(source);
            if before.values != values_digest(source)
                || (!is_same_chart && objects_digest(&read(source, target)?) != before.objects)
            {
                let error = InputError::at(&source.location, "these manifests changed while the controller was built");
                return Err(error.hint("generate them before the run, and not in `build`; or just run again"));
            }
        }
        Ok(())
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &Value> {
        self.manifests.iter().map(|manifest| &manifest.object)
    }
}

fn objects_digest(manifests: &[Manifest]) -> u64 {
    digest(Vec::from_iter(manifests.iter().map(|manifest| &manifest.object)))
}

fn values_digest(source: &InstallSource) -> u64 {
    digest(source.values_file.as_ref().map(|file| std::fs::read(file).ok()))
}

/// Of the files of a chart that manifests are made from. A program that is built into its folder is not among them.
fn chart_digest(source: &InstallSource) -> Option<u64> {
    let InstallKind::Helm { chart, .. } = &source.kind else { return None };
    let entries = WalkDir::new(chart).follow_links(true).sort_by_file_name().into_iter().flatten();
    let is_source = |path: &Path| path.extension().is_some_and(|end| CHART_SOURCES.iter().any(|known| end == *known));
    let files = entries.filter(|entry| entry.file_type().is_file() && is_source(entry.path()));
    Some(digest(Vec::from_iter(files.map(|file| digest((file.path(), std::fs::read(file.path()).ok()))))))
}

fn reason_to_skip(object: &Value, all: &[Manifest], target: &Target) -> Option<&'static str> {
    let hooks = object["metadata"]["annotations"]["helm.sh/hook"].as_str();
    if hooks.is_some_and(|hooks| !hooks.contains("install")) {
        return Some("it is a helm hook that an install does not run");
    }
    target.controllers.first()?;
    let account = object["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default");
    let is_defined = || all.iter().any(|one| is_crd(&one.object) && one.object["spec"]["group"] == object.group());
    let runs_it = |spec: &ControllerSpec| spec.service_account.as_ref().is_none_or(|(_, name)| account == name);
    match (object.group(), object.kind()) {
        ("cert-manager.io", _) => Some("towtank issues the certificates"),
        ("monitoring.coreos.com", _) if !is_defined() => Some("no Prometheus runs here"),
        ("apps", "Deployment") if target.controllers.iter().any(runs_it) => {
            Some("the controller runs as a local process")
        }
        _ => None,
    }
}

fn read(source: &InstallSource, target: &Target) -> Result<Vec<Manifest>, InputError> {
    let fail = |cause| InputError::wrap_at(&source.location, cause);
    match &source.kind {
        InstallKind::Path(path) => read_manifests(path),
        InstallKind::Kustomize(dir) => kustomize(dir).map_err(fail),
        InstallKind::Olm(folder) => olm::read(folder, target.namespace.as_ref().map(|(name, _)| name.as_str())),
        InstallKind::CertManager => cert_manager::crds(&source.location),
        InstallKind::Helm { chart, values, namespace, release } => {
            let (namespace, release) =
                (namespace.as_deref().unwrap_or("default"), release.as_deref().unwrap_or("release"));
            let chart = Chart { path: chart, values, namespace, release };
            let mut manifests = chart.render(target.cluster.version.as_deref()).map_err(fail)?;
            // `helm template` leaves this to `helm install`.
            for manifest in manifests.iter_mut().filter(|manifest| manifest.object.namespace().is_none()) {
                manifest.object["metadata"]["namespace"] = namespace.into();
            }
            Ok(manifests)
        }
    }
}
