//! Tells from the objects whether the simulated kubelet or a workload controller still has work. The tap sees neither.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::api::{Key, Object};

/// The kinds that must be followed for [`pending`] to be right.
pub(crate) const WORKLOAD_KINDS: [&str; 5] =
    ["pods.", "replicasets.apps", "deployments.apps", "statefulsets.apps", "jobs.batch"];
const JOB_FINALIZER: &str = "batch.kubernetes.io/job-tracking";

/// What the simulated kubelet does next with a Pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chore {
    Run { ready: bool },
    Succeed,
    Remove,
}

impl Chore {
    /// Once a Pod runs its status is left alone, so that a scenario can break it.
    pub(crate) fn of(pod: &Value) -> Option<Self> {
        let (spec, phase) = (&pod["spec"], &pod["status"]["phase"]);
        let gates = spec["readinessGates"].items();
        let ready = gates.iter().all(|gate| gate["conditionType"].as_str().is_some_and(|name| holds(pod, name)));
        if !is_simulated(pod) {
            None
        } else if pod.is_terminating() {
            (number(&pod["metadata"]["deletionGracePeriodSeconds"]) > 0).then_some(Self::Remove)
        } else if phase == "Pending" {
            spec["schedulingGates"].items().is_empty().then_some(Self::Run { ready })
        } else if phase != "Running" {
            None
        } else if pod.owners().iter().any(|owner| owner.group() == "batch" && owner.kind() == "Job") {
            Some(Self::Succeed)
        } else {
            let gate_moved = !gates.is_empty() && holds(pod, "ContainersReady") && ready != holds(pod, "Ready");
            gate_moved.then_some(Self::Run { ready })
        }
    }
}

/// Only a throwaway cluster is simulated, where the run made every namespace but Kubernetes' own.
fn is_simulated(object: &Value) -> bool {
    object.namespace().is_some_and(|namespace| namespace != "default" && !namespace.starts_with("kube-"))
}

/// An object that the kubelet or a workload controller is bound to change.
pub(super) fn pending<'a>(objects: &'a BTreeMap<Key, Arc<Value>>, namespaces: &[String]) -> Option<&'a Key> {
    let is_pending = |key: &Key, object: &Value| {
        let pods = || pods_of(object, objects);
        match key.resource.as_str() {
            "pods" => Chore::of(object).is_some() || (is_finished(object) && is_tracked(object)),
            // Outside the scenario's namespaces, its Pods are not among the objects.
            _ if object.is_terminating() || !namespaces.contains(&key.namespace) => false,
            "replicasets.apps" | "deployments.apps" | "statefulsets.apps" => is_rolling(object, &pods()),
            "jobs.batch" => is_working(object, &pods()),
            _ => false,
        }
    };
    objects.iter().find(|(key, object)| is_simulated(object) && is_pending(key, object)).map(|(key, _)| key)
}

/// The Pods that a workload owns, itself or through ReplicaSets.
fn pods_of<'a>(workload: &'a Value, objects: &'a BTreeMap<Key, Arc<Value>>) -> Vec<&'a Value> {
    let all = |resource| objects.iter().filter(move |(key, _)| key.resource == resource).map(|(_, object)| &**object);
    let sets = all("replicasets.apps").filter(|set| set.owner_uids().any(|uid| uid == workload.uid()));
    let owners: HashSet<_> = sets.map(Object::uid).chain([workload.uid()]).collect();
    all("pods").filter(|pod| pod.owner_uids().any(|uid| owners.contains(uid))).collect()
}

/// A rollout with a longer `minReadySeconds` would use up the timeout, so it counts as at rest.
const MIN_READY_AWAITED: u64 = 2;

fn is_rolling(workload: &Value, pods: &[&Value]) -> bool {
    let (spec, status) = (&workload["spec"], &workload["status"]);
    let ready = || pods.iter().filter(|pod| holds(pod, "Ready") && !is_finished(pod));
    // The controllers differ in whether they count a Pod that is going.
    let countable = ready().filter(|pod| !pod.is_terminating()).count() as u64..=ready().count() as u64;
    if status["observedGeneration"] != workload["metadata"]["generation"]
        || !countable.contains(&number(&status["readyReplicas"]))
    {
        return true;
    }
    let waits = spec["paused"] == true
        || number(&spec["minReadySeconds"]) > MIN_READY_AWAITED
        || holds(workload, "ReplicaFailure");
    if waits || pods.iter().any(|pod| is_held(pod)) {
        return false;
    }
    let (wanted, strategy) = (number(&spec["replicas"]), &spec["updateStrategy"]);
    let to_update = match workload.kind() {
        "Deployment" => wanted,
        "StatefulSet" if strategy["type"] != "OnDelete" => {
            wanted.saturating_sub(number(&strategy["rollingUpdate"]["partition"]))
        }
        _ => 0,
    };
    number(&status["updatedReplicas"]) < to_update
        || ["replicas", "readyReplicas", "availableReplicas"].iter().any(|field| number(&status[field]) != wanted)
}

fn is_working(job: &Value, pods: &[&Value]) -> bool {
    let spec = &job["spec"];
    let foreign = spec["managedBy"].as_str().is_some_and(|manager| manager != "kubernetes.io/job-controller");
    if foreign || holds(job, "Complete") || holds(job, "Failed") {
        false
    } else if spec["suspend"] == true {
        !holds(job, "Suspended")
    } else {
        spec["parallelism"] != 0 && !pods.iter().any(|pod| is_held(pod))
    }
}

/// A gate, a finalizer or a scenario keeps the Pod from being ready or gone, so its workload cannot go on.
fn is_held(pod: &Value) -> bool {
    let stuck = if pod.is_terminating() { !is_tracked(pod) } else { !holds(pod, "Ready") && !is_finished(pod) };
    stuck && Chore::of(pod).is_none()
}

fn is_finished(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

/// The Job controller has yet to count it.
fn is_tracked(pod: &Value) -> bool {
    pod.finalizers().any(|finalizer| finalizer == JOB_FINALIZER)
}

fn holds(object: &Value, condition: &str) -> bool {
    object["status"]["conditions"].items().iter().any(|one| one["type"] == condition && one["status"] == "True")
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
