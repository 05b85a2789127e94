//! The scenario language against the specimen controller. In each suite under `tests/suites`,
//! everything in `passes/` must pass, and everything in `fails/` must fail as the snapshot says.

use crate::support::{Run, TempSuite, apply_widget};

/// Asserts the passes, and gives the failures.
fn failures(run: &Run) -> String {
    let failures = run.failures(|name| name.starts_with("fails/"));
    assert_ne!(run.exits(i32::from(!failures.is_empty())).report["passed"], 0, "{run}");
    failures
}

#[test]
fn checks() {
    let run = TempSuite::copy_of("checks").run(&["--jobs", "40"]);
    insta::assert_snapshot!(failures(&run));
}

#[test]
fn writes() {
    let run = TempSuite::copy_of("writes").run(&["--jobs", "40"]);
    insta::assert_snapshot!(failures(&run));
}

#[test]
fn cluster_wide_changes_are_in_force_at_once_and_undone_afterwards() {
    assert_eq!(failures(&TempSuite::copy_of("cluster-wide").run(&[])), "");
}

#[test]
fn nodes_reviews_and_simulated_workloads() {
    insta::assert_snapshot!(failures(&TempSuite::copy_of("simulated").run(&[])));
}

#[test]
fn hot_loops_missing_rights_and_faults() {
    let suite = TempSuite::copy_of("bugs");
    let run = suite.run(&["--rbac", "role.yaml"]);
    insta::assert_snapshot!(failures(&run));
    insta::assert_snapshot!("least_role", suite.read("role.yaml"));
    let timeline = run.test("fails/gives-up")["timeline"].as_array().unwrap();
    assert!(timeline.iter().any(|one| one["verb"] == "create" && one["status"] == 500 && one["fault"] == "refused"));
}

#[test]
#[ignore = "slow"]
fn slow_a_crd_followed_at_once_by_an_instance_works_a_hundred_times() {
    let version = |name: &str, served: bool| {
        format!("{{name: {name}, served: {served}, storage: {served}, schema: {{openAPIV3Schema: {{type: object}}}}}}")
    };
    let pair = |n: usize| {
        let spec = format!(
            "{{group: g{n}.test, scope: Namespaced, names: {{kind: Thing, plural: things}}, versions: [{}, {}]}}",
            version("v1", true),
            version("v2", false)
        );
        let kind = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition";
        [
            format!("apply: {{{kind}, metadata: {{name: things.g{n}.test}}, spec: {spec}}}"),
            format!("create: {{apiVersion: g{n}.test/v1, kind: Thing, metadata: {{name: a}}}}"),
        ]
    };
    let steps: Vec<_> = (0..100).flat_map(pair).collect();
    let suite = TempSuite::empty();
    suite.steps("hundred", &steps.iter().map(String::as_str).collect::<Vec<_>>()).run(&["--timeout", "60s"]).exits(0);
}

#[test]
fn snapshots_are_written_compared_and_offered_for_review() {
    let suite = TempSuite::specimen();
    let scenario = |name: &str, size: u8| {
        let apply = apply_widget("a", &format!("behaviour: duplicates, size: {size}"));
        suite.steps(name, &[&apply, "snapshot: end, of: [widgets, cm], timeout: 2s"]);
    };
    scenario("kept", 1);
    scenario("changed", 1);
    suite.run(&["--update"]).exits(0).says("wrote snapshots/kept/end.snap");
    insta::assert_snapshot!("stored", suite.read("snapshots/kept/end.snap").replace("---\n", ""));

    scenario("changed", 2);
    let before = suite.read("snapshots/changed/end.snap");
    let lenient = [("INSTA_UPDATE", "always"), ("INSTA_FORCE_PASS", "1")];
    let run = Run::reported(suite.command().arg("run").envs(lenient));
    run.exits(1).passed("kept").says("-    size: 1").says("+    size: 2").says("accept: towtank run --update changed");
    assert_eq!(suite.read("snapshots/changed/end.snap"), before);
    assert!(suite.read("snapshots/changed/end.snap.new").contains("size: 2"));

    scenario("new", 1);
    Run::of(suite.command().args(["run", "new"]).env("CI", "true")).exits(1).says("there is no snapshot");
    assert!(!suite.path().join("snapshots/new").exists());
}

#[test]
fn an_update_reaches_the_controller_after_the_creation() {
    let suite = TempSuite::specimen();
    // It creates its ConfigMap and never updates it. Beside others, it is slow to look at a new Widget.
    let (create, resize) = (
        |size| apply_widget("w", &format!("behaviour: duplicates, size: {size}")),
        "patch: widget/w, merge: {spec: {size: 2}}",
    );
    let first_size = "expect: configmaps, all: {data: {size: '1'}}, timeout: 1s";
    suite.steps("patch", &[&create(1), resize, first_size]).steps("apply", &[&create(1), &create(2), first_size]);
    suite.run(&["--repeat", "8"]).exits(0);
}
