//! Other people's operators: simulated workloads, conversion, kustomize, helm and `init`.

use crate::support::{Run, SPECIMEN, TempSuite, specimen_config, specimen_target};
use insta::assert_snapshot;
use serde_json::{Value, json};

fn pod_spec(more: &str) -> String {
    format!("{{containers: [{{name: main, image: app}}], {more}}}")
}

/// A step that applies a workload named `app`.
fn apply_workload(kind: &str, spec: &str, pod: &str) -> String {
    let (group, selector) =
        if kind == "Job" { ("batch", "") } else { ("apps", "selector: {matchLabels: {app: app}},") };
    let template = format!("template: {{metadata: {{labels: {{app: app}}}}, spec: {}}}", pod_spec(pod));
    format!(
        "apply: {{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: app}}, spec: {{{selector} {template}, {spec}}}}}"
    )
}

fn apply_pod(metadata: &str, spec: &str) -> String {
    format!("apply: {{apiVersion: v1, kind: Pod, metadata: {{name: app, {metadata}}}, spec: {}}}", pod_spec(spec))
}

/// A step that fails unless the object is as expected at the first settled moment.
fn at_once(selector: &str, pattern: &str) -> [String; 2] {
    ["settle: {}".into(), format!("expect: {selector}, match: {pattern}, settle: false, timeout: 1ms")]
}

fn add(suite: &TempSuite, name: &str, steps: &[&[String]]) {
    suite.steps(name, &steps.concat().iter().map(String::as_str).collect::<Vec<_>>());
}

/// `kubectl delete` needs that time to start watching. The program is quicker than kubectl, so that it would see a Pod go at once.
#[cfg(target_os = "linux")]
#[test]
fn a_pod_that_a_program_deletes_takes_time_to_stop() {
    let suite = TempSuite::with_target(&json!({"cluster": {"workloads": "simulated"}}));
    let script = r#"printf %s "$KUBECONFIG" >admin
        ask() { "$0" send admin "{\"line\": \"$1 /api/v1/namespaces/NS/pods/app\"}"; }
        start=$(date +%s%3N)
        ask DELETE | grep -q ^200
        until ask GET | grep -q ^404; do :; done
        test $(($(date +%s%3N) - start)) -ge 500"#;
    let delete = format!("exec: {}", json!(["sh", "-ec", script, SPECIMEN]));
    suite.steps("a", &[&apply_pod("", ""), &delete]).run(&[]).exits(0);
}

#[test]
fn simulated_workloads_come_up_before_a_scenario_settles() {
    let suite = TempSuite::with_target(&json!({"cluster": {"workloads": "simulated"}, "timeout": "30s"}));
    let step = |text: &str| [text.to_owned()];
    let ready =
        |status: &str| format!("{{status: {{phase: Running, conditions: [{{type: Ready, status: '{status}'}}]}}}}");
    for kind in ["Deployment", "StatefulSet"] {
        let up = at_once(&format!("{kind}/app"), "{status: {replicas: 3, updatedReplicas: 3, availableReplicas: 3}}");
        let steps: [&[String]; 7] = [
            &[apply_workload(kind, "replicas: 3", "")],
            &up,
            &[apply_workload(kind, "replicas: 3", "hostIPC: true")],
            &up,
            &step("expect: pods, count: 3, all: {spec: {hostIPC: true}, status: {phase: Running}}"),
            &[format!("delete: {kind}/app")],
            &step("absent: pods"),
        ];
        add(&suite, kind, &steps);
    }
    let job = [apply_workload("Job", "completions: 2", "restartPolicy: Never")];
    let complete = at_once("job/app", "{status: {succeeded: 2, conditions: [{type: Complete, status: 'True'}]}}");
    add(&suite, "job", &[&job, &complete, &step("expect: pods, count: 2, all: {status: {phase: Succeeded}}")]);
    let pod = [apply_pod("", "nodeName: somewhere, initContainers: [{name: first, image: app}]")];
    add(&suite, "pod", &[&pod, &at_once("pod/app", &ready("True")), &step("delete: pod/app, timeout: 10s")]);

    let gated = [apply_workload("Deployment", "replicas: 1", "schedulingGates: [{name: wait}]")];
    let steps: [&[String]; 4] = [
        &gated,
        &step("expect: pods, all: {status: {phase: Pending}}"),
        &step("patch: pods, merge: {spec: {schedulingGates: null}}"),
        &at_once("deployment/app", "{status: {availableReplicas: 1}}"),
    ];
    add(&suite, "scheduling-gate", &steps);
    let open = "patch: pod/app, subresource: status, json: [{op: add, path: /status/conditions/-, value: {type: warm, status: 'True'}}]";
    let gated = [apply_pod("", "readinessGates: [{conditionType: warm}]")];
    let (before, after) = (at_once("pod/app", &ready("False")), at_once("pod/app", &ready("True")));
    add(&suite, "readiness-gate", &[&gated, &before, &step(open), &after]);
    let steps: [&[String]; 4] = [
        &[apply_workload("Deployment", "replicas: 1", "")],
        &step("settle: {}"),
        &step("patch: pods, subresource: status, merge: {status: {conditions: [{type: Ready, status: 'False'}]}}"),
        &at_once("deployment/app", "{status: {unavailableReplicas: 1}}"),
    ];
    add(&suite, "broken-pod", &steps);
    let elsewhere = at_once("{kind: pod, name: app, namespace: default}", "{status: {phase: Pending}}");
    add(&suite, "not-ours", &[&[apply_pod("namespace: default", "")], &elsewhere]);

    let run = suite.run(&[]);
    run.exits(0).says("8 passed");
}

fn gadget_crd(path: &str) -> String {
    let version = |name: &str, field: &str| {
        let spec = json!({"type": "object", "properties": {field: {"type": "string"}}});
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
        json!({"name": name, "served": true, "storage": name == "v1", "schema": schema})
    };
    let service = json!({"namespace": "system", "name": "webhooks", "path": path});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "gadgets.specimen.test"},
        "spec": {"group": "specimen.test", "scope": "Namespaced", "names": {"kind": "Gadget", "plural": "gadgets"},
            "versions": [version("v1", "colour"), version("v2", "paint")],
            "conversion": {"strategy": "Webhook", "webhook": webhook}}});
    format!("{crd:#}")
}

fn with_gadgets(mut target: Value, path: &str) -> TempSuite {
    target["install"].as_array_mut().unwrap().push("gadgets.yaml".into());
    let suite = TempSuite::with_target(&target);
    let steps = [
        "apply: {apiVersion: specimen.test/v1, kind: Gadget, metadata: {name: a}, spec: {colour: red}}",
        "expect: gadgets.v2.specimen.test/a, match: {spec: {$exact: {paint: red}}}",
        "apply: {apiVersion: specimen.test/v2, kind: Gadget, metadata: {name: a}, spec: {paint: blue}}",
        "expect: gadgets.v1.specimen.test/a, match: {spec: {$exact: {colour: blue}}}",
    ];
    suite.write("gadgets.yaml", &gadget_crd(path)).steps("convert", &steps);
    suite
}

#[test]
fn a_conversion_webhook_renames_a_field_and_workloads_are_off_by_default() {
    let suite = with_gadgets(specimen_target(), "/convert");
    let steps = [
        &apply_workload("Deployment", "replicas: 1", ""),
        &apply_pod("", ""),
        "patch: deployment/app, subresource: status, merge: {status: {replicas: 7}}",
        "expect: deployment/app, match: {status: {replicas: 7}}, for: 1s",
        "expect: pods, count: 1, all: {status: {phase: Pending}}",
        "absent: replicasets",
    ];
    suite.steps("no-workloads", &steps);
    suite.scenario("no-workloads", &format!("unwatched: true\n{}", suite.read("scenarios/no-workloads.yaml")));
    suite.run(&[]).exits(0).passed("convert").passed("no-workloads");
}

#[test]
fn fuzz_does_not_take_a_conversion_that_breaks_for_a_refusal() {
    let suite = with_gadgets(specimen_target(), "/convert");
    suite.steps(
        "convert",
        &["apply: {apiVersion: specimen.test/v2, kind: Gadget, metadata: {name: a}, spec: {paint: red}}"],
    );
    let run = suite.towtank(&["fuzz", "--seed", "1", "--budget", "6"]);
    run.exits(1).says("the controller's webhook at /convert could not be reached").says("1 finding");
}

#[test]
fn a_conversion_that_nothing_serves_is_a_set_up_error() {
    let no_controller = with_gadgets(json!({"install": []}), "/convert").run(&[]);
    no_controller
        .exits(3)
        .says("gadgets.yaml:1: CustomResourceDefinition/gadgets.specimen.test could not be installed");
    no_controller.says("it declares a webhook, but the target has no `controller` to serve it");
    let wrong_path = with_gadgets(specimen_target(), "/elsewhere").run(&[]);
    wrong_path.exits(3).says("it answers 404 at /elsewhere, where an installed webhook points");
}

const MANAGER: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec:
  selector: {matchLabels: {app: manager}}
  template:
    metadata: {labels: {app: manager}}
    spec: {serviceAccountName: specimen, containers: [{name: manager, image: manager}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: specimen}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving}}
---
{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: metrics}}
";

fn notes(run: &Run) -> String {
    run.stderr.lines().filter(|line| line.starts_with("note: ")).collect::<Vec<_>>().join("\n")
}

/// The specimen in the shape that kubebuilder gives a project.
fn kubebuilder_project() -> TempSuite {
    let suite = TempSuite::empty();
    let resources = "resources: [../crd, ../base]\nnamespace: shop-system\nnamePrefix: shop-\n";
    let rest = [specimen_config("rbac.yaml"), specimen_config("webhooks.yaml"), MANAGER.to_owned()].join("---\n");
    let rest = rest.replace("namespace: default, name: specimen}]", "name: specimen}]");
    suite
        .write("PROJECT", "layout: [go.kubebuilder.io/v4]\n")
        .write("cmd/main.go", "flag.StringVar(&metrics, \"metrics-bind-address\", \"0\", \"\")\n")
        .write("config/default/kustomization.yaml", resources)
        .write("config/crd/kustomization.yaml", "resources: [bases/widgets.yaml]\n")
        .write("config/crd/bases/widgets.yaml", &specimen_config("crd.yaml"))
        .write("config/base/kustomization.yaml", "resources: [all.yaml]\n")
        .write(
            "config/base/all.yaml",
            &format!("{rest}---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: system}}}}\n"),
        )
        .write(
            "config/samples/widget.yaml",
            "apiVersion: specimen.test/v1\nkind: Widget\nmetadata: {name: sample}\nspec:\n  # to do\n",
        );
    suite
}

#[test]
#[ignore = "needs kustomize on the PATH, and port 9443"]
fn a_kubebuilder_tree_works_from_init() {
    let suite = kubebuilder_project();
    suite.towtank(&["init"]).exits(0).says("This is a kubebuilder project");
    let target = suite.read("towtank.yaml");
    assert_snapshot!(target, @r"
    install:
      - kustomize: config/default
    controller:
      clock: virtual
      build: [go, build, -o, bin/manager, ./cmd]
      command:
        - bin/manager
        - --metrics-bind-address=127.0.0.1:${{ ports.metrics }}
      # No flag was found that changes it.
      webhookPort: 9443
      serviceAccount: shop-system/shop-specimen
      failOnLog: [Observed a panic]
    ");

    // The specimen stands in for the Go program, with controller-runtime's default port and folder.
    let manager =
        format!("#!/bin/sh\nWEBHOOK_PORT=9443 CERT_DIR=$TMPDIR/k8s-webhook-server/serving-certs exec '{SPECIMEN}'\n");
    suite.write("bin/manager", &manager);
    suite.write("towtank.yaml", &target.replace("[go, build, -o, bin/manager, ./cmd]", "[chmod, +x, bin/manager]"));
    let steps = [
        "apply: fixtures/widget.yaml",
        "expect: widget/sample, match: {spec: {size: 1}, status: {phase: Ready}}",
        "absent: {kind: deployments, namespace: shop-system}",
    ];
    let run = suite.steps("defaulted", &steps).run(&[]);
    run.exits(0).passed("widget").passed("defaulted");
    assert_snapshot!(notes(&run), @r"
    note: Deployment/shop-manager is not installed: the controller runs as a local process
    note: Certificate/shop-serving is not installed: towtank issues the certificates
    note: ServiceMonitor/shop-metrics is not installed: no Prometheus runs here
    ");

    suite.write("config/base/kustomization.yaml", "resources: [gone.yaml]\n");
    suite.towtank(&["check"]).exits(2).says("towtank.yaml:2: `kustomize` failed: ").says("gone.yaml");
}

#[test]
#[ignore = "needs helm on the PATH"]
fn a_helm_chart_is_installed_with_its_values() {
    let mut target = specimen_target();
    let chart = json!({"chart": "chart", "values": {"greeting": "yes"}, "namespace": "shop", "release": "one"});
    target["install"] = json!([{"helm": chart}]);
    target["controller"]["serviceAccount"] = "shop/specimen".into();
    let suite = TempSuite::with_target(&target);
    let map = |name: &str, hook: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Release.Name }}}}-{name}\n  annotations: {{{hook}}}\n\
             data:\n  greeting: {{{{ required \"give a greeting\" .Values.greeting | quote }}}}\n"
        )
    };
    let steps = [
        "expect: {kind: configmaps, namespace: shop}, names: [one-before, one-settings], all: {data: {greeting: 'yes'}}",
        "absent: {kind: deployments, namespace: shop}",
        &crate::support::apply_widget("a", "behaviour: plain"),
        "expect: widget/a, match: {spec: {size: 1}, status: {phase: Ready}}",
    ];
    suite
        .write("chart/Chart.yaml", "apiVersion: v2\nname: specimen\nversion: 1.0.0\nkubeVersion: '>=1.31'\n")
        .write("chart/crds/widgets.yaml", &specimen_config("crd.yaml"))
        .write(
            "chart/templates/rbac.yaml",
            &specimen_config("rbac.yaml").replace("default", "'{{ .Release.Namespace }}'"),
        )
        .write("chart/templates/webhooks.yaml", &specimen_config("webhooks.yaml"))
        .write("chart/templates/manager.yaml", MANAGER)
        .write("chart/templates/settings.yaml", &map("settings", ""))
        .write("chart/templates/before.yaml", &map("before", "helm.sh/hook: 'pre-upgrade,pre-install'"))
        .write("chart/templates/farewell.yaml", &map("farewell", "helm.sh/hook: pre-delete"))
        .write("chart/templates/test.yaml", &map("test", "helm.sh/hook: test"))
        .steps("installed", &steps);
    let run = suite.run(&[]);
    run.exits(0).passed("installed");
    assert_snapshot!(notes(&run), @r"
    note: Deployment/manager is not installed: the controller runs as a local process
    note: Certificate/serving is not installed: towtank issues the certificates
    note: ServiceMonitor/metrics is not installed: no Prometheus runs here
    note: ConfigMap/one-farewell is not installed: it is a helm hook that an install does not run
    ");

    suite.write("towtank.yaml", "install:\n  - helm: {chart: chart}\n");
    suite.towtank(&["check"]).exits(2).says("towtank.yaml:2: `helm` failed: ").says("give a greeting");
}

#[test]
fn a_missing_tool_is_named() {
    let suite = kubebuilder_project();
    suite.write("towtank.yaml", "install:\n  - kustomize: config/default\n").steps("a", &["settle: {}"]);
    for subcommand in ["check", "init"] {
        Run::of(suite.command().arg(subcommand).env("PATH", ""))
            .exits(2)
            .says("`kustomize` could not be run; is it on the PATH?");
    }
}

#[test]
#[cfg(unix)]
fn kustomize_comes_from_the_project_or_from_kubectl() {
    for (tool, verb) in [("bin/kustomize", "build"), ("path/kubectl", "kustomize")] {
        let suite = kubebuilder_project();
        suite.script(tool, &format!("#!/bin/sh\ntest $1 = {verb} && /bin/cat \"$3/../crd/bases/widgets.yaml\"\n"));
        for subcommand in ["init", "check"] {
            Run::of(suite.command().arg(subcommand).env("PATH", suite.path().join("path"))).exits(0);
        }
    }
}
