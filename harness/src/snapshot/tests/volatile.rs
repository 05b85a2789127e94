use insta::assert_snapshot;
use rstest::rstest;

use super::{Scenario, list, yaml};
use crate::snapshot::{Normaliser, same};

#[rstest]
#[case::bookkeeping(
    "metadata: {name: a, uid: u, resourceVersion: '9', generation: 2, managedFields: [{}], finalizers: [b, a],
       creationTimestamp: '2031-01-01T00:00:00Z', deletionTimestamp: '2031-01-01T00:00:09Z', deletionGracePeriodSeconds: 0}",
    "metadata: {name: a, finalizers: [a, b], deletionTimestamp: <terminating>}"
)]
#[case::owners(
    "metadata: {ownerReferences: [{kind: B, name: b, uid: dead}, {kind: A, name: a, uid: live, controller: true}]}",
    "metadata: {ownerReferences: [{kind: A, name: a, controller: true}, {kind: B, name: b, missing: true}]}"
)]
#[case::status(
    "{metadata: {generation: 2}, status: {observedGeneration: 2, since: '2031-01-01T00:00:00.5+01:00', conditions: [
       {type: B, observedGeneration: 1, lastProbeTime: null, message: 'at 2031-01-01T00:00:00Z'},
       {type: A, lastTransitionTime: '2031-01-01T00:00:00Z'}]}}",
    "{metadata: {}, status: {observedGeneration: <current>, since: <timestamp>, conditions: [
       {type: A}, {type: B, observedGeneration: <stale>, message: at <timestamp>}]}}"
)]
#[case::annotations(
    "metadata: {creationTimestamp: '2031-01-01T00:00:00Z', annotations: {seen: '2031-01-01T00:00:07Z', due: '2031-06-01T00:00:00Z'}}",
    "metadata: {annotations: {seen: <timestamp>, due: '2031-06-01T00:00:00Z'}}"
)]
#[case::template_before_1_34(
    "spec: {template: {metadata: {creationTimestamp: null}}}",
    "spec: {template: {metadata: {}}}"
)]
#[case::lease(
    "{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {renewTime: '2031-01-01T00:00:00.000001Z'}}",
    "{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {renewTime: <timestamp>}}"
)]
#[case::service(
    r#"{apiVersion: v1, kind: Service,
        metadata: {managedFields: [{fieldsV1: {'f:spec': {'f:ports': {'k:{"port":2,"protocol":"TCP"}': {'f:nodePort': {}}}}}}]},
        spec: {clusterIP: 10.0.0.7, clusterIPs: [10.0.0.7], healthCheckNodePort: 31000,
          ports: [{port: 1, protocol: TCP, nodePort: 31234}, {port: 2, protocol: TCP, nodePort: 30002}]}}"#,
    "{apiVersion: v1, kind: Service, metadata: {}, spec: {clusterIP: <allocated>, clusterIPs: [<allocated>], healthCheckNodePort: <allocated>,
        ports: [{port: 1, protocol: TCP, nodePort: <allocated>}, {port: 2, protocol: TCP, nodePort: 30002}]}}"
)]
#[case::pod(
    "{apiVersion: v1, kind: Pod, status: {observedGeneration: 1, conditions: [{type: A, observedGeneration: 1}]},
      spec: {volumes: [{name: mine}, {name: kube-api-access-x7k2p}], containers: [{volumeMounts: [{name: kube-api-access-x7k2p}]}]}}",
    "{apiVersion: v1, kind: Pod, status: {conditions: [{type: A}]}, spec: {volumes: [{name: mine}], containers: [{}]}}"
)]
#[case::namespaces(
    "{metadata: {name: for-t-x9z2k, namespace: t-x9z2k-lib}, data: {t-x9z2k-lib: db.t-x9z2k.svc, literal: main}}",
    "{metadata: {name: for-<main>, namespace: library}, data: {<library>: db.<main>.svc, literal: main}}"
)]
#[case::unknown_uid("spec: {ref: {uid: 0a0a0a0a-0000-4000-8000-000000000001}}", "spec: {ref: {uid: <uid>}}")]
fn replaces(#[case] object: &str, #[case] expected: &str) {
    assert_eq!(Scenario::new().one(object), yaml(expected));
}

#[rstest]
#[case::times("{spec: {start: '2031-01-01T00:00:00Z'}, data: {creationTimestamp: '2031-01-01T00:00:00Z'}}")]
#[case::lookalikes("spec: {uid: 1000, generation: 3, observedGeneration: 3, clusterIP: 10.0.0.7, nodePort: 30000}")]
#[case::own_uuid("data: {tenant: 0a0a0a0a-0000-4000-8000-000000000001}")]
#[case::list_order("spec: {args: [b, a], conditions: [{type: B}, {type: A}]}")]
#[case::headless("{apiVersion: v1, kind: Service, spec: {clusterIP: None, clusterIPs: [None]}}")]
#[case::foreign_namespace("metadata: {namespace: default}")]
#[case::odd_shapes("{apiVersion: v1, kind: Service, metadata: 1, spec: [1], status: {conditions: [1]}}")]
fn leaves(#[case] object: &str) {
    assert_eq!(Scenario::new().one(object), yaml(object));
}

#[test]
fn a_uid_or_an_address_says_whose_it_is() {
    let uid = |n: u8| format!("0a0a0a0a-0000-4000-8000-00000000000{n}");
    let service =
        |n| yaml(&format!("{{kind: Service, metadata: {{name: db, uid: {}}}, spec: {{clusterIP: 10.0.0.7}}}}", uid(n)));
    let user = format!("data: {{a: pvc-{}, b: '10.0.0.7:80 10.0.0.70'}}", uid(1));
    let mut scenario = Scenario { context: vec![service(1)], ..Scenario::new() };
    assert_eq!(
        scenario.one(&user),
        yaml("data: {a: pvc-<uid of Service/db>, b: '<address of Service/db>:80 10.0.0.70'}")
    );
    scenario.context = vec![service(2)];
    assert_eq!(scenario.one(&user)["data"]["a"], "pvc-<uid of an earlier Service/db>");
}

#[test]
fn a_secret_is_digested_after_its_text_is_normalised() {
    let digest =
        |encoded: &str| Scenario::new().one(&format!("{{kind: Secret, data: {{a: {encoded}}}}}"))["data"]["a"].clone();
    assert_eq!(digest("YWJj"), "<sha256:ba7816bf8f01cfea>", "of `abc`");
    assert_eq!(digest("dC14OXoyaw=="), digest("PG1haW4+"), "`t-x9z2k` and `<main>`");
    assert_ne!(digest("/w=="), digest("/g=="), "bytes that are not text");
}

#[test]
fn layout() {
    let objects = list(
        r#"
        - {kind: Widget, metadata: {name: w-10, namespace: t-x9z2k}}
        - {kind: Widget, apiVersion: a/v1, data: {text: "one\n# two\n", n: "1"}, metadata: {labels: {a: b}, name: w-2, namespace: t-x9z2k}}
        - {kind: Gadget, metadata: {name: z}}
        "#,
    );
    assert_snapshot!(Scenario::new().take(&[("things", &objects), ("pods: in t-x9z2k", &[])], Normaliser::render), @r"
    things:
    # Gadget z
    - kind: Gadget
      metadata:
        name: z
    # Widget main/w-2
    - apiVersion: a/v1
      kind: Widget
      metadata:
        name: w-2
        namespace: main
        labels:
          a: b
      data:
        n: '1'
        text: |
          one
          # two
    # Widget main/w-10
    - kind: Widget
      metadata:
        name: w-10
        namespace: main

    'pods: in <main>': []
    ");
}

#[rstest]
#[case("a\n", "a\n\n")]
#[case("a\n\n", "a\n\n\n")]
#[case("a", "a ")]
#[case("a", "a\u{a0}")]
#[case("a\nb", "a\r\nb")]
fn white_space_in_the_last_value_counts(#[case] one: &str, #[case] other: &str) {
    let render = |text| Scenario::new().render(&[serde_json::json!({"z": text})]);
    assert!(!same(&render(one), &render(other)));
}
