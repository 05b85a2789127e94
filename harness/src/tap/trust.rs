//! Keeps the API server's trust in the tap when a controller injects a CA of its own into its webhooks' configuration.
//!
//! Putting ours back afterwards would set off the controller again, for ever. So its write is tried as a dry run, and
//! the result is stored with both CAs. Its next attempt then changes nothing.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::WebhookRoute;
use crate::install::client_configs;
use crate::ledger::Request;

pub(super) fn may_replace_ca(request: &Request) -> bool {
    let resource = request.key.resource.as_str();
    let has_webhooks = resource.ends_with("webhookconfigurations.admissionregistration.k8s.io")
        || resource == "customresourcedefinitions.apiextensions.k8s.io";
    has_webhooks && matches!(request.verb, "update" | "patch") && request.subresource.is_none() && !request.dry_run
}

/// Adds our CA to each webhook that leads to the tap and lacks it. Tells whether there was one.
pub(super) fn restore(object: &mut Value, route: &WebhookRoute) -> bool {
    let pem = |bundle: &str| String::from_utf8_lossy(&BASE64_STANDARD.decode(bundle).unwrap_or_default()).into_owned();
    let (ours, mut restored) = (pem(&route.ca_bundle), false);
    for config in client_configs(object) {
        let theirs = pem(config["caBundle"].as_str().unwrap_or_default());
        if config["url"].as_str().is_some_and(|url| url.starts_with(&route.base)) && !theirs.contains(&ours) {
            config["caBundle"] = BASE64_STANDARD.encode(format!("{theirs}\n{ours}")).into();
            restored = true;
        }
    }
    restored
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case("https://tap/a", "theirs", "theirs\nours")]
    #[case("https://tap/a", "theirs\nours", "theirs\nours")]
    #[case("https://elsewhere/a", "theirs", "theirs")]
    fn only_a_webhook_of_the_tap_gets_our_ca(#[case] url: &str, #[case] before: &str, #[case] after: &str) {
        let route = WebhookRoute {
            base: "https://tap".into(),
            ca_bundle: BASE64_STANDARD.encode("ours"),
            ..Default::default()
        };
        let configuration = |pem: &str| {
            json!({"apiVersion": "admissionregistration.k8s.io/v1",
                "webhooks": [{"clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(pem)}}]})
        };
        let mut object = configuration(before);
        assert_eq!(restore(&mut object, &route), before != after);
        assert_eq!(object, configuration(after));
    }
}
