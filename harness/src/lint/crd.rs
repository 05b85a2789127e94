//! Finds the CRDs among manifests, and names the places in their schemas.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Report;
use crate::matcher::{FieldPath, Segment};
use crate::openapi::{self, Part};
use crate::yaml::Manifest;

pub(super) const LIST_TYPE: &str = "x-kubernetes-list-type";
pub(super) const MAP_KEYS: &str = "x-kubernetes-list-map-keys";

pub(super) struct Crd<'a> {
    pub spec: &'a Value,
    pub versions: Vec<Version<'a>>,
}

pub(super) struct Version<'a> {
    pub name: &'a str,
    pub served: bool,
    pub schema: &'a Value,
}

#[derive(Debug, thiserror::Error)]
enum CrdError {
    #[error("the CRD has no `metadata.name`")]
    NoName,
    #[error("{crd} has no `spec.versions`")]
    NoVersions { crd: String },
    #[error("a version of {crd} has no name")]
    UnnamedVersion { crd: String },
    #[error("{crd} {version} has no `schema.openAPIV3Schema`")]
    NoSchema { crd: String, version: String },
}

/// The CRDs by name. What cannot be checked goes in the report, so that it does not pass as clean.
pub(super) fn by_name<'a>(manifests: &'a [Manifest], what: &str, report: &mut Report) -> BTreeMap<&'a str, Crd<'a>> {
    let mut manifests =
        manifests.iter().filter(|manifest| manifest.object["kind"] == "CustomResourceDefinition").peekable();
    if manifests.peek().is_none() {
        report.problem(format!("there is no CustomResourceDefinition in {what}"));
    }
    let mut crds = BTreeMap::<_, Crd>::new();
    for Manifest { object, location } in manifests {
        match parse(object) {
            Err(cause) => report.problem(format!("{location}: {cause}")),
            Ok((name, crd)) if crds.get(name).is_some_and(|earlier| earlier.spec != crd.spec) => {
                report.problem(format!("{location}: {name} is already defined, differently"));
            }
            Ok((name, crd)) => _ = crds.insert(name, crd),
        }
    }
    crds
}

fn parse(object: &Value) -> Result<(&str, Crd<'_>), CrdError> {
    let name = object["metadata"]["name"].as_str().ok_or(CrdError::NoName)?;
    let spec = &object["spec"];
    let versions = spec["versions"].as_array().filter(|versions| !versions.is_empty());
    let crd = || name.to_owned();
    let versions = versions.ok_or_else(|| CrdError::NoVersions { crd: crd() })?.iter().map(|version| {
        let version_name = version["name"].as_str().ok_or_else(|| CrdError::UnnamedVersion { crd: crd() })?;
        let schema = openapi::of_version(version).filter(|schema| schema.is_object());
        let schema = schema.ok_or_else(|| CrdError::NoSchema { crd: crd(), version: version_name.to_owned() })?;
        Ok(Version { name: version_name, served: version["served"] == true, schema })
    });
    Ok((name, Crd { spec, versions: versions.collect::<Result<_, CrdError>>()? }))
}

/// The path of a part of the schema at `path`.
pub(super) fn under(path: &FieldPath, part: Part) -> FieldPath {
    match part {
        Part::Property(name) => path.key(name),
        Part::Items => path.join(Segment::Each),
        Part::MapValues => path.key("*"),
    }
}
