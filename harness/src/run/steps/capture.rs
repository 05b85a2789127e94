//! `capture`.

use serde_json::{Map, Value};

use crate::api::Object;
use crate::ledger::Budget;
use crate::run::Failure;
use crate::run::query::Query;
use crate::run::reader::{Expectation, Reader};
use crate::scenario::Capture;

pub(in crate::run) async fn run(
    reader: &mut Reader,
    vars: &mut Map<String, Value>,
    capture: &Capture,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let query = reader.query(&capture.selector).await?;
    let expectation = Expectation { paths: std::slice::from_ref(&capture.path), is_negative: false };
    let objects =
        reader.wait_for(&query, expectation, budget, |objects| take(capture, &query, objects).map(drop)).await?;
    vars.insert(capture.name.clone(), take(capture, &query, &objects)?);
    Ok(())
}

fn take(capture: &Capture, query: &Query, objects: &[Value]) -> Result<Value, Failure> {
    let field = |object: &Value| {
        let values: Vec<_> =
            capture.path.select(object).into_iter().filter(|value| !value.is_null()).cloned().collect();
        match &values[..] {
            [] => Err(Failure::check(format!("{} has no `{}`", object.title(), capture.path))),
            [only] if !capture.path.has_wildcard() => Ok(only.clone()),
            _ => Ok(Value::Array(values)),
        }
    };
    if !capture.each {
        return field(query.only(objects)?);
    }
    if objects.is_empty() {
        return Err(Failure::check(format!("{query}: found none to capture from")));
    }
    objects
        .iter()
        .map(|object| Ok((object.name().to_owned(), field(object)?)))
        .collect::<Result<Map<_, _>, _>>()
        .map(Value::Object)
}
