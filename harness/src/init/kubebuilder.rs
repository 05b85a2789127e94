//! A project that kubebuilder or operator-sdk scaffolded.

use serde_json::Value;

use super::survey::Survey;
use super::{Draft, TARGET, quoted};
use crate::api::Object;
use crate::install::kustomize;
use crate::yaml::{InputError, read_text};

const OVERLAY: &str = "config/default";

pub(super) fn draft(survey: &Survey) -> Result<Draft, InputError> {
    let overlay = survey.dir.join(OVERLAY);
    let manifests = kustomize(&overlay).map_err(|cause| InputError::in_file(&overlay, cause))?;
    let objects = || manifests.iter().map(|manifest| &manifest.object);
    let package = if survey.dir.join("cmd/main.go").is_file() { "./cmd" } else { "." };
    let main = read_text(&survey.dir.join(package).join("main.go"))?;
    let has_flag = |name: &str| main.contains(&format!("\"{name}\""));

    let mut target = format!(
        "install:\n  - kustomize: {OVERLAY}\ncontroller:\n  build: [go, build, -o, bin/manager, {package}]\n  command:\n    - bin/manager\n"
    );
    let flags = [
        ("metrics-bind-address", "0"),
        ("health-probe-bind-address", "127.0.0.1:${{ ports.health }}"),
        ("webhook-port", "${{ webhook.port }}"),
    ];
    target.extend(
        flags.iter().filter(|(name, _)| has_flag(name)).map(|(name, value)| format!("    - --{name}={value}\n")),
    );
    if objects().any(declares_webhook) && !has_flag("webhook-port") {
        target += "  # controller-runtime's default, which this manager has no flag to change.\n  webhookPort: 9443\n";
    }
    if let Some(account) = objects().find_map(account_of) {
        target += &format!("  serviceAccount: {}\n", quoted(&account));
    }
    if has_flag("health-probe-bind-address") {
        target += "  ready: {http: \"http://127.0.0.1:${{ ports.health }}/readyz\"}\n";
    }
    Ok(Draft { layout: "kubebuilder", files: vec![(TARGET.into(), target)], chores: Vec::new() })
}

fn declares_webhook(object: &Value) -> bool {
    object.kind().ends_with("WebhookConfiguration") || object["spec"]["conversion"]["strategy"] == "Webhook"
}

fn account_of(object: &Value) -> Option<String> {
    let name = object["spec"]["template"]["spec"]["serviceAccountName"].as_str()?;
    (object.kind() == "Deployment").then(|| format!("{}/{name}", object.namespace().unwrap_or("default")))
}
