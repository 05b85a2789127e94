//! Points webhooks at the tap, and keeps admission rules off other people's namespaces.

use serde_json::{Value, json};

use super::{Installer, RUN_LABEL, is_crd};
use crate::api::Object;

impl Installer {
    /// Rewrites every `service` reference to a URL of the tap, and gives the paths behind them.
    pub(crate) fn wire(&self, object: &mut Value) -> Result<Vec<String>, String> {
        let admission = object.group() == "admissionregistration.k8s.io";
        if admission && !self.throwaway {
            self.confine(object);
        }
        let validating = object.kind() == "ValidatingWebhookConfiguration";
        let mut paths = Vec::new();
        for config in client_configs(object).into_iter().filter(|config| config["service"].is_object()) {
            if self.served {
                let path = config["service"]["path"].as_str().unwrap_or_default().to_owned();
                *config = json!({"url": self.route.url(&path, validating), "caBundle": self.route.ca_bundle});
                paths.push(path);
            } else if self.throwaway {
                return Err("it declares a webhook, but the target has no `controller` to serve it".to_owned());
            }
        }
        Ok(paths)
    }

    /// Limits a webhook configuration or a policy to this run's namespaces.
    fn confine(&self, object: &mut Value) {
        let run = self.prefix.trim_end_matches('-');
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
        }
    }
}

/// Where a webhook configuration or a CRD says how to reach its webhooks.
pub(crate) fn client_configs(object: &mut Value) -> Vec<&mut Value> {
    if is_crd(object) {
        object.pointer_mut("/spec/conversion/webhook/clientConfig").into_iter().collect()
    } else if object.group() == "admissionregistration.k8s.io" {
        webhooks(object).filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
    } else {
        Vec::new()
    }
}

fn webhooks(configuration: &mut Value) -> impl Iterator<Item = &mut Value> {
    configuration.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten()
}
