//! Stands in for what a cluster without nodes lacks: a scheduler, a kubelet and a provisioner of volumes.

mod action;
mod kubelet;
mod pending;
mod placement;
mod rules;
mod status;
mod volumes;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch::Receiver;

pub(crate) use pending::Simulation;
pub(crate) use rules::{PodState, Rule, Rules};

use crate::api::{Api, ApiError, Call, Object, Resource};
use crate::ledger::Ledger;

pub(crate) const NODE: &str = "towtank-node";
/// From the ranges that are set aside for examples and tests, as the Pods' addresses are.
pub(crate) const NODE_ADDRESS: &str = "192.0.2.1";
pub(crate) const VOLUME_PREFIX: &str = "towtank-volume-";

/// The kinds that must be followed for [`Simulation::pending`] to be right.
const KINDS: [&str; 11] = [
    "pods.",
    "replicasets.apps",
    "deployments.apps",
    "statefulsets.apps",
    "daemonsets.apps",
    "jobs.batch",
    "poddisruptionbudgets.policy",
    "resourcequotas.",
    "persistentvolumeclaims.",
    "services.",
    "endpointslices.discovery.k8s.io",
];
/// The pause before all objects are looked at again, after a request failed.
const BACK_OFF: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Kubelet {
    /// If not, it only confirms that a deleted Pod has stopped, without which a bound one never goes.
    pub(crate) simulates: bool,
    /// The scenarios run in `default`.
    pub(crate) in_default: bool,
    /// A test of kuttl or Chainsaw is running alone. It was written for a cluster on which Pods run in `default` too.
    pub(crate) for_imported_test: bool,
}

impl Kubelet {
    fn of(run: &Weak<Ledger>) -> Self {
        run.upgrade().and_then(|ledger| ledger.kubelet()).unwrap_or_default()
    }

    /// Kubernetes' own namespaces are left alone.
    fn runs(self, object: &Value) -> bool {
        let has_default = self.in_default || self.for_imported_test;
        let is_ours = |namespace: &str| !namespace.starts_with("kube-") && (namespace != "default" || has_default);
        self.simulates && object.namespace().is_some_and(is_ours)
    }
}

/// Starts the stand-ins, and has settling wait for them and for the workload controllers.
pub(crate) async fn start(api: &Api, ledger: &Arc<Ledger>, kubelet: Kubelet) -> Result<(), ApiError> {
    ledger.await_kubelet(kubelet);
    let pods = api.resource_named("pods.").await?;
    let simulated = kubelet::SimulatedKubelet::new(api, ledger, &pods);
    tokio::spawn(serve(api.clone(), Arc::downgrade(ledger), pods, simulated));
    if kubelet.simulates {
        ledger.baseline.has_workloads.store(true, Ordering::Relaxed);
        for kind in KINDS {
            ledger.follow(&api.resource_named(kind).await?).await?;
        }
        api.call(Call::post("/api/v1/nodes", &placement::node())).await?;
        let claims = api.resource_named("persistentvolumeclaims.").await?;
        let provisioner = volumes::Provisioner { api: api.clone(), ledger: Arc::downgrade(ledger) };
        tokio::spawn(serve(api.clone(), Arc::downgrade(ledger), claims, provisioner));
    }
    Ok(())
}

/// A controller of one kind.
trait Reconciler: Send + Sync {
    fn field_selector(&self) -> &'static str {
        ""
    }

    /// The write that the object needs, if any.
    fn next_write(
        &self,
        object: &Value,
        is_deleted: bool,
    ) -> impl Future<Output = Result<Option<Call>, ApiError>> + Send;
}

async fn serve(api: Api, run: Weak<Ledger>, resource: Arc<Resource>, reconciler: impl Reconciler) {
    while let Some(mut rules) = run.upgrade().map(|ledger| ledger.pod_rules.subscribe()) {
        // An object that can never be written is named by the scenario that it keeps from settling.
        if reconcile_all(&api, &resource, &reconciler, &mut rules).await.is_err() {
            tokio::time::sleep(BACK_OFF).await;
        }
    }
}

/// Ends when the rules change, but never inside a write: a Pod whose deletion is cut off stays for good.
async fn reconcile_all(
    api: &Api,
    resource: &Resource,
    reconciler: &impl Reconciler,
    rules: &mut Receiver<()>,
) -> Result<(), ApiError> {
    let reconcile = async |object: &Value, is_deleted| {
        let Some(call) = reconciler.next_write(object, is_deleted).await? else { return Ok(()) };
        let reply = api.send(call.query("fieldManager", "kubelet")).await?;
        // The object has changed or gone, and the watch will say so.
        if matches!(reply.code, 404 | 409) { Ok(()) } else { reply.into_result().map(drop) }
    };
    let all = Call::get(resource.path(None, None)).query("fieldSelector", reconciler.field_selector());
    let (objects, revision) = api.list(resource, all.clone()).await?;
    // One refusal must not hold up the others.
    let outcomes = futures::future::join_all(objects.iter().map(|object| reconcile(object, false))).await;
    outcomes.into_iter().try_for_each(|done| done)?;
    let mut watch = api.watch(all, revision).await?;
    loop {
        let change = tokio::select! {
            _ = rules.changed() => None,
            change = watch.next() => change?,
        };
        let Some(change) = change else { return Ok(()) };
        reconcile(&change.object, change.deleted).await?;
    }
}

fn holds(object: &Value, condition: &str) -> bool {
    object["status"]["conditions"].items().iter().any(|one| one["type"] == condition && one["status"] == "True")
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
