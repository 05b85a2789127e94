//! Reads what the target's `install` list names, through kustomize or helm where it asks for them.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::api::Object;
use crate::target::{InstallKind, InstallSource, Target};
use crate::yaml::{InputError, Manifest, parse_manifests, read_manifests};

/// The manifests to install.
#[derive(Debug, Default, Clone)]
pub(crate) struct Bundle {
    pub(crate) manifests: Vec<Manifest>,
    /// What was left out, and why.
    pub(crate) notes: Vec<String>,
}

impl Bundle {
    pub(crate) fn load(target: &Target) -> Result<Self, InputError> {
        let mut bundle = Self::default();
        for source in &target.install {
            for manifest in read(source)? {
                match reason_to_skip(&manifest.object, target) {
                    Some(reason) => {
                        bundle.notes.push(format!("{} is not installed: {reason}", manifest.object.title()))
                    }
                    None => bundle.manifests.push(manifest),
                }
            }
        }
        Ok(bundle)
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &Value> {
        self.manifests.iter().map(|manifest| &manifest.object)
    }
}

fn reason_to_skip(object: &Value, target: &Target) -> Option<&'static str> {
    let controller = target.controller.as_ref()?;
    let account = &object["spec"]["template"]["spec"]["serviceAccountName"];
    match (object.group(), object.kind()) {
        ("cert-manager.io", _) => Some("towtank issues the certificates"),
        ("apps", "Deployment") if controller.service_account.as_ref().is_none_or(|(_, name)| account == name) => {
            Some("the controller runs as a local process")
        }
        _ => None,
    }
}

fn read(source: &InstallSource) -> Result<Vec<Manifest>, InputError> {
    match &source.kind {
        InstallKind::Path(path) => read_manifests(path),
        InstallKind::Kustomize(dir) => render(source, dir, Command::new("kustomize").arg("build").arg(dir)),
        InstallKind::Helm { chart, values, namespace, release } => {
            let unwritable = |error: std::io::Error| {
                InputError::at(&source.location, format!("the values could not be saved: {error}"))
            };
            let mut file = tempfile::NamedTempFile::new().map_err(unwritable)?;
            write!(file, "{values}").map_err(unwritable)?;
            let namespace = namespace.as_deref().unwrap_or("default");
            let mut helm = Command::new("helm");
            helm.args(["template", "--include-crds", "--skip-tests", &format!("--namespace={namespace}"), "--values"]);
            helm.arg(file.path()).arg("--").arg(release.as_deref().unwrap_or("release")).arg(chart);
            let mut manifests = render(source, chart, &mut helm)?;
            into_release_namespace(&mut manifests, namespace, source);
            Ok(manifests)
        }
    }
}

/// `helm template` leaves to `helm install` both the release's namespace and putting objects in it.
fn into_release_namespace(manifests: &mut Vec<Manifest>, namespace: &str, source: &InstallSource) {
    for manifest in manifests.iter_mut().filter(|manifest| manifest.object.namespace().is_none()) {
        manifest.object["metadata"]["namespace"] = namespace.into();
    }
    let made =
        manifests.iter().any(|manifest| manifest.object.kind() == "Namespace" && manifest.object.name() == namespace);
    if namespace != "default" && !made {
        let object = serde_json::json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        manifests.push(Manifest { object, location: source.location.clone() });
    }
}

fn render(source: &InstallSource, from: &Path, command: &mut Command) -> Result<Vec<Manifest>, InputError> {
    let tool = command.get_program().to_string_lossy().into_owned();
    let fail = |cause: String| InputError::at(&source.location, cause);
    let output =
        command.output().map_err(|error| fail(format!("`{tool}` could not be run; is it on the PATH? ({error})")))?;
    if !output.status.success() {
        return Err(fail(format!("`{tool}` failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    let manifests =
        parse_manifests(&from.join(format!("({tool} output)")), String::from_utf8_lossy(&output.stdout).into())?;
    if manifests.is_empty() {
        Err(fail(format!("`{tool}` made no manifests of {}", from.display())))
    } else {
        Ok(manifests)
    }
}
