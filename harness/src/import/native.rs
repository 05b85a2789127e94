//! Writes an imported test as a scenario file, in towtank's own steps wherever those mean the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::api::Object;
use crate::chainsaw::is_expression;
use crate::scenario::Scenario;

/// `folder` is where the file will be.
pub(crate) fn converted(scenario: &Scenario, folder: &Path) -> Value {
    let (mut file, mut written) = (scenario.standalone(), BTreeSet::new());
    let mut steps = file["steps"].items().to_vec();
    let has_own_namespace = steps.iter().all(|step| step["chainsaw"]["test"]["namespace"].is_null());
    for step in &mut steps {
        if let Some(dir) = step.pointer_mut("/chainsaw/command/workDir") {
            *dir = relative(Path::new(dir.as_str().unwrap_or_default()), folder).to_string_lossy().into();
        } else if let Some(mut own) = native(step, &mut written).filter(|_| has_own_namespace) {
            step.get("timeout").into_iter().for_each(|timeout| own["timeout"] = timeout.clone());
            *step = own;
        }
    }
    let is_start = |step: &Value| ["test", "step"].iter().any(|start| step["chainsaw"].get(start).is_some());
    let needs_starts = |step: &Value| step.get("when").is_some() || step["chainsaw"].to_string().contains('$');
    if has_own_namespace
        && !steps.iter().filter(|step| !is_start(step)).any(needs_starts)
        && !json!(steps).to_string().contains("bindings.")
    {
        steps.retain(|step| !is_start(step));
    }
    file["steps"] = steps.into();
    file
}

fn relative(path: &Path, from: &Path) -> PathBuf {
    let common = path.components().zip(from.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(common).map(|_| std::path::Component::ParentDir);
    if common == 0 {
        path.to_owned()
    } else {
        Path::new(".").components().chain(up).chain(path.components().skip(common)).collect()
    }
}

/// `written` has the objects that earlier steps wrote.
fn native(step: &Value, written: &mut BTreeSet<String>) -> Option<Value> {
    let (verb, body) = step["chainsaw"].as_object()?.iter().next()?;
    let (object, is_literal) = (body.get("resource")?, body["dialect"] == "kuttl");
    let is_new = !matches!(&**verb, "assert" | "error")
        && written.insert(format!("{:?} {}", object.namespace(), object.title()));
    let has_options = body.as_object()?.keys().any(|key| !matches!(&**key, "resource" | "dialect"));
    if has_options || step.get("when").is_some() || object.name().is_empty() || !is_plain(object, is_literal) {
        return None;
    }
    let kind = match object.api_version().split_once('/') {
        _ if !object.kind().starts_with(char::is_uppercase) => return None,
        Some((group, version)) => format!("{}.{version}.{group}", object.kind()),
        None => (object.api_version() == "v1").then(|| object.kind().to_owned())?,
    };
    let mut selector = json!({"kind": kind, "name": object.name()});
    object.namespace().into_iter().for_each(|namespace| selector["namespace"] = namespace.into());
    let mut rest = object.as_object()?.clone();
    rest.retain(|key, _| !matches!(&**key, "apiVersion" | "kind"));
    rest["metadata"].as_object_mut()?.retain(|key, _| !matches!(&**key, "name" | "namespace"));
    rest.retain(|key, value| key != "metadata" || *value != json!({}));
    let has_status = rest.contains_key("status");
    Some(match &**verb {
        "create" if !has_status => json!({"create": object}),
        "apply" if is_new && !has_status && !object.to_string().contains(":null") => json!({"apply": object}),
        "patch" if !has_status && !rest.is_empty() => json!({"patch": selector, "merge": rest}),
        "assert" if rest.is_empty() => json!({"expect": selector}),
        "assert" => json!({"expect": selector, "match": pattern(&rest.into())?}),
        "error" if rest.is_empty() => json!({"absent": selector}),
        _ => return None,
    })
}

/// Whether it has nothing that Chainsaw evaluates, or that a pattern takes for a matcher.
fn is_plain(value: &Value, is_literal: bool) -> bool {
    let is_text =
        |text: &str| is_literal || !(is_expression(text) || text.starts_with(['~', '\\']) || text.contains("->"));
    match value {
        Value::String(text) => is_text(text),
        Value::Array(items) => items.iter().all(|item| is_plain(item, is_literal)),
        Value::Object(fields) => {
            fields.iter().all(|(key, field)| !key.starts_with('$') && is_text(key) && is_plain(field, is_literal))
        }
        _ => true,
    }
}

/// `None` if no pattern says the same: ours take lists in any order, and a zero value for a missing field.
fn pattern(tree: &Value) -> Option<Value> {
    Some(match tree {
        Value::Array(items) if !items.is_empty() && items.iter().all(|item| !item.is_object() && !item.is_array()) => {
            json!({"$exact": tree})
        }
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().map(|(key, field)| Some((key.clone(), pattern(field)?))).collect::<Option<_>>()?
        }
        Value::Null | Value::Array(_) | Value::Object(_) => return None,
        _ if [json!(0), json!(false), json!("")].contains(tree) => return None,
        _ => tree.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(
        "assert",
        "data: {a: b, c: [1]}",
        Some("{expect: {kind: Box, name: a}, match: {data: {a: b, c: {$exact: [1]}}}}")
    )]
    #[case("assert", "data: [{a: b}]", None)]
    #[case("assert", "data: {a: 0}", None)]
    #[case("assert", "data: {a: ($b)}", None)]
    #[case("error", "", Some("{absent: {kind: Box, name: a}}"))]
    #[case("error", "data: 1", None)]
    #[case("patch", "data: 1", Some("{patch: {kind: Box, name: a}, merge: {data: 1}}"))]
    #[case("apply", "", Some("{apply: {apiVersion: v1, kind: Box, metadata: {name: a}}}"))]
    #[case("update", "", None)]
    fn only_what_means_the_same_is_rewritten(#[case] verb: &str, #[case] rest: &str, #[case] expected: Option<&str>) {
        let parse = |text: &str| serde_yaml::from_str::<Value>(text).unwrap();
        let step = parse(&format!(
            "chainsaw: {{{verb}: {{resource: {{apiVersion: v1, kind: Box, metadata: {{name: a}}, {rest}}}}}}}"
        ));
        assert_eq!(native(&step, &mut BTreeSet::new()), expected.map(parse));
    }

    #[rstest::rstest]
    #[case("apps/v1beta1", "Box", Some("Box.v1beta1.apps"))]
    #[case("v2", "Box", None)]
    #[case("v1", "boxes", None)]
    fn the_version_is_kept(#[case] version: &str, #[case] kind: &str, #[case] expected: Option<&str>) {
        let step = json!({"chainsaw": {"assert": {"resource": {"apiVersion": version, "kind": kind, "metadata": {"name": "a"}}}}});
        assert_eq!(
            native(&step, &mut BTreeSet::new()).map(|step| step["expect"]["kind"].clone()),
            expected.map(Value::from)
        );
    }

    #[test]
    fn a_program_keeps_its_folder() {
        assert_eq!(relative(Path::new("/a/tests/one"), Path::new("/a/out/scenarios")), Path::new("./../../tests/one"));
    }
}
