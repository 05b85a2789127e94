//! Label and field selectors, in the text form that the API server takes.

use std::fmt;
use std::num::ParseIntError;

use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SelectorError {
    #[error("`{text}` is not a label selector: {source}")]
    Label { text: String, source: TermError },
    #[error("`{text}` is not a field selector: {source}")]
    Field { text: String, source: TermError },
}

/// What is wrong with one of a selector's comma-separated terms.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TermError {
    #[error("a label key is missing")]
    NoKey,
    #[error("`{0}` is not a valid label key")]
    InvalidKey(String),
    #[error("`{0}` is not a valid label value")]
    InvalidValue(String),
    #[error("expected `=`, `!=`, `in` or `notin` after `{key}`")]
    NoLabelOperator { key: String },
    #[error("`{operand}` is not an integer")]
    NotInteger { operand: String, source: ParseIntError },
    #[error("the values of `in` and `notin` go in parentheses")]
    NoParentheses,
    #[error("a field name is missing")]
    NoField,
    #[error("`{term}` has no `=` or `!=`")]
    NoFieldOperator { term: String },
    #[error("`\\` escapes only `\\`, `,` and `=`")]
    InvalidEscape,
    #[error("an `=` in a value must be escaped")]
    UnescapedEquals,
}

/// `a=b,c!=d,e in (f,g),h notin (i),j,!k,l>1`. An empty one selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LabelSelector {
    source: String,
    requirements: Vec<(String, Test)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    Exists,
    Missing,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl LabelSelector {
    pub(crate) fn parse(text: &str) -> Result<Self, SelectorError> {
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        let requirements = terms
            .filter(|_| !text.trim().is_empty())
            .map(|term| requirement(term.trim()))
            .collect::<Result<_, _>>()
            .map_err(|source| SelectorError::Label { text: text.to_owned(), source })?;
        Ok(Self { source: text.trim().to_owned(), requirements })
    }

    pub(crate) fn matches(&self, object: &Value) -> bool {
        self.requirements.iter().all(|(key, test)| {
            let label = object["metadata"]["labels"][key].as_str();
            let among = |values: &[String]| label.is_some_and(|label| values.iter().any(|value| value == label));
            let number = label.and_then(|label| label.parse::<i64>().ok());
            match test {
                Test::Exists => label.is_some(),
                Test::Missing => label.is_none(),
                Test::In(values) => among(values),
                Test::NotIn(values) => !among(values),
                Test::Above(bound) => number.is_some_and(|number| number > *bound),
                Test::Below(bound) => number.is_some_and(|number| number < *bound),
            }
        })
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

fn requirement(term: &str) -> Result<(String, Test), TermError> {
    if let Some(key) = term.strip_prefix('!') {
        return Ok((label_key(key.trim())?, Test::Missing));
    }
    let (key, rest) =
        term.split_at(term.find(|c: char| c.is_whitespace() || "=!<>(".contains(c)).unwrap_or(term.len()));
    let (key, rest) = (label_key(key)?, rest.trim_start());
    let operator = ["==", "=", "!=", ">", "<", "notin", "in"].into_iter().find(|operator| rest.starts_with(operator));
    let operand = rest[operator.map_or(0, str::len)..].trim();
    let number = || operand.parse().map_err(|source| TermError::NotInteger { operand: operand.to_owned(), source });
    let set = || {
        let values = operand.strip_prefix('(').and_then(|inside| inside.strip_suffix(')'));
        let values = values.ok_or(TermError::NoParentheses)?;
        values.split(',').map(|value| label_value(value.trim())).collect::<Result<_, _>>()
    };
    let test = match operator {
        None if rest.is_empty() => Test::Exists,
        None => return Err(TermError::NoLabelOperator { key }),
        Some("!=") => Test::NotIn(vec![label_value(operand)?]),
        Some(">") => Test::Above(number()?),
        Some("<") => Test::Below(number()?),
        Some("in") => Test::In(set()?),
        Some("notin") => Test::NotIn(set()?),
        Some(_) => Test::In(vec![label_value(operand)?]),
    };
    Ok((key, test))
}

fn is_name(text: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || "-_.".contains(c))
}

/// No object can have an invalid label, so a selector with one would make any `absent` pass.
fn label_key(key: &str) -> Result<String, TermError> {
    let is_domain = |prefix: &str| {
        prefix.len() <= 253
            && prefix.split('.').all(is_name)
            && !prefix.contains(|c: char| c.is_uppercase() || c == '_')
    };
    match key.split_once('/') {
        None if key.is_empty() => Err(TermError::NoKey),
        None if is_name(key) => Ok(key.to_owned()),
        Some((prefix, name)) if is_domain(prefix) && is_name(name) => Ok(key.to_owned()),
        _ => Err(TermError::InvalidKey(key.to_owned())),
    }
}

fn label_value(value: &str) -> Result<String, TermError> {
    if value.is_empty() || is_name(value) {
        Ok(value.to_owned())
    } else {
        Err(TermError::InvalidValue(value.to_owned()))
    }
}

/// `metadata.name=a,status.phase!=Running`. A missing field is the empty string.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FieldSelector(Vec<FieldTest>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct FieldTest {
    field: String,
    equal: bool,
    value: String,
}

impl FieldSelector {
    pub(crate) fn parse(text: &str) -> Result<Self, SelectorError> {
        let mut escaped = false;
        let terms = text.split(|c| {
            let splits = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            splits
        });
        terms
            .filter(|term| !term.is_empty())
            .map(field_test)
            .collect::<Result<_, _>>()
            .map(Self)
            .map_err(|source| SelectorError::Field { text: text.to_owned(), source })
    }

    pub(crate) fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|test| {
            let seen = match test.field.split('.').fold(object, |value, key| &value[key]) {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            (seen == test.value) == test.equal
        })
    }
}

fn field_test(term: &str) -> Result<FieldTest, TermError> {
    let (field, rest) = term.split_once('=').ok_or_else(|| TermError::NoFieldOperator { term: term.to_owned() })?;
    let (field, equal, operand) = match field.strip_suffix('!') {
        Some(field) => (field.trim(), false, rest),
        None => (field.trim(), true, rest.strip_prefix('=').unwrap_or(rest)),
    };
    if field.is_empty() {
        return Err(TermError::NoField);
    }
    let mut value = String::new();
    let mut chars = operand.chars();
    while let Some(c) = chars.next() {
        value.push(match c {
            '\\' => chars.next().filter(|c| "\\,=".contains(*c)).ok_or(TermError::InvalidEscape)?,
            '=' => return Err(TermError::UnescapedEquals),
            c => c,
        });
    }
    Ok(FieldTest { field: field.to_owned(), equal, value })
}
