//! Stubs, calls into Pods, real services, standing faults, and checks on a controller's log and metrics.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::{Run, SPECIMEN, TempSuite};

const POD: &str =
    "apply: {apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {containers: [{name: main, image: a}]}}";
const ANY: &str = "stub: {calls: cloud}, respond: {body: ok}";

/// Has the specimen make these calls.
fn source(calls: &str) -> String {
    format!(
        "apply: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: src, labels: {{role: source}}}}, data: {{calls: '{calls}'}}}}"
    )
}

fn result(text: &str) -> String {
    format!("expect: configmap/result, match: {{data: {{text: '{text}'}}}}, timeout: 1ms")
}

fn target() -> Value {
    json!({
        "timeout": "500ms",
        "services": {"cloud": {"stub": "https", "answers": [{"path": "/health", "respond": {"body": "well"}}]}},
        "controller": {"command": [SPECIMEN, "calls"], "env": {
            "CLOUD": "${{ services.cloud.url }}", "CLOUD_CA": "${{ services.cloud.caFile }}", "METRICS_PORT": "${{ ports.metrics }}",
        }},
    })
}

/// Every test whose name does not start with `passes` must fail.
fn failures(run: &Run) -> String {
    run.failures(|name| !name.starts_with("passes"))
}

#[test]
fn stubs_answer_calls_and_checks_see_them() {
    let suite = TempSuite::with_target(&target());
    let post = source(r#"POST /things?zone=a {"name": "x", "size": 1}"#);
    let matching = "calls: cloud, method: POST, path: /things, query: {zone: a}, headers: {X-Key: k}, body: {name: x}";
    suite.steps(
        "passes-in-turn",
        &[
            &format!("stub: {{{matching}}}, respond: [503, lost, {{status: 201, body: {{id: 7}}}}]"),
            &post,
            &result(r#"{"id":7}"#),
            "expect: {calls: cloud}, count: 3, cel: 'objects[2].status == 201 && objects[0].body.size == 1'",
            "capture: {calls: cloud, status: 201}, path: body.name, as: name",
            "absent: {calls: cloud, body: {name: 'not-${{ vars.name }}'}}",
        ],
    );
    suite.steps("passes-by-the-target", &[&source("GET /health"), &result("well")]);
    let slow = "stub: {calls: cloud, method: GET}, respond: {delay: 600ms}";
    suite.steps("late", &[ANY, slow, &source("GET /a; DELETE /b"), "absent: {calls: cloud, method: DELETE}"]);
    suite.steps("later", &[ANY, &source("GET /a"), "expect: {calls: cloud, path: /b}"]);
    suite.steps("misspelt", &[ANY, &post, "expect: {calls: cloud}, all: {bdy: null}"]);
    suite.steps("capitals", &[ANY, &post, "expect: {calls: cloud}, all: {headers: {X-Key: {$absent: true}}}"]);
    suite.steps("sent", &[ANY, &post, r#"absent: {calls: cloud, body: '"name": "x"'}"#]);
    suite.steps("unanswered", &["stub: {calls: cloud, path: /thing}, respond: 200", &post]);
    suite.steps("unanswered-beside-others", &[&source("GET /other")]);
    suite.steps("unfired", &[ANY, "fault: {calls: cloud, method: PUT}, respond: 500", &post]);
    insta::assert_snapshot!(failures(&suite.run(&[])));
}

#[test]
#[ignore = "needs curl"]
fn a_stub_stands_in_for_any_host_as_a_proxy() {
    let mut target = target();
    target["services"]["web"] = json!({"stub": "http"});
    let suite = TempSuite::with_target(&target);
    let curl = |url: &str| {
        let options = "-fsS, --noproxy, '', --proxy, '${{ services.web.url }}', --cacert, '${{ services.web.caFile }}'";
        format!("exec: [curl, {options}, '{url}'], stdout: {{$exact: found}}")
    };
    let stub = "stub: {calls: web, path: /a, headers: {host: db.invalid}}, respond: {body: found}";
    suite.steps(
        "a",
        &[stub, &curl("http://db.invalid/a"), &curl("https://db.invalid/a"), "expect: {calls: web}, count: 2"],
    );
    suite.run(&[]).exits(0);
}

#[test]
fn a_snapshot_has_the_calls_without_what_varies_or_is_secret() {
    let suite = TempSuite::with_target(&target());
    let secret = "apply: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter2}}";
    let calls = source("PUT /${{ namespace }} hunter2 at ${{ services.cloud.url }}; GET /b?c=d");
    suite.steps("a", &[ANY, secret, &calls, "snapshot: calls, of: {calls: cloud}"]).run(&["--update"]).exits(0);
    suite.run(&[]).exits(0);
    insta::assert_snapshot!(suite.read("snapshots/a/calls.snap").rsplit("---\n").next().unwrap());
    suite.steps("a", &[ANY, secret, &calls.replace("c=d", "c=e"), "snapshot: calls, of: {calls: cloud}"]);
    suite.run(&[]).exits(1).says("+    c: e").says("call   cloud GET /b 200");
}

#[test]
fn calls_into_pods_are_answered() {
    let mut target = target();
    target["cluster"] = json!({"workloads": "simulated"});
    let (suite, exec) = (TempSuite::with_target(&target), source("exec db psql -c SELECT; log db"));
    let log = "stub: {calls: pods/log, pod: db, container: main}, respond: {stdout: up}";
    let twice = "stub: {calls: pods/exec, command: psql -c}, respond: [{exitCode: 3}, {stdout: '1', delay: 400ms}]";
    suite.steps("passes", &[POD, log, twice, &exec, &result("1 up"), "expect: {calls: pods/exec, pod: db}, count: 2"]);
    let trouble = "expect: configmap/trouble, match: {data: {text: 404 Not Found}}";
    suite.steps("passes-without-a-pod", &[twice, &exec, trouble]);
    suite.steps("exec", &[POD, log, &exec]).steps("log", &[POD, twice, &exec]);
    suite.steps("ran", &[POD, log, twice, &exec, "absent: {calls: pods/exec, command: SELECT}"]);
    insta::assert_snapshot!(failures(&suite.run(&[])));
}

#[test]
fn a_node_of_the_scenario_has_no_kubelet_to_answer() {
    let (suite, pod) = (TempSuite::with_target(&target()), POD.replace("containers:", "nodeName: own, containers:"));
    suite.steps("a", &["apply: {apiVersion: v1, kind: Node, metadata: {name: own}}", &pod, &source("log db")]);
    let run = suite.run(&[]);
    assert!(run.exits(1).failure("a").contains("[unansweredCall]"), "{run}");
}

#[test]
fn a_stub_gives_no_rights() {
    let mut target = target();
    (target["install"], target["controller"]["serviceAccount"]) = (json!("role.yaml"), json!("default/a"));
    let suite = TempSuite::with_target(&target);
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}, rules: [{apiGroups: [''], resources: [configmaps], verbs: ['*']}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, subjects: [{kind: ServiceAccount, namespace: default, name: a}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: a}}";
    suite
        .write("role.yaml", role)
        .steps("a", &[POD, "stub: {calls: pods/exec}, respond: {stdout: a}", &source("exec db ls")]);
    suite.run(&[]).exits(1).says("the controller's roles do not allow `get` on `pods/exec`");
}

#[rstest::rstest]
fn a_fault_stands_until_it_is_cleared(#[values("real", "virtual-or-skip")] clock: &str) {
    let mut target = target();
    target["controller"]["clock"] = clock.into();
    let suite = TempSuite::with_target(&target);
    // The back-off grows beyond the quiet window, and with a virtual clock beyond the look-ahead.
    let stands = [
        "expect: configmap/trouble, for: 1s",
        "settle: {}",
        "clear: outage",
        "absent: configmap/trouble, timeout: 1ms",
    ];
    for (name, aim) in
        [("passes-call", "calls: cloud"), ("passes-write", "verb: patch, kind: configmaps, name: result")]
    {
        let (fault, source) =
            (format!("fault: {{{aim}}}, respond: 500, times: always, name: outage"), source("GET /health"));
        suite.steps(name, &[&[&*fault, &source], &stands[..]].concat());
    }
    let down = "stub: {calls: cloud}, respond: 503";
    suite.steps("passes-stub", &[down, &source("GET /a"), stands[0], ANY, stands[3]]);
    suite.steps("unfired", &["fault: {calls: cloud}, respond: 500, times: always, name: outage", "clear: outage"]);
    let expected = "unfired: step 2 [unfiredFault] the fault never fired: the controller made no calls to cloud\n";
    assert_eq!(failures(&suite.run(&[])), expected);
}

#[test]
fn the_log_and_the_metrics_are_checked_since_a_step() {
    let mut target = target();
    target["controller"]["failOnLog"] = json!(["a panic", {"msg": {"$regex": "^502"}}]);
    let suite = TempSuite::with_target(&target);
    let (flaky, get) = ("stub: {calls: cloud}, respond: [500, 200]", source("GET /a; say all is well"));
    let second = format!("{}, name: second", get.replace("name: src", "name: second"));
    let attempts =
        |rest: &str, value: u8| format!("expect: {{metric: attempts_total, {rest}}}, match: {{value: {value}}}");
    suite.steps(
        "passes",
        &[
            flaky,
            &get,
            &second,
            "expect: {log: is well}, count: 2",
            "expect: {log: is well, since: second}, count: 1",
            "expect: {log: {level: error}}, all: {json: {msg: 500 Internal Server Error}}",
            "absent: {log: {level: error}, since: second}",
            "absent: {metric: attempts_total, labels: {result: failure}, since: second}",
            &attempts("", 3),
            &attempts("labels: {result: success}, since: second", 1),
            &attempts("labels: {result: failure}, since: second", 0),
        ],
    );
    suite.steps("logged", &[flaky, &get, "absent: {log: {level: error}}"]);
    suite.steps("not-logged", &[flaky, &get, "expect: {log: {$regex: '^is well'}}"]);
    suite.steps("counted", &[flaky, &get, &attempts("labels: {result: failure}", 0)]);
    suite.steps("changed", &[flaky, &second, "absent: {metric: attempts_total, since: second}"]);
    suite.steps("misspelt", &[flaky, &get, "absent: {log: {levl: error}}"]);
    suite.steps("no-such-metric", &["expect: {metric: tries}, match: {value: 0}"]);
    suite.steps("restarted", &["controller: restart, name: second", &attempts("since: second", 0)]);
    suite.steps("panics", &[&source("say a panic in ${{ namespace }}")]);
    suite.steps("panics-in-json", &["stub: {calls: cloud}, respond: [502, 200]", &get]);
    suite.steps("passes-beside-a-panic", &[&source("say nothing"), "expect: configmap/result, for: 500ms"]);
    insta::assert_snapshot!(failures(&suite.run(&[])));
}

#[test]
fn a_log_that_cannot_have_the_line_proves_nothing() {
    let suite = crate::evidence::suite(json!({"command": [SPECIMEN, "watches"]}));
    let run = suite.steps("a", &["absent: {log: error}"]).run(&[]);
    assert_eq!(
        run.failure("a"),
        "step 1 [step] this proves nothing, as the controller has never written to its standard output or error"
    );
}

#[test]
fn a_real_service_starts_empty_for_each_scenario_and_ends_with_the_run() {
    let suite = TempSuite::empty();
    let script = r#"ls "$0"; touch "$0/used"; echo $$ >> pids; echo "open on $1"; exec sleep 1000"#;
    let mut target = target();
    target["services"]["db"] =
        json!({"command": ["sh", "-c", script, "${{ workDir }}", "${{ ports.sql }}"], "ready": {"log": "open on"}});
    suite.write("towtank.yaml", &target.to_string());
    suite.steps("a", &["settle: {}"]).steps("b", &["expect: 'configmap/at-${{ services.db.ports.sql }}'"]);
    suite
        .steps("c", &["exec: [sh, -c, 'kill $(tail -n 1 ../pids)']", "expect: configmap/never"])
        .steps("d", &["exec: ['true']"]);
    let run = suite.run(&[]);
    let port = run.passed("a").passed("d").failure("b").replace(|c: char| !c.is_ascii_digit(), "")[1..].to_owned();
    assert_eq!(run.says("the end of the log of db").test("b")["serviceLogs"]["db"], format!("open on {port}"));
    assert!(run.failure("c").contains("[environment] the service db exited by itself"), "{run}");
    let pids = suite.read("pids");
    assert_eq!(Vec::from_iter(pids.lines().map(|pid| std::path::Path::new("/proc").join(pid).exists())), [false; 4]);
}

#[rstest::rstest]
#[case(json!({"command": ["sh", "-c", "echo no disk; exit 4"], "ready": {"log": "open"}}), "exited by itself (exit status: 4); the end of its log:")]
#[case(json!({"command": ["sh", "-c", "sleep 9", "${{ ports.a }}"], "ready": {"timeout": "100ms"}}), "nothing listens on 127.0.0.1 at its `ports.a`")]
#[case(json!({"command": ["no-such-server"]}), "the service db could not be started: no-such-server")]
fn a_service_that_does_not_start_is_no_verdict(#[case] service: Value, #[case] message: &str) {
    let mut target = target();
    target["services"]["db"] = service;
    TempSuite::with_target(&target).steps("a", &["settle: {}"]).run(&[]).exits(3).says(message);
}

#[test]
fn a_failure_in_shared_steps_names_both_files_and_a_program_can_retry() {
    let suite = TempSuite::empty();
    let shared = "params: {script: }\nsteps:\n  - {exec: [sh, -c, '${{ params.script }}'], retry: true, timeout: 1s}\n";
    let third_time = "echo >> tries; test $(wc -l < tries) = 3";
    suite.write("scenarios/fixtures/run.yaml", shared);
    suite.steps("passes", &[&format!("include: fixtures/run.yaml, with: {{script: '{third_time}'}}")]);
    let run = suite.steps("never", &["include: fixtures/run.yaml, with: {script: echo not yet; false}"]).run(&[]);
    assert_eq!(
        failures(&run),
        "never: step 1 [check] `sh` ended with exit status: 1, not with exit code 0\nstdout: not yet\n"
    );
    run.says("at scenarios/fixtures/run.yaml:3\n    3 |").says("included at scenarios/never.yaml:2");
    assert_eq!(suite.read("scenarios/tries"), "\n\n\n");
}

#[test]
fn explore_finds_what_a_crash_after_a_call_creates_twice() {
    let suite = TempSuite::with_target(&target());
    suite.steps(
        "a",
        &["stub: {calls: cloud}, respond: 201", &source("POST /things"), "expect: {calls: cloud}, count: 1"],
    );
    let run = suite.towtank(&["explore"]);
    run.exits(1).says("crash call cloud POST /things from step 2").says("cloud creates as much as without the fault");
    assert!(!run.stdout.contains("refused call cloud POST /things from step 2"), "{run}");
}

#[test]
fn included_steps_cannot_take_over_a_name_or_a_variable() {
    let suite = TempSuite::with_target(&target());
    let capture = "capture: configmap/a, path: metadata.uid, as: uid";
    suite.write("scenarios/fixtures/inner.yaml", &format!("steps: [{{name: go, {capture}}}]"));
    let include = "include: fixtures/inner.yaml";
    suite.steps("a", &["name: go, settle: {}", include, "absent: {log: a, since: go}"]);
    suite.towtank(&["check"]).exits(2).says("`go` names the step at");
    suite.steps("a", &[capture, include]).towtank(&["check"]).exits(2).says("this would overwrite `vars.uid`");
    suite.steps("a", &[include, include, "absent: {log: a, since: go}"]).towtank(&["check"]).exits(0);
}
