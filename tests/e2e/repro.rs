//! Reproducing a regression: `towtank repro`, `--shrink`, bundles, `--bisect` and `--pause-on-failure`.

#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{
    ROOT, Run, TempSuite, apply_widget, binary, client_config, files_under, specimen_config, specimen_target,
};
use serde_json::json;

const DUMP: &str = r#"
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: shop
      namespace: prod
      uid: u2
      ownerReferences: [{apiVersion: specimen.test/v1, kind: Widget, name: shop, uid: u1, controller: true}]
    data: {size: "3"}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt, namespace: prod, uid: u3}}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: notes
      namespace: kube-system
      uid: u4
      finalizers: [example.com/gone]
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: unseen, uid: u0, controller: true}]
    data: {script: "echo ${{ github.sha }} $${{", watchNamespace: prod, url: "http://db.kube-system.svc:80", word: prod}
  - {apiVersion: v1, kind: Secret, metadata: {name: key, namespace: prod, uid: u5}, data: {key: aHVudGVyMg==}}
  - apiVersion: v1
    kind: Service
    metadata: {name: db, namespace: kube-system, uid: u6}
    spec: {type: NodePort, clusterIP: 192.0.2.7, clusterIPs: [192.0.2.7], ports: [{port: 80, nodePort: 80}]}
    status: {loadBalancer: {ingress: [{hostname: a.example}]}}
  - apiVersion: specimen.test/v1
    kind: Widget
    metadata: {name: shop, namespace: prod, uid: u1, resourceVersion: "9", generation: 4, managedFields: [{manager: x}]}
    spec: {size: 3}
    status: {phase: Ready, count: 7}
  - {apiVersion: v1, kind: Namespace, metadata: {name: prod, uid: u7, labels: {kubernetes.io/metadata.name: prod, tier: a}}}
"#;

#[test]
fn a_dump_becomes_a_scenario_that_runs() {
    let suite = TempSuite::specimen();
    suite.write("bug 1.yaml", &format!("\u{feff}{}", DUMP.replace('\n', "\r\n")));
    suite.write("then.yaml", "{apiVersion: specimen.test/v1, kind: Widget, metadata: {name: shop}, spec: {size: 1}}");
    let arguments = ["repro", "bug 1.yaml", "then.yaml", "--keep-status", "widget"];
    let made = suite.towtank(&arguments);
    let written = suite.read("scenarios/repro/bug-1.yaml");
    insta::assert_snapshot!(format!("{}\n{written}", made.exits(0)));

    let checks = r#"
  - {expect: widget/shop, match: {spec: {size: 1}, status: {count: 7}}}
  - expect: {kind: configmap, name: notes, namespace: ns-kube-system}
    cel:
      - object.data.script == "echo $" + "{{ github.sha }} $$" + "{{"
      - object.data.watchNamespace == "${{ namespace }}" && object.data.word == "prod"
"#;
    suite.scenario("checked", &(written.clone() + checks));
    suite.towtank(&arguments).exits(2).says("it already exists");
    assert_eq!(suite.read("scenarios/repro/bug-1.yaml"), written);
    suite.towtank(&["repro", "then.yaml", "--snapshot", "-o", "scenarios/recorded.yaml"]).exits(0);
    suite.run(&["--update"]).exits(0).passed("repro/bug-1").passed("checked");
    assert!(suite.read("snapshots/recorded/outcome.snap").contains("size: 1"));
}

#[test]
fn a_report_that_cannot_be_used_writes_nothing() {
    let suite = TempSuite::empty();
    suite.write("empty.yaml", "{apiVersion: v1, kind: List, items: []}").write("dump.yaml", DUMP);
    suite
        .write("event.yaml", "{apiVersion: v1, kind: Event, metadata: {name: a}}")
        .write("cut.yaml", "---\nkind: Pod\n");
    suite.towtank(&["repro", "empty.yaml"]).exits(2).says("empty.yaml: holds no manifests");
    suite.towtank(&["repro", "event.yaml"]).exits(2).says("no object that a scenario could apply");
    suite.towtank(&["repro", "dump.yaml", "cut.yaml"]).exits(2).says("cut.yaml:2: this object has no `apiVersion`");
    suite.towtank(&["repro", "dump.yaml", "--keep-status", "Pod"]).exits(2).says("no object of that kind has a status");
    assert!(!suite.path().join("scenarios").exists());
}

#[test]
fn a_bundle_replays_its_failure_after_the_suite_is_gone() {
    let mut target = specimen_target();
    target["install"] = json!(["config"]);
    target["controller"]["command"] = json!(["./operator"]);
    let suite = TempSuite::with_target(&target);
    for file in ["crd.yaml", "rbac.yaml", "webhooks.yaml"] {
        suite.write(&format!("config/{file}"), &specimen_config(file));
    }
    std::os::unix::fs::symlink(crate::support::SPECIMEN, suite.path().join("operator")).unwrap();
    suite.write(
        "scenarios/a/fixtures/key.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: hunter2}}",
    );
    suite.write("scenarios/check.sh", "true\n");
    let steps = [
        "apply: fixtures/key.yaml",
        &apply_widget("a", "size: '${{ case.size }}'"),
        "exec: [sh, ../check.sh]",
        "snapshot: none, of: services",
        "expect: secret/key, match: {data: {key: b3RoZXI=}}, timeout: 1s",
    ];
    suite
        .steps("a/leaks", &steps)
        .scenario("a/leaks", &(suite.read("scenarios/a/leaks.yaml") + "cases: {two: {size: 2}}\n"));
    suite.write("snapshots/a/leaks/two/none.snap", "---\nsource: a\n---\nservices: []\n");
    suite.steps("mended", &["expect: configmap/a, timeout: 1s"]);

    let run = suite.run(&["--set", "think=2"]);
    run.exits(1).says("replay: towtank run --suite .towtank/failures/a-leaks-two-");
    assert!(run.failure("a/leaks::two").starts_with("step 5 [check]"), "{run}");
    assert_eq!(suite.read(".towtank/failures/.gitignore"), "*\n");
    let bundle = |test| PathBuf::from(run.test(test)["bundle"].as_str().unwrap());
    let elsewhere = TempSuite::empty();
    std::fs::rename(bundle("a/leaks::two"), elsewhere.path().join("bundle")).unwrap();
    let scenarios = elsewhere.path().join("bundle/scenarios");
    for file in files_under(elsewhere.path()).into_iter().filter(|file| !file.starts_with(&scenarios)) {
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(!text.contains("hunter2") && !text.contains("aHVudGVyMg"), "{}", file.display());
    }
    assert!(elsewhere.read("bundle/towtank.yaml").contains("think: \"2\""));
    assert!(elsewhere.read("bundle/objects.yaml").contains("kind: Widget"));
    assert!(elsewhere.read("bundle/timeline.json").contains("configmaps"));

    suite.steps("mended", &["settle: {}"]);
    assert!(bundle("mended").is_dir());
    suite.run(&["mended"]).exits(0);
    assert!(!bundle("mended").exists());

    // As on another machine: the operator is somewhere else, and nothing else is left.
    drop(suite);
    std::os::unix::fs::symlink(crate::support::SPECIMEN, elsewhere.path().join("operator")).unwrap();
    let replay = elsewhere.run(&["--suite", "bundle"]);
    replay.exits(1).says("the controller is built and run in the current folder");
    assert_eq!(replay.failure("a/leaks::two"), run.failure("a/leaks::two"));
    assert!(replay.test("a/leaks::two")["bundle"].is_null());
}

#[test]
fn shrinking_keeps_the_failure_and_what_makes_it_fair() {
    let suite = TempSuite::specimen();
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: p1, port: 1}, {name: p2, port: 2}, {name: p3, port: 3}]}}";
    let widget = "{apiVersion: specimen.test/v1, kind: Widget, metadata: {name: deaf, annotations: {serves: web}}, spec: {size: 1}}";
    let steps = [
        &apply_widget("bystander", "size: 1"),
        &format!("apply: [{service}, {widget}, {{apiVersion: v1, kind: ConfigMap, metadata: {{name: spare}}}}]"),
        "expect: configmap/deaf",
        "patch: widget/bystander, merge: {spec: {size: 2}}",
        // Without this patch the check fails in the very same words, whatever the operator does.
        "patch: widget/deaf, merge: {spec: {behaviour: idle, size: 5}}",
        "expect: configmap/deaf, match: {data: {size: '5'}}",
        "delete: widget/bystander",
    ];
    suite.steps("stale", &steps);
    let run = suite.towtank(&["repro", "--shrink", "scenarios/stale.yaml", "--timeout", "2s"]);
    insta::assert_snapshot!(format!("{}\n{}", run.exits(0).stdout, suite.read("scenarios/stale-shrunk.yaml")));
    suite.towtank(&["repro", "--shrink", "stale"]).exits(2).says("it already exists");
    suite.towtank(&["repro", "--shrink", "stal"]).exits(2).says("`stal` selects 2 tests");
    assert!(!suite.path().join(".towtank").exists());
}

#[test]
#[ignore = "slow: it starts a cluster each time that the controller exits"]
fn slow_shrinking_a_crash_leaves_its_cause() {
    let suite = TempSuite::specimen();
    suite.steps("crash", &[&apply_widget("calm", ""), &apply_widget("fatal", "behaviour: exits")]);
    suite.towtank(&["repro", "--shrink", "crash"]).exits(0).says("with 1 step").says("exited by itself");
    assert!(suite.read("scenarios/crash-shrunk.yaml").contains("name: fatal"));
    suite.steps("fine", &["settle: {}"]).towtank(&["repro", "--shrink", "fine"]).exits(1).says("as it passes");
}

#[test]
#[ignore = "slow: it builds the reference operator, and restarts it for each round"]
fn slow_with_a_cure_shrinking_drops_what_the_check_names() {
    let suite = TempSuite::empty();
    let fixture = Path::new(ROOT).join("scenarios/multi-group-scale-down/fixtures/two-groups.yaml");
    let scale = "patch: podcliqueset/demo, subresource: scale, merge: {spec: {replicas: 0}}";
    suite.steps("leak", &[&format!("apply: {}", json!(fixture)), "settle: {}", scale, "absent: computedomains"]);
    let mut command = suite.command();
    command.args(["repro", "--shrink", "leak", "--timeout", "3s", "--target", &format!("{ROOT}/towtank.yaml")]);
    Run::of(command.args(["--set", "defect=scale-to-zero-leaks", "--passes-with", "defect=none"])).exits(0);
    let shrunk = suite.read("scenarios/leak-shrunk.yaml");
    assert!(shrunk.contains("replicas: 0") && shrunk.matches("roleName").count() == 1, "{shrunk}");
}

#[test]
fn git_bisect_skips_what_does_not_build_and_finds_the_regression() {
    let (repository, suite) = (TempSuite::empty(), TempSuite::empty());
    suite.steps("made", &[&apply_widget("a", ""), "expect: configmap/a"]);
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(arguments)
            .current_dir(repository.path());
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        let inherited = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "USE_EXISTING_CLUSTER", "TOWTANK_BACKEND"];
        let run = Run::of(inherited.iter().fold(&mut git, |git, name| git.env_remove(name)));
        run.exits(0);
        run
    };
    let mut target = specimen_target();
    let config = Path::new(ROOT).join("tests/specimen/config");
    target["install"] = json!([config.join("crd.yaml"), "rbac.yaml"]);
    target["controller"]["build"] = json!(["sh", "-n", "source.sh"]);
    let role = specimen_config("rbac.yaml");
    repository.write("towtank.yaml", &target.to_string()).write("rbac.yaml", &role);
    git(&["init"]);
    for (subject, file, text) in [
        ("Begin", "source.sh", "true"),
        ("Tidy", "source.sh", "true # tidy"),
        ("Break the build", "source.sh", "if then"),
        ("Mend the build", "source.sh", "true"),
        ("Lose a right", "rbac.yaml", &role.replace("get, create,", "get,")),
    ] {
        repository.write(file, text);
        git(&["add", "."]);
        git(&["commit", "-m", subject]);
    }
    git(&["bisect", "start", "HEAD", "HEAD~4"]);
    let (towtank, dir) = (binary().to_str().unwrap(), suite.path().to_str().unwrap());
    git(&["bisect", "run", towtank, "run", "--bisect", "--suite", dir, "--target", "towtank.yaml"]);
    let log = git(&["bisect", "log"]).stdout;
    let has = |start: &str, subject: &str| log.lines().any(|line| line.starts_with(start) && line.ends_with(subject));
    assert!(has("# skip:", "Break the build") && has("# good:", "Mend the build"), "{log}");
    assert!(has("# first bad commit:", "Lose a right"), "{log}");

    // A commit from before the target file cannot be tested either.
    suite.run(&["--bisect", "--target", "absent.yaml"]).exits(125);
}

#[test]
fn a_pause_keeps_the_failed_objects_until_it_is_interrupted() {
    let suite = TempSuite::specimen();
    suite.steps("fails", &[&apply_widget("kept", "size: 4"), "absent: configmap/kept, timeout: 1s"]);
    suite.write("occupied", "");
    let mut command = suite.command();
    command.args(["run", "--pause-on-failure", "--bundles", "occupied/bundles"]);
    let mut paused = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(paused.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let said: Vec<_> = lines.take_while(|line| !line.contains("Ctrl-C")).collect();
    let after =
        |start: &str| said.iter().find_map(|line| line.trim().strip_prefix(start)).map(|rest| rest.trim_matches('\''));
    let found = after("export KUBECONFIG=").zip(after("fails ran in the namespace ")).map(|(kubeconfig, namespace)| {
        tokio::runtime::Runtime::new().unwrap().block_on(config_map(kubeconfig, namespace, "kept"))
    });
    rustix::process::kill_process(rustix::process::Pid::from_child(&paused), rustix::process::Signal::INT).unwrap();
    let run = Run::from(paused.wait_with_output().unwrap());
    assert_eq!(found.unwrap_or_else(|| panic!("{said:?}\n{run}")).unwrap().data.unwrap()["size"], "4");
    run.exits(1).says("note: the bundles in occupied/bundles cannot be written");
    assert!(!Path::new(after("export KUBECONFIG=").unwrap()).exists());
}

type ConfigMap = k8s_openapi::api::core::v1::ConfigMap;

async fn config_map(kubeconfig: &str, namespace: &str, name: &str) -> Result<ConfigMap, Box<dyn std::error::Error>> {
    let config = client_config(kubeconfig).await?;
    Ok(kube::Api::namespaced(config.try_into()?, namespace).get(name).await?)
}
