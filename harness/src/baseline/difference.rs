//! Decides whether an object is as it was.

use std::fmt;

use serde_json::Value;

use crate::api::{Key, Object};
use crate::install::is_crd;
use crate::ledger::differ_beyond_times;

/// How the names of the control plane's own field managers begin.
const CONTROL_PLANE: [&str; 6] =
    ["kube-apiserver", "kube-controller-manager", "kubelet", "api-priority-and-fairness-", "k3s", "deploy@"];

#[derive(Debug)]
pub(crate) struct Difference {
    pub(crate) key: Key,
    pub(crate) before: Option<Value>,
    pub(crate) now: Option<Value>,
}

impl Difference {
    pub(crate) fn of(key: &Key, before: Option<Value>, now: Option<Value>) -> Option<Self> {
        let is_kept_up = before.as_ref().is_some_and(is_derived) && now.as_ref().is_none_or(is_derived);
        let is_same = is_kept_up || before.clone().map(content) == now.clone().map(content);
        (!is_same).then(|| Self { key: key.clone(), before, now })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.before, &self.now) {
            (None, _) => write!(f, "{} is still there", self.key),
            (_, None) => write!(f, "{} is missing", self.key),
            _ => write!(f, "{} is not as it was", self.key),
        }
    }
}

pub(super) fn is_change(before: &Value, after: &Value) -> bool {
    differ_beyond_times(&content(before.clone()), &content(after.clone()))
}

pub(crate) fn is_made_by_control_plane(object: &Value) -> bool {
    let managers = object["metadata"]["managedFields"].items();
    !managers.is_empty() && managers.iter().all(is_built_in)
}

/// One of Kubernetes' controllers keeps it as another object says. Endpoints follow their Service without naming it as owner.
fn is_derived(object: &Value) -> bool {
    is_made_by_control_plane(object) && (!object.owners().is_empty() || object.kind() == "Endpoints")
}

fn is_built_in(manager: &Value) -> bool {
    manager["manager"].as_str().is_some_and(|name| CONTROL_PLANE.iter().any(|start| name.starts_with(start)))
}

/// Whether an object that was not there before is more than what any cluster comes to have.
pub(super) fn is_left_over(object: &Value) -> bool {
    !object.is_namespace_default() && (!is_made_by_control_plane(object) || !object.owners().is_empty())
}

/// An object without what differs when it has been put back, or what the control plane keeps up.
fn content(mut object: Value) -> Value {
    let has_controller = matches!(object.group(), "apps" | "batch" | "policy")
        || object.kind() == "ResourceQuota"
        || (object.kind() == "Node" && object.name() != crate::workloads::NODE);
    // Where that controller does not run, an operator or a program may write the status.
    let mut reporters = object["metadata"]["managedFields"].items().iter().filter(|one| one["subresource"] == "status");
    let reports_on_itself = is_crd(&object)
        || matches!(object.kind(), "FlowSchema" | "APIService" | "ValidatingAdmissionPolicy")
        || (has_controller && reporters.all(is_built_in));
    let is_aggregated = !object["aggregationRule"].is_null();
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|name, value| {
            !((name == "status" && (reports_on_itself || *value == serde_json::json!({})))
                || (name == "rules" && is_aggregated))
        });
    }
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.remove("deployment.kubernetes.io/revision");
        annotations.remove(crate::install::RECHECK);
    }
    if let Some(metadata) = object["metadata"].as_object_mut() {
        for name in ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"] {
            metadata.remove(name);
        }
        metadata.retain(|name, value| name != "annotations" || *value != serde_json::json!({}));
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("{data: {a: 1}, metadata: {uid: x}}", "{data: {a: 1}, metadata: {uid: y}}", None)]
    #[case("{data: {a: 1}}", "{data: {a: 2}}", Some("things/a is not as it was"))]
    #[case("{status: {a: 1}}", "{status: {a: 2}}", Some("things/a is not as it was"))]
    #[case("{apiVersion: apps/v1, status: {a: 1}}", "{apiVersion: apps/v1, status: {a: 2}}", None)]
    #[case(
        "{apiVersion: apps/v1, metadata: {}}",
        "{apiVersion: apps/v1, metadata: {managedFields: [{manager: curl, subresource: status}]}, status: {a: 1}}",
        Some("things/a is not as it was")
    )]
    #[case("{metadata: {}}", "{metadata: {annotations: {deployment.kubernetes.io/revision: '1'}}}", None)]
    #[case("{}", "null", Some("things/a is missing"))]
    #[case("{metadata: {ownerReferences: [{}], managedFields: [{manager: kubelet}]}}", "null", None)]
    #[case(
        "{metadata: {ownerReferences: [{}], managedFields: [{manager: kubelet}]}}",
        "{metadata: {ownerReferences: [{}], managedFields: [{manager: kubelet}, {manager: curl}], labels: {a: b}}}",
        Some("things/a is not as it was")
    )]
    #[case("null", "{}", Some("things/a is still there"))]
    #[case("null", "null", None)]
    fn what_differs(#[case] before: &str, #[case] now: &str, #[case] difference: Option<&str>) {
        let key = Key { resource: "things".into(), namespace: String::new(), name: "a".into() };
        let [before, now] = [before, now].map(|text| serde_yaml::from_str::<Option<Value>>(text).unwrap());
        assert_eq!(Difference::of(&key, before, now).map(|one| one.to_string()).as_deref(), difference);
    }
}
