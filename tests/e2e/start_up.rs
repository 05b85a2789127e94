//! What happens before the first step, and when something dies.

use crate::support::{Run, TempSuite, apply_widget, specimen_target, stable};
use serde_json::json;

/// Runs with no API server to be had: exit code 2 shows that none was looked for.
fn refusal(suite: &TempSuite, arguments: &[&str]) -> String {
    let run = Run::of(suite.command().arg("run").args(arguments).env("TEST_ASSET_KUBE_APISERVER", "/nowhere"));
    run.exits(2).stderr.replace(&suite.path().display().to_string(), "SUITE")
}

#[test]
fn wrong_input_exits_2_before_any_server_starts() {
    let mut said = String::new();
    let mut case = |files: &[(&str, &str)], arguments: &[&str]| {
        let suite = TempSuite::empty();
        suite.write("towtank.yaml", "settings: {mode: fast}");
        for (file, text) in files {
            suite.write(file, text);
        }
        said += &refusal(&suite, arguments);
    };
    let good = ("scenarios/a.yaml", "behaviour: storage\ntags: [core]\nsteps: [{absent: cm}]");
    case(&[], &[]);
    case(&[("scenarios/fixtures/x.yaml", "{}")], &[]);
    case(&[("scenarios/a.yaml", "steps:\n  - absent: cm\n    timeot: 1s")], &[]);
    case(&[("scenarios/a.yaml", "steps:\n  - absent: cm\n    timeout: -1")], &[]);
    case(&[("scenarios/a.yaml", "steps: []")], &[]);
    case(&[("scenarios/a.yaml", "steps:\n  - expect: cm/a\n    cel: object.data ==")], &[]);
    case(&[("scenarios/a.yaml", "steps:\n  - exec: [sh, -c, \"false\\ntrue\"]")], &[]);
    case(&[("scenarios/a.yaml", "steps:\n  - controller: stop")], &[]);
    case(&[("scenarios/a.yaml", "settings: {mdoe: slow}\nsteps: [{absent: cm}]")], &[]);
    case(&[good, ("scenarios/00-assert.yml", "apiVersion: v1\nkind: Pod\nmetadata: {name: a}")], &[]);
    case(&[good, ("crds/README", ""), ("towtank.yaml", "install: [crds]")], &[]);
    case(&[good, ("towtank.yaml", "claims: [storaeg]")], &[]);
    case(&[good, ("towtank.yaml", "claims: [network]")], &[]);
    case(&[good], &["a", "typo"]);
    case(&[good], &["--tag", "croe"]);
    case(&[good], &["--skip-tag", "core"]);
    case(&[good], &["--set", "mdoe=slow"]);
    case(&[good], &["--backend", "existing"]);
    case(&[good], &["--junit", "scenarios"]);
    case(&[good], &["--junit", "scenarios/a.yaml"]);
    case(&[good], &["--rbac", "towtank.yaml"]);
    insta::assert_snapshot!(said);
}

#[test]
fn listing_selects_by_name_path_tag_and_claim() {
    let suite = TempSuite::empty();
    suite.write("towtank.yaml", "claims: [storage]");
    suite.scenario(
        "a/one",
        "tags: [core]\ncases: {x: {n: 1}, z: {n: 2}}\nsteps: [{expect: cm, count: '${{ case.n }}'}]",
    );
    suite.scenario("b/two", "behaviour: storage\nsteps: [{absent: cm}]");
    suite.scenario("b/unclaimed", "behaviour: network\nsettings: {undeclared: x}\nsteps: [{absent: cm}]");
    let listed =
        |arguments: &[&str]| suite.towtank(&[&["list"], arguments].concat()).exits(0).stdout.replace('\n', " ");
    assert_eq!(listed(&[]), "a/one::x a/one::z b/two ");
    assert_eq!(listed(&["::z"]), "a/one::z ");
    assert_eq!(listed(&["scenarios/b/two.yaml"]), "b/two ");
    assert_eq!(listed(&["--tag", "core"]), "a/one::x a/one::z ");
    assert_eq!(listed(&["--skip-tag", "core"]), "b/two ");
    suite.towtank(&["check"]).exits(0).says("3 tests").says("1 test left out, as the target does not claim network");
}

#[test]
fn the_first_create_is_mutated_although_the_webhook_listens_3_s_late() {
    let suite = TempSuite::specimen();
    suite.steps("first", &[&apply_widget("a", "behaviour: idle"), "expect: widget/a, match: {spec: {size: 1}}"]);
    suite.run(&["--set", "webhookDelay=3000"]).exits(0);
}

/// The one cause of an environment that did not start, as the terminal and JUnit both give it.
fn start_error(suite: &TempSuite, arguments: &[&str]) -> String {
    let run = suite.steps("a", &["absent: cm"]).run(&[arguments, &["--junit", "junit.xml"]].concat());
    let message = run.exits(3).test("a")["failure"]["message"].as_str().unwrap_or_default().to_owned();
    run.says(message.lines().next().unwrap_or_default()).says("0 passed, 0 failed, 1 not run");
    let junit = suite.read("junit.xml");
    assert!(junit.contains("failures=\"1\"") && junit.contains(&message[..12]), "{junit}");
    stable(&message)
}

#[test]
fn a_controller_that_exits_at_start_is_reported_with_its_status_and_log() {
    insta::assert_snapshot!(start_error(&TempSuite::specimen(), &["--set", "fail=no licence"]), @r#"
    the controller exited by itself (exit status: 1); the end of its log:
    Error: "no licence"
    "#);
}

#[test]
fn a_build_that_fails() {
    let mut target = specimen_target();
    target["controller"]["build"] = json!(["sh", "-c", "echo missing semicolon >&2; exit 9"]);
    insta::assert_snapshot!(start_error(&TempSuite::with_target(&target), &[]), @r#"
    the build `sh -c echo missing semicolon >&2; exit 9` failed: exit status: 9
    missing semicolon
    "#);
}

#[test]
fn a_build_that_changes_a_manifest() {
    let mut target = specimen_target();
    target["install"] = json!([target["install"][0], "made.yaml"]);
    target["controller"]["build"] = json!(["cp", "next.yaml", "made.yaml"]);
    let (suite, map) = (TempSuite::with_target(&target), "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}");
    suite.write("made.yaml", map).write("next.yaml", &map.replace("old", "new"));
    let error = start_error(&suite, &[]);
    assert!(error.contains("these manifests changed while the controller was built"), "{error}");
    // Writing the same again is no change.
    suite.run(&[]).exits(0);
}

#[test]
#[ignore = "needs helm on the PATH"]
fn a_build_that_changes_a_chart() {
    let mut target = specimen_target();
    target["install"] = json!([target["install"][0], {"helm": {"chart": "chart"}}]);
    target["controller"]["build"] = json!(["cp", "next.yaml", "chart/templates/made.yaml"]);
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: old}\ndata: {key: '{{ randAlpha 20 }}'}\n";
    let suite = TempSuite::with_target(&target);
    suite.write("chart/Chart.yaml", "apiVersion: v2\nname: made\nversion: 1.0.0\n");
    suite.write("chart/templates/made.yaml", map).write("next.yaml", &map.replace("old", "new"));
    let error = start_error(&suite, &[]);
    assert!(error.contains("these manifests changed while the controller was built"), "{error}");
    // The same files are no change, though they render differently.
    suite.run(&[]).exits(0);
}

#[test]
#[ignore = "needs helm on the PATH"]
fn a_build_that_changes_a_charts_values() {
    let mut target = specimen_target();
    target["install"] = json!([target["install"][0], {"helm": {"chart": "chart", "values": "values.yaml"}}]);
    target["controller"]["build"] = json!(["cp", "next.yaml", "values.yaml"]);
    let suite = TempSuite::with_target(&target);
    suite.write("chart/Chart.yaml", "apiVersion: v2\nname: made\nversion: 1.0.0\n");
    suite.write("chart/templates/made.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}");
    suite.write("values.yaml", "name: old").write("next.yaml", "name: new");
    let error = start_error(&suite, &[]);
    assert!(error.contains("these manifests changed while the controller was built"), "{error}");
    suite.run(&[]).exits(0);
}

#[test]
fn a_manifest_that_the_server_refuses() {
    let suite = TempSuite::with_target(&json!({"install": ["map.yaml"]}));
    suite.write("map.yaml", "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndaat: {}");
    insta::assert_snapshot!(start_error(&suite, &[]), @r#"map.yaml:2: ConfigMap/a could not be installed: the API server answered 400: ConfigMap in version "v1" cannot be handled as a ConfigMap: strict decoding error: unknown field "daat""#);
}

#[test]
fn a_webhook_at_a_path_that_the_controller_does_not_serve() {
    let mut target = specimen_target();
    target["install"].as_array_mut().unwrap().push("more.yaml".into());
    let suite = TempSuite::with_target(&target);
    let shipped = include_str!("../specimen/config/webhooks.yaml");
    suite.write("more.yaml", &shipped.replace("{name: specimen}", "{name: more}").replace("/default", "/defualt"));
    insta::assert_snapshot!(start_error(&suite, &[]), @r#"the controller did not become ready: it answers 404 at /defualt, where an installed webhook points; its log is empty"#);
}

#[test]
fn a_webhook_that_is_never_called_need_not_answer() {
    let mut target = specimen_target();
    target["install"].as_array_mut().unwrap().push("more.yaml".into());
    let suite = TempSuite::with_target(&target);
    let more = include_str!("../specimen/config/webhooks.yaml").replace("{name: specimen}", "{name: more}");
    suite.write("more.yaml", &more.replace("/default", "/next").replace("apiVersions: [v1]", "apiVersions: [v9]"));
    suite.steps("a", &["settle: {}"]).run(&[]).exits(0).says("the webhook default.specimen.test is never called");
}

#[test]
fn a_right_that_the_controller_needs_at_start() {
    let mut target = specimen_target();
    target["controller"]["serviceAccount"] = "default/nobody".into();
    let error = start_error(&TempSuite::with_target(&target), &[]);
    insta::assert_snapshot!(error.split(": widgets").next().unwrap(), @r#"the controller did not become ready: the controller's roles do not allow `list` on `widgets.specimen.test` across the cluster"#);
}

#[test]
fn a_controller_that_exits_fails_its_scenario_and_the_rest_run_on_a_new_one() {
    let suite = TempSuite::specimen();
    suite.steps("a-exits", &[&apply_widget("a", "behaviour: exits"), "absent: cm/a"]);
    suite.steps("b-after", &[&apply_widget("a", "size: 1"), "expect: cm/a"]);
    let run = suite.run(&["--jobs", "1"]);
    insta::assert_snapshot!(run.exits(1).passed("b-after").failure("a-exits"), @r#"
    step 2 [controllerExit] the controller exited by itself (exit status: 7); the end of its log:
    giving up on a
    "#);
}

#[test]
fn a_controller_that_exits_over_the_clean_up_fails_the_run() {
    let suite = TempSuite::specimen();
    suite.steps("a", &[&apply_widget("a", "behaviour: exits-when-deleted"), "expect: widget/a"]);
    suite.run(&[]).exits(1).says("the controller exited by itself (exit status: 7)");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "finds the server through /proc")]
fn an_api_server_that_dies_is_no_timeout() {
    // The step's parent is the harness, and the server is the harness's child of that name.
    let kill = r#"for p in /proc/[0-9]*; do if grep -qs "^[0-9]* (kube-apiserver) . $PPID " $p/stat; then kill -9 ${p#/proc/}; fi; done"#;
    let suite = TempSuite::empty();
    suite.scenario("a", &json!({"steps": [{"exec": ["sh", "-c", kill]}, {"expect": "cm/never"}]}).to_string());
    suite.run(&["--timeout", "60s"]).exits(3).says("kube-apiserver").says("SIGKILL");
}

#[test]
fn a_failure_report_and_its_junit() {
    let suite = TempSuite::specimen();
    let expect = r#"name: "a <b> & \e[31m", expect: widget/a, match: {status: {phase: "]]>", count: 0}}, timeout: 2s"#;
    suite.steps("group/wrong", &[&apply_widget("a", "size: 1"), expect]).steps("group/right", &["absent: cm"]);
    let run = suite.run(&["--junit", "out/junit.xml", "--repeat", "2"]);
    let report =
        run.exits(1).says("1 passed, 1 failed").stdout.split("\n\n").find(|part| part.contains("FAILED")).unwrap();
    insta::assert_snapshot!(stable(&report[report.find("FAILED").unwrap()..]));
    let junit = suite.read("out/junit.xml");
    assert_eq!(junit.matches("<testcase ").count(), 2, "{junit}");
    assert!(
        junit.contains(r#"name="group/right""#) && junit.contains("a &lt;b&gt; &amp;") && !junit.contains('\x1b'),
        "{junit}"
    );
}

#[test]
fn a_crash_can_strike_a_controller_that_is_starting_after_a_crash() {
    let mut target = specimen_target();
    target["controller"]["env"]["CONFIG"] = "settings".into();
    target["controller"]["ready"] = json!({"timeout": "20s"});
    let crashes = "fault: {verb: get, kind: cm}, respond: crash, times: 2";
    let suite = TempSuite::with_target(&target);
    suite.steps("twice", &[crashes, &apply_widget("a", "size: 1"), "expect: cm/a"]).run(&[]).exits(0);
}
