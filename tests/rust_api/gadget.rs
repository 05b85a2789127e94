//! A typed kube-rs operator that runs in the test's process. Each Gadget's `spec.habit` picks a habit or a bug.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::core::admission::{AdmissionRequest, AdmissionResponse};
use kube::runtime::controller::{Action, Controller};
use kube::{Api, Client, CustomResource, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "gadgets.test", version = "v1", kind = "Gadget", namespaced, status = "GadgetStatus")]
pub struct GadgetSpec {
    pub size: u32,
    pub habit: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GadgetStatus {
    pub phase: String,
}

pub fn gadget(habit: &str, size: u32) -> Gadget {
    Gadget::new("demo", GadgetSpec { size, habit: habit.to_owned() })
}

pub fn is_ready(gadget: &Gadget) -> bool {
    gadget.status.as_ref().is_some_and(|status| status.phase == "Ready")
}

pub async fn run(client: Client) {
    let retry = |_, _: &kube::Error, _| Action::requeue(Duration::from_millis(200));
    let controller = Controller::new(Api::<Gadget>::all(client.clone()), Default::default());
    controller.run(reconcile, retry, Arc::new(client)).for_each(|_| async {}).await;
}

async fn reconcile(gadget: Arc<Gadget>, client: Arc<Client>) -> kube::Result<Action> {
    let (client, name, own) = (Client::clone(&client), gadget.name_any(), gadget.namespace().unwrap_or_default());
    let (gadgets, mut namespace) = (Api::<Gadget>::namespaced(client.clone(), &own), own.clone());
    let report = async |phase: &str| {
        let patch = Patch::Merge(json!({"status": {"phase": phase}}));
        gadgets.patch_status(&name, &PatchParams::default(), &patch).await.map(|_| Action::await_change())
    };
    let mut metadata = json!({"name": name, "ownerReferences": [gadget.controller_owner_ref(&())]});
    match gadget.spec.habit.as_str() {
        _ if gadget.meta().deletion_timestamp.is_some() => return Ok(Action::await_change()),
        "hesitates" => tokio::time::sleep(Duration::from_millis(50)).await,
        "computes" if gadget.status.is_none() => {
            let compute = || std::iter::repeat(Instant::now()).find(|start| start.elapsed().as_millis() > 600);
            tokio::task::spawn_blocking(compute).await.unwrap();
        }
        "has-a-timer" if gadget.status.is_none() => tokio::time::sleep(Duration::from_millis(1200)).await,
        "expires" => {
            let created = gadget.creation_timestamp().map_or(0, |time| time.0.as_second());
            return match u64::try_from(created + 3600 - Timestamp::now().as_second()) {
                Ok(left @ 1..) => Ok(Action::requeue(Duration::from_secs(left))),
                _ => gadgets.delete(&name, &Default::default()).await.map(|_| Action::await_change()),
            };
        }
        "passes-through" => {
            if gadget.status.is_none() {
                report("Ready").await?;
            }
            return report("Failed").await;
        }
        "loops" => return report(&gadget.resource_version().unwrap_or_default()).await,
        "oversteps" => drop(Api::<Secret>::namespaced(client.clone(), &own).get_opt(&name).await?),
        "panics" => panic!("no idea what to do with {name}"),
        habit => {
            if let Some(other) = habit.strip_prefix("exports to ") {
                tokio::time::sleep(Duration::from_millis(50)).await;
                (namespace, metadata) = (other.to_owned(), json!({"name": name}));
            }
        }
    }
    let data = json!({"size": gadget.spec.size.to_string()});
    let map = Patch::Apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
    Api::<ConfigMap>::namespaced(client.clone(), &namespace).patch(&name, &PatchParams::apply("gadgets"), &map).await?;
    report("Ready").await
}

pub async fn validate(request: AdmissionRequest<Gadget>, _: Client) -> AdmissionResponse {
    let response = AdmissionResponse::from(&request);
    match request.object.map_or(0, |gadget| gadget.spec.size) {
        13 => panic!("13 is unlucky"),
        101.. => response.deny("the size is too large"),
        _ => response,
    }
}

/// It fails open, so that only the harness can tell when the handler breaks.
pub fn webhook() -> Value {
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "gadgets"},
        "webhooks": [{"name": "validate.gadgets.test", "failurePolicy": "Ignore", "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {"service": {"namespace": "default", "name": "gadgets", "path": "/validate"}},
            "rules": [{"apiGroups": ["gadgets.test"], "apiVersions": ["v1"], "resources": ["gadgets"],
                "operations": ["CREATE"]}]}]})
}
