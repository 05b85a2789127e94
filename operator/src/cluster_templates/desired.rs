//! The objects that a Cluster's topology stands for.

use kube::ResourceExt;
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::{Value, json};

use super::types::{
    Bootstrap, ControlPlaneClass, DeploymentClass, DeploymentTopology, MachineDeploymentSpec, MachineSpec,
    MachineTemplate, Metadata, Reference, Selector, TemplateRef, Topology,
};
use crate::runtime::{Child, Object, ObjectExt, Strings};

pub(super) const OWNED: &str = "topology.cluster.x-k8s.io/owned";
pub(super) const DEPLOYMENT_NAME: &str = "topology.cluster.x-k8s.io/deployment-name";
const SUFFIX_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const LONGEST_NAME: usize = 63;

/// The Cluster as a whole, or one of its worker entries.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub cluster: &'a Object,
    pub deployment: Option<&'a str>,
}

impl Scope<'_> {
    /// The suffix looks random but follows from the Cluster's uid and `seed`, so a pass that is repeated after a
    /// crash finds what the first one made instead of making it twice.
    pub(super) fn name(self, seed: &str) -> String {
        let prefix: String =
            [self.cluster.name()].into_iter().chain(self.deployment).flat_map(|it| [it, "-"]).collect();
        let sum = digest(&SHA256, format!("{:?} {prefix} {seed}", self.cluster.metadata.uid).as_bytes());
        let letters = sum.as_ref().iter().map(|byte| SUFFIX_LETTERS[usize::from(*byte) % SUFFIX_LETTERS.len()]);
        prefix.chars().take(LONGEST_NAME - SUFFIX_LENGTH).chain(letters.take(SUFFIX_LENGTH).map(char::from)).collect()
    }

    pub(super) fn labels(self) -> Strings {
        let base = [("cluster.x-k8s.io/cluster-name", self.cluster.name()), (OWNED, "")];
        let labels = base.into_iter().chain(self.deployment.map(|name| (DEPLOYMENT_NAME, name)));
        labels.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    /// Later layers win, and the fixed labels win over all.
    fn metadata(self, layers: [&Option<Metadata>; 2]) -> Metadata {
        let mut merged = Metadata::default();
        for layer in layers.into_iter().flatten() {
            merged.labels.extend(layer.labels.clone());
            merged.annotations.extend(layer.annotations.clone());
        }
        merged.labels.extend(self.labels());
        merged
    }

    /// A template's copy, not yet named.
    pub(super) fn copy(self, reference: &TemplateRef, source: &Object) -> Child {
        let mut metadata = Metadata { labels: source.labels().clone(), annotations: source.annotations().clone() };
        metadata.annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        self.cloned(reference, metadata, &source.data["spec"])
    }

    /// The object that a template describes, not yet named.
    pub(super) fn instance(self, reference: &TemplateRef, source: &Object) -> Child {
        let template = &source.data["spec"]["template"];
        self.cloned(reference, Metadata::deserialize(&template["metadata"]).unwrap_or_default(), &template["spec"])
    }

    fn cloned(self, reference: &TemplateRef, metadata: Metadata, spec: &Value) -> Child {
        let Metadata { mut labels, mut annotations } = metadata;
        labels.extend(self.labels());
        annotations.insert("cluster.x-k8s.io/cloned-from-name".to_owned(), reference.name.clone());
        annotations.insert("cluster.x-k8s.io/cloned-from-groupkind".to_owned(), reference.group_kind());
        let body = if spec.is_null() { json!({}) } else { json!({"spec": spec}) };
        Child { labels, annotations, body, ..Child::default() }
    }

    pub(super) fn control_plane(
        self,
        topology: &Topology,
        class: &ControlPlaneClass,
        source: &Object,
        machines: Option<&Reference>,
    ) -> Child {
        let wanted = topology.control_plane.clone().unwrap_or_default();
        let metadata = self.metadata([&class.metadata, &wanted.metadata]);
        let mut spec = json!({"version": topology.version});
        if let Some(replicas) = wanted.replicas {
            spec["replicas"] = json!(replicas);
        }
        if let Some(machines) = machines {
            spec["machineTemplate"] = json!({"metadata": metadata, "spec": {"infrastructureRef": machines}});
        }
        let mut control_plane = self.instance(&class.template_ref, source);
        json_patch::merge(&mut control_plane.body, &json!({"spec": spec}));
        control_plane.labels.extend(metadata.labels);
        control_plane.annotations.extend(metadata.annotations);
        control_plane
    }

    /// A MachineDeployment, not yet named.
    pub(super) fn deployment(
        self,
        version: &str,
        entry: &DeploymentTopology,
        class: &DeploymentClass,
        machines: Reference,
        bootstrap: Reference,
    ) -> Child {
        let metadata = self.metadata([&class.metadata, &entry.metadata]);
        let cluster_name = self.cluster.name().to_owned();
        let machine = MachineSpec {
            cluster_name: cluster_name.clone(),
            version: Some(version.to_owned()),
            bootstrap: Bootstrap { config_ref: Some(bootstrap) },
            infrastructure_ref: machines,
            readiness_gates: Vec::new(),
        };
        let spec = MachineDeploymentSpec {
            cluster_name,
            replicas: entry.replicas,
            selector: Selector { match_labels: self.labels() },
            template: MachineTemplate { metadata: Some(metadata.clone()), spec: machine },
        };
        let Metadata { labels, annotations } = metadata;
        Child { labels, annotations, body: json!({"spec": spec}), ..Child::default() }
    }
}
