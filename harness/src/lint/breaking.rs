//! Finds changes to CRDs that break stored objects or server-side apply.

use serde_json::Value;

use super::Report;
use super::crd::{self, LIST_TYPE, MAP_KEYS};
use crate::matcher::FieldPath;
use crate::openapi::{self, Part, is_embedded_resource, preserves_unknown_fields, takes_any_key};
use crate::yaml::Manifest;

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
                    for subresource in ["status", "scale"] {
                        let has = |spec: &Value| {
                            let versions = spec["versions"].as_array().into_iter().flatten();
                            versions
                                .filter(|one| one["name"] == before.name)
                                .any(|one| one["subresources"][subresource].is_object())
                        };
                        if has(old.spec) && !has(new.spec) {
                            changes.push(format!("the {subresource} subresource is removed"));
                        }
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
    changes.extend(narrowings(old, new).map(|change| format!("{path}: {change}")));
    let stops = |holds: fn(&Value) -> bool| holds(old) && !holds(new);
    if stops(preserves_unknown_fields) || stops(takes_any_key) {
        changes.push(format!("{path}: unknown fields are no longer preserved"));
    }
    // The server fills in a default when it reads a stored object.
    let demanded = |schema: &Value, name: &str| {
        openapi::required(schema).any(|required| required == name)
            && Part::Property(name).of_or_unconstrained(schema).get("default").is_none()
    };
    for name in strings(&new["required"]).into_iter().filter(|name| demanded(new, name) && !demanded(old, name)) {
        changes.push(format!("{}: newly required", path.key(name)));
    }
    for (part, before) in openapi::parts(old) {
        let as_map_value = || Part::MapValues.of(new).filter(|_| matches!(part, Part::Property(_)));
        match part.of(new).or_else(as_map_value) {
            Some(after) => compare(&crd::under(path, part), before, after, changes),
            None if preserves_unknown_fields(new) => {}
            // `additionalProperties: true` keeps the key, but prunes the fields of an object under it.
            None if takes_any_key(new) && !matches!(type_of(before), "object" | "array" | ANY) => {}
            None => changes.push(format!("{}: removed", crd::under(path, part))),
        }
    }
    for (part, after) in openapi::parts(new).into_iter().filter(|_| takes_any_key(old) && takes_any_key(new)) {
        if part.of(old).is_none() && (type_of(after) != ANY || !preserves_unknown_fields(after)) {
            changes.push(format!("{}: newly declared, where anything could be stored", crd::under(path, part)));
        }
    }
}

/// Other ways in which a value that the old schema took is refused or pruned by the new one.
fn narrowings(old: &Value, new: &Value) -> impl Iterator<Item = &'static str> {
    let within = |these: &Value, those: &Value| {
        these.as_array().into_iter().flatten().all(|one| those.as_array().is_some_and(|all| all.contains(one)))
    };
    let lost_branch = |key: &str| !new[key].is_null() && (old[key].is_null() || !within(&old[key], &new[key]));
    [
        (old["nullable"] == true && new["nullable"] != true, "no longer nullable"),
        (old["format"] != "int32" && new["format"] == "int32", "format narrowed to int32"),
        (!is_embedded_resource(old) && is_embedded_resource(new), "newly an embedded resource"),
        // An int-or-string is written as an `anyOf` of the two.
        (type_of(new) != INT_OR_STRING && lost_branch("anyOf"), "a branch of `anyOf` is changed or gone"),
        (lost_branch("oneOf"), "a branch of `oneOf` is changed or gone"),
        (!within(&new["allOf"], &old["allOf"]), "a part of `allOf` is changed or new"),
        (!new["not"].is_null() && new["not"] != old["not"], "`not` is changed or new"),
    ]
    .into_iter()
    .filter_map(|(applies, change)| applies.then_some(change))
}

fn type_of(schema: &Value) -> &str {
    if openapi::is_int_or_string(schema) { INT_OR_STRING } else { schema["type"].as_str().unwrap_or(ANY) }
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
    let keys = [old, new].map(|schema| format!("[{}]", strings(&schema[MAP_KEYS]).join(", ")));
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
