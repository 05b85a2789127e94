//! Assertion trees: a map wants these fields among others, and a list wants exactly these items in this order.

use serde::Deserialize;
use serde_json::Value;

use super::{Evaluator, ExpressionError, Scope};
use crate::matcher::{FieldPath, Mismatch, Segment, type_name};

/// Whose rules apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dialect {
    #[default]
    Chainsaw,
    /// Nothing is an expression, a value of another type only differs, and unknown fields may be written.
    Kuttl,
}

/// `~index.(statement)->binding`.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Key<'a> {
    /// The name of the index, which may be empty, if each item is meant.
    each: Option<&'a str>,
    pub(super) statement: &'a str,
    binding: Option<&'a str>,
}

impl<'a> Key<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let each = text.strip_prefix('~').and_then(|rest| rest.split_once('.')).filter(|(index, _)| is_word(index));
        let rest = each.map_or(text, |(_, rest)| rest);
        let named = rest.rsplit_once("->").map(|(statement, name)| (statement.trim_end(), name.trim_start()));
        let named = named.filter(|(_, name)| !name.is_empty() && is_word(name));
        Self {
            each: each.map(|(index, _)| index),
            statement: named.map_or(rest, |one| one.0),
            binding: named.map(|one| one.1),
        }
    }
}

fn unescaped(text: &str) -> &str {
    text.strip_prefix('\\').and_then(|rest| rest.strip_suffix('\\')).filter(|inner| !inner.is_empty()).unwrap_or(text)
}

struct Walk<'a> {
    /// `None` where nothing is an expression.
    evaluator: Option<&'a Evaluator>,
    dialect: Dialect,
    found: Vec<Mismatch>,
}

impl Walk<'_> {
    fn differs(&mut self, path: &FieldPath, expected: impl ToString, seen: impl ToString) {
        let [expected, seen] = [expected.to_string(), seen.to_string()].map(|text| format!("{text:.200}"));
        self.found.push(Mismatch { path: path.to_string(), expected, seen, hint: None });
    }

    fn node(&mut self, path: &FieldPath, tree: &Value, value: &Value, scope: &Scope) -> Result<(), ExpressionError> {
        let is_map = tree.is_object() && self.evaluator.is_some();
        match (tree, value) {
            (Value::String(text), _) if let Some(evaluator) = self.evaluator => {
                let wanted = evaluator.evaluate(text, value, scope)?.unwrap_or_else(|| unescaped(text).into());
                let mut plain = Walk { evaluator: None, dialect: self.dialect, found: Vec::new() };
                plain.node(path, &wanted, value, scope)?;
                self.found.extend(plain.found);
            }
            (Value::Object(fields), Value::Null) if fields.is_empty() => self.differs(path, "a value", value),
            (Value::Object(fields), _) if is_map || value.is_object() => {
                let mut scope = scope.clone();
                fields.iter().try_for_each(|(key, tree)| self.field(path, (key, tree), value, &mut scope))?;
            }
            (Value::Array(trees), Value::Array(items)) if trees.len() != items.len() => {
                self.differs(path, crate::report::count(trees.len(), "item"), format!("{}: {value}", items.len()));
            }
            (Value::Array(trees), Value::Array(items)) => {
                for (at, (tree, item)) in trees.iter().zip(items).enumerate() {
                    self.node(&path.join(Segment::Index(at)), tree, item, scope)?;
                }
            }
            _ if tree == value
                || (tree.is_f64() != value.is_f64() && tree.as_f64().is_some() && tree.as_f64() == value.as_f64()) => {}
            _ if type_name(tree) == type_name(value)
                || tree.is_null()
                || value.is_null()
                || self.dialect == Dialect::Kuttl =>
            {
                self.differs(path, tree, value);
            }
            _ => {
                return Err(ExpressionError::Types {
                    path: path.to_string(),
                    expected: type_name(tree),
                    seen: type_name(value),
                });
            }
        }
        Ok(())
    }

    fn field(
        &mut self,
        path: &FieldPath,
        (text, tree): (&str, &Value),
        value: &Value,
        scope: &mut Scope,
    ) -> Result<(), ExpressionError> {
        let key = self.evaluator.map_or(Key { statement: text, ..Key::default() }, |_| Key::parse(text));
        let name = if self.evaluator.is_some() { unescaped(key.statement) } else { text };
        let computed = self.evaluator.map(|one| one.evaluate(key.statement, value, scope)).transpose()?.flatten();
        let path = &path.key(name);
        let Some(projected) = computed.as_ref().or(value.get(name)) else {
            if !value.is_object() && !value.is_null() {
                return Err(ExpressionError::Types {
                    path: path.to_string(),
                    expected: "a field",
                    seen: type_name(value),
                });
            }
            self.differs(path, tree, "nothing");
            return Ok(());
        };
        scope.extend(key.binding.map(|name| (name.to_owned(), projected.clone())));
        let Some(index) = key.each else { return self.node(path, tree, projected, scope) };
        let items: Vec<(Value, _, _)> = match projected {
            Value::Array(items) => {
                (0..).zip(items).map(|(at, item)| (at.into(), path.join(Segment::Index(at)), item)).collect()
            }
            Value::Object(fields) => {
                fields.iter().map(|(key, item)| (key.as_str().into(), path.key(key), item)).collect()
            }
            other => {
                return Err(ExpressionError::Types {
                    path: path.to_string(),
                    expected: "a list",
                    seen: type_name(other),
                });
            }
        };
        let mut scope = scope.clone();
        for (position, path, item) in items {
            scope.insert(index.to_owned(), position);
            self.node(&path, tree, item, &scope)?;
        }
        Ok(())
    }
}

impl Evaluator {
    pub(crate) fn mismatches(
        &self,
        dialect: Dialect,
        tree: &Value,
        value: &Value,
        scope: &Scope,
    ) -> Result<Vec<Mismatch>, ExpressionError> {
        let mut walk = Walk { evaluator: (dialect == Dialect::Chainsaw).then_some(self), dialect, found: Vec::new() };
        walk.node(&FieldPath::default(), tree, value, scope).map(|()| walk.found)
    }

    pub(crate) fn holds(&self, tree: &Value, value: &Value, scope: &Scope) -> Result<bool, ExpressionError> {
        Ok(self.mismatches(Dialect::Chainsaw, tree, value, scope)?.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chainsaw::Compiler;

    const VALUE: &str = "{n: 2, none: null, text: (a), list: [{name: a, port: 1}, {name: b, port: 2}], map: {x: 1}}";

    fn verdict(dialect: Dialect, tree: &str) -> &'static str {
        let [tree, value] = [tree, VALUE].map(|text| serde_yaml::from_str::<Value>(text).unwrap());
        match Evaluator::new(Compiler::Jp).mismatches(dialect, &tree, &value, &Scope::new()) {
            Ok(mismatches) if mismatches.is_empty() => "holds",
            Ok(_) => "differs",
            Err(_) => "error",
        }
    }

    #[rstest::rstest]
    #[case("{n: 2.0, map: {}}", "holds", "holds")]
    #[case("{n: 3}", "differs", "differs")]
    #[case("{n: '2'}", "error", "differs")]
    #[case("{n: {a: 1}}", "error", "differs")]
    #[case("{n: {}}", "holds", "differs")]
    #[case("{none: null}", "holds", "holds")]
    #[case("{none: {}}", "differs", "differs")]
    #[case("{missing: null}", "differs", "differs")]
    #[case("{list: [{name: a}, {port: 2}]}", "holds", "holds")]
    #[case("{list: [{name: b}, {name: a}]}", "differs", "differs")]
    #[case("{list: [{name: a}]}", "differs", "differs")]
    #[case("{list: []}", "differs", "differs")]
    #[case("{text: (a)}", "differs", "holds")]
    #[case(r"{text: \(a)\}", "holds", "differs")]
    #[case("{(n > `1`): true, (missing): null}", "holds", "differs")]
    #[case("{(n > `2`): true}", "differs", "differs")]
    #[case("{(length(missing)): 0}", "error", "differs")]
    #[case("{map: '({x: `1`})'}", "holds", "differs")]
    #[case("{~i.list: {port: ($i + `1`)}}", "holds", "differs")]
    #[case("{~.list: {port: 1}}", "differs", "differs")]
    #[case("{~key.map: {($key): x}}", "holds", "differs")]
    #[case("{~.(missing): 1}", "error", "differs")]
    #[case("{(@)->all: {map: {x: ($all.n - `1`)}}}", "holds", "differs")]
    fn a_tree(#[case] tree: &str, #[case] chainsaw: &str, #[case] kuttl: &str) {
        assert_eq!([Dialect::Chainsaw, Dialect::Kuttl].map(|dialect| verdict(dialect, tree)), [chainsaw, kuttl]);
    }
}
