//! Decides what the simulated kubelet does next with a Pod.

use serde_json::Value;

use super::{Kubelet, PodState, holds, number};
use crate::api::Object;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Bind,
    /// Its containers are ready, and `ready` says whether its gates are too.
    Run {
        ready: bool,
    },
    /// Its containers run, and their probes fail.
    RunUnready,
    CrashLoop,
    Succeed,
    Fail,
    Remove,
}

impl Action {
    /// Once a Pod runs, its status is left alone unless a `state` is asked for, so that a scenario can patch it.
    pub(super) fn of(pod: &Value, kubelet: Kubelet, state: Option<PodState>) -> Option<Self> {
        let (spec, status) = (&pod["spec"], &pod["status"]);
        if pod.is_terminating() {
            return (number(&pod["metadata"]["deletionGracePeriodSeconds"]) > 0).then_some(Self::Remove);
        }
        let is_due = matches!(status["phase"].as_str(), Some("Pending" | "Running"));
        if !kubelet.runs(pod) || !is_due || !spec["schedulingGates"].items().is_empty() {
            return None;
        }
        let gates = spec["readinessGates"].items();
        let ready = gates.iter().all(|gate| gate["conditionType"].as_str().is_some_and(|name| holds(pod, name)));
        let (is_new, is_up) = (status["phase"] == "Pending", holds(pod, "ContainersReady"));
        let is_crashing = status["containerStatuses"][0]["state"]["waiting"]["reason"] == "CrashLoopBackOff";
        let is_of_job = pod.owners().iter().any(|owner| owner.group() == "batch" && owner.kind() == "Job");
        match state {
            _ if is_new && spec["nodeName"].is_null() => Some(Self::Bind),
            Some(PodState::Failed) if spec["restartPolicy"] == "Never" => Some(Self::Fail),
            Some(PodState::Failed) => (!is_crashing).then_some(Self::CrashLoop),
            Some(PodState::Unready) => (is_new || is_up || is_crashing).then_some(Self::RunUnready),
            _ if is_new || (state.is_some() && !is_up) => Some(Self::Run { ready }),
            _ if is_of_job && is_up => Some(Self::Succeed),
            _ => (!gates.is_empty() && is_up && ready != holds(pod, "Ready")).then_some(Self::Run { ready }),
        }
    }
}

pub(super) fn is_finished(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Action::*;
    use super::*;

    /// Each action is carried out, until there is none.
    #[rstest::rstest]
    #[case("Always", false, &[None], &[Run { ready: true }])]
    #[case("Never", true, &[None], &[Run { ready: true }, Succeed])]
    #[case("Never", true, &[Some(PodState::Unready), Some(PodState::Ready)], &[RunUnready, Run { ready: true }, Succeed])]
    #[case("Never", true, &[Some(PodState::Failed), Some(PodState::Ready)], &[Fail])]
    #[case("Always", false, &[None, Some(PodState::Failed), Some(PodState::Unready), None], &[Run { ready: true }, CrashLoop, RunUnready])]
    fn a_pod_comes_to_rest(
        #[case] restarts: &str,
        #[case] is_of_job: bool,
        #[case] states: &[Option<PodState>],
        #[case] expected: &[Action],
    ) {
        let kubelet = Kubelet { simulates: true, ..Kubelet::default() };
        let owners = Vec::from_iter(is_of_job.then(|| json!({"apiVersion": "batch/v1", "kind": "Job"})));
        let mut pod = json!({"metadata": {"namespace": "a", "ownerReferences": owners}, "status": {"phase": "Pending"},
            "spec": {"restartPolicy": restarts, "containers": [{"name": "c"}]}});
        assert_eq!(Action::of(&pod, kubelet, None), Some(Bind));
        assert_eq!(Action::of(&pod, Kubelet { simulates: false, ..kubelet }, None), None);
        pod["spec"]["nodeName"] = "n".into();
        let mut actions = Vec::new();
        for state in states {
            while let Some(action) = Action::of(&pod, kubelet, *state).filter(|_| actions.len() < 9) {
                pod["status"] = super::super::status::after(&pod, action, "198.18.0.1");
                actions.push(action);
            }
        }
        assert_eq!(actions, expected);
    }
}
