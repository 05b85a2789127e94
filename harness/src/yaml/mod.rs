//! Reads YAML as kubectl does, and remembers the line of every value.

mod error;
mod location;
mod manifest;
mod mapping;
mod node;
mod parse;
mod record;
mod scalar;
mod shape;
mod slips;
mod template;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

pub use error::InputError;
pub(crate) use error::{listed, unknown};
pub(crate) use location::{Location, display_path};
pub(crate) use manifest::{
    LAST_APPLIED, Manifest, Status, files_under, manifest_files, manifests_in, parse_manifests, read_manifests,
};
pub(crate) use node::{Content, Entry, Node, STAND_IN};
pub(crate) use parse::{only_document, parse, parse_one};
pub(crate) use record::{Field, MAX_DURATION, Record};
pub(crate) use shape::{Key, Shape, key, required};
pub(crate) use template::{Part, Reference, Template};

const MAX_FILE_MIB: u64 = 64;

/// The text of a file that is within the size limit. It is UTF-8, unless a byte-order mark says UTF-16.
pub(crate) fn read_text(path: &Path) -> Result<String, InputError> {
    let failed = |error: io::Error| InputError::in_file(path, format!("cannot be read: {error}")).with_source(error);
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).map_err(failed)?;
    if bytes.len() as u64 > limit {
        return Err(InputError::in_file(path, format!("is larger than the limit of {MAX_FILE_MIB} MiB")));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(not_text(path, encoding.name())),
    }
}

fn not_text(path: &Path, encoding: &str) -> InputError {
    InputError::in_file(path, format!("is not {encoding} text"))
        .hint("save it as UTF-8, or as UTF-16 with a byte-order mark")
}

/// Every document of a file that is not empty.
pub(crate) fn read_documents(path: &Path) -> Result<Vec<Node>, InputError> {
    parse(path, read_text(path)?)
}

/// The only document of a file; an empty map if it has none.
pub(crate) fn read_document(path: &Path) -> Result<Node, InputError> {
    parse_one(path, read_text(path)?)
}

/// YAML that reads back as `value`, here and in kubectl.
pub(crate) fn to_yaml(value: &Value) -> String {
    let reads_back = |text: &String| matches!(parse(Path::new(""), text.clone()).as_deref(), Ok([document]) if document.to_json() == *value);
    // The writer leaves a few odd strings bare, such as one that starts with a non-breaking space. JSON quotes them all.
    serde_saphyr::to_string(value).ok().filter(reads_back).unwrap_or_else(|| format!("{value:#}\n"))
}
