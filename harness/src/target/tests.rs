use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;

use super::{Backend, ClusterSpec, InstallKind, LaunchValues, Target, json_schema};
use crate::yaml::testing::Folder;

const FULL: &str = r#"
cluster:
  backend: k3s
  version: 1.30
  image: example.com/k3s
  agent: true
  hostCgroups: true
  context: lab
  apiServerArgs: [--v=2]
  featureGates: {Alpha: true}
  workloads: simulated
install:
  - config
  - kustomize: ./config
  - helm: {chart: config, values: values.yaml, namespace: system, release: demo}
  - helm: {chart: config, values: {size: 2}}
settings: {mode: off, size: 1.10, label: ""}
timeout: 1m 30s
claims: [widgets]
deviations: {widgets/delete: leaves children, widgets/scale: {reason: loops, step: 2, cause: hotLoop}}
controller:
  build: [cargo, build]
  command:
    - ${{ build.executable }}
    - --mode=${{ settings.mode }}
    - ${{ webhook.port }}
    - ${{ webhook.certDir }}/tls.crt
    - $${{ literal }}
    - 0644
  env: {ON: yes, KUBECONFIG: "${{ kubeconfig }}", HOME: "${{ workDir }}"}
  files:
    ./conf/text.yaml: "label: ${{ settings.label }}"
    map.yaml: {port: "${{ ports.metrics }}", label: "${{ settings.label }}"}
  serviceAccount: system/operator
  ready: {http: "http://127.0.0.1:${{ ports.health }}/readyz", timeout: 5s}
  inCluster: true
  quiet: 200ms
  ignore: [{verb: patch, kind: heartbeats}]
  webhookPort: 9443
"#;

fn folder() -> Folder {
    Folder::with(&[("config/a.yaml", ""), ("values.yaml", "size: 1"), ("list.yaml", "- 1")])
}

fn load(folder: &Folder, text: &str) -> Target {
    Target::load(&folder.write("towtank.yaml", text)).unwrap()
}

fn errors(inputs: &[&str]) -> String {
    let folder = folder();
    folder.errors(inputs, |text| Target::load(&folder.write("towtank.yaml", text)))
}

fn map<K: From<&'static str> + Ord, const N: usize>(pairs: [(&'static str, &str); N]) -> BTreeMap<K, String> {
    pairs.into_iter().map(|(key, value)| (key.into(), value.to_owned())).collect()
}

#[test]
fn every_key_is_read() {
    let folder = folder();
    let target = load(&folder, FULL);
    let cluster = ClusterSpec {
        backend: Backend::K3s,
        version: Some("1.30".into()),
        image: Some("example.com/k3s".into()),
        agent: true,
        host_cgroups: true,
        context: Some("lab".into()),
        api_server_args: vec!["--v=2".into()],
        feature_gates: [("Alpha".into(), true)].into(),
        simulated_workloads: true,
    };
    assert_eq!(target.cluster, cluster);
    let config = || folder.path("config");
    let (namespace, release) = (Some("system".into()), Some("demo".into()));
    assert_eq!(
        Vec::from_iter(target.install.into_iter().map(|source| source.kind)),
        [
            InstallKind::Path(config()),
            InstallKind::Kustomize(config()),
            InstallKind::Helm { chart: config(), values: json!({"size": 1}), namespace, release },
            InstallKind::Helm { chart: config(), values: json!({"size": 2}), namespace: None, release: None },
        ]
    );
    assert_eq!(target.dir, folder.root());
    assert_eq!(target.settings, map([("mode", "off"), ("size", "1.10"), ("label", "")]));
    assert_eq!(target.timeout, Duration::from_secs(90));
    assert_eq!(target.claims.unwrap(), ["widgets"]);
    let deviations = target.deviations.values().map(|one| (one.reason.as_str(), one.step, one.cause));
    assert_eq!(Vec::from_iter(deviations), [("leaves children", None, None), ("loops", Some(2), Some("hotLoop"))]);
    let controller = target.controllers[0].clone();
    assert_eq!(Vec::from_iter(controller.port_names()), ["health", "metrics"]);
    assert_eq!(controller.build.unwrap(), ["cargo", "build"]);
    assert_eq!(controller.service_account, Some(("system".into(), "operator".into())));
    assert_eq!(
        (controller.quiet, controller.ready_timeout),
        (Some(Duration::from_millis(200)), Duration::from_secs(5))
    );
    assert_eq!((controller.webhook_port, controller.in_cluster), (Some(9443), true));
    let rule = &controller.ignore[0];
    assert_eq!(
        (rule.verb.as_deref(), rule.kind.as_deref(), rule.name.as_deref()),
        (Some("patch"), Some("heartbeats"), None)
    );
}

#[test]
fn an_empty_file_is_all_defaults() {
    let folder = folder();
    let target = load(&folder, "# nothing yet\n");
    assert_eq!(format!("{target:?}"), format!("{:?}", Target::empty(folder.root())));
    assert_eq!((target.cluster.backend, target.timeout), (Backend::Auto, Duration::from_secs(10)));
    let controller = load(&folder, "controller: {command: [operator]}").controllers[0].clone();
    assert_eq!(controller.ready_timeout, Duration::from_secs(60));
}

#[test]
fn a_launch_fills_in_references_once() {
    let controller = load(&folder(), FULL).controllers[0].clone();
    let mut values = LaunchValues {
        settings: map([("mode", "${{ workDir }}"), ("label", "a: b")]),
        build_executable: Some("/bin/operator".into()),
        controller_manager: "/bin/manager".into(),
        webhook_port: 9443,
        cert_dir: "/certs".into(),
        work_dir: "/run".into(),
        services: json!({}),
        kubeconfig: "/run/config".into(),
        ports: [("health".into(), 81), ("metrics".into(), 82)].into(),
    };
    let launch = controller.launch(&values).unwrap();
    assert_eq!(
        launch.command,
        ["/bin/operator", "--mode=${{ workDir }}", "9443", "/certs/tls.crt", "${{ literal }}", "0644"]
    );
    assert_eq!(launch.env, map([("ON", "yes"), ("KUBECONFIG", "/run/config"), ("HOME", "/run")]));
    assert_eq!(
        launch.files,
        map::<PathBuf, 2>([("conf/text.yaml", "label: a: b"), ("map.yaml", "label: \"a: b\"\nport: 82\n")])
    );
    assert_eq!(launch.ready_http.unwrap(), "http://127.0.0.1:81/readyz");

    values.build_executable = None;
    assert!(controller.launch(&values).unwrap_err().message().starts_with("`build.executable` needs"));
}

#[test]
fn a_setting_cannot_move_a_file_out_of_the_work_folder() {
    let text = "settings: {file: a}\ncontroller: {command: [a], files: {'${{ settings.file }}': text}}";
    let values = LaunchValues { settings: map([("file", "../a")]), ..LaunchValues::default() };
    let error = load(&folder(), text).controllers[0].clone().launch(&values).unwrap_err();
    assert_eq!(error.message(), "`../a` is not a path inside `workDir`");
}

#[test]
fn backends_are_named() {
    assert_eq!(Backend::NAMES.map(|name| name.parse::<Backend>().unwrap().to_string()), Backend::NAMES);
    assert_eq!("existing".parse(), Ok(Backend::Existing));
    assert_snapshot!("kind".parse::<Backend>().unwrap_err(), @"unknown backend `kind`; use one of auto, local, k3s, existing");
}

#[test]
fn mistakes_outside_the_controller() {
    assert_snapshot!(errors(&[
        "- install",
        "instal: [config]",
        "cluster: {backend: k8s}",
        "cluster: {featureGates: {Alpha: 'true'}}",
        "install:",
        "install: [confg]",
        "install: [{}]",
        "install: [{helm: {values: {}}}]",
        "install: [{helm: {chart: config, values: list.yaml}}]",
        "settings: {mode: [a]}",
        "timeout: 10",
        "claims: widgets",
    ]), @r#"
    towtank.yaml:1: `target` takes a map with `cluster`, `install`, `namespace`, `settings`, `timeout`, `claims`, `deviations`, `chainsaw`, `controller`, `controllers` or `services`, not a list
        1 | - install
    towtank.yaml:1: unknown key `instal`
        1 | instal: [config]
     hint: did you mean `install`?
    towtank.yaml:1: unknown `backend` value `k8s`
        1 | cluster: {backend: k8s}
     hint: did you mean `k3s`?
    towtank.yaml:1: `Alpha` takes `true` or `false`, not the string "true"
        1 | cluster: {featureGates: {Alpha: 'true'}}
    towtank.yaml:1: `install` has no value
        1 | install:
     hint: it takes a list; indent the lines that belong to it
    towtank.yaml:1: `confg` does not exist
        1 | install: [confg]
     hint: a path is relative to the file that it is written in
    towtank.yaml:1: an item of `install` is a path, or has exactly one of `kustomize`, `helm`, `olm` and `crds`
        1 | install: [{}]
    towtank.yaml:1: `helm` needs `chart`
        1 | install: [{helm: {values: {}}}]
    list.yaml:1: `values` takes a map, or a file that holds one, not a list
        1 | - 1
    towtank.yaml:1: `mode` takes text, not a list
        1 | settings: {mode: [a]}
    towtank.yaml:1: `timeout` takes a duration above zero and up to 24h, such as `500ms` or `10s`, not `10`
        1 | timeout: 10
    towtank.yaml:1: `claims` takes a list, not the string "widgets"
        1 | claims: widgets
    "#);
}

#[test]
fn mistakes_in_the_controller() {
    assert_snapshot!(errors(&[
        "controller: {env: {A: b}}",
        "controller: {command: ./operator --verbose}",
        "controller: {command: []}",
        "controller: {command: [a, '${{ webhook.certdir }}']}",
        "controller: {command: [a, '${{ settings.mode }}']}",
        "controller: {command: [a, '${{ webhook }}']}",
        "controller: {command: ['${{ build.executable }}']}",
        "controller: {command: [a], build: [make, '${{ workDir }}']}",
        "controller: {command: [a], env: {KUBECONFIG: config}}",
        "controller: {command: [a], env: {A=b: c}}",
        "controller: {command: [a], files: {../a: text}}",
        "controller: {command: [a], files: {/a: text}}",
        "controller: {command: [a], serviceAccount: operator}",
        "controller: {command: [a], ready: {http: /readyz}}",
        "controller: {command: [a], ignore: [{}]}",
        "controller: {command: [a], ignore: [{verb: pacth}]}",
        "controller: {command: [a], webhookPort: 70000}",
    ]), @r#"
    towtank.yaml:1: `controller` needs `command`
        1 | controller: {env: {A: b}}
    towtank.yaml:1: `command` takes a list of arguments, not a string
        1 | controller: {command: ./operator --verbose}
     hint: no shell is involved: write `[program, argument]`, or `[sh, -ec, script]`
    towtank.yaml:1: `command` is empty
        1 | controller: {command: []}
    towtank.yaml:1: unknown reference `webhook.certdir`
        1 | controller: {command: [a, '${{ webhook.certdir }}']}
     hint: did you mean `webhook.certDir`?
    towtank.yaml:1: unknown reference `settings.mode`
        1 | controller: {command: [a, '${{ settings.mode }}']}
     hint: nothing is defined under `settings` at this point
    towtank.yaml:1: `webhook` is a map, so it cannot be part of a text
        1 | controller: {command: [a, '${{ webhook }}']}
    towtank.yaml:1: `build.executable` needs a `build` in which cargo makes a program
        1 | controller: {command: ['${{ build.executable }}']}
    towtank.yaml:1: `build` cannot use `workDir`: it runs once, before such values exist
        1 | controller: {command: [a], build: [make, '${{ workDir }}']}
    towtank.yaml:1: `KUBECONFIG` is always set to the test cluster's, and cannot be changed
        1 | controller: {command: [a], env: {KUBECONFIG: config}}
    towtank.yaml:1: `A=b` is not a variable's name
        1 | controller: {command: [a], env: {A=b: c}}
    towtank.yaml:1: `../a` is not a path inside `workDir`
        1 | controller: {command: [a], files: {../a: text}}
     hint: use a relative path without `..`
    towtank.yaml:1: `/a` is not a path inside `workDir`
        1 | controller: {command: [a], files: {/a: text}}
     hint: use a relative path without `..`
    towtank.yaml:1: `serviceAccount` takes `NAMESPACE/NAME`, not the string "operator"
        1 | controller: {command: [a], serviceAccount: operator}
    towtank.yaml:1: `http` takes a URL, not the string "/readyz"
        1 | controller: {command: [a], ready: {http: /readyz}}
    towtank.yaml:1: this `ignore` rule would ignore every request
        1 | controller: {command: [a], ignore: [{}]}
     hint: give it a `verb`, a `kind` or a `name`
    towtank.yaml:1: unknown `verb` value `pacth`
        1 | controller: {command: [a], ignore: [{verb: pacth}]}
     hint: did you mean `patch`?
    towtank.yaml:1: `webhookPort` takes a whole number from 1 to 65535, not `70000`
        1 | controller: {command: [a], webhookPort: 70000}
    "#);
}

#[test]
fn the_schema_is_as_strict_as_the_parser() {
    let controller = &json_schema()["properties"]["controller"];
    assert_eq!(controller["additionalProperties"], false);
    assert_eq!(controller["required"], json!(["command"]));
    assert_eq!(controller["properties"]["webhookPort"]["type"], "integer");
}
