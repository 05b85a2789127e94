//! MinIO's Tenant: its Services carry the labels and annotations that it asks for, beside anyone else's.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Service;
use kube::{Client, CustomResource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    defect::Defect,
    error::Result,
    runtime::{self, Cache, Child, Object, ObjectExt, Reconciler, Strings, resource},
};

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "minio.min.io", version = "v2", kind = "Tenant", namespaced, doc = "An object store's Services.")]
#[serde(rename_all = "camelCase")]
pub(crate) struct TenantSpec {
    service_metadata: Option<ServiceMetadata>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
struct ServiceMetadata {
    minio_service_labels: Option<Strings>,
    minio_service_annotations: Option<Strings>,
    console_service_labels: Option<Strings>,
    console_service_annotations: Option<Strings>,
}

fn services(tenant: &str, spec: TenantSpec) -> [Child; 2] {
    let service = |name, labels: Option<Strings>, annotations: Option<Strings>, (port_name, port, target_port)| Child {
        name,
        labels: labels.unwrap_or_default(),
        annotations: annotations.unwrap_or_default(),
        finalizers: Vec::new(),
        body: json!({"spec": {
            "selector": {"v1.min.io/tenant": tenant},
            "ports": [{"name": port_name, "protocol": "TCP", "port": port, "targetPort": target_port}],
        }}),
    };
    let wanted = spec.service_metadata.unwrap_or_default();
    let (storage, console) = (("http-minio", 80, 9000), ("http-console", 9090, 9090));
    [
        service("minio".to_owned(), wanted.minio_service_labels, wanted.minio_service_annotations, storage),
        service(
            format!("{tenant}-console"),
            wanted.console_service_labels,
            wanted.console_service_annotations,
            console,
        ),
    ]
}

pub(crate) async fn start(client: &Client) -> Result<()> {
    let (tenants, services) =
        tokio::try_join!(Cache::start(client, resource::<Tenant>()), Cache::start(client, resource::<Service>()))?;
    runtime::spawn(Tenants { tenants, services });
    Ok(())
}

struct Tenants {
    tenants: Arc<Cache>,
    services: Arc<Cache>,
}

impl Reconciler for Tenants {
    fn subjects(&self) -> &Cache {
        &self.tenants
    }

    fn inputs(&self) -> Vec<&Cache> {
        vec![&self.services]
    }

    async fn reconcile(&self, tenant: Arc<Object>) -> Result<()> {
        if tenant.is_deleting() {
            return Ok(());
        }
        for service in services(tenant.name(), tenant.spec()?) {
            let wanted = service.into_object(tenant.ns(), self.tenants.controller_owner(&tenant));
            match self.services.get(tenant.ns(), wanted.name()) {
                Some(live) if !live.is_owned_by(&tenant) => {
                    tracing::warn!("Service {} does not belong to Tenant {}", live.key(), tenant.name());
                }
                Some(live) if Defect::KeepsRemovedLabels.is_on() && differences(&wanted, &live).is_none() => {}
                live => {
                    let live = self.services.apply(wanted.clone(), live).await?;
                    if Defect::WipesForeignLabels.is_on()
                        && let Some(erase) = differences(&live, &wanted)
                    {
                        self.services.merge(&live, erase).await?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// For the two defects: a patch that erases the labels and annotations of `object` that `other` does not share.
fn differences(object: &Object, other: &Object) -> Option<Value> {
    let unshared = |own: &Strings, other: &Strings| -> serde_json::Map<_, _> {
        let entries = own.iter().filter(|(key, value)| other.get(*key) != Some(value));
        entries.map(|(key, _)| (key.clone(), Value::Null)).collect()
    };
    let labels = unshared(object.labels(), other.labels());
    let annotations = unshared(object.annotations(), other.annotations());
    (labels.len() + annotations.len() > 0).then(|| json!({"metadata": {"labels": labels, "annotations": annotations}}))
}
