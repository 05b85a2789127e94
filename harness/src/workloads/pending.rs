//! Tells from the objects whether the simulated kubelet or a workload controller still has work. The tap sees neither.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::action::{Action, is_finished};
use super::placement::selects;
use super::{Kubelet, NODE, Rules, holds, number, volumes};
use crate::api::{Key, Object};

const JOB_FINALIZER: &str = "batch.kubernetes.io/job-tracking";
/// A rollout with a longer `minReadySeconds` would use up the timeout, so it counts as at rest.
const MIN_READY_AWAITED: u64 = 2;

type Objects = BTreeMap<Key, Arc<Value>>;

/// What is simulated for one scenario.
#[derive(Clone, Copy)]
pub(crate) struct Simulation<'a> {
    pub(crate) kubelet: Kubelet,
    pub(crate) namespaces: &'a [String],
    pub(crate) rules: &'a Rules,
}

impl Simulation<'_> {
    /// An object that the kubelet or a workload controller is bound to change.
    pub(crate) fn pending(self, objects: &Objects) -> Option<&Key> {
        let is_pending = |key: &Key, object: &Value| {
            let (owned, beside) = (|| pods_of(object, objects), |resource| neighbours(object, resource, objects));
            let simulates = self.kubelet.runs(object);
            match key.resource.as_str() {
                "pods" => self.action(object).is_some() || (simulates && is_finished(object) && is_tracked(object)),
                // Outside the scenario's namespaces, its Pods are not among the objects.
                _ if !simulates || object.is_terminating() || !self.namespaces.contains(&key.namespace) => false,
                "replicasets.apps" | "deployments.apps" | "statefulsets.apps" => {
                    self.rollout_has_work(object, &owned())
                }
                "daemonsets.apps" => self.daemon_set_has_work(object, &owned()),
                "jobs.batch" => self.job_has_work(object, &owned()),
                "poddisruptionbudgets.policy" => budget_has_work(object, &beside("pods")),
                "services" => {
                    let nodes = objects.keys().filter(|key| key.resource == "nodes").map(|key| key.name.as_str());
                    let slices = beside("endpointslices.discovery.k8s.io");
                    lacks_endpoints(object, &beside("pods"), &slices, &Vec::from_iter(nodes.chain([NODE])))
                }
                "resourcequotas" => object["status"]["hard"] != object["spec"]["hard"],
                "persistentvolumeclaims" => volumes::is_to_be_bound(object),
                _ => false,
            }
        };
        objects.iter().find(|(key, object)| is_pending(key, object)).map(|(key, _)| key)
    }

    fn action(self, pod: &Value) -> Option<Action> {
        Action::of(pod, self.kubelet, self.rules.state_of(pod))
    }

    /// A gate, a finalizer or a scenario keeps a Pod from being ready or gone, so its workload cannot go on.
    fn is_any_held(self, pods: &[&Value]) -> bool {
        pods.iter().any(|pod| {
            let stuck = if pod.is_terminating() { !is_tracked(pod) } else { !holds(pod, "Ready") && !is_finished(pod) };
            stuck && self.action(pod).is_none()
        })
    }

    /// Whether the controller has come as far as it can, although the workload is not complete.
    fn waits(self, workload: &Value, pods: &[&Value]) -> bool {
        workload["spec"]["paused"] == true
            || number(&workload["spec"]["minReadySeconds"]) > MIN_READY_AWAITED
            || holds(workload, "ReplicaFailure")
            || self.is_any_held(pods)
    }

    fn rollout_has_work(self, workload: &Value, pods: &[&Value]) -> bool {
        let (spec, status) = (&workload["spec"], &workload["status"]);
        if is_behind(workload, "readyReplicas", pods) {
            return true;
        }
        let (wanted, strategy) = (number(&spec["replicas"]), &spec["updateStrategy"]);
        let to_update = match workload.kind() {
            "Deployment" => wanted,
            "StatefulSet" if strategy["type"] != "OnDelete" => {
                wanted.saturating_sub(number(&strategy["rollingUpdate"]["partition"]))
            }
            _ => 0,
        };
        let is_complete = number(&status["updatedReplicas"]) >= to_update
            && ["replicas", "readyReplicas", "availableReplicas"].iter().all(|field| number(&status[field]) == wanted);
        !is_complete && !self.waits(workload, pods)
    }

    fn daemon_set_has_work(self, set: &Value, pods: &[&Value]) -> bool {
        let count = |field: &str| number(&set["status"][field]);
        let wanted = count("desiredNumberScheduled");
        let is_updated =
            set["spec"]["updateStrategy"]["type"] == "OnDelete" || count("updatedNumberScheduled") >= wanted;
        is_behind(set, "numberReady", pods)
            || !((is_updated && count("numberAvailable") == wanted) || self.waits(set, pods))
    }

    fn job_has_work(self, job: &Value, pods: &[&Value]) -> bool {
        let (spec, failures) = (&job["spec"], number(&job["status"]["failed"]));
        let foreign = spec["managedBy"].as_str().is_some_and(|manager| manager != "kubernetes.io/job-controller");
        // Its next Pod comes 10 s or more after the last has failed.
        let backs_off = (1..=number(&spec["backoffLimit"])).contains(&failures)
            && pods.iter().all(|pod| is_finished(pod))
            && number(&job["status"]["succeeded"]) < number(&spec["completions"]).max(1)
            && job["status"]["conditions"].items().iter().all(|condition| condition["status"] != "True");
        if foreign || holds(job, "Complete") || holds(job, "Failed") || backs_off {
            false
        } else if spec["suspend"] == true {
            !holds(job, "Suspended")
        } else {
            let restarts = pods
                .iter()
                .flat_map(|pod| pod["status"]["containerStatuses"].items())
                .map(|one| number(&one["restartCount"]));
            restarts.sum::<u64>() > number(&spec["backoffLimit"])
                || (spec["parallelism"] != 0 && !self.is_any_held(pods))
        }
    }
}

fn neighbours<'a>(object: &Value, resource: &str, objects: &'a Objects) -> Vec<&'a Value> {
    let is_beside = |key: &Key| key.resource == resource && object.namespace() == Some(&key.namespace);
    objects.iter().filter(|(key, _)| is_beside(key)).map(|(_, object)| &**object).collect()
}

/// The Pods that a workload owns, itself or through ReplicaSets.
fn pods_of<'a>(workload: &'a Value, objects: &'a Objects) -> Vec<&'a Value> {
    let all = |resource| neighbours(workload, resource, objects).into_iter();
    let sets = all("replicasets.apps").filter(|set| set.owner_uids().any(|uid| uid == workload.uid()));
    let owners: HashSet<_> = sets.map(Object::uid).chain([workload.uid()]).collect();
    all("pods").filter(|pod| pod.owner_uids().any(|uid| owners.contains(uid))).collect()
}

/// Whether its status has yet to show its spec, or under `field` how many of the Pods are ready.
fn is_behind(object: &Value, field: &str, pods: &[&Value]) -> bool {
    let ready = || pods.iter().filter(|pod| holds(pod, "Ready") && !is_finished(pod));
    // The controllers differ in whether they count a Pod that is going.
    let countable = ready().filter(|pod| !pod.is_terminating()).count() as u64..=ready().count() as u64;
    object["status"]["observedGeneration"] != object["metadata"]["generation"]
        || !countable.contains(&number(&object["status"][field]))
}

fn budget_has_work(budget: &Value, pods: &[&Value]) -> bool {
    let status = &budget["status"];
    let counts =
        |pod: &&Value| selects(&budget["spec"]["selector"], pod) && status["disruptedPods"].get(pod.name()).is_none();
    let has_given_up = status["conditions"].items().iter().any(|condition| condition["reason"] == "SyncFailed");
    !has_given_up && is_behind(budget, "currentHealthy", &Vec::from_iter(pods.iter().copied().filter(counts)))
}

fn lacks_endpoints(service: &Value, pods: &[&Value], slices: &[&Value], nodes: &[&str]) -> bool {
    let spec = &service["spec"];
    if !spec["selector"].is_object() || spec["type"] == "ExternalName" {
        return false;
    }
    let slices: Vec<_> = slices.iter().filter(|slice| slice.owner_uids().any(|uid| uid == service.uid())).collect();
    let endpoints = slices.iter().flat_map(|slice| slice["endpoints"].items());
    let shown: Vec<_> = endpoints.map(|one| (&one["targetRef"]["uid"], one["conditions"]["serving"] == true)).collect();
    let selector = json!({"matchLabels": spec["selector"]});
    let selected =
        pods.iter().filter(|pod| selects(&selector, pod) && pod["status"]["podIP"].is_string() && !is_finished(pod));
    let entry = |pod: &&Value| (pod["metadata"]["uid"].clone(), holds(pod, "Ready"));
    let is_shown = |pod: &&Value| shown.iter().any(|(uid, is_serving)| ((*uid).clone(), *is_serving) == entry(pod));
    // A Pod whose node does not exist is left out.
    slices.is_empty()
        || selected.clone().filter(|pod| is_shown(pod)).count() < shown.len()
        || selected.filter(|pod| nodes.iter().any(|node| pod["spec"]["nodeName"] == *node)).any(|pod| !is_shown(pod))
}

/// The Job controller has yet to count it.
fn is_tracked(pod: &Value) -> bool {
    pod.finalizers().any(|finalizer| finalizer == JOB_FINALIZER)
}
