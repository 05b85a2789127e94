//! The parts of Grove's and NVIDIA's APIs that MNNVL groups use, under their upstream names.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::runtime::{Condition, Strings};

/// Fields that the operator passes on without reading them.
type Rest = BTreeMap<String, Value>;

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "grove.io", version = "v1alpha1", kind = "PodCliqueSet", namespaced, shortname = "pcs")]
#[kube(status = "ScaledStatus", doc = "Replicas of a set of cliques.")]
#[kube(scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.replicas"))]
pub(crate) struct PodCliqueSetSpec {
    #[serde(default)]
    pub replicas: i32,
    pub template: Template,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Template {
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub cliques: Vec<CliqueEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub pod_clique_scaling_groups: Vec<ScalingGroupEntry>,
    pub termination_delay: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct CliqueEntry {
    pub name: String,
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    pub labels: Strings,
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    pub annotations: Strings,
    pub spec: PodCliqueSpec,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct ScalingGroupEntry {
    pub name: String,
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    pub annotations: Strings,
    #[serde(flatten)]
    pub spec: PodCliqueScalingGroupSpec,
}

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "grove.io", version = "v1alpha1", kind = "PodCliqueScalingGroup", namespaced, shortname = "pcsg")]
#[kube(status = "ScaledStatus", doc = "Cliques that scale together.")]
#[kube(scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.replicas"))]
#[serde(rename_all = "camelCase")]
pub(crate) struct PodCliqueScalingGroupSpec {
    #[serde(default = "one")]
    pub replicas: i32,
    #[serde(default = "one")]
    pub min_available: i32,
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub clique_names: Vec<String>,
}

fn one() -> i32 {
    1
}

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "grove.io", version = "v1alpha1", kind = "PodClique", namespaced, shortname = "pclq")]
#[kube(status = "ScaledStatus", doc = "Pods that play one role.")]
#[kube(scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.replicas"))]
#[serde(rename_all = "camelCase")]
pub(crate) struct PodCliqueSpec {
    pub role_name: String,
    pub replicas: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_available: Option<i32>,
    pub pod_spec: PodSpec,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PodSpec {
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub containers: Vec<Container>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub init_containers: Vec<Container>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub resource_claims: Vec<PodClaim>,
    #[serde(flatten)]
    pub rest: Rest,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Container {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    #[serde(flatten)]
    pub rest: Rest,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Resources {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, Quantity>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub requests: BTreeMap<String, Quantity>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub claims: Vec<ContainerClaim>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[schemars(extend("x-kubernetes-int-or-string" = true))]
pub(crate) struct Quantity(pub Value);

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PodClaim {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_claim_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_claim_template_name: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct ContainerClaim {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct ScaledStatus {
    pub replicas: Option<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "resource.nvidia.com", version = "v1beta1", kind = "ComputeDomain", namespaced)]
#[kube(doc = "Nodes that share GPU memory over NVLink.")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "the spec is immutable"}]))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ComputeDomainSpec {
    #[serde(default)]
    pub num_nodes: i32,
    pub channel: Channel,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Channel {
    pub resource_claim_template: ClaimTemplate,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct ClaimTemplate {
    pub name: String,
}
