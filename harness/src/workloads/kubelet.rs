//! A kubelet that runs nothing: it only writes what one would.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use futures::FutureExt;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::action::Action;
use super::{Kubelet, NODE_ADDRESS, Reconciler, placement, status};
use crate::api::{Api, ApiError, Call, Key, Object, Resource};
use crate::ledger::Ledger;

/// 198.18.0.0/15 is set aside for tests.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
/// `kubectl delete` reads the Pod and then watches its name. It waits for ever if the Pod is replaced in between, for which no
/// real kubelet is quick enough.
const STOP_TIME: Duration = Duration::from_millis(500);

pub(super) struct SimulatedKubelet {
    api: Api,
    ledger: Weak<Ledger>,
    pods: Arc<Resource>,
    next_address: AtomicU32,
    /// By uid: when the containers of a deleted Pod will have stopped.
    stop_times: Mutex<HashMap<String, Instant>>,
}

impl SimulatedKubelet {
    pub(super) fn new(api: &Api, ledger: &Arc<Ledger>, pods: &Arc<Resource>) -> Self {
        let (api, ledger, pods) = (api.clone(), Arc::downgrade(ledger), Arc::clone(pods));
        Self { api, ledger, pods, next_address: FIRST_ADDRESS.to_bits().into(), stop_times: Mutex::default() }
    }

    /// A Pod takes time to stop only while its scenario runs a program.
    fn is_stopping(&self, pod: &Value) -> bool {
        let mut stop_times = self.stop_times.lock().unwrap_or_else(PoisonError::into_inner);
        let begin = |ledger: Arc<Ledger>| {
            let (stopped, look_again) = (Instant::now() + STOP_TIME, ledger.pod_rules.clone());
            tokio::spawn(tokio::time::sleep_until(stopped).map(move |()| look_again.send_replace(())));
            stopped
        };
        let with_program = || self.ledger.upgrade().filter(|ledger| ledger.has_program(&Key::of("pods", pod)));
        let stopped = stop_times.remove(pod.uid()).or_else(|| with_program().map(begin));
        let to_come = stopped.filter(|stopped| Instant::now() < *stopped);
        stop_times.extend(to_come.map(|stopped| (pod.uid().to_owned(), stopped)));
        to_come.is_some()
    }

    fn address_of(&self, pod: &Value) -> String {
        match pod["status"]["podIP"].as_str() {
            Some(address) => address.to_owned(),
            None if pod["spec"]["hostNetwork"] == true => NODE_ADDRESS.to_owned(),
            None => Ipv4Addr::from_bits(self.next_address.fetch_add(1, Ordering::Relaxed)).to_string(),
        }
    }
}

impl Reconciler for SimulatedKubelet {
    fn field_selector(&self) -> &'static str {
        if Kubelet::of(&self.ledger).simulates { "" } else { "spec.nodeName!=" }
    }

    async fn next_write(&self, pod: &Value, is_deleted: bool) -> Result<Option<Call>, ApiError> {
        let state = self.ledger.upgrade().and_then(|ledger| ledger.pod_state(pod));
        let Some(action) = Action::of(pod, Kubelet::of(&self.ledger), state).filter(|_| !is_deleted) else {
            return Ok(None);
        };
        let path = self.pods.path(pod.namespace(), Some(pod.name()));
        Ok(Some(match action {
            Action::Remove if self.is_stopping(pod) => return Ok(None),
            Action::Remove => {
                Call::delete(path, &json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}}))
            }
            Action::Bind => {
                let nodes = self.api.call(Call::get("/api/v1/nodes")).await?;
                let target = json!({"kind": "Node", "name": placement::choose(pod, nodes["items"].items())});
                let binding = json!({"metadata": {"name": pod.name(), "uid": pod.uid()}, "target": target});
                Call::post(format!("{path}/binding"), &binding)
            }
            action => {
                let metadata = json!({"resourceVersion": pod["metadata"]["resourceVersion"]});
                let status = status::after(pod, action, &self.address_of(pod));
                Call::merge(format!("{path}/status"), &json!({"metadata": metadata, "status": status}))
            }
        }))
    }
}
