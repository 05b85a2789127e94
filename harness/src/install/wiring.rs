//! Points webhooks at the tap, and keeps admission rules off other people's namespaces.

use serde_json::{Value, json};

use super::{ADMISSION, ApiService, Installer, RUN_LABEL, is_crd};
use crate::api::{Kinds, Object};

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum WiringError {
    #[error("it declares a webhook, but the target has no `controller` to serve it")]
    NoController,
    #[error(
        "its webhook is behind the Service `{0}`; list that under the `webhookServices` of the controller that serves it"
    )]
    NoServer(String),
    #[error("its webhook is behind the Service `{0}`, which is in the `webhookServices` of several controllers")]
    SeveralServers(String),
}

/// The controller that serves the webhooks behind a Service. Each lists names, with or without their namespace.
pub(crate) fn server_of(service: &Value, services: &[Vec<String>]) -> Result<usize, WiringError> {
    let [namespace, name] = ["namespace", "name"].map(|field| service[field].as_str().unwrap_or_default());
    let full = format!("{namespace}/{name}");
    let serves = |at: &usize| services.len() == 1 || services[*at].iter().any(|one| one == name || *one == full);
    match Vec::from_iter((0..services.len()).filter(serves))[..] {
        [only] => Ok(only),
        [] if services.is_empty() => Err(WiringError::NoController),
        [] => Err(WiringError::NoServer(full)),
        _ => Err(WiringError::SeveralServers(full)),
    }
}

impl Installer {
    /// Whether one of our controllers is the extension server behind this kind.
    pub(crate) fn is_aggregated(&self, resource: &crate::api::Resource) -> bool {
        self.state().aggregated.contains(&resource.group)
    }

    /// Rewrites every `service` reference to a URL of the tap, and gives the controller and the path behind each.
    pub(crate) fn wire(&self, object: &mut Value) -> Result<Vec<(usize, String)>, WiringError> {
        let admission = object.group() == ADMISSION;
        if admission && !self.throwaway {
            self.confine(object);
        }
        let validating = object.kind() == "ValidatingWebhookConfiguration";
        if let Some(&port) = ApiService::of(object).and_then(|api| self.route.api_ports.get(&api.name)) {
            let spec = &mut object["spec"];
            (spec["service"]["port"], spec["caBundle"]) = (port.into(), self.route.ca_bundle.clone().into());
            spec["insecureSkipTLSVerify"] = false.into();
        }
        let mut paths = Vec::new();
        let (kinds, hooks) = (self.api.known_kinds(), object["webhooks"].items().to_vec());
        for config in client_configs(object).into_iter().filter(|config| config["service"].is_object()) {
            let sharers = || hooks.iter().filter(|hook| hook["clientConfig"] == *config);
            let unused = sharers().next().filter(|_| sharers().all(|hook| is_never_called(hook, &kinds)));
            // On a cluster that is not ours, the operator may be deployed behind the Service.
            if self.throwaway || !self.services.is_empty() {
                let controller = server_of(&config["service"], &self.services)?;
                let path = config["service"]["path"].as_str().unwrap_or_default().to_owned();
                *config =
                    json!({"url": self.route.url(controller, &path, validating), "caBundle": self.route.ca_bundle});
                match unused.and_then(|hook| hook["name"].as_str()) {
                    Some(name) => self.state().notes.push(format!(
                        "the webhook {name} is never called: the cluster serves none of the versions in its rules"
                    )),
                    None => paths.push((controller, path)),
                }
            }
        }
        Ok(paths)
    }

    /// Limits a webhook configuration, a policy or a binding to this run's namespaces.
    fn confine(&self, object: &mut Value) {
        let run = self.run_id();
        let confine = |matcher: &mut Value, rules: &str| {
            let Some(matcher) = matcher.as_object_mut() else { return };
            let selector = matcher.entry("namespaceSelector").or_insert(Value::Null);
            let mut expressions = selector["matchExpressions"].items().to_vec();
            expressions.push(json!({"key": RUN_LABEL, "operator": "In", "values": [run]}));
            *selector = json!({"matchLabels": selector["matchLabels"], "matchExpressions": expressions});
            // A namespace selector lets every cluster-scoped object through.
            if let Some(rules) = matcher.get_mut(rules).and_then(Value::as_array_mut) {
                rules.retain(|rule| rule["scope"] != "Cluster");
                rules
                    .iter_mut()
                    .filter_map(Value::as_object_mut)
                    .for_each(|rule| drop(rule.insert("scope".into(), "Namespaced".into())));
            }
        };
        if object.kind().ends_with("WebhookConfiguration") {
            webhooks(object).for_each(|webhook| confine(webhook, "rules"));
        } else if let Some(constraints) = object.pointer_mut("/spec/matchConstraints") {
            confine(constraints, "resourceRules");
        } else if object.kind().ends_with("PolicyBinding") && object["spec"].is_object() {
            // Its policy may be one of the cluster's own.
            let everything =
                json!([{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*/*"]}]);
            let matcher = &mut object["spec"]["matchResources"];
            if matcher.is_null() || (matcher.is_object() && matcher["resourceRules"].items().is_empty()) {
                matcher["resourceRules"] = everything;
            }
            confine(matcher, "resourceRules");
        }
    }
}

/// Whether its rules name only kinds that the cluster has, in versions that it has not. Such a webhook need not answer.
fn is_never_called(webhook: &Value, kinds: &Kinds) -> bool {
    let is_idle = |rule: &Value| {
        let has = |list: &str, name: &str| rule[list].items().iter().any(|one| one == name || one == "*");
        let versions = |group: &Value, resource: &Value| {
            let plural = resource.as_str().and_then(|name| name.split('/').next());
            let served = kinds.all().iter().filter(|one| *group == one.group && plural == Some(&one.plural));
            Vec::from_iter(served.map(|one| &one.version))
        };
        let pairs = rule["apiGroups"]
            .items()
            .iter()
            .flat_map(|group| rule["resources"].items().iter().map(move |one| (group, one)));
        pairs
            .map(|(group, resource)| versions(group, resource))
            .all(|served| !served.is_empty() && !served.iter().any(|version| has("apiVersions", version)))
    };
    let rules = webhook["rules"].items();
    !rules.is_empty() && rules.iter().all(is_idle)
}

/// Where a webhook configuration or a CRD says how to reach its webhooks.
pub(crate) fn client_configs(object: &mut Value) -> Vec<&mut Value> {
    if is_crd(object) {
        object.pointer_mut("/spec/conversion/webhook/clientConfig").into_iter().collect()
    } else if object.group() == ADMISSION {
        webhooks(object).filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
    } else {
        Vec::new()
    }
}

fn webhooks(configuration: &mut Value) -> impl Iterator<Item = &mut Value> {
    configuration.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("a.test", "v2", "boxes", true)]
    #[case("a.test", "v2", "boxes/status", true)]
    #[case("a.test", "v1", "boxes", false)]
    #[case("a.test", "*", "boxes", false)]
    #[case("a.test", "v2", "*", false)]
    #[case("*", "v2", "boxes", false)]
    #[case("a.test", "v2", "crates", false)]
    fn a_webhook_for_a_version_that_is_not_served(
        #[case] group: &str,
        #[case] version: &str,
        #[case] resource: &str,
        #[case] is_idle: bool,
    ) {
        let versions = json!([{"name": "v1", "served": true}]);
        let crd =
            json!({"spec": {"group": "a.test", "names": {"kind": "Box", "plural": "boxes"}, "versions": versions}});
        let webhook = json!({"rules": [{"apiGroups": [group], "apiVersions": [version], "resources": [resource]}]});
        assert_eq!(is_never_called(&webhook, &Kinds::of_crds([crd].iter())), is_idle);
    }

    #[rstest::rstest]
    #[case(&[], Err(WiringError::NoController))]
    #[case(&[""], Ok(0))]
    #[case(&["", "hooks"], Ok(1))]
    #[case(&["b/hooks", "a/hooks"], Ok(1))]
    #[case(&["b/hooks", ""], Err(WiringError::NoServer("a/hooks".into())))]
    #[case(&["hooks", "a/hooks"], Err(WiringError::SeveralServers("a/hooks".into())))]
    fn who_serves_a_webhook(#[case] services: &[&str], #[case] server: Result<usize, WiringError>) {
        let services: Vec<_> = services.iter().map(|one| vec![(*one).to_owned()]).collect();
        assert_eq!(server_of(&json!({"namespace": "a", "name": "hooks"}), &services), server);
    }
}
