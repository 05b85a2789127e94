//! Runs kustomize and Helm.

use std::io::{self, Write};
use std::path::Path;
use std::process::Output;

use serde_json::Value;

use crate::caller;
use crate::yaml::{Manifest, parse_manifests};

/// Uses the first that there is: `kustomize` on the PATH, the one that kubebuilder puts in the project's `bin`, or
/// the one inside `kubectl`.
pub(crate) fn kustomize(dir: &Path) -> Result<Vec<Manifest>, String> {
    let absolute = std::path::absolute(dir).map_err(|error| error.to_string())?;
    let project =
        absolute.ancestors().find(|folder| ["PROJECT", "go.mod", ".git"].iter().any(|sign| folder.join(sign).exists()));
    let own = project.map(|project| (project.join("bin/kustomize"), "build"));
    let tools = [("kustomize".into(), "build")].into_iter().chain(own).chain([("kubectl".into(), "kustomize")]);
    for (program, verb) in tools {
        match caller::command(&program).args([verb, "--"]).arg(dir).output() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            output => return manifests("kustomize", dir, output),
        }
    }
    Err("`kustomize` could not be run; is it on the PATH? Nor is `kubectl`, and the project has no bin/kustomize"
        .into())
}

pub(crate) struct Chart<'a> {
    pub(crate) path: &'a Path,
    pub(crate) values: &'a Value,
    pub(crate) namespace: &'a str,
    pub(crate) release: &'a str,
}

impl Chart<'_> {
    pub(crate) fn render(&self, kube_version: Option<&str>) -> Result<Vec<Manifest>, String> {
        let unwritable = |error: io::Error| format!("the values could not be saved: {error}");
        let mut file = tempfile::NamedTempFile::new().map_err(unwritable)?;
        write!(file, "{}", self.values).map_err(unwritable)?;
        let mut helm = caller::command("helm");
        helm.args(["template", "--include-crds", "--skip-tests", &format!("--namespace={}", self.namespace)]);
        helm.args(kube_version.map(|version| format!("--kube-version={version}")));
        helm.arg("--values").arg(file.path()).arg("--").arg(self.release).arg(self.path);
        manifests("helm", self.path, helm.output())
    }
}

fn manifests(tool: &str, from: &Path, output: io::Result<Output>) -> Result<Vec<Manifest>, String> {
    let output = output.map_err(|error| format!("`{tool}` could not be run; is it on the PATH? ({error})"))?;
    if !output.status.success() {
        return Err(format!("`{tool}` failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
    }
    let manifests =
        parse_manifests(&from.join(format!("({tool} output)")), String::from_utf8_lossy(&output.stdout).into())
            .map_err(|error| error.to_string())?;
    if manifests.is_empty() { Err(format!("`{tool}` made no manifests of {}", from.display())) } else { Ok(manifests) }
}
