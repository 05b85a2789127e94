//! What the `existing` backend does to a cluster that is not its own.
//!
//! An outer run supplies that cluster. One of its steps is the inner run, and the rest look at what is left.

mod support;

use serde_json::{Value, json};
use support::{ROOT, TempSuite, apply_widget, binary, specimen_target};

fn inner_run(inner: &TempSuite, exit_code: u8) -> Value {
    let (suite, report) = (inner.path(), inner.path().join("report.json"));
    let command =
        json!([binary(), "run", "--backend=existing", "--context=towtank", "--suite", suite, "--json", report]);
    json!({"exec": command, "exitCode": exit_code, "timeout": "4m"})
}

fn inner_failures(inner: &TempSuite) -> Vec<String> {
    let report: Value = serde_json::from_str(&inner.read("report.json")).unwrap_or_default();
    let tests = report["tests"].as_array().into_iter().flatten();
    tests
        .filter_map(|test| Some(format!("{}: {}", test["name"].as_str()?, test["failure"]["message"].as_str()?)))
        .collect()
}

#[test]
fn it_deletes_what_it_created_and_nothing_else() {
    let inner = TempSuite::specimen();
    // The deployed CRD knows `spec.deployed`, and the inner target's does not.
    let defaulted = ["expect: widget/a, match: {spec: {size: 1}}", "expect: cm/a"];
    inner.steps("uses-the-deployed-crd", &[&apply_widget("a", "deployed: true"), defaulted[0], defaulted[1]]);
    inner.steps("deletes-a-stranger", &["delete: {kind: cm, name: bystander, namespace: default}"]);
    inner.steps("replaces-the-crd", &[&format!("apply: {}", json!(format!("{ROOT}/tests/specimen/config/crd.yaml")))]);
    let elsewhere = "{apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a, namespace: default}, spec: {behaviour: idle}}";
    let untouched = "expect: {kind: widget, name: a, namespace: default}, match: {spec: {size: {$absent: true}}}";
    inner.steps("webhooks-stay-in-its-namespaces", &[&format!("apply: {elsewhere}"), untouched]);

    let outer = TempSuite::with_target(&json!({"install": ["crd.yaml"]}));
    let crd = include_str!("specimen/config/crd.yaml");
    outer.write("crd.yaml", &crd.replace("delay: {type: integer}", "deployed: {type: boolean}"));
    let bystander = json!({"kind": "cm", "name": "bystander", "namespace": "default"});
    let steps = json!([
        {"apply": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "bystander", "namespace": "default"}}},
        inner_run(&inner, 1),
        {"expect": bystander},
        {"apply": {"apiVersion": "specimen.test/v1", "kind": "Widget", "metadata": {"name": "b"}, "spec": {"deployed": true}}},
        {"absent": {"kind": "widgets", "namespace": "default"}},
        {"absent": "mutatingwebhookconfigurations"},
        {"absent": "validatingwebhookconfigurations"},
        {"absent": "clusterrole/specimen"},
        {"absent": "clusterrolebinding/specimen"},
        {"expect": {"kind": "namespaces", "labels": "towtank-run"}, "names": ["${{ namespace }}"], "timeout": "2m"},
    ]);
    outer.scenario("outer", &json!({"steps": steps}).to_string()).run(&[]).exits(0);
    assert_eq!(
        inner_failures(&inner),
        [
            "deletes-a-stranger: ConfigMap/bystander was in the cluster before this run, so no step may change it",
            "replaces-the-crd: CustomResourceDefinition/widgets.specimen.test was in the cluster before this run, so no step may change it",
        ]
    );
}

#[test]
fn with_no_controller_it_tests_the_operator_that_is_deployed() {
    let inner = TempSuite::empty();
    inner.steps("right", &[&apply_widget("a", "behaviour: releases"), "expect: cm/a, match: {data: {size: '1'}}"]);
    inner.steps("too-early", &[&apply_widget("a", "behaviour: plain"), "absent: cm/a, timeout: 2s"]);

    let mut deployed = specimen_target();
    deployed["settings"]["think"] = "50".into();
    let outer = TempSuite::with_target(&deployed);
    outer.scenario("outer", &json!({"steps": [inner_run(&inner, 1)]}).to_string()).run(&[]).exits(0);
    assert_eq!(inner_failures(&inner), ["too-early: ConfigMap/a exists"]);
}
