//! `expect` and `absent`.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::capture::Captured;
use crate::api::Object;
use crate::ledger::Budget;
use crate::matcher::{Cel, CelError, FieldPath, Mismatch, Pattern};
use crate::run::Failure;
use crate::run::query::found;
use crate::run::reader::{Check, Expectation, POLL, Reader};
use crate::run::source::Source;
use crate::scenario::{Absent, Bindings, Expect, case_for_cel, time};

pub(in crate::run) async fn expect(
    reader: &mut Reader,
    (bindings, captured): (&Bindings, &Captured),
    expect: &Expect,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let source = Source::of(reader, &expect.subject).await?;
    let paths = expect.paths();
    if source.query().is_some_and(|query| query.resource.id() == "secrets")
        && paths.iter().any(|path| path.to_string().starts_with("stringData"))
    {
        return Err(Failure::step("the server never returns a Secret's `stringData`; check `data`, which is base64"));
    }
    // A positive match proves its own paths, so the schema is only needed if it misses.
    if !expect.cel.is_empty() || !expect.settle || expect.patterns().any(Pattern::can_match_missing) {
        source.check_paths(reader, &paths).await?;
    }
    let context = json!({"vars": bindings.vars, "case": case_for_cel(&bindings.case), "namespaces": bindings.namespaces, "namespace": bindings.namespace});
    if !expect.cel.is_empty() {
        let schema = source.schema(reader).await?;
        expect.cel.iter().try_for_each(|cel| cel.check_types(&schema, &context)).map_err(Failure::step)?;
        let mut encoded = Vec::new();
        for path in expect.cel.iter().flat_map(Cel::given_paths) {
            encoded.extend(captured.check(reader, &bindings.vars, path).await?.then_some(path));
        }
        expect.cel.iter().try_for_each(|cel| cel.check_encoded(&encoded, &context)).map_err(Failure::step)?;
    }
    let check = |objects: &[Value]| judge(expect, &source, &context, objects);
    let expectation = Expectation { paths: &paths, is_negative: expect.is_negative() };
    wait_and_hold(reader, &source, expectation, (expect.settle, expect.hold), budget, check).await
}

pub(in crate::run) async fn absent(reader: &mut Reader, absent: &Absent, budget: &mut Budget) -> Result<(), Failure> {
    let source = Source::of(reader, &absent.subject).await?;
    let is_change = absent.subject.output().is_some_and(|output| output.is_single() && output.since.is_some());
    let check = |objects: &[Value]| match objects {
        [] => Ok(()),
        [only] if is_change && only["value"] == 0 => Ok(()),
        [only] if is_change => Err(Failure::check(format!("{source} has changed by {}", only["value"]))),
        [only] if source.is_single() && only.is_terminating() => {
            Err(Failure::check(format!("it still exists: {}", crate::run::cleanup::stuck([only]))))
        }
        _ if source.is_single() => Err(Failure::check(format!("{source} exists"))),
        _ => Err(Failure::check(format!("{source}: expected none, {}", found(objects)))),
    };
    wait_and_hold(reader, &source, Expectation { paths: &[], is_negative: true }, (true, absent.hold), budget, check)
        .await
}

async fn wait_and_hold(
    reader: &mut Reader,
    source: &Source,
    expectation: Expectation<'_>,
    (settle, hold): (bool, Option<Duration>),
    budget: &mut Budget,
    check: impl Check,
) -> Result<(), Failure> {
    let Some(query) = source.query() else {
        return wait_for_output(reader, source, expectation, (settle, hold), budget, check).await;
    };
    let already = if hold.is_some() { reader.holds_already(query, &check).await? } else { None };
    if settle {
        reader.wait_for(source, expectation, budget, &check).await?;
    } else {
        reader.wait_unsettled(query, budget, &check).await?;
    }
    match hold {
        Some(length) if time::is_skipped(length) && reader.rig.blueprint.target.skipping().is_some() => {
            super::advance::hold(reader, query, already, length, &check).await
        }
        Some(duration) => reader.hold(query, already, duration, &check).await,
        None => Ok(()),
    }
}

/// Calls and log lines are only ever added, so no state is missed between two readings.
async fn wait_for_output(
    reader: &mut Reader,
    source: &Source,
    expectation: Expectation<'_>,
    (settle, hold): (bool, Option<Duration>),
    budget: &mut Budget,
    check: impl Check,
) -> Result<(), Failure> {
    if settle {
        reader.wait_for(source, expectation, budget, &check).await?;
    }
    while !settle && let (mut mark, Err(miss)) = (reader.scope.mark(), check(&source.read(reader).await?.0)) {
        if !reader.next_chance(source.is_polled(), &mut mark, budget).await {
            return Err(miss.after(budget.total));
        }
    }
    let Some(length) = hold else { return Ok(()) };
    let mut end = Instant::now() + length;
    if time::is_skipped(length) && reader.rig.blueprint.target.skipping().is_some() {
        super::advance::run(reader, length).await?;
        end = Instant::now();
    }
    loop {
        let is_over = Instant::now() >= end;
        check(&source.read(reader).await?.0).map_err(|miss| Failure {
            message: format!("it did not hold for {}: {}", humantime::format_duration(length), miss.message),
            ..miss
        })?;
        if is_over {
            return Ok(());
        }
        tokio::time::sleep(POLL).await;
    }
}

fn judge(expect: &Expect, source: &Source, context: &Value, objects: &[Value]) -> Result<(), Failure> {
    let subject = if source.is_single() {
        let object = source.only(objects)?;
        let mismatches = expect.matches.as_ref().map(|pattern| pattern.mismatches(object)).unwrap_or_default();
        if !mismatches.is_empty() {
            return Err(Failure::check(format!("{source} does not match")).with(mismatches));
        }
        ("object", object.clone())
    } else {
        judge_collection(expect, source, objects)?;
        ("objects", if expect.cel.is_empty() { Value::Null } else { objects.into() })
    };
    let mut variables: Vec<_> =
        context.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value)).collect();
    variables.push((subject.0, &subject.1));
    expect.cel.iter().try_for_each(|cel| match cel.evaluate(&variables) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Failure::check(format!("{source}: `{}` is false", cel.source())).with(seen_by(cel, objects))),
        Err(CelError::Misleading(why)) => Err(Failure::step(format!("`{}` is refused: {why}", cel.source()))),
        Err(why) => Err(Failure::check(format!("{source}: `{}` could not be evaluated: {why}", cel.source()))),
    })
}

/// The plain values that a false expression read.
fn seen_by(cel: &Cel, objects: &[Value]) -> Vec<Mismatch> {
    let objects: Vec<_> = objects.iter().take(12).map(crate::matcher::redacted).collect();
    let seen = |path: FieldPath| {
        let values = objects.iter().flat_map(|object| path.select(object));
        let values: Vec<_> =
            values.filter(|value| !value.is_object() && !value.is_array()).map(Value::to_string).collect();
        let mismatch = Mismatch {
            path: path.to_string(),
            expected: "a value that makes the expression true".into(),
            seen: values.join(", "),
            hint: None,
        };
        (!values.is_empty()).then_some(mismatch)
    };
    cel.paths().into_iter().filter_map(seen).collect()
}

fn judge_collection(expect: &Expect, source: &Source, objects: &[Value]) -> Result<(), Failure> {
    let fail = |what: String| Failure::check(format!("{source}: {what}"));
    if let Some(count) = expect.count.filter(|count| *count != objects.len()) {
        return Err(fail(format!("expected {count}, {}", found(objects))));
    }
    if let Some(names) = &expect.names {
        let (wanted, seen): (BTreeSet<_>, BTreeSet<_>) =
            (names.iter().map(String::as_str).collect(), objects.iter().map(Object::name).collect());
        let list = |label: &str, names: Vec<&str>| (!names.is_empty()).then(|| format!("{label} {}", names.join(", ")));
        let wrong = [
            list("missing", wanted.difference(&seen).copied().collect()),
            list("unexpected", seen.difference(&wanted).copied().collect()),
        ];
        if wanted == seen && names.len() < objects.len() {
            return Err(fail(format!("expected each name once, {}", found(objects))));
        }
        if wanted != seen {
            return Err(fail(wrong.into_iter().flatten().collect::<Vec<_>>().join("; ")));
        }
    }
    if objects.is_empty() && expect.is_bare() {
        return Err(fail(found(objects)));
    }
    // As with `all`, `objects.all(...)` says nothing of no objects, unless the step counts them too.
    let sized = expect.count.is_some() || expect.names.is_some();
    let vacuous = |cel: &Cel| !sized && cel.needs_objects();
    if objects.is_empty() && (expect.all.is_some() || expect.any.is_some() || expect.cel.iter().any(vacuous)) {
        return Err(fail("found no objects, and the check needs at least one".to_owned()));
    }
    let misses = |pattern: &Pattern| {
        let each = objects.iter().map(|object| (object.name(), pattern.mismatches(object)));
        each.filter(|(_, mismatches)| !mismatches.is_empty()).collect::<Vec<_>>()
    };
    let mut failing = expect.all.as_ref().map(misses).unwrap_or_default();
    if let count @ 1.. = failing.len() {
        let (name, mismatches) = failing.swap_remove(0);
        return Err(
            fail(format!("{count} of {} do not match `all`; the first is {name}", objects.len())).with(mismatches)
        );
    }
    let failing = expect.any.as_ref().map(misses).filter(|failing| failing.len() == objects.len());
    match failing.and_then(|failing| failing.into_iter().min_by_key(|(_, mismatches)| mismatches.len())) {
        Some((name, mismatches)) => {
            Err(fail(format!("none of {} matches `any`; the closest is {name}", objects.len())).with(mismatches))
        }
        None => Ok(()),
    }
}
