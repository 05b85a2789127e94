//! Runs kustomize and Helm.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Output;

use serde_json::Value;

use crate::caller;
use crate::yaml::{InputError, Manifest, parse_manifests};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    #[error("{0}")]
    Folder(#[source] io::Error),
    #[error("`kustomize` could not be run; is it on the PATH? Nor is `kubectl`, and the project has no bin/kustomize")]
    NoKustomize,
    #[error("the values could not be saved: {0}")]
    Values(#[source] io::Error),
    #[error("`{tool}` could not be run; is it on the PATH? ({source})")]
    NotRun { tool: &'static str, source: io::Error },
    #[error("`{tool}` failed: {}", stderr.trim())]
    Failed { tool: &'static str, stderr: String },
    #[error("{0}")]
    Output(#[source] InputError),
    #[error("`{tool}` made no manifests of {}", from.display())]
    Empty { tool: &'static str, from: PathBuf },
}

/// Uses the first that there is: `kustomize` on the PATH, the one that kubebuilder puts in the project's `bin`, or
/// the one inside `kubectl`.
pub(crate) fn kustomize(dir: &Path) -> Result<Vec<Manifest>, ToolError> {
    let absolute = std::path::absolute(dir).map_err(ToolError::Folder)?;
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
    Err(ToolError::NoKustomize)
}

pub(crate) struct Chart<'a> {
    pub(crate) path: &'a Path,
    pub(crate) values: &'a Value,
    pub(crate) namespace: &'a str,
    pub(crate) release: &'a str,
}

impl Chart<'_> {
    pub(crate) fn render(&self, kube_version: Option<&str>) -> Result<Vec<Manifest>, ToolError> {
        let mut file = tempfile::NamedTempFile::new().map_err(ToolError::Values)?;
        write!(file, "{}", self.values).map_err(ToolError::Values)?;
        let mut helm = caller::command("helm");
        helm.args(["template", "--include-crds", "--skip-tests", &format!("--namespace={}", self.namespace)]);
        helm.args(kube_version.map(|version| format!("--kube-version={version}")));
        helm.arg("--values").arg(file.path()).arg("--").arg(self.release).arg(self.path);
        manifests("helm", self.path, helm.output())
    }
}

fn manifests(tool: &'static str, from: &Path, output: io::Result<Output>) -> Result<Vec<Manifest>, ToolError> {
    let output = output.map_err(|source| ToolError::NotRun { tool, source })?;
    if !output.status.success() {
        return Err(ToolError::Failed { tool, stderr: String::from_utf8_lossy(&output.stderr).into() });
    }
    let manifests =
        parse_manifests(&from.join(format!("({tool} output)")), String::from_utf8_lossy(&output.stdout).into())
            .map_err(ToolError::Output)?;
    if manifests.is_empty() { Err(ToolError::Empty { tool, from: from.to_owned() }) } else { Ok(manifests) }
}
