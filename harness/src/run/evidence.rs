//! Gathers what explains a failure: the controller's requests, its Events and its log.

use std::collections::BTreeMap;

use serde_json::Value;

use super::reader::Reader;
use super::result::SettledBy;
use super::{Activity, TestResult};
use crate::api::{Call, Object};
use crate::ledger::{CALL, Entry};
use crate::matcher::redacted;

const LOG_LINES: usize = 20;
/// How far back to look for lines that are not about other scenarios.
const LOG_LINES_SEARCHED: usize = 2000;

pub(super) struct Evidence {
    timeline: Vec<Activity>,
    events: Vec<String>,
    log: String,
    objects: Vec<Value>,
    calls: Vec<Value>,
    service_logs: BTreeMap<String, String>,
}

impl Evidence {
    pub(super) async fn gather(reader: &Reader) -> Self {
        let rest = Self::without_output(reader);
        Self { log: log(reader), events: events(reader).await, ..rest }
    }

    pub(super) fn without_output(reader: &Reader) -> Self {
        let timeline = reader.scope.timeline().into_iter().map(|entry| activity(reader, entry)).collect();
        let objects = reader.scope.objects().values().map(|object| redacted(object)).collect();
        let (calls, service_logs) = (reader.scope.calls(), reader.rig.services.log_tails(LOG_LINES));
        Self { timeline, objects, calls, service_logs, log: String::new(), events: Vec::new() }
    }
}

/// Adds the evidence to the result, and takes every Secret value out of it.
pub(super) fn finish(reader: &Reader, result: &mut TestResult, evidence: Option<Evidence>) {
    result.namespace = Some(reader.namespaces.own());
    result.window_reason = reader.rig.ledger.lacks_evidence().map(|why| why.to_string());
    result.settled_by = Some(if result.window_reason.is_some() { SettledBy::Window } else { SettledBy::Evidence });
    if let Some(Evidence { timeline, events, log, objects, calls, service_logs }) = evidence {
        (result.calls, result.service_logs) = (calls, service_logs);
        (result.timeline, result.events, result.log, result.objects) = (timeline, events, log, objects);
    }
    let failure = result.failure.iter_mut().flat_map(|failure| failure.texts());
    let titles = result.steps.iter_mut().map(|step| &mut step.title);
    let mut in_objects = Vec::new();
    result.objects.iter_mut().for_each(|object| payload_texts(object, &mut in_objects));
    let calls = result
        .timeline
        .iter_mut()
        .filter_map(|one| if one.verb == CALL { Some(&mut one.name) } else { one.command.as_mut() });
    let logs = result.service_logs.values_mut().chain([&mut result.log]);
    reader
        .rig
        .ledger
        .hide_secrets(failure.chain(titles).chain(&mut result.events).chain(logs).chain(calls).chain(in_objects));
}

fn activity(reader: &Reader, Entry { at, step, request, status, fault, changed, command, .. }: Entry) -> Activity {
    Activity {
        at: at.as_secs_f64(),
        step,
        write: request.is_write(),
        conditional: request.conditional,
        verb: request.verb.to_owned(),
        namespace: reader.namespaces.aliases.get(&request.key.namespace).cloned().unwrap_or(request.key.namespace),
        resource: request.key.resource,
        name: request.key.name,
        subresource: request.subresource,
        status,
        changed,
        command,
        fault: fault.map(str::to_owned),
    }
}

fn log(reader: &Reader) -> String {
    let is_own = |line: &&str| reader.namespaces.may_be_meant(line, &reader.rig.prefix);
    let cut = |log: String| {
        let lines: Vec<_> = log.lines().filter(is_own).map(|line| format!("{line:.2000}")).collect();
        lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
    };
    reader.rig.controllers().map(|controllers| controllers.log_tail(LOG_LINES_SEARCHED, cut)).unwrap_or_default()
}

async fn events(reader: &Reader) -> Vec<String> {
    let mut events = Vec::new();
    for namespace in reader.namespaces.aliases.keys() {
        // Without the server there are none to show, and the failure says so.
        let list =
            reader.api().call(Call::get(format!("/api/v1/namespaces/{namespace}/events"))).await.unwrap_or_default();
        events.extend_from_slice(list["items"].items());
    }
    events.retain(|event| event.revision() > reader.opened);
    events.sort_by_key(Object::revision);
    let describe = |event: &Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let about = &event["involvedObject"];
        format!(
            "{} {} {}/{}: {}",
            text(&event["type"]),
            text(&event["reason"]),
            about.kind(),
            text(&about["name"]),
            text(&event["message"])
        )
    };
    events.iter().map(describe).collect()
}

/// Every string of an object but those that say which object it is.
pub(super) fn payload_texts<'a>(value: &'a mut Value, texts: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| payload_texts(item, texts)),
        Value::Object(map) => {
            let fields =
                map.iter_mut().filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind" | "name" | "namespace"));
            fields.for_each(|(_, field)| payload_texts(field, texts));
        }
        _ => {}
    }
}
