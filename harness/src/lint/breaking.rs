//! Finds changes to CRDs that break stored objects or server-side apply.

use serde_json::Value;

use super::Report;
use super::crd::{self, LIST_TYPE, Part};
use crate::matcher::FieldPath;
use crate::yaml::Manifest;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "int-or-string";
const ANY: &str = "any";

/// Compares each version of each old CRD with the same version of the new one.
pub(crate) fn breaking_changes(old: &[Manifest], new: &[Manifest]) -> Report {
    let mut report = Report::default();
    let old = crd::by_name(old, "the old files", &mut report);
    let new = crd::by_name(new, "the new files", &mut report);
    for (name, old) in old {
        let Some(new) = new.get(name) else {
            report.problem(format!("{name}: removed"));
            continue;
        };
        for (what, pointer) in [("scope", "/scope"), ("kind", "/names/kind")] {
            let [was, is] =
                [old.spec, new.spec].map(|spec| spec.pointer(pointer).and_then(Value::as_str).unwrap_or("none"));
            if was != is {
                report.problem(format!("{name}: {what} changed from {was} to {is}"));
            }
        }
        for before in &old.versions {
            let title = format!("{name} {}", before.name);
            match new.versions.iter().find(|version| version.name == before.name) {
                // Not serving a version is the step before removing it.
                None if !before.served => {
                    report.section(format!("{title}: removed, and was not served"), Vec::new(), true)
                }
                None => report.problem(format!("{title}: removed")),
                Some(after) => {
                    let mut changes = Vec::new();
                    if before.served && !after.served {
                        changes.push("no longer served".to_owned());
                    }
                    compare(&FieldPath::default(), before.schema, after.schema, &mut changes);
                    let count = match changes.len() {
                        0 => "no breaking changes".to_owned(),
                        1 => "1 breaking change".to_owned(),
                        count => format!("{count} breaking changes"),
                    };
                    let is_clean = changes.is_empty();
                    report.section(format!("{title}: {count}"), changes, is_clean);
                }
            }
        }
    }
    report
}

fn compare(path: &FieldPath, old: &Value, new: &Value, changes: &mut Vec<String>) {
    let (was, is) = (type_of(old), type_of(new));
    if was != is && !matches!((was, is), ("integer", "number") | ("integer" | "string", INT_OR_STRING) | (_, ANY)) {
        changes.push(format!("{path}: type changed from {was} to {is}"));
        return;
    }
    changes.extend(merge_change(old, new).map(|change| format!("{path}: {change}")));
    changes.extend(enum_change(old, new).map(|change| format!("{path}: {change}")));
    if old[PRESERVE] == true && new[PRESERVE] != true {
        changes.push(format!("{path}: unknown fields are no longer preserved"));
    }
    // The server fills in a default when it reads a stored object.
    let has_default = |name: &str| new["properties"][name].get("default").is_some();
    let required = strings(&old["required"]);
    for name in strings(&new["required"]).into_iter().filter(|name| !required.contains(name) && !has_default(name)) {
        changes.push(format!("{}: newly required", path.key(name)));
    }
    for (part, before) in crd::parts(old) {
        let as_map_value = || Part::MapValues.of(new).filter(|_| matches!(part, Part::Property(_)));
        match part.of(new).or_else(as_map_value) {
            Some(after) => compare(&part.under(path), before, after, changes),
            None if new[PRESERVE] == true || new["additionalProperties"] == true => {}
            None => changes.push(format!("{}: removed", part.under(path))),
        }
    }
}

fn type_of(schema: &Value) -> &str {
    if schema["x-kubernetes-int-or-string"] == true { INT_OR_STRING } else { schema["type"].as_str().unwrap_or(ANY) }
}

fn strings(list: &Value) -> Vec<&str> {
    let mut strings: Vec<_> = list.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    strings.sort_unstable();
    strings
}

/// Ownership that was recorded under one way of merging is misread under another.
fn merge_change(old: &Value, new: &Value) -> Option<String> {
    let setting =
        |key: &str, default: &str| [old, new].map(|schema| schema[key].as_str().unwrap_or(default).to_owned());
    let keys = [old, new].map(|schema| format!("[{}]", strings(&schema["x-kubernetes-list-map-keys"]).join(", ")));
    [
        ("list type", setting(LIST_TYPE, "atomic")),
        ("list keys", keys),
        ("map type", setting("x-kubernetes-map-type", "granular")),
    ]
    .into_iter()
    .find(|(_, [was, is])| was != is)
    .map(|(what, [was, is])| format!("{what} changed from {was} to {is}"))
}

fn enum_change(old: &Value, new: &Value) -> Option<String> {
    let allowed = new["enum"].as_array()?;
    let Some(before) = old["enum"].as_array() else { return Some(format!("newly limited to {}", new["enum"])) };
    let lost: Vec<_> = before.iter().filter(|value| !allowed.contains(value)).map(Value::to_string).collect();
    (!lost.is_empty()).then(|| format!("no longer allows {}", lost.join(", ")))
}
