use rstest::rstest;

use super::yaml;
use crate::matcher::Pattern;

/// `encoded` is `{"user": "ann"}`.
const SECRET: &str = "{apiVersion: v1, kind: Secret, data: {encoded: eyJ1c2VyIjogImFubiJ9}, text: 'a: [1, 2]'}";

#[rstest]
#[case("{data: {encoded: {$base64: {$regex: ann}}}}", true)]
#[case("{data: {encoded: {$base64: {$json: {user: ann}}}}}", true)]
#[case("{data: {encoded: {$base64: {$json: {user: bob}}}}}", false)]
#[case("{data: {encoded: {$json: {user: {$absent: true}}}}}", false)]
#[case("{data: {missing: {$json: {user: {$absent: true}}}}}", false)]
#[case("{text: {$yaml: {a: [2]}}}", true)]
#[case("{text: {$yaml: {a: [3]}}}", false)]
#[case("{text: {$json: {a: [2]}}}", false)]
fn a_pattern_looks_inside_text(#[case] pattern: &str, #[case] holds: bool) {
    let mismatches = Pattern::parse(&yaml(pattern)).unwrap().mismatches(&yaml(SECRET));
    assert_eq!(mismatches.is_empty(), holds, "{mismatches:?}");
    assert!(!format!("{mismatches:?}").contains("ann"), "{mismatches:?}");
}
