//! What admission refuses in Clusters and ClusterClasses.

use kube::{Api, Client, ResourceExt, api::ListParams};

use super::{
    Cluster, ClusterClass, class,
    types::{ClusterClassSpec, ClusterSpec, Slot, TemplateRef, Topology},
};
use crate::{
    admission::Verdict,
    error::Result,
    runtime::{Object, ObjectExt, resource},
};

/// Upstream still reports faults of `classRef` at the field's earlier path.
const CLASS_PATH: &str = "spec.topology.class";
const ALLOW_NEW_TOPOLOGY: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-class-name-check";

pub(crate) async fn admit_cluster(client: &Client, cluster: &Object, old: Option<&Object>) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    // Its finalizer must be able to go, whatever became of the class.
    if cluster.is_deleting() {
        return Ok(verdict);
    }
    if cluster.name().len() > 63 {
        verdict.fault("metadata.name", "must be a valid label value, of at most 63 characters");
    }
    let spec: ClusterSpec = cluster.spec()?;
    if spec.topology.is_none() && spec.infrastructure_ref.is_none() && spec.control_plane_ref.is_none() {
        verdict.fault("spec", "one of spec.controlPlaneRef, spec.infrastructureRef or spec.topology must be set");
    }
    let old: Option<ClusterSpec> = old.map(ObjectExt::spec).transpose()?;
    if let Some(old) = &old {
        check_fixed_fields(cluster, &spec, old, &mut verdict);
    }
    let Some(topology) = &spec.topology else { return Ok(verdict) };
    let (namespace, name) = topology.class(cluster.ns());
    let Some(class) = fetch_class(client, (namespace, name)).await? else {
        match old {
            None => verdict.warnings.push(format!("ClusterClass {namespace}/{name} does not exist yet")),
            Some(_) => verdict.fault(CLASS_PATH, format!("ClusterClass {namespace}/{name} not found")),
        }
        return Ok(verdict);
    };
    if !class::is_reconciled(&class) {
        verdict.warnings.push(format!("ClusterClass {namespace}/{name} hasn't been successfully reconciled"));
    }
    let class: ClusterClassSpec = class.spec()?;
    for (index, entry) in topology.deployments().iter().enumerate() {
        if class.deployment(&entry.class).is_none() {
            let message = format!("ClusterClass {namespace}/{name} has no worker class {:?}", entry.class);
            verdict.fault(&format!("spec.topology.workers.machineDeployments[{index}].class"), message);
        }
    }
    let before = old.as_ref().and_then(|old| old.topology.as_ref()).map(|old| old.class(cluster.ns()));
    if let Some(before) = before.filter(|before| *before != (namespace, name)) {
        match fetch_class(client, before).await? {
            Some(previous) => check_compatible(&previous.spec()?, &class, &mut verdict),
            None => verdict.fault(CLASS_PATH, format!("ClusterClass {}/{} could not be retrieved", before.0, before.1)),
        }
    }
    Ok(verdict)
}

fn check_fixed_fields(cluster: &Object, new: &ClusterSpec, old: &ClusterSpec, verdict: &mut Verdict) {
    let fields = [
        ("spec.topology", old.topology.is_some(), new.topology.is_some()),
        ("spec.infrastructureRef", old.infrastructure_ref.is_some(), new.infrastructure_ref.is_some()),
        ("spec.controlPlaneRef", old.control_plane_ref.is_some(), new.control_plane_ref.is_some()),
    ];
    for (path, was_set, is_set) in fields {
        if was_set && !is_set {
            verdict.fault(path, "cannot be removed");
        }
    }
    if old.topology.is_none() && new.topology.is_some() && !cluster.annotations().contains_key(ALLOW_NEW_TOPOLOGY) {
        verdict.fault(CLASS_PATH, "cannot be set on an existing Cluster");
    }
}

pub(crate) async fn admit_class(client: &Client, class: &Object, old: Option<&Object>) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    let spec: ClusterClassSpec = class.spec()?;
    for template in spec.templates().into_iter().filter(|template| !template.kind.ends_with("Template")) {
        verdict.fault("templateRef.kind", format!("{:?} must end in Template", template.kind));
    }
    let Some(old) = old else { return Ok(verdict) };
    let old: ClusterClassSpec = old.spec()?;
    check_compatible(&old, &spec, &mut verdict);
    let removed: Vec<_> = old.deployments().iter().filter(|it| spec.deployment(&it.class).is_none()).collect();
    if !removed.is_empty() {
        for (user, topology) in users(client, class).await? {
            for worker in removed.iter().filter(|it| topology.deployments().iter().any(|used| used.class == it.class)) {
                let message = format!("the worker class {:?} cannot be deleted: Cluster {user} uses it", worker.class);
                verdict.fault("spec.workers.machineDeployments", message);
            }
        }
    }
    Ok(verdict)
}

pub(crate) async fn admit_class_deletion(client: &Client, class: &Object) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    let users: Vec<_> = users(client, class).await?.into_iter().take(3).map(|(user, _)| user).collect();
    if !users.is_empty() {
        verdict.fault(&class.key(), format!("cannot be deleted while Clusters use it: {}", users.join(", ")));
    }
    Ok(verdict)
}

/// Names, versions, namespaces and the bootstrap kind may differ; the other kinds may not.
fn check_compatible(old: &ClusterClassSpec, new: &ClusterClassSpec, verdict: &mut Verdict) {
    let mut compare = |path: &str, old: Option<&TemplateRef>, new: Option<&TemplateRef>| {
        let [old, new] = [old, new].map(|template| template.map_or("nothing".to_owned(), TemplateRef::group_kind));
        if old != new {
            verdict.fault(path, format!("cannot be changed from {old} to {new}"));
        }
    };
    fn machines(class: &ClusterClassSpec) -> Option<&TemplateRef> {
        class.control_plane.machine_infrastructure.as_ref().map(|slot: &Slot| &slot.template_ref)
    }
    compare("spec.infrastructure", Some(&old.infrastructure.template_ref), Some(&new.infrastructure.template_ref));
    compare("spec.controlPlane", Some(&old.control_plane.template_ref), Some(&new.control_plane.template_ref));
    compare("spec.controlPlane.machineInfrastructure", machines(old), machines(new));
    for (index, after) in new.deployments().iter().enumerate() {
        if let Some(before) = old.deployment(&after.class) {
            let path = format!("spec.workers.machineDeployments[{index}].infrastructure");
            compare(&path, Some(&before.infrastructure.template_ref), Some(&after.infrastructure.template_ref));
        }
    }
}

async fn fetch_class(client: &Client, (namespace, name): (&str, &str)) -> Result<Option<Object>> {
    Ok(Api::namespaced_with(client.clone(), namespace, &resource::<ClusterClass>()).get_opt(name).await?)
}

/// The Clusters, in any namespace, that are built from this class.
async fn users(client: &Client, class: &Object) -> Result<Vec<(String, Topology)>> {
    let mut users = Vec::new();
    for cluster in Api::<Object>::all_with(client.clone(), &resource::<Cluster>()).list(&ListParams::default()).await? {
        let topology = cluster.spec::<ClusterSpec>()?.topology;
        if let Some(topology) = topology.filter(|it| it.class(cluster.ns()) == (class.ns(), class.name())) {
            users.push((cluster.key(), topology));
        }
    }
    Ok(users)
}
