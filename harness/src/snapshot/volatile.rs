//! Removes from one object what the server or the clock decides.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde_json::{Map, Value, json};

use super::times::{TIMESTAMP, Times};
use super::{Format, issued, simulated};
use crate::matcher::is_secret;

/// Set to `true` on an owner reference whose owner does not exist.
pub(super) const MISSING_OWNER: &str = "missing";

const ALLOCATED: &str = "<allocated>";
const TOKEN_VOLUME: &str = "kube-api-access-";
const BOOKKEEPING: [&str; 7] = [
    "uid",
    "resourceVersion",
    "generation",
    "managedFields",
    "creationTimestamp",
    "selfLink",
    "deletionGracePeriodSeconds",
];

static RFC_3339: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})")
        .expect("a valid expression")
});

/// What is known of the run.
pub(super) struct Circumstances<'a> {
    pub(super) format: Format,
    pub(super) live_owners: &'a HashSet<String>,
    pub(super) now: Timestamp,
    pub(super) time_ahead: Duration,
    pub(super) given_times: &'a BTreeSet<Timestamp>,
}

/// A Secret comes out decoded, so that names inside its values are normalised before they are digested.
pub(super) fn without_volatile(original: &Value, run: &Circumstances) -> Value {
    let (mut object, format) = (original.clone(), run.format);
    let created = original["metadata"]["creationTimestamp"].as_str().and_then(|text| text.parse().ok());
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        clean_metadata(metadata, run.live_owners);
    }
    let stamped = created.filter(|_| format == Format::One).and_then(|created| times_of_run(created, run.time_ahead));
    clean_embedded_metadata(&mut object, stamped.as_ref());
    let mut is_report = false;
    match (original["apiVersion"].as_str().unwrap_or_default(), original["kind"].as_str().unwrap_or_default()) {
        ("v1", "Service") => clean_service(&mut object, &original["metadata"]["managedFields"]),
        ("v1", "Pod") => clean_pod(&mut object),
        ("v1" | "events.k8s.io/v1", "Event") | ("coordination.k8s.io/v1", "Lease") => is_report = true,
        _ if is_secret(original) => decode_secret(&mut object),
        _ => {}
    }
    if format == Format::One {
        simulated::undo(&mut object);
    } else {
        clean_token_secret(&mut object);
        clean_endpoints(&mut object);
        clean_schedule(&mut object);
    }
    let end = run.now.checked_add(run.time_ahead).unwrap_or(run.now);
    let times = Times { start: created.unwrap_or(run.now), end, given: run.given_times };
    for (field, value) in object.as_object_mut().into_iter().flatten() {
        let reports = is_report || field == "status";
        replace_texts(field, value, &|key, text| match format {
            Format::One if reports => RFC_3339.replace_all(text, TIMESTAMP).into_owned(),
            Format::One => text.to_owned(),
            Format::Two => times.replace(&issued::replace(key, text), reports),
        });
    }
    if let Some(status) = object.get_mut("status") {
        clean_status(status, original["metadata"].get("generation"), format);
    }
    object
}

fn replace_texts(key: &str, value: &mut Value, replace: &impl Fn(&str, &str) -> String) {
    match value {
        Value::String(text) => *text = replace(key, text),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_texts(key, item, replace)),
        Value::Object(map) => map.iter_mut().for_each(|(key, value)| replace_texts(key, value, replace)),
        _ => {}
    }
}

fn items(value: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    value.and_then(Value::as_array_mut).into_iter().flatten()
}

fn remove_key(value: &mut Value, key: &str) {
    value.as_object_mut().and_then(|map| map.remove(key));
}

fn clean_metadata(metadata: &mut Map<String, Value>, live_owners: &HashSet<String>) {
    metadata.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()));
    if let Some(deletion) = metadata.get_mut("deletionTimestamp").filter(|time| !time.is_null()) {
        *deletion = "<terminating>".into();
    }
    if let Some(Value::Array(finalizers)) = metadata.get_mut("finalizers") {
        finalizers.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    }
    for owner in items(metadata.get_mut("ownerReferences")).filter_map(Value::as_object_mut) {
        if !owner.remove("uid").as_ref().and_then(Value::as_str).is_some_and(|uid| live_owners.contains(uid)) {
            owner.insert(MISSING_OWNER.to_owned(), true.into());
        }
    }
}

/// For the object's own metadata and that of any template in it.
fn clean_embedded_metadata(value: &mut Value, run: Option<&RangeInclusive<Timestamp>>) {
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        // Servers before 1.34 write `creationTimestamp: null` into templates.
        metadata.retain(|key, value| key != "creationTimestamp" || !value.is_null());
        let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
        for annotation in annotations.into_iter().flat_map(Map::values_mut) {
            if annotation
                .as_str()
                .and_then(|text| text.parse().ok())
                .zip(run)
                .is_some_and(|(time, run)| run.contains(&time))
            {
                *annotation = TIMESTAMP.into();
            }
        }
    }
    match value {
        Value::Object(map) => map.values_mut().for_each(|value| clean_embedded_metadata(value, run)),
        Value::Array(items) => items.iter_mut().for_each(|value| clean_embedded_metadata(value, run)),
        _ => {}
    }
}

/// In format 1, tells a time that a controller stamped from a date that a fixture spells out.
fn times_of_run(created: Timestamp, time_ahead: Duration) -> Option<RangeInclusive<Timestamp>> {
    let hour = SignedDuration::from_hours(1);
    Some(created.checked_sub(hour).ok()?..=created.checked_add(hour).ok()?.checked_add(time_ahead).ok()?)
}

fn observed_generation(observed: &Value, generation: &Value, format: Format) -> Value {
    match (format, observed.as_i64().zip(generation.as_i64())) {
        _ if observed == generation => "<current>".into(),
        (Format::Two, Some((observed, generation))) if observed > generation => "<ahead>".into(),
        (Format::Two, Some((..=0, _)) | None) => observed.clone(),
        _ => "<stale>".into(),
    }
}

fn clean_status(value: &mut Value, generation: Option<&Value>, format: Format) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| clean_status(item, generation, format)),
        Value::Object(map) => {
            map.values_mut().for_each(|value| clean_status(value, generation, format));
            if let Some((observed, generation)) = map.get_mut("observedGeneration").zip(generation) {
                *observed = observed_generation(observed, generation, format);
            }
            if let Some(Value::Array(conditions)) = map.get_mut("conditions") {
                conditions.sort_by(|a, b| a["type"].as_str().cmp(&b["type"].as_str()));
                for condition in conditions.iter_mut().filter_map(Value::as_object_mut) {
                    condition.retain(|_, value| !value.is_null() && value != TIMESTAMP);
                }
            }
        }
        _ => {}
    }
}

fn clean_service(service: &mut Value, managed_fields: &Value) {
    // The server allocates after it has recorded who set what, so only a port that someone chose has a manager.
    let managers = || managed_fields.as_array().into_iter().flatten().map(|entry| &entry["fieldsV1"]["f:spec"]);
    let Some(spec) = service.get_mut("spec") else { return };
    let allocated = |value: &mut Value| {
        if value != "None" && value != "" {
            *value = ALLOCATED.into();
        }
    };
    spec.get_mut("clusterIP").into_iter().for_each(allocated);
    items(spec.get_mut("clusterIPs")).for_each(allocated);
    if !managers().any(|fields| fields.get("f:healthCheckNodePort").is_some()) {
        spec.get_mut("healthCheckNodePort").into_iter().for_each(allocated);
    }
    for port in items(spec.get_mut("ports")) {
        let key = format!("k:{}", json!({"port": port["port"], "protocol": port["protocol"]}));
        if !managers().any(|fields| fields["f:ports"][&key].get("f:nodePort").is_some()) {
            port.get_mut("nodePort").into_iter().for_each(allocated);
        }
    }
}

fn clean_pod(pod: &mut Value) {
    // Admission adds this randomly named volume.
    fn remove_token_volume(holder: &mut Value, list: &str) {
        if let Some(Value::Array(entries)) = holder.get_mut(list) {
            entries.retain(|entry| !entry["name"].as_str().is_some_and(|name| name.starts_with(TOKEN_VOLUME)));
            if entries.is_empty() {
                remove_key(holder, list);
            }
        }
    }
    if let Some(spec) = pod.get_mut("spec") {
        remove_token_volume(spec, "volumes");
        for list in ["containers", "initContainers", "ephemeralContainers"] {
            items(spec.get_mut(list)).for_each(|container| remove_token_volume(container, "volumeMounts"));
        }
    }
    // Only some Kubernetes versions have these.
    if let Some(status) = pod.get_mut("status") {
        remove_key(status, "observedGeneration");
        items(status.get_mut("conditions")).for_each(|condition| remove_key(condition, "observedGeneration"));
    }
}

/// Their controllers list Pods in no fixed order.
fn clean_endpoints(object: &mut Value) {
    let sort = |list: Option<&mut Value>| {
        let name = |entry: &Value| entry["targetRef"]["name"].as_str().map(str::to_owned);
        list.and_then(Value::as_array_mut).into_iter().for_each(|entries| entries.sort_by_cached_key(name));
    };
    match object["kind"].as_str() {
        Some("EndpointSlice") => sort(object.get_mut("endpoints")),
        Some("Endpoints") => items(object.get_mut("subsets")).for_each(|subset| sort(subset.get_mut("addresses"))),
        _ => return,
    }
    // It is there only if the last change had a cause that the controller noticed.
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.remove("endpoints.kubernetes.io/last-change-trigger-time");
        if annotations.is_empty() {
            remove_key(&mut object["metadata"], "annotations");
        }
    }
}

/// How long ago a CronJob was last due depends on the time of day.
fn clean_schedule(object: &mut Value) {
    let pointer = match object["kind"].as_str() {
        Some("CronJob") => "/status/lastScheduleTime",
        _ => "/metadata/annotations/batch.kubernetes.io~1cronjob-scheduled-timestamp",
    };
    object.pointer_mut(pointer).into_iter().for_each(|time| *time = TIMESTAMP.into());
}

/// The token itself is recognised wherever it is.
fn clean_token_secret(object: &mut Value) {
    if is_secret(object) && object["type"] == "kubernetes.io/service-account-token" {
        object.pointer_mut("/data/ca.crt").into_iter().for_each(|authority| *authority = "<cluster CA>".into());
        let last_used = object.pointer_mut("/metadata/labels/kubernetes.io~1legacy-token-last-used");
        last_used.into_iter().for_each(|date| *date = TIMESTAMP.into());
    }
}

fn decode_secret(secret: &mut Value) {
    for value in secret.get_mut("data").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        let Value::String(encoded) = value else { continue };
        let text = BASE64_STANDARD.decode(&*encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        *encoded = text.unwrap_or_else(|| format!("\0binary {encoded}"));
    }
}
