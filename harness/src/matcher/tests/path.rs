use rstest::rstest;

use super::{joined, yaml};
use crate::matcher::{FieldPath, changed_paths};

#[rstest]
#[case("spec.items[*].name", r#""a" "b""#)]
#[case("spec.items[1].name", r#""b""#)]
#[case("spec.items[3]", "")]
#[case("spec.items.name", "")]
#[case("spec[*]", "")]
#[case(r#"labels["a.b/c"]"#, "1")]
#[case(" .labels[ 'a.b/c' ] ", "1")]
#[case("labels.é", "null")]
fn selects(#[case] path: &str, #[case] values: &str) {
    let object = yaml("{spec: {items: [{name: a}, {name: b}, {}]}, labels: {a.b/c: 1, é: null}}");
    let parsed = FieldPath::parse(path).unwrap();
    assert_eq!(joined(parsed.select(&object)), values);
    assert_eq!(parsed.has_wildcard(), path.contains('*'));
}

#[rstest]
#[case("", "a field name is missing")]
#[case("a..b", "a field name is missing")]
#[case("a.", "a field name is missing")]
#[case("a.*", "`*` goes in brackets, as in `containers[*].name`")]
#[case("labels.a.b/c", r#"unexpected `/`; quote such a key, as in `labels["a.b/c"]`"#)]
#[case("a[b]", "brackets hold `*`, an index or a quoted key")]
#[case("a[-1]", "brackets hold `*`, an index or a quoted key")]
#[case("a[0", "a `]` is missing")]
#[case("a['b]", "a quote is not closed")]
#[case(r#"a["b]"#, "a quoted key is not a complete JSON string")]
fn refuses(#[case] path: &str, #[case] cause: &str) {
    assert_eq!(FieldPath::parse(path).unwrap_err().to_string(), format!("`{path}` is not a field path: {cause}"));
}

#[test]
fn changed_paths_leave_out_bookkeeping() {
    let before = yaml("{metadata: {resourceVersion: '1', generation: 1}, spec: {generation: 1, a: [1, 2], b: 1}}");
    let after = yaml(
        "{metadata: {resourceVersion: '2', generation: 2, managedFields: [{}]}, spec: {generation: 2, a: [1], b: 1.0}}",
    );
    assert_eq!(changed_paths(&before, &after), ["spec.a[1]", "spec.generation"]);
}
