use std::sync::Arc;

use rstest::rstest;

use super::yaml;
use crate::matcher::{FieldPath, Schema};

pub(super) const CRD: &str = "
spec:
  names: {kind: Widget}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object}
          spec:
            type: object
            properties:
              replicas: {type: integer}
              port: {x-kubernetes-int-or-string: true}
              parts: {type: array, items: {type: object, properties: {name: {type: string}}}}
              zones: {type: object, additionalProperties: {type: object, properties: {size: {type: integer}}}}
              pruned: {type: object}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: string}}}
              embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
";

const PUBLISHED: &str = "
components:
  schemas:
    Widget:
      type: object
      x-kubernetes-group-version-kind: [{group: '', version: v1, kind: Widget}]
      properties:
        spec: {allOf: [{$ref: '#/components/schemas/Spec'}], default: {}}
    Spec:
      type: object
      properties:
        children: {type: array, items: {$ref: '#/components/schemas/Spec'}}
        raw: {$ref: '#/components/schemas/RawExtension'}
        size: {$ref: '#/components/schemas/Quantity'}
    RawExtension: {type: object}
    Quantity: {oneOf: [{type: string}, {type: number}]}
";

fn assert_checks(schema: Option<Schema>, path: &str, cause: &str) {
    let expected = (!cause.is_empty()).then(|| format!("Widget has no `{path}`: {cause}"));
    let error = schema.unwrap().check(&FieldPath::parse(path).unwrap()).err();
    assert_eq!(error.map(|error| error.to_string()), expected);
}

#[rstest]
#[case("apiVersion", "")]
#[case(r#"metadata.labels["a.b/c"]"#, "")]
#[case("metadata.ownerReferences[0].controller", "")]
#[case("spec.parts[*].name", "")]
#[case("spec.zones.any.size", "")]
#[case("spec.free.any[3].thing", "")]
#[case("spec.embedded.spec.anything", "")]
#[case("status", "it has no field `status`; it has `apiVersion`, `kind`, `metadata`, `spec`")]
#[case("spec.replcias", "`spec` has no field `replcias`; did you mean `replicas`?")]
#[case("metadata.lables.a", "`metadata` has no field `lables`; did you mean `labels`?")]
#[case("spec.embedded.metadata.Name", "`spec.embedded.metadata` has no field `Name`; did you mean `name`?")]
#[case("spec.zones.any.sise", "`spec.zones.any` has no field `sise`; did you mean `size`?")]
#[case("spec.pruned.a", "`spec.pruned` has no field `a`")]
#[case("spec.parts.name", "`spec.parts` is a list, not a map")]
#[case("spec.zones[*]", "`spec.zones` is a map, not a list")]
#[case("spec.free.known.a", "`spec.free.known` is of type string, with nothing inside")]
#[case("spec.port.a", "`spec.port` is a number or a string, with nothing inside")]
fn from_a_crd(#[case] path: &str, #[case] cause: &str) {
    assert_checks(Schema::from_crd(&yaml(CRD), "v1"), path, cause);
}

#[rstest]
#[case("spec.children[*].children[0].size", "")]
#[case("spec.raw.any[0].thing", "")]
#[case("spec.children[*].sise", "`spec.children[*]` has no field `sise`; did you mean `size`?")]
#[case("spec.size.a", "`spec.size` is a number or a string, with nothing inside")]
fn from_a_published_document(#[case] path: &str, #[case] cause: &str) {
    assert_checks(Schema::from_openapi(Arc::new(yaml(PUBLISHED)), "", "v1", "Widget"), path, cause);
}

#[test]
fn another_version_or_group_has_no_schema() {
    assert!(Schema::from_crd(&yaml(CRD), "v2").is_none());
    assert!(Schema::from_openapi(Arc::new(yaml(PUBLISHED)), "apps", "v1", "Widget").is_none());
}
