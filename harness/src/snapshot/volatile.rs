//! Removes from one object what the server or the clock decides.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde_json::{Map, Value, json};

use crate::matcher::is_secret;

/// Set to `true` on an owner reference whose owner does not exist.
pub(super) const MISSING_OWNER: &str = "missing";

const TIMESTAMP: &str = "<timestamp>";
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

/// A Secret comes out decoded, so that names inside its values are normalised before they are digested.
pub(super) fn without_volatile(original: &Value, live_owners: &HashSet<String>, time_ahead: Duration) -> Value {
    let mut object = original.clone();
    let created = original["metadata"]["creationTimestamp"].as_str().and_then(|text| text.parse().ok());
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        clean_metadata(metadata, live_owners);
    }
    clean_embedded_metadata(&mut object, created.and_then(|created| times_of_run(created, time_ahead)).as_ref());
    match (original["apiVersion"].as_str().unwrap_or_default(), original["kind"].as_str().unwrap_or_default()) {
        ("v1", "Service") => clean_service(&mut object, &original["metadata"]["managedFields"]),
        ("v1", "Pod") => clean_pod(&mut object),
        ("v1" | "events.k8s.io/v1", "Event") | ("coordination.k8s.io/v1", "Lease") => clean_status(&mut object, None),
        _ if is_secret(original) => decode_secret(&mut object),
        _ => {}
    }
    if let Some(status) = object.get_mut("status") {
        clean_status(status, original["metadata"].get("generation"));
    }
    object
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

/// Tells a time that a controller stamped from a date that a fixture spells out.
fn times_of_run(created: Timestamp, time_ahead: Duration) -> Option<RangeInclusive<Timestamp>> {
    let hour = SignedDuration::from_hours(1);
    Some(created.checked_sub(hour).ok()?..=created.checked_add(hour).ok()?.checked_add(time_ahead).ok()?)
}

fn clean_status(value: &mut Value, generation: Option<&Value>) {
    match value {
        Value::String(text) => *text = RFC_3339.replace_all(text, TIMESTAMP).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| clean_status(item, generation)),
        Value::Object(map) => {
            map.values_mut().for_each(|value| clean_status(value, generation));
            if let Some((observed, generation)) = map.get_mut("observedGeneration").zip(generation) {
                *observed = if observed == generation { "<current>" } else { "<stale>" }.into();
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

fn decode_secret(secret: &mut Value) {
    for value in secret.get_mut("data").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        let Value::String(encoded) = value else { continue };
        let text = BASE64_STANDARD.decode(&*encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        *encoded = text.unwrap_or_else(|| format!("\0binary {encoded}"));
    }
}
