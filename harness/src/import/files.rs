//! Finds and reads the files of another tool's tests.

use std::path::{Path, PathBuf};

use crate::yaml::{Field, InputError, Node, read_documents};

/// The documents of the files, with the items of a `List` in its place.
pub(super) fn objects(files: &[PathBuf]) -> Result<Vec<Node>, InputError> {
    let mut objects = Vec::new();
    for document in files.iter().map(|file| read_documents(file)).collect::<Result<Vec<_>, _>>()?.into_iter().flatten()
    {
        let is_list = document.get("kind").and_then(Node::as_str).is_some_and(|kind| kind.ends_with("List"));
        match document.get("items").and_then(Node::items).filter(|_| is_list) {
            Some(items) => objects.extend(items.iter().cloned()),
            None if document.entries().is_some() => objects.push(document),
            None => return Err(document.error(format!("expected a Kubernetes object, not {}", document.describe()))),
        }
    }
    Ok(objects)
}

pub(super) fn refuse_url(field: Field, path: &str) -> Result<(), InputError> {
    if path.contains("://") { Err(field.error("a URL in the place of a file is not supported")) } else { Ok(()) }
}

pub(super) fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let mut entries =
        Vec::from_iter(std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()));
    entries.sort();
    entries
}
