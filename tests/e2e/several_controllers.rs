//! A target with two controllers, each with its own command, account and webhooks.

use crate::support::{TempSuite, apply_widget, specimen_target};
use serde_json::{Value, json};

/// `worker` is the specimen under its role. `hooks` serves the webhooks, and is too slow to do anything else.
fn target() -> Value {
    let mut target = specimen_target();
    let (mut worker, mut hooks) = (target["controller"].clone(), target["controller"].take());
    worker["env"] = json!({});
    hooks["env"]["THINK_MS"] = "3600000".into();
    hooks.as_object_mut().into_iter().for_each(|hooks| drop(hooks.remove("serviceAccount")));
    hooks["webhookServices"] = json!(["specimen"]);
    json!({"install": target["install"], "settings": target["settings"], "controllers": {"worker": worker, "hooks": hooks}})
}

#[test]
fn each_does_its_part_under_its_own_account() {
    let (suite, plain) = (TempSuite::with_target(&target()), apply_widget("a", "behaviour: plain"));
    let refused = format!("{}, rejected: {{code: 403}}", apply_widget("b", "behaviour: plain, size: 101"));
    let crash = "fault: {verb: create, kind: configmaps}, respond: crash";
    suite
        .steps("both", &[&plain, "expect: configmap/a", &refused])
        .steps("crash", &[crash, &plain, "expect: widget/a, match: {status: {phase: Ready}}"])
        .steps(
            "stop",
            &[
                "controller: stop, of: worker",
                &plain,
                "absent: configmap/a",
                "controller: start",
                "expect: configmap/a",
            ],
        );
    suite.run(&["--rbac", "roles.yaml"]).exits(0).says("passed again");
    let roles = suite.read("roles.yaml");
    let (hooks, worker) = roles.split_once("---\n").unwrap();
    assert!(hooks.contains("name: hooks") && !hooks.contains("configmaps") && worker.contains("configmaps"), "{roles}");

    let run = suite.steps("exits", &[&apply_widget("a", "behaviour: exits"), "settle: {}"]).run(&["exits"]);
    assert!(run.failure("exits").contains("[controllerExit] worker: the controller exited by itself"), "{run}");
}

#[test]
fn a_webhook_needs_a_controller_and_a_step_a_known_name() {
    let mut target = target();
    let suite = TempSuite::with_target(&target);
    suite.steps("a", &["controller: stop, of: other"]).run(&[]).exits(2).says("`controllers` has no `other`");
    target["controllers"]["hooks"]["webhookServices"] = json!(["elsewhere"]);
    let suite = TempSuite::with_target(&target);
    suite.steps("a", &["settle: {}"]).run(&[]).exits(3).says("behind the Service `default/specimen`; list that under");
    target["controller"] = target["controllers"]["worker"].clone();
    TempSuite::with_target(&target).steps("a", &["settle: {}"]).run(&[]).exits(2).says("not both");
}
