//! The `controller` section for a program, run as its Deployment runs it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::pod::{Inputs, Pod};
use super::quoted;
use crate::api::Object;
use crate::cluster::{WorkDir, pod_folder, write_private};
use crate::yaml::to_yaml;

const HEALTH: &str = "${{ ports.health }}";

pub(super) struct Program {
    /// As YAML.
    pub(super) build: String,
    pub(super) command: Vec<String>,
    /// Flags with the values to give them, unless the Deployment does.
    pub(super) flags: Vec<(&'static str, &'static str)>,
    /// Its source asks for what only a Pod has.
    pub(super) expects_pod: bool,
}

fn elects(word: &str) -> bool {
    word.to_lowercase().replace('_', "-").contains("leader-elect")
}

/// A value that stayed behind would make Go ignore all later flags.
fn without_election(arguments: Vec<String>) -> Vec<String> {
    let mut follows_flag = false;
    let mut stays = |word: &String| {
        let is_value =
            std::mem::replace(&mut follows_flag, elects(word) && !word.contains('=')) && !word.starts_with('-');
        !is_value && !elects(word)
    };
    arguments.into_iter().filter(|word| stays(word)).collect()
}

/// Gives the section, and what is left for the user to do.
pub(super) fn section(program: &Program, objects: &[Value]) -> (String, Vec<String>) {
    let pod = Pod::find(objects);
    let Inputs { mut arguments, env, files, namespace, mut manual_steps } =
        pod.as_ref().map(Pod::inputs).unwrap_or_default();
    for (flag, value) in &program.flags {
        if !arguments.iter().any(|given| given.trim_start_matches('-').split('=').next() == Some(flag)) {
            arguments.push(format!("--{flag}={value}"));
        }
    }
    let expects_pod = program.expects_pod || arguments.iter().chain(env.keys()).any(|word| elects(word));
    let in_cluster = expects_pod && can_give_pod_folder();
    if expects_pod && !in_cluster {
        arguments = without_election(arguments);
        manual_steps.push("this system cannot give the operator a Pod's service account folder, so it runs without `inCluster` and leader election".to_owned());
    }
    let uses = |reference: &str| arguments.iter().chain(env.values()).any(|word| word.contains(reference));

    let fixed =
        namespace.map(|name| format!("# The operator works in this one alone.\nnamespace: {}\n", quoted(&name)));
    let mut text = fixed.unwrap_or_default();
    text += &format!("controller:\n  build: {}\n  command:\n", program.build);
    text.extend(
        program
            .command
            .iter()
            .cloned()
            .chain(arguments.iter().map(|word| scalar(word)))
            .map(|word| format!("    - {word}\n")),
    );
    text += &(map("env", &env) + &map("files", &files));
    if objects.iter().any(declares_webhook) && !uses("${{ webhook.port }}") {
        let port = pod.as_ref().and_then(Pod::webhook_port).unwrap_or(9443);
        text += &format!("  # No flag was found that changes it.\n  webhookPort: {port}\n");
    }
    if let Some(account) = pod.as_ref().and_then(Pod::account) {
        text += &format!("  serviceAccount: {}\n", quoted(&account));
    }
    if in_cluster {
        text += "  inCluster: true\n";
    }
    let path = pod.as_ref().and_then(Pod::probe_path).or(uses("health-probe-bind-address").then_some("/readyz"));
    if let Some(path) = path.filter(|_| uses(HEALTH)) {
        text += &format!("  ready: {{http: {}}}\n", Value::from(format!("http://127.0.0.1:{HEALTH}{path}")));
    }
    (text, manual_steps)
}

/// A text, which may have references, as the value of a block's key or item.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with("--")
        && !text.starts_with("---")
        && !text.contains(": ")
        && !text.contains('#')
        && text.chars().all(|c| matches!(c, ' '..='~'));
    if is_plain && !text.ends_with([' ', ':']) { text.to_owned() } else { Value::from(text).to_string() }
}

fn map(name: &str, entries: &BTreeMap<String, String>) -> String {
    let lines =
        Some(entries).filter(|entries| !entries.is_empty()).map(|entries| to_yaml(&serde_json::json!({name: entries})));
    lines.unwrap_or_default().lines().map(|line| format!("  {line}\n")).collect()
}

fn declares_webhook(object: &Value) -> bool {
    object.kind().ends_with("WebhookConfiguration") || object["spec"]["conversion"]["strategy"] == "Webhook"
}

fn can_give_pod_folder() -> bool {
    let Ok(files) = WorkDir::create() else { return false };
    ["token", "ca.crt", "namespace"].iter().all(|name| write_private(files.path().join(name), "").is_ok())
        && pod_folder::wrapper(files.path(), |words| crate::caller::command(&words[0]).args(&words[1..]).output())
            .is_ok()
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("--leader-elect --a b", "--a b")]
    #[case("--leader-election-id x --a", "--a")]
    #[case("--leader-elect=true run", "run")]
    fn a_flag_goes_with_its_value(#[case] arguments: &str, #[case] left: &str) {
        assert_eq!(super::without_election(arguments.split(' ').map(str::to_owned).collect()).join(" "), left);
    }
}
