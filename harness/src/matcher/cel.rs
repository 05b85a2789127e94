//! CEL expressions over objects.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::thread;

use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, extensions};
use serde_json::Value;

use super::cel_error::{CelError, TypeConflict};
use super::cel_origin::Origin;
use super::cel_references::{Given, References};
use super::{FieldPath, Schema, cel_guard, cel_library, is_secret};

const MAX_LENGTH: usize = 10_000;
const MAX_DEPTH: u16 = 32;
const STACK: usize = 64 << 20;

static ENV: LazyLock<Result<Arc<Env>, DeclarationError>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    for extension in [extensions::strings, extensions::lists, extensions::math, cel_library::add_overloads] {
        env.add_extension(extension)?;
    }
    Ok(Arc::new(env))
});

/// An expression whose syntax, variables and functions are known to be right.
#[derive(Clone, Debug)]
pub(crate) struct Cel {
    source: String,
    expression: Arc<IdedExpr>,
    references: References,
}

impl Cel {
    pub(crate) fn parse(source: &str) -> Result<Self, CelError> {
        if source.trim().is_empty() {
            return Err(CelError::Empty);
        }
        if source.len() > MAX_LENGTH {
            return Err(CelError::TooLong { limit: MAX_LENGTH });
        }
        on_large_stack(|| Self::compile(source))
    }

    fn compile(source: &str) -> Result<Self, CelError> {
        let mut expression = syntax_tree(source)?;
        let references = References::of(&expression, &library()?)?;
        cel_guard::guard(&mut expression)?;
        Ok(Self { source: source.to_owned(), expression: Arc::new(expression), references })
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    /// Whether it has a negation, or would hold for no objects at all.
    pub(crate) fn is_negative(&self) -> bool {
        let holds_for_none = || self.evaluate(&[("objects", &Value::Array(Vec::new()))]).is_ok_and(|holds| holds);
        self.source().contains('!') || (self.uses("objects") && holds_for_none())
    }

    pub(crate) fn uses(&self, variable: &str) -> bool {
        self.references.variables.contains(variable)
    }

    /// The fields that it selects from `object`, or from the items of `objects`.
    pub(crate) fn paths(&self) -> Vec<FieldPath> {
        self.references.paths.iter().cloned().collect()
    }

    /// What it reads of `vars`, `case` and `namespaces`.
    pub(crate) fn given(&self) -> &[Given] {
        &self.references.given
    }

    /// The paths that it selects below those variables, each of which starts with the variable's name.
    pub(crate) fn given_paths(&self) -> impl Iterator<Item = &FieldPath> {
        self.references.given_paths.iter()
    }

    /// For a source in which a literal stands in for a value of unknown type.
    pub(crate) fn untyped(mut self) -> Self {
        self.references.comparisons.clear();
        self
    }

    /// Fails if one of these paths under `vars`, which are base64, is taken for the text in it.
    pub(crate) fn check_encoded(&self, encoded: &[&FieldPath], given: &Value) -> Result<(), TypeConflict> {
        let path_of = |origin: &Origin| match origin.clone().value() {
            Origin::Given(path) if encoded.contains(&&path) => Some(path),
            _ => None,
        };
        let sides = self.references.comparisons.iter().flat_map(|(left, right)| [(left, right), (right, left)]);
        let compared =
            sides.filter(|(_, other)| path_of(other).is_none() && other.is_plain_text(given)).map(|(one, _)| one);
        compared
            .chain(&self.references.searches)
            .find_map(path_of)
            .map_or(Ok(()), |path| Err(TypeConflict::Encoded(path)))
    }

    /// Fails if a field is compared with a value of another type, as `!=` would then hold whatever the field is, or if
    /// base64 is taken for the text in it. `given` has the variables that are known so far.
    pub(crate) fn check_types(&self, schema: &Schema, given: &Value) -> Result<(), TypeConflict> {
        let References { comparisons, searches, .. } = &self.references;
        let conflict = comparisons.iter().find_map(|(left, right)| {
            let is_encoded = |one: &Origin, other: &Origin| one.encoded(schema).filter(|_| other.is_plain_text(given));
            left.conflict(right, schema, given).or_else(|| is_encoded(left, right)).or_else(|| is_encoded(right, left))
        });
        conflict.or_else(|| searches.iter().find_map(|text| text.encoded(schema))).map_or(Ok(()), Err)
    }

    /// Whether it speaks of `all` of `objects` without counting them, and so says nothing if there are none.
    pub(crate) fn needs_objects(&self) -> bool {
        self.references.covers_objects && !self.references.counts_objects
    }

    /// An error means "not yet": the expression is neither true nor false.
    pub(crate) fn evaluate(&self, variables: &[(&str, &Value)]) -> Result<bool, CelError> {
        on_large_stack(|| self.resolve(variables))
    }

    fn resolve(&self, variables: &[(&str, &Value)]) -> Result<bool, CelError> {
        let used = || variables.iter().filter(|(name, _)| self.uses(name));
        let mut context = library()?;
        let refusal = cel_guard::add_checks(&mut context).map_err(CelError::Library)?;
        for (name, value) in used() {
            context.add_variable_from_value(*name, to_cel(value));
        }
        let outcome = context.resolve(&self.expression);
        refusal.get().map_or(Ok(()), |why| Err(*why))?;
        match outcome {
            Ok(cel::Value::Bool(verdict)) => Ok(verdict),
            Ok(other) => Err(CelError::NotBoolean { found: other.type_of().to_string() }),
            Err(error) => {
                let objects = || {
                    used().flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(*value), Vec::as_slice))
                };
                Err(self.redact(error, objects().any(is_secret)))
            }
        }
    }

    /// Most of the interpreter's errors quote their operands, which must not be those of a Secret.
    fn redact(&self, error: ExecutionError, sees_secret: bool) -> CelError {
        match error {
            ExecutionError::NoSuchKey(key) if !sees_secret || self.source.contains(key.as_str()) => {
                CelError::NoSuchKey(key.to_string())
            }
            ExecutionError::NoSuchOverload(_) => CelError::NoSuchOverload(error.into()),
            _ if sees_secret => CelError::Hidden,
            _ => CelError::Execution { source: error.into() },
        }
    }
}

fn env() -> Result<Arc<Env>, CelError> {
    ENV.clone().map_err(CelError::Library)
}

/// Has the functions and types, and no variables.
fn library<'p, 'v>() -> Result<Context<'p, 'v>, CelError> {
    let mut context = Context::with_env(env()?);
    cel_library::add_functions(&mut context).map_err(CelError::Library)?;
    Ok(context)
}

fn syntax_tree(source: &str) -> Result<IdedExpr, CelError> {
    let parsed = env()?.parser().max_recursion_depth(MAX_DEPTH).parse(source);
    parsed.map_err(|errors| match errors.errors.into_iter().next() {
        Some(error) if error.msg == "reserved identifier: namespace" => CelError::ReservedNamespace,
        first => CelError::Syntax { source: first.map(Box::new) },
    })
}

/// Whether a CRD's validation rule is known to hold.
pub(crate) fn rule_holds(rule: &str, value: &Value) -> bool {
    let evaluate = || {
        let (expression, mut context) = (syntax_tree(rule)?, library()?);
        context.add_variable_from_value("self", to_cel(value));
        Ok(matches!(context.resolve(&expression), Ok(cel::Value::Bool(true))))
    };
    rule.len() <= MAX_LENGTH && matches!(on_large_stack(evaluate), Ok(true))
}

/// The value of an expression of any type. Without variables it is only parsed.
pub(crate) fn cel_value(source: &str, variables: Option<&serde_json::Map<String, Value>>) -> Result<Value, CelError> {
    if source.len() > MAX_LENGTH {
        return Err(CelError::TooLong { limit: MAX_LENGTH });
    }
    on_large_stack(|| {
        let (expression, mut context) = (syntax_tree(source)?, library()?);
        let Some(variables) = variables else { return Ok(Value::Null) };
        variables.iter().for_each(|(name, value)| context.add_variable_from_value(name, to_cel(value)));
        from_cel(&context.resolve(&expression).map_err(|error| CelError::Execution { source: error.into() })?)
    })
}

fn from_cel(value: &cel::Value) -> Result<Value, CelError> {
    Ok(match value {
        cel::Value::Null => Value::Null,
        cel::Value::Bool(flag) => (*flag).into(),
        cel::Value::Int(number) => (*number).into(),
        cel::Value::UInt(number) => (*number).into(),
        cel::Value::Float(number) => (*number).into(),
        cel::Value::String(text) => text.as_str().into(),
        cel::Value::List(items) => items.iter().map(from_cel).collect::<Result<_, _>>()?,
        cel::Value::Map(map) => map
            .map
            .iter()
            .map(|(key, value)| Ok((key.to_string(), from_cel(value)?)))
            .collect::<Result<Value, CelError>>()?,
        other => return Err(CelError::NotJson { found: other.type_of().to_string() }),
    })
}

/// Without optimisation, the parser and the interpreter overflow a worker thread's stack on modest nesting.
fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, CelError> + Send) -> Result<T, CelError> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
        worker.map_err(CelError::Thread)?.join().unwrap_or(Err(CelError::Panicked))
    })
}

/// The crate's own conversion makes unsigned numbers of positive integers, and then `replicas + 1` has no overload.
pub(super) fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| cel::Value::Float(number.as_f64().unwrap_or(f64::NAN)), cel::Value::Int)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(map) => {
            map.iter().map(|(key, value)| (key.as_str(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}
