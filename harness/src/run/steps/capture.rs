//! `capture`.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::api::Object;
use crate::ledger::Budget;
use crate::matcher::{FieldPath, Segment, suggestion};
use crate::run::Failure;
use crate::run::reader::{Expectation, Reader};
use crate::run::source::Source;
use crate::scenario::Capture;

/// Where each value under `vars` came from.
#[derive(Default)]
pub(in crate::run) struct Captured(HashMap<String, (Source, Capture)>);

impl Captured {
    pub(in crate::run) async fn take(
        &mut self,
        reader: &mut Reader,
        (capture, answer): (&Capture, &Value),
        budget: &mut Budget,
    ) -> Result<Value, Failure> {
        self.0.remove(&capture.name);
        let Some(subject) = &capture.subject else { return field(capture, answer, "the answer") };
        let source = Source::of(reader, subject).await?;
        let expectation = Expectation { paths: std::slice::from_ref(&capture.path), is_negative: false };
        let objects =
            reader.wait_for(&source, expectation, budget, |objects| take(capture, &source, objects).map(drop)).await?;
        self.0.insert(capture.name.clone(), (source.clone(), capture.clone()));
        take(capture, &source, &objects)
    }

    /// Fails on a path under `vars` that no captured value could have, since `has(...)` of it would just be false.
    /// Tells whether its value is base64.
    pub(super) async fn check(
        &self,
        reader: &Reader,
        vars: &Map<String, Value>,
        path: &FieldPath,
    ) -> Result<bool, Failure> {
        let [Segment::Key(variable), Segment::Key(name), rest @ ..] = path.segments() else { return Ok(false) };
        let Some((source, capture)) = self.0.get(name).filter(|_| variable == "vars") else { return Ok(false) };
        let rest = match rest {
            [Segment::Key(object)] if capture.each && vars[name].get(object).is_none() => {
                let names = vars[name].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
                return Err(Failure::step(format!(
                    "`vars.{name}` has no entry `{object}`, as `capture` found no object of that name{}",
                    suggestion(object, names)
                )));
            }
            [_, rest @ ..] if capture.each => rest,
            rest => rest,
        };
        // Wildcards make one list of all that they select.
        let rest = if capture.path.has_wildcard() { rest.get(1..).unwrap_or_default() } else { rest };
        let schema = source.schema(reader).await?;
        let field = capture.path.segments().iter().chain(rest).cloned().collect();
        schema.check_names(&field).map_err(|error| Failure::step(format!("`{path}` cannot exist: {error}")))?;
        Ok(schema.is_base64(&field)
            && path.select(&serde_json::json!({"vars": vars})).iter().all(|value| value.is_string()))
    }
}

fn field(capture: &Capture, object: &Value, title: &str) -> Result<Value, Failure> {
    let values: Vec<_> = capture.path.select(object).into_iter().filter(|value| !value.is_null()).cloned().collect();
    match &values[..] {
        [] => Err(Failure::check(format!("{title} has no `{}`", capture.path))),
        [only] if !capture.path.has_wildcard() => Ok(only.clone()),
        _ => Ok(Value::Array(values)),
    }
}

fn take(capture: &Capture, source: &Source, objects: &[Value]) -> Result<Value, Failure> {
    let field = |object: &Value| field(capture, object, &object.title());
    if !capture.each {
        return field(source.only(objects)?);
    }
    if objects.is_empty() {
        return Err(Failure::check(format!("{source}: found none to capture from")));
    }
    objects
        .iter()
        .map(|object| Ok((object.name().to_owned(), field(object)?)))
        .collect::<Result<Map<_, _>, _>>()
        .map(Value::Object)
}
