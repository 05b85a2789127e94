//! Finds the variables, functions and fields that a CEL expression names, without evaluating it.

use std::collections::BTreeSet;

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};
use cel::{Context, ExecutionError, IdedExpr};

use super::cel_error::CelError;
use super::cel_library::result_type;
use super::cel_origin::Origin;
use super::{FieldPath, Segment};

pub(super) const VARIABLES: [&str; 5] = ["object", "objects", "vars", "case", "namespaces"];
/// Evaluation recurses once for each link of `a + b + c` or `a.b.c`.
const MAX_CHAIN: usize = 200;
/// The functions that look at the characters of their target.
const SEARCHES: [&str; 12] = [
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "find",
    "findAll",
    "indexOf",
    "lastIndexOf",
    "split",
    "replace",
    "lowerAscii",
    "upperAscii",
];

#[derive(Clone, Debug, Default)]
pub(super) struct References {
    pub variables: BTreeSet<String>,
    pub paths: BTreeSet<FieldPath>,
    pub given: Vec<Given>,
    pub given_paths: BTreeSet<FieldPath>,
    /// What it searches as text.
    pub searches: Vec<Origin>,
    /// The two sides of each test for equality.
    pub comparisons: Vec<(Origin, Origin)>,
    /// It has an `all` over `objects`, or over a list that is made from them.
    pub covers_objects: bool,
    /// It takes the size of such a list.
    pub counts_objects: bool,
}

/// One use of `vars`, `case` or `namespaces`.
#[derive(Clone, Debug)]
pub(crate) struct Given {
    pub(crate) variable: String,
    /// `None` if any of its values may be meant.
    pub(crate) name: Option<String>,
    /// The expression asks whether the name exists.
    pub(crate) is_tested: bool,
}

impl References {
    /// `library` has the functions and types, and no variables.
    pub(super) fn of(expression: &IdedExpr, library: &Context) -> Result<Self, CelError> {
        let mut walk = Walk { library, locals: Vec::new(), depth: 0, found: Self::default() };
        walk.visit(expression)?;
        Ok(walk.found)
    }
}

fn is_made_of_objects(list: &IdedExpr) -> bool {
    match &list.expr {
        Expr::Ident(name) => name == "objects",
        Expr::Comprehension(comprehension) => is_made_of_objects(&comprehension.iter_range),
        Expr::Call(call) => call.target.as_deref().is_some_and(is_made_of_objects),
        _ => false,
    }
}

struct Walk<'a, 'p, 'v> {
    library: &'a Context<'p, 'v>,
    /// Comprehension variables in scope, innermost last.
    locals: Vec<(String, Origin)>,
    depth: usize,
    found: References,
}

impl Walk<'_, '_, '_> {
    fn visit(&mut self, expression: &IdedExpr) -> Result<Origin, CelError> {
        if self.depth == MAX_CHAIN {
            return Err(CelError::TooManyOperations { limit: MAX_CHAIN });
        }
        self.depth += 1;
        let origin = self.origin(&expression.expr);
        self.depth -= 1;
        origin
    }

    fn origin(&mut self, expression: &Expr) -> Result<Origin, CelError> {
        match expression {
            Expr::Ident(name) => self.identifier(name),
            Expr::Select(select) => {
                let operand = self.visit(&select.operand)?;
                let field = self.field(operand, &select.field, select.test);
                Ok(if select.test { Origin::like(true) } else { field })
            }
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::List(list) => Ok(match self.visit_all(&list.elements)?.as_slice() {
                [first, rest @ ..]
                    if list.optional_indices.is_empty() && rest.iter().all(|item| item.typed() == first.typed()) =>
                {
                    Origin::ListOf(Box::new(first.clone()))
                }
                _ => Origin::Unknown,
            }),
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.visit(&entry.key)?;
                        self.visit(&entry.value)?;
                    }
                }
                Ok(Origin::Unknown)
            }
            Expr::Struct(literal) => Err(CelError::UnknownType(literal.type_name.clone())),
            Expr::Literal(LiteralValue::Boolean(_)) => Ok(Origin::like(true)),
            Expr::Literal(LiteralValue::String(text)) => Ok(Origin::Text(text.inner().to_owned())),
            Expr::Literal(LiteralValue::Int(_) | LiteralValue::UInt(_) | LiteralValue::Double(_)) => {
                Ok(Origin::like(0))
            }
            Expr::Literal(LiteralValue::Null) => Ok(Origin::like(())),
            Expr::Literal(_) | Expr::Unspecified => Ok(Origin::Unknown),
        }
    }

    fn visit_all(&mut self, expressions: &[IdedExpr]) -> Result<Vec<Origin>, CelError> {
        expressions.iter().map(|expression| self.visit(expression)).collect()
    }

    fn identifier(&mut self, name: &str) -> Result<Origin, CelError> {
        if let Some((_, origin)) = self.locals.iter().rev().find(|(local, _)| local == name) {
            return Ok(origin.clone());
        }
        if VARIABLES.contains(&name) {
            self.found.variables.insert(name.to_owned());
        } else if !self.declared(Expr::Ident(name.to_owned())) {
            let locals = self.locals.iter().map(|(local, _)| local.clone()).filter(|local| !local.starts_with('@'));
            return Err(CelError::UnknownVariable { name: name.to_owned(), locals: locals.collect() });
        }
        let object = Origin::Field(FieldPath::default());
        Ok(match name {
            "object" => object,
            "objects" => Origin::ListOf(Box::new(object)),
            _ if VARIABLES.contains(&name) => {
                self.found.given.push(Given { variable: name.to_owned(), name: None, is_tested: false });
                Origin::Given(FieldPath::default().key(name))
            }
            _ => Origin::Unknown,
        })
    }

    fn field(&mut self, of: Origin, name: &str, is_tested: bool) -> Origin {
        match of.clone().value() {
            Origin::Field(parent) => {
                // The longer path covers its parent.
                self.found.paths.remove(&parent);
                self.found.paths.insert(parent.key(name));
            }
            Origin::Given(parent) => {
                self.found.given_paths.insert(parent.key(name));
                if let [Segment::Key(variable)] = parent.segments() {
                    self.found.given.pop_if(|whole| whole.variable == *variable && whole.name.is_none());
                    self.found.given.push(Given { variable: variable.clone(), name: Some(name.to_owned()), is_tested });
                }
            }
            _ => {}
        }
        of.inside(Segment::Key(name.to_owned()))
    }

    fn compare(&mut self, left: Origin, right: Origin) -> Result<Origin, CelError> {
        if let (Origin::Optional(_), other) | (other, Origin::Optional(_)) = (&left, &right)
            && other.is_plain()
        {
            return Err(CelError::OptionalComparison);
        }
        self.found.comparisons.push((left, right));
        Ok(Origin::like(true))
    }

    fn comprehension(&mut self, comprehension: &ComprehensionExpr) -> Result<Origin, CelError> {
        let item = self.visit(&comprehension.iter_range)?.inside(Segment::Each);
        self.visit(&comprehension.accu_init)?;
        // Of the macros, only `all` starts from true.
        let is_all = comprehension.accu_init.expr == Expr::Literal(LiteralValue::Boolean(true.into()));
        self.found.covers_objects |= is_all && is_made_of_objects(&comprehension.iter_range);
        let outer = self.locals.len();
        self.locals.push((comprehension.accu_var.clone(), Origin::Unknown));
        self.locals.push((comprehension.iter_var.clone(), item));
        self.visit(&comprehension.loop_cond)?;
        // For `filter` and `map`, the step appends one item to the result.
        let step = self.visit(&comprehension.loop_step)?;
        let result = self.visit(&comprehension.result)?;
        self.locals.truncate(outer);
        Ok(if matches!(result, Origin::Optional(_)) { result } else { step })
    }

    fn call(&mut self, call: &CallExpr) -> Result<Origin, CelError> {
        let target = self.callee(call)?;
        let arguments = self.visit_all(&call.args)?;
        let literal = |position: usize| match call.args.get(position).map(|argument| &argument.expr) {
            Some(Expr::Literal(literal)) => Some(literal),
            _ => None,
        };
        if SEARCHES.contains(&call.func_name.as_str()) {
            self.found.searches.extend(if call.target.is_some() { Some(&target) } else { arguments.first() }.cloned());
        }
        let qualified = match call.target.as_deref().map(|target| &target.expr) {
            Some(Expr::Ident(space)) => result_type(&format!("{space}.{}", call.func_name)),
            _ => None,
        };
        if let Some(name) = qualified.or(result_type(&call.func_name)) {
            return Ok(Origin::Computed(name));
        }
        Ok(match (call.func_name.as_str(), arguments.as_slice()) {
            (operator @ (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT), [operand, _]) => {
                let is_optional = operator != operators::INDEX;
                let part = match (literal(1), operand) {
                    (Some(LiteralValue::String(key)), _) => self.field(operand.clone(), key.inner(), is_optional),
                    (Some(LiteralValue::Int(_)), _) | (_, Origin::ListOf(_)) => operand.clone().inside(Segment::Each),
                    _ => operand.clone().entry(),
                };
                if is_optional { part.optional() } else { part }
            }
            (operators::EQUALS | operators::NOT_EQUALS, [left, right]) => self.compare(left.clone(), right.clone())?,
            (operators::IN, [item, container]) => {
                if let (Some(LiteralValue::String(key)), Origin::Given(_)) = (literal(0), container) {
                    self.field(container.clone(), key.inner(), true);
                }
                self.compare(item.clone(), container.clone().inside(Segment::Each))?
            }
            (operators::ADD, [_, list @ Origin::ListOf(_)])
            | (operators::CONDITIONAL, [_, list @ Origin::ListOf(_), _]) => list.clone(),
            (
                operators::ADD,
                [typed @ (Origin::Typed(_) | Origin::Text(_)), _] | [_, typed @ (Origin::Typed(_) | Origin::Text(_))],
            ) => typed.typed(),
            (operators::CONDITIONAL, [_, Origin::Optional(_), Origin::Optional(_)])
            | ("or" | "of" | "ofNonZeroValue" | "none", _) => Origin::Unknown.optional(),
            ("value", _) => target.value(),
            ("orValue", [default]) => Origin::Defaulted(Box::new(target.value()), Box::new(default.clone())),
            ("size", _) => {
                self.found.counts_objects |=
                    call.target.as_deref().into_iter().chain(&call.args).any(is_made_of_objects);
                Origin::like(0)
            }
            ("int" | "uint" | "double", _) => Origin::like(0),
            ("string", _) => Origin::like(""),
            _ => Origin::Unknown,
        })
    }

    /// Checks that the function exists, and returns the origin of what it is called on.
    fn callee(&mut self, call: &CallExpr) -> Result<Origin, CelError> {
        let name = &call.func_name;
        let null = || IdedExpr { id: 0, expr: Expr::Literal(LiteralValue::Null) };
        let probe = |func_name: String, member: bool| {
            let args = call.args.iter().map(|_| null()).collect();
            Expr::Call(CallExpr { func_name, target: member.then(|| Box::new(null())), args })
        };
        let target = match call.target.as_deref() {
            // A function in a namespace, such as `math.abs`.
            Some(IdedExpr { expr: Expr::Ident(space), .. })
                if self.declared(probe(format!("{space}.{name}"), false)) =>
            {
                return Ok(Origin::Unknown);
            }
            Some(target) => self.visit(target)?,
            None => Origin::Unknown,
        };
        let is_operator = !name.starts_with(char::is_alphabetic);
        if is_operator || self.declared(probe(name.clone(), call.target.is_some())) {
            Ok(target)
        } else {
            let is_macro =
                [operators::ALL, operators::EXISTS, operators::MAP, operators::FILTER].contains(&name.as_str());
            Err(if is_macro {
                CelError::MacroArguments { name: name.clone() }
            } else {
                CelError::UnknownFunction(name.clone())
            })
        }
    }

    /// The library does not list its names, but evaluating one tells an unknown name from any other failure.
    fn declared(&self, expr: Expr) -> bool {
        !matches!(self.library.resolve(&IdedExpr { id: 0, expr }), Err(ExecutionError::UndeclaredReference(_)))
    }
}
