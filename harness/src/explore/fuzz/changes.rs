//! The changes to a resource's `spec` that its schema allows, in an order that a seed decides.

use std::iter;

use serde_json::{Value, json};

use crate::invent::{accepted, accepts, complete};
use crate::matcher::{FieldPath, Segment};
use crate::openapi::{self, Part};

/// How many other values a field is given, unless it has a list of them.
const VALUES: usize = 2;
const NEW_KEY: &str = "sample";

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Change {
    pub(super) title: String,
    /// The whole of what is changed, afterwards. `Null` if it is removed.
    pub(super) value: Value,
}

type Changes<'a> = Box<dyn Iterator<Item = Change> + 'a>;

/// The fields of an object take turns, so a large part such as a Pod's template gets no more than its share.
pub(super) fn of<'a>(schema: &'a Value, value: Value, path: FieldPath, seed: u64) -> Changes<'a> {
    // A schema can have thousands of fields, so nothing is made up before it is asked for.
    Box::new(iter::once(()).flat_map(move |()| match (schema["type"].as_str(), value.clone()) {
        (Some("object"), value) => of_object(schema, value, &path, seed),
        (Some("array"), value) => of_list(schema, &value, &path, seed),
        (_, value) => {
            let set = |new: Value| Change { title: format!("{path} set to {new}"), value: new };
            Box::new(Vec::from_iter(other_values(schema, &value).into_iter().map(set)).into_iter())
        }
    }))
}

fn other_values(schema: &Value, value: &Value) -> Vec<Value> {
    let present = if value.is_null() { &schema["default"] } else { value };
    let near = match present {
        Value::Number(number) => {
            number.as_i64().map(|n| [n.saturating_add(1), n.saturating_sub(1), 0].map(Value::from).to_vec())
        }
        Value::String(text) => next_text(text).map(|text| vec![text.into()]),
        _ => None,
    };
    let mut values = Vec::new();
    for one in near.into_iter().flatten().filter(|one| accepts(schema, one)).chain(accepted(schema)) {
        if one != *present && !values.contains(&one) {
            values.push(one);
        }
    }
    values.truncate(schema["enum"].as_array().map_or(VALUES + usize::from(present.is_i64()), Vec::len));
    values
}

/// The text with its last number raised, which keeps a quantity, a version or a duration what it is.
fn next_text(text: &str) -> Option<String> {
    let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
    let start = text[..end].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    Some(format!("{}{}{}", &text[..start], text[start..end].parse::<u32>().ok()?.checked_add(1)?, &text[end..]))
}

fn removal(path: &FieldPath) -> Change {
    Change { title: format!("{path} removed"), value: Value::Null }
}

fn of_object<'a>(schema: &'a Value, value: Value, path: &FieldPath, seed: u64) -> Changes<'a> {
    let mut names: Vec<String> = openapi::properties(schema).map(|(name, _)| name.clone()).collect();
    if Part::MapValues.of(schema).is_some() {
        names.extend(value.as_object().into_iter().flat_map(|map| map.keys().cloned()));
        names.extend(value.get(NEW_KEY).is_none().then(|| NEW_KEY.to_owned()));
    }
    let mut random = fastrand::Rng::with_seed(seed);
    random.shuffle(&mut names);
    let of_field = |name: String| -> Option<Changes<'a>> {
        let (own, path, present) = (openapi::field(schema, &name)?, path.key(&name), value[&name].clone());
        let can_go = !present.is_null() && openapi::required(schema).all(|required| required != name);
        let (removal, whole) =
            (can_go.then(|| removal(&path)), if value.is_object() { value.clone() } else { json!({}) });
        Some(Box::new(of(own, present, path, random.u64(..)).chain(removal).filter_map(move |change| {
            let mut whole = whole.clone();
            match change.value {
                Value::Null => drop(whole.as_object_mut()?.remove(&name)),
                new => whole[&name] = new,
            }
            complete(&mut whole, schema, "").is_empty().then_some(Change { value: whole, ..change })
        })))
    };
    in_turns(names.into_iter().filter_map(of_field).collect())
}

fn of_list<'a>(schema: &'a Value, value: &Value, path: &FieldPath, seed: u64) -> Changes<'a> {
    let (item, items) = (Part::Items.of_or_unconstrained(schema), value.as_array().cloned().unwrap_or_default());
    // One place more, for a new item.
    let of_place = |index: usize| -> Changes<'a> {
        let (path, items, present) = (path.join(Segment::Index(index)), items.clone(), value[index].clone());
        let removal = (index < items.len()).then(|| removal(&path));
        Box::new(removal.into_iter().chain(of(item, present, path, seed)).filter_map(move |change| {
            let mut items = items.clone();
            items.splice(index..items.len().min(index + 1), Some(change.value).filter(|new| !new.is_null()));
            Some(Change { value: items.into(), ..change }).filter(|change| accepts(schema, &change.value))
        }))
    };
    in_turns((0..=items.len()).map(of_place).collect())
}

pub(super) fn in_turns<'a, T: 'a>(lanes: Vec<Box<dyn Iterator<Item = T> + 'a>>) -> Box<dyn Iterator<Item = T> + 'a> {
    let mut lanes = std::collections::VecDeque::from(lanes);
    Box::new(iter::from_fn(move || {
        loop {
            let mut lane = lanes.pop_front()?;
            if let Some(item) = lane.next() {
                lanes.push_back(lane);
                return Some(item);
            }
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(schema: &str, value: &str, seed: u64) -> Vec<String> {
        let [schema, value] = [schema, value].map(|text| serde_yaml::from_str::<Value>(text).unwrap());
        of(&schema, value, FieldPath::default().key("spec"), seed)
            .map(|change| change.value.to_string().replace('"', ""))
            .collect()
    }

    #[rstest::rstest]
    #[case("{type: integer, minimum: 1}", "1", "2 3")]
    #[case("{type: integer, default: 5}", "null", "0 4 6")]
    #[case("{type: boolean}", "true", "false")]
    #[case("{type: string, enum: [a, b, c]}", "b", "a c")]
    #[case("{type: string, pattern: '^[0-9]+Gi$'}", "9Gi", "10Gi 1Gi")]
    #[case(
        "{type: object, additionalProperties: {type: boolean}}",
        "{a: true}",
        "{a:false} {a:true,sample:false} {a:true,sample:true} {}"
    )]
    #[case(
        "{type: object, required: [a], properties: {a: {type: boolean}, b: {type: string, enum: [x]}}}",
        "null",
        "{a:false,b:x} {a:false} {a:true}"
    )]
    #[case("{type: array, maxItems: 2, items: {type: string, enum: [a, b]}}", "[a]", "[] [a,a] [a,b] [b]")]
    #[case("{type: array, minItems: 1, maxItems: 1, items: {type: boolean}}", "[true]", "[false]")]
    fn what_a_schema_allows(#[case] schema: &str, #[case] value: &str, #[case] expected: &str) {
        let mut all = changes(schema, value, 1);
        all.sort();
        assert_eq!(all.join(" "), expected);
    }

    #[test]
    fn a_seed_decides_the_order_and_fields_take_turns() {
        let schema = "{type: object, properties: {a: {type: integer}, b: {type: integer}, c: {type: integer}, d: {type: integer}}}";
        assert_eq!(changes(schema, "{}", 1), changes(schema, "{}", 1));
        assert!((2..9).any(|seed| changes(schema, "{}", seed) != changes(schema, "{}", 1)));
        assert!(changes(schema, "{}", 1)[..4].iter().all(|change| change.ends_with(":1}")));
    }
}
