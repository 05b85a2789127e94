//! The status that a kubelet would report.

use serde_json::{Value, json};

use super::NODE_ADDRESS;
use super::chore::Chore;
use crate::api::Object;

pub(super) fn after(pod: &Value, chore: Chore, address: &str) -> Value {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let start = pod["status"]["startTime"].as_str().unwrap_or(&now);
    let ended = |code: u8, reason: &str| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": start, "finishedAt": now}});
    // Enough to use up the `backoffLimit` of a Job.
    let crashes = if pod["spec"]["restartPolicy"] == "OnFailure" { 1000 } else { 1 };
    let container = |container: &Value, chore: Chore| {
        let known = pod["status"]["containerStatuses"].items().iter().find(|one| one["name"] == container["name"]);
        let restarts = known.and_then(|one| one["restartCount"].as_u64()).unwrap_or(0);
        let (state, last) = match chore {
            Chore::Succeed => (ended(0, "Completed"), json!({})),
            Chore::Fail => (ended(1, "Error"), json!({})),
            Chore::CrashLoop => (json!({"waiting": {"reason": "CrashLoopBackOff"}}), ended(1, "Error")),
            _ => (json!({"running": {"startedAt": start}}), json!({})),
        };
        json!({"name": container["name"], "image": container["image"], "imageID": "",
            "restartCount": restarts + if chore == Chore::CrashLoop { crashes } else { 0 }, "ready": matches!(chore, Chore::Run { .. }),
            "started": state.get("running").is_some(), "state": state, "lastState": last})
    };
    let of = |field: &str| pod["spec"][field].items().iter();
    let containers = of("containers").map(|one| container(one, chore));
    let has_ended = matches!(chore, Chore::Succeed | Chore::Fail);
    let init_containers = of("initContainers").map(|one| {
        let is_sidecar = one["restartPolicy"] == "Always" && !has_ended;
        container(one, if is_sidecar { Chore::Run { ready: true } } else { Chore::Succeed })
    });

    let ours = [
        ("PodScheduled", true),
        ("Initialized", true),
        ("ContainersReady", matches!(chore, Chore::Run { .. })),
        ("Ready", chore == Chore::Run { ready: true }),
    ];
    let mut conditions = pod["status"]["conditions"].items().to_vec();
    conditions.retain(|condition| ours.iter().all(|(name, _)| condition["type"] != *name));
    conditions.extend(ours.map(
        |(name, holds)| json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now}),
    ));
    let phase = match chore {
        Chore::Succeed => "Succeeded",
        Chore::Fail => "Failed",
        _ => "Running",
    };
    json!({"phase": phase, "startTime": start, "conditions": conditions,
        "hostIP": NODE_ADDRESS, "hostIPs": [{"ip": NODE_ADDRESS}], "podIP": address, "podIPs": [{"ip": address}],
        "containerStatuses": Vec::from_iter(containers), "initContainerStatuses": Vec::from_iter(init_containers)})
}
