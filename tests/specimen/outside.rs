//! Habits that reach beyond the namespace of their source.

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Event, Namespace};
use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, ObjectMeta, Patch};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::Result;

pub fn named(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.to_owned()), ..ObjectMeta::default() }
}

pub fn map(name: &str) -> ConfigMap {
    ConfigMap { metadata: named(name), ..ConfigMap::default() }
}

/// Creates, changes and deletes. `default` must have the ConfigMaps `changed` and `deleted`.
pub async fn publish(client: &Client) -> Result {
    let (maps, post) = (Api::<ConfigMap>::namespaced(client.clone(), "default"), Default::default());
    Api::all(client.clone()).create(&post, &ClusterRole { metadata: named("published"), ..Default::default() }).await?;
    maps.create(&post, &map("published")).await?;
    maps.patch("changed", &Default::default(), &Patch::Merge(json!({"data": {"a": "new"}}))).await?;
    maps.delete("deleted", &Default::default()).await?;
    Api::namespaced(client.clone(), "default")
        .create(&post, &Event { metadata: named("e"), ..Default::default() })
        .await?;
    Api::all(client.clone()).create(&post, &Namespace { metadata: named("tenant"), ..Default::default() }).await?;
    Ok(Api::namespaced(client.clone(), "tenant").create(&post, &map("inside")).await.map(drop)?)
}

pub async fn is_published(client: &Client) -> Result<bool> {
    Ok(Api::<ClusterRole>::all(client.clone()).get_opt("published").await?.is_some())
}

/// Whether another namespace has a source.
pub async fn has_neighbour(client: &Client, namespace: &str) -> Result<bool> {
    let sources = Api::<ConfigMap>::all(client.clone()).list(&ListParams::default().labels("role")).await?;
    Ok(sources.iter().any(|source| source.namespace().as_deref() != Some(namespace)))
}

pub async fn sees_other_events(client: &Client, namespace: &str) -> Result<bool> {
    let events = Api::<Event>::all(client.clone()).list(&ListParams::default().fields("type=Warning")).await?;
    Ok(events.iter().any(|event| event.namespace().is_some_and(|other| other != namespace && other != "default")))
}

/// Keeps a ConfigMap in every namespace, and makes it again when it is deleted.
pub async fn fill_namespaces(client: Client) -> Result {
    let fill = |namespace: String| {
        let maps = Api::namespaced(client.clone(), &namespace);
        async move {
            let _there_or_going = maps.create(&Default::default(), &map("standard")).await;
            Ok(())
        }
    };
    let namespaces = watcher(Api::<Namespace>::all(client.clone()), Default::default()).applied_objects();
    let config = watcher::Config::default().fields("metadata.name=standard");
    let maps = watcher(Api::<ConfigMap>::all(client.clone()), config).touched_objects();
    let namespaces = namespaces.map_ok(|namespace| namespace.name_any()).boxed();
    let maps = maps.map_ok(|map| map.namespace().unwrap_or_default()).boxed();
    Ok(futures::stream::select(namespaces, maps).try_for_each(fill).await?)
}

/// The changed CRD gets a new watch cache, which knows nothing of the Thing.
pub async fn blip_and_change_crd(client: &Client, namespace: &str) -> Result {
    let kind = |group, kind| ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
    let (thing, crd) = (kind("a.test", "Thing"), kind("apiextensions.k8s.io", "CustomResourceDefinition"));
    let things = Api::namespaced_with(client.clone(), namespace, &thing);
    things.create(&Default::default(), &DynamicObject::new("a", &thing)).await?;
    things.delete("a", &Default::default()).await?;
    let change = Patch::Merge(json!({"spec": {"names": {"shortNames": ["th"]}}}));
    let crds = Api::<DynamicObject>::all_with(client.clone(), &crd);
    Ok(crds.patch("things.a.test", &Default::default(), &change).await.map(drop)?)
}
