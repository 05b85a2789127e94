use std::env;
use std::path::Path;

use insta::assert_snapshot;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::yaml::{Manifest, parse_manifests, read_manifests};

fn manifests(objects: &[Value]) -> Vec<Manifest> {
    let text = objects.iter().map(Value::to_string).collect::<Vec<_>>().join("\n---\n");
    parse_manifests(Path::new("crds.yaml"), text).unwrap()
}

fn crd(versions: &[(&str, &Value)]) -> Value {
    let versions = versions.iter().map(|(name, spec)| {
        let schema = json!({"type": "object", "properties": {"spec": spec}});
        json!({"name": name, "served": true, "schema": {"openAPIV3Schema": schema}})
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {"scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": versions.collect::<Vec<_>>()},
    })
}

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

fn lint_lists(exempt: &[&str]) -> Report {
    let spec = yaml(
        "
        type: object
        properties:
          items: {type: array, x-kubernetes-list-type: set, items: {type: string}}
          parts:
            type: array
            items: {type: object, properties: {tags: {type: array, x-kubernetes-list-type: Set}}}
          zones: {type: object, additionalProperties: {type: array}}
        ",
    );
    let exempt: Vec<_> = exempt.iter().map(ToString::to_string).collect();
    list_types(&manifests(&[crd(&[("v1", &spec), ("v2", &spec)])]), &exempt)
}

#[rstest]
#[case("", false)]
#[case(", x-kubernetes-list-map-keys: []", false)]
#[case(", x-kubernetes-list-map-keys: [name]", true)]
fn a_map_list_needs_keys(#[case] keys: &str, #[case] is_clean: bool) {
    let spec = yaml(&format!("{{properties: {{parts: {{type: array, x-kubernetes-list-type: map{keys}}}}}}}"));
    assert_eq!(list_types(&manifests(&[crd(&[("v1", &spec)])]), &[]).is_clean(), is_clean);
}

#[test]
fn untyped_arrays_are_listed_by_version() {
    let report = lint_lists(&["v2:spec.parts", "Gadget:spec.parts", "spec.items", "spec..x"]);
    assert!(!report.is_clean());
    assert_snapshot!(report, @r#"
    FAIL the exemption `spec..x` is not a field path: a field name is missing
    FAIL widgets.example.com v1: 3 of 4 arrays without a list type
           spec.parts
           spec.parts[*].tags
           spec.zones["*"]
    FAIL widgets.example.com v2: 3 of 4 arrays without a list type, 1 exempt
           spec.parts (exempt)
           spec.parts[*].tags
           spec.zones["*"]
    FAIL the exemption `Gadget:spec.parts` matches no array without a list type
    FAIL the exemption `spec.items` matches no array without a list type
    "#);
}

#[test]
fn exemptions_make_a_report_clean_only_if_each_is_needed() {
    let all = ["spec.parts", "Widget:spec.parts[].tags", r#"widgets:spec.zones["*"]"#];
    assert!(lint_lists(&all).is_clean());
    assert!(!lint_lists(&all[1..]).is_clean());
    assert!(!lint_lists(&[all[0], all[2]]).is_clean(), "an exemption does not cover the arrays inside");
    assert!(!lint_lists(&[all[0], all[1], all[2], "spec.gone"]).is_clean());
}

#[rstest]
#[case::no_crd("/kind", json!("ConfigMap"), "there is no CustomResourceDefinition in the files")]
#[case::no_versions("/spec/versions", json!([]), "crds.yaml:1: widgets.example.com has no `spec.versions`")]
#[case::no_schema("/spec/versions/0/schema", json!({}), "widgets.example.com v1 has no `schema.openAPIV3Schema`")]
#[case::no_version_name("/spec/versions/0/name", json!(1), "a version of widgets.example.com has no name")]
fn what_cannot_be_checked_is_not_clean(#[case] pointer: &str, #[case] value: Value, #[case] message: &str) {
    let mut crd = crd(&[("v1", &json!({}))]);
    *crd.pointer_mut(pointer).unwrap() = value;
    let report = list_types(&manifests(&[crd]), &[]);
    assert!(!report.is_clean() && report.to_string().contains(message), "{report}");
}

#[test]
fn a_crd_may_be_repeated_but_not_contradicted() {
    let (one, other) = (crd(&[("v1", &json!({}))]), crd(&[("v2", &json!({}))]));
    assert!(list_types(&manifests(&[one.clone(), one.clone()]), &[]).is_clean());
    let report = list_types(&manifests(&[one, other]), &[]).to_string();
    assert!(report.contains("crds.yaml:3: widgets.example.com is already defined, differently"), "{report}");
}

fn change(old: &str, new: &str) -> Report {
    let [old, new] = [old, new].map(|spec| manifests(&[crd(&[("v1", &yaml(spec))])]));
    breaking_changes(&old, &new)
}

#[rstest]
#[case("{type: array}", "{type: array, x-kubernetes-list-type: set}", "spec: list type changed from atomic to set")]
#[case("{x-kubernetes-list-type: map}", "{}", "spec: list type changed from map to atomic")]
#[case(
    "{x-kubernetes-list-map-keys: [a]}",
    "{x-kubernetes-list-map-keys: [a, b]}",
    "spec: list keys changed from [a] to [a, b]"
)]
#[case("{}", "{x-kubernetes-map-type: atomic}", "spec: map type changed from granular to atomic")]
#[case("{items: {properties: {a: {}, b: {}}}}", "{items: {properties: {a: {}}}}", "spec[*].b: removed")]
#[case("{additionalProperties: {}}", "{properties: {a: {}}}", r#"spec["*"]: removed"#)]
#[case("{required: [a]}", "{required: [a, b]}", "spec.b: newly required")]
#[case("{type: number}", "{type: integer}", "spec: type changed from number to integer")]
#[case("{type: object, properties: {a: {}}}", "{type: string}", "spec: type changed from object to string")]
#[case("{x-kubernetes-int-or-string: true}", "{type: string}", "spec: type changed from int-or-string to string")]
#[case("{x-kubernetes-preserve-unknown-fields: true}", "{}", "spec: unknown fields are no longer preserved")]
#[case("{enum: [a, b]}", "{enum: [a, c]}", r#"spec: no longer allows "b""#)]
#[case("{}", "{enum: [a]}", r#"spec: newly limited to ["a"]"#)]
#[case("{additionalProperties: true}", "{}", "spec: unknown fields are no longer preserved")]
#[case("{properties: {a: {type: object}}}", "{additionalProperties: true}", "spec.a: removed")]
#[case(
    "{x-kubernetes-preserve-unknown-fields: true}",
    "{x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: object}}}",
    "spec.a: newly declared, where anything could be stored"
)]
#[case(
    "{required: [a], properties: {a: {default: 1}}}",
    "{required: [a], properties: {a: {}}}",
    "spec.a: newly required"
)]
#[case("{nullable: true}", "{}", "spec: no longer nullable")]
#[case("{format: int64}", "{format: int32}", "spec: format narrowed to int32")]
#[case(
    "{oneOf: [{required: [a]}, {required: [b]}]}",
    "{oneOf: [{required: [a]}]}",
    "spec: a branch of `oneOf` is changed or gone"
)]
#[case("{}", "{allOf: [{required: [a]}]}", "spec: a part of `allOf` is changed or new")]
fn breaking(#[case] old: &str, #[case] new: &str, #[case] line: &str) {
    let report = change(old, new);
    assert!(!report.is_clean());
    assert_eq!(report.to_string(), format!("FAIL widgets.example.com v1: 1 breaking change\n       {line}\n"));
}

#[rstest]
#[case::marked_atomic("{type: array}", "{type: array, x-kubernetes-list-type: atomic}")]
#[case::keys_reordered("{x-kubernetes-list-map-keys: [a, b]}", "{x-kubernetes-list-map-keys: [b, a]}")]
#[case::new_optional_object("{}", "{properties: {a: {required: [b]}}}")]
#[case::required_with_default("{}", "{required: [a], properties: {a: {default: 1}}}")]
#[case::no_longer_required("{required: [a]}", "{}")]
#[case::widened("{type: integer}", "{x-kubernetes-int-or-string: true}")]
#[case::still_preserved("{properties: {a: {}}}", "{x-kubernetes-preserve-unknown-fields: true}")]
#[case::more_values("{enum: [a]}", "{enum: [a, b]}")]
#[case::more_branches("{oneOf: [{required: [a]}]}", "{oneOf: [{required: [a]}, {required: [b]}]}")]
fn compatible(#[case] old: &str, #[case] new: &str) {
    let report = change(old, new);
    assert!(report.is_clean());
    assert_eq!(report.to_string(), "ok   widgets.example.com v1: no breaking changes\n");
}

#[test]
fn changes_outside_the_schema() {
    let spec = json!({});
    let mut old = crd(&[("v0", &spec), ("v1", &spec), ("v2", &spec)]);
    old["spec"]["versions"][0]["served"] = json!(false);
    let mut gone = old.clone();
    gone["metadata"]["name"] = json!("gadgets.example.com");
    let mut new = crd(&[("v2", &spec), ("v3", &spec)]);
    new["spec"]["versions"][0]["served"] = json!(false);
    new["spec"]["scope"] = json!("Cluster");
    new["spec"]["names"]["kind"] = json!("Gizmo");
    assert_snapshot!(breaking_changes(&manifests(&[old, gone]), &manifests(&[new])), @r"
    FAIL gadgets.example.com: removed
    FAIL widgets.example.com: scope changed from Namespaced to Cluster
    FAIL widgets.example.com: kind changed from Widget to Gizmo
    ok   widgets.example.com v0: removed, and was not served
    FAIL widgets.example.com v1: removed
    FAIL widgets.example.com v2: 1 breaking change
           no longer served
    ");
}

#[test]
#[ignore = "needs Cluster API's CRDs in $TOWTANK_UPSTREAM/cluster-api/crds"]
fn upstream_crds_give_the_known_counts() {
    let folder = Path::new(&env::var("TOWTANK_UPSTREAM").unwrap()).join("cluster-api/crds");
    let crds = read_manifests(&folder).unwrap();

    let report = list_types(&crds, &[]).to_string();
    let counts = |version: &str| -> Vec<_> {
        let headings = report.lines().filter_map(|line| line.split_once(&format!(" {version}: ")));
        headings.filter_map(|(_, rest)| rest.strip_suffix(" arrays without a list type")).take(2).collect()
    };
    assert_eq!(counts("v1beta1"), ["16 of 30", "6 of 25"], "{report}");
    assert_eq!(counts("v1beta2"), ["1 of 30", "1 of 26"], "{report}");

    let exempted = list_types(&crds, &["status.deprecated.v1beta1.conditions".to_owned()]).to_string();
    assert!(
        exempted.lines().filter(|line| line.contains(" v1beta2: ")).all(|line| line.starts_with("ok")),
        "{exempted}"
    );
    assert!(breaking_changes(&crds, &crds).is_clean());
}
