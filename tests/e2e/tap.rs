//! The tap gives the controller what the API server would. Steps make the requests, with the controller's credential.

use crate::support::{SPECIMEN, TempSuite, apply_widget, specimen_target};
use serde_json::{Value, json};

const MAPS: &str = "/api/v1/namespaces/NS/configmaps";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const NOTE: &str = "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}}";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The specimen, with these rules beside its own.
fn suite(mut target: Value, rules: &Value) -> TempSuite {
    target["install"].as_array_mut().unwrap().push("more.yaml".into());
    target["controller"]["env"]["NAME_KUBECONFIG_IN"] = "scenarios/controller".into();
    let (suite, metadata) = (TempSuite::with_target(&target), json!({"name": "more"}));
    let role = json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata, "rules": rules});
    let binding = json!({"apiVersion": RBAC, "kind": "ClusterRoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "more"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "specimen"}]});
    suite.write("more.yaml", &format!("{role}\n---\n{binding}\n"));
    suite
}

fn rule(group: &str, resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
}

/// A step that sends the request, and expects an answer that matches.
fn send(request: &Value, answer: &str) -> String {
    format!(
        "exec: {}, stdout: {}",
        json!([SPECIMEN, "send", "controller", request.to_string()]),
        json!({"$regex": answer})
    )
}

fn create_as(headers: &Value, answer: &str) -> String {
    send(&json!({"line": format!("POST {MAPS}"), "headers": headers, "body": {"metadata": {"name": "made"}}}), answer)
}

/// Lets this subject make ConfigMaps in the scenario's namespace.
fn bind(subject: &Value) -> String {
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "specimen"});
    let binding = json!({"apiVersion": RBAC, "kind": "RoleBinding", "metadata": {"name": "a"}, "roleRef": role, "subjects": [subject]});
    format!("apply: {binding}")
}

#[test]
fn another_users_rights_need_the_right_to_them() {
    let may = json!({"apiGroups": [""], "resources": ["users"], "verbs": ["impersonate"], "resourceNames": ["tenant"]});
    let suite = suite(specimen_target(), &json!([may]));
    let (tenant, allowed) = (json!({"impersonate-user": "tenant"}), bind(&json!({"kind": "User", "name": "tenant"})));
    let account = "apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: guest}}";
    let with_token = |answer| {
        send(
            &json!({"line": format!("POST {MAPS}"), "tokenOf": "guest", "body": {"metadata": {"name": "made"}}}),
            answer,
        )
    };
    let guest = bind(&json!({"kind": "ServiceAccount", "name": "guest"}));
    let run = suite
        .steps("allowed", &[&allowed, &create_as(&tenant, "^201"), "expect: configmap/made"])
        .steps("no-more-than-the-tenant", &[&create_as(&tenant, "^403")])
        .steps("another-user", &[&create_as(&json!({"impersonate-user": "towtank-admin"}), "^403")])
        .steps(
            "a-group",
            &[&create_as(&json!({"impersonate-user": "tenant", "impersonate-group": "system:masters"}), "^403")],
        )
        .steps(
            "an-extra",
            &[&allowed, &create_as(&json!({"impersonate-user": "tenant", "impersonate-extra-a": "b"}), "^403")],
        )
        .steps("a-token", &[account, &guest, &with_token("^201")])
        .steps("no-more-than-the-token", &[account, &with_token("^403")])
        .run(&[]);
    run.exits(1).passed("allowed").passed("a-token");
    for (test, words) in [
        ("no-more-than-the-tenant", r#"User "tenant" cannot create"#),
        ("another-user", r#"cannot impersonate resource "users""#),
        ("a-group", r#"cannot impersonate resource "groups""#),
        ("an-extra", r#"cannot impersonate resource "userextras/a""#),
        ("no-more-than-the-token", r#":guest" cannot create"#),
    ] {
        assert!(
            run.failure(test).contains("[rbac]") && run.failure(test).contains(words),
            "{test}: {}",
            run.failure(test)
        );
    }
}

#[test]
fn every_encoding_and_kind_of_watch_is_carried_and_booked() {
    let mut target = specimen_target();
    target["cluster"] = json!({"featureGates": {"CBORServingAndStorage": true}});
    let suite = suite(target, &json!([rule("", "configmaps", &["watch"])]));
    let encodings: [(_, _, &[u8], &[u8]); 2] = [
        (
            "protobuf",
            PROTOBUF,
            b"k8s\0\x0a\x0f\x0a\x02v1\x12\x09ConfigMap\x12\x08\x0a\x06\x12\x04web-",
            b"k8s\0\x0a\x13\x0a\x02v1\x12\x0dDeleteOptions\x12\x05\x2a\x03All",
        ),
        (
            "cbor",
            "application/cbor",
            b"\xd9\xd9\xf7\xa1\x48metadata\xa1\x4cgenerateName\x44web-",
            b"\xd9\xd9\xf7\xa1\x46dryRun\x81\x43All",
        ),
    ];
    for (name, media_type, generated, dry_run) in encodings {
        let headers = json!({"content-type": media_type, "accept": media_type});
        let request = |line: String, body: Value| json!({"line": line, "headers": headers, "body": body});
        let steps = [
            NOTE,
            &send(&request(format!("DELETE {MAPS}/note"), json!(dry_run)), &format!("^200 {media_type}")),
            "settle: {maxWrites: 0}",
            &send(
                &request(format!("GET {MAPS}?watch=1&fieldSelector=metadata.name%3Dnote"), Value::Null),
                &format!("^200 {media_type}"),
            ),
            "fault: {verb: create, kind: cm, namePrefix: web-}, respond: 500",
            &send(&request(format!("POST {MAPS}"), json!(generated)), "^500"),
            &send(&request(format!("POST {MAPS}"), json!(generated)), &format!("^201 {media_type}")),
            "expect: configmaps, count: 2",
        ];
        suite.steps(name, &steps);
    }
    let handshake = json!({"connection": "Upgrade", "upgrade": "websocket", "sec-websocket-version": "13",
        "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==", "origin": "https://localhost"});
    let watch = |more: &str| format!("GET {MAPS}?watch=true&fieldSelector=metadata.name%3Dnote{more}");
    let streamed =
        json!({"line": watch("&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true")});
    let dry_run = json!({"line": format!("DELETE {MAPS}/note"), "body": {"dryRun": ["All"]}});
    let run = suite
        .steps("websocket", &[NOTE, &send(&json!({"line": watch(""), "headers": handshake}), "^101 .*ADDED.*note")])
        .steps("dry-run", &[NOTE, &send(&dry_run, "^200"), "settle: {maxWrites: 0}", "expect: configmap/note"])
        .steps(
            "list",
            &[
                NOTE,
                "fault: {verb: list, kind: cm}, respond: 500",
                &send(&streamed, "^500"),
                &send(&streamed, "^200 .*ADDED"),
            ],
        )
        .steps("gzip", &[&format!("{}, warns: unlucky", apply_widget("a", "behaviour: gzips, size: 13"))])
        .run(&[]);
    run.exits(0).says("6 passed");
}

#[test]
fn the_printed_role_has_what_no_request_names_and_is_proved() {
    let rules = [rule("", "secrets", &["get", "watch"]), rule("rbac.authorization.k8s.io", "roles", &["create"])];
    let suite = suite(specimen_target(), &json!(rules));
    let streamed = "GET /api/v1/namespaces/NS/secrets?watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
    let role = json!({"metadata": {"name": "reader"}, "rules": [rule("", "secrets", &["get"])]});
    let grant = send(&json!({"line": format!("POST /apis/{RBAC}/namespaces/NS/roles"), "body": role}), "^201");
    suite.steps("a", &[&send(&json!({"line": streamed}), "^200"), &grant]);
    suite.run(&["--rbac", "role.yaml"]).exits(0).says("1 test passed again under that role alone");
    assert!(
        suite.read("role.yaml").contains("- secrets\n  verbs:\n  - get\n  - list\n  - watch\n"),
        "{}",
        suite.read("role.yaml")
    );

    // A controller that does something else the second time needs more than was recorded.
    let get =
        json!([SPECIMEN, "send", "controller", json!({"line": "GET /api/v1/namespaces/NS/secrets/a"}).to_string()]);
    let mut command = json!(["sh", "-c", r#"if [ -e ran ]; then "$@"; fi; touch ran"#, "sh"]);
    command.as_array_mut().unwrap().extend(get.as_array().unwrap().clone());
    let run = suite.steps("a", &[&format!("exec: {command}")]).run(&["--rbac", "role.yaml"]);
    run.exits(3).says("is not enough: under it alone, a fails: the controller's roles do not allow `get` on `secrets`");
}

/// A scenario that first has the API server pass the group `odd.test` on to the specimen's webhook port.
fn with_odd_server<'a>(suite: &'a TempSuite, name: &str, port: u16, steps: &[&str]) -> &'a TempSuite {
    let service = json!({"namespace": "${{ namespace }}", "name": "odd", "port": port});
    let extension = json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.odd.test"},
        "spec": {"group": "odd.test", "version": "v1", "service": service, "insecureSkipTLSVerify": true, "groupPriorityMinimum": 1, "versionPriority": 1}});
    let set_up = [
        "apply: {apiVersion: v1, kind: Service, metadata: {name: odd}, spec: {type: ExternalName, externalName: localhost}}",
        &format!("apply: {extension}"),
        "expect: apiservice/v1.odd.test, match: {status: {conditions: [{type: Available, status: 'True'}]}}",
    ];
    suite.steps(name, &[&set_up, steps].concat())
}

fn target_with_known_port() -> (Value, u16) {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut target = specimen_target();
    target["controller"]["webhookPort"] = port.into();
    (target, port)
}

/// At a request's deadline, the API server hangs up if it has begun its answer.
#[test]
fn a_hang_up_is_a_timeout_only_at_the_requests_deadline() {
    let (target, port) = target_with_known_port();
    let suite = suite(target, &json!([rule("odd.test", "*", &["*"])]));
    let get = |what: &str, answer| {
        send(&json!({"line": format!("GET /apis/odd.test/v1/namespaces/NS/things/{what}")}), answer)
    };
    // The head is held back for 200 ms. So short a deadline can also fail the request elsewhere on a busy machine.
    let steps =
        [get("sized?timeout=150ms", "^[45]"), get("unsized?timeout=1.5s", "^504"), get("broken?timeout=20s", "^504")];
    let run = with_odd_server(&suite, "cut", port, &steps.each_ref().map(String::as_str)).run(&[]);
    let failure = run.exits(1).failure("cut");
    assert!(failure.starts_with("step 6 [tap] ") && failure.contains("could not pass on `get things/broken`"), "{run}");
    assert!(!failure.ends_with("(SendRequest)"), "the cause is missing: {failure}");
}

#[test]
fn connections_are_passed_on_and_an_unreadable_answer_fails_the_test() {
    let (target, port) = target_with_known_port();
    let hooks = rule("admissionregistration.k8s.io", "validatingwebhookconfigurations", &["patch"]);
    let rules =
        [rule("", "pods/exec", &["create"]), rule("", "pods/log", &["get"]), rule("odd.test", "*", &["*"]), hooks];
    let suite = suite(target, &json!(rules));

    let status = json!({"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": port}}});
    let pod = "/api/v1/namespaces/NS/pods/a";
    let exec = json!({"line": format!("POST {pod}/exec?command=cat&stdout=1"), "headers": {"connection": "Upgrade", "upgrade": "SPDY/3.1"}});
    let steps = [
        "create: {apiVersion: v1, kind: Node, metadata: {name: here}}",
        &format!("patch: node/here, subresource: status, merge: {{status: {status}}}"),
        "apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeName: here, terminationGracePeriodSeconds: 0, containers: [{name: a, image: a}]}}",
        &send(&exec, "^101 +ping"),
        &send(&json!({"line": format!("GET {pod}/log?follow=true")}), "^200 .*a line, and no end"),
        "settle: {maxWrites: 0}",
    ];
    suite.steps("kubelet", &steps);

    let inject = json!({"line": "PATCH /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/specimen",
        "headers": {"content-type": "application/json-patch+json"},
        "body": [{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": "aXRzIG93bg=="}]});
    let steps = [
        &send(&inject, "^200"),
        "expect: validatingwebhookconfiguration/specimen, match: {webhooks: [{clientConfig: {caBundle: {$regex: '^aXRzIG93bg.{99}'}}}]}",
        &format!("{}, rejected: {{message: too large}}", apply_widget("a", "size: 101")),
    ];
    suite.steps("own-ca", &steps);

    let create = send(&json!({"line": "POST /apis/odd.test/v1/namespaces/NS/things", "body": {}}), "^200");
    let run = with_odd_server(&suite, "unreadable", port, &[&create]).run(&[]);
    let failure = run.exits(1).passed("kubelet").passed("own-ca").failure("unreadable");
    assert!(
        failure.starts_with("step 4 [tap] ")
            && failure.contains("could not pass on `create things`: its answer cannot be read"),
        "{failure}"
    );
}

#[test]
fn a_server_with_its_watch_cache_on_is_asked_again() {
    let suite = TempSuite::with_target(&json!({"cluster": {"apiServerArgs": ["--watch-cache=true"]}}));
    suite
        .steps("new-kind", &[&crate::support::apply_thing_crd(), "absent: things, for: 100ms"])
        .run(&["--repeat", "5"])
        .exits(0);
}

#[cfg(target_os = "linux")]
mod in_cluster {
    use super::*;
    use crate::support::Run;

    /// It exits with success the first time, as an operator does that has issued its own certificate.
    const IN_POD: &str = r#"test -e started || { touch started; exit; }
        test "$(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)" = default
        test "$(ls /var/run | grep -v secrets)" = "$HOST_RUN"
        HOME=/nonexistent KUBECONFIG=/nonexistent exec "$0""#;

    fn suite() -> TempSuite {
        let mut target = specimen_target();
        target["controller"]["inCluster"] = true.into();
        target["controller"]["command"] = json!(["sh", "-ec", IN_POD, SPECIMEN]);
        let suite = TempSuite::with_target(&target);
        suite.steps("a", &["controller: restart", &apply_widget("a", "size: 1"), "expect: configmap/a"]);
        suite
    }

    #[test]
    #[ignore = "needs user namespaces"]
    fn the_controller_finds_a_pods_files_and_the_host_is_not_changed() {
        let listing = || Run::of(std::process::Command::new("sh").args(["-c", "ls /var/run | grep -v secrets"])).stdout;
        let token = || std::fs::read("/var/run/secrets/kubernetes.io/serviceaccount/token").ok();
        let (suite, before) = (suite(), token());
        Run::reported(suite.command().arg("run").env("HOST_RUN", listing().trim_end())).exits(0).passed("a");
        assert_eq!(token(), before);
    }

    #[test]
    fn a_system_that_forbids_it_is_a_set_up_error() {
        let suite = suite();
        suite.script("bin/unshare", "#!/bin/sh\necho 'unshare: Operation not permitted' >&2; exit 1\n");
        let run = Run::of(suite.command().arg("run").env("PATH", suite.path().join("bin")));
        run.exits(3).says("(unshare: Operation not permitted)").says("take `inCluster` out of the target");
    }
}
