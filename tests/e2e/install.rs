//! What `install` takes beside plain manifests.

use serde_json::json;

use crate::support::{TempSuite, apply_widget, specimen_config, specimen_target};

const VERSION: &str = "
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: specimen.v1, annotations: {operatorframework.io/suggested-namespace: shop}}
spec:
  install:
    spec:
      permissions: [{serviceAccountName: specimen, rules: [{apiGroups: ['', specimen.test], resources: ['*'], verbs: ['*']}]}]
      deployments: [{name: specimen, spec: {template: {spec: {serviceAccountName: specimen}}}}]
  apiservicedefinitions:
    owned: [{group: extension.test, version: v1, kind: Echo, deploymentName: specimen}]
  webhookdefinitions:
    - type: ValidatingAdmissionWebhook
      generateName: widgets.specimen.test
      deploymentName: specimen
      webhookPath: /validate
      sideEffects: None
      admissionReviewVersions: [v1]
      rules: [{apiGroups: [specimen.test], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]
";

#[test]
fn an_olm_bundle_with_a_webhook_and_an_api_service_and_the_kinds_of_cert_manager() {
    let mut target = specimen_target();
    target["install"] = json!([{"olm": "bundle"}, {"crds": "cert-manager"}]);
    target["controller"]["serviceAccount"] = "shop/specimen".into();
    let suite = TempSuite::with_target(&target);
    let crd = specimen_config("crd.yaml");
    suite.write("bundle/manifests/version.yaml", VERSION).write("bundle/manifests/crd.yaml", &crd);
    let too_large = format!("{}, rejected: {{message: too large}}", apply_widget("b", "behaviour: plain, size: 101"));
    suite
        .steps("works", &[&apply_widget("a", "behaviour: plain, size: 1"), "expect: configmaps, count: 1", &too_large]);
    let echo =
        "create: {apiVersion: extension.test/v1, kind: Echo, metadata: {name: a}}, answer: {user: towtank-admin}";
    suite.steps("echoes", &[echo, "absent: configmaps, for: 1ms", "controller: restart", echo]);
    let certificate = |spec: &str| {
        format!("apply: {{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {{name: a}}, spec: {{{spec}}}}}")
    };
    let incomplete = format!("{}, rejected: {{message: issuerRef}}", certificate("secretName: a"));
    suite.steps("certificates", &[&incomplete, &certificate("secretName: a, issuerRef: {name: b}"), "expect: cert/a"]);
    suite.run(&[]).exits(0);
}
