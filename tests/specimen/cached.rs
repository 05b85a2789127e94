//! `specimen cached`: keeps a ConfigMap for each Widget, and reads both from its cache. `BUG` plants one bug.

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, Preconditions};
use kube::runtime::reflector::{Store, store::Writer};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;

use crate::Result;

const FINALIZER: &str = "specimen.test/hold";

struct Controller {
    client: Client,
    widget: ApiResource,
    maps: Store<ConfigMap>,
    bug: String,
}

pub async fn run() -> Result {
    let (client, bug) = (Client::try_default().await?, std::env::var("BUG").unwrap_or_default());
    let widget = ApiResource::from_gvk(&GroupVersionKind::gvk("specimen.test", "v1", "Widget"));
    let (widgets, maps) = (Writer::<DynamicObject>::new(widget.clone()), Writer::<ConfigMap>::default());
    let (cache, controller) = (
        widgets.as_reader(),
        Controller { client: client.clone(), widget: widget.clone(), maps: maps.as_reader(), bug },
    );
    // As client-go's informers do, it takes a list of any age.
    let config = watcher::Config { page_size: None, ..watcher::Config::default().any_semantic() };
    let widgets = watcher(Api::all_with(client.clone(), &widget), config.clone()).reflect(widgets).map(drop);
    // As controller-runtime does while it waits for one cache, or to be elected.
    let pause = std::time::Duration::from_millis(if controller.bug == "starts-slowly" { 700 } else { 0 });
    let widgets = futures::stream::once(tokio::time::sleep(pause)).chain(widgets);
    let maps = watcher(Api::all(client), config.labels("widget")).reflect(maps).map(drop);
    let (changed, mut changes) = tokio::sync::watch::channel(());
    tokio::spawn(futures::stream::select(widgets, maps).for_each(move |()| {
        changed.send_replace(());
        std::future::ready(())
    }));
    tokio::try_join!(cache.wait_until_ready(), controller.maps.wait_until_ready())?;
    let mut seen = std::collections::HashMap::new();
    loop {
        let widgets = cache.state();
        for widget in &widgets {
            let own: Vec<_> =
                controller.maps.state().into_iter().filter(|map| map.namespace() == widget.namespace()).collect();
            let versions = (widget.resource_version(), own.iter().map(|map| map.resource_version()).max());
            if seen.insert(widget.uid(), versions.clone()) != Some(versions)
                && let Err(error) =
                    controller.reconcile(widget, own.first().map(AsRef::as_ref), widgets.len() - 1).await
            {
                if controller.bug.ends_with("gives-up") {
                    continue;
                }
                eprintln!("will retry: {error}");
                seen.remove(&widget.uid());
            }
        }
        let retry = std::time::Duration::from_secs(if controller.bug == "retries-late" { 300 } else { 1 });
        drop(tokio::time::timeout(retry, changes.changed()).await);
    }
}

impl Controller {
    async fn reconcile(&self, widget: &DynamicObject, map: Option<&ConfigMap>, others: usize) -> Result {
        let (namespace, name, bug) = (widget.namespace().unwrap_or_default(), widget.name_any(), self.bug.as_str());
        let maps = Api::<ConfigMap>::namespaced(self.client.clone(), &namespace);
        let widgets = Api::<DynamicObject>::namespaced_with(self.client.clone(), &namespace, &self.widget);
        let hold = async |finalizers: &[&str]| {
            let patch = json!({"metadata": {"finalizers": finalizers, "resourceVersion": widget.resource_version()}});
            widgets.patch(&name, &Default::default(), &Patch::Merge(patch)).await.map(drop)
        };
        if widget.metadata.deletion_timestamp.is_some() {
            let is_own =
                |map: &&ConfigMap| map.owner_references().iter().any(|one| Some(&one.uid) == widget.uid().as_ref());
            if let Some(map) = map.filter(|map| is_own(map) || bug == "deletes-by-name") {
                let preconditions =
                    (bug != "deletes-by-name").then(|| Preconditions { uid: map.uid(), resource_version: None });
                maps.delete(&map.name_any(), &DeleteParams { preconditions, ..Default::default() }).await?;
            }
            return Ok(hold(&[]).await?);
        } else if widget.finalizers().is_empty() {
            return Ok(hold(&[FINALIZER]).await?);
        }
        let had = map.and_then(|map| map.data.as_ref()?["size"].parse().ok()).filter(|_| bug.starts_with("only-grows"));
        let size = widget.data["spec"]["size"].as_i64().max(had).unwrap_or(1);
        // No request shows that it has looked at other namespaces.
        let size = size + if bug.ends_with("counts-others") { others as i64 } else { 0 };
        assert!(size != 0 || bug != "divides", "attempt to divide by zero");
        let mut wanted = json!({"metadata": {"labels": {"widget": name}}, "data": {"size": size.to_string()}});
        let has_hash = match bug {
            "rewrites-later" => map.is_none() || widget.metadata.generation > Some(1),
            "stamps-new" => map.is_none(),
            _ => bug == "rewrites",
        };
        if has_hash {
            wanted["data"]["hash"] = "new".into();
        }
        if bug != "leaks" {
            wanted["metadata"]["ownerReferences"] = json!([widget.owner_ref(&self.widget)]);
        }
        match map {
            None => {
                let (key, value) =
                    if bug == "trusts-cache" { ("generateName", format!("{name}-")) } else { ("name", name.clone()) };
                wanted["metadata"][key] = value.into();
                maps.create(&Default::default(), &serde_json::from_value(wanted)?).await?;
            }
            Some(map)
                if wanted["data"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .any(|(key, text)| json!(map.data)[key] != *text) =>
            {
                maps.patch(&map.name_any(), &Default::default(), &Patch::Merge(wanted)).await?;
            }
            Some(_) => {}
        }
        if widget.data["status"]["phase"] != "Ready" {
            let ready = Patch::Merge(json!({"status": {"phase": "Ready"}}));
            widgets.patch_status(&name, &Default::default(), &ready).await?;
        }
        Ok(())
    }
}
