//! The status that a kubelet would report.

use serde_json::{Value, json};

use super::NODE_ADDRESS;
use super::action::Action;
use crate::api::Object;

pub(super) fn after(pod: &Value, action: Action, address: &str) -> Value {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let start = pod["status"]["startTime"].as_str().unwrap_or(&now);
    let ended = |code: u8, reason: &str| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": start, "finishedAt": now}});
    // Enough to use up the `backoffLimit` of a Job.
    let crashes = if pod["spec"]["restartPolicy"] == "OnFailure" { 1000 } else { 1 };
    let container = |container: &Value, action: Action| {
        let known = pod["status"]["containerStatuses"].items().iter().find(|one| one["name"] == container["name"]);
        let restarts = known.and_then(|one| one["restartCount"].as_u64()).unwrap_or(0);
        let (state, last) = match action {
            Action::Succeed => (ended(0, "Completed"), json!({})),
            Action::Fail => (ended(1, "Error"), json!({})),
            Action::CrashLoop => (json!({"waiting": {"reason": "CrashLoopBackOff"}}), ended(1, "Error")),
            _ => (json!({"running": {"startedAt": start}}), json!({})),
        };
        json!({"name": container["name"], "image": container["image"], "imageID": "",
            "restartCount": restarts + if action == Action::CrashLoop { crashes } else { 0 }, "ready": matches!(action, Action::Run { .. }),
            "started": state.get("running").is_some(), "state": state, "lastState": last})
    };
    let of = |field: &str| pod["spec"][field].items().iter();
    let containers = of("containers").map(|one| container(one, action));
    let has_ended = matches!(action, Action::Succeed | Action::Fail);
    let init_containers = of("initContainers").map(|one| {
        let is_sidecar = one["restartPolicy"] == "Always" && !has_ended;
        container(one, if is_sidecar { Action::Run { ready: true } } else { Action::Succeed })
    });

    let ours = [
        ("PodScheduled", true),
        ("Initialized", true),
        ("ContainersReady", matches!(action, Action::Run { .. })),
        ("Ready", action == Action::Run { ready: true }),
    ];
    let mut conditions = pod["status"]["conditions"].items().to_vec();
    conditions.retain(|condition| ours.iter().all(|(name, _)| condition["type"] != *name));
    conditions.extend(ours.map(
        |(name, holds)| json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now}),
    ));
    let phase = match action {
        Action::Succeed => "Succeeded",
        Action::Fail => "Failed",
        _ => "Running",
    };
    json!({"phase": phase, "startTime": start, "conditions": conditions,
        "hostIP": NODE_ADDRESS, "hostIPs": [{"ip": NODE_ADDRESS}], "podIP": address, "podIPs": [{"ip": address}],
        "containerStatuses": Vec::from_iter(containers), "initContainerStatuses": Vec::from_iter(init_containers)})
}
