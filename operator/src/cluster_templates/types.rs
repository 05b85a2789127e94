//! The parts of Cluster API's v1beta2 that managed topologies use, under their upstream names.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::{Condition, Strings};

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "cluster.x-k8s.io", version = "v1beta2", kind = "Cluster", namespaced, shortname = "cl")]
#[kube(status = "Status", doc = "A cluster, built from a class.")]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClusterSpec {
    pub paused: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["conditionType"]))]
    pub availability_gates: Vec<Gate>,
    pub cluster_network: Option<ClusterNetwork>,
    pub infrastructure_ref: Option<Reference>,
    pub control_plane_ref: Option<Reference>,
    pub topology: Option<Topology>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Gate {
    pub condition_type: String,
    pub polarity: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct ClusterNetwork {
    pub pods: Option<NetworkRanges>,
    pub services: Option<NetworkRanges>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NetworkRanges {
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub cidr_blocks: Vec<String>,
}

/// An object in the holder's namespace.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reference {
    pub api_group: String,
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Topology {
    pub class_ref: ClassRef,
    pub version: String,
    pub control_plane: Option<ControlPlaneTopology>,
    pub workers: Option<WorkersTopology>,
}

impl Topology {
    pub(super) fn deployments(&self) -> &[DeploymentTopology] {
        self.workers.as_ref().map_or(&[], |workers| &workers.machine_deployments)
    }

    /// The class's namespace and name, for a Cluster in `namespace`.
    pub(super) fn class<'a>(&'a self, namespace: &'a str) -> (&'a str, &'a str) {
        (self.class_ref.namespace.as_deref().unwrap_or(namespace), &self.class_ref.name)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct ClassRef {
    #[schemars(length(min = 1, max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    /// The Cluster's own, if left out.
    #[schemars(length(min = 1, max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct ControlPlaneTopology {
    pub replicas: Option<i32>,
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WorkersTopology {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub machine_deployments: Vec<DeploymentTopology>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct DeploymentTopology {
    pub class: String,
    #[schemars(length(min = 1, max = 63), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    pub replicas: Option<i32>,
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Metadata {
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    pub labels: Strings,
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    pub annotations: Strings,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    pub observed_generation: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "cluster.x-k8s.io", version = "v1beta2", kind = "ClusterClass", namespaced, shortname = "cc")]
#[kube(status = "Status", doc = "The templates that Clusters are built from.")]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClusterClassSpec {
    pub infrastructure: Slot,
    pub control_plane: ControlPlaneClass,
    pub workers: Option<WorkersClass>,
}

impl ClusterClassSpec {
    pub(super) fn deployments(&self) -> &[DeploymentClass] {
        self.workers.as_ref().map_or(&[], |workers| &workers.machine_deployments)
    }

    pub(super) fn deployment(&self, class: &str) -> Option<&DeploymentClass> {
        self.deployments().iter().find(|deployment| deployment.class == class)
    }

    pub(super) fn templates(&self) -> Vec<&TemplateRef> {
        let workers = self.deployments().iter().flat_map(|worker| [&worker.infrastructure, &worker.bootstrap]);
        let slots = [&self.infrastructure].into_iter().chain(&self.control_plane.machine_infrastructure).chain(workers);
        slots.map(|slot| &slot.template_ref).chain([&self.control_plane.template_ref]).collect()
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Slot {
    pub template_ref: TemplateRef,
}

/// A template in the class's namespace.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TemplateRef {
    pub api_version: String,
    pub kind: String,
    pub name: String,
}

impl TemplateRef {
    pub(super) fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub(super) fn group_kind(&self) -> String {
        format!("{}.{}", self.kind, self.group())
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ControlPlaneClass {
    pub template_ref: TemplateRef,
    pub machine_infrastructure: Option<Slot>,
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WorkersClass {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["class"]))]
    pub machine_deployments: Vec<DeploymentClass>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct DeploymentClass {
    pub class: String,
    pub bootstrap: Slot,
    pub infrastructure: Slot,
    pub metadata: Option<Metadata>,
}

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "cluster.x-k8s.io", version = "v1beta2", kind = "MachineDeployment", namespaced, shortname = "md")]
#[kube(status = "DeploymentStatus", doc = "A pool of workers.")]
#[kube(scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.replicas"))]
#[serde(rename_all = "camelCase")]
pub(crate) struct MachineDeploymentSpec {
    pub cluster_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    pub selector: Selector,
    pub template: MachineTemplate,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Selector {
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    pub match_labels: Strings,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct MachineTemplate {
    pub metadata: Option<Metadata>,
    pub spec: MachineSpec,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MachineSpec {
    pub cluster_name: String,
    pub version: Option<String>,
    pub bootstrap: Bootstrap,
    pub infrastructure_ref: Reference,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["conditionType"]))]
    pub readiness_gates: Vec<Gate>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Bootstrap {
    pub config_ref: Option<Reference>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct DeploymentStatus {
    pub replicas: Option<i32>,
}
