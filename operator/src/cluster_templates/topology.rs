//! Builds a Cluster from its class, rotates its template copies, and takes it down in order.

use std::sync::Arc;

use kube::ResourceExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    ProviderKind, class,
    desired::{DEPLOYMENT_NAME, OWNED, Scope},
    providers::Providers,
    types::{ClusterClassSpec, ClusterSpec, DeploymentTopology, Reference, TemplateRef, Topology},
};
use crate::{
    defect::Defect,
    error::{Error, Result},
    runtime::{Cache, Change, Child, Condition, Object, ObjectExt, Reconciler, is_applied_at},
};

const FINALIZER: &str = "cluster.cluster.x-k8s.io";
const RECONCILED: &str = "TopologyReconciled";

pub(super) struct Clusters {
    pub clusters: Arc<Cache>,
    pub classes: Arc<Cache>,
    pub deployments: Arc<Cache>,
    pub providers: Providers,
}

impl Reconciler for Clusters {
    fn subjects(&self) -> &Cache {
        &self.clusters
    }

    fn inputs(&self) -> Vec<&Cache> {
        let providers = self.providers.caches(&[ProviderKind::Source, ProviderKind::Copied, ProviderKind::Instance]);
        [&*self.classes, &self.deployments].into_iter().chain(providers).collect()
    }

    fn is_affected(&self, cluster: &Object, change: &Change) -> bool {
        let class_namespace = cluster.data["spec"]["topology"]["classRef"]["namespace"].as_str();
        change.touches(cluster.ns()) || class_namespace.is_some_and(|namespace| change.touches(namespace))
    }

    async fn reconcile(&self, mut cluster: Arc<Object>) -> Result<()> {
        let spec: ClusterSpec = cluster.spec()?;
        if cluster.is_deleting() {
            return self.finalize(&cluster, &spec).await;
        }
        let Some(topology) = &spec.topology else { return Ok(()) };
        let condition = if spec.paused == Some(true) || cluster.annotations().contains_key("cluster.x-k8s.io/paused") {
            Condition::new(RECONCILED, "False", "Paused", "the Cluster is paused")
        } else {
            match self.build(&mut cluster, &spec, topology).await {
                Ok(()) => Condition::new(RECONCILED, "True", "ReconcileSucceeded", ""),
                Err(Error::Blocked(cause)) => Condition::new(RECONCILED, "False", "ReconcileFailed", cause),
                Err(error) => return Err(error),
            }
        };
        self.clusters.set_condition(&cluster, condition).await
    }
}

impl Clusters {
    /// Leaves the newest version of the Cluster in `cluster`, also when it fails.
    async fn build(&self, cluster: &mut Arc<Object>, spec: &ClusterSpec, topology: &Topology) -> Result<()> {
        let class = self.class(cluster, topology)?;
        let mut pass = Pass {
            caches: self,
            cluster: &Arc::clone(cluster),
            topology,
            class_namespace: class.ns(),
            class: &class.spec()?,
            in_use: Vec::new(),
        };
        let infrastructure = pass.infrastructure(spec.infrastructure_ref.as_ref()).await?;
        let control_plane = pass.control_plane(spec.control_plane_ref.as_ref()).await?;
        *cluster = self.link(Arc::clone(cluster), &infrastructure, &control_plane).await?;
        for entry in topology.deployments() {
            pass.deployment(entry).await?;
        }
        pass.sweep().await
    }

    fn class(&self, cluster: &Object, topology: &Topology) -> Result<Arc<Object>> {
        let (namespace, name) = topology.class(cluster.ns());
        let class = if Defect::ClassMatchedByName.is_on() {
            self.classes.select(|class| class.name() == name).pop()
        } else {
            self.classes.get(namespace, name)
        };
        match class {
            Some(class) if class::is_reconciled(&class) => Ok(class),
            Some(_) => Err(Error::Blocked(format!("ClusterClass {namespace}/{name} is not reconciled"))),
            None => Err(Error::Blocked(format!("ClusterClass {namespace}/{name} not found"))),
        }
    }

    /// Gives the Cluster its references, labels and finalizer in one write.
    async fn link(
        &self,
        cluster: Arc<Object>,
        infrastructure: &Reference,
        control_plane: &Reference,
    ) -> Result<Arc<Object>> {
        let labels = Scope { cluster: &cluster, deployment: None }.labels();
        let mut finalizers = cluster.finalizers().to_vec();
        if !cluster.has_finalizer(FINALIZER) {
            finalizers.push(FINALIZER.to_owned());
        }
        let patch = json!({
            "metadata": {"labels": labels, "finalizers": finalizers},
            "spec": {"infrastructureRef": infrastructure, "controlPlaneRef": control_plane},
        });
        let before = serde_json::to_value(&*cluster)?;
        let mut after = before.clone();
        json_patch::merge(&mut after, &patch);
        if after == before { Ok(cluster) } else { self.clusters.merge(&cluster, patch).await }
    }

    /// Workers, control plane, infrastructure: each is gone before the next goes. Copies are garbage collected.
    async fn finalize(&self, cluster: &Object, spec: &ClusterSpec) -> Result<()> {
        if !cluster.has_finalizer(FINALIZER) {
            return Ok(());
        }
        let references = [&spec.control_plane_ref, &spec.infrastructure_ref].into_iter().flatten();
        let instances = references.filter_map(|it| self.providers.cache(&it.api_group, &it.kind).ok());
        for cache in [&*self.deployments].into_iter().chain(instances).collect::<Vec<_>>() {
            for object in cache.owned_by(cluster) {
                cache.delete(&object).await?;
            }
            if !cache.owned_by(cluster).is_empty() {
                let message = format!("waiting for {} to be deleted", cache.resource.plural);
                return self
                    .clusters
                    .set_condition(cluster, Condition::new(RECONCILED, "False", "Deleting", message))
                    .await;
            }
        }
        self.clusters.remove_finalizer(cluster, FINALIZER).await
    }
}

struct Pass<'a> {
    caches: &'a Clusters,
    cluster: &'a Object,
    topology: &'a Topology,
    class_namespace: &'a str,
    class: &'a ClusterClassSpec,
    in_use: Vec<Reference>,
}

impl<'a> Pass<'a> {
    fn scope(&self, deployment: Option<&'a str>) -> Scope<'a> {
        Scope { cluster: self.cluster, deployment }
    }

    async fn infrastructure(&mut self, current: Option<&Reference>) -> Result<Reference> {
        let template = &self.class.infrastructure.template_ref;
        let (_, source) = self.caches.providers.template(self.class_namespace, template)?;
        let place = self.place_of_instance(template, current).await?;
        self.write_instance(place, self.scope(None).instance(template, &source)).await
    }

    async fn control_plane(&mut self, current: Option<&Reference>) -> Result<Reference> {
        let class = &self.class.control_plane;
        let (_, source) = self.caches.providers.template(self.class_namespace, &class.template_ref)?;
        let place = self.place_of_instance(&class.template_ref, current).await?;
        let mut machines = None;
        if let Some(slot) = &class.machine_infrastructure {
            let current = reference_at(place.live.as_deref(), "/spec/machineTemplate/spec/infrastructureRef");
            machines = Some(self.copy(self.scope(None), &slot.template_ref, current).await?);
        }
        let wanted = self.scope(None).control_plane(self.topology, class, &source, machines.as_ref());
        self.write_instance(place, wanted).await
    }

    async fn deployment(&mut self, entry: &'a DeploymentTopology) -> Result<()> {
        let missing = || Error::Blocked(format!("the ClusterClass has no worker class {}", entry.class));
        let class = self.class.deployment(&entry.class).ok_or_else(missing)?;
        let (scope, cache) = (self.scope(Some(&entry.name)), &*self.caches.deployments);
        let place = self.place(cache, scope.name(DEPLOYMENT_NAME))?;
        let current = reference_at(place.live.as_deref(), "/spec/template/spec/infrastructureRef");
        let machines = self.copy(scope, &class.infrastructure.template_ref, current).await?;
        let current = reference_at(place.live.as_deref(), "/spec/template/spec/bootstrap/configRef");
        let bootstrap = self.copy(scope, &class.bootstrap.template_ref, current).await?;
        let wanted = scope.deployment(&self.topology.version, entry, class, machines, bootstrap);
        self.write(place, wanted, self.cluster.ns(), false).await.map(drop)
    }

    /// Keeps the copy that the holder points at while its spec is right; otherwise makes the next one.
    async fn copy(
        &mut self,
        scope: Scope<'_>,
        template: &TemplateRef,
        current: Option<Reference>,
    ) -> Result<Reference> {
        let (cache, source) = self.caches.providers.template(self.class_namespace, template)?;
        let wanted = scope.copy(template, &source);
        let spec = &wanted.body["spec"];
        let mut kept = None;
        if let Some(current) = current.as_ref().filter(|current| current.kind == template.kind) {
            kept = Some(self.referenced(current).await?).filter(|place| place.has_spec(spec));
        }
        let place = match kept {
            Some(place) => place,
            None => self.place(cache, scope.name(&json!([template.kind, current, spec]).to_string()))?,
        };
        let namespace = if Defect::CopyKeepsSourceNamespace.is_on() { source.ns() } else { self.cluster.ns() };
        self.write(place, wanted, namespace, false).await
    }

    async fn place_of_instance(&self, template: &TemplateRef, current: Option<&Reference>) -> Result<Place<'a>> {
        match current {
            Some(current) => self.referenced(current).await,
            None => {
                let kind = template.kind.trim_end_matches("Template");
                self.place(self.caches.providers.cache(template.group(), kind)?, self.scope(None).name(kind))
            }
        }
    }

    fn place(&self, cache: &'a Cache, name: String) -> Result<Place<'a>> {
        match cache.get(self.cluster.ns(), &name) {
            Some(live) if !live.is_owned_by(self.cluster) => {
                Err(Error::Blocked(format!("{} {} belongs to someone else", cache.resource.kind, live.key())))
            }
            live => Ok(Place { cache, name, live }),
        }
    }

    /// An object that something points at is never made again: whatever it stood for may be gone with it.
    async fn referenced(&self, Reference { api_group, kind, name }: &Reference) -> Result<Place<'a>> {
        let (cache, namespace) = (self.caches.providers.cache(api_group, kind)?, self.cluster.ns());
        match cache.get_or_fetch(namespace, name).await? {
            Some(live) if live.label(OWNED).is_some() => Ok(Place { cache, name: name.clone(), live: Some(live) }),
            Some(_) => Err(Error::Blocked(format!("{kind} {namespace}/{name} lacks the label {OWNED}"))),
            None => Err(Error::Blocked(format!("{kind} {namespace}/{name} not found"))),
        }
    }

    async fn write_instance(&mut self, place: Place<'_>, wanted: Child) -> Result<Reference> {
        self.write(place, wanted, self.cluster.ns(), true).await
    }

    async fn write(&mut self, place: Place<'_>, wanted: Child, namespace: &str, controls: bool) -> Result<Reference> {
        let Place { cache, name, live } = place;
        let clusters = &self.caches.clusters;
        let owner = if controls { clusters.controller_owner(self.cluster) } else { clusters.plain_owner(self.cluster) };
        cache.apply(Child { name: name.clone(), ..wanted }.into_object(namespace, owner), live).await?;
        let reference = Reference { api_group: cache.resource.group.clone(), kind: cache.resource.kind.clone(), name };
        self.in_use.push(reference.clone());
        Ok(reference)
    }

    /// Deletes the deployments of removed entries, then every copy that nothing points at any more.
    async fn sweep(&self) -> Result<()> {
        let copies = self.caches.providers.caches(&[ProviderKind::Copied]);
        for cache in [&*self.caches.deployments].into_iter().chain(copies) {
            for object in cache.owned_by(self.cluster) {
                let is_used = self.in_use.iter().any(|it| it.kind == cache.resource.kind && it.name == object.name());
                if !is_used && object.label(OWNED).is_some() {
                    cache.delete(&object).await?;
                }
            }
        }
        Ok(())
    }
}

/// Where an object is, or is about to be.
struct Place<'a> {
    cache: &'a Cache,
    name: String,
    live: Option<Arc<Object>>,
}

impl Place<'_> {
    /// Fields that others added do not count.
    fn has_spec(&self, spec: &Value) -> bool {
        self.live.as_ref().is_some_and(|live| live.data["spec"] == *spec || is_applied_at("spec", spec, live))
    }
}

fn reference_at(holder: Option<&Object>, pointer: &str) -> Option<Reference> {
    Reference::deserialize(holder?.data.pointer(pointer)?).ok()
}
