use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::matcher::{FieldPath, FieldSelector, LabelSelector, Pattern, Segment, changed_paths};

/// Few keys and scalars, so that two draws often nearly match.
fn value() -> impl Strategy<Value = Value> {
    let scalar = prop::sample::select(vec![json!(null), json!(0), json!(1), json!("1"), json!(true), json!("")]);
    scalar.prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::Array),
            btree_map("[ab]", inner, 0..3).prop_map(|map| map.into_iter().collect()),
        ]
    })
}

fn matches(pattern: &Value, actual: &Value) -> bool {
    Pattern::parse(pattern).unwrap().mismatches(actual).is_empty()
}

/// The documented rules, with lists matched by trying every assignment.
fn by_the_rules(pattern: &Value, actual: &Value) -> bool {
    fn assignable(patterns: &[Value], items: &[Value]) -> bool {
        let Some((first, rest)) = patterns.split_first() else { return true };
        (0..items.len())
            .any(|i| by_the_rules(first, &items[i]) && assignable(rest, &[&items[..i], &items[i + 1..]].concat()))
    }
    match pattern {
        Value::Object(map) if !map.is_empty() => {
            (actual.is_object() || actual.is_null()) && map.iter().all(|(key, value)| by_the_rules(value, &actual[key]))
        }
        Value::Array(items) if !items.is_empty() => actual.as_array().is_some_and(|actual| assignable(items, actual)),
        Value::Object(_) | Value::Array(_) => actual.is_null() || actual == pattern,
        _ => actual == pattern,
    }
}

fn reversed_and_extended(value: &Value) -> Value {
    match value {
        Value::Array(items) if !items.is_empty() => {
            items.iter().rev().map(reversed_and_extended).chain([json!(7)]).collect()
        }
        Value::Object(map) if !map.is_empty() => map
            .iter()
            .map(|(key, value)| (key.as_str(), reversed_and_extended(value)))
            .chain([("z", json!(7))])
            .collect(),
        other => other.clone(),
    }
}

fn flags() -> impl Strategy<Value = Value> {
    let item = btree_map("[abc]", Just(1), 1..3).prop_map(|map| json!(map));
    vec(item, 1..6).prop_map(Value::Array)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn matching_follows_the_rules(pattern in value(), actual in value()) {
        prop_assert_eq!(matches(&pattern, &actual), by_the_rules(&pattern, &actual));
    }

    #[test]
    fn lists_match_whenever_some_assignment_does(pattern in flags(), actual in flags()) {
        prop_assert_eq!(matches(&pattern, &actual), by_the_rules(&pattern, &actual));
    }

    #[test]
    fn order_and_extras_do_not_matter(value in value()) {
        prop_assert!(matches(&value, &value) && matches(&value, &reversed_and_extended(&value)));
    }

    #[test]
    fn exact_means_equal(a in value(), b in value()) {
        let exact = json!({"$exact": a});
        prop_assert!(matches(&exact, &a));
        prop_assert_eq!(matches(&exact, &b), a == b);
        prop_assert_eq!(changed_paths(&a, &b).is_empty(), a == b);
    }

    #[test]
    fn a_printed_path_reads_back(segments in vec(
        prop_oneof![r#"[a-c.*\[\]"'\\ é\n]{0,4}"#.prop_map(Segment::Key), (0..20_usize).prop_map(Segment::Index), Just(Segment::Each)],
        1..5,
    )) {
        let path: FieldPath = segments.into_iter().collect();
        prop_assert_eq!(FieldPath::parse(&path.to_string()).unwrap(), path);
    }

    #[test]
    fn a_refusal_quotes_the_text(text in r#"[ain0.*\[\]"'\\ é=!,()<]{0,8}"#) {
        let errors = [
            FieldPath::parse(&text).err().map(|error| error.to_string()),
            LabelSelector::parse(&text).err().map(|error| error.to_string()),
            FieldSelector::parse(&text).err().map(|error| error.to_string()),
        ];
        prop_assert!(errors.iter().flatten().all(|error| error.contains(text.trim())));
    }
}
