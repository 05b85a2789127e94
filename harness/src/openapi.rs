//! Steps from a node of an OpenAPI schema to the nodes inside it.

use serde_json::Value;

/// More `$ref` hops than this can only be a cycle.
const MAX_HOPS: usize = 16;

/// The schema that demands nothing.
pub(crate) const UNCONSTRAINED: &Value = &Value::Null;

/// How a schema holds another.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Property(&'a str),
    Items,
    MapValues,
}

impl Part<'_> {
    /// `None` unless `schema` has a well-formed schema there.
    pub(crate) fn of(self, schema: &Value) -> Option<&Value> {
        let part = match self {
            Self::Property(name) => property(schema, name),
            Self::Items => schema.get("items"),
            Self::MapValues => schema.get("additionalProperties"),
        };
        part.filter(|part| part.is_object())
    }

    pub(crate) fn of_or_unconstrained(self, schema: &Value) -> &Value {
        self.of(schema).unwrap_or(UNCONSTRAINED)
    }
}

/// The schemas directly inside this one, with properties by name. `allOf` and its kin only add validation to these.
pub(crate) fn parts(schema: &Value) -> Vec<(Part<'_>, &Value)> {
    let mut names: Vec<_> = properties(schema).map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    let all = names.into_iter().map(Part::Property).chain([Part::Items, Part::MapValues]);
    all.filter_map(|part| Some((part, part.of(schema)?))).collect()
}

/// Whether it lists its properties, even if as none.
pub(crate) fn lists_properties(schema: &Value) -> bool {
    schema.get("properties").is_some()
}

pub(crate) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub(crate) fn property<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"].get(name)
}

/// The schema of the value under `key`: that of the property, or else that of a map's values.
pub(crate) fn field<'a>(schema: &'a Value, key: &str) -> Option<&'a Value> {
    property(schema, key).or_else(|| Part::MapValues.of(schema))
}

pub(crate) fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

pub(crate) fn preserves_unknown_fields(schema: &Value) -> bool {
    schema["x-kubernetes-preserve-unknown-fields"] == true
}

/// Whether a key that has no schema is kept.
pub(crate) fn takes_any_key(schema: &Value) -> bool {
    preserves_unknown_fields(schema) || schema["additionalProperties"] == true
}

pub(crate) fn is_int_or_string(schema: &Value) -> bool {
    schema["x-kubernetes-int-or-string"] == true
}

pub(crate) fn is_embedded_resource(schema: &Value) -> bool {
    schema["x-kubernetes-embedded-resource"] == true
}

/// The schema of an item of a CRD's `spec.versions`.
pub(crate) fn of_version(version: &Value) -> Option<&Value> {
    version["schema"].get("openAPIV3Schema")
}

/// A named schema of a document that the API server publishes.
pub(crate) fn component<'a>(document: &'a Value, name: &str) -> &'a Value {
    &document["components"]["schemas"][name]
}

/// Follows `$ref`, and the `allOf` that Kubernetes wraps around one to give it a description. A CRD has neither.
pub(crate) fn resolve<'a>(document: &'a Value, mut schema: &'a Value) -> &'a Value {
    for _ in 0..MAX_HOPS {
        match schema["$ref"].as_str().or_else(|| schema["allOf"][0]["$ref"].as_str()) {
            Some(reference) => schema = component(document, reference.trim_start_matches("#/components/schemas/")),
            None => break,
        }
    }
    schema
}
