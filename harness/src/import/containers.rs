//! Tells from a test's steps that it needs a container to run, which a simulated Pod has not.

use regex::Regex;
use serde_json::Value;

use crate::api::Object;
use crate::chainsaw::{Task, When};
use crate::scenario::{Action, Scenario};
use crate::yaml::InputError;

pub(super) fn need_of(scenario: &Scenario) -> Option<InputError> {
    let mut has_made_a_job = false;
    for step in scenario.steps.iter().map(|step| step.outline()) {
        let Action::Chainsaw(operation) = &step.action else { continue };
        has_made_a_job |= operation.task.change().is_some_and(|(_, one)| matches!(one.resource.kind(), "Job" | "Pod"));
        let why = match &operation.task {
            _ if operation.when != When::Try => None,
            Task::Command(program) => {
                let words = [&program.entrypoint].into_iter().chain(&program.args).chain(&program.content);
                use_of_container(&Vec::from_iter(words.map(String::as_str)).join(" "), has_made_a_job)
            }
            Task::Assert(check) if has_made_a_job && is_success(&check.resource) => Some(SUCCESS.to_owned()),
            _ => None,
        };
        if let Some(why) = why {
            return Some(InputError::at(&step.location, format!("it needs a running container, for {why}")));
        }
    }
    None
}

/// Such a Job does the test's checking, and a simulated one always succeeds.
const SUCCESS: &str = "the success of its own Job or Pod";

fn is_success(object: &Value) -> bool {
    let status = object["status"].to_string();
    matches!(object.kind(), "Job" | "Pod")
        && ["succeeded", "Succeeded", "Complete"].iter().any(|word| status.contains(word))
}

fn use_of_container(script: &str, has_made_a_job: bool) -> Option<String> {
    let script = script.replace("\\\n", " ");
    let find = |pattern: &str| Some(Regex::new(pattern).ok()?.captures(&script)?.get(1)?.as_str().to_owned());
    // Flags and their values may come before the subcommand.
    let subcommand =
        find(r"(?m)^[^#\n]*\bkubectl(?: +-\S+(?: +[^-\s]\S*)??)* +(logs|exec|attach|cp|port-forward|debug|top)\b");
    (subcommand.map(|name| format!("`kubectl {name}`")))
        .or_else(|| {
            find(r"(?m)^[^#\n]*--raw\b.*/(proxy)\b").map(|_| "a request through the API server's proxy".to_owned())
        })
        .or_else(|| {
            // A port of this machine is an Ingress's or a NodePort of a kind cluster.
            let local = r"(?m)^[^#\n]*\b(curl|wget)\b[^|;&\n]*(?:\blocalhost|\b127\.0\.0\.1|\.svc)\b";
            find(local)
                .or_else(|| find(r"(?m)^[^#\n]*(--raw)[= ]\W?https?://"))
                .map(|by| format!("a request with `{by}`"))
        })
        .or_else(|| find(r"(?i)--for[= ](condition=complete)").filter(|_| has_made_a_job).map(|_| SUCCESS.to_owned()))
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("V=$(kubectl logs deploy/a | head -1)", true)]
    #[case("kubectl -n $NAMESPACE \\\n exec a -- true", true)]
    #[case("kubectl get --raw /api/v1/namespaces/a/pods/b:80/proxy/metrics", true)]
    #[case("kubectl wait job/a --for=condition=Complete", true)]
    #[case("for i in 1 2; do curl --resolve a.test:80:127.0.0.1 http://a.test && break; done", true)]
    #[case("wget -qO- http://a.$NAMESPACE.svc:80", true)]
    #[case("kubectl get --raw https://$SERVICE:8443/metrics", true)]
    #[case("curl -sL https://a.test/a.yaml | sed s/a/localhost/", false)]
    #[case("kubectl -n a get configmap logs", false)]
    #[case("# kubectl logs a\nkubectl get --raw /healthz", false)]
    fn a_script_that_needs_a_container(#[case] script: &str, #[case] needs: bool) {
        assert_eq!(super::use_of_container(script, true).is_some(), needs);
    }
}
