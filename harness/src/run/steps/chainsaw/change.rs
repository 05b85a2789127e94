//! Chainsaw's `apply`, `create`, `patch`, `update` and `delete`.

use std::time::Instant;

use serde_json::{Value, json};

use super::{State, evaluate};
use crate::api::{Call, MANAGER, Object, Reply};
use crate::chainsaw::{Change, Dialect, Evaluator, Scope, Verb};
use crate::install::Proof;
use crate::ledger::Budget;
use crate::run::steps::delete::await_deleted;
use crate::run::steps::write::{Subject, Writer, refusal};
use crate::run::{Cause, Failure};

pub(super) async fn run(
    writer: &mut Writer<'_>,
    state: &mut State,
    (verb, change): (Verb, &Change),
    budget: &mut Budget,
) -> Result<(), Failure> {
    let scope = state.scope(writer.reader, change.compiler, &change.bindings).await?;
    let mut object = change.resource.clone();
    if change.is_templated() {
        object = evaluate(writer.reader, change.compiler, |one| one.fill(&object, &object, &scope)).await?;
    }
    // A webhook may answer from a cache, a finalizer may be yet to come, and an update replaces what the controller wrote.
    if !change.expect.is_empty() || !matches!(verb, Verb::Apply | Verb::Create) {
        writer.reader.settle_after_writes(budget).await?;
    }
    if verb == Verb::Delete {
        return delete(writer, state, (change, &scope), &object, budget).await;
    }
    writer.reader.rig.ledger.learn_secret(&object);
    writer.reader.api().await_ready().await?;
    let resource = writer.reader.api().resource_of(&object).await?;
    let namespace = resource.namespaced.then(|| state.namespace_of(&object).to_owned());
    let subject = Subject::new(&resource, namespace.as_deref(), object.name());
    writer.prepare(&subject, &mut object)?;
    writer.reader.settle_before_update(&subject.key, budget).await?;
    let mut mark = None;
    let (seen, scope) = loop {
        let start = Instant::now();
        let reply = send(writer, (verb, change), &subject, &object).await?;
        let seen = if reply.code == 201 || (verb == Verb::Update && reply.accepted()) { &reply.body } else { &object };
        let miss = match judge(writer, (change, &scope), &subject, seen, &reply).await {
            Ok(scope) => break (seen.clone(), scope),
            Err(miss) => miss,
        };
        // As the tools do, this waits for what the write needs, such as a namespace that the controller makes.
        let may_come = !reply.accepted() && miss.cause == Cause::Check && (reply.code == 409 || verb != Verb::Update);
        writer.reader.scope.spend(budget, start.elapsed());
        let has_chance = match &mut mark {
            Some(mark) if may_come && !budget.left().is_zero() => writer.reader.next_chance(false, mark, budget).await,
            mark => may_come && mark.is_none(),
        };
        if has_chance {
            writer.reader.settle(budget).await?;
            mark = Some(writer.reader.scope.mark());
        } else {
            return Err(miss);
        }
    };
    writer
        .reader
        .rig
        .installer
        .prove(Proof::of(&object).filter(|_| scope["error"].is_null() && !change.dry_run).into_iter().collect())
        .await?;
    state.step.extend(evaluate(writer.reader, change.compiler, |one| one.bind(&change.outputs, &seen, &scope)).await?);
    Ok(())
}

async fn send(
    writer: &mut Writer<'_>,
    (verb, change): (Verb, &Change),
    subject: &Subject,
    object: &Value,
) -> Result<Reply, Failure> {
    let mut live = None;
    if !object.name().is_empty() {
        live = writer.reader.api().call_if_found(Call::get(subject.path(None)?)).await?;
    }
    let call = match (verb, live) {
        (Verb::Update, Some(live)) => {
            let mut object = object.clone();
            object["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
            Call::put(subject.path(None)?, &object)
        }
        // An `expect` of a refusal must not be met by this.
        (Verb::Create, Some(_)) => return Err(Failure::check(format!("{} exists already", subject.title))),
        (_, Some(_)) => Call::merge(subject.path(change.subresource.as_deref())?, object),
        (Verb::Apply | Verb::Create, None) => {
            Call::post(subject.resource.path(Some(&subject.key.namespace), None), object)
        }
        (_, None) => return Err(Failure::check(format!("{} does not exist", subject.title))),
    };
    let validation = if change.dialect == Dialect::Kuttl { "Warn" } else { "Strict" };
    let call = call.query("fieldManager", MANAGER).query("fieldValidation", validation);
    if change.dry_run || subject.resource.is_review() {
        return Ok(writer.reader.api().send(if change.dry_run { call.query("dryRun", "All") } else { call }).await?);
    }
    writer.store(false, subject, call).await
}

/// Gives the scope with `$error` in it.
async fn judge(
    writer: &Writer<'_>,
    (change, scope): (&Change, &Scope),
    subject: &Subject,
    object: &Value,
    reply: &Reply,
) -> Result<Scope, Failure> {
    let mut scope = scope.clone();
    scope.insert("error".to_owned(), (!reply.accepted()).then(|| reply.message()).into());
    let checks = |evaluator: &Evaluator| {
        let mut found = None::<Vec<_>>;
        for expectation in &change.expect {
            if expectation.condition.as_ref().map_or(Ok(true), |tree| evaluator.holds(tree, object, &scope))? {
                found.get_or_insert_default().extend(evaluator.mismatches(
                    Dialect::Chainsaw,
                    &expectation.check,
                    object,
                    &scope,
                )?);
            }
        }
        Ok(found)
    };
    match (evaluate(writer.reader, change.compiler, checks).await?, refusal(subject, reply)) {
        (_, Some(refusal)) if refusal.cause == Cause::Webhook => Err(refusal),
        (None, Some(refusal)) => Err(refusal),
        (Some(mismatches), refusal) if !mismatches.is_empty() => {
            let answer = refusal.map_or(format!("{} was accepted", subject.title), |refusal| refusal.message);
            Err(Failure::check(format!("`expect` does not hold: {answer}")).with(mismatches))
        }
        _ => Ok(scope),
    }
}

async fn delete(
    writer: &mut Writer<'_>,
    state: &State,
    (change, scope): (&Change, &Scope),
    object: &Value,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let (query, mut deleted) = (state.query(writer.reader, object).await?, Vec::new());
    let options = json!({"propagationPolicy": change.deletion_propagation_policy.as_deref().unwrap_or("Background")});
    for live in query.read(writer.reader.api()).await?.0 {
        let subject = Subject::new(&query.resource, query.namespace.as_deref(), live.name());
        let reply = writer.store(true, &subject, Call::delete(subject.path(None)?, &options)).await?;
        if reply.code != 404 {
            judge(writer, (change, scope), &subject, &live, &reply).await?;
            deleted.extend(reply.accepted().then_some((subject, reply.body)));
        }
    }
    await_deleted(writer.reader, &query, &deleted, budget).await?;
    writer.reader.anchor_now().await
}
