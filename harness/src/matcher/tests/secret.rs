use rstest::rstest;
use serde_json::json;

use super::{lines, mismatches, yaml};
use crate::matcher::{Cel, redacted};

const SECRET: &str = "
kind: Secret
metadata: {name: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: hush-applied}}
data: {key: hush-data}
stringData: {key: hush-string}
";

#[rstest]
#[case("{data: {key: hush-expected}}")]
#[case("{data: {key: {$regex: hush-regex}}}")]
#[case("{data: {key: {$absent: true}}}")]
#[case("{data: {key: {a: hush-expected}}}")]
#[case("{data: [hush-expected]}")]
#[case("{data: {}, stringData: null}")]
#[case("{metadata: {annotations: {}}}")]
#[case("{metadata: {$absent: true}}")]
#[case("{$exact: {data: {other: hush-expected}}}")]
#[case("{}")]
fn a_mismatch_shows_digests(#[case] pattern: &str) {
    let report = lines(&mismatches(pattern, SECRET));
    assert!(report.contains("<sha256:") && !report.contains("hush"), "{report}");
}

#[test]
fn a_digest_is_the_start_of_the_sha256() {
    assert_eq!(
        lines(&mismatches("{data: {key: abc}}", "{kind: Secret}")),
        "data.key: expected \"<sha256:ba7816bf8f01cfea>\", seen missing \
         (a Secret's values are shown as digests; `data` is base64, and `{$base64: ...}` looks inside)"
    );
}

#[test]
fn only_the_values_of_secrets_are_redacted() {
    let secret = redacted(&yaml(SECRET));
    assert!(!secret.to_string().contains("hush"));
    assert_eq!(secret["metadata"]["name"], "a");
    let config_map = yaml(&SECRET.replace("Secret", "ConfigMap"));
    assert_eq!(redacted(&config_map), config_map);
}

#[rstest]
#[case("int(object.data.key) == 1")]
#[case("objects[0].data[objects[0].data.key] == ''")]
#[case("'a'.matches(object.data.key + '(')")]
#[case("object.data.key")]
fn an_evaluation_error_shows_no_value(#[case] source: &str) {
    let secret = yaml(SECRET);
    let error =
        Cel::parse(source).unwrap().evaluate(&[("object", &secret), ("objects", &json!([secret]))]).unwrap_err();
    assert!(!format!("{error} {error:?}").contains("hush"), "{error:?}");
}
