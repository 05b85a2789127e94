//! `snapshot` and `unchanged`.

use regex::Regex;

use super::Parsed;
use crate::matcher::{FieldPath, RegexError};
use crate::scenario::{Action, Selector, Snapshot, Subject, Unchanged, keys, names, selector};
use crate::snapshot::Fields;
use crate::yaml::{Field, InputError, Location, Record};

pub(super) fn parse(step: Record) -> Parsed {
    let main = step.required("snapshot")?;
    let name = main.text()?;
    if main.node.is_pending() {
        return Err(main.error("a snapshot's name cannot use a captured value"));
    }
    names::check_file_name("snapshot", &name, main.location)?;
    let generated = step.optional("generated", Field::one_or_more)?.unwrap_or_default();
    let snapshot = Snapshot {
        name: name.clone(),
        of: step.required("of")?.one_or_more()?.into_iter().map(subject).collect::<Result<_, _>>()?,
        fields: fields(step)?,
        view: step.optional("view", view)?.unwrap_or_default(),
        generated: generated.into_iter().map(|field| field.parsed(suffix)).collect::<Result<_, _>>()?,
        any_order: step.optional("anyOrder", Field::boolean)?.unwrap_or_default(),
    };
    Ok((Action::Snapshot(snapshot), name))
}

pub(super) fn unchanged(step: Record) -> Parsed {
    let (main, since, mut optional) = (step.required("unchanged")?, step.required("since")?.text()?, Vec::new());
    let selectors = if main.node.as_str() == Some("*") { Vec::new() } else { main.one_or_more()? };
    let of = selectors.into_iter().map(|one| Selector::parse(one).map(Subject::Objects)).collect::<Result<_, _>>()?;
    let mut under = |key| step.get(key).map_or(Ok(Vec::new()), |field| paths(field, &mut optional));
    let fields = Fields { keep: under("keep")?, drop: under("drop")?, mask: Vec::new(), optional };
    Ok((Action::Unchanged(Unchanged { of, since: since.clone(), fields }), format!("since {since}")))
}

fn subject(field: Field) -> Result<Subject, InputError> {
    let subject = Subject::parse(field)?;
    if subject.output().is_some_and(|output| output.calls().is_none()) {
        return Err(field.error("a snapshot records objects and calls; check a log or a metric with `expect`"));
    }
    Ok(subject)
}

fn fields(record: Record) -> Result<Fields, InputError> {
    let mut optional = Vec::new();
    let mut under = |key| record.get(key).map_or(Ok(Vec::new()), |field| paths(field, &mut optional));
    Ok(Fields { keep: under("keep")?, drop: under("drop")?, mask: under("mask")?, optional })
}

/// One that ends in `?` is also put among the `optional`.
fn paths(field: Field, optional: &mut Vec<FieldPath>) -> Result<Vec<FieldPath>, InputError> {
    let mut parse = |text: &str| match text.strip_suffix('?') {
        Some(path) => FieldPath::parse(path).inspect(|path| optional.push(path.clone())),
        None => FieldPath::parse(text),
    };
    field.one_or_more()?.into_iter().map(|path| path.parsed(&mut parse)).collect()
}

fn view(field: Field) -> Result<Vec<(String, Fields, Location)>, InputError> {
    let of_kind = |kind: Field| {
        let fields = match kind.node.items() {
            Some(_) => {
                let mut optional = Vec::new();
                Fields { keep: paths(kind, &mut optional)?, optional, ..Fields::default() }
            }
            None => fields(kind.record(keys::FIELDS)?)?,
        };
        Ok((selector::checked_kind(kind.name, kind)?, fields, kind.location.clone()))
    };
    field.non_empty(field.named()?)?.into_iter().map(of_kind).collect()
}

#[derive(Debug, thiserror::Error)]
enum SuffixError {
    #[error(transparent)]
    Regex(#[from] RegexError),
    #[error("`{0}` matches an empty suffix, and so every name")]
    MatchesEmpty(String),
}

fn suffix(source: &str) -> Result<Regex, SuffixError> {
    // Alone first, so that a stray parenthesis cannot pair with the anchor's.
    let regex = Regex::new(source).and_then(|_| Regex::new(&format!("(?:{source})$")));
    let regex = regex.map_err(|error| RegexError::new(source, error))?;
    if regex.is_match("") { Err(SuffixError::MatchesEmpty(source.to_owned())) } else { Ok(regex) }
}
