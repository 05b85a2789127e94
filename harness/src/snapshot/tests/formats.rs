//! What format 2 shows that format 1 hid, and what it steadies.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use rstest::rstest;
use serde_json::{Value, json};

use super::{Fields, Format, Normaliser, Scenario, list, yaml};
use crate::matcher::FieldPath;

const CONTEXT: &str = "
- {kind: Service, metadata: {name: db, namespace: tt-RUN-00001-main, uid: 11111111-1111-4111-8111-111111111111}, spec: {clusterIP: 10.43.0.1}}
- {kind: Service, metadata: {name: db, namespace: tt-RUN-00001-lib, uid: 22222222-2222-4222-8222-222222222222}, spec: {clusterIP: 10.43.0.2}}
- {kind: Pod, metadata: {name: web-SUFFIX, generateName: web-, namespace: tt-RUN-00001-main}, status: {podIP: 198.18.0.N}}";

/// A snapshot of a Widget with these fields. `RUN`, `SUFFIX` and `N` differ between the two runs.
fn render(format: Format, run: usize, fields: &str) -> String {
    let fill = |text: &str| {
        let text = text.replace("RUN", ["0a1b2c", "ffee99"][run]).replace("SUFFIX", ["x7k2p", "b4zzq"][run]);
        text.replace(".N", [".7", ".8"][run]).replace("N_N", ["17", "28"][run])
    };
    let aliases = ["main", "lib"].map(|alias| (fill(&format!("tt-RUN-00001-{alias}")), alias.to_owned()));
    let normaliser = Normaliser::new(aliases.into());
    let mut scenario = Scenario { format, normaliser, context: list(&fill(CONTEXT)), ..Scenario::new() };
    let mut object = yaml(
        "{apiVersion: v1, kind: Widget, metadata: {name: a, generation: 3, creationTimestamp: '2026-03-01T12:00:00Z'}}",
    );
    object.as_object_mut().unwrap().extend(yaml(&fill(fields)).as_object().unwrap().clone());
    scenario.render(&[object])
}

#[rstest]
#[case("spec: {a: 11111111-1111-4111-8111-111111111111}", "spec: {a: 22222222-2222-4222-8222-222222222222}")]
#[case("spec: {a: 10.43.0.1}", "spec: {a: 10.43.0.2}")]
#[case("status: {at: '2026-03-01T12:00:03Z'}", "status: {at: '0001-01-01T00:00:00Z'}")]
#[case("status: {at: '2026-03-01T12:00:03Z'}", "status: {at: '2026-05-30T12:00:03Z'}")]
#[case("status: {at: '2026-03-01T13:00:03Z'}", "status: {at: '2026-03-01T14:00:03Z'}")]
#[case("status: {conditions: [{at: '2026-03-01T12:00:03Z'}]}", "status: {conditions: [{at: '1970-01-01T00:00:00Z'}]}")]
#[case("status: {observedGeneration: 0}", "status: {observedGeneration: 99}")]
#[case("status: {observedGeneration: 0}", "status: {observedGeneration: 2}")]
#[case("status: {observedGeneration: 2}", "status: {observedGeneration: 99}")]
#[case("spec: {uid: 00000000-0000-0000-0000-000000000000}", "spec: {uid: 33333333-3333-4333-8333-333333333333}")]
fn two_states_are_told_apart(#[case] one: &str, #[case] other: &str) {
    assert_eq!(render(Format::One, 0, one), render(Format::One, 0, other));
    assert_ne!(render(Format::Two, 0, one), render(Format::Two, 0, other));
}

#[rstest]
#[case("spec: {a: tt-RUN-harness}", "a: <harness>")]
#[case("spec: {a: [tt-RUN, tt-RUN-000N_N-main]}", "- <run>\n    - <another scenario>-main")]
#[case("status: {at: '2026-03-01T15:00:N_N.5'}", "at: <timestamp>")]
#[case("data: {log: 'at 2026-03-01 12:00:N_N: done'}", "at <timestamp>: done")]
#[case("involvedObject: {resourceVersion: 'N_N'}", "resourceVersion: <resourceVersion>")]
#[case(r#"data: {a: '{\"resourceVersion\":\"N_N\"}'}"#, r#"\"resourceVersion\":\"<resourceVersion>\""#)]
#[case(r#"data: {a: '{\"uid\":\"333333N_N-3333-4333-8333-333333333333\"}'}"#, r#"\"uid\":\"<uid>\""#)]
#[case(r#"data: {a: '"hosts\nweb-SUFFIX\u003cweb-SUFFIX%2Fweb-SUFFIX"'}"#, r"hosts\nweb-<1>\u003cweb-<1>%2Fweb-<1>")]
#[case("spec: {a: '198.18.0.N:80'}", "<address of Pod/web-<1> in <main>>:80")]
#[case("{kind: Event, metadata: {name: a.18f3a5c2d4e6b7N_N}}", "name: a.<1>")]
#[case("{kind: Job, metadata: {name: nightly-295400N_N, ownerReferences: [{kind: CronJob}]}}", "name: nightly-<1>")]
#[case(
    "{kind: Endpoints, metadata: {name: a, annotations: {endpoints.kubernetes.io/last-change-trigger-time: 'N_N'}}}",
    "name: a"
)]
fn one_state_is_the_same_in_two_runs(#[case] fields: &str, #[case] shown: &str) {
    assert_ne!(render(Format::One, 0, fields), render(Format::One, 1, fields));
    let rendered = render(Format::Two, 0, fields);
    assert_eq!(rendered, render(Format::Two, 1, fields));
    assert!(rendered.contains(shown), "{rendered}");
}

#[test]
fn a_token_stands_for_its_account() {
    let secret = |account: &str, salt: &str| {
        let claims = json!({"sub": format!("system:serviceaccount:ops:{account}"), "jti": salt}).to_string();
        let token = format!("eyJhbGci.{}.{salt}", BASE64_URL_SAFE_NO_PAD.encode(claims));
        let data = json!({"token": BASE64_STANDARD.encode(token), "ca.crt": BASE64_STANDARD.encode(salt)});
        render(
            Format::Two,
            0,
            &json!({"kind": "Secret", "type": "kubernetes.io/service-account-token", "data": data}).to_string(),
        )
    };
    assert_eq!(secret("a", "first"), secret("a", "second"));
    assert_ne!(secret("a", "first"), secret("b", "first"));
}

#[rstest]
#[case(json!({"aud": ["https://kubernetes.default.svc"]}), ">")]
#[case(json!({"aud": ["vault"]}), ", for vault>")]
#[case(json!({"iat": 100, "exp": 700}), ", 600s>")]
fn a_token_shows_its_audience_and_its_life(#[case] mut claims: Value, #[case] end: &str) {
    claims["sub"] = "system:serviceaccount:ops:a".into();
    let token = format!("eyJhbGci.{}.x", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
    let rendered = render(Format::Two, 0, &format!("spec: {{a: {token}}}"));
    assert!(rendered.contains(&format!("<token of ServiceAccount/a in ops{end}")), "{rendered}");
}

#[test]
fn a_mask_keeps_presence_and_shape() {
    let mask = ["spec.all", "spec.items[*].key", "data.password"].map(|path| FieldPath::parse(path).unwrap()).into();
    let mut scenario = Scenario { fields: Fields { mask, ..Fields::default() }, ..Scenario::new() };
    let masked = scenario.one("{kind: Secret, spec: {all: {a: [1, true, x, '', null]}, items: [{key: k, other: o}, {}]}, data: {password: eA==}}");
    let spec = "{all: {a: [<number>, <boolean>, <string>, '', null]}, items: [{key: <string>, other: o}, {}]}";
    assert_eq!([&masked["spec"], &masked["data"]["password"]], [&yaml(spec), &Value::from("<string>")]);
}

#[rstest]
#[case(
    "{kind: Pod, spec: {nodeName: towtank-node}, status: {hostIP: 192.0.2.1, podIP: 198.18.0.1}}",
    "{kind: Pod, spec: {}, status: {}}"
)]
#[case(
    "{kind: PersistentVolumeClaim, metadata: {name: a, annotations: {pv.kubernetes.io/bind-completed: 'yes'}},
      spec: {volumeName: towtank-volume-1}, status: {phase: Bound}}",
    "{kind: PersistentVolumeClaim, spec: {}, status: {phase: Pending}}"
)]
fn format_1_does_not_see_nodes_addresses_or_volumes(#[case] now: &str, #[case] then: &str) {
    let named = |fields: &str| format!("{{metadata: {{name: a}}, {}", &fields[1..]);
    let now = if now.contains("metadata") { now.to_owned() } else { named(now) };
    assert_eq!(render(Format::One, 0, &now), render(Format::One, 0, &named(then)));
    assert_ne!(render(Format::Two, 0, &now), render(Format::Two, 0, &named(then)));
}
