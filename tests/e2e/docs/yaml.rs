//! The real binary loads each YAML block of the manual as what it is.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::manual::{Block, Page};
use super::stand_ins;
use crate::support::TempSuite;

const ANY_STEPS: &str = "steps: [{settle: {}}]\n";

static TOP_LEVEL_KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(\w+):").unwrap());
static TARGET: LazyLock<Value> = LazyLock::new(|| schema(include_str!("../../../schemas/target.json")));
static SCENARIO: LazyLock<Value> = LazyLock::new(|| schema(include_str!("../../../schemas/scenario.json")));

fn schema(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub fn problems(page: &Page) -> Vec<String> {
    let problem = |block: &Block| Some(format!("{}: {}", page.place(block.line), load(page, &block.text).err()?));
    page.blocks.iter().filter(|block| block.language == "yaml").filter_map(problem).collect()
}

fn load(page: &Page, text: &str) -> Result<(), String> {
    let keys = Vec::from_iter(TOP_LEVEL_KEY.captures_iter(text).map(|found| found.extract::<1>().1[0]));
    let starts_as = |schema: &Value| keys.first().is_some_and(|key| schema["properties"].get(key).is_some());
    if keys.is_empty() {
        scenario(page, &format!("steps:\n{text}"))
    } else if keys.contains(&"apiVersion") {
        manifest(text)
    } else if keys.contains(&"params") {
        shared_steps(page, text)
    } else if keys.contains(&"steps") {
        scenario(page, text)
    } else if starts_as(&TARGET) {
        target(text)
    } else if starts_as(&SCENARIO) {
        scenario(page, &format!("{text}{ANY_STEPS}"))
    } else {
        Err("this is neither a scenario, a list of steps, a target nor a manifest".to_owned())
    }
}

/// The name in a first line such as `# fixtures/a.yaml`.
fn fixture_name(text: &str) -> Option<&str> {
    text.lines().next()?.strip_prefix("# ").filter(|name| name.starts_with("fixtures/"))
}

fn scenario(page: &Page, text: &str) -> Result<(), String> {
    let suite = TempSuite::with_target(&stand_ins::target_for(text));
    for block in &page.blocks {
        if let Some(name) = fixture_name(&block.text) {
            suite.write(&format!("scenarios/{name}"), &block.text);
        }
    }
    stand_ins::run(suite.scenario("block", text), "check", text)
}

/// They are loaded along with the block that includes them.
fn shared_steps(page: &Page, text: &str) -> Result<(), String> {
    let step = fixture_name(text).map(|name| format!("include: {name}"));
    let is_included = step.is_some_and(|step| page.blocks.iter().any(|block| block.text.contains(&step)));
    is_included.then_some(()).ok_or("start this with `# fixtures/NAME.yaml`, and show a block that includes it".into())
}

/// `list` and not `check`, which would need kustomize and helm.
fn target(text: &str) -> Result<(), String> {
    const ANY_CONTROLLER: &str = "controller:\n  command: [x]\n";
    let whole = match TOP_LEVEL_KEY.find_iter(text).find(|key| key.as_str().starts_with("controller")) {
        Some(_) if text.contains("command:") => text.to_owned(),
        Some(_) => text.replace("controller:\n", ANY_CONTROLLER),
        None => format!("{text}{ANY_CONTROLLER}"),
    };
    stand_ins::run(TempSuite::empty().write("towtank.yaml", &whole).scenario("any", ANY_STEPS), "list", text)
}

fn manifest(text: &str) -> Result<(), String> {
    let suite = TempSuite::empty();
    suite.write("towtank.yaml", "install: block.yaml").write("block.yaml", text).scenario("any", ANY_STEPS);
    stand_ins::run(&suite, "check", text)
}
