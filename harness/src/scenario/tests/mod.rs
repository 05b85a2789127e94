mod discovery;
mod file_errors;
mod loading;
mod shared;
mod step_errors;
mod substitution;

use serde_json::Value;

use super::{Action, Bindings, Operation, Scenario, Step, load_text};
use crate::yaml::InputError;
use crate::yaml::testing::Folder;

const ONE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one}\n";

fn folder() -> Folder {
    Folder::with(&[
        ("fixtures/one.yaml", ONE),
        ("fixtures/two.yaml", &format!("{ONE}---\n{}", ONE.replace("one", "two"))),
        ("fixtures/empty.yaml", "# nothing\n"),
        ("fixtures/text.yaml", "some text\n"),
        (
            "fixtures/sized.yaml",
            &format!("{ONE}data:\n  size: size-${{{{ case.size }}}}\n  in: ${{{{ namespace }}}}\n"),
        ),
        ("fixtures/view.yaml", "Widget: [spec]\nGadget: {drop: [status]}\n"),
        ("a/taken.yaml", ""),
    ])
}

fn load_in(folder: &Folder, text: &str) -> Result<Vec<Scenario>, InputError> {
    load_text(&folder.path("a.yaml"), "group/a", text)
}

fn load(text: &str) -> Scenario {
    load_in(&folder(), text).unwrap().remove(0)
}

fn bindings(scenario: &Scenario, vars: Value) -> Bindings {
    Bindings {
        services: Value::Null,
        namespace: "own-1".to_owned(),
        namespaces: scenario.namespaces.iter().map(|alias| (alias.clone(), format!("{alias}-1"))).collect(),
        case: scenario.case.clone(),
        vars: vars.as_object().unwrap().clone(),
    }
}

fn last_step(scenario: &Scenario, vars: Value) -> Step {
    scenario.steps.last().unwrap().resolve(&bindings(scenario, vars)).unwrap()
}

fn operation(step: &Step) -> &Operation {
    let Action::Write(write) = &step.action else { panic!("not a write: {step:?}") };
    &write.operation
}

/// The first object, or the patch, that a step sends.
fn body(step: &Step) -> &Value {
    match operation(step) {
        Operation::Apply { objects, .. } | Operation::Create { objects, .. } => &objects[0].object,
        Operation::Patch { patch: super::Patch::Merge(body) | super::Patch::Json(body), .. } => body,
        Operation::Delete { .. } => panic!("a delete has no body"),
    }
}
