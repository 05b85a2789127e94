//! Tests that were written for kuttl and Chainsaw run as they are, and fail when their expectation is broken.

#![cfg(target_os = "linux")]

use crate::support::{Run, TempSuite};

const WIDGET: &str =
    "{apiVersion: specimen.test/v1, kind: Widget, metadata: {name: w}, spec: {behaviour: plain, size: 1}}";
const CHAINSAW: &str = "apiVersion: chainsaw.kyverno.io/v1alpha1\nkind: Test\nmetadata: {name: t}\nspec:\n";

fn map(name: &str, rest: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, {rest}}}")
}

fn kuttl(kind: &str, rest: &str) -> String {
    format!("{{apiVersion: kuttl.dev/v1beta1, kind: {kind}, {rest}}}")
}

/// Writes the test twice: as `NAME-holds` with `1` for each `ONE`, and as `NAME-broken` with `2`.
fn pair(suite: &TempSuite, name: &str, files: &[(&str, String)]) {
    for (end, number) in [("holds", "1"), ("broken", "2")] {
        files.iter().for_each(|(file, text)| {
            _ = suite.write(&format!("e2e/{name}-{end}/{file}"), &text.replace("ONE", number))
        });
    }
}

fn chainsaw(suite: &TempSuite, name: &str, operations: &[&str]) {
    let operations: String = operations.iter().map(|one| format!("    - {one}\n")).collect();
    pair(suite, name, &[("chainsaw-test.yaml", format!("{CHAINSAW}  steps:\n  - try:\n{operations}"))]);
}

#[track_caller]
fn only_the_broken_fail(run: &Run, tests: usize) {
    let all = run.report["tests"].as_array().unwrap_or_else(|| panic!("{run}"));
    assert_eq!(all.len(), tests, "{run}");
    for test in all {
        let (name, cause) = (test["name"].as_str().unwrap(), test["failure"]["cause"].as_str());
        assert_eq!(cause, name.contains("-broken").then_some("check"), "{name}: {run}");
    }
}

fn kuttl_suite() -> TempSuite {
    let suite = TempSuite::specimen();
    suite.write("kuttl-test.yaml", &kuttl("TestSuite", "testDirs: [e2e], timeout: 1, startKIND: true"));
    let sized = || map("w", "data: {size: 'ONE'}");
    pair(&suite, "assert", &[("00-widget.yaml", WIDGET.into()), ("00-assert.yaml", sized())]);
    pair(
        &suite,
        "errors",
        &[
            ("0-widget.yaml", WIDGET.into()),
            ("0-errors.yaml", "{apiVersion: v1, kind: ConfigMap, data: {size: '3'}}".into()),
            ("9-a.yaml", map("a", "data: {a: '2', b: (x)}")),
            ("10-errors.yaml", map("a", "data: {a: 'ONE', b: (x)}")),
        ],
    );
    let step = kuttl("TestStep", "delete: [{apiVersion: v1, kind: ConfigMap, name: gone}], assert: [wanted.yaml]");
    pair(
        &suite,
        "merge",
        &[
            ("00-a.yaml", format!("{}\n---\n{}", map("a", "data: {a: '1'}"), map("gone", ""))),
            ("01-a.yaml", format!("{step}\n---\n{}", map("a", "data: {b: '${{ b }}'}"))),
            ("01-errors.yaml", map("gone", "")),
            ("wanted.yaml", map("a", "data: {a: 'ONE', b: '${{ b }}'}")),
        ],
    );
    suite
}

#[test]
fn kuttl_tests_run_from_their_configuration() {
    let suite = kuttl_suite();
    let commands = "commands: [{command: kubectl create configmap a --from-literal 'a=1', namespaced: true}, {command: 'false', ignoreFailure: true}]";
    let check = "commands: [{script: 'test $(kubectl -n $NAMESPACE get configmap a -o jsonpath={.data.a}) = ONE'}]";
    pair(
        &suite,
        "commands",
        &[
            ("00-run.yaml", kuttl("TestStep", commands)),
            ("00-assert.yaml", kuttl("TestAssert", &format!("timeout: 4, {check}"))),
        ],
    );
    suite.write("kuttl-test.yaml", &kuttl("TestSuite", "testDirs: [e2e], timeout: 4, startKIND: true"));
    let cel = "resourceRefs: [{apiVersion: v1, kind: ConfigMap, name: w, ref: made}], assertAny: [{celExpr: 'false'}, {celExpr: made.data.size == 'ONE'}]";
    pair(&suite, "cel", &[("00-widget.yaml", WIDGET.into()), ("00-assert.yaml", kuttl("TestAssert", cel))]);
    let reference =
        kuttl("TestAssert", "timeout: 1, resourceRefs: [{apiVersion: v1, kind: ConfigMap, name: a-ONE, ref: a}]");
    pair(&suite, "reference", &[("00-a.yaml", map("a-1", "")), ("00-assert.yaml", reference)]);
    let run = suite.run(&[]);
    only_the_broken_fail(run.says("the target takes the place of `startKIND`"), 12);
    run.says("at e2e/assert-broken/00-assert.yaml:1").says("data.size").says("rerun:  towtank run e2e/assert-broken");
}

#[test]
fn the_checks_of_a_kuttl_step_must_hold_at_the_same_time() {
    let suite = TempSuite::empty();
    suite.write("kuttl-test.yaml", &kuttl("TestSuite", "testDirs: [e2e], timeout: 8"));
    // In a session of its own, it outlives the step.
    let later = r#"setsid -w sh -c "(sleep 2; kubectl -n $NAMESPACE delete configmap a-2 b) &" >/dev/null 2>&1"#;
    let files = [
        ("00-maps.yaml", ["a-1", "a-2", "b"].map(|name| map(name, "")).join("\n---\n")),
        ("01-later.yaml", kuttl("TestStep", &format!("timeout: 1, commands: [script: '{later}']"))),
        ("01-assert.yaml", map("a-ONE", "")),
        ("01-errors.yaml", map("b", "")),
    ];
    pair(&suite, "together", &files);
    only_the_broken_fail(suite.run(&[]).says("a TestStep's `timeout` has no effect, as in kuttl"), 2);
}

#[test]
fn a_check_without_a_name_sees_what_every_namespace_has() {
    let suite = TempSuite::empty();
    let account = |verb: &str, metadata: &str| {
        format!("{verb}: {{timeout: 3s, resource: {{apiVersion: v1, kind: ServiceAccount, metadata: {metadata}}}}}")
    };
    let made = account("assert", "{name: default}");
    chainsaw(&suite, "error", &[&made, &account("error", "{(name == 'default' && `ONE` == `2`): true}")]);
    let listed = r#"assert: {timeout: 1s, resource: {"(length(x_k8s_list($client, 'v1', 'ServiceAccount', $namespace).items))": ONE}}"#;
    chainsaw(&suite, "list", &[&made, listed]);
    only_the_broken_fail(&suite.run(&["e2e"]), 4);
}

#[test]
fn workloads_are_simulated_in_the_default_namespace() {
    let suite = TempSuite::with_target(&serde_json::json!({"cluster": {"workloads": "simulated"}}));
    let deployment = "apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: default}";
    let template = "{metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}";
    let apply = format!(
        "apply: {{resource: {{{deployment}, spec: {{selector: {{matchLabels: {{a: b}}}}, template: {template}}}}}}}"
    );
    let check = format!("assert: {{timeout: 3s, resource: {{{deployment}, status: {{readyReplicas: ONE}}}}}}");
    chainsaw(&suite, "ready", &[&apply, &check]);
    only_the_broken_fail(&suite.run(&["e2e"]), 2);
}

#[test]
fn imported_tests_run_on_a_warm_cluster() {
    let suite = kuttl_suite();
    suite.towtank(&["up", "--idle", "1m"]).exits(0);
    let run = suite.run(&["e2e", "e2e/merge-holds"]);
    suite.towtank(&["down"]).exits(0);
    only_the_broken_fail(run.says("using the warm cluster"), 6);
}

#[test]
fn chainsaw_tests_run_with_bindings_trees_and_outputs() {
    let suite = TempSuite::specimen();
    let config = "timeouts: {assert: 300ms, error: 300ms, apply: 300ms, exec: 1m}, namespace: {template: {metadata: {labels: {a: (to_string(`1`))}}}}";
    suite.write(
        ".chainsaw.yaml",
        &format!("{{apiVersion: chainsaw.kyverno.io/v1alpha2, kind: Configuration, spec: {{{config}}}}}"),
    );
    let write = |verb: &str, object: &str| format!("{verb}: {{resource: {object}}}");
    let (widget, first) = (write("apply", WIDGET), write("create", &map("a", "data: {a: '1'}")));
    chainsaw(&suite, "tree", &[&widget, &write("assert", &map("w", "data: {(to_number(size) + `0`): ONE}"))]);
    chainsaw(&suite, "error", &[&widget, &write("error", &map("w", "data: {(size != 'ONE'): true}"))]);
    chainsaw(
        &suite,
        "update",
        &[
            &first,
            &write("update", &map("a", "data: {b: ($namespace)}")),
            &write("assert", &map("a", "(length(data)): ONE")),
        ],
    );
    chainsaw(
        &suite,
        "patch",
        &[&first, &write("patch", &map("a", "data: {b: c}")), &write("assert", &map("a", "(length(data) - `1`): ONE"))],
    );
    let refused =
        |object: String| format!("create: {{resource: {object}, expect: [check: {{($error != null): true}}]}}");
    chainsaw(&suite, "expect", &[&write("create", &map("a-2", "")), &refused(map("a-ONE", "data: {a: 1}"))]);
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, ports: [containerPort: (`ONE` - `1`)]}]}}";
    chainsaw(&suite, "accepted", &[&refused(pod.into())]);
    chainsaw(&suite, "refused", &[&write("create", &map("a-2", "")), &write("create", &map("a-ONE", ""))]);
    let delete = "delete: {ref: {apiVersion: v1, kind: ConfigMap, name: a-ONE}}";
    chainsaw(&suite, "delete", &[&write("create", &map("a-1", "")), delete, &write("error", &map("a-1", ""))]);
    let script = r#"script: {env: [{name: SIZE, value: (to_string($size))}], bindings: [{name: size, value: 1}], content: 'echo "{\"size\": $SIZE}"', outputs: [{name: said, value: (json_parse($stdout))}]}"#;
    chainsaw(&suite, "outputs", &[script, "assert: {resource: {($said.size): ONE}}"]);
    chainsaw(&suite, "exit", &["command: {entrypoint: sh, args: [-c, exit 1], check: {($error): exit status ONE}}"]);
    let listed = r#"assert: {resource: {"(x_k8s_list($client, 'specimen.test/v1', 'Widget', $namespace))": {(length(items)): ONE}}}"#;
    chainsaw(&suite, "lookup", &[&widget, listed]);
    chainsaw(
        &suite,
        "namespace",
        &["assert: {resource: {apiVersion: v1, kind: Namespace, metadata: {name: ($namespace), labels: {a: 'ONE'}}}}"],
    );
    let wait = "wait: {apiVersion: specimen.test/v1, kind: Widget, name: w, timeout: 4s, for: {jsonPath: {path: '{.spec.size}', value: 'ONE'}}}";
    chainsaw(&suite, "wait", &[&widget, wait]);
    let shared = "{kind: StepTemplate, spec: {bindings: [{name: size, value: '0'}], try: [{apply: {file: ($file)}}, {assert: {file: 'want*.yaml'}}]}}";
    let test = format!(
        "{CHAINSAW}  steps: [use: {{template: shared.yaml, with: {{bindings: [{{name: file, value: a.yaml}}, {{name: size, value: '1'}}]}}}}]"
    );
    let files = [("a.yaml", map("a", "data: {a: ($size)}")), ("wanted.yaml", map("a", "data: {a: 'ONE'}"))];
    pair(&suite, "use", &[[("chainsaw-test.yaml", test), ("shared.yaml", shared.into())], files].concat());
    let run = suite.run(&["e2e"]);
    only_the_broken_fail(&run, 28);
    assert!(run.failure("e2e/error-broken").contains("ConfigMap/w matches, and should not"), "{run}");
    run.says("it held before the controller had its turn, so Chainsaw may pass it");
}

#[test]
fn catch_finally_and_cleanup_run_in_chainsaws_order() {
    let suite = TempSuite::empty();
    let say = |word: &str| format!("[script: {{content: 'echo {word} | tee -a order'}}]");
    let step = |name: &str, test: &str| {
        let [catch, finally, cleanup] = ["catch", "finally", "cleanup"].map(|list| say(&format!("{list}-{name}")));
        format!(
            "  - {{try: [script: {{content: '{test}'}}], catch: {catch}, finally: {finally}, cleanup: {cleanup}}}\n"
        )
    };
    let steps = [step("a", "true"), step("b", "test ONE = 1"), step("c", "true")].concat();
    pair(&suite, "order", &[("chainsaw-test.yaml", format!("{CHAINSAW}  steps:\n{steps}"))]);
    only_the_broken_fail(suite.run(&["e2e"]).says("stdout: catch-b"), 2);
    let order = |end: &str| suite.read(&format!("e2e/order-{end}/order")).replace('\n', " ");
    assert_eq!(order("holds"), "finally-a finally-b finally-c cleanup-c cleanup-b cleanup-a ");
    assert_eq!(order("broken"), "finally-a catch-b finally-b cleanup-b cleanup-a ");
}

#[rstest::rstest]
#[case("proxy: {kind: Pod}", "`proxy` is not supported")]
#[case("assert: {resource: {(x509_decode(@)): 1}}", "the function `x509_decode` is not supported")]
#[case("assert: {file: 'https://example.test/a.yaml'}", "a URL in the place of a file is not supported")]
#[case("assert: {file: missing.yaml}", "there is no file `missing.yaml`")]
#[case("assert: {resource: {a: 1}, cluster: other}", "`cluster` is not supported")]
#[case("assert: {resouce: {a: 1}}", "unknown key `resouce`")]
#[case("assert: {resource: {}}", "it needs a `resource` that is not empty")]
#[case("script: {content: kubectl exec a -- true}", "it needs a running container, for `kubectl exec`")]
fn what_cannot_run_is_refused_by_name(#[case] operation: &str, #[case] why: &str) {
    let suite = TempSuite::empty();
    chainsaw(&suite, "a", &[operation]);
    chainsaw(&suite, "b", &["sleep: {duration: 1s}"]);
    for command in ["check", "run"] {
        let run = suite.towtank(&[command, "e2e"]);
        run.exits(2).says(&format!("e2e/a-holds/chainsaw-test.yaml:7: {why}")).says("2 of 4 tests can run");
    }
    suite.towtank(&["check", "e2e", "--skip-tag", "unsupported"]).exits(0).says("2 tests");
}

#[test]
fn converted_tests_give_the_same_verdicts() {
    let suite = kuttl_suite();
    suite.towtank(&["convert", "e2e"]).exits(0).says("6 scenarios");
    assert!(!suite.read("scenarios/e2e/assert-holds.yaml").contains("chainsaw"));
    suite.towtank(&["list", "e2e"]).exits(0).says("scenarios/e2e/merge-holds.yaml takes the place of the folder");
    std::fs::remove_dir_all(suite.path().join("e2e")).unwrap();
    only_the_broken_fail(&suite.run(&[]), 6);
}

#[test]
fn explore_finds_a_bug_from_a_kuttl_test() {
    let suite = TempSuite::specimen();
    suite.write("kuttl-test.yaml", &kuttl("TestSuite", "timeout: 1"));
    suite
        .write("e2e/a/00-widget.yaml", &WIDGET.replace("plain", "gives-up"))
        .write("e2e/a/00-assert.yaml", &map("w", ""));
    suite
        .towtank(&["explore", "e2e", "--budget", "1"])
        .exits(1)
        .says("FINDING e2e/a.refused-1: refused create configmaps/w");
}
