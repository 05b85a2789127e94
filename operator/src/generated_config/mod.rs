//! A ConfigBundle: layers of ConfigMaps, combined and named as kustomize would.

mod build;
mod hash;
#[cfg(test)]
#[cfg(unix)]
mod kustomize_test;

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Client, CustomResource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    admission::Verdict,
    error::Result,
    runtime::{self, Cache, Child, Condition, Object, ObjectExt, Reconciler, Strings, resource},
};

const READY: &str = "Ready";

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "reference.towtank.test", version = "v1alpha1", kind = "ConfigBundle", namespaced)]
#[kube(status = "ConfigBundleStatus", doc = "ConfigMaps built from layers, as kustomize builds them.")]
pub(crate) struct ConfigBundleSpec {
    /// Each layer is laid over those before it.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    layers: Vec<Layer>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    name: String,
    /// A generator's output, on which the behavior and needs-hash annotations are obeyed.
    #[serde(default)]
    generated: bool,
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    labels: Strings,
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    annotations: Strings,
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    data: Strings,
    #[serde(default, skip_serializing_if = "Strings::is_empty")]
    binary_data: Strings,
    #[serde(default)]
    immutable: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct ConfigBundleStatus {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Vec<Condition>,
}

impl From<Layer> for Child {
    fn from(layer: Layer) -> Self {
        let mut body = json!({});
        for (field, entries) in [("data", layer.data), ("binaryData", layer.binary_data)] {
            if !entries.is_empty() {
                body[field] = json!(entries);
            }
        }
        if layer.immutable {
            body["immutable"] = json!(true);
        }
        Self { name: layer.name, labels: layer.labels, annotations: layer.annotations, finalizers: Vec::new(), body }
    }
}

pub(crate) fn admit(bundle: &Object) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    for (index, layer) in bundle.spec::<ConfigBundleSpec>()?.layers.iter().enumerate() {
        for error in [build::behavior(layer).err(), build::needs_hash(layer).err()].into_iter().flatten() {
            verdict.fault(&format!("spec.layers[{index}].annotations"), error);
        }
    }
    Ok(verdict)
}

pub(crate) async fn start(client: &Client) -> Result<()> {
    let (bundles, config_maps) = tokio::try_join!(
        Cache::start(client, resource::<ConfigBundle>()),
        Cache::start(client, resource::<ConfigMap>())
    )?;
    runtime::spawn(Bundles { bundles, config_maps });
    Ok(())
}

struct Bundles {
    bundles: Arc<Cache>,
    config_maps: Arc<Cache>,
}

impl Reconciler for Bundles {
    fn subjects(&self) -> &Cache {
        &self.bundles
    }

    fn inputs(&self) -> Vec<&Cache> {
        vec![&self.config_maps]
    }

    async fn reconcile(&self, bundle: Arc<Object>) -> Result<()> {
        if bundle.is_deleting() {
            return Ok(());
        }
        let condition = match build::build(bundle.spec::<ConfigBundleSpec>()?.layers) {
            Ok(output) => self.publish(&bundle, output.into_iter().map(Child::from).collect()).await?,
            // The last good output stays, for whatever has mounted it.
            Err(error) => Condition::new(READY, "False", "BuildFailed", error.to_string()),
        };
        self.bundles.set_condition(&bundle, condition).await
    }
}

impl Bundles {
    async fn publish(&self, bundle: &Object, output: Vec<Child>) -> Result<Condition> {
        for config_map in &output {
            let mut live = self.config_maps.get(bundle.ns(), &config_map.name);
            if live.as_ref().is_some_and(|live| !live.is_owned_by(bundle)) {
                let message = format!("ConfigMap {} belongs to someone else", config_map.name);
                return Ok(Condition::new(READY, "False", "NameInUse", message));
            }
            if let Some(frozen) = live.take_if(|live| live.data["immutable"] == true && live.data != config_map.body) {
                self.config_maps.delete(&frozen).await?;
            }
            let wanted = config_map.clone().into_object(bundle.ns(), self.bundles.controller_owner(bundle));
            self.config_maps.apply(wanted, live).await?;
        }
        for live in self.config_maps.owned_by(bundle) {
            if output.iter().all(|wanted| wanted.name != live.name()) {
                self.config_maps.delete(&live).await?;
            }
        }
        Ok(Condition::new(READY, "True", "Built", ""))
    }
}
