//! A warm cluster gives the result that a new one would.

use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use super::fixture::{AFRESH, Fixture, eventually, finish, like_towtank, piped, signal, target};
use crate::support::{Run, apply_widget, binary};

const VALIDATION: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/specimen";
const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

/// One cluster for all that leaves it standing.
#[test]
fn the_cluster_is_kept_and_nothing_else_is() {
    let suite = Fixture::new();
    let admin = suite.up(&[]);
    let first = suite.warm(&[]);
    assert_eq!(first.exits(0).passed("plain").report["backend"], "local");

    rebuilt_controllers(&suite);
    variables_and_folders(&suite);
    scenarios_and_snapshots(&suite);
    runs_take_turns(&suite);

    let stray = json!({"metadata": {"name": "stray"}});
    admin.send("POST", "/api/v1/namespaces/default/configmaps", &stray).unwrap();
    admin.send("POST", "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies", &stray).unwrap();
    suite.steps("no-stray", &["absent: {kind: configmap, name: stray, namespace: default}"]);
    suite.warm(&["no-stray"]).exits(0);

    // What a scenario changed and its clean-up put back is no reason to start again.
    suite
        .steps("restored", &["delete: clusterrolebinding/specimen"])
        .steps("stuck", &[&apply_widget("a", "behaviour: holds")]);
    suite.warm(&["restored"]).exits(0);
    suite.warm(&["stuck", "--timeout", "3s", "--bundles", "kept"]).exits(1).says("clean-up failed");
    let bundle = suite.path().join("kept").read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_to_string(bundle.join("towtank.yaml")).unwrap().contains("timeout: 3s"));
    let last = suite.warm(&["plain"]);
    let widgets = admin.send("GET", "/apis/specimen.test/v1/widgets", &json!({})).unwrap();
    assert_eq!(widgets["items"], json!([]));
    let run_prefix = |run: &Run| run.test("plain")["namespace"].as_str().unwrap()[..10].to_owned();
    assert_eq!(run_prefix(last.exits(0)), run_prefix(&first));

    Run::of(suite.test_program().args(["--exact", "plain"])).exits(0).says("using the warm cluster").says("1 passed");
    Run::of(suite.test_program().args(["--exact", "plain"]).env("BREAK", "broken for cargo test"))
        .exits(101)
        .says("broken for cargo test");
    assert_eq!(suite.starters(), vec![admin.server_pid(); suite.starters().len()]);
}

fn rebuilt_controllers(suite: &Fixture) {
    suite.source("a new bug").warm(&["plain"]).exits(3).says("a new bug");
    suite.source("").warm(&["plain"]).exits(0);
    suite.source("syntax error").warm(&["plain"]).exits(3).says("it does not compile");
    suite.source("").write("fail.txt", "a file that it reads");
    suite.warm(&["plain"]).exits(3).says("a file that it reads");
    suite.write("fail.txt", "");
}

fn variables_and_folders(suite: &Fixture) {
    Run::of(suite.command().args(["run", "plain"]).env("BREAK", "a variable")).exits(3).says("a variable");
    suite.warm(&["plain", "--set", "fail=", "--set", "think=1"]).exits(0);
    suite.steps("echo", &["exec: [sh, -c, 'echo said-$WORD'], stdout: said-yes"]);
    Run::of(suite.command().args(["run", "echo"]).env("WORD", "yes")).exits(0);
    Run::of(suite.command().args(["run", "echo", "--suite", "."]).current_dir(suite.path().join("."))).exits(1);
    Run::of(suite.command().args(["run", "echo", "--suite", ".."]).current_dir(suite.path().join("config")))
        .exits(1)
        .says("using the warm cluster")
        .says("../scenarios/echo.yaml:2");
}

fn scenarios_and_snapshots(suite: &Fixture) {
    suite.write(
        "scenarios/fixtures/w.yaml",
        "{apiVersion: specimen.test/v1, kind: Widget, metadata: {name: w}, spec: {size: 2}}",
    );
    suite.steps("shot", &["apply: fixtures/w.yaml", "snapshot: made, of: [configmaps]"]);
    suite.warm(&["shot", "--update"]).exits(0).says("wrote snapshots/shot/made.snap");
    suite.edit("scenarios/fixtures/w.yaml", "2", "3").warm(&["shot", "--timeout", "1s"]).exits(1);
    suite.edit("snapshots/shot/made.snap", "'2'", "'3'").warm(&["shot"]).exits(0);
    suite.edit("scenarios/shot.yaml", "snapshot: made", "snapshot: other").warm(&["shot"]).exits(1);
    let pending = suite.path().join("snapshots/shot/other.snap.new");
    std::fs::remove_file(&pending).unwrap();
    Run::of(suite.command().args(["run", "shot"]).env("CI", "true")).exits(1);
    assert!(!pending.exists());
}

fn runs_take_turns(suite: &Fixture) {
    let first = suite.start_held_run();
    let log = std::fs::File::create(suite.path().join("second.log")).unwrap();
    let mut second =
        suite.command().args(["run", "no-role"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    eventually("the second run waits", || suite.read("second.log").contains("waiting for another run"));
    suite.write("release", "");
    finish(first).exits(0);
    assert!(second.wait().unwrap().success(), "{}", suite.read("second.log"));
}

#[test]
fn an_installed_workload_that_has_come_up_is_no_change() {
    let (suite, mut target) = (Fixture::new(), target());
    target["cluster"] = json!({"workloads": "simulated"});
    let pod = "{metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}";
    let manifests = format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: db, namespace: ops}},
           spec: {{selector: {{matchLabels: {{app: db}}}}, template: {pod}}}}}\n---
         {{apiVersion: v1, kind: Service, metadata: {{name: db, namespace: ops}}, spec: {{selector: {{app: db}}, ports: [{{port: 80}}]}}}}"
    );
    suite.write("towtank.yaml", &target.to_string()).write("config/db.yaml", &manifests);
    let (admin, pods) = (suite.up(&[]), "/api/v1/namespaces/ops/pods");
    let address = "/api/v1/namespaces/ops/endpoints/db";
    eventually("it is up", || {
        admin.send("GET", address, &json!({})).is_ok_and(|one| one["subsets"][0]["addresses"].is_array())
    });
    suite.warm(&["plain"]).exits(0);

    let name = admin.send("GET", pods, &json!({})).unwrap()["items"][0]["metadata"]["name"].take();
    let label = json!({"metadata": {"labels": {"by": "hand"}}});
    admin.send("PATCH", &format!("{pods}/{}", name.as_str().unwrap()), &label).unwrap();
    suite.run(&["plain"]).exits(0).says(&format!("{AFRESH}: Pod/db-"));
}

#[test]
fn a_changed_crd_or_an_edited_object_gets_a_new_cluster() {
    let suite = Fixture::new();
    let admin = suite.up(&[]);
    suite.edit("config/crd.yaml", "size: {type: integer}", "size: {type: integer, minimum: 2}");
    suite
        .run(&["plain"])
        .exits(1)
        .says(&format!("{AFRESH}: the manifests have changed"))
        .says("greater than or equal to 2");

    // The printed path leads to the new cluster.
    admin.send("PATCH", VALIDATION, &json!({"webhooks": null})).unwrap();
    suite.steps("large", &[&format!("{}, rejected: {{}}", apply_widget("a", "size: 101"))]);
    suite.run(&["large"]).exits(0).says(&format!("{AFRESH}: ValidatingWebhookConfiguration/specimen was changed"));
}

#[test]
#[ignore = "slow: it starts two clusters"]
fn slow_a_changed_file_of_the_api_server_gets_a_new_cluster() {
    let (suite, mut target) = (Fixture::new(), target());
    let defaults = json!({"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration",
        "defaults": {"enforce": "privileged"}});
    let admission = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
        "plugins": [{"name": "PodSecurity", "configuration": defaults}]});
    let flag = format!("--admission-control-config-file={}", suite.path().join("admission.json").display());
    target["cluster"] = json!({"apiServerArgs": [flag]});
    suite.write("towtank.yaml", &target.to_string()).write("admission.json", &admission.to_string());
    let pod = "create: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}";
    suite.steps("pod", &[pod, "expect: pod/p"]);
    suite.up(&[]);
    suite.warm(&["pod"]).exits(0);
    suite.edit("admission.json", "privileged", "restricted");
    suite.run(&["pod"]).exits(1).says("a file that `apiServerArgs` names has changed").says("violates PodSecurity");
}

#[test]
#[ignore = "slow: it starts six clusters"]
fn slow_other_changes_get_a_new_cluster() {
    let suite = Fixture::new();
    let admin = suite.up(&[]);
    admin.send("DELETE", &format!("{ROLES}/specimen"), &json!({})).unwrap();
    suite.run(&["plain"]).exits(0).says(&format!("{AFRESH}: ClusterRole/specimen was deleted"));

    admin.send("POST", ROLES, &json!({"metadata": {"name": "extra"}})).unwrap();
    suite.steps("no-extra", &["absent: clusterrole/extra"]);
    suite.run(&["no-extra"]).exits(0).says(&format!("{AFRESH}: ClusterRole/extra was left in it"));

    suite.edit("config/rbac.yaml", "get, create, patch", "get, patch");
    assert!(suite.run(&["plain"]).says("the manifests have changed").failure("plain").contains("[rbac]"));

    let mut plain_build = target();
    plain_build["controller"]["build"] = json!(["cp", "source", "copied"]);
    plain_build["controller"]["command"] = json!(["./copied"]);
    suite.write("towtank.yaml", &plain_build.to_string());
    suite.run(&["no-extra"]).exits(0).says(&format!("{AFRESH}: the target has changed"));
    suite.source("a new bug").warm(&["no-extra"]).exits(3).says("a new bug");

    Run::of(suite.command().args(["run", "no-extra"]).env("TEST_ASSET_ETCD", suite.path().join("no-etcd")))
        .exits(3)
        .says("another kind of cluster is asked for")
        .says("TEST_ASSET_ETCD");
    suite.source("").warm(&["no-extra"]).exits(0);
}

#[test]
#[ignore = "slow: it starts two clusters"]
fn slow_another_callback_host_gets_a_new_cluster() {
    let suite = Fixture::new();
    suite.up(&[]);
    Run::of(suite.command().args(["run", "plain"]).env("TOWTANK_CALLBACK_HOST", "127.0.0.1"))
        .exits(0)
        .says(&format!("{AFRESH}: another kind of cluster is asked for"));
}

#[test]
#[ignore = "slow: it starts six clusters"]
fn slow_a_run_that_ends_badly_leaves_nothing_for_the_next() {
    let suite = Fixture::new();
    suite.up(&[]);
    for (sent, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let run = suite.start_held_run();
        signal(run.id().cast_signed(), sent);
        assert_eq!(finish(run).code, code);
        suite.warm(&["no-role"]).exits(0);
    }

    suite.steps("exits", &[&apply_widget("a", "behaviour: exits"), "expect: configmap/a"]);
    suite.warm(&["exits"]).exits(1).says("giving up on a");
    suite.warm(&["plain"]).exits(0);
}

#[test]
#[ignore = "slow: it starts two clusters"]
fn slow_a_controller_that_dies_between_runs_gets_a_new_cluster() {
    let suite = Fixture::new();
    suite.edit("source", "echo $PPID", "echo $$");
    suite.up(&[]);
    let controller = suite.starters()[0];
    signal(controller, Signal::KILL);
    eventually("it is gone", || !std::path::Path::new(&format!("/proc/{controller}")).exists());
    suite.run(&["plain"]).exits(0).says(&format!("{AFRESH}: its controller or one of its servers has exited"));
}

#[test]
#[ignore = "slow: it copies the binary, and starts three clusters"]
fn slow_another_build_of_towtank_does_not_use_it() {
    let suite = Fixture::new();
    let admin = suite.up(&[]);
    let (build, first_server) = (admin.address()["build"].as_str().unwrap().to_owned(), admin.server_pid());
    let program = std::fs::read(binary()).unwrap();
    let changed = regex::bytes::Regex::new(&build).unwrap().replace_all(&program, b"0123456789abcdef");
    suite.script("target/other", "");
    std::fs::write(suite.path().join("target/other"), changed).unwrap();
    // Through a shell, which waits for no thread of ours that still has the file open.
    let other = |command: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", "cp target/other \"target/$0\" && exec \"target/$0\" \"$0\"", command]);
        finish(piped(like_towtank(&mut shell, suite.path())))
    };

    other("run").exits(0).says("not using the warm cluster, as another build of towtank keeps it");
    assert_ne!(suite.starters().last(), Some(&first_server));
    other("up").exits(0).says("ending the warm cluster that another build of towtank keeps");
    assert_eq!(admin.address()["build"], "0123456789abcdef");
    suite.towtank(&["down"]).exits(0).says("ended the warm cluster");
}
