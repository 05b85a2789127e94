//! `${{ env.NAME }}`, by which a target names what differs from one machine to the next.

use std::path::PathBuf;

use crate::yaml::{Field, InputError, Location, Node, Record, Reference, Template};

/// `None` for any other reference.
pub(super) fn find(reference: &Reference, location: &Location) -> Option<Result<String, InputError>> {
    let [root, name] = reference.path.as_slice() else { return None };
    let unset = || InputError::at(location, format!("this needs the environment variable {name}, which is not set"));
    (root == "env").then(|| crate::caller::text(name).ok_or_else(unset))
}

/// The text of a field that can use no other reference.
fn expanded(field: Field) -> Result<String, InputError> {
    Template::parse(&field.text()?, field.location)?.render(|reference| {
        let other = || Err(field.error(format!("`{}` can use `env.NAME`, but not `{reference}`", field.name)));
        find(reference, field.location).unwrap_or_else(other)
    })
}

/// A file or folder that exists.
pub(super) fn path(field: Field) -> Result<PathBuf, InputError> {
    Field { node: &Node::string(expanded(field)?, field.location), ..field }.path()
}

/// The `dir` of a controller or a service, or else the folder of the target file.
pub(super) fn dir(program: Record) -> Result<PathBuf, InputError> {
    let dir = program.optional("dir", expanded)?.unwrap_or_default();
    Ok(program.field.location.folder().join(dir).components().collect())
}
