//! `expect`, `absent` and `capture`.

use super::Parsed;
use crate::matcher::{Cel, FieldPath, Pattern, Segment};
use crate::scenario::{Absent, Action, Capture, Expect, Output, Selector, Subject, names, selector};
use crate::yaml::{Field, InputError, Node, Record, Reference, STAND_IN, listed};

const ANSWER: &str = "$answer";
const OF_COLLECTION: [&str; 4] = ["count", "names", "all", "any"];

pub(super) fn expect(step: Record, values: &Node) -> Parsed {
    let main = step.required("expect")?;
    let selector = Subject::parse(main)?;
    let named = selector.is_single();
    let of_collection = OF_COLLECTION.into_iter().find_map(|key| step.get(key));
    if let Some(key) = of_collection.filter(|_| named) {
        let error = key.error(format!("`{}` is for a collection, but `{selector}` is one object", key.name));
        return Err(error.hint("use `match` or `cel`, or leave out the name"));
    }
    if let Some(key) = step.get("match").filter(|_| !named) {
        let error = key.error(format!("`match` is for one named object, but `{selector}` is a collection"));
        return Err(error.hint("say which objects must match with `all` or `any`, or give a name"));
    }
    if let Some(key) = step.get("names").filter(|_| selector.output().is_some()) {
        return Err(key.error(format!("{selector} have no names")).hint("use `count`, `all`, `any` or `cel`"));
    }
    if !named && selector.objects().is_some() && of_collection.is_none() && step.get("cel").is_none() {
        let error = main.error(format!("`expect` has no condition for the collection `{selector}`"));
        return Err(error.hint(format!("add {}", listed(OF_COLLECTION.into_iter().chain(["cel"])))));
    }
    let expressions = step.optional("cel", Field::one_or_more)?.unwrap_or_default();
    let expect = Expect {
        matches: step.optional("match", pattern)?,
        count: step.optional("count", |count| count.at_least(0))?,
        names: step.optional("names", object_names)?,
        all: step.optional("all", pattern)?,
        any: step.optional("any", pattern)?,
        cel: expressions.into_iter().map(|field| cel(field, named, values)).collect::<Result<_, _>>()?,
        hold: step.optional("for", Field::long_duration)?,
        settle: step.optional("settle", Field::boolean)?.unwrap_or(true),
        subject: selector,
    };
    let subject = expect.subject.to_string();
    Ok((Action::Expect(expect), subject))
}

pub(super) fn absent(step: Record) -> Parsed {
    let subject = Subject::parse(step.required("absent")?)?;
    let title = subject.to_string();
    Ok((Action::Absent(Absent { subject, hold: step.optional("for", Field::long_duration)? }), title))
}

pub(super) fn capture(step: Record) -> Parsed {
    let main = step.required("capture")?;
    let subject = match Output::parse(main)? {
        Some(output) => Some(Subject::Output(output)),
        None if main.node.as_str() == Some(ANSWER) => None,
        None => Some(Subject::Objects(Selector::parse_in_one_namespace(main)?)),
    };
    let capture = Capture {
        subject,
        path: step.required("path")?.parsed(FieldPath::parse)?,
        name: names::variable(step.required("as")?)?,
        each: step.optional("each", Field::boolean)?.unwrap_or(false),
    };
    match &capture.subject {
        None if capture.each => return Err(main.error("an answer is one object, so it does not go with `each`")),
        Some(Subject::Output(_)) if capture.each => return Err(main.error("`each` is for objects, which have names")),
        _ => {}
    }
    let source = capture.subject.as_ref().map_or(ANSWER.to_owned(), Subject::to_string);
    let subject = format!("{source} as {}", capture.name);
    Ok((Action::Capture(capture), subject))
}

fn object_names(field: Field) -> Result<Vec<String>, InputError> {
    let mut names = Vec::new();
    for item in field.list()? {
        let name = selector::name(item)?;
        if names.contains(&name) && !item.node.is_pending() {
            return Err(item.error(format!("`{name}` is in `names` twice")));
        }
        names.push(name);
    }
    Ok(names)
}

pub(in crate::scenario) fn pattern(field: Field) -> Result<Pattern, InputError> {
    if !field.node.is_pending() {
        field.non_empty(field.named()?)?;
    }
    check_no_blanks(field.node)?;
    Pattern::parse(&field.node.to_json()).map_err(|error| {
        let node = error.path.segments().iter().try_fold(field.node, |node, segment| match segment {
            Segment::Key(key) => node.get(key),
            Segment::Index(index) => node.items()?.get(*index),
            Segment::Each => None,
        });
        InputError::wrap_at(&node.unwrap_or(field.node).location, error.source)
    })
}

/// A key left blank by a slip of indentation would mean "null or missing", and pass.
fn check_no_blanks(node: &Node) -> Result<(), InputError> {
    for entry in node.entries().unwrap_or_default() {
        if entry.value.is_blank() {
            let error = entry.key.error(format!("`{}` has no value", entry.name()));
            return Err(error.hint("indent the lines that belong to it, or write `null` for null or missing"));
        }
        check_no_blanks(&entry.value)?;
    }
    node.items().unwrap_or_default().iter().try_for_each(check_no_blanks)
}

fn cel(field: Field, named: bool, values: &Node) -> Result<Cel, InputError> {
    let source = field.text()?;
    // A captured value stands either in a string or a name, or alone as a literal.
    let cel = Cel::parse(&source.replace(STAND_IN, "0"))
        .or_else(|cause| Cel::parse(&source.replace(STAND_IN, "captured")).map_err(|_| cause))
        .map_err(|cause| field.wrap(cause))?;
    let (subject, other) = if named { ("object", "objects") } else { ("objects", "object") };
    if cel.uses(other) {
        let selector = if named { "names one object" } else { "is a collection" };
        return Err(field.error(format!("the selector {selector}, so `cel` sees `{subject}`, not `{other}`")));
    }
    // Only rows of `cases` differ in their names. Asking after any other name that does not exist is a slip.
    let tested = cel.given().iter().filter(|given| given.is_tested && given.variable == "case");
    let optional: Vec<_> = tested.map(|given| &given.name).collect();
    for given in cel.given().iter().filter(|given| given.variable != "case" || !optional.contains(&&given.name)) {
        let Some(name) = &given.name else { continue };
        let reference = Reference::to(&given.variable, name);
        // Any other name may have a captured part.
        if !field.node.is_pending() || source.contains(&reference.to_string()) {
            reference.find(values, field.location)?;
        }
    }
    Ok(if field.node.is_pending() { cel.untyped() } else { cel })
}
