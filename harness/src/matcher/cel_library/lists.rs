//! Lists, sets, and lists of what a regular expression finds.

use std::cmp::Ordering;

use cel::Value;
use regex::Regex;

use super::{CallError, Function, Outcome};
use crate::matcher::cel_guard::check_order;

pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("isSorted", |arguments| {
        let mut pairs = list(arguments)?.windows(2);
        Ok(pairs.try_fold(true, |sorted, pair| order(&pair[0], &pair[1]).map(|order| sorted && order.is_le()))?.into())
    }),
    ("min", |arguments| extreme(arguments, Ordering::Less)),
    ("max", |arguments| extreme(arguments, Ordering::Greater)),
    ("sum", |arguments| {
        let Some((first, rest)) = list(arguments)?.split_first() else { return Ok(Value::Int(0)) };
        if !matches!(first, Value::Int(_) | Value::UInt(_) | Value::Float(_) | Value::Duration(_)) {
            return Err(CallError::Types);
        }
        rest.iter().try_fold(first.clone(), |sum, item| (sum + item.clone()).map_err(|_| CallError::Types))
    }),
    ("sets.contains", |arguments| sets(arguments, contains)),
    ("sets.equivalent", |arguments| sets(arguments, |left, right| contains(left, right) && contains(right, left))),
    ("sets.intersects", |arguments| sets(arguments, |left, right| left.iter().any(|item| right.contains(item)))),
    ("find", |arguments| {
        let [Value::String(text), Value::String(pattern)] = arguments else { return Err(CallError::Types) };
        Ok(regex(pattern)?.find(text).map_or("", |found| found.as_str()).into())
    }),
    ("findAll", |arguments| {
        let (text, pattern, limit) = match arguments {
            [Value::String(text), Value::String(pattern)] => (text, pattern, -1),
            [Value::String(text), Value::String(pattern), Value::Int(limit)] => (text, pattern, *limit),
            _ => return Err(CallError::Types),
        };
        let limit = usize::try_from(limit).unwrap_or(usize::MAX);
        Ok(Vec::from_iter(regex(pattern)?.find_iter(text).take(limit).map(|found| found.as_str())).into())
    }),
];

pub(super) fn index_of(arguments: &[Value]) -> Outcome {
    let [Value::List(items), wanted] = arguments else { return Err(CallError::Types) };
    Ok(Value::Int(items.iter().position(|item| item == wanted).map_or(-1, |index| index as i64)))
}

pub(super) fn last_index_of(arguments: &[Value]) -> Outcome {
    let [Value::List(items), wanted] = arguments else { return Err(CallError::Types) };
    Ok(Value::Int(items.iter().rposition(|item| item == wanted).map_or(-1, |index| index as i64)))
}

fn list(arguments: &[Value]) -> Result<&[Value], CallError> {
    if let [Value::List(items)] = arguments { Ok(items) } else { Err(CallError::Types) }
}

fn order(left: &Value, right: &Value) -> Result<Ordering, CallError> {
    check_order(left).and(check_order(right))?;
    left.partial_cmp(right).ok_or(CallError::Types)
}

fn extreme(arguments: &[Value], wanted: Ordering) -> Outcome {
    let (first, rest) = list(arguments)?.split_first().ok_or(CallError::Empty)?;
    rest.iter().try_fold(first, |best, item| Ok(if order(item, best)? == wanted { item } else { best })).cloned()
}

fn contains(outer: &[Value], inner: &[Value]) -> bool {
    inner.iter().all(|item| outer.contains(item))
}

fn sets(arguments: &[Value], relation: fn(&[Value], &[Value]) -> bool) -> Outcome {
    let [Value::List(left), Value::List(right)] = arguments else { return Err(CallError::Types) };
    Ok(relation(left, right).into())
}

fn regex(pattern: &str) -> Result<Regex, CallError> {
    Regex::new(pattern).map_err(|_| CallError::Text("a regular expression"))
}
