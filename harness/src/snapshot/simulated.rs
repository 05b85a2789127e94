//! Format 1 was written where simulated Pods had no node or address, and claims no volume.

use serde_json::{Value, json};

use crate::api::Object;
use crate::workloads::{NODE, NODE_ADDRESS, VOLUME_PREFIX};

/// Takes from an object what simulation has given it since.
pub(super) fn undo(object: &mut Value) {
    let mut remove = Vec::new();
    match (object.api_version(), object.kind()) {
        ("v1", "Pod") => {
            remove.extend((object["spec"]["nodeName"] == NODE).then_some(("/spec", "nodeName")));
            if object["status"]["hostIP"] == NODE_ADDRESS {
                remove.extend(["podIP", "podIPs", "hostIP", "hostIPs"].map(|key| ("/status", key)));
            }
        }
        ("v1", "PersistentVolumeClaim")
            if object["spec"]["volumeName"].as_str().is_some_and(|name| name.starts_with(VOLUME_PREFIX)) =>
        {
            object["status"] = json!({"phase": "Pending"});
            remove.push(("/spec", "volumeName"));
            if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
                annotations.retain(|key, _| {
                    !key.starts_with("pv.kubernetes.io/") && !key.ends_with("kubernetes.io/storage-provisioner")
                });
                remove.extend(annotations.is_empty().then_some(("/metadata", "annotations")));
            }
        }
        _ => {}
    }
    for (parent, key) in remove {
        object.pointer_mut(parent).and_then(Value::as_object_mut).map(|map| map.remove(key));
    }
}
