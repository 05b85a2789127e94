//! Makes up the target, files and variables that a YAML block of the manual names and does not show.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{ROOT, Run, TempSuite};

const MANIFEST: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: stand-in}}";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

static SERVICE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:calls: |services\.)([\w-]+)[^\w/-]"));
static SETTING: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^settings:\s+\{?(\w+):"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"\{\{ env\.(\w+)"));
static MISSING: LazyLock<Regex> = LazyLock::new(|| regex(r"`([^`]+)` does not exist.*\n(.*)"));

fn names<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    regex.captures_iter(text).map(|found| found.extract::<1>().1[0])
}

/// A target that allows every kind of step.
pub fn target_for(scenario: &str) -> Value {
    // Field paths are checked for the reference operator's kinds. Its other CRDs would only cost time.
    let crds =
        std::fs::read_dir(Path::new(ROOT).join("operator/config/crds")).unwrap().map(|file| file.unwrap().path());
    let is_named = |file: &Path| {
        let plural = file.file_stem().unwrap().to_str().unwrap().rsplit('_').next().unwrap();
        scenario.contains(plural.trim_end_matches('s'))
    };
    json!({
        "cluster": {"workloads": "simulated"},
        "install": Vec::from_iter(crds.filter(|file| is_named(file))),
        "controller": {"command": ["x", "${{ ports.metrics }}"], "clock": "virtual-or-skip"},
        "services": Value::from_iter(names(&SERVICE, scenario).map(|name| (name, json!({"stub": "https"})))),
        "settings": Value::from_iter(names(&SETTING, scenario).map(|name| (name, "x"))),
    })
}

/// Runs `subcommand` again and again, each time with one more of the files that towtank misses.
pub fn run(suite: &TempSuite, subcommand: &str, block: &str) -> Result<(), String> {
    loop {
        let variables = names(&VARIABLE, block).map(|name| (name, suite.path()));
        let run = Run::of(suite.command().arg(subcommand).envs(variables));
        if run.code == Some(0) {
            return Ok(());
        }
        match MISSING.captures(&run.stderr).map(|found| found.extract().1) {
            Some([file, line]) if is_new_in(suite, file) => {
                let is_other_build = line.contains(" to: ");
                suite.write(file, &if is_other_build { suite.read("towtank.yaml") } else { MANIFEST.to_owned() })
            }
            _ => return Err(run.stderr),
        };
    }
}

fn is_new_in(suite: &TempSuite, file: &str) -> bool {
    let is_inside = Path::new(file).is_relative() && !file.trim_start_matches("scenarios/../").contains("..");
    is_inside && !suite.path().join(file).exists()
}
