//! Evaluates what is written in parentheses, in JMESPath or CEL, and fills in templates with it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use jpx_core::{Context, JmespathError, Runtime, interpreter};
use regex::Regex;
use serde_json::{Map, Value};

use super::tree::Key;
use super::{Binding, Compiler, arithmetic, functions};
use crate::matcher::{CelError, cel_value};

const MAX_LENGTH: usize = 1 << 20;
const MAX_DEPTH: usize = 64;

static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\((?:(\w+);)?(.+)\)$").expect("a valid expression"));
static RESOLVE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"bindings\.resolve\(("\w+"|'\w+')\)"#).expect("a valid expression"));

/// The bindings, by name.
pub(crate) type Scope = Map<String, Value>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ExpressionError {
    #[error("`{expression:.200}`: {}", reason(source))]
    JmesPath { expression: String, source: Box<JmespathError> },
    #[error("`{expression:.200}`: {source}")]
    Cel { expression: String, source: CelError },
    #[error("the function `{0}` is not supported")]
    Function(String),
    #[error("`{0};` is not an expression language; use `jp;` or `cel;`")]
    Compiler(String),
    #[error("an expression can have up to {MAX_LENGTH} bytes, and brackets {MAX_DEPTH} deep")]
    TooLarge,
    #[error("`{0}` must give a text")]
    NoText(String),
    #[error("{path}: {expected} is compared with {seen}")]
    Types { path: String, expected: &'static str, seen: &'static str },
}

/// Without the library's headings, which call any function's failure a parse error.
fn reason(error: &JmespathError) -> String {
    let text = error.reason.to_string();
    let headings = ["Parse error: ", "Runtime error: ", "Unknown function: "];
    headings.iter().fold(&*text, |text, heading| text.trim_start_matches(heading)).to_owned()
}

/// What an expression asks the cluster for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lookup {
    /// The answer is a list, or the object or null if there is a name.
    Objects {
        api_version: String,
        kind: String,
        namespace: Option<String>,
        name: Option<String>,
    },
    /// Whether the server has this resource.
    Resource {
        api_version: String,
        kind: String,
    },
    Version,
}

/// An evaluation that lacks an answer leaves its question here, and is made again.
pub(super) type Answers = Arc<Mutex<BTreeMap<Lookup, Option<Value>>>>;

#[derive(Clone)]
pub(crate) struct Evaluator {
    compiler: Compiler,
    runtime: Arc<Runtime>,
    answers: Answers,
}

pub(crate) fn is_expression(text: &str) -> bool {
    EXPRESSION.is_match(text)
}

impl Evaluator {
    pub(crate) fn new(compiler: Compiler) -> Self {
        let answers = Answers::default();
        Self { compiler, runtime: functions::runtime(&answers).into(), answers }
    }

    pub(crate) fn open_questions(&self) -> Vec<Lookup> {
        let answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        answers.iter().filter(|(_, answer)| answer.is_none()).map(|(lookup, _)| lookup.clone()).collect()
    }

    pub(crate) fn answer(&self, lookup: Lookup, answer: Value) {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner).insert(lookup, Some(answer));
    }

    fn split<'a>(&self, text: &'a str) -> Result<Option<(Compiler, &'a str)>, ExpressionError> {
        let Some(parts) = EXPRESSION.captures(text) else { return Ok(None) };
        let compiler = match parts.get(1).map(|name| name.as_str()) {
            None => self.compiler,
            Some("jp") => Compiler::Jp,
            Some("cel") => Compiler::Cel,
            Some(other) => return Err(ExpressionError::Compiler(other.to_owned())),
        };
        Ok(parts.get(2).map(|statement| (compiler, statement.as_str())))
    }

    /// `None` if the text is no expression.
    pub(super) fn evaluate(&self, text: &str, value: &Value, scope: &Scope) -> Result<Option<Value>, ExpressionError> {
        let Some((compiler, statement)) = self.split(text)? else { return Ok(None) };
        let expression = statement.trim().to_owned();
        if compiler == Compiler::Cel {
            let mut variables = scope.clone();
            variables.extend([("object".to_owned(), value.clone()), ("bindings".to_owned(), scope.clone().into())]);
            let found = cel_value(&as_cel(statement), Some(&variables));
            return found.map(Some).map_err(|source| ExpressionError::Cel { expression, source });
        }
        let rewritten = arithmetic::rewritten(statement);
        // The library gives null for a list such as `[$a, $b]` if there is no object, and Chainsaw does not.
        let nothing = Value::Object(Map::new());
        let value = if value.is_null() && !arithmetic::tokens(statement).contains(&"@") { &nothing } else { value };
        let mut context = Context::new(&rewritten, &self.runtime);
        context.push_scope(HashMap::from_iter(scope.clone()));
        let found = jpx_core::parse(&rewritten).and_then(|tree| interpreter::interpret(value, &tree, &mut context));
        found.map(Some).map_err(|source| ExpressionError::JmesPath { expression, source: source.into() })
    }

    /// Tells whether the text is an expression that reads the cluster.
    fn compile(&self, text: &str) -> Result<bool, ExpressionError> {
        let Some((compiler, statement)) = self.split(text)? else { return Ok(false) };
        let (expression, tokens) = (statement.trim().to_owned(), arithmetic::tokens(statement));
        let mut depths = tokens.iter().scan(0_usize, |depth, token| {
            *depth = (*depth + usize::from("([{".contains(token))).saturating_sub(usize::from(")]}".contains(token)));
            Some(*depth)
        });
        let signs = tokens.iter().filter(|token| "+-*/%".contains(**token)).count();
        if text.len() > MAX_LENGTH || signs > MAX_DEPTH || depths.any(|depth| depth > MAX_DEPTH) {
            return Err(ExpressionError::TooLarge);
        } else if compiler == Compiler::Cel {
            let parsed = cel_value(&as_cel(statement), None);
            return parsed.map(|_| false).map_err(|source| ExpressionError::Cel { expression, source });
        }
        jpx_core::parse(&arithmetic::rewritten(statement))
            .map_err(|source| ExpressionError::JmesPath { expression, source: source.into() })?;
        let is_call = |pair: &&[&str]| pair[1] == "(" && pair[0].starts_with(char::is_alphabetic) && pair[0] != "in";
        let called = Vec::from_iter(tokens.windows(2).filter(is_call).map(|pair| pair[0]));
        match called.iter().find(|name| self.runtime.get_function(name).is_none()) {
            Some(unknown) => Err(ExpressionError::Function(unknown.to_string())),
            None => Ok(called.iter().any(|name| name.starts_with("x_k8s_") && *name != "x_k8s_server_version")),
        }
    }

    /// Checks every expression in `value`, and tells whether one reads the cluster. A tree's keys count too.
    pub(crate) fn compile_all(&self, value: &Value, is_tree: bool) -> Result<bool, ExpressionError> {
        let mut reads = false;
        match value {
            Value::String(text) => reads = self.compile(text)?,
            Value::Array(items) => {
                items.iter().try_for_each(|item| self.compile_all(item, is_tree).map(|one| reads |= one))?
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    reads |=
                        (is_tree && self.compile(Key::parse(key).statement)?) | self.compile_all(field, is_tree)?;
                }
            }
            _ => {}
        }
        Ok(reads)
    }

    /// In each expression, `@` is the part of `value` that is in the same place.
    pub(crate) fn fill(&self, template: &Value, value: &Value, scope: &Scope) -> Result<Value, ExpressionError> {
        match template {
            Value::String(text) => Ok(self.evaluate(text, value, scope)?.unwrap_or_else(|| template.clone())),
            Value::Array(items) => {
                items.iter().enumerate().map(|(at, item)| self.fill(item, &value[at], scope)).collect()
            }
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| Ok((key.clone(), self.fill(field, &value[key], scope)?))).collect()
            }
            _ => Ok(template.clone()),
        }
    }

    pub(crate) fn text(&self, template: &str, scope: &Scope) -> Result<String, ExpressionError> {
        let filled = self.fill(&template.into(), &Value::Null, scope)?;
        filled.as_str().map(str::to_owned).ok_or_else(|| ExpressionError::NoText(template.to_owned()))
    }

    /// Gives those of the bindings whose `match` holds. Each can use the ones before it.
    pub(crate) fn bind(&self, bindings: &[Binding], value: &Value, scope: &Scope) -> Result<Scope, ExpressionError> {
        let (mut scope, mut bound) = (scope.clone(), Scope::new());
        for binding in bindings {
            let own = Self { compiler: binding.compiler.unwrap_or(self.compiler), ..self.clone() };
            if binding.condition.as_ref().map_or(Ok(true), |tree| self.holds(tree, value, &scope))? {
                let (name, value) = (own.text(&binding.name, &scope)?, own.fill(&binding.value, value, &scope)?);
                scope.insert(name.clone(), value.clone());
                bound.insert(name, value);
            }
        }
        Ok(bound)
    }
}

fn as_cel(statement: &str) -> String {
    RESOLVE.replace_all(statement, "bindings[$1]").into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case("plain (text)", json!("plain (text)"))]
    #[case("($a + `2`)", json!(3))]
    #[case("(to_string($a * `4` / `2`))", json!("2"))]
    #[case("(join('-', [$name, @]))", json!("n-here"))]
    #[case(r#"(cel; string(bindings.resolve("a") + 1) + object)"#, json!("2here"))]
    #[case("(concat(to_upper($name), trim_space(' b ')))", json!("Nb"))]
    #[case(r#"(parse_yaml('a: [1]').a[0] == json_parse('{"b": 1}').b)"#, json!(true))]
    #[case("(base64_decode(base64_encode('a')))", json!("a"))]
    #[case("([regex_match('^a.$', 'ab'), regex_match('^a$', 'ab'), wildcard('a*', 'ab')])", json!([true, false, true]))]
    #[case("([semver_compare('1.2.3', '>=1.2.0 <2.0.0'), semver_compare('v2.0.0', '<2.0.0')])", json!([true, false]))]
    #[case("([semver_compare('1.2.3-rc1', '>= 1.0.0'), semver_compare('1.2.3', '!1.2.3 || 2.x')])", json!([true, false]))]
    #[case("([split('ab', ''), split('a,', ',')])", json!([["a", "b"], ["a", ""]]))]
    #[case("(regex_match('^1$', $a))", json!(true))]
    #[case("(split(replace_all('a.b', '.', '-'), '-'))", json!(["a", "b"]))]
    #[case(r#"(x_metrics_decode('m{a="b"} 2')[0])"#, json!({"metric": {"__name__": "m", "a": "b"}, "value": 2}))]
    #[case("('10' > '9')", Value::Null)]
    fn an_expression(#[case] text: &str, #[case] expected: Value) {
        let (evaluator, scope) = (Evaluator::new(Compiler::Jp), json!({"a": 1, "name": "n"}));
        assert!(!evaluator.compile(text).unwrap());
        assert_eq!(evaluator.fill(&text.into(), &"here".into(), scope.as_object().unwrap()).unwrap(), expected);
    }

    #[rstest::rstest]
    #[case("(x509_decode(@))", "the function `x509_decode` is not supported")]
    #[case("(rego; a)", "`rego;` is not an expression language")]
    #[case("(a ==)", "`a ==`: ")]
    #[case("(cel; a ==)", "`a ==`: ")]
    #[case(&format!("({})", "[".repeat(100_000)), "an expression can have up to")]
    fn one_that_is_refused(#[case] text: &str, #[case] start: &str) {
        let error = Evaluator::new(Compiler::Jp).compile(text).unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }

    #[test]
    fn a_list_needs_no_object() {
        assert_eq!(Evaluator::new(Compiler::Jp).text("(join('-', ['a', 'b']))", &Scope::new()).unwrap(), "a-b");
    }

    #[test]
    fn a_question_to_the_cluster_is_left_open_until_it_is_answered() {
        let (evaluator, scope) = (Evaluator::new(Compiler::Jp), Scope::from_iter([("client".into(), Value::Null)]));
        let exists = || evaluator.fill(&"(x_k8s_exists($client, 'v1', 'Pod', 'n', 'a'))".into(), &Value::Null, &scope);
        assert!(exists().is_err());
        evaluator.answer(evaluator.open_questions().remove(0), Value::Null);
        assert_eq!(exists().unwrap(), false);
    }
}
