//! `semver("1.2.3")`.

use cel::Value;
use semver::{BuildMetadata, Version};

use super::{CallError, Function, Outcome, Typed, only_typed};

pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("semver", |arguments| Ok(Typed::Version(parse(arguments)?.ok_or(CallError::Text("a version"))?).value())),
    ("isSemver", |arguments| Ok(parse(arguments)?.is_some().into())),
    ("major", |arguments| part(arguments, |version| version.major)),
    ("minor", |arguments| part(arguments, |version| version.minor)),
    ("patch", |arguments| part(arguments, |version| version.patch)),
];

fn parse(arguments: &[Value]) -> Result<Option<Version>, CallError> {
    let version = match arguments {
        [Value::String(text)] | [Value::String(text), Value::Bool(false)] => Version::parse(text),
        [Value::String(text), Value::Bool(true)] => Version::parse(&normalised(text)),
        _ => return Err(CallError::Types),
    };
    // Build metadata takes no part in a comparison.
    Ok(version.ok().map(|version| Version { build: BuildMetadata::EMPTY, ..version }))
}

/// `v1.02` as `1.2.0`.
fn normalised(text: &str) -> String {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let plain = |number: &str| number.parse().map_or(number.to_owned(), |number: u64| number.to_string());
    let mut numbers: Vec<_> = numbers.split('.').map(plain).collect();
    numbers.resize(numbers.len().max(3), "0".to_owned());
    numbers.join(".") + rest
}

fn part(arguments: &[Value], pick: fn(&Version) -> u64) -> Outcome {
    let Some(Typed::Version(version)) = only_typed(arguments) else { return Err(CallError::Types) };
    pick(version).try_into().map(Value::Int).map_err(|_| CallError::Range)
}
