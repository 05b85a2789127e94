//! A scenario's verdict does not depend on what ran before it or beside it.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::evidence::{ABSENT, source, suite};
use crate::support::{Run, SPECIMEN, TempSuite, binary};

const RESULT: &str = "expect: configmap/result";

fn config_map(name: &str, rest: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, {rest}}}")
}

/// The specimen in this mode, with two ConfigMaps installed in `default`, and more keys for the target.
fn suite_with(mode: &str, keys: Value) -> TempSuite {
    let suite = suite(json!({"command": [SPECIMEN, mode]}));
    let mut target: Value = serde_json::from_str(&suite.read("towtank.yaml")).unwrap();
    target["install"] = "install.yaml".into();
    target.as_object_mut().unwrap().extend(keys.as_object().cloned().unwrap_or_default());
    let installed = ["changed", "deleted"].map(|name| config_map(name, "data: {a: old}"));
    suite.write("install.yaml", &installed.join("\n---\n")).write("towtank.yaml", &target.to_string());
    suite
}

/// What holds of the cluster before the habit `publishes`.
fn add_untouched(suite: &TempSuite, name: &str) {
    let maps = "expect: {kind: configmaps, namespace: default}, names: [changed, deleted], all: {data: {a: old}}";
    let absent = ["clusterrole/published", "namespace/tenant", "{kind: events, namespace: default}"];
    let absent = absent.into_iter().chain(["{kind: configmap, name: inside, namespace: '*'}"]);
    let steps: Vec<_> = absent.map(|selector| format!("absent: {selector}")).chain([maps.to_owned()]).collect();
    suite.steps(name, &Vec::from_iter(steps.iter().map(String::as_str)));
}

#[test]
fn what_the_controller_does_outside_is_undone() {
    let suite = suite_with("watches", json!({}));
    let publishes = source("publishes", 0);
    suite.steps(
        "1-alone",
        &[&publishes, "expect: clusterrole/published", "expect: {kind: events, namespace: default}, count: 1"],
    );
    add_untouched(&suite, "2-untouched");
    suite.steps("3-shares", &[&publishes, RESULT]);
    add_untouched(&suite, "4-untouched");
    let run = suite.run(&[]);
    assert!(!run.exits(0).stderr.contains("afresh"), "{run}");
}

#[test]
#[ignore = "slow: a namespace takes 5 s to go there"]
fn slow_on_an_existing_cluster_too() {
    let suite = suite_with("watches", json!({}));
    suite.steps("1-alone", &[&source("publishes", 0), "expect: clusterrole/published"]);
    add_untouched(&suite, "2-untouched");
    let run = ["run", "--backend", "existing", "--context", "towtank", "--suite"];
    let host = TempSuite::empty();
    Run::of(host.command().args(["exec", "--"]).arg(binary()).args(run).arg(suite.path())).exits(0).says("2 passed");
}

#[test]
fn a_verdict_that_may_rest_on_a_neighbour_is_made_again_alone() {
    let suite = suite_with("watches", json!({}));
    suite.steps("publishes", &[&source("publishes", 0), RESULT]);
    // Its source comes second, and leads to a result only once something is published.
    suite.steps("borrows", &["settle: {}", &source("follows", 0), "expect: configmap/result, timeout: 1ms"]);
    suite.steps("is-disturbed", &["settle: {}", &source("follows", 0), ABSENT]);
    let run = suite.run(&[]);
    run.exits(1).passed("publishes").passed("is-disturbed").says("so those that ran together run again");
    assert_eq!(run.failure("borrows"), "step 3 [check] ConfigMap/result does not exist");
}

#[test]
fn so_is_one_that_may_rest_on_a_list_of_all_namespaces() {
    let suite = suite_with("watches", json!({}));
    suite.steps("lends", &[&source("sleeps", 0), "expect: configmap/result, for: 1s"]);
    suite.steps("borrows", &[&source("finds-another", 300), "expect: configmap/result, timeout: 1s"]);
    let run = suite.run(&[]);
    run.exits(1).passed("lends").says("the controller listed configmaps in all namespaces");
    assert_eq!(run.failure("borrows"), "step 2 [check] ConfigMap/result does not exist");
}

#[test]
fn shuffled_repeats_show_one_that_rests_on_the_controllers_cache() {
    let suite = suite_with("watches", json!({}));
    suite.steps("lends", &[&source("sleeps", 0), RESULT]);
    suite.steps("borrows", &["settle: {}", &source("knows-another", 0), "expect: configmap/result, timeout: 1ms"]);
    let run = suite.run(&["--repeat", "2", "--shuffle", "1"]);
    run.exits(1).passed("lends").says("borrows failed alone, and passed in its other runs");
    assert_eq!(run.failure("borrows"), "step 3 [check] ConfigMap/result does not exist");
}

#[test]
fn the_controller_finds_no_events_of_finished_scenarios() {
    let suite = suite_with("watches", json!({}));
    // It first asks for Events in the second scenario.
    for round in 1..=2 {
        suite.steps(&format!("{round}a"), &[&source("warns", 0), "expect: events, any: {type: Warning}"]);
        suite.steps(&format!("{round}b"), &[&source("finds-events", 0), ABSENT]);
    }
    suite.run(&["--jobs", "1"]).exits(0).says("4 passed");
}

#[test]
fn an_earlier_scenarios_timer_does_not_fire_in_one_that_could_see_it() {
    let suite = suite_with("watches", json!({}));
    suite.steps("1-schedules", &[&source("publishes-later", 2500), RESULT]);
    suite.steps("2-waits", &["expect: clusterrole/published, timeout: 3s"]);
    let run = suite.run(&[]);
    assert_eq!(run.passed("1-schedules").failure("2-waits"), "step 1 [check] ClusterRole/published does not exist");
}

#[test]
#[ignore = "needs curl"]
fn what_a_program_does_outside_is_undone() {
    let suite = suite_with("watches", json!({}));
    let script = r#"value() { sed -n "s/.*$1\"*: *\"*\([^\",]*\).*/\1/p" "$KUBECONFIG"; }
call() { curl -fsSk -o /dev/null -X "$1" -H "Authorization: Bearer $(value token)" -H "Content-Type: application/json" "$(value server)$2" -d "$3"; }
call POST /apis/rbac.authorization.k8s.io/v1/clusterroles '{"metadata": {"name": "published"}}'
call PUT /api/v1/namespaces/default/configmaps/changed '{"metadata": {"name": "changed"}}'
call DELETE /api/v1/namespaces/default/configmaps/deleted '{}'
call POST /api/v1/namespaces '{"metadata": {"name": "tenant"}}'
call POST /api/v1/namespaces/tenant/configmaps '{"metadata": {"name": "inside"}}'
"#;
    suite.write("scenarios/publish.sh", script).steps("1-program", &["exec: [sh, -e, publish.sh]"]);
    add_untouched(&suite, "2-untouched");
    let run = suite.run(&[]);
    assert!(!run.exits(0).stderr.contains("afresh"), "{run}");
}

#[test]
fn finished_namespaces_go_although_the_controller_keeps_filling_them() {
    let suite = suite_with("fills", json!({}));
    (0..3).for_each(|n| _ = suite.steps(&format!("fills-{n}"), &["expect: configmap/standard"]));
    let everywhere = "expect: {kind: configmap, name: standard, namespace: '*'}, count: 5";
    suite.steps("sees-all", &[everywhere, "capture: 'namespace/${{ namespace }}', path: metadata.name, as: own"]);
    suite.steps("sees-some", &["absent: {kind: configmap, name: standard, namespace: '*'}, timeout: 1ms"]);
    let run = suite.run(&[]);
    run.exits(1).passed("fills-0").passed("fills-1").passed("fills-2").passed("sees-all");
    assert!(run.failure("sees-some").contains("in any namespace: expected none, found 5: default/standard, "), "{run}");
}

#[test]
fn an_operator_with_one_namespace_has_each_scenario_run_there() {
    let suite = suite_with("watches-default", json!({"namespace": "default"}));
    let change = "patch: configmap/changed, merge: {data: {a: new}}";
    suite.steps("1-works", &[&source("sleeps", 0), RESULT, change, "snapshot: made, of: configmap/result"]);
    suite.steps("2-starts-clean", &["expect: configmaps, names: [changed, deleted], all: {data: {a: old}}"]);
    suite.steps("3-fails", &[&source("sleeps", 0), ABSENT]);
    let run = suite.run(&["--update"]);
    assert_eq!(
        run.passed("1-works").passed("2-starts-clean").failure("3-fails"),
        "step 2 [check] ConfigMap/result in default exists"
    );
    assert!(suite.read("snapshots/1-works/made.snap").contains("namespace: default"));
    let bundle = run.test("3-fails")["bundle"].as_str().unwrap();
    assert_eq!(suite.run(&["--suite", bundle]).failure("3-fails"), run.failure("3-fails"));
}

#[test]
fn a_seed_gives_its_own_order_each_time() {
    let suite = TempSuite::empty();
    ('a'..='h').for_each(|name| _ = suite.steps(&name.to_string(), &[&format!("create: {}", config_map("a", ""))]));
    let order = |run: &Run| {
        let mut tests = run.exits(0).report["tests"].as_array().cloned().unwrap();
        tests.sort_by_key(|test| test["namespace"].as_str().map(str::to_owned));
        String::from_iter(tests.iter().filter_map(|test| test["name"].as_str()))
    };
    let [first, again] = [(); 2].map(|()| suite.run(&["--jobs", "1", "--shuffle", "7"]));
    assert_eq!(order(first.says("`--shuffle 7` gives this order again")), order(&again));
    assert_ne!(order(&first), "abcdefgh");
}

#[test]
fn what_a_program_does_to_the_pods_of_an_installed_workload_is_undone() {
    let suite = TempSuite::with_target(&json!({"cluster": {"workloads": "simulated"}, "install": ["db.yaml"]}));
    let pod = "{metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}";
    let spec = format!("{{selector: {{matchLabels: {{app: db}}}}, template: {pod}}}");
    let metadata = "{name: db, namespace: ops}";
    suite.write("db.yaml", &format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {metadata}, spec: {spec}}}"));
    let pods = "expect: {kind: pods, namespace: ops}, count: 1";
    let annotate = "chainsaw: {command: {entrypoint: kubectl, args: [-n, ops, annotate, pods, --all, by=hand]}}";
    suite.steps("a-annotates", &[&format!("{pods}, all: {{status: {{phase: Running}}}}"), annotate]);
    suite.steps("b-reads", &[&format!("{pods}, all: {{metadata: {{annotations: {{by: {{$absent: true}}}}}}}}")]);
    suite.run(&[]).exits(0).passed("b-reads");
}
