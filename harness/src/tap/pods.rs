//! Answers `pods/exec` and `pods/log` in a kubelet's place.

use std::sync::Arc;

use bytes::Bytes;
use http::{Response, StatusCode, header};
use serde_json::{Value, json};

use super::forward::{Exchange, Proxy, passed_on};
use super::parse::{Query, with_parameters};
use super::remote_command::{Protocol, Streams};
use super::serve::{Answer, Cut, refusal, whole};
use crate::api::{ApiError, Call, Object};
use crate::ledger::{Decision, InFlight, Outcome, Request};
use crate::scenario::{POD_EXEC, POD_LOG, Reply};

/// No container can have this name.
const NO_CONTAINER: &str = "towtank.no.container";

/// The container that the API server would pick, or its words for why there is none.
fn container<'a>(pod: &'a Value, wanted: &'a str) -> Result<&'a str, String> {
    let names = |list: &str| Vec::from_iter(pod["spec"][list].items().iter().filter_map(|one| one["name"].as_str()));
    let (main, name) = (names("containers"), pod.name());
    match (wanted, &main[..]) {
        ("", [only]) => Ok(only),
        ("", _) => {
            Err(format!("a container name must be specified for pod {name}, choose one of: [{}]", main.join(" ")))
        }
        _ if [main.clone(), names("initContainers"), names("ephemeralContainers")].concat().contains(&wanted) => {
            Ok(wanted)
        }
        _ => Err(format!("container {wanted} is not valid for pod {name}")),
    }
}

impl Proxy {
    /// The call, if it is for the tap to answer. A Pod that is missing, or that has a kubelet and no stub, is the server's.
    pub(super) async fn scripted_call(
        &self,
        Exchange { head, request, .. }: &Exchange,
    ) -> Result<Option<(Value, Value)>, Cut> {
        let get = Call::get(format!("/api/v1/namespaces/{}/pods/{}", request.key.namespace, request.key.name));
        let pod = self.upstream.admin.call_if_found(get).await.map_err(|error| self.cannot_carry(request, &error))?;
        let Some(pod) = pod else { return Ok(None) };
        let (query, is_exec) = (Query::of(&head.uri), request.subresource.as_deref() == Some("exec"));
        let service = if is_exec { POD_EXEC } else { POD_LOG };
        let mut call = json!({"calls": service, "namespace": request.key.namespace, "pod": request.key.name,
            "container": container(&pod, query.get("container")).ok()});
        if is_exec {
            let pairs = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
            call["command"] =
                Vec::from_iter(pairs.filter(|(name, _)| name == "command").map(|(_, word)| word)).join(" ").into();
        }
        if !self.tracker.is_stubbed(request, service)
            && self.has_kubelet(&pod).await.map_err(|error| self.cannot_carry(request, &error))?
        {
            self.tracker.passed_on(request, call);
            return Ok(None);
        }
        Ok(Some((call, pod)))
    }

    /// A Node that a step has made has no address, unless the scenario serves as its kubelet.
    async fn has_kubelet(&self, pod: &Value) -> Result<bool, ApiError> {
        let name = pod["spec"]["nodeName"].as_str().filter(|name| *name != crate::workloads::NODE);
        let Some(name) = name else { return Ok(false) };
        let node = self.upstream.admin.call_if_found(Call::get(format!("/api/v1/nodes/{name}"))).await?;
        Ok(node.is_some_and(|node| !node["status"]["addresses"].items().is_empty()))
    }

    pub(super) async fn answer_for_pod(
        self: &Arc<Self>,
        Exchange { head, caller, upgrade, mut request, .. }: Exchange,
        (call, pod): (Value, Value),
        in_flight: Option<InFlight>,
    ) -> Answer {
        // The server checks rights and admission, and then stops at the container, before it looks for a kubelet.
        let (mut trial, query) = (head.clone(), Query::of(&head.uri));
        trial.uri = with_parameters(&head.uri, &format!("container={NO_CONTAINER}")).map_err(|_| Cut)?;
        let tried = self
            .upstream
            .send(trial, Bytes::new(), caller)
            .await
            .map_err(|error| self.cannot_carry(&request, &error))?;
        if tried.status() != StatusCode::BAD_REQUEST {
            return self.record(tried, &mut request, &Decision::Forward).await.map(passed_on);
        }
        let protocol = Protocol::of(&head.headers).zip(upgrade);
        let problem = match container(&pod, query.get("container")) {
            Err(why) => why,
            Ok(_) if call["calls"] == POD_LOG => return self.log(&request, &call, in_flight).await,
            Ok(_) => match protocol {
                Some((protocol, upgrade)) => {
                    let (proxy, response) = (Arc::clone(self), protocol.accept());
                    tokio::spawn(self.tracker.ledger.tap_work.until_done(async move {
                        let (_in_flight, streams) = (in_flight, Streams::of(&query));
                        let (mut session, stdin) = protocol.open(upgrade.await.ok()?, streams).await?;
                        let mut call = call;
                        stdin.into_iter().for_each(|text| call["stdin"] = text.into());
                        let (reply, decision) = proxy.decide(&request, &call, StatusCode::SWITCHING_PROTOCOLS);
                        // A caller that hangs up ends this wait.
                        tokio::time::timeout(reply.delay, session.hung_up()).await.err()?;
                        proxy.lose_answer(&decision).await.ok()?;
                        session.finish(&reply).await
                    }));
                    return response;
                }
                None => "Upgrade request required".to_owned(),
            },
        };
        self.tracker.finish(&request, &Outcome { status: 400, body: &call, decision: &Decision::Forward });
        Ok(refusal(400, &problem))
    }

    fn decide(&self, request: &Request, call: &Value, accepted: StatusCode) -> (Reply, Decision) {
        let (reply, decision) = self.tracker.answer_call(request, call);
        let status = reply.status.map_or(0, |status| if status < 300 { accepted.as_u16() } else { status });
        self.tracker.finish(request, &Outcome { status, body: call, decision: &decision });
        (reply, decision)
    }

    async fn log(&self, request: &Request, call: &Value, _in_flight: Option<InFlight>) -> Answer {
        let (reply, decision) = self.decide(request, call, StatusCode::OK);
        tokio::time::sleep(reply.delay).await;
        self.lose_answer(&decision).await?;
        match reply.status.ok_or(Cut)? {
            ..300 => {
                Response::builder().header(header::CONTENT_TYPE, "text/plain").body(whole(reply.body)).map_err(|_| Cut)
            }
            code => Ok(refusal(code, "the log cannot be read")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("[{name: a}]", "", Some("a"))]
    #[case("[{name: a}, {name: b}]", "", None)]
    #[case("[{name: a}, {name: b}]", "b", Some("b"))]
    #[case("[{name: a}]", "init", Some("init"))]
    #[case("[{name: a}]", "b", None)]
    fn which_container(#[case] containers: &str, #[case] wanted: &str, #[case] picked: Option<&str>) {
        let pod = format!("spec: {{containers: {containers}, initContainers: [{{name: init}}]}}");
        assert_eq!(container(&serde_yaml::from_str(&pod).unwrap(), wanted).ok(), picked);
    }
}
