//! Checks field paths against a kind's OpenAPI schema, so that a misspelt one cannot pass as "missing".

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::mismatch::type_name;
use super::{FieldPath, Segment, suggestion};
use crate::openapi::{self, Part};

/// A longer list of fields would not help.
const MAX_LISTED: usize = 12;

/// What every resource has, whatever its CRD says.
static RESOURCE: LazyLock<Value> = LazyLock::new(|| {
    let (string, integer, boolean) =
        (json!({"type": "string"}), json!({"type": "integer"}), json!({"type": "boolean"}));
    let strings = json!({"type": "object", "additionalProperties": string});
    let list_of = |properties: Value| json!({"type": "array", "items": {"type": "object", "properties": properties}});
    json!({"properties": {"apiVersion": string, "kind": string, "metadata": {"type": "object", "properties": {
        "name": string, "generateName": string, "namespace": string, "selfLink": string, "uid": string,
        "resourceVersion": string, "generation": integer, "creationTimestamp": string, "deletionTimestamp": string,
        "deletionGracePeriodSeconds": integer, "labels": strings, "annotations": strings,
        "finalizers": {"type": "array", "items": string},
        "ownerReferences": list_of(json!({
            "apiVersion": string, "kind": string, "name": string, "uid": string,
            "controller": boolean, "blockOwnerDeletion": boolean,
        })),
        "managedFields": list_of(json!({
            "apiVersion": string, "fieldsType": string, "manager": string, "operation": string,
            "subresource": string, "time": string, "fieldsV1": {"x-kubernetes-preserve-unknown-fields": true},
        })),
    }}}})
});

/// No object of a kind can have a value at a path.
#[derive(Debug, thiserror::Error)]
#[error("{kind} has no `{path}`: {} {source}", subject(path, *depth))]
pub(crate) struct SchemaError {
    kind: String,
    path: FieldPath,
    /// How many of the path's segments the schema has.
    depth: usize,
    source: StepError,
}

/// Why a node has nothing at the next segment. The node is the subject of each message.
#[derive(Debug, thiserror::Error)]
enum StepError {
    #[error("is a map, not a list")]
    NotList,
    #[error("is a list, not a map")]
    NotMap,
    #[error("is of type {0}, with nothing inside")]
    Scalar(String),
    #[error("is a number or a string, with nothing inside")]
    NumberOrString,
    #[error("has no field `{key}`{}", field_advice(key, names))]
    NoField { key: String, names: Vec<String> },
}

fn subject(path: &FieldPath, depth: usize) -> String {
    let parent: FieldPath = path.segments()[..depth].iter().cloned().collect();
    if depth == 0 { "it".to_owned() } else { format!("`{parent}`") }
}

fn field_advice(key: &str, names: &[String]) -> String {
    let advice = suggestion(key, names.iter().map(String::as_str));
    if advice.is_empty() && (1..=MAX_LISTED).contains(&names.len()) {
        return format!("; it has `{}`", names.join("`, `"));
    }
    advice
}

/// The fields of one version of one kind.
#[derive(Clone)]
pub(crate) struct Schema {
    kind: String,
    document: Arc<Value>,
    /// The kind's entry in a published document; without one, the document is a CRD's schema.
    component: Option<String>,
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema").field("kind", &self.kind).finish_non_exhaustive()
    }
}

impl Schema {
    /// `schema` is written as a CRD's is.
    pub(crate) fn of(kind: &str, schema: Value) -> Self {
        Self { kind: kind.to_owned(), document: Arc::new(schema), component: None }
    }

    pub(crate) fn from_crd(crd: &Value, version: &str) -> Option<Self> {
        let version = crd["spec"]["versions"].as_array()?.iter().find(|entry| entry["name"] == version)?;
        Some(Self {
            kind: crd["spec"]["names"]["kind"].as_str()?.to_owned(),
            document: Arc::new(openapi::of_version(version)?.clone()),
            component: None,
        })
    }

    /// `document` is what the API server publishes under `/openapi/v3` for the group and version.
    pub(crate) fn from_openapi(document: Arc<Value>, group: &str, version: &str, kind: &str) -> Option<Self> {
        let (name, _) = document["components"]["schemas"].as_object()?.iter().find(|(_, schema)| {
            let mut kinds = schema["x-kubernetes-group-version-kind"].as_array().into_iter().flatten();
            kinds.any(|entry| entry["group"] == group && entry["version"] == version && entry["kind"] == kind)
        })?;
        let component = Some(name.clone());
        Some(Self { kind: kind.to_owned(), document, component })
    }

    /// Fails if no object of this kind can have a value at `path`.
    pub(crate) fn check(&self, path: &FieldPath) -> Result<(), SchemaError> {
        self.at(path).map(drop)
    }

    /// Like `check`, for a path whose last key may instead be an item that a list is asked for.
    pub(crate) fn check_names(&self, path: &FieldPath) -> Result<(), SchemaError> {
        self.check(path)
            .or_else(|error| if matches!(error.source, StepError::NoField { .. }) { Err(error) } else { Ok(()) })
    }

    pub(crate) fn is_base64(&self, path: &FieldPath) -> bool {
        self.at(path).ok().flatten().is_some_and(|node| node["format"] == "byte")
    }

    /// The type that the server gives a value at `path`, if there is only one.
    pub(super) fn type_at(&self, path: &FieldPath) -> Option<&'static str> {
        let node = self.at(path).ok()??;
        // A built-in quantity takes a number too, but comes back as a string.
        let is_quantity = self.component.is_some() && node["oneOf"][1]["type"] == "number";
        Some(type_name(&match node["type"].as_str().or(is_quantity.then_some("string"))? {
            "string" => json!(""),
            "integer" | "number" => json!(0),
            "boolean" => json!(true),
            "array" => json!([]),
            _ => json!({}),
        }))
    }

    /// `None` where anything goes.
    fn at(&self, path: &FieldPath) -> Result<Option<&Value>, SchemaError> {
        let mut node = self.component.as_ref().map_or(&*self.document, |name| openapi::component(&self.document, name));
        for (depth, segment) in path.segments().iter().enumerate() {
            match self.child(openapi::resolve(&self.document, node), segment, depth == 0) {
                Ok(Some(child)) => node = child,
                Ok(None) => return Ok(None),
                Err(source) => return Err(SchemaError { kind: self.kind.clone(), path: path.clone(), depth, source }),
            }
        }
        Ok(Some(openapi::resolve(&self.document, node)))
    }

    /// The schema one step down; `None` where anything goes.
    fn child<'a>(&self, node: &'a Value, segment: &Segment, is_root: bool) -> Result<Option<&'a Value>, StepError> {
        let declared = node["type"].as_str().or_else(|| openapi::lists_properties(node).then_some("object"));
        match (declared, segment) {
            (Some("object"), Segment::Key(key)) => self.field(node, key, is_root),
            (Some("object"), _) => Err(StepError::NotList),
            (Some("array"), Segment::Key(_)) => Err(StepError::NotMap),
            (Some("array"), _) => Ok(Part::Items.of(node)),
            (Some(scalar), _) => Err(StepError::Scalar(scalar.to_owned())),
            (None, _) if openapi::is_int_or_string(node) || node["oneOf"][0]["type"].is_string() => {
                Err(StepError::NumberOrString)
            }
            (None, _) => Ok(None),
        }
    }

    fn field<'a>(&self, node: &'a Value, key: &str, is_root: bool) -> Result<Option<&'a Value>, StepError> {
        let is_resource = (is_root && self.component.is_none()) || openapi::is_embedded_resource(node);
        let implied = if is_resource { &RESOURCE } else { openapi::UNCONSTRAINED };
        if let Some(field) = openapi::property(implied, key).or_else(|| openapi::field(node, key)) {
            return Ok(Some(field));
        }
        // A CRD prunes an object with no properties, but built-in kinds publish a `RawExtension` that way.
        let is_raw = self.component.is_some() && !openapi::lists_properties(node);
        if is_raw || openapi::takes_any_key(node) {
            return Ok(None);
        }
        let fields = openapi::properties(implied).chain(openapi::properties(node));
        let mut names: Vec<_> = fields.map(|(name, _)| name.clone()).collect();
        names.sort_unstable();
        names.dedup();
        Err(StepError::NoField { key: key.to_owned(), names })
    }
}
