//! Reads the controller's calls, log lines and metrics as objects that a check can judge.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use super::Failure;
use super::reader::Reader;
use crate::controller::{Controllers, LogMark};
use crate::ledger::call_title;
use crate::matcher::{Schema, number, suggestion};
use crate::probe::{Series, series_of};
use crate::scenario::{BODY_TEXT, Calls, LogPattern, Output, OutputKind, POD_EXEC, POD_LOG, fields_of};

const LONGEST_NAME: usize = 120;
/// Longer names of metrics do not differ by one letter unless one is misspelt.
const SHORT_NAME: usize = 8;
/// A logger that has such a field writes it in every line.
const OF_EVERY_LINE: [&str; 4] = ["level", "severity", "msg", "message"];

/// How far the controller's output had come at some moment.
#[derive(Default)]
pub(super) struct Moment {
    calls: usize,
    pub(super) log: LogMark,
    /// By the controller's place in the target.
    metrics: HashMap<usize, Scrape>,
}

struct Scrape {
    process: usize,
    text: String,
}

impl Moment {
    pub(super) fn at(log: LogMark) -> Self {
        Self { log, ..Self::default() }
    }

    /// `outputs` are those that will be read from here on.
    pub(super) async fn now(reader: &Reader, outputs: &[&Output]) -> Result<Self, Failure> {
        let log = reader.rig.controllers().map(Controllers::log_end).unwrap_or_default();
        let mut moment = Self { calls: reader.scope.calls().len(), ..Self::at(log) };
        for output in outputs.iter().filter(|output| output.is_single()) {
            moment.metrics.extend(scrape(reader, output).await?);
        }
        Ok(moment)
    }
}

async fn scrape(reader: &Reader, output: &Output) -> Result<HashMap<usize, Scrape>, Failure> {
    let mut scrapes = HashMap::new();
    let controllers = reader.rig.controllers().into_iter().flat_map(Controllers::iter).enumerate();
    for (place, controller) in Vec::from_iter(controllers.filter(|(_, one)| one.is_named(output.of.as_deref()))) {
        if let Some((process, text)) = controller.metrics().await {
            scrapes.insert(place, Scrape { process, text: text.map_err(Failure::step)? });
        }
    }
    Ok(scrapes)
}

pub(super) async fn read(reader: &Reader, output: &Output) -> Result<Vec<Value>, Failure> {
    let since = output.since.as_ref().and_then(|step| reader.named_moments.get(step));
    match &output.kind {
        OutputKind::Calls(calls) => {
            Ok(select_calls(calls, &reader.scope.calls()[since.map_or(0, |since| since.calls)..]))
        }
        OutputKind::Log(pattern) => {
            let lines = log_since(reader, output, &since.unwrap_or(&reader.start).log)?;
            Ok(lines.iter().filter(|line| pattern.matches(line)).map(|line| line_object(line)).collect())
        }
        OutputKind::Metric { name, labels } => {
            let now = scrape(reader, output).await?;
            let sum = |scrapes: &HashMap<usize, Scrape>| sum(scrapes.values().map(|one| &*one.text), name, labels);
            let mut value = sum(&now)?;
            if let Some(Moment { metrics: before, .. }) = since {
                if now.iter().any(|(place, one)| before.get(place).is_none_or(|other| other.process != one.process)) {
                    return Err(Failure::step(format!("{output} is not known: the controller has been started again")));
                }
                let same = before.iter().filter(|(place, _)| now.contains_key(place)).map(|(_, one)| &*one.text);
                let earlier = self::sum(same, name, labels)?;
                value = value.or(earlier.and(Some(0.0))).map(|value| value - earlier.unwrap_or(0.0));
            }
            let object = |value| json!({"kind": "Metric", "metadata": {"name": name}, "value": number(value)});
            Ok(value.map(object).into_iter().collect())
        }
    }
}

fn log_since(reader: &Reader, output: &Output, mark: &LogMark) -> Result<Vec<String>, Failure> {
    let lines = reader.rig.controllers().map_or(Ok(Vec::new()), |all| all.log_since(mark, output.of.as_deref()));
    lines.map_err(|error| Failure::step(format!("the controller's log cannot be read: {error}")))
}

/// Fails if the controller could never have had this output, so that its absence shows nothing.
pub(super) fn check_possible(reader: &Reader, output: &Output) -> Result<(), Failure> {
    let OutputKind::Log(pattern) = &output.kind else { return Ok(()) };
    let lines = log_since(reader, output, &LogMark::default())?;
    let why = match pattern {
        _ if lines.is_empty() => "the controller has never written to its standard output or error",
        LogPattern::Json(..) if !lines.iter().any(|line| fields_of(line).is_some()) => {
            "no line of the controller's log is JSON; look for a text, or make it log JSON"
        }
        LogPattern::Json(_, source) => {
            let known: BTreeSet<_> = (lines.iter().filter_map(|line| fields_of(line)))
                .flat_map(|fields| Vec::from_iter(fields.as_object().into_iter().flat_map(|map| map.keys().cloned())))
                .collect();
            let mut keys = source.as_object().into_iter().flat_map(|map| map.keys());
            let Some(why) = keys.find_map(|key| impossible_field(key, &known)) else { return Ok(()) };
            &why.clone()
        }
        LogPattern::Text(_) => return Ok(()),
    };
    Err(Failure::step(format!("this proves nothing, as {why}")))
}

/// Why no later line will have the field either, given those of the lines so far.
fn impossible_field(key: &str, known: &BTreeSet<String>) -> Option<String> {
    let near = known.iter().find(|one| key.len() > 3 && strsim::damerau_levenshtein(one, key) == 1);
    match near {
        _ if known.contains(key) => None,
        Some(near) => Some(format!("no line has the field `{key}`; did you mean `{near}`?")),
        None => OF_EVERY_LINE.contains(&key).then(|| format!("no line has the field `{key}`; look for a text instead")),
    }
}

fn select_calls(calls: &Calls, made: &[Value]) -> Vec<Value> {
    let object = |(call, number): (&Value, usize)| {
        let mut object = call.clone();
        object.as_object_mut().into_iter().for_each(|fields| drop(fields.remove(BODY_TEXT)));
        (object["kind"], object["metadata"]) =
            ("Call".into(), json!({"name": format!("#{number} {}", cut(&call_title(call)))}));
        object
    };
    made.iter().filter(|call| calls.include(call)).zip(1..).map(object).collect()
}

fn line_object(line: &str) -> Value {
    let mut object = json!({"kind": "Line", "metadata": {"name": cut(line)}, "text": line});
    fields_of(line).into_iter().for_each(|fields| object["json"] = fields);
    object
}

fn cut(text: &str) -> String {
    text.char_indices().nth(LONGEST_NAME).map_or(text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

/// `None` if no series has the labels. A label that none of the metric's series has is misspelt.
fn sum<'a>(
    texts: impl Iterator<Item = &'a str> + Clone,
    name: &'a str,
    labels: &BTreeMap<String, String>,
) -> Result<Option<f64>, Failure> {
    let all: Vec<Series> =
        texts.clone().flat_map(|text| series_of(text, name)).collect::<Result<_, _>>().map_err(Failure::step)?;
    // A number in a name, as in `_2xx_` and `_5xx_`, tells metrics apart on purpose.
    let letters = |name: &str| name.replace(|one: char| one.is_ascii_digit(), "");
    let is_near = |other: &&str| {
        matches!(other.strip_prefix(name), Some("_total" | "_count"))
            || (name.len() > SHORT_NAME && strsim::damerau_levenshtein(&letters(other), &letters(name)) == 1)
    };
    let served = texts.flat_map(str::lines).filter_map(|line| line.split(['{', ' ', '\t']).next());
    if let Some(near) = served.take_while(|_| all.is_empty()).find(is_near) {
        return Err(Failure::step(format!("there is no metric {name}; did you mean `{near}`?")));
    }
    let known = || all.iter().flat_map(|series| series.labels.keys().map(String::as_str));
    if let Some(label) = labels.keys().find(|label| !all.is_empty() && known().all(|other| other != *label)) {
        return Err(Failure::step(format!("the metric {name} has no label `{label}`{}", suggestion(label, known()))));
    }
    for (label, value) in labels {
        let values = || all.iter().filter_map(|series| series.labels.get(label));
        if let Some(near) = values().find(|one| one.eq_ignore_ascii_case(value) && values().all(|one| one != value)) {
            return Err(Failure::step(format!("the metric {name} has no {label}={value}; did you mean `{near}`?")));
        }
    }
    let has_labels = |series: &&Series| {
        labels.iter().all(|(label, value)| {
            let (seen, bound) =
                (series.labels.get(label).map_or("", String::as_str), |text: &str| text.parse::<f64>().ok());
            // Clients differ in how they write a bucket's bound.
            seen == value
                || (matches!(&**label, "le" | "quantile") && bound(seen).is_some() && bound(seen) == bound(value))
        })
    };
    Ok(all.iter().filter(has_labels).map(|series| series.value).reduce(|sum, value| sum + value))
}

/// The fields that a check can name.
pub(super) fn schema(output: &Output) -> Schema {
    let (text, any) = (json!({"type": "string"}), json!({"x-kubernetes-preserve-unknown-fields": true}));
    let (texts, integer) = (json!({"type": "object", "additionalProperties": text}), json!({"type": "integer"}));
    let (kind, properties) = match &output.kind {
        OutputKind::Log(_) => ("a log line", json!({"text": text, "json": any})),
        OutputKind::Metric { .. } => ("a metric", json!({"value": {"type": "number"}})),
        OutputKind::Calls(calls) if [POD_EXEC, POD_LOG].contains(&&*calls.to) => (
            "a call",
            json!({"calls": text, "namespace": text, "pod": text, "container": text, "command": text, "stdin": text, "status": integer}),
        ),
        OutputKind::Calls(_) => (
            "a call",
            json!({"calls": text, "method": text, "path": text, "query": texts, "headers": texts, "body": any, "status": integer}),
        ),
    };
    Schema::of(kind, json!({"type": "object", "properties": properties}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metric_is_read_in_each_form_and_a_near_miss_is_refused() {
        let text = "d_bucket{le=\"1.0\"}\t3 1700000000000\nd_count 3 1700000000000\nerrs_total 1\nhttp_2xx_total 1";
        let sum = |name, labels: &[(&str, &str)]| {
            let labels = labels.iter().map(|(a, b)| (a.to_string(), b.to_string())).collect();
            sum([text].into_iter(), name, &labels).map_err(|failure| failure.message)
        };
        assert_eq!(sum("d_bucket", &[("le", "1")]), Ok(Some(3.0)));
        assert_eq!(sum("d_count", &[]), Ok(Some(3.0)));
        assert_eq!(sum("d", &[]), Err("there is no metric d; did you mean `d_count`?".into()));
        assert_eq!(sum("errs", &[]), Err("there is no metric errs; did you mean `errs_total`?".into()));
        assert_eq!(sum("errs_totl", &[]), Err("there is no metric errs_totl; did you mean `errs_total`?".into()));
        assert_eq!(sum("others_total", &[]), Ok(None));
        assert_eq!(sum("http_5xx_total", &[]), Ok(None));
    }

    #[rstest::rstest]
    #[case("level", false)]
    #[case("error", false)]
    #[case("levl", true)]
    #[case("msg", true)]
    fn which_fields_no_line_can_have(#[case] key: &str, #[case] is_impossible: bool) {
        assert_eq!(impossible_field(key, &["level".to_owned(), "message".to_owned()].into()).is_some(), is_impossible);
    }

    #[rstest::rstest]
    #[case("", Ok(Some(7.0)))]
    #[case("result=error", Ok(Some(5.0)))]
    #[case("result=error kind=b", Ok(Some(4.0)))]
    #[case("result=other", Ok(None))]
    #[case("result=Error", Err("the metric total has no result=Error; did you mean `error`?"))]
    #[case("reslt=error", Err("the metric total has no label `reslt`; did you mean `result`?"))]
    fn a_metric_is_the_sum_of_its_series(#[case] labels: &str, #[case] expected: Result<Option<f64>, &str>) {
        let text =
            "total{result=\"error\"} 1\ntotal{result=\"ok\"} 2\ntotal{kind=\"b\",result=\"error\"} 4\ntotal_bytes 8";
        let labels =
            labels.split(' ').filter_map(|one| one.split_once('=')).map(|(a, b)| (a.into(), b.into())).collect();
        assert_eq!(
            sum([text].into_iter(), "total", &labels).map_err(|failure| failure.message),
            expected.map_err(str::to_owned)
        );
    }
}
