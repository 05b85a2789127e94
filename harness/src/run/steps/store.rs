//! `apply` and `create`.

use std::collections::BTreeSet;

use serde_json::json;

use super::write::{Subject, Writer, judge};
use crate::api::{Call, MANAGER, Object};
use crate::install::Proof;
use crate::ledger::Budget;
use crate::matcher::Pattern;
use crate::run::Failure;

use crate::scenario::{Operation, Write};
use crate::yaml::Manifest;

pub(super) async fn store(
    writer: &mut Writer<'_>,
    write: &Write,
    manifests: &[Manifest],
    budget: &mut Budget,
) -> Result<(), Failure> {
    manifests.iter().for_each(|manifest| writer.reader.rig.ledger.learn_secret(&manifest.object));
    let mut proofs = BTreeSet::new();
    for manifest in manifests {
        // A policy and its binding share one proof, but an object after them must meet them.
        let proof = Proof::of(&manifest.object);
        if proof.is_none() {
            writer.reader.rig.installer.prove(std::mem::take(&mut proofs)).await?;
        }
        let located = |failure: Failure| match manifests.len() {
            1 => failure,
            _ => Failure { message: format!("{}: {}", manifest.location, failure.message), ..failure },
        };
        store_one(writer, write, manifest, budget).await.map_err(located)?;
        // Until its controller has counted, a quota refuses everything.
        if manifest.object.kind() == "ResourceQuota" && writer.reader.rig.blueprint.target.cluster.simulated_workloads {
            writer.reader.settle(budget).await?;
        }
        proofs.extend(proof.filter(|_| write.rejected.is_none()));
    }
    Ok(writer.reader.rig.installer.prove(proofs).await?)
}

async fn store_one(
    writer: &mut Writer<'_>,
    write: &Write,
    manifest: &Manifest,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let mut object = manifest.object.clone();
    let (resource, posted_to) = match &write.operation {
        Operation::Create { subresource, .. } => {
            writer.reader.api().find(|kinds| kinds.receiving(&object, subresource.as_deref())).await?
        }
        _ => (writer.reader.api().resource_of(&object).await?, None),
    };
    // The answer rests on what controllers have made of earlier writes, as an eviction's does on a budget's status.
    if posted_to.is_some() || resource.is_review() {
        writer.reader.settle_after_writes(budget).await?;
    }
    let namespace = resource.namespaced.then(|| writer.reader.namespaces.meant(object.namespace()));
    if let Some(namespace) = &namespace {
        writer.reader.require_namespace(namespace).await?;
    }
    let subject = Subject {
        title: object.title().trim_end_matches('/').to_owned(),
        is_indirect: posted_to.is_some(),
        ..Subject::new(&resource, namespace.as_deref(), object.name())
    };
    writer.prepare(&subject, &mut object)?;
    let has_status = !object["status"].is_null();
    let call = if let Operation::Apply { manager, force, subresource, .. } = &write.operation {
        if object.name().is_empty() {
            return Err(Failure::step(format!("{} has no name; `generateName` needs a `create` step", subject.title)));
        }
        subject.refuse_discarded_status(has_status, subresource.as_deref())?;
        Call::apply(subject.path(subresource.as_deref())?, &object, manager.as_deref().unwrap_or(MANAGER), *force)
    } else if posted_to.is_some() {
        Call::post(subject.path(posted_to.as_deref())?, &object)
    } else {
        // A Node alone keeps the status that it is created with.
        subject.refuse_discarded_status(has_status && subject.key.resource != "nodes", None)?;
        Call::post(resource.path(namespace.as_deref(), None), &object).query("fieldManager", MANAGER)
    };
    let reply = writer.send(write, &subject, call.query("fieldValidation", "Strict")).await?;
    judge(write, &subject, &reply)?;
    let to_status = matches!(&write.operation, Operation::Apply { subresource: Some(name), .. } if name == "status");
    let sent = object.get("spec").filter(|_| to_status && reply.accepted());
    let dropped =
        sent.and_then(|spec| Pattern::parse(&json!({"spec": spec})).ok()).map(|spec| spec.mismatches(&reply.body));
    match dropped.filter(|dropped| !dropped.is_empty()) {
        Some(dropped) => {
            Err(Failure::step(format!("the server discarded the `spec` in a status apply of {}", subject.title))
                .with(dropped))
        }
        None => Ok(()),
    }
}
