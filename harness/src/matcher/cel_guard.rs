//! Refuses to compare as text what is not text, since `"16Gi" <= "2Gi"` is true.
//!
//! No schema says what a label or a ConfigMap holds, so the operands are looked at while the expression runs.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock, OnceLock};

use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};
use cel::{Context, DeclarationError, ExecutionError, IdedExpr, Value};
use regex::Regex;

use super::cel_library::{Quantity, Typed, boxed};

/// No expression can spell these names.
const ORDERED: &str = "@ordered";
const SORTED: &str = "@sorted";
const EQUATED: &str = "@equated";

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(v[0-9]+(\.[0-9]+)+|[0-9]+(\.[0-9]+){2})([-+].*)?$").expect("a valid expression"));
static DURATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^-?([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$").expect("a valid expression"));
/// The two forms in which Kubernetes writes a time. Each sorts rightly as text.
static SERVER_TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"T[0-9:]{8}(\.[0-9]{6})?Z$").expect("a valid expression"));

/// A comparison that cannot mean what it says. No message quotes a value, which may be a Secret's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Misleading {
    #[error("it orders numbers as text, where \"10\" < \"9\"; write `int(a) < int(b)`, or `double` or `quantity`")]
    Numbers,
    #[error(
        "it orders quantities as text, where \"16Gi\" < \"2Gi\"; write `quantity(a).compareTo(quantity(b)) < 0`, \
         or `duration(a) < duration(b)` for minutes"
    )]
    Quantities,
    #[error("it orders durations as text, where \"1h\" < \"5s\"; write `duration(a) < duration(b)`")]
    Durations,
    #[error(
        "it orders versions as text, where \"1.10.0\" < \"1.9.0\"; write `semver(a, true).isLessThan(semver(b, true))`"
    )]
    Versions,
    #[error(
        "it orders texts by a number inside them, where \"a10\" < \"a9\"; take the number out with `find` or `split`"
    )]
    Digits,
    #[error("it orders addresses as text; write `cidr(range).containsIP(a)`")]
    Addresses,
    #[error("it orders times with a zone or a fraction as text; write `timestamp(a) < timestamp(b)`")]
    Times,
    #[error("quantities and versions have no `<`; write `a.compareTo(b) < 0`, `isLessThan` or `isGreaterThan`")]
    NoOperator,
    #[error("it compares two spellings of one quantity, such as 1Gi and 1024Mi; write `quantity(a) == quantity(b)`")]
    Spellings,
}

pub(super) fn check_order(operand: &Value) -> Result<(), Misleading> {
    let text = match (operand, Typed::of(operand)) {
        (Value::String(text), _) => text.strip_suffix('%').unwrap_or(text),
        (_, Some(Typed::Quantity(_) | Typed::Version(_))) => return Err(Misleading::NoOperator),
        _ => return Ok(()),
    };
    Err(match Quantity::parse(text) {
        Some(_) if text.contains(char::is_alphabetic) => Misleading::Quantities,
        Some(_) => Misleading::Numbers,
        None if DURATION.is_match(text) => Misleading::Durations,
        None if VERSION.is_match(text) => Misleading::Versions,
        None if text.parse::<IpAddr>().is_ok() => Misleading::Addresses,
        None if text.parse::<jiff::Timestamp>().is_ok() && !SERVER_TIME.is_match(text) => Misleading::Times,
        None => return Ok(()),
    })
}

/// Two texts that first differ in a number, such as `nginx:1.10` and `nginx:1.9`, must be in the order of those numbers.
fn check_digits(left: &Value, right: &Value) -> Result<(), Misleading> {
    let (Value::String(left), Value::String(right)) = (left, right) else { return Ok(()) };
    let words = |text: &str| {
        let runs = text.as_bytes().chunk_by(|one, next| one.is_ascii_digit() && next.is_ascii_digit());
        Vec::from_iter(runs.map(|run| String::from_utf8_lossy(run).into_owned()))
    };
    let first = words(left).into_iter().zip(words(right)).find(|(one, other)| one != other);
    let numbers = first.and_then(|(one, other)| one.parse::<u64>().ok().zip(other.parse::<u64>().ok()));
    let is_hash =
        [left, right].iter().any(|text| text.len() > 7 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-'));
    if numbers.is_some_and(|(one, other)| one.cmp(&other) == right.cmp(left)) && !is_hash {
        Err(Misleading::Digits)
    } else {
        Ok(())
    }
}

/// The server rewrites `1024Mi` as `1Gi`, so `!= "1024Mi"` would always hold. `1.1` and `1.10` may be versions.
fn check_equality(left: &Value, right: &Value) -> Result<(), Misleading> {
    if let Value::List(items) = right {
        return items.iter().try_for_each(|item| check_equality(left, item));
    }
    let (Value::String(left), Value::String(right)) = (left, right) else { return Ok(()) };
    let has_unit = [left, right].iter().any(|text| text.ends_with(char::is_alphabetic));
    let is_same = Quantity::parse(left).is_some_and(|left| Some(left) == Quantity::parse(right));
    if left != right && has_unit && is_same { Err(Misleading::Spellings) } else { Ok(()) }
}

/// Has each operand that could mislead pass through a check. A literal is checked at once.
pub(super) fn guard(expression: &mut IdedExpr) -> Result<(), Misleading> {
    children(&mut expression.expr).into_iter().try_for_each(guard)?;
    let Expr::Call(CallExpr { func_name, target, args }) = &mut expression.expr else { return Ok(()) };
    if let Some(list) = target.as_deref_mut().filter(|_| func_name == "sort") {
        wrap(list, SORTED, None);
    }
    let [left, right] = &mut args[..] else { return Ok(()) };
    match func_name.as_str() {
        operators::LESS | operators::LESS_EQUALS | operators::GREATER | operators::GREATER_EQUALS => {
            let other = is_repeatable(right).then(|| right.clone());
            for operand in [&mut *left, right] {
                match &operand.expr {
                    Expr::Literal(LiteralValue::String(text)) => check_order(&text.inner().into())?,
                    _ => wrap(operand, ORDERED, None),
                }
            }
            other.inspect(|other| wrap(left, ORDERED, Some(other)));
        }
        operators::EQUALS | operators::NOT_EQUALS | operators::IN if is_repeatable(right) => {
            wrap(left, EQUATED, Some(right))
        }
        operators::EQUALS | operators::NOT_EQUALS if is_repeatable(left) => wrap(right, EQUATED, Some(left)),
        _ => {}
    }
    Ok(())
}

/// Whether it may be text, and costs nothing to evaluate twice.
fn is_repeatable(operand: &IdedExpr) -> bool {
    match &operand.expr {
        Expr::Literal(LiteralValue::String(_)) | Expr::Ident(_) => true,
        Expr::List(list) => list.elements.iter().all(is_repeatable),
        Expr::Select(select) => is_repeatable(&select.operand),
        Expr::Call(call) if call.func_name == operators::INDEX => {
            call.args.iter().all(|part| is_repeatable(part) || matches!(part.expr, Expr::Literal(_)))
        }
        _ => false,
    }
}

fn wrap(operand: &mut IdedExpr, check: &str, other: Option<&IdedExpr>) {
    let args = [std::mem::take(operand)].into_iter().chain(other.cloned()).collect();
    operand.expr = Expr::Call(CallExpr { func_name: check.to_owned(), target: None, args });
}

fn children(expression: &mut Expr) -> Vec<&mut IdedExpr> {
    match expression {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(parts) => vec![&mut parts.iter_range, &mut parts.loop_step],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .filter_map(|entry| if let EntryExpr::MapEntry(entry) = &mut entry.expr { Some(entry) } else { None })
            .flat_map(|entry| [&mut entry.key, &mut entry.value])
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}

/// Gives the place where a refusal is kept, since `||` and `exists` swallow errors.
pub(super) fn add_checks(context: &mut Context<'_, '_>) -> Result<Arc<OnceLock<Misleading>>, DeclarationError> {
    let refusal = Arc::new(OnceLock::new());
    for name in [ORDERED, SORTED, EQUATED] {
        let refusal = Arc::clone(&refusal);
        let check = boxed(move |site| {
            let values = site.args.iter().map(|argument| Value::try_from(argument.as_ref()).unwrap_or(Value::Null));
            let verdict = match &Vec::from_iter(values)[..] {
                // Sorting names only to compare them as a set is common, and any order serves for that.
                [Value::List(items)] if name == SORTED => items.iter().try_for_each(check_order),
                [operand] => check_order(operand),
                [left, right] if name == ORDERED => check_order(right).and(check_digits(left, right)),
                [left, right] => check_equality(left, right),
                _ => Ok(()),
            };
            verdict.map_err(|why| ExecutionError::function_error(name, refusal.get_or_init(|| why)))?;
            site.args.drain(..).next().ok_or_else(ExecutionError::missing_argument_or_target)
        });
        context.add_function(name, check)?;
    }
    Ok(refusal)
}
