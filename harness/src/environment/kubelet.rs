//! A kubelet that runs nothing: it only writes the status that a healthy Pod would have.

use std::sync::{Arc, Weak};
use std::time::Duration;

use serde_json::{Value, json};

use super::Rig;
use crate::api::{Api, ApiError, Call, Object, Resource};
use crate::ledger::{Chore, Ledger, WORKLOAD_KINDS};

/// The pause before all Pods are looked at again, after a request failed.
const BACK_OFF: Duration = Duration::from_millis(100);

impl Rig {
    /// Starts the kubelet, and has settling wait for it and for the workload controllers.
    pub(super) async fn simulate_workloads(&self) -> Result<(), ApiError> {
        for kind in WORKLOAD_KINDS {
            self.ledger.follow(&self.api.resource_named(kind).await?).await?;
        }
        self.ledger.await_workloads();
        let pods = self.api.resource_named("pods.").await?;
        tokio::spawn(Kubelet { api: self.api.clone(), pods }.serve(Arc::downgrade(&self.ledger)));
        Ok(())
    }
}

struct Kubelet {
    api: Api,
    pods: Arc<Resource>,
}

impl Kubelet {
    async fn serve(self, run: Weak<Ledger>) {
        while run.strong_count() > 0 {
            // A Pod that can never be written is named by the scenario that it keeps from settling.
            let _ = self.tend_all().await;
            tokio::time::sleep(BACK_OFF).await;
        }
    }

    async fn tend_all(&self) -> Result<(), ApiError> {
        let all = Call::get(self.pods.path(None, None));
        let (pods, revision) = self.api.list(&self.pods, all.clone()).await?;
        // One refusal must not hold up the other Pods.
        futures::future::join_all(pods.iter().map(|pod| self.tend(pod))).await.into_iter().try_for_each(|done| done)?;
        let mut watch = self.api.watch(all, revision).await?;
        while let Some(change) = watch.next().await? {
            if !change.deleted {
                self.tend(&change.object).await?;
            }
        }
        Ok(())
    }

    async fn tend(&self, pod: &Value) -> Result<(), ApiError> {
        let path = self.pods.path(pod.namespace(), Some(pod.name()));
        let call = match Chore::of(pod) {
            None => return Ok(()),
            Some(Chore::Remove) => {
                Call::delete(path, &json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}}))
            }
            Some(chore) => {
                let metadata = json!({"resourceVersion": pod["metadata"]["resourceVersion"]});
                Call::merge(format!("{path}/status"), &json!({"metadata": metadata, "status": status(pod, chore)}))
                    .query("fieldManager", "kubelet")
            }
        };
        let reply = self.api.send(call).await?;
        // The Pod has changed or gone, and the watch will say so.
        if matches!(reply.code, 404 | 409) { Ok(()) } else { reply.into_result().map(drop) }
    }
}

fn status(pod: &Value, chore: Chore) -> Value {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let start = pod["status"]["startTime"].as_str().unwrap_or(&now);
    let running = chore != Chore::Succeed;
    let container = |container: &Value, running: bool| {
        let state = if running {
            json!({"running": {"startedAt": start}})
        } else {
            json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": start, "finishedAt": now}})
        };
        json!({"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0,
            "ready": running, "started": running, "state": state})
    };
    let of = |field: &str| pod["spec"][field].items().iter();
    let containers = of("containers").map(|one| container(one, running));
    let init_containers = of("initContainers").map(|one| container(one, running && one["restartPolicy"] == "Always"));

    let ours = [
        ("PodScheduled", true),
        ("Initialized", true),
        ("ContainersReady", running),
        ("Ready", chore == Chore::Run { ready: true }),
    ];
    let mut conditions = pod["status"]["conditions"].items().to_vec();
    conditions.retain(|condition| ours.iter().all(|(name, _)| condition["type"] != *name));
    conditions.extend(ours.map(
        |(name, holds)| json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now}),
    ));
    json!({"phase": if running { "Running" } else { "Succeeded" }, "startTime": start, "conditions": conditions,
        "containerStatuses": Vec::from_iter(containers), "initContainerStatuses": Vec::from_iter(init_containers)})
}
