//! Python files with kopf handlers.

use std::path::PathBuf;

use super::sources::Sources;
use super::survey::{Survey, mentions, with_slashes};
use super::{Draft, TARGET, quoted};
use crate::yaml::{InputError, read_text};

pub(super) fn draft(survey: &Survey) -> Result<Option<Draft>, InputError> {
    let has_handlers = |file: &&PathBuf| {
        file.extension().is_some_and(|end| end == "py")
            && !mentions(file, &["test", "example", "doc/", "docs/"])
            && read_text(&survey.dir.join(file)).is_ok_and(|text| text.lines().any(|line| line.starts_with("@kopf.")))
    };
    let files: Vec<_> = survey.files.iter().filter(has_handlers).map(|file| quoted(&with_slashes(file))).collect();
    if files.is_empty() {
        return Ok(None);
    }
    let Sources { section, objects } = Sources::crds(survey, "save it as a YAML file in the project first")?;
    let target =
        format!("{section}controller:\n  command: [kopf, run, --all-namespaces, --standalone, {}]\n", files.join(", "));
    let manual_step = "activate the Python environment that has `kopf` and the operator's dependencies".to_owned();
    Ok(Some(Draft { layout: "kopf", files: vec![(TARGET.into(), target)], manual_steps: vec![manual_step], objects }))
}
