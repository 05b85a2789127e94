//! A cargo package or workspace that depends on `kube`.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::sources::Sources;
use super::survey::Survey;
use super::{Draft, TARGET, quoted};
use crate::api::Object;
use crate::yaml::InputError;

pub(super) fn draft(survey: &Survey) -> Result<Option<Draft>, InputError> {
    let manifest = survey.dir.join("Cargo.toml");
    let metadata = metadata(&survey.dir).map_err(|cause| InputError::wrap_in_file(&manifest, cause))?;
    let root = survey.dir.canonicalize().map_err(|error| InputError::wrap_in_file(&survey.dir, error))?;
    let depends_on =
        |package: &Value, name: &str| package["dependencies"].items().iter().any(|one| one["name"] == name);
    let mut programs = Vec::new();
    for package in metadata["packages"].items().iter().filter(|package| depends_on(package, "kube")) {
        let folder = package["manifest_path"].as_str().and_then(|path| Path::new(path).parent()?.canonicalize().ok());
        let Some(folder) = folder.and_then(|folder| Some(folder.strip_prefix(&root).ok()?.to_owned())) else {
            continue;
        };
        let binaries = package["targets"].items().iter().filter(|target| target["kind"][0] == "bin");
        programs.extend(binaries.filter_map(|target| Some((target["name"].as_str()?, package, folder.clone()))));
    }
    let unlikeliness = |(name, package, _): &(&str, &Value, PathBuf)| {
        let telling = name.contains("operator") || name.contains("controller");
        (name.contains("crd"), package["default_run"] != *name, !telling, package["name"] != *name)
    };
    let Some((program, package, folder)) = programs.into_iter().min_by_key(unlikeliness) else { return Ok(None) };

    let choice = if folder.as_os_str().is_empty() { "" } else { " --workspace," };
    let Sources { section, objects } =
        Sources::crds(survey, "generate it first, as with `cargo run --bin crdgen > crd.yaml`")?;
    let target = format!(
        "\
{section}controller:
  build: [cargo, build,{choice} --bin, {}]
  command:
    - ${{{{ build.executable }}}}
  env: {{RUST_LOG: info}}
  # To run it under the roles that it ships with, install them and name their account:
  # serviceAccount: NAMESPACE/NAME
",
        quoted(program),
    );
    let up = vec![".."; folder.components().count()].join("/");
    let suite = if up.is_empty() { up } else { format!("{up:?}") };
    let entry = format!(
        "//! Runs each scenario as a test.\n\nfn main() -> std::process::ExitCode {{\n    towtank::suite!({suite}).run()\n}}\n"
    );
    let is_declared = package["targets"].items().iter().any(|target| target["name"] == "scenarios");
    let manual_step = format!(
        "`cargo test` needs towtank among the dev-dependencies of {}, and there too:\n\n  \
         [[test]]\n  name = \"scenarios\"\n  harness = false\n",
        folder.join("Cargo.toml").display()
    );
    Ok(Some(Draft {
        layout: "kube-rs",
        files: vec![(TARGET.into(), target), (folder.join("tests/scenarios.rs"), entry)],
        manual_steps: Vec::from_iter((!is_declared || !depends_on(package, "towtank")).then_some(manual_step)),
        objects,
    }))
}

#[derive(Debug, thiserror::Error)]
enum MetadataError {
    #[error("`cargo` could not be run; is it on the PATH? ({0})")]
    NotRun(#[source] io::Error),
    #[error("`cargo metadata` failed: {}", stderr.trim())]
    Failed { stderr: String },
    #[error("`cargo metadata` was not understood: {0}")]
    Output(#[source] serde_json::Error),
}

fn metadata(dir: &Path) -> Result<Value, MetadataError> {
    let mut cargo = crate::caller::command("cargo");
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(dir);
    let output = cargo.output().map_err(MetadataError::NotRun)?;
    if !output.status.success() {
        return Err(MetadataError::Failed { stderr: String::from_utf8_lossy(&output.stderr).into() });
    }
    serde_json::from_slice(&output.stdout).map_err(MetadataError::Output)
}
