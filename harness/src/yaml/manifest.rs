//! Kubernetes objects from files.

use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use super::{InputError, Location, Node, parse, read_text};

const SERVER_FIELDS: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];
/// The annotation in which `kubectl apply` repeats the whole object.
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// An object to write, and where it starts.
#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub(crate) object: Value,
    pub(crate) location: Location,
}

/// What becomes of a `status` that is empty or comes from a dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Drop,
    Keep,
}

/// The objects in a file, or in every YAML and JSON file under a folder. There is at least one.
pub(crate) fn read_manifests(path: &Path) -> Result<Vec<Manifest>, InputError> {
    let mut manifests = Vec::new();
    for file in manifest_files(path)? {
        manifests.extend(parse_manifests(&file, read_text(&file)?)?);
    }
    if manifests.is_empty() {
        return Err(InputError::in_file(path, "holds no manifests"));
    }
    Ok(manifests)
}

/// The objects in `text`, if any. Errors speak of it as `name`.
pub(crate) fn parse_manifests(name: &Path, text: String) -> Result<Vec<Manifest>, InputError> {
    manifests_in(&parse(name, text)?, Status::Drop)
}

pub(crate) fn manifests_in(documents: &[Node], status: Status) -> Result<Vec<Manifest>, InputError> {
    let mut manifests = Vec::new();
    for document in documents {
        let is_list = document.get("kind").and_then(Node::as_str).is_some_and(|kind| kind.ends_with("List"));
        match document.get("items").and_then(Node::items) {
            Some(items) if is_list => manifests.extend(manifests_in(items, status)?),
            _ => manifests.push(manifest(document, status)?),
        }
    }
    Ok(manifests)
}

pub(crate) fn manifest_files(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if path.is_dir() { files_under(path, &["yaml", "yml", "json"], None) } else { Ok(vec![path.to_owned()]) }
}

/// The files under `folder` with one of the extensions in any letter case, sorted. Links are followed.
pub(crate) fn files_under(
    folder: &Path,
    extensions: &[&str],
    skipped_folder: Option<&str>,
) -> Result<Vec<PathBuf>, InputError> {
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let is_skipped = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() && skipped_folder.is_some_and(|skipped| entry.file_name() == skipped)
    };
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| !is_skipped(entry)) {
        match entry {
            Ok(entry) => {
                let extension = entry.path().extension().unwrap_or_default();
                if !entry.file_type().is_dir() && extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
                    files.push(entry.into_path());
                }
            }
            Err(error) => {
                let path = error.path().unwrap_or(folder);
                // Emacs marks a file with unsaved changes by a dangling link beside it.
                if !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".#")) {
                    let cause =
                        error.io_error().map_or("it links to a folder that holds it".into(), |io| io.to_string());
                    return Err(InputError::in_file(path, format!("cannot be read: {cause}")));
                }
            }
        }
    }
    Ok(files)
}

fn manifest(node: &Node, status: Status) -> Result<Manifest, InputError> {
    if node.entries().is_none() {
        return Err(node.error(format!("expected a Kubernetes object, not {}", node.describe())));
    }
    let metadata = |key| node.get("metadata").and_then(|metadata| metadata.get(key));
    let name = metadata("name").filter(|name| !name.is_null()).or_else(|| metadata("generateName"));
    let needed = [("apiVersion", node.get("apiVersion")), ("kind", node.get("kind")), ("metadata.name", name)];
    // A review is a question to the server, and is not stored.
    let is_review = node.get("kind").and_then(Node::as_str).is_some_and(|kind| kind.ends_with("Review"));
    for (key, value) in needed.into_iter().take(if is_review { 2 } else { 3 }) {
        match value {
            Some(value) if value.as_str().is_some_and(|text| !text.is_empty()) => {}
            Some(value) if value.as_str().is_none() && !value.is_null() => {
                return Err(value.error(format!("`{key}` must be a string, not {}", value.describe())));
            }
            _ if is_kustomization(node) => {
                let error = node.error("this is a kustomization, not a Kubernetes object");
                return Err(error.hint("install its folder with `{kustomize: FOLDER}`"));
            }
            _ => return Err(node.error(format!("this object has no `{key}`"))),
        }
    }
    let mut object = node.to_json();
    drop_server_fields(&mut object, status);
    Ok(Manifest { object, location: node.location.clone() })
}

fn is_kustomization(node: &Node) -> bool {
    node.location.file().file_stem().is_some_and(|stem| stem == "kustomization")
}

fn drop_server_fields(object: &mut Value, status: Status) {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    let is_dump = metadata.contains_key("uid") || metadata.contains_key("resourceVersion");
    // Go's generators write every field that cannot be left out, with its zero value.
    let is_generated = metadata.get("creationTimestamp").is_some_and(Value::is_null);
    if is_generated {
        metadata.remove("creationTimestamp");
    }
    if is_dump {
        metadata.retain(|key, _| !SERVER_FIELDS.contains(&key.as_str()));
        let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
        if annotations.is_some_and(|annotations| annotations.remove(LAST_APPLIED).is_some() && annotations.is_empty()) {
            metadata.remove("annotations");
        }
    }
    if status == Status::Drop
        && (is_dump || is_empty(&object["status"], is_generated))
        && let Some(object) = object.as_object_mut()
    {
        object.remove("status");
    }
}

fn is_empty(value: &Value, zero_is_empty: bool) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.values().all(|value| is_empty(value, zero_is_empty)),
        Value::Bool(_) | Value::Number(_) => zero_is_empty && (*value == false || *value == 0),
    }
}
