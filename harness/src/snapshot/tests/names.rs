use insta::assert_snapshot;
use rstest::rstest;
use serde_json::{Value, json};

use super::{Scenario, list, suffix, yaml};
use crate::snapshot::Normaliser;

fn generated(prefix: &str, suffix: &str, spec: Value) -> Value {
    json!({"kind": "Widget", "metadata": {"name": format!("{prefix}{suffix}"), "generateName": prefix}, "spec": spec})
}

#[rstest]
#[case::by_the_server("{name: demo-bcdfg, generateName: demo-}", "demo-<1>")]
#[case::without_a_dash("{name: demobcdfg, generateName: demo}", "demo<1>")]
#[case::after_a_namespace("{name: t-x9z2k-bcdfg, generateName: t-x9z2k-}", "<main>-<1>")]
#[case::only_looks_it("{name: demo-bcdfg}", "demo-bcdfg")]
#[case::an_ordinal("{name: web-2, generateName: web-}", "web-2")]
#[case::a_word("{name: shop-pool1, generateName: shop-}", "shop-pool1")]
#[case::a_namespace("{name: t-x9z2k, generateName: t-}", "<main>")]
fn which_names_are_generated(#[case] metadata: &str, #[case] name: &str) {
    assert_eq!(Scenario::new().names(&[json!({"metadata": yaml(metadata)})]), [name]);
}

#[test]
fn a_prefix_that_the_server_cut_is_shown_whole() {
    let prefix = format!("{}-t-x9z2k-", "a".repeat(52));
    let object = json!({"metadata": {"name": format!("{}bcdfg", &prefix[..58]), "generateName": prefix}});
    assert_eq!(Scenario::new().names(&[object]), [format!("{}-<main>-<1>", "a".repeat(52))]);
}

#[rstest]
fn a_pattern_may_include_the_dash(#[values("-[b-z2-9]{5}", "[b-z2-9]{5}")] pattern: &str) {
    let objects = list("[{metadata: {name: shop-x7k2p}}, {metadata: {name: shop-pool1}}, {metadata: {name: t-x9z2k}}]");
    assert_eq!(Scenario::generating(pattern).names(&objects), ["<main>", "shop-<1>", "shop-pool1"]);
}

#[rstest]
#[case("a-bcdfg", "a-<1>")]
#[case("https://a-bcdfg.t-x9z2k.svc, é a-bcdfg", "https://a-<1>.<main>.svc, é a-<1>")]
#[case("my-a-bcdfg-config", "my-a-<1>-config")]
#[case("data-bcdfg a-bcdfgh bcdfg", "data-bcdfg a-bcdfgh bcdfg")]
fn references_to_an_object_that_is_not_recorded(#[case] text: &str, #[case] expected: &str) {
    let mut scenario = Scenario::new();
    scenario.context = vec![generated("a-", "bbbbb", json!(0)), generated("a-", "bcdfg", json!(1))];
    assert_eq!(scenario.objects(&[json!({"data": {text: text}})]), [json!({"data": {expected: expected}})]);
}

#[test]
fn titles_are_normalised() {
    let mut scenario = Scenario { context: vec![generated("a-", "bcdfg", json!(1))], ..Scenario::new() };
    assert_eq!(scenario.take(&[("widget/a-bcdfg", &[])], Normaliser::render), "widget/a-<1>: []\n");
}

#[test]
fn nested_names_and_hash_labels() {
    let objects = list(
        "
        - kind: Pod
          metadata:
            name: web-5d4f8c7b9-x7k2p
            generateName: web-5d4f8c7b9-
            labels: {pod-template-hash: 5d4f8c7b9}
            ownerReferences: [{kind: ReplicaSet, name: web-5d4f8c7b9, uid: live}]
          spec: {selector: 'app=web,hash=5d4f8c7b9', unrelated: other-5d4f8c7b9}
        ",
    );
    assert_snapshot!(Scenario::generating("-[b-z2-9]{8,10}").render(&objects), @r"
    all:
    # Pod web-<1>-<1>
    - kind: Pod
      metadata:
        name: web-<1>-<1>
        generateName: web-<1>-
        labels:
          pod-template-hash: <suffix of web-<1>>
        ownerReferences:
        - kind: ReplicaSet
          name: web-<1>
      spec:
        selector: app=web,hash=<suffix of web-<1>>
        unrelated: other-5d4f8c7b9
    ");
}

#[rstest]
fn numbers_follow_content_and_are_never_reused(#[values(["bbbbb", "ccccc"], ["ccccc", "bbbbb"])] drawn: [&str; 2]) {
    let (large, small) = (generated("a-", drawn[0], json!("large")), generated("a-", drawn[1], json!("small")));
    let mut scenario = Scenario::new();
    let mut shown = |objects: &[Value]| -> Vec<_> {
        scenario
            .objects(objects)
            .iter()
            .map(|object| format!("{} {}", object["metadata"]["name"], object["spec"]))
            .collect()
    };
    assert_eq!(shown(&[small.clone(), large]), [r#""a-<1>" "large""#, r#""a-<2>" "small""#]);
    let replaced = generated("a-", "ddddd", json!("large"));
    assert_eq!(shown(&[small, replaced]), [r#""a-<2>" "small""#, r#""a-<3>" "large""#]);
    let edited = generated("a-", drawn[1], json!("any"));
    assert_eq!(
        shown(&[edited, json!({"kind": "Z", "spec": format!("a-{}", drawn[0])})]),
        [r#""a-<2>" "any""#, r#"null "a-<1>""#]
    );
}

#[rstest]
fn it_does_not_matter_which_twin_is_deleted(#[values(0, 1, 2)] first: usize, #[values(0, 1)] second: usize) {
    let mut twins: Vec<_> = (0..3).map(|n| generated("a-", &suffix(n), json!(1))).collect();
    let mut scenario = Scenario::new();
    assert_eq!(scenario.names(&twins), ["a-<1>", "a-<2>", "a-<3>"]);
    twins.remove(first);
    assert_eq!(scenario.names(&twins), ["a-<1>", "a-<2>"]);
    twins.remove(second);
    twins.push(generated("a-", &suffix(3), json!(1)));
    assert_eq!(scenario.names(&twins), ["a-<1>", "a-<4>"]);
}

#[test]
fn twins_that_swap_their_references_show_it() {
    let world = |swapped: usize| -> Vec<_> {
        let pair = |n| {
            [
                generated("a-", &suffix(n), json!(format!("b-{}", suffix(n ^ swapped)))),
                generated("b-", &suffix(n), json!(0)),
            ]
        };
        (0..2).flat_map(pair).collect()
    };
    let mut scenario = Scenario::new();
    let before = scenario.render(&world(0));
    assert_eq!(scenario.render(&world(0)), before);
    assert_ne!(scenario.render(&world(1)), before);
}

#[test]
fn thousands_of_twins() {
    let render = |seed: usize| {
        let parents: Vec<_> = (0..50).map(|n| generated("set-", &suffix(seed + n), json!(0))).collect();
        let child = |n: usize| generated(&format!("set-{}-", suffix(seed + n % 50)), &suffix(seed + 50 + n), json!(0));
        Scenario::new().render(&[parents, (0..4950).map(child).collect()].concat())
    };
    let text = render(0);
    assert!(text.ends_with("    name: set-<50>-<99>\n    generateName: set-<50>-\n  spec: 0\n"));
    assert!(text == render(10_000));
}

#[rstest::rstest]
fn with_any_order_neither_a_list_nor_the_names_in_it_decide(#[values(false, true)] any_order: bool) {
    let render = |[first, second]: [&str; 2], ports: [u8; 2]| {
        let uses = json!({"ports": ports, "parts": [format!("a-{first}"), format!("a-{second}")]});
        let objects =
            [generated("a-", first, json!(1)), generated("a-", second, json!(2)), generated("b-", "ddddd", uses)];
        Scenario { any_order, ..Scenario::new() }.render(&objects)
    };
    assert_eq!(render(["bbbbb", "ccccc"], [1, 2]) == render(["ccccc", "bbbbb"], [2, 1]), any_order);
}
