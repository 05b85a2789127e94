//! What a check is about: objects of the cluster, or the controller's calls, log or metrics.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::actions::{pattern_of, text_pattern};
use super::{Calls, Selector, fields_of, keys};
use crate::matcher::{Pattern, TextPattern};
use crate::yaml::{Field, InputError, Record};

#[derive(Clone, Debug)]
pub(crate) enum Subject {
    Objects(Selector),
    Output(Output),
}

/// What the controller has sent or said.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub(crate) kind: OutputKind,
    /// The name of an earlier step.
    pub(crate) since: Option<String>,
    /// `None` for all of the target's controllers.
    pub(crate) of: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum OutputKind {
    Calls(Calls),
    Log(LogPattern),
    Metric { name: String, labels: BTreeMap<String, String> },
}

/// What a line of a log has.
#[derive(Clone, Debug)]
pub(crate) enum LogPattern {
    Text(TextPattern),
    /// With its source.
    Json(Pattern, Value),
}

impl Subject {
    pub(super) fn parse(field: Field) -> Result<Self, InputError> {
        Output::parse(field)?.map_or_else(|| Selector::parse(field).map(Self::Objects), |one| Ok(Self::Output(one)))
    }

    pub(crate) fn objects(&self) -> Option<&Selector> {
        if let Self::Objects(selector) = self { Some(selector) } else { None }
    }

    pub(crate) fn output(&self) -> Option<&Output> {
        if let Self::Output(output) = self { Some(output) } else { None }
    }

    pub(crate) fn is_single(&self) -> bool {
        match self {
            Self::Objects(selector) => selector.is_single(),
            Self::Output(output) => output.is_single(),
        }
    }
}

impl Output {
    /// `None` for a selector of objects.
    pub(super) fn parse(field: Field) -> Result<Option<Self>, InputError> {
        let has = |key| field.node.get(key).is_some();
        let of = |record: Record| record.optional("of", Field::text);
        let (record, kind, of) = if has("calls") {
            let record = field.record(keys::PAST_CALLS)?;
            (record, OutputKind::Calls(Calls::of_record(record)?), None)
        } else if has("log") {
            let record = field.record(keys::LOG)?;
            (record, OutputKind::Log(LogPattern::parse(record.required("log")?)?), of(record)?)
        } else if has("metric") {
            let record = field.record(keys::METRIC)?;
            let labels = record.optional("labels", |labels| labels.by_name(Field::any_text))?.unwrap_or_default();
            (record, OutputKind::Metric { name: metric_name(record.required("metric")?)?, labels }, of(record)?)
        } else {
            return Ok(None);
        };
        Ok(Some(Self { kind, since: record.optional("since", Field::text)?, of }))
    }

    pub(crate) fn is_single(&self) -> bool {
        matches!(self.kind, OutputKind::Metric { .. })
    }

    pub(crate) fn calls(&self) -> Option<&Calls> {
        if let OutputKind::Calls(calls) = &self.kind { Some(calls) } else { None }
    }
}

fn metric_name(field: Field) -> Result<String, InputError> {
    let name = field.text()?;
    if field.node.is_pending() || name.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c)) {
        return Ok(name);
    }
    Err(field.expected("a metric's name").hint("its labels go under `labels`"))
}

impl LogPattern {
    pub(crate) fn parse(field: Field) -> Result<Self, InputError> {
        match field.node.entries() {
            Some(entries) if entries.iter().all(|entry| !entry.name().starts_with('$')) => {
                Ok(Self::Json(pattern_of(field)?, field.node.to_json()))
            }
            None if field.node.as_str().is_some_and(|text| text.contains('\n')) => {
                Err(field.error("a log is searched line by line, so no line can have this text"))
            }
            _ => text_pattern(field).map(Self::Text),
        }
    }

    pub(crate) fn matches(&self, line: &str) -> bool {
        match self {
            Self::Text(text) => text.matches(line),
            Self::Json(pattern, _) => fields_of(line).is_some_and(|fields| pattern.mismatches(&fields).is_empty()),
        }
    }
}

impl fmt::Display for LogPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Json(_, source) => source.fmt(f),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            OutputKind::Calls(calls) => calls.fmt(f)?,
            OutputKind::Log(pattern) => write!(f, "log lines with {pattern}")?,
            OutputKind::Metric { name, labels } => {
                write!(f, "the metric {name}")?;
                labels.iter().try_for_each(|(label, value)| write!(f, " {label}={value}"))?;
            }
        }
        self.of.iter().try_for_each(|controller| write!(f, " of {controller}"))?;
        self.since.iter().try_for_each(|step| write!(f, " since `{step}`"))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Objects(selector) => selector.fmt(f),
            Self::Output(output) => output.fmt(f),
        }
    }
}
