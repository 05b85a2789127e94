use rstest::rstest;

use super::{Scenario, yaml};
use crate::matcher::FieldPath;
use crate::snapshot::Fields;

fn recorded(object: &str, keep: &str, drop: &str) -> serde_json::Value {
    let paths = |text: &str| text.split_whitespace().map(|path| FieldPath::parse(path).unwrap()).collect();
    Scenario { fields: Fields { keep: paths(keep), drop: paths(drop), ..Fields::default() }, ..Scenario::new() }
        .one(object)
}

#[rstest]
#[case::everything("", "", "{a: {b: 1, c: 2}, l: [{n: 1, v: 1}, {v: 2}, {n: 3}], e: {}}")]
#[case::keep_leaves("a.b e", "", "{a: {b: 1}, e: {}}")]
#[case::keep_missing("a.x x.y", "", "{}")]
#[case::keep_in_items("l[*].n l[1].v", "", "{l: [{n: 1}, {v: 2}, {n: 3}]}")]
#[case::items_without_the_field("l[*].n", "", "{l: [{n: 1}, {}, {n: 3}]}")]
#[case::keep_then_drop("a", "a.c", "{a: {b: 1}}")]
#[case::emptied_map_goes("a e", "a.b a.c e.x", "{e: {}}")]
#[case::drop_by_original_index("l", "l[0] l[1]", "{l: [{n: 3}]}")]
#[case::drop_in_items("l", "l[*].v", "{l: [{n: 1}, {}, {n: 3}]}")]
#[case::identity_stays("", "kind metadata a l e", "{}")]
fn keep_and_drop(#[case] keep: &str, #[case] drop: &str, #[case] rest: &str) {
    let object =
        "{kind: K, metadata: {name: x, namespace: t-x9z2k}, a: {b: 1, c: 2}, l: [{n: 1, v: 1}, {v: 2}, {n: 3}], e: {}}";
    let mut expected = yaml(rest);
    expected["kind"] = yaml("K");
    expected["metadata"] = yaml("{name: x, namespace: main}");
    assert_eq!(recorded(object, keep, drop), expected);
}

#[test]
fn keep_hides_neither_a_deletion_nor_a_lost_owner() {
    let object =
        "{metadata: {deletionTimestamp: '2031-01-01T00:00:00Z', ownerReferences: [{kind: O, name: o, uid: dead}]}}";
    assert_eq!(recorded(object, "spec", ""), yaml("{metadata: {deletionTimestamp: <terminating>}}"));
    assert_eq!(
        recorded(object, "metadata.ownerReferences[*].name", "metadata.deletionTimestamp"),
        yaml("{metadata: {ownerReferences: [{name: o, missing: true}]}}")
    );
}
