//! `patch`.

use super::write::{Subject, Writer};
use crate::api::{Call, MANAGER, Object};
use crate::install::Proof;
use crate::ledger::Budget;
use crate::matcher::FieldPath;
use crate::run::Failure;
use crate::run::source::Source;

use crate::scenario::{Patch, Selector, Write};

/// Whether the patch changes this top-level field.
fn touches(patch: &Patch, field: &str) -> bool {
    match patch {
        Patch::Merge(fields) => {
            fields.get(field).is_some_and(|value| value.as_object().is_none_or(|map| !map.is_empty()))
        }
        Patch::Json(operations) => operations.items().iter().any(|operation| {
            operation["op"] != "test"
                && operation["path"].as_str().is_some_and(|path| path.split('/').nth(1) == Some(field))
        }),
    }
}

/// The paths that a merge patch sets to null.
fn removed(path: &FieldPath, fields: &serde_json::Value) -> Vec<FieldPath> {
    if fields.is_null() {
        return vec![path.clone()];
    }
    fields.as_object().into_iter().flatten().flat_map(|(key, field)| removed(&path.key(key), field)).collect()
}

pub(super) async fn patch(
    writer: &mut Writer<'_>,
    write: &Write,
    selector: &Selector,
    patch: &Patch,
    (subresource, manager): (Option<&str>, Option<&str>),
    budget: &mut Budget,
) -> Result<(), Failure> {
    let query = writer.reader.query(selector).await?;
    if let (Patch::Merge(fields), "secrets") = (patch, query.resource.id().as_str()) {
        writer.reader.rig.ledger.learn_secret_fields(fields);
    }
    // The server takes the removal of a field that the kind does not have without a word.
    if let Patch::Merge(fields) = patch
        && subresource != Some("scale")
    {
        writer.reader.check_paths(&query.resource, &removed(&FieldPath::default(), fields)).await?;
    }
    let attempt = |name: &str| {
        let subject = Subject::new(&query.resource, query.namespace.as_deref(), name);
        subject.refuse_discarded_status(touches(patch, "status"), subresource)?;
        if subresource == Some("status") && touches(patch, "spec") {
            return Err(Failure::step(format!(
                "the server would discard the `spec` in a status patch of {}",
                subject.title
            )));
        }
        let call = match patch {
            Patch::Merge(fields) => Call::merge(subject.path(subresource)?, fields),
            Patch::Json(operations) => Call::json_patch(subject.path(subresource)?, operations),
        };
        Ok((subject, call.query("fieldManager", manager.unwrap_or(MANAGER)).query("fieldValidation", "Strict")))
    };
    let changed = writer
        .write_selected(
            write,
            &query,
            budget,
            |objects| Source::Cluster(query.clone()).only(objects).map(drop),
            attempt,
        )
        .await?;
    Ok(writer.reader.rig.installer.prove(changed.iter().filter_map(|(_, answer)| Proof::of(answer)).collect()).await?)
}
