//! Drafts a target, a first scenario and a test entry for an existing operator project.

mod controller;
mod go;
mod java;
mod kopf;
mod kube_rs;
mod pod;
mod sample;
mod sources;
mod survey;

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::target::no_virtual_clock;
use crate::yaml::{InputError, Template, to_yaml};
use sample::Sample;
use survey::Survey;

const TARGET: &str = "towtank.yaml";

/// What `init` would write.
pub(crate) struct Draft {
    /// The kind of project, for the reader.
    pub(crate) layout: &'static str,
    /// By path inside the project.
    pub(crate) files: Vec<(PathBuf, String)>,
    /// What is left for the user to do before the first run.
    pub(crate) manual_steps: Vec<String>,
    /// What its target installs.
    objects: Vec<Value>,
}

impl Draft {
    pub(crate) fn of(dir: &Path) -> Result<Self, InputError> {
        let survey = Survey::of(dir)?;
        let unknown = || {
            InputError::in_file(dir, "is not a Go, Java, kube-rs or kopf project")
                .hint("run this beside its go.mod, pom.xml, Cargo.toml or Python files, or write towtank.yaml by hand")
        };
        let has = |file: &str| dir.join(file).is_file();
        let mut draft = if has("PROJECT") {
            go::draft(&survey)?
        } else if let Some(draft) = if has("Cargo.toml") { kube_rs::draft(&survey)? } else { kopf::draft(&survey)? } {
            draft
        } else if has("go.mod") {
            go::draft(&survey)?
        } else if has("pom.xml") {
            java::draft(&survey)?
        } else {
            return Err(unknown());
        };
        for (_, text) in
            draft.files.iter_mut().filter(|(path, _)| path == Path::new(TARGET) && no_virtual_clock().is_none())
        {
            *text = text.replacen("\ncontroller:\n", "\ncontroller:\n  clock: virtual\n", 1);
        }
        let sample = Sample::choose(&survey, &draft.objects)?;
        draft.files.extend(sample.files());
        draft.manual_steps.extend(sample.manual_step());
        Ok(draft)
    }
}

/// Writes a file unless there is one already, and tells whether it did.
pub(crate) fn create(path: &Path, text: &str) -> Result<bool, InputError> {
    let failed = |error: io::Error| InputError::unwritable(path, error);
    path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
    match OpenOptions::new().write(true).create_new(true).open(path) {
        Ok(mut file) => file.write_all(text.as_bytes()).map(|()| true).map_err(failed),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(failed(error)),
    }
}

/// The text as a YAML string that is safe anywhere, and that holds no reference.
fn quoted(text: &str) -> String {
    let value = Value::from(Template::escape(text));
    let is_plain =
        text.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c)) && to_yaml(&value).trim() == text;
    if is_plain { text.to_owned() } else { value.to_string() }
}
