//! Which objects a PodCliqueSet stands for.

use std::collections::BTreeSet;

use serde_json::json;

use super::{
    GROUP_KEY, OPT_OUT, Set,
    types::{CliqueEntry, Container, ContainerClaim, PodClaim, PodSpec, Quantity, ScalingGroupEntry},
};
use crate::{
    defect::Defect,
    runtime::{Child, Strings},
};

pub(super) const DOMAIN_FINALIZER: &str = "grove.io/computedomain-finalizer";
pub(super) const PART_OF: &str = "app.kubernetes.io/part-of";
const GPU: &str = "nvidia.com/gpu";
const CLAIM: &str = "mnnvl-claim";

/// The groups that at least one clique takes part in.
pub(super) fn groups_in_use(set: &Set) -> BTreeSet<&str> {
    set.spec.template.cliques.iter().filter_map(|clique| group_of(set, clique)).collect()
}

/// The nearest layer that has the annotation decides, and only for a clique with a GPU.
fn group_of<'a>(set: &'a Set, clique: &'a CliqueEntry) -> Option<&'a str> {
    let pod = &clique.spec.pod_spec;
    if !pod.containers.iter().chain(&pod.init_containers).any(has_gpu) {
        return None;
    }
    let scaling_group = scaling_group_of(set, clique).map(|entry| &entry.annotations);
    let layers = [Some(&clique.annotations), scaling_group, Some(&set.annotations)];
    let mut values = layers.into_iter().filter_map(|annotations| annotations?.get(GROUP_KEY)).map(String::as_str);
    if Defect::OptOutFallsThrough.is_on() {
        return values.find(|value| is_group(value));
    }
    values.next().filter(|value| is_group(value))
}

pub(super) fn is_group(value: &str) -> bool {
    value != OPT_OUT || Defect::NoneIsAGroup.is_on()
}

fn scaling_group_of<'a>(set: &'a Set, clique: &CliqueEntry) -> Option<&'a ScalingGroupEntry> {
    set.spec.template.pod_clique_scaling_groups.iter().find(|entry| entry.spec.clique_names.contains(&clique.name))
}

fn has_gpu(container: &Container) -> bool {
    let amounts = container.resources.iter().flat_map(|resources| [&resources.limits, &resources.requests]);
    amounts.filter_map(|amounts| amounts.get(GPU)).any(is_non_zero)
}

/// Only the digits before a quantity's suffix or exponent matter: `0`, `"0.0"` and `"0e3"` are all zero.
fn is_non_zero(Quantity(amount): &Quantity) -> bool {
    let text = amount.to_string();
    text.chars().take_while(|character| !character.is_alphabetic()).any(|digit| matches!(digit, '1'..='9'))
}

/// One replica index of a set.
#[derive(Clone, Copy)]
pub(super) struct Replica<'a> {
    pub set: &'a Set,
    pub index: i32,
    /// Whether the feature is on.
    pub mnnvl: bool,
}

impl Replica<'_> {
    pub(super) fn name(self, part: &str) -> String {
        format!("{}-{}-{part}", self.set.name, self.index)
    }

    pub(super) fn domains(self) -> Vec<Child> {
        let domain = |group: &str| {
            let name = self.name(group);
            let mut labels = self.labels(&name, "pcs-computedomain");
            labels.insert(GROUP_KEY.to_owned(), group.to_owned());
            let body = json!({"spec": {"numNodes": 0, "channel": {"resourceClaimTemplate": {"name": name}}}});
            Child { name, labels, annotations: Strings::new(), finalizers: vec![DOMAIN_FINALIZER.to_owned()], body }
        };
        groups_in_use(self.set).into_iter().map(domain).collect()
    }

    pub(super) fn standalone_cliques(self) -> Vec<Child> {
        let cliques = self.set.spec.template.cliques.iter();
        let standalone = cliques.filter(|clique| scaling_group_of(self.set, clique).is_none());
        standalone.map(|clique| self.clique(clique, self.name(&clique.name), "pcs-podclique")).collect()
    }

    pub(super) fn scaling_group(self, entry: &ScalingGroupEntry) -> Child {
        let name = self.name(&entry.name);
        let mut annotations = entry.annotations.clone();
        if let Some(inherited) = self.set.annotations.get(GROUP_KEY) {
            annotations.entry(GROUP_KEY.to_owned()).or_insert_with(|| inherited.clone());
        }
        let labels = self.labels(&name, "pcs-podcliquescalinggroup");
        Child { name, labels, annotations, finalizers: Vec::new(), body: json!({"spec": entry.spec}) }
    }

    /// `replicas` is that of the scaling group itself, which may have been scaled since it was made.
    pub(super) fn members(self, entry: &ScalingGroupEntry, replicas: i32) -> Vec<Child> {
        let scaling_group = self.name(&entry.name);
        let mut members = Vec::new();
        for index in 0..replicas {
            for clique in self.set.spec.template.cliques.iter().filter(|it| entry.spec.clique_names.contains(&it.name))
            {
                let mut member =
                    self.clique(clique, format!("{scaling_group}-{index}-{}", clique.name), "pcsg-podclique");
                member.labels.extend([
                    ("grove.io/podcliquescalinggroup".to_owned(), scaling_group.clone()),
                    ("grove.io/podcliquescalinggroup-replica-index".to_owned(), index.to_string()),
                ]);
                members.push(member);
            }
        }
        members
    }

    fn clique(self, entry: &CliqueEntry, name: String, component: &str) -> Child {
        let mut spec = entry.spec.clone();
        if let Some(group) = group_of(self.set, entry).filter(|_| self.mnnvl) {
            claim_domain(&mut spec.pod_spec, self.name(group));
        }
        let mut labels = entry.labels.clone();
        labels.extend(self.labels(&name, component));
        let annotations = entry.annotations.clone();
        Child { name, labels, annotations, finalizers: Vec::new(), body: json!({"spec": spec}) }
    }

    fn labels(self, name: &str, component: &str) -> Strings {
        let labels = [
            ("app.kubernetes.io/managed-by", "grove-operator"),
            ("app.kubernetes.io/name", name),
            ("app.kubernetes.io/component", component),
            (PART_OF, &self.set.name),
            ("grove.io/podcliqueset-replica-index", &self.index.to_string()),
        ];
        labels.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }
}

fn claim_domain(pod: &mut PodSpec, domain: String) {
    pod.resource_claims.retain(|claim| claim.name != CLAIM);
    pod.resource_claims.push(PodClaim {
        name: CLAIM.to_owned(),
        resource_claim_name: None,
        resource_claim_template_name: Some(domain),
    });
    let gpu_containers = pod.containers.iter_mut().chain(&mut pod.init_containers).filter(|it| has_gpu(it));
    for resources in gpu_containers.filter_map(|container| container.resources.as_mut()) {
        resources.claims.retain(|claim| claim.name != CLAIM);
        resources.claims.push(ContainerClaim { name: CLAIM.to_owned(), request: None });
    }
}
