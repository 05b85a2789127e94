//! Chooses a Pod's node by labels and taints. Resources are not counted, and no Pod is left without one.

use serde_json::{Value, json};

use super::{NODE, NODE_ADDRESS};
use crate::api::Object;

pub(super) fn node() -> Value {
    let labels = json!({"kubernetes.io/hostname": NODE, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
    let room = json!({"cpu": "64", "memory": "256Gi", "pods": "1000"});
    let addresses = json!([{"type": "InternalIP", "address": NODE_ADDRESS}, {"type": "Hostname", "address": NODE}]);
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": NODE, "labels": labels},
        "status": {"capacity": room, "allocatable": room, "addresses": addresses,
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}]}})
}

pub(super) fn choose<'a>(pod: &Value, nodes: &'a [Value]) -> &'a str {
    let fitting = nodes.iter().filter(|node| fits(&pod["spec"], node));
    fitting.map(Object::name).min_by_key(|name| (*name != NODE, *name)).unwrap_or(NODE)
}

fn fits(spec: &Value, node: &Value) -> bool {
    let (labels, fields) = (&node["metadata"]["labels"], json!({"metadata.name": node.name()}));
    let terms =
        spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"].items();
    let meets = |term: &Value| all_hold(&term["matchExpressions"], labels) && all_hold(&term["matchFields"], &fields);
    let cordon = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
    let mut taints =
        node["spec"]["taints"].items().iter().chain((node["spec"]["unschedulable"] == true).then_some(&cordon));
    let is_tolerated = |taint: &Value| {
        taint["effect"] == "PreferNoSchedule" || spec["tolerations"].items().iter().any(|one| tolerates(one, taint))
    };
    selects(&json!({"matchLabels": spec["nodeSelector"]}), node)
        && (terms.is_empty() || terms.iter().any(meets))
        && taints.all(is_tolerated)
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let covers = |field: &str| toleration[field].is_null() || toleration[field] == taint[field];
    covers("key") && covers("effect") && (toleration["operator"] == "Exists" || toleration["value"] == taint["value"])
}

/// Whether a selector with `matchLabels` and `matchExpressions` takes the object.
pub(super) fn selects(selector: &Value, object: &Value) -> bool {
    let labels = &object["metadata"]["labels"];
    let mut wanted = selector["matchLabels"].as_object().into_iter().flatten();
    selector.is_object()
        && wanted.all(|(key, value)| labels[key] == *value)
        && all_hold(&selector["matchExpressions"], labels)
}

fn all_hold(requirements: &Value, labels: &Value) -> bool {
    requirements.items().iter().all(|requirement| {
        let (value, values) = (&labels[requirement["key"].as_str().unwrap_or_default()], requirement["values"].items());
        let number = |value: &Value| value.as_str()?.parse::<i64>().ok();
        let numbers = number(value).zip(values.first().and_then(number));
        match requirement["operator"].as_str().unwrap_or_default() {
            "In" => values.contains(value),
            "NotIn" => !values.contains(value),
            "Exists" => !value.is_null(),
            "Gt" => numbers.is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers.is_some_and(|(value, bound)| value < bound),
            _ => value.is_null(),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODES: &str = "
- {metadata: {name: a, labels: {gpu: x}}, spec: {taints: [{key: gpu, effect: NoSchedule}]}}
- {metadata: {name: b, labels: {gpu: x, zone: '2'}}, spec: {unschedulable: true}}
- {metadata: {name: c, labels: {gpu: x, zone: '3'}}}
- {metadata: {name: towtank-node}}";

    #[rstest::rstest]
    #[case("{}", "[]", NODE)]
    #[case("{nodeSelector: {gpu: x}}", "[]", "c")]
    #[case("{nodeSelector: {gpu: x}, tolerations: [{key: gpu, operator: Exists}]}", "[]", "a")]
    #[case("{nodeSelector: {gpu: other}}", "[]", NODE)]
    #[case(
        "{tolerations: [{operator: Exists}]}",
        "[{matchFields: [{key: metadata.name, operator: In, values: [b]}]}]",
        "b"
    )]
    #[case("{}", "[{matchExpressions: [{key: zone, operator: Gt, values: ['1']}]}]", "c")]
    fn where_a_pod_goes(#[case] spec: &str, #[case] terms: &str, #[case] node: &str) {
        let [nodes, mut spec, terms] = [NODES, spec, terms].map(|text| serde_yaml::from_str::<Value>(text).unwrap());
        spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] = terms;
        assert_eq!(choose(&json!({"spec": spec}), nodes.items()), node);
    }
}
