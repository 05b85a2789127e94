//! `quantity("16Gi")`.

use std::sync::LazyLock;

use cel::Value;
use regex::Regex;

use super::{CallError, Function, Outcome, Typed, only_typed, text};

const NANOS: i128 = 1_000_000_000;

static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([+-]?[0-9]*)(?:\.([0-9]*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?[0-9]+))?$")
        .expect("a valid expression")
});

/// In billionths, which is as fine as Kubernetes keeps one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Quantity(i128);

impl Quantity {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let found = QUANTITY.captures(text)?;
        let part = |index| found.get(index).map(|part| part.as_str());
        let fraction = part(2).unwrap_or_default();
        let digits: i128 = format!("{}{fraction}", &found[1]).parse().ok()?;
        let kibis = part(3).and_then(|unit| "KMGTPE".find(unit)).map_or(0, |position| position + 1);
        let exponent = match part(4).and_then(|unit| "num kMGTPE".find(unit)) {
            Some(position) => 3 * position as i64 - 9,
            None => part(5).map_or(Some(0), |exponent| exponent.parse::<i32>().ok())?.into(),
        };
        let (scaled, shift) = (digits.checked_mul(1 << (10 * kibis))?, exponent + 9 - fraction.len() as i64);
        let power = 10_i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
        if shift >= 0 {
            return scaled.checked_mul(power).map(Self);
        }
        Some(Self(scaled / power + (scaled % power).signum()))
    }

    fn whole(self) -> Option<i64> {
        (self.0 % NANOS == 0).then(|| (self.0 / NANOS).try_into().ok())?
    }
}

pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("quantity", |arguments| Ok(Typed::Quantity(parse(arguments)?).value())),
    ("isQuantity", |arguments| Ok(Quantity::parse(text(arguments)?).is_some().into())),
    ("isInteger", |arguments| Ok(only(arguments)?.whole().is_some().into())),
    ("asInteger", |arguments| only(arguments)?.whole().map(Value::Int).ok_or(CallError::Range)),
    ("asApproximateFloat", |arguments| Ok(Value::Float(only(arguments)?.0 as f64 / NANOS as f64))),
    ("sign", |arguments| Ok(Value::Int(only(arguments)?.0.signum() as i64))),
    ("add", |arguments| calculate(arguments, i128::checked_add)),
    ("sub", |arguments| calculate(arguments, i128::checked_sub)),
];

/// A custom resource keeps a quantity as a number if it was written as one.
fn parse(arguments: &[Value]) -> Result<Quantity, CallError> {
    match arguments {
        [number @ Value::Int(_)] => operand(number),
        _ => Quantity::parse(text(arguments)?).ok_or(CallError::Text("a quantity")),
    }
}

fn only(arguments: &[Value]) -> Result<Quantity, CallError> {
    if let Some(Typed::Quantity(quantity)) = only_typed(arguments) { Ok(*quantity) } else { Err(CallError::Types) }
}

fn operand(value: &Value) -> Result<Quantity, CallError> {
    match value {
        Value::Int(whole) => Ok(Quantity(i128::from(*whole) * NANOS)),
        _ => only(std::slice::from_ref(value)),
    }
}

fn calculate(arguments: &[Value], operation: fn(i128, i128) -> Option<i128>) -> Outcome {
    let [left, right] = arguments else { return Err(CallError::Types) };
    let result = operation(only(std::slice::from_ref(left))?.0, operand(right)?.0).ok_or(CallError::Range)?;
    Ok(Typed::Quantity(Quantity(result)).value())
}
