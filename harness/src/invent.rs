//! Makes up the least value that a CRD's schema accepts, or none if that cannot be shown.

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use crate::api::Object;
use crate::matcher::rule_holds;
use crate::openapi::{self, Part, UNCONSTRAINED, required};

/// A schema may ask for any length.
const LONGEST: u64 = 1000;
/// Tried in turn for a string without a format. Rules often ask for a duration, a quantity, a version or a URL.
const TEXTS: [&str; 9] = ["sample", "sample2", "sample3", "a", "1", "1s", "1Gi", "v1.0.0", "https://example.com"];

/// Adds to `value` what the schema requires. Gives the paths, below `path`, of what it could not make up.
pub(crate) fn complete(value: &mut Value, schema: &Value, path: &str) -> Vec<String> {
    if value.is_null() {
        match accepted(schema).next() {
            Some(invented) => *value = invented,
            None if schema["type"] == "object" => {
                *value = json!({});
                let inner = complete(value, schema, path);
                return if inner.is_empty() { vec![path.to_owned()] } else { inner };
            }
            None => return vec![path.to_owned()],
        }
    }
    let mut missing = Vec::new();
    match value {
        Value::Object(fields) => {
            for name in required(schema) {
                let field = fields.entry(name).or_insert(Value::Null);
                let own = Part::Property(name).of_or_unconstrained(schema);
                missing.extend(complete(field, own, &format!("{path}.{name}")));
                if field.is_null() {
                    fields.remove(name);
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                missing.extend(complete(item, Part::Items.of_or_unconstrained(schema), &format!("{path}[{index}]")));
            }
        }
        _ => {}
    }
    missing
}

/// Several values, the plainest first.
pub(crate) fn accepted(schema: &Value) -> Box<dyn Iterator<Item = Value> + '_> {
    let given = [&schema["default"]].into_iter().chain(schema["enum"].items()).filter(|given| !given.is_null());
    let made: Box<dyn Iterator<Item = Value>> = match schema["type"].as_str() {
        Some("string") => Box::new(texts(schema).into_iter()),
        Some("boolean") => Box::new([false.into(), true.into()].into_iter()),
        Some("integer" | "number") => Box::new(numbers(schema).into_iter()),
        Some("array") => Box::new(lists(schema)),
        Some("object") => Box::new(objects(schema)),
        _ => Box::new(numbers(schema).into_iter().chain(texts(schema))),
    };
    Box::new(given.cloned().chain(made).filter(|value| accepts(schema, value)))
}

fn texts(schema: &Value) -> Vec<Value> {
    let formatted = match schema["format"].as_str().unwrap_or_default().replace('-', "").as_str() {
        "date" => "2025-01-01",
        "datetime" => "2025-01-01T00:00:00Z",
        "duration" => "1s",
        "byte" => "c2FtcGxl",
        "uri" => "https://example.com",
        "email" => "sample@example.com",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "cidr" => "192.0.2.0/24",
        "mac" => "00:00:5e:00:53:01",
        "uuid" | "uuid4" => "00000000-0000-4000-8000-000000000001",
        "" | "hostname" | "password" | "k8sshortname" | "k8slongname" => "",
        _ => return Vec::new(),
    };
    if !formatted.is_empty() {
        return vec![formatted.into()];
    }
    let least = schema["minLength"].as_u64().unwrap_or(1).min(LONGEST) as u32;
    let pattern = schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok());
    let matching = pattern.iter().flat_map(|pattern| [0, 1, least].map(|repeats| matching(pattern, repeats)));
    TEXTS.map(str::to_owned).into_iter().chain(["a".repeat(least as usize)]).chain(matching).map(Value::from).collect()
}

/// A text that matches, with each repetition taken as near to `repeats` times as it may be.
fn matching(pattern: &Hir, repeats: u32) -> String {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let first = class.iter().map(|range| range.start());
            ['a', '1', 'A'].into_iter().filter(has).chain(first).take(1).collect()
        }
        HirKind::Repetition(repetition) => {
            let times = repeats.min(repetition.max.unwrap_or(u32::MAX)).max(repetition.min).min(LONGEST as u32);
            matching(&repetition.sub, repeats.min(1)).repeat(times as usize)
        }
        HirKind::Capture(group) => matching(&group.sub, repeats),
        HirKind::Concat(parts) => parts.iter().map(|part| matching(part, repeats)).collect(),
        HirKind::Alternation(choices) => choices.iter().take(1).map(|choice| matching(choice, repeats)).collect(),
        _ => String::new(),
    }
}

fn numbers(schema: &Value) -> Vec<Value> {
    let (low, high) = (schema["minimum"].as_f64(), schema["maximum"].as_f64());
    let step = schema["multipleOf"].as_f64().unwrap_or(1.0);
    let from = (low.unwrap_or(1.0).max(1.0) / step).ceil() * step;
    let near =
        [from, from + step, from + 2.0 * step].into_iter().chain(high.into_iter().flat_map(|high| [high, high - step]));
    let all = near.chain(low.zip(high).map(|(low, high)| (low + high) / 2.0)).chain([0.0]);
    let typed = |number: f64| {
        if number.fract() == 0.0 {
            Some((number as i64).into())
        } else {
            (schema["type"] == "number").then(|| number.into())
        }
    };
    all.filter_map(typed).collect()
}

/// The items differ, in case the list is a set or a map.
fn lists(schema: &Value) -> impl Iterator<Item = Value> {
    let least = schema["minItems"].as_u64().unwrap_or(0).min(LONGEST) as usize;
    let must_differ = matches!(schema["x-kubernetes-list-type"].as_str(), Some("set" | "map"));
    let item = Part::Items.of_or_unconstrained(schema);
    [least, least + 1].into_iter().filter_map(move |length| {
        let items: Vec<_> = match must_differ {
            true if length > 1 && item["type"] == "object" => return None,
            true => accepted(item).take(length).collect(),
            false if length == 0 => Vec::new(),
            false => vec![accepted(item).next()?; length],
        };
        let has_twins = must_differ && items.iter().enumerate().any(|(at, item)| items[..at].contains(item));
        (items.len() == length && !has_twins).then(|| items.into())
    })
}

/// The required fields alone, and then with each other field in turn: a rule may ask for one of several.
fn objects(schema: &Value) -> impl Iterator<Item = Value> {
    let field = |name: &str| {
        let own = openapi::field(schema, name).unwrap_or(UNCONSTRAINED);
        Some((name.to_owned(), accepted(own).next()?))
    };
    let names = openapi::properties(schema).map(|(name, _)| name.as_str());
    let others = names.chain(Part::MapValues.of(schema).map(|_| "sample"));
    let least: Option<Map<_, _>> = required(schema).map(field).collect();
    [None].into_iter().chain(others.map(Some)).filter_map(move |other| {
        let mut fields = least.clone()?;
        if let Some(name) = other {
            fields.extend([field(name)?]);
        }
        Some(fields.into())
    })
}

/// Judges a value whose parts have each been accepted by their own schemas.
pub(crate) fn accepts(schema: &Value, value: &Value) -> bool {
    let within = |size: usize, least: &str, most: &str| {
        (schema[least].as_u64().unwrap_or(0)..=schema[most].as_u64().unwrap_or(u64::MAX)).contains(&(size as u64))
    };
    let by_type = match value {
        Value::String(text) => {
            let matches = |pattern| Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text));
            within(text.chars().count(), "minLength", "maxLength") && schema["pattern"].as_str().is_none_or(matches)
        }
        Value::Number(number) => {
            let number = number.as_f64().unwrap_or_default();
            let beyond = |bound: &str, exclusive: &str, sign: f64| {
                schema[bound].as_f64().is_some_and(|bound| {
                    (number - bound) * sign > 0.0 || (number == bound && schema[exclusive] == true)
                })
            };
            !beyond("minimum", "exclusiveMinimum", -1.0)
                && !beyond("maximum", "exclusiveMaximum", 1.0)
                && schema["multipleOf"].as_f64().is_none_or(|step| (number / step).fract() == 0.0)
        }
        Value::Array(items) => within(items.len(), "minItems", "maxItems"),
        Value::Object(fields) => {
            within(fields.len(), "minProperties", "maxProperties")
                && required(schema).all(|name| fields.contains_key(name))
        }
        _ => true,
    };
    let passing = |key: &str| schema[key].items().iter().filter(|branch| accepts_whole(branch, value)).count();
    let mut rules = schema["x-kubernetes-validations"].items().iter().filter_map(|rule| rule["rule"].as_str());
    by_type
        && schema["enum"].as_array().is_none_or(|choices| choices.contains(value))
        && passing("allOf") == schema["allOf"].items().len()
        && (schema["anyOf"].is_null() || passing("anyOf") > 0)
        && (schema["oneOf"].is_null() || passing("oneOf") == 1)
        && (schema["not"].is_null() || !accepts_whole(&schema["not"], value))
        // A rule about `oldSelf` does not apply to a new object.
        && rules.all(|rule| rule.contains("oldSelf") || rule_holds(rule, &with_defaults(schema, value)))
}

fn accepts_whole(branch: &Value, value: &Value) -> bool {
    let mut fields = value.as_object().into_iter().flatten();
    accepts(branch, value)
        && fields.all(|(name, field)| accepts_whole(Part::Property(name).of_or_unconstrained(branch), field))
}

/// The value as the API server's rules see it.
fn with_defaults(schema: &Value, value: &Value) -> Value {
    let Value::Object(given) = value else { return value.clone() };
    let defaults = openapi::properties(schema).filter_map(|(name, field)| Some((name, field.get("default")?)));
    defaults
        .chain(given)
        .map(|(name, field)| (name.clone(), with_defaults(Part::Property(name).of_or_unconstrained(schema), field)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("{type: string, maxLength: 3}", "a")]
    #[case("{type: string, minLength: 8, maxLength: 9}", "aaaaaaaa")]
    #[case(r"{type: string, pattern: '^[A-Z]{2}-\d+(x|y)$'}", "AA-1x")]
    #[case("{type: string, format: date-time}", "'2025-01-01T00:00:00Z'")]
    #[case("{type: string, format: isbn}", "null")]
    #[case("{type: integer, minimum: 4, exclusiveMinimum: true, multipleOf: 4}", "8")]
    #[case("{type: integer, maximum: 0, exclusiveMaximum: true}", "-1")]
    #[case("{type: number, minimum: 0, maximum: 1, exclusiveMinimum: true, exclusiveMaximum: true}", "0.5")]
    #[case("{type: array, minItems: 2, x-kubernetes-list-type: set, items: {type: string}}", "[sample, sample2]")]
    #[case("{type: object, minProperties: 1, additionalProperties: {type: boolean}}", "{sample: false}")]
    #[case("{type: object, properties: {a: {type: integer}, b: {type: integer}}, oneOf: [{required: [b]}]}", "{b: 1}")]
    #[case(
        "{type: object, properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: has(self.a)}]}",
        "{a: 1}"
    )]
    #[case("{type: integer, x-kubernetes-validations: [{rule: self % 2 == 0}, {rule: self == oldSelf}]}", "2")]
    #[case("{type: string, x-kubernetes-validations: [{rule: \"self.startsWith('arn:')\"}]}", "null")]
    fn only_what_the_schema_accepts(#[case] schema: &str, #[case] expected: &str) {
        let ([schema, expected], mut value) =
            ([schema, expected].map(|text| serde_yaml::from_str(text).unwrap()), Value::Null);
        assert_eq!(complete(&mut value, &schema, "spec").is_empty(), !Value::is_null(&expected));
        assert_eq!(value, expected);
    }

    #[test]
    fn what_cannot_be_made_up_is_left_out_and_named() {
        let schema =
            "{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: string, format: ssn}}}";
        let mut value = Value::Null;
        assert_eq!(complete(&mut value, &serde_yaml::from_str(schema).unwrap(), "spec"), ["spec.b"]);
        assert_eq!(value, json!({"a": 1}));
    }
}
