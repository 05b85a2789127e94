//! The Demo provider: inert kinds that stand in for a cloud.

use std::sync::Arc;

use futures::future::try_join_all;
use kube::{
    Client,
    api::{ApiResource, GroupVersionKind},
};

use super::types::TemplateRef;
use crate::{
    error::{Error, Result},
    runtime::{Cache, Object},
};

/// What the operator does with objects of a kind.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProviderKind {
    /// Reads them, to make an instance.
    Source,
    /// Reads them, and makes copies.
    Copied,
    Instance,
    /// Nothing: they belong to machines.
    Unused,
}

pub(crate) fn provider_kinds() -> [(ApiResource, ProviderKind); 8] {
    [
        ("infrastructure", "DemoCluster", ProviderKind::Instance),
        ("infrastructure", "DemoClusterTemplate", ProviderKind::Source),
        ("infrastructure", "DemoMachine", ProviderKind::Unused),
        ("infrastructure", "DemoMachineTemplate", ProviderKind::Copied),
        ("controlplane", "DemoControlPlane", ProviderKind::Instance),
        ("controlplane", "DemoControlPlaneTemplate", ProviderKind::Source),
        ("bootstrap", "DemoConfig", ProviderKind::Unused),
        ("bootstrap", "DemoConfigTemplate", ProviderKind::Copied),
    ]
    .map(|(role, kind, usage)| {
        (ApiResource::from_gvk(&GroupVersionKind::gvk(&format!("{role}.cluster.x-k8s.io"), "v1beta2", kind)), usage)
    })
}

#[derive(Clone)]
pub(super) struct Providers(Vec<(Arc<Cache>, ProviderKind)>);

impl Providers {
    pub(super) async fn start(client: &Client) -> Result<Self> {
        let used = provider_kinds().into_iter().filter(|(_, usage)| *usage != ProviderKind::Unused);
        let caches = used.map(|(resource, usage)| async move { Ok((Cache::start(client, resource).await?, usage)) });
        try_join_all(caches).await.map(Self)
    }

    pub(super) fn caches(&self, usages: &[ProviderKind]) -> Vec<&Cache> {
        self.0.iter().filter(|(_, usage)| usages.contains(usage)).map(|(cache, _)| &**cache).collect()
    }

    pub(super) fn cache(&self, group: &str, kind: &str) -> Result<&Cache> {
        let mut caches = self.0.iter().map(|(cache, _)| &**cache);
        let cache = caches.find(|cache| cache.resource.group == group && cache.resource.kind == kind);
        cache.ok_or_else(|| Error::Blocked(format!("the kind {kind}.{group} is not served")))
    }

    pub(super) fn template(&self, namespace: &str, reference: &TemplateRef) -> Result<(&Cache, Arc<Object>)> {
        let TemplateRef { kind, name, .. } = reference;
        let cache = self.cache(reference.group(), kind)?;
        let template = cache.get(namespace, name);
        Ok((cache, template.ok_or_else(|| Error::Blocked(format!("{kind} {namespace}/{name} not found")))?))
    }
}
