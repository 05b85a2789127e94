//! Tells, without a request, whether a server-side apply would change anything.
//!
//! Comparing values is not enough: a field that is no longer wanted looks just like someone else's. The server's
//! record of what the operator applied tells them apart.

use serde_json::{Map, Value};

use super::{FIELD_MANAGER, Object};
use crate::error::Result;

/// Whether the operator owns exactly the fields of `wanted` in `live`, with those values.
pub(super) fn is_applied(wanted: &Object, live: &Object) -> Result<bool> {
    let mut wanted = serde_json::to_value(wanted)?;
    if let Some(metadata) = wanted["metadata"].as_object_mut() {
        // An object's identity belongs to no manager.
        metadata.retain(|key, _| key != "name" && key != "namespace");
    }
    Ok(agrees(owned_fields(live), &wanted, &serde_json::to_value(live)?))
}

/// The same for one top-level field.
pub(crate) fn is_applied_at(field: &str, wanted: &Value, live: &Object) -> bool {
    owned_fields(live).get(format!("f:{field}")).is_some_and(|owned| agrees(owned, wanted, &live.data[field]))
}

fn owned_fields(live: &Object) -> &Value {
    let mut entries = live.metadata.managed_fields.iter().flatten();
    let applied = entries.find(|entry| {
        entry.manager.as_deref() == Some(FIELD_MANAGER)
            && entry.operation.as_deref() == Some("Apply")
            && entry.subresource.is_none()
    });
    applied.and_then(|entry| entry.fields_v1.as_ref()).map_or(&Value::Null, |fields| &fields.0)
}

fn agrees(owned: &Value, wanted: &Value, live: &Value) -> bool {
    let Some(owned) = owned.as_object() else { return false };
    let parts: Vec<_> = owned.iter().filter(|(step, _)| *step != ".").collect();
    let wanted_parts = match wanted {
        _ if parts.is_empty() => return wanted == live,
        Value::Object(fields) => fields.len(),
        Value::Array(items) => items.len(),
        _ => return false,
    };
    parts.len() == wanted_parts
        && parts.into_iter().all(|(step, owned)| match (follow(step, wanted), follow(step, live)) {
            (Some(wanted), Some(live)) => agrees(owned, wanted, live),
            _ => false,
        })
}

/// Follows one step of a `fieldsV1` path: a field, a map list's item, or a set's value.
fn follow<'a>(step: &str, value: &'a Value) -> Option<&'a Value> {
    match step.split_once(':')? {
        ("f", field) => value.get(field),
        ("k", keys) => {
            let keys: Map<String, Value> = serde_json::from_str(keys).ok()?;
            value.as_array()?.iter().find(|item| keys.iter().all(|(key, wanted)| item[key] == *wanted))
        }
        ("v", member) => {
            let member: Value = serde_json::from_str(member).ok()?;
            value.as_array()?.iter().find(|item| **item == member)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case::unchanged(json!({}), true)]
    #[case::changed_value(json!({"labels": {"a": "2"}}), false)]
    #[case::dropped_key(json!({"labels": {"b": null}}), false)]
    #[case::key_that_only_another_manager_holds(json!({"labels": {"foreign": "x"}}), false)]
    #[case::changed_item(json!({"ports": [{"port": 80, "name": "web"}]}), false)]
    #[case::dropped_item(json!({"ports": []}), false)]
    #[case::other_set_member(json!({"finalizers": ["theirs"]}), false)]
    #[case::shorter_atomic_list(json!({"args": ["a"]}), false)]
    fn an_apply_is_skipped_only_if_it_would_change_nothing(#[case] edit: Value, #[case] skipped: bool) {
        let owned = json!({
            "f:labels": {"f:a": {}, "f:b": {}},
            "f:ports": {r#"k:{"port":80}"#: {".": {}, "f:port": {}, "f:name": {}}},
            "f:finalizers": {r#"v:"ours""#: {}},
            "f:args": {},
        });
        let live = json!({
            "labels": {"a": "1", "b": "1", "foreign": "x"},
            "ports": [{"port": 443}, {"port": 80, "name": "http", "protocol": "TCP"}],
            "finalizers": ["theirs", "ours"],
            "args": ["a", "b"],
        });
        let mut wanted = json!({
            "labels": {"a": "1", "b": "1"},
            "ports": [{"port": 80, "name": "http"}],
            "finalizers": ["ours"],
            "args": ["a", "b"],
        });
        json_patch::merge(&mut wanted, &edit);
        assert_eq!(agrees(&owned, &wanted, &live), skipped);
    }
}
