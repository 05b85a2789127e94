//! The functions that Kubernetes adds to CEL, and decoders for base64, JSON and YAML.

mod decoding;
mod lists;
mod network;
mod quantity;
mod version;

use std::cmp::Ordering;
use std::net::IpAddr;
use std::sync::Arc;

use cel::common::types::{DYN_TYPE, LIST_TYPE, Type};
use cel::common::value::{CowVal, Val};
use cel::objects::Opaque;
use cel::{Context, DeclarationError, Env, ExecutionError, FunctionContext, Value};

pub(crate) use quantity::Quantity;

/// A function of its target, if it has one, and its arguments.
type Function = fn(&[Value]) -> Outcome;
type Outcome = Result<Value, CallError>;

#[derive(Debug, thiserror::Error)]
enum CallError {
    #[error("it does not take arguments of these types")]
    Types,
    #[error("the text is not {0}")]
    Text(&'static str),
    #[error("the result is out of range")]
    Range,
    #[error("the list is empty")]
    Empty,
    #[error(transparent)]
    Order(#[from] super::cel_guard::Misleading),
}

/// A value of one of the types that the library adds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Typed {
    Quantity(Quantity),
    Version(semver::Version),
    Url(network::Url),
    Ip(IpAddr),
    Cidr(network::Cidr),
}

const IP_TYPE: &str = "net.IP";
const CIDR_TYPE: &str = "net.CIDR";

impl Opaque for Typed {
    fn runtime_type_name(&self) -> &str {
        match self {
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Version(_) => "kubernetes.Semver",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => IP_TYPE,
            Self::Cidr(_) => CIDR_TYPE,
        }
    }
}

impl Typed {
    pub(super) fn of(value: &Value) -> Option<&Self> {
        if let Value::Opaque(opaque) = value { opaque.downcast_ref() } else { None }
    }

    fn value(self) -> Value {
        Value::Opaque(Arc::new(self))
    }
}

const COMPARISONS: &[(&str, Function)] = &[
    ("compareTo", |arguments| Ok(Value::Int(compare(arguments)? as i64))),
    ("isLessThan", |arguments| Ok(compare(arguments)?.is_lt().into())),
    ("isGreaterThan", |arguments| Ok(compare(arguments)?.is_gt().into())),
];

fn compare(arguments: &[Value]) -> Result<Ordering, CallError> {
    match Vec::from_iter(arguments.iter().map(Typed::of))[..] {
        [Some(Typed::Quantity(left)), Some(Typed::Quantity(right))] => Ok(left.cmp(right)),
        [Some(Typed::Version(left)), Some(Typed::Version(right))] => Ok(left.cmp(right)),
        _ => Err(CallError::Types),
    }
}

fn text(arguments: &[Value]) -> Result<&str, CallError> {
    if let [Value::String(text)] = arguments { Ok(text) } else { Err(CallError::Types) }
}

fn only_typed(arguments: &[Value]) -> Option<&Typed> {
    if let [only] = arguments { Typed::of(only) } else { None }
}

/// What a function of the library gives, for the check of comparisons.
pub(super) fn result_type(function: &str) -> Option<&'static str> {
    Some(match function {
        "quantity" | "add" | "sub" => "a quantity",
        "semver" => "a version",
        "url" => "a URL",
        "ip" => "an IP address",
        "cidr" | "masked" => "a CIDR",
        "timestamp" => "a timestamp",
        "duration" => "a duration",
        "base64.decode" => "bytes",
        "base64.encode" | "getScheme" | "getHost" | "getHostname" | "getPort" | "getEscapedPath" | "find" => "a string",
        "compareTo" | "asInteger" | "asApproximateFloat" | "major" | "minor" | "patch" | "family" | "prefixLength" => {
            "a number"
        }
        _ => return None,
    })
}

fn call<'b, 'v>(
    name: &str,
    function: Function,
    arguments: &[CowVal<'_, '_>],
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let values: Vec<_> =
        arguments.iter().map(|argument| Value::try_from(argument.as_ref())).collect::<Result<_, _>>()?;
    let result = function(&values).map_err(|error| ExecutionError::function_error(name, error))?;
    let result: Box<dyn Val + 'v> = Box::<dyn Val>::try_from(result)?;
    Ok(result.into())
}

/// Adds to the functions that the interpreter has for other types.
pub(super) fn add_overloads(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_member_overload("indexOf", "list.indexOf(dyn)", LIST_TYPE, vec![DYN_TYPE], |arguments| {
        call("indexOf", lists::index_of, &arguments)
    })?;
    env.add_member_overload("lastIndexOf", "list.lastIndexOf(dyn)", LIST_TYPE, vec![DYN_TYPE], |arguments| {
        call("lastIndexOf", lists::last_index_of, &arguments)
    })?;
    [IP_TYPE, CIDR_TYPE].into_iter().try_for_each(|name| {
        env.add_overload("string", name, vec![Type::new_opaque_type(name)], |arguments| {
            call("string", network::string, &arguments)
        })
    })
}

pub(super) fn add_functions(context: &mut Context<'_, '_>) -> Result<(), DeclarationError> {
    let tables = [
        COMPARISONS,
        quantity::FUNCTIONS,
        version::FUNCTIONS,
        network::FUNCTIONS,
        lists::FUNCTIONS,
        decoding::FUNCTIONS,
    ];
    tables.into_iter().flatten().try_for_each(|&(name, function)| {
        let function = boxed(move |site| {
            call(name, function, &Vec::from_iter(site.this.take().into_iter().chain(site.args.drain(..))))
        });
        context.add_function(name, function)
    })
}

type Boxed =
    Box<dyn for<'c, 'v> Fn(&mut FunctionContext<'c, 'v>) -> Result<CowVal<'c, 'v>, ExecutionError> + Send + Sync>;

/// The form in which the interpreter takes a function of any arguments.
pub(super) fn boxed(
    function: impl for<'c, 'v> Fn(&mut FunctionContext<'c, 'v>) -> Result<CowVal<'c, 'v>, ExecutionError>
    + Send
    + Sync
    + 'static,
) -> Boxed {
    Box::new(function)
}
