//! The files of one bundle.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::MARKER;
use crate::cluster::version_to_repeat;
use crate::environment::Rig;
use crate::install::Bundle;
use crate::report::{self, Rerun, shell_word};
use crate::run::{Job, TestResult};
use crate::scenario::{Action, Scenario, file_text};
use crate::target::{Backend, Target};
use crate::yaml::to_yaml;

pub(super) const TIMELINE: &str = "timeline.json";
const INSTALL: &str = "install.json";
const LOG_LINES: usize = 2000;

/// One object a line: CRDs are large, and this is the cheapest form to write.
pub(super) fn install(bundle: &Bundle) -> String {
    let objects: Vec<_> = bundle.objects().map(Value::to_string).collect();
    format!("{{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n{}\n]}}\n", objects.join(",\n"))
}

pub(super) fn write(
    dir: &Path,
    install: &str,
    rig: &Rig,
    asked: &Target,
    job: &Job,
    result: &TestResult,
) -> io::Result<()> {
    let save = |name: &str, text: &str| fs::write(with_folders(dir.join(name))?, text);
    let scenario = &job.scenario;
    let facts = json!({
        "format": 1,
        "towtank": env!("CARGO_PKG_VERSION"),
        "kubernetes": rig.version,
        "backend": rig.cluster.backend().to_string(),
        "settings": job.settings,
        "test": result.name,
        "namespace": result.namespace,
        "steps": result.steps,
        "failure": result.failure,
        "events": result.events,
    });
    save(MARKER, &format!("{facts:#}\n"))?;
    copy_exec_files(scenario, dir)?;
    scenario.copy_snapshots(&job.snapshot_dir, &scenario.snapshot_dir(dir))?;
    save(&format!("scenarios/{}.yaml", scenario.path_name), &file_text(&scenario.standalone()))?;
    save("towtank.yaml", &to_yaml(&target(rig, asked)))?;
    if !rig.blueprint.bundle.manifests.is_empty() {
        save(INSTALL, install)?;
    }
    let mut log = rig.controllers().map(|all| all.log_tail(LOG_LINES, |log| log)).unwrap_or_default();
    rig.ledger.hide_secrets([&mut log]);
    save("controller.log", &log)?;
    save("objects.yaml", &to_yaml(&json!({"apiVersion": "v1", "kind": "List", "items": result.objects})))?;
    save(TIMELINE, &format!("{:#}\n", json!(result.timeline)))?;
    save("README.txt", &read_me(rig, asked, result))
}

fn with_folders(file: PathBuf) -> io::Result<PathBuf> {
    file.parent().map_or(Ok(()), fs::create_dir_all).map(|()| file)
}

/// The target with every override in place. It never names an existing cluster, which the reader has not chosen.
fn target(rig: &Rig, target: &Target) -> Value {
    let spec = &target.cluster;
    let mut file = json!({"timeout": humantime::format_duration(target.timeout).to_string()});
    if spec.backend != Backend::Existing {
        let mut cluster = target.written["cluster"].as_object().cloned().unwrap_or_default();
        cluster.remove("context");
        cluster.insert("backend".into(), spec.backend.to_string().into());
        cluster.insert("version".into(), version_to_repeat(spec.version.as_deref(), &rig.version).into());
        cluster.extend(spec.image.as_deref().map(|image| ("image".into(), image.into())));
        file["cluster"] = cluster.into();
    }
    if !rig.blueprint.bundle.manifests.is_empty() {
        file["install"] = json!([INSTALL]);
    }
    if let Some((namespace, _)) = &target.namespace {
        file["namespace"] = namespace.as_str().into();
    }
    if !target.settings.is_empty() {
        file["settings"] = json!(target.settings);
    }
    if let Some(controller) = target.written.get("controller") {
        file["controller"] = controller.clone();
        file["controller"]["dir"] = target.dir.to_string_lossy().into();
    }
    for (name, spec) in target.controllers.iter().filter_map(|spec| Some((spec.name.as_ref()?, spec))) {
        file["controllers"][name] = target.written["controllers"][name].clone();
        file["controllers"][name]["dir"] = target.dir_of(spec).to_string_lossy().into();
    }
    for service in &target.services {
        file["services"][&service.name] = target.written["services"][&service.name].clone();
        if let Some(process) = service.process() {
            file["services"][&service.name]["dir"] = process.dir.to_string_lossy().into();
        }
    }
    file
}

/// A program may read any file. Those that it most likely does are copied: the suite's files that its command line
/// names, and the `fixtures` folder and the other files beside the scenario.
fn copy_exec_files(scenario: &Scenario, dir: &Path) -> io::Result<()> {
    let folder = Path::new("scenarios").join(&scenario.path_name).with_file_name("");
    for step in &scenario.steps {
        let Action::Exec(exec) = &step.outline().action else { continue };
        let parts =
            exec.command.iter().flat_map(|word| word.split(|c: char| c.is_whitespace() || "='\";<".contains(c)));
        let beside: Vec<_> =
            fs::read_dir(&exec.dir)?.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        for word in parts.chain(exec.command.iter().chain(&beside).map(String::as_str)) {
            let Some(place) = inside_suite(&folder.join(word)) else { continue };
            let (source, is_fixture) = (exec.dir.join(word), place.iter().any(|part| part == "fixtures"));
            let is_scenario = place.starts_with("scenarios") && place.extension().is_some_and(is_yaml);
            if !is_fixture && (is_scenario || !source.is_file()) {
                continue;
            }
            for file in WalkDir::new(&source).follow_links(true).into_iter().flatten() {
                let copy: PathBuf =
                    dir.join(&place).iter().chain(file.path().strip_prefix(&source).into_iter().flatten()).collect();
                if file.file_type().is_file() && !copy.exists() {
                    fs::copy(file.path(), with_folders(copy)?)?;
                }
            }
        }
    }
    Ok(())
}

fn is_yaml(extension: &OsStr) -> bool {
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

/// The path without `..`, unless it leaves the folder that it is relative to.
fn inside_suite(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |mut inside, part| match part {
        Component::Normal(name) => Some(inside.join(name)),
        Component::CurDir => Some(inside),
        Component::ParentDir => inside.pop().then_some(inside),
        Component::RootDir | Component::Prefix(_) => None,
    })
}

fn read_me(rig: &Rig, target: &Target, result: &TestResult) -> String {
    let settings = target.settings.iter();
    let flags: String =
        settings.map(|(name, value)| format!(" --set {}", shell_word(&format!("{name}={value}")))).collect();
    format!(
        "This folder is a towtank suite that replays one failure. From a checkout of the operator:\n\n  \
         towtank run --suite THIS_FOLDER\n\n\
         Or with that checkout's own manifests and command:\n\n  \
         towtank run --suite THIS_FOLDER --target towtank.yaml{flags}\n\n\
         It ran on Kubernetes {}, with towtank {}.\n\n{}\n",
        rig.version,
        env!("CARGO_PKG_VERSION"),
        report::failure(result, &Rerun::None).unwrap_or_default(),
    )
}
