//! Tells from owner references whether the garbage collector, which the tap cannot see, still has work.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::api::{Key, Object};

/// An object that the collector is bound to change.
pub(super) fn pending<'a>(objects: &'a BTreeMap<Key, Arc<Value>>, deleted: &HashSet<String>) -> Option<&'a Key> {
    let held_by = |object: &Value, finalizer| object.is_terminating() && object.finalizers().any(|f| f == finalizer);
    let going: HashSet<&str> = objects.values().filter(|o| held_by(o, "foregroundDeletion")).map(|o| o.uid()).collect();
    let blocked: HashSet<&str> = (objects.values().flat_map(|object| object.owners()))
        .filter(|owner| owner["blockOwnerDeletion"] == true)
        .filter_map(|owner| owner["uid"].as_str())
        .collect();
    let is_pending = |object: &Value| {
        let bereft = object.owner_uids().any(|uid| deleted.contains(uid) || going.contains(uid));
        (bereft && !object.is_terminating())
            || held_by(object, "orphan")
            || (going.contains(object.uid()) && !blocked.contains(object.uid()))
    };
    objects.iter().find(|(_, object)| is_pending(object)).map(|(key, _)| key)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn first_pending(metadata: Value, deleted: &[&str]) -> Option<String> {
        let objects = metadata.items().iter().map(|metadata| json!({"metadata": metadata}));
        let objects = objects.map(|object| (Key::of("things", &object), Arc::new(object))).collect();
        pending(&objects, &deleted.iter().map(|uid| (*uid).to_owned()).collect()).map(|key| key.name.clone())
    }

    #[test]
    fn a_dependant_is_pending_once_its_owner_is_gone() {
        let child = json!([{"name": "child", "ownerReferences": [{"uid": "1"}]}]);
        assert_eq!(first_pending(child.clone(), &[]), None);
        assert_eq!(first_pending(child, &["1"]).as_deref(), Some("child"));
    }

    #[test]
    fn a_foreground_deletion_that_a_finalizer_blocks_is_at_rest() {
        let owner =
            json!({"name": "owner", "uid": "1", "deletionTimestamp": "t", "finalizers": ["foregroundDeletion"]});
        let child = json!({"name": "child", "deletionTimestamp": "t", "finalizers": ["x"],
            "ownerReferences": [{"uid": "1", "blockOwnerDeletion": true}]});
        assert_eq!(first_pending(json!([owner, child]), &[]), None);
        assert_eq!(first_pending(json!([owner]), &[]).as_deref(), Some("owner"));
    }
}
