//! The functions that Chainsaw adds to JMESPath, as far as suites use them.

use std::sync::PoisonError;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jpx_core::functions::Function;
use jpx_core::{Context, ErrorReason, JmespathError, Runtime, SearchResult};
use regex::Regex;
use serde_json::{Value, json};

use super::expression::{Answers, Lookup};
use crate::matcher::number;
use crate::probe::series_of;

type Outcome = Result<Value, Box<dyn std::error::Error>>;

#[derive(Debug, thiserror::Error)]
enum CallError {
    #[error("argument {0} must be {1}")]
    Argument(usize, &'static str),
    #[error("it takes {0} arguments")]
    Count(usize),
    #[error("the cluster has not been asked yet")]
    Unanswered,
    #[error("there is no such object")]
    NotFound,
    #[error("the result is no number")]
    NotFinite,
}

struct Arguments<'a>(&'a [Value], &'a Answers);

impl Arguments<'_> {
    fn text(&self, at: usize) -> Result<&str, CallError> {
        self.0.get(at).and_then(Value::as_str).ok_or(CallError::Argument(at + 1, "a string"))
    }

    /// What a pattern is matched against may also be a number or a boolean.
    fn subject(&self, at: usize) -> Result<String, CallError> {
        match &self.0[at] {
            value @ (Value::Number(_) | Value::Bool(_)) => Ok(value.to_string()),
            _ => self.text(at).map(str::to_owned),
        }
    }

    fn arithmetic(&self, work: fn(f64, f64) -> f64) -> Outcome {
        let [one, other] = [0, 1].map(|at| self.0[at].as_f64().ok_or(CallError::Argument(at + 1, "a number")));
        Ok(number(Some(work(one?, other?)).filter(|result| result.is_finite()).ok_or(CallError::NotFinite)?))
    }

    fn ask(&self, lookup: Lookup) -> Result<Value, CallError> {
        let mut answers = self.1.lock().unwrap_or_else(PoisonError::into_inner);
        answers.entry(lookup).or_default().clone().ok_or(CallError::Unanswered)
    }

    /// The first argument is Chainsaw's client.
    fn objects(&self) -> Result<Value, CallError> {
        let optional = |at| self.0.get(at).map(|_| self.text(at).map(str::to_owned)).transpose();
        let (api_version, kind) = (self.text(1)?.to_owned(), self.text(2)?.to_owned());
        let namespace = optional(3)?.filter(|namespace| !namespace.is_empty());
        self.ask(Lookup::Objects { api_version, kind, namespace, name: optional(4)? })
    }
}

/// Its names, the least and the most arguments, and what it does.
type Row = (&'static str, usize, usize, fn(&Arguments) -> Outcome);

const FUNCTIONS: &[Row] = &[
    ("add", 2, 2, |a| a.arithmetic(|x, y| x + y)),
    ("subtract", 2, 2, |a| a.arithmetic(|x, y| x - y)),
    ("multiply", 2, 2, |a| a.arithmetic(|x, y| x * y)),
    ("divide", 2, 2, |a| a.arithmetic(|x, y| x / y)),
    ("modulo", 2, 2, |a| a.arithmetic(|x, y| x % y)),
    ("as_string", 1, 1, |a| Ok(if a.0[0].is_null() { Value::Null } else { a.text(0)?.into() })),
    ("at lookup", 2, 2, |a| {
        Ok(a.0[1].as_u64().map_or_else(|| &a.0[0][a.0[1].as_str().unwrap_or("")], |at| &a.0[0][at as usize]).clone())
    }),
    ("base64_decode", 1, 1, |a| Ok(String::from_utf8_lossy(&BASE64_STANDARD.decode(a.text(0)?)?).into())),
    ("base64_encode", 1, 1, |a| Ok(BASE64_STANDARD.encode(a.text(0)?).into())),
    ("concat", 2, 2, |a| Ok([a.text(0)?, a.text(1)?].concat().into())),
    ("env", 1, 1, |a| Ok(crate::caller::text(a.text(0)?).unwrap_or_default().into())),
    ("equal_fold", 2, 2, |a| Ok((a.text(0)?.to_lowercase() == a.text(1)?.to_lowercase()).into())),
    ("json_parse parse_json", 1, 1, |a| Ok(serde_json::from_str(a.text(0)?)?)),
    ("parse_yaml", 1, 1, |a| {
        Ok(crate::yaml::parse("text".as_ref(), a.text(0)?.to_owned())?.first().map(|one| one.to_json()).into())
    }),
    ("lower to_lower", 1, 1, |a| Ok(a.text(0)?.to_lowercase().into())),
    ("upper to_upper", 1, 1, |a| Ok(a.text(0)?.to_uppercase().into())),
    ("regex_match", 2, 2, |a| Ok(Regex::new(a.text(0)?)?.is_match(&a.subject(1)?).into())),
    ("regex_replace_all", 3, 3, |a| Ok(Regex::new(a.text(0)?)?.replace_all(&a.subject(1)?, a.subject(2)?).into())),
    ("replace_all", 3, 3, |a| Ok(a.text(0)?.replace(a.text(1)?, a.text(2)?).into())),
    ("semver_compare", 2, 2, semver_compare),
    ("split", 2, 2, |a| {
        // Go gives no empty parts at the ends when it splits into characters.
        let separator = a.text(1)?;
        Ok(a.text(0)?.split(separator).filter(|part| !separator.is_empty() || !part.is_empty()).collect())
    }),
    ("to_boolean", 1, 1, |a| Ok(a.text(0)?.to_lowercase().parse::<bool>()?.into())),
    ("trim", 2, 2, |a| Ok(a.text(0)?.trim_matches(&Vec::from_iter(a.text(1)?.chars())[..]).into())),
    ("trim_prefix", 2, 2, |a| Ok(a.text(0)?.strip_prefix(a.text(1)?).unwrap_or(a.text(0)?).into())),
    ("trim_space", 1, 1, |a| Ok(a.text(0)?.trim().into())),
    ("wildcard pattern_match", 2, 2, |a| {
        let pattern = regex::escape(a.text(0)?).replace(r"\*", ".*").replace(r"\?", ".");
        Ok(Regex::new(&format!("(?s)^{pattern}$"))?.is_match(&a.subject(1)?).into())
    }),
    ("x_k8s_exists", 5, 5, |a| Ok((!a.objects()?.is_null()).into())),
    ("x_k8s_get", 5, 5, |a| Ok(Some(a.objects()?).filter(|one| !one.is_null()).ok_or(CallError::NotFound)?)),
    ("x_k8s_list", 3, 4, |a| Ok(a.objects()?)),
    ("x_k8s_resource_exists", 3, 3, |a| {
        Ok(a.ask(Lookup::Resource { api_version: a.text(1)?.to_owned(), kind: a.text(2)?.to_owned() })?)
    }),
    ("x_k8s_server_version", 1, 1, |a| Ok(a.ask(Lookup::Version)?)),
    ("x_metrics_decode", 1, 1, metrics_decode),
];

fn semver_compare(arguments: &Arguments) -> Outcome {
    let version = semver::Version::parse(arguments.text(0)?.trim_start_matches('v'))?;
    let mut holds = false;
    let ranges = Regex::new(r"([<>=!])\s+")?.replace_all(arguments.text(1)?, "$1");
    for range in ranges.split("||") {
        let mut all_hold = true;
        for bound in range.split_whitespace() {
            all_hold &= is_within(&version, bound)?;
        }
        holds |= all_hold && !range.trim().is_empty();
    }
    Ok(holds.into())
}

/// Unlike in Cargo, a version alone is that version, and a pre-release is compared like any other.
fn is_within(version: &semver::Version, bound: &str) -> Result<bool, semver::Error> {
    let (operator, limit) = bound.split_at(bound.find(char::is_numeric).unwrap_or(0));
    let order = semver::Version::parse(limit).map(|limit| version.cmp_precedence(&limit));
    Ok(match (operator, order) {
        ("" | "=" | "==", Ok(order)) => order.is_eq(),
        ("!" | "!=", Ok(order)) => order.is_ne(),
        ("<", Ok(order)) => order.is_lt(),
        ("<=", Ok(order)) => order.is_le(),
        (">", Ok(order)) => order.is_gt(),
        (">=", Ok(order)) => order.is_ge(),
        // As in `1.x`.
        ("", _) => semver::VersionReq::parse(&format!("={bound}"))?.matches(version),
        _ => semver::VersionReq::parse(bound)?.matches(version),
    })
}

fn metrics_decode(arguments: &Arguments) -> Outcome {
    let mut samples = Vec::new();
    for line in arguments.text(0)?.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let name = line.split(['{', ' ', '\t']).next().unwrap_or_default();
        for series in series_of(line, name) {
            let mut series = series?;
            series.labels.insert("__name__".to_owned(), name.to_owned());
            samples.push(json!({"metric": series.labels, "value": number(series.value)}));
        }
    }
    Ok(samples.into())
}

struct Call(&'static str, &'static Row, Answers);

impl Function for Call {
    fn evaluate(&self, arguments: &[Value], context: &mut Context<'_>) -> SearchResult {
        let Self(name, (_, least, most, work), answers) = self;
        let fits = (*least..=*most).contains(&arguments.len());
        let outcome = if fits { work(&Arguments(arguments, answers)) } else { Err(CallError::Count(*most).into()) };
        outcome.map_err(|why| JmespathError::from_ctx(context, ErrorReason::Parse(format!("{name}: {why}"))))
    }
}

pub(super) fn runtime(answers: &Answers) -> Runtime {
    // As in Chainsaw, only numbers have an order.
    let mut runtime = Runtime::strict();
    for row in FUNCTIONS {
        row.0.split(' ').for_each(|name| runtime.register_function(name, Box::new(Call(name, row, answers.clone()))));
    }
    runtime
}
