//! Partial matching of an object against a pattern.

use regex::Regex;
use serde_json::{Map, Value};

use super::assignment::assign;
use super::decoder::Decoder;
use super::difference::{compare, equal};
use super::mismatch::{Expected, Finding, type_name};
use super::pattern_error::{MatcherError, PatternError, RegexError};
use super::{FieldPath, Mismatch, Segment, is_secret};

pub(super) const MATCHERS: [&str; 7] = ["$exact", "$absent", "$present", "$regex", "$base64", "$json", "$yaml"];

/// Fields that say which list item is meant, so a difference in them means "not this one".
const IDENTIFYING: [&str; 4] = ["name", "type", "key", "kind"];

/// What `match`, `all` and `any` expect of an object.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(Node);

#[derive(Clone, Debug)]
enum Node {
    /// A scalar, or the argument of `$exact`.
    Exact(Value),
    /// `null`, `[]` or `{}`.
    Empty(Value),
    Absent,
    Present,
    Regex(Regex),
    /// A pattern for what a text holds.
    Decoded(Decoder, Box<Node>),
    Map {
        fields: Vec<(String, Node)>,
        source: Value,
    },
    List(Vec<(Node, Value)>),
}

impl Pattern {
    pub(crate) fn parse(value: &Value) -> Result<Self, PatternError> {
        Node::parse(&FieldPath::default(), value).map(Self)
    }

    /// Empty if `actual` matches.
    pub(crate) fn mismatches(&self, actual: &Value) -> Vec<Mismatch> {
        let findings = self.0.findings(&FieldPath::default(), Some(actual));
        findings.iter().flat_map(|finding| describe(finding, is_secret(actual))).collect()
    }

    /// Every leaf that the pattern names, with list items as `[*]`.
    pub(crate) fn paths(&self) -> Vec<FieldPath> {
        let mut paths = Vec::new();
        self.0.leaves(&FieldPath::default(), &mut |path, node| match node {
            Node::Exact(value) => value_leaves(path, value, &mut paths),
            _ => paths.push(path.clone()),
        });
        paths.retain(|path| !path.segments().is_empty());
        paths.sort();
        paths.dedup();
        paths
    }

    /// Whether some part is satisfied by a missing field, and so by a misspelt one.
    pub(crate) fn can_match_missing(&self) -> bool {
        self.0.can_match_missing()
    }
}

/// The pattern that a text has failed to match once it was decoded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Inside<'a>(pub(super) Decoder, &'a Node);

/// A finding cannot borrow from a decoded value, so what is inside one is compared again here.
fn describe(finding: &Finding, in_secret: bool) -> Vec<Mismatch> {
    if let Expected::Inside(Inside(decoder, node)) = finding.expected
        && let Some(decoded) = finding.seen.and_then(Value::as_str).and_then(|text| decoder.decode(text))
    {
        let findings = node.findings(&finding.path, Some(&decoded));
        return findings.iter().flat_map(|inner| describe(inner, in_secret)).collect();
    }
    vec![finding.describe(in_secret)]
}

impl Node {
    fn parse(path: &FieldPath, value: &Value) -> Result<Self, PatternError> {
        let error = |path: &FieldPath, source| PatternError { path: path.clone(), source };
        match value {
            Value::Object(map) if map.keys().any(|key| is_matcher(key)) => {
                let (name, argument) = only_matcher(map).map_err(|source| error(path, source))?;
                let decoder = match name {
                    "$base64" => Decoder::Base64,
                    "$json" => Decoder::Json,
                    "$yaml" => Decoder::Yaml,
                    _ => return Self::parse_matcher(name, argument).map_err(|source| error(path, source)),
                };
                Ok(Self::Decoded(decoder, Self::parse(&path.key(name), argument)?.into()))
            }
            Value::Object(map) if !map.is_empty() => {
                let fields = map.iter().map(|(key, value)| Ok((key.clone(), Self::parse(&path.key(key), value)?)));
                Ok(Self::Map { fields: fields.collect::<Result<_, _>>()?, source: value.clone() })
            }
            Value::Array(items) if !items.is_empty() => {
                let items = items.iter().enumerate().map(|(index, item)| {
                    let path = path.join(Segment::Index(index));
                    match Self::parse(&path, item)? {
                        Self::Absent => Err(error(&path, MatcherError::AbsentItem)),
                        node => Ok((node, item.clone())),
                    }
                });
                items.collect::<Result<_, _>>().map(Self::List)
            }
            Value::Null | Value::Object(_) | Value::Array(_) => Ok(Self::Empty(value.clone())),
            scalar => Ok(Self::Exact(scalar.clone())),
        }
    }

    fn parse_matcher(name: &str, argument: &Value) -> Result<Self, MatcherError> {
        match (name, argument) {
            ("$exact", value) => Ok(Self::Exact(value.clone())),
            ("$regex", value) => parse_regex(value).map(Self::Regex),
            ("$absent", Value::Bool(true)) => Ok(Self::Absent),
            ("$present", Value::Bool(true)) => Ok(Self::Present),
            ("$absent", _) => Err(MatcherError::AbsentNotTrue),
            _ => Err(MatcherError::PresentNotTrue),
        }
    }

    fn findings<'a>(&'a self, path: &FieldPath, seen: Option<&'a Value>) -> Vec<Finding<'a>> {
        let unless = |holds: bool, expected| {
            if holds { Vec::new() } else { vec![Finding { path: path.clone(), expected, seen }] }
        };
        let value = seen.filter(|value| !value.is_null());
        match self {
            Self::Exact(expected) => {
                let mut findings = Vec::new();
                compare(path, Some(expected), seen, &mut findings);
                findings
            }
            Self::Empty(empty) => unless(value.is_none_or(|value| equal(value, empty)), Expected::Empty(empty)),
            Self::Absent => unless(seen.is_none(), Expected::Absent),
            Self::Present => unless(value.is_some(), Expected::Present),
            Self::Regex(regex) => {
                unless(value.and_then(Value::as_str).is_some_and(|text| regex.is_match(text)), Expected::Regex(regex))
            }
            Self::Decoded(decoder, node) => {
                let decoded = value.and_then(Value::as_str).and_then(|text| decoder.decode(text));
                let holds = decoded.is_some_and(|decoded| node.findings(path, Some(&decoded)).is_empty());
                unless(holds, Expected::Inside(Inside(*decoder, node)))
            }
            Self::Map { source, .. } if value.is_some_and(|value| !value.is_object()) => {
                unless(false, Expected::Value(source))
            }
            // The fields of a missing map are missing too, so only negative leaves hold there.
            Self::Map { fields, .. } => fields
                .iter()
                .flat_map(|(key, node)| node.findings(&path.key(key), value.and_then(|map| map.get(key))))
                .collect(),
            Self::List(items) => list_findings(items, path, seen),
        }
    }

    fn can_match_missing(&self) -> bool {
        match self {
            Self::Absent | Self::Empty(_) => true,
            Self::Decoded(_, node) => node.can_match_missing(),
            Self::Map { fields, .. } => fields.iter().any(|(_, node)| node.can_match_missing()),
            Self::List(items) => items.iter().any(|(node, _)| node.can_match_missing()),
            Self::Exact(_) | Self::Present | Self::Regex(_) => false,
        }
    }

    fn leaves(&self, path: &FieldPath, visit: &mut impl FnMut(&FieldPath, &Self)) {
        match self {
            Self::Map { fields, .. } => fields.iter().for_each(|(key, node)| node.leaves(&path.key(key), visit)),
            Self::List(items) => items.iter().for_each(|(node, _)| node.leaves(&path.join(Segment::Each), visit)),
            leaf => visit(path, leaf),
        }
    }
}

fn only_matcher(map: &Map<String, Value>) -> Result<(&str, &Value), MatcherError> {
    let (name, argument) = map.iter().find(|(key, _)| is_matcher(key)).ok_or(MatcherError::Missing)?;
    if !MATCHERS.contains(&name.as_str()) {
        return Err(MatcherError::Unknown { name: name.clone() });
    }
    match map.keys().find(|key| *key != name) {
        Some(other) => Err(MatcherError::NotAlone { name: name.clone(), other: other.clone() }),
        None => Ok((name, argument)),
    }
}

fn list_findings<'a>(items: &'a [(Node, Value)], path: &FieldPath, seen: Option<&'a Value>) -> Vec<Finding<'a>> {
    let actual = seen.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let against = |node: &'a Node, index: usize| node.findings(&path.join(Segment::Index(index)), actual.get(index));
    let candidates: Vec<Vec<usize>> = items
        .iter()
        .map(|(node, _)| (0..actual.len()).filter(|&index| against(node, index).is_empty()).collect())
        .collect();
    let assigned = assign(&candidates, actual.len());

    let mut findings = Vec::new();
    for (position, (node, source)) in items.iter().enumerate().filter(|(position, _)| assigned[*position].is_none()) {
        let whole = |expected| vec![Finding { path: path.clone(), expected, seen }];
        if !candidates[position].is_empty() {
            findings.extend(whole(Expected::FurtherItem(source)));
            continue;
        }
        let closest = (0..actual.len())
            .filter(|index| actual[*index].is_object() && !assigned.contains(&Some(*index)))
            .map(|index| against(node, index))
            .min_by_key(|findings| (findings.iter().filter(|found| identifies(path, found)).count(), findings.len()));
        findings.extend(closest.unwrap_or_else(|| whole(Expected::Item(source))));
    }
    findings
}

fn identifies(list: &FieldPath, finding: &Finding) -> bool {
    matches!(finding.path.segments().get(list.segments().len() + 1..), Some([Segment::Key(key)]) if IDENTIFYING.contains(&key.as_str()))
}

fn value_leaves(path: &FieldPath, value: &Value, paths: &mut Vec<FieldPath>) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            map.iter().for_each(|(key, value)| value_leaves(&path.key(key), value, paths));
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().for_each(|item| value_leaves(&path.join(Segment::Each), item, paths));
        }
        _ => paths.push(path.clone()),
    }
}

/// A key that is still a `${{ reference }}` is not a matcher.
pub(crate) fn is_matcher(key: &str) -> bool {
    key.strip_prefix('$').is_some_and(|name| name.starts_with(char::is_alphabetic))
}

pub(super) fn parse_regex(argument: &Value) -> Result<Regex, MatcherError> {
    match argument {
        Value::String(source) if source.is_empty() => Err(MatcherError::EmptyRegex),
        Value::String(source) => Ok(Regex::new(source).map_err(|error| RegexError::new(source, error))?),
        other => Err(MatcherError::RegexNotString { found: type_name(other) }),
    }
}
