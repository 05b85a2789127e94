//! The first scenario, and the object that it writes.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::survey::{Survey, mentions};
use crate::api::Object;
use crate::install::is_crd;
use crate::invent::complete;
use crate::openapi::{self, Part, UNCONSTRAINED};
use crate::yaml::{InputError, Template, to_yaml};

const MEANT_TO_FAIL: [&str; 6] = ["illegal", "invalid", "bad", "fail", "error", "broken"];

pub(super) struct Sample {
    object: Value,
    /// `plural.group`, with the version if the CRD serves several: each has fields of its own.
    resource: String,
    /// The required fields for which no value could be made up.
    missing: Vec<String>,
}

impl Sample {
    /// One of the project's own examples if it has any, completed with what its schema requires.
    pub(super) fn choose(survey: &Survey, installed: &[Value]) -> Result<Self, InputError> {
        let crds: Vec<_> = installed.iter().filter(|object| is_crd(object)).collect();
        let objects = survey.manifests.iter().flat_map(|(path, objects)| objects.iter().map(move |one| (path, one)));
        let examples = objects.filter_map(|(path, object)| {
            let crd = crds.iter().find(|crd| schema_of(crd, object).is_some() && !object.name().is_empty())?;
            let rank =
                (mentions(path, &MEANT_TO_FAIL), crd["spec"]["scope"] != "Namespaced", mentions(path, &["test"]));
            Some((rank, *crd, object.clone()))
        });
        let example = examples.min_by_key(|(rank, ..)| *rank).map(|(_, crd, object)| (crd, object));
        let (crd, mut object) = example
            .or_else(|| crds.iter().find_map(|crd| Some((*crd, blank(crd)?))))
            .ok_or_else(|| InputError::in_file(&survey.dir, "holds no CRD that serves a version"))?;
        if let Some(fields) = object.as_object_mut() {
            fields.remove("status");
        }
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.remove("namespace");
        }
        let schema = schema_of(crd, &object).unwrap_or(UNCONSTRAINED);
        let mut missing = Vec::new();
        if let Some(spec) = Part::Property("spec").of(schema) {
            missing = complete(&mut object["spec"], spec, "spec");
        }
        let resource = match (crd.name().split_once('.'), object.api_version().split_once('/')) {
            (Some((plural, group)), Some((_, version))) if served(crd).count() > 1 => {
                format!("{plural}.{version}.{group}")
            }
            _ => crd.name().to_owned(),
        };
        Ok(Self { object, resource, missing })
    }

    pub(super) fn manual_step(&self) -> Option<String> {
        let (kind, fields) = (self.object.kind(), self.missing.join(", "));
        (!fields.is_empty()).then(|| {
            format!("fill in {fields} of the {kind} in scenarios/fixtures: no value was found that its schema accepts")
        })
    }

    pub(super) fn files(&self) -> [(PathBuf, String); 2] {
        let Self { object, resource, .. } = self;
        let (kind, file) = (object.kind(), object.kind().to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-"));
        let selector = super::quoted(&format!("{resource}/{}", object.name()));
        let is_short = |value: &Value| !value.is_object() && !value.is_array() && value.to_string().len() <= 40;
        let mut spec = object["spec"].as_object().cloned().unwrap_or_default();
        spec.retain(|_, value| is_short(value));
        let pattern = Some(spec).filter(|spec| !spec.is_empty()).map(|spec| to_yaml(&json!({"match": {"spec": spec}})));
        let pattern: String =
            Template::escape(&pattern.unwrap_or_default()).lines().map(|line| format!("\n    {line}")).collect();
        let scenario = format!(
            "\
description: The operator accepts a {kind}, stops writing, and lets it be deleted
steps:
  # Each step also fails if the operator exits, loops, or is refused by its roles.
  - apply: fixtures/{file}.yaml
  - expect: {selector}{pattern}
  # To record what the operator made of it, add the kinds that it creates and run `towtank run --update`:
  # - snapshot: created
  #   of: [{resource}]
  - name: its finalizers are released
    delete: {selector}
  - absent: {resource}
"
        );
        [
            (format!("scenarios/{file}.yaml").into(), scenario),
            (format!("scenarios/fixtures/{file}.yaml").into(), Template::escape(&to_yaml(object))),
        ]
    }
}

fn served(crd: &Value) -> impl Iterator<Item = (String, &Value)> {
    let versions = crd["spec"]["versions"].items().iter().filter(|version| version["served"] == true);
    versions.filter_map(|version| {
        let api_version = format!("{}/{}", crd["spec"]["group"].as_str()?, version["name"].as_str()?);
        Some((api_version, openapi::of_version(version).unwrap_or(UNCONSTRAINED)))
    })
}

fn schema_of<'a>(crd: &'a Value, object: &Value) -> Option<&'a Value> {
    let found = served(crd).find(|(api_version, _)| api_version == object.api_version());
    found.filter(|_| crd["spec"]["names"]["kind"] == object.kind()).map(|(_, schema)| schema)
}

fn blank(crd: &Value) -> Option<Value> {
    let (api_version, _) = served(crd).next()?;
    Some(json!({"apiVersion": api_version, "kind": crd["spec"]["names"]["kind"], "metadata": {"name": "sample"}}))
}
