//! `delete`.

use serde_json::{Value, json};

use super::write::{Subject, Writer};
use crate::api::{Call, Object};
use crate::install::{Proof, is_crd};
use crate::ledger::Budget;
use crate::run::Failure;
use crate::run::cleanup::await_gone;
use crate::run::query::Query;
use crate::run::reader::Reader;
use crate::scenario::{Selector, Write};

pub(super) async fn delete(
    writer: &mut Writer<'_>,
    write: &Write,
    selector: &Selector,
    (propagation, wait): (Option<&str>, bool),
    budget: &mut Budget,
) -> Result<(), Failure> {
    let query = writer.reader.query(selector).await?;
    // The controller may not have put its finalizer on the object yet.
    writer.reader.settle_after_writes(budget).await?;
    let options = json!({"propagationPolicy": propagation.unwrap_or("Background")});
    let attempt = |name: &str| {
        let subject = Subject::new(&query.resource, query.namespace.as_deref(), name);
        let call = Call::delete(subject.path(None)?, &options);
        Ok((subject, call))
    };
    let some = |objects: &[Value]| match objects {
        [] => Err(Failure::check(format!("{query}: there is nothing to delete"))),
        _ => Ok(()),
    };
    let deleted = writer.write_selected(write, &query, budget, some, attempt).await?;
    if deleted.is_empty() {
        return Ok(());
    }
    if wait {
        await_deleted(writer.reader, &query, &deleted, budget).await?;
    }
    writer.reader.anchor_now().await
}

/// Each object comes with the server's answer to its deletion.
pub(super) async fn await_deleted(
    reader: &Reader,
    query: &Query,
    deleted: &[(Subject, Value)],
    budget: &mut Budget,
) -> Result<(), Failure> {
    await_gone(reader, query, &deleted.iter().map(|(_, answer)| answer.deleted_uid()).collect(), budget).await?;
    for (subject, _) in deleted {
        let gone = json!({"apiVersion": query.resource.api_version(), "kind": query.resource.kind, "metadata": {"name": subject.key.name}});
        if is_crd(&gone) {
            reader.rig.installer.await_removal(&gone).await?;
        }
        reader.rig.installer.prove(Proof::of(&gone).into_iter().collect()).await?;
    }
    Ok(())
}
