//! Chainsaw's language, with no cluster: operations, expressions, templates and assertion trees.
//!
//! kuttl's checks are assertion trees with no expressions.

mod arithmetic;
mod expression;
mod functions;
mod operation;
mod tree;
mod variables;

pub(crate) use expression::{Evaluator, ExpressionError, Lookup, Scope, is_expression};
pub(crate) use operation::{Binding, Change, Check, Compiler, Operation, Program, Start, Task, Verb, When};
pub(crate) use tree::Dialect;
pub(crate) use variables::expanded;
