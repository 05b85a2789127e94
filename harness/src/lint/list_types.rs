//! Finds arrays that do not say how server-side apply merges them.

use serde_json::Value;

use super::Report;
use super::crd::{self, LIST_TYPE, MAP_KEYS};
use crate::matcher::{FieldPath, PathError};
use crate::openapi;
use crate::yaml::Manifest;

/// Reports each array without a list type. An exemption is a path, after any number of `scope:` prefixes.
pub(crate) fn list_types(crds: &[Manifest], exempt: &[String]) -> Report {
    let mut report = Report::default();
    let mut exemptions = Vec::new();
    for text in exempt {
        match Exemption::parse(text) {
            Ok(exemption) => exemptions.push(exemption),
            Err(cause) => report.problem(format!("the exemption {cause}")),
        }
    }

    for (name, crd) in crd::by_name(crds, "the files", &mut report) {
        for version in &crd.versions {
            let names = &crd.spec["names"];
            let scopes = [Some(name), Some(version.name), names["kind"].as_str(), names["plural"].as_str()];
            let mut arrays = Vec::new();
            collect_arrays(&FieldPath::default(), version.schema, &mut arrays);

            for (path, _) in arrays.iter().filter(|(_, array)| is_map_without_keys(array)) {
                report.problem(format!("{name} {}: {path} has the list type `map`, but no `{MAP_KEYS}`", version.name));
            }
            let (mut lines, mut exempted) = (Vec::new(), 0);
            for (path, _) in arrays.iter().filter(|(_, array)| !has_list_type(array)) {
                let mut note = "";
                for exemption in exemptions.iter_mut().filter(|exemption| exemption.covers(&scopes, path)) {
                    exemption.used = true;
                    note = " (exempt)";
                }
                exempted += usize::from(!note.is_empty());
                lines.push(format!("{path}{note}"));
            }
            let count = format!("{} of {} arrays without a list type", lines.len(), arrays.len());
            let note = if exempted > 0 { format!(", {exempted} exempt") } else { String::new() };
            let is_clean = exempted == lines.len();
            report.section(format!("{name} {}: {count}{note}", version.name), lines, is_clean);
        }
    }

    for exemption in exemptions.iter().filter(|exemption| !exemption.used) {
        report.problem(format!("the exemption `{}` matches no array without a list type", exemption.text));
    }
    report
}

fn has_list_type(array: &Value) -> bool {
    matches!(array[LIST_TYPE].as_str(), Some("atomic" | "set" | "map"))
}

fn is_map_without_keys(array: &Value) -> bool {
    array[LIST_TYPE] == "map" && array[MAP_KEYS].as_array().is_none_or(Vec::is_empty)
}

fn collect_arrays<'a>(path: &FieldPath, schema: &'a Value, arrays: &mut Vec<(FieldPath, &'a Value)>) {
    if schema["type"] == "array" {
        arrays.push((path.clone(), schema));
    }
    for (part, inner) in openapi::parts(schema) {
        collect_arrays(&crd::under(path, part), inner, arrays);
    }
}

struct Exemption<'a> {
    text: &'a str,
    scopes: Vec<&'a str>,
    path: FieldPath,
    used: bool,
}

impl<'a> Exemption<'a> {
    fn parse(text: &'a str) -> Result<Self, PathError> {
        let (mut scopes, mut path) = (Vec::new(), text);
        while let Some((scope, rest)) = path.split_once(':').filter(|(scope, _)| !scope.contains('[')) {
            scopes.push(scope.trim());
            path = rest;
        }
        Ok(Self { text, scopes, path: FieldPath::parse(&path.replace("[]", "[*]"))?, used: false })
    }

    fn covers(&self, scopes: &[Option<&str>], path: &FieldPath) -> bool {
        self.path == *path && self.scopes.iter().all(|scope| scopes.contains(&Some(scope)))
    }
}
