//! Why a CEL expression is refused, or has no verdict.

use std::io;

use cel::{DeclarationError, ExecutionError, ParseError};

use super::cel_guard::Misleading;
use super::cel_references::VARIABLES;
use super::mismatch::excerpt;
use super::{FieldPath, advice};

#[derive(Debug, thiserror::Error)]
pub(crate) enum CelError {
    #[error("the expression is empty")]
    Empty,
    #[error("the expression is longer than {limit} bytes")]
    TooLong { limit: usize },
    #[error("the expression chains more than {limit} operations")]
    TooManyOperations { limit: usize },
    #[error("`namespace` is a reserved word in CEL; write `namespaces.main`")]
    ReservedNamespace,
    #[error("the expression does not parse{}", syntax_detail(source.as_deref()))]
    Syntax { source: Option<Box<ParseError>> },
    #[error("unknown type `{0}`")]
    UnknownType(String),
    #[error("unknown variable `{name}`{}", variable_advice(name, locals))]
    UnknownVariable { name: String, locals: Vec<String> },
    #[error("unknown function `{0}`")]
    UnknownFunction(String),
    #[error("`{name}` takes one variable and one expression, as in `list.{name}(item, ...)`")]
    MacroArguments { name: String },
    #[error("an optional value never equals a plain one; use `.orValue(default)` or `.hasValue()`")]
    OptionalComparison,
    #[error(transparent)]
    Misleading(#[from] Misleading),

    #[error("the expression gives a value of type {found}, not true or false")]
    NotBoolean { found: String },
    #[error("the expression gives a value of type {found}, which JSON does not have; convert it with `string()`")]
    NotJson { found: String },
    #[error("no such key: {0}")]
    NoSuchKey(String),
    #[error("{0}")]
    NoSuchOverload(#[source] Box<ExecutionError>),
    #[error("{}", excerpt(&source.to_string(), 0))]
    Execution { source: Box<ExecutionError> },
    /// It has no source, so that nothing can print one.
    #[error("the expression cannot be evaluated; the cause is hidden, as it may quote a Secret")]
    Hidden,

    #[error("{0}")]
    Library(#[source] DeclarationError),
    #[error("cannot start a thread for CEL: {0}")]
    Thread(#[source] io::Error),
    #[error("the CEL library panicked on this expression")]
    Panicked,
}

fn syntax_detail(error: Option<&ParseError>) -> String {
    let Some(ParseError { pos: (line, column), msg, .. }) = error else { return String::new() };
    format!(" at {line}:{column}: {}", excerpt(msg, 0))
}

fn variable_advice(name: &str, locals: &[String]) -> String {
    advice(name, locals.iter().map(String::as_str).chain(VARIABLES), "variables", &VARIABLES)
}

/// A comparison whose outcome does not depend on what it is meant to check.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TypeConflict {
    /// `other` is where the other value is from, unless the expression makes it.
    #[error("{} is {ours}, so it never equals {}", subject(path), counterpart(other.as_ref(), ours, theirs))]
    Observed { path: FieldPath, ours: &'static str, other: Option<FieldPath>, theirs: &'static str },
    #[error("a function gives {ours}, which never equals {theirs}{}", conversion(ours, theirs))]
    Computed { ours: &'static str, theirs: &'static str },
    #[error("`{0}` is base64, so the text is never found in it; write `string(base64.decode(...))` around it")]
    Encoded(FieldPath),
}

fn subject(path: &FieldPath) -> String {
    if path.segments().is_empty() { "the object".to_owned() } else { format!("`{path}`") }
}

fn counterpart(other: Option<&FieldPath>, ours: &str, theirs: &str) -> String {
    match other {
        Some(other) => format!("`{other}`, which is {theirs}; `dyn(...)` allows that"),
        None => format!("{theirs}{}", conversion(ours, theirs)),
    }
}

fn conversion(ours: &str, theirs: &str) -> &'static str {
    let is_built_in = |name| ["a string", "a number", "a boolean", "a list", "a map"].contains(&name);
    match (ours, theirs) {
        ("bytes", _) | (_, "bytes") => "; write `string(...)` around the bytes",
        _ if is_built_in(ours) && is_built_in(theirs) => "",
        _ => "; call the same function on both sides",
    }
}
