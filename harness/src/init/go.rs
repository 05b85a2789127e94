//! A Go module: one that kubebuilder or operator-sdk scaffolded, or any other with a manager.

use std::path::{Path, PathBuf};

use super::controller::{Program, section};
use super::sources::Sources;
use super::survey::{Survey, mentions, with_slashes};
use super::{Draft, TARGET, quoted};
use crate::yaml::{InputError, read_text};

/// The flags of a scaffolded manager whose defaults are fixed ports, with values that cannot collide.
const PORT_FLAGS: [(&str, &str); 6] = [
    ("metrics-bind-address", "127.0.0.1:${{ ports.metrics }}"),
    // towtank reads the metrics over plain HTTP, to know when the queues are empty.
    ("metrics-secure", "false"),
    ("health-probe-bind-address", "127.0.0.1:${{ ports.health }}"),
    ("metrics-addr", "127.0.0.1:${{ ports.metrics }}"),
    ("health-addr", "127.0.0.1:${{ ports.health }}"),
    ("webhook-port", "${{ webhook.port }}"),
];

/// controller-runtime recovers from a panic in a reconcile, so only the log shows one.
const ON_PANIC: &str = "  failOnLog: [Observed a panic]\n";

pub(super) fn draft(survey: &Survey) -> Result<Draft, InputError> {
    let sources = Sources::deployment(survey, "generate it first, as with `make manifests` or controller-gen")?;
    let folder = main_package(survey).ok_or_else(|| InputError::in_file(&survey.dir, "holds no `package main`"))?;
    let main: String = source_files(survey).filter(|file| file.parent() == Some(&folder)).map(read(survey)).collect();
    let package = match with_slashes(&folder) {
        root if root.is_empty() => ".".to_owned(),
        inner => format!("./{inner}"),
    };
    let program = Program {
        build: format!("[go, build, -o, bin/manager, {}]", quoted(&package)),
        command: vec!["bin/manager".to_owned()],
        flags: PORT_FLAGS.into_iter().filter(|(name, _)| main.contains(&format!("\"{name}\""))).collect(),
        expects_pod: source_files(survey).map(read(survey)).any(|text| {
            ["InClusterConfig()", "kubernetes.io/serviceaccount"].iter().any(|sign| text.contains(sign))
                || text.lines().any(|line| line.split_whitespace().eq(["LeaderElection:", "true,"]))
        }),
    };
    let (controller, mut manual_steps) = section(&program, &sources.objects);
    manual_steps
        .push("`go test ./test/scenarios` runs each scenario as a subtest, with towtank on the PATH".to_owned());
    Ok(Draft {
        layout: if survey.dir.join("PROJECT").is_file() { "kubebuilder" } else { "Go" },
        files: vec![
            (TARGET.into(), format!("{}{controller}{ON_PANIC}", sources.section)),
            ("test/scenarios/scenarios_test.go".into(), include_str!("scenarios_test.go").to_owned()),
        ],
        manual_steps,
        objects: sources.objects,
    })
}

fn source_files(survey: &Survey) -> impl Iterator<Item = &PathBuf> {
    let is_source = |name: &str| name.ends_with(".go") && !name.ends_with("_test.go");
    survey.files.iter().filter(move |file| is_source(&file.to_string_lossy()))
}

fn read(survey: &Survey) -> impl Fn(&PathBuf) -> String {
    |file| read_text(&survey.dir.join(file)).unwrap_or_default()
}

/// The folder of the program that is most likely the operator.
fn main_package(survey: &Survey) -> Option<PathBuf> {
    let is_scaffolded = |file: &Path| file == Path::new("cmd/main.go") || file == Path::new("main.go");
    let programs = source_files(survey).map(|file| (file, read(survey)(file)));
    let programs = programs.filter(|(file, text)| is_scaffolded(file) || text.contains("\nfunc main()"));
    let unlikeliness = |(file, text): &(&PathBuf, String)| {
        let is_tool = mentions(file, &["hack/", "tools/", "test/", "example"]);
        let is_named = is_scaffolded(file) || mentions(file, &["operator", "controller", "manager"]);
        (
            is_tool,
            !text.contains("NewManager("),
            !is_named,
            *file != Path::new("cmd/main.go"),
            file.components().count(),
        )
    };
    Some(programs.min_by_key(unlikeliness)?.0.parent()?.to_owned())
}
