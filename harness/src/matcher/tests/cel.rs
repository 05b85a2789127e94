use rstest::rstest;
use serde_json::json;

use super::schema::CRD;
use super::{joined, yaml};
use crate::matcher::cel_error::{CelError, TypeConflict};
use crate::matcher::{Cel, Schema, quoted_texts};

fn evaluate(source: &str) -> Result<bool, CelError> {
    let object =
        yaml("{metadata: {name: a-b, namespace: n}, spec: {replicas: 2, ratio: 0.5, items: [{n: 2}, {n: 1}]}}");
    let objects = json!([object]);
    let (vars, namespaces) = (json!({"two": 2}), json!({"main": "n"}));
    Cel::parse(source).unwrap().evaluate(&[
        ("object", &object),
        ("objects", &objects),
        ("vars", &vars),
        ("namespaces", &namespaces),
    ])
}

#[rstest]
#[case("object.spec.replicas + 1 == 3 && type(object.spec.replicas) == int")]
#[case("object.spec.ratio < 1.0 && size(object.spec.items) == vars.two")]
#[case("object.metadata.namespace == namespaces.main")]
#[case("objects.all(o, o.spec.items.exists_one(i, i.n == 1))")]
#[case("!has(object.status) && object.?status.?phase.orValue('none') == 'none'")]
#[case("object.metadata.name.split('-').join('') == 'ab' && object.metadata.name.matches('^a')")]
#[case("object.spec.items.map(i, i.n).sort() == [1, 2] && math.greatest(1, 2) == math.abs(-2)")]
#[case("object.spec.items.sortBy(i, i.n)[0].n == 1 && optional.of(1).optMap(x, x + 1).value() == 2")]
fn holds_and_its_negation_does_not(#[case] source: &str) {
    assert!(evaluate(source).unwrap());
    assert!(!evaluate(&format!("!({source})")).unwrap());
}

#[rstest]
#[case("object.status.phase != 'Failed'", "no such key: status")]
#[case("!(object.status.phase == 'Failed')", "no such key: status")]
#[case("!has(object.status.phase)", "no such key: status")]
#[case("!objects.exists(o, o.status.failed)", "no such key: status")]
#[case("objects.filter(o, o.status.failed).size() == 0", "no such key: status")]
#[case("object.spec.replicas", "the expression gives a value of type int, not true or false")]
#[case("object.spec.replicas / 0 == 1", "Division by zero of Int(2)")]
#[case("case.a == 1", "Undeclared reference to 'case'")]
fn an_error_is_neither_true_nor_false(#[case] source: &str, #[case] error: &str) {
    assert_eq!(evaluate(source).unwrap_err().to_string(), error);
}

#[rstest]
#[case(" ", "the expression is empty")]
#[case("objcet.a == 1", "unknown variable `objcet`; did you mean `object`?")]
#[case(
    "true || self.a",
    "unknown variable `self`; the variables are `object`, `objects`, `vars`, `case`, `namespaces`"
)]
#[case(
    "objects.all(item, true) && item.a",
    "unknown variable `item`; the variables are `object`, `objects`, `vars`, `case`, `namespaces`"
)]
#[case("true || sise(objects) == 0", "unknown function `sise`")]
#[case("object.a.startswith('a')", "unknown function `startswith`")]
#[case("object.a.all(k, v, true)", "`all` takes one variable and one expression, as in `list.all(item, ...)`")]
#[case("Thing{a: 1} == 1", "unknown type `Thing`")]
#[case("object.a == namespace", "`namespace` is a reserved word in CEL; write `namespaces.main`")]
#[case("has(object)", "the expression does not parse at 1:5: invalid argument to has() macro")]
fn refuses(#[case] source: &str, #[case] error: &str) {
    assert_eq!(Cel::parse(source).unwrap_err().to_string(), error);
}

#[rstest]
fn refuses_to_compare_an_optional_value_with_a_plain_one(
    #[values(
        "object.?status.?phase != 'Failed'",
        "object.?metadata.?deletionTimestamp != null",
        "object.?a != 'r' + object.b",
        "object.?a != string(object.b)",
        "object.?a != object.?b.orValue('')",
        "object.?a.or(object.?b) != 'red'",
        "object.?a.optMap(a, a) != 'red'",
        "!(object.?status.phase in ['Failed', 'Lost'])",
        "objects.all(o, case.a != o.labels[?case.key])"
    )]
    source: &str,
) {
    assert!(Cel::parse(source).unwrap_err().to_string().starts_with("an optional value never equals a plain one"));
}

fn check_types(source: &str) -> Result<(), TypeConflict> {
    let given = json!({"case": {"on": true, "none": null, "mixed": [1, "a"]}, "vars": {"sizes": ["1", "2"]}});
    Cel::parse(source).unwrap().check_types(&Schema::from_crd(&yaml(CRD), "v1").unwrap(), &given)
}

#[rstest]
#[case("object.spec.replicas != '3'", "`spec.replicas` is a number, so it never equals a string")]
#[case("!objects.exists(o, 1.5 == o.metadata.name)", "`metadata.name` is a string, so it never equals a number")]
#[case("!(object.spec.replicas in ['1', '2'])", "`spec.replicas` is a number, so it never equals a string")]
#[case("!('a' in object.spec.parts)", "`spec.parts[*]` is a map, so it never equals a string")]
#[case("object.?kind.orValue('') != 3", "`kind` is a string, so it never equals a number")]
#[case("object.spec.parts.map(p, p.name) != [1, 2]", "`spec.parts[*].name` is a string, so it never equals a number")]
#[case("vars.sizes != [1, 2]", "`vars.sizes[*]` is a string, so it never equals a number")]
#[case("!('a' in objects)", "the object is a map, so it never equals a string")]
#[case("object.kind != ['a']", "`kind` is a string, so it never equals a list")]
#[case(
    "object.metadata.labels.n != size(object.spec.parts)",
    "`metadata.labels.n` is a string, so it never equals a number"
)]
#[case(
    "object.?spec.?parts.orValue([]).all(p, p.name != true)",
    "`spec.parts[*].name` is a string, so it never equals a boolean"
)]
#[case(
    "object.metadata.labels['a'] != case.on",
    "`metadata.labels.a` is a string, so it never equals `case.on`, which is a boolean; `dyn(...)` allows that"
)]
#[case(
    "!(object.spec.replicas in vars.sizes)",
    "`spec.replicas` is a number, so it never equals `vars.sizes[*]`, which is a string; `dyn(...)` allows that"
)]
#[case(
    "object.metadata.labels.n != object.spec.replicas",
    "`metadata.labels.n` is a string, so it never equals `spec.replicas`, which is a number; `dyn(...)` allows that"
)]
fn a_field_never_equals_a_value_of_another_type(#[case] source: &str, #[case] error: &str) {
    assert_eq!(check_types(source).unwrap_err().to_string(), error);
}

#[rstest]
#[case("object.spec.replicas != 1.0 && object.spec.replicas != null && object.spec.replicas != case.none")]
#[case("object.spec.port != 80 && object.spec.port != 'http' && object.spec.free.any != 1")]
#[case("has(object.spec.replicas) == true && has(object.?spec.replicas) == case.on")]
#[case("object.?spec.?replicas.orValue('none') != 'none' && object.?spec.?replicas != optional.none()")]
#[case("'a' in object.spec.zones && object.spec.zones.all(key, key != 'a') && 'a' in [?object.?kind]")]
#[case("object.spec.replicas in case.mixed && object.spec.replicas in ['a', 1] && case.on != 'a'")]
#[case("object.spec.replicas != vars.later && object.spec.replicas != dyn(case.on)")]
#[case("string(object.spec.replicas) != '3' && object.spec.parts.map(p, p.name) != ['a']")]
fn comparisons_that_can_go_either_way(#[case] source: &str) {
    check_types(source).unwrap();
}

#[rstest]
#[case("objects\n  .all(o, size(o.a) > 0)", true)]
#[case("objects.filter(o, o.a).map(o, o.b).sort().all(b, b.size() > 0)", true)]
#[case("objects.size() == 0 || objects.all(o, o.a)", false)]
#[case("size(objects) < 3 && objects.all(o, o.a)", false)]
#[case("!objects.exists(o, o.a.all(a, a)) && case.a != 'objects.all('", false)]
fn all_needs_objects_unless_they_are_counted(#[case] source: &str, #[case] needs: bool) {
    assert_eq!(Cel::parse(source).unwrap().needs_objects(), needs);
}

#[rstest]
fn refuses_bad_syntax(
    #[values("a ==", "(", "'a", "1 = 1", "é", "object.", "{1:}", "'\\u12'", "99999999999999999999")] source: &str,
) {
    let error = Cel::parse(source).unwrap_err().to_string();
    assert!(error.starts_with("the expression does not parse at 1:"), "{error}");
}

/// Whatever is accepted must also evaluate without overflowing the stack.
#[rstest]
#[case("(", "true", ")")]
#[case("[", "true", "][0]")]
#[case("objects.all(o, ", "true", ")")]
#[case("", "1", " + 1")]
#[case("", "true", " && true")]
#[case("", "object", ".a")]
#[case("", "objects", ".map(o, o)")]
fn deep_expressions_evaluate_or_are_refused(#[case] open: &str, #[case] middle: &str, #[case] close: &str) {
    let nested = |depth| Cel::parse(&format!("{}{middle}{}", open.repeat(depth), close.repeat(depth)));
    assert!(nested(8).is_ok());
    for cel in [15, 31, 190, 600, 4900].into_iter().filter_map(|depth| nested(depth).ok()) {
        assert_ne!(cel.evaluate(&[("object", &json!({})), ("objects", &json!([1]))]).ok(), Some(false));
    }
    assert_eq!(nested(10_000).unwrap_err().to_string(), "the expression is longer than 10000 bytes");
}

#[rstest]
#[case("!has(object.spec.tpyo)", "spec.tpyo")]
#[case("object.metadata.labels['a/b'] == vars.x.y", r#"metadata.labels["a/b"]"#)]
#[case("object.?spec.?a.orValue([]).all(i, !has(i.b))", "spec.a spec.a[*].b")]
#[case("object.a[0].b.size() > 0", "a a[*].b")]
#[case("objects.all(o, o.a.exists(o, has(o.b)))", "a a[*].b")]
#[case("objects.filter(o, o.a).map(o, o.b).all(x, x.c)", "a b.c")]
#[case("objects[size(objects) - 1].a", "a")]
#[case("object.labels.all(k, k.startsWith('a') && object.labels[k] != '')", "labels")]
#[case("'a' in object.finalizers", "finalizers")]
#[case("[{'a': 1}].all(object, object.a == 1)", "")]
#[case("(vars.x ? object.a : object.b).c", "a b")]
fn finds_the_fields_that_it_selects(#[case] source: &str, #[case] paths: &str) {
    assert_eq!(joined(Cel::parse(source).unwrap().paths()), paths);
}

#[rstest]
#[case(r#"a == "x\"y" || a == 'http://z'"#, r#"x\"y http://z"#)]
#[case("a // isn't\n == 'x'", "t x")]
#[case("a // was 'x'", "x ")]
fn finds_quoted_texts(#[case] source: &str, #[case] texts: &str) {
    assert_eq!(joined(quoted_texts(source)), texts);
}

#[test]
fn a_comprehension_variable_is_not_a_use() {
    let cel = Cel::parse("objects.all(object, object.a)").unwrap();
    assert!(cel.uses("objects") && !cel.uses("object"));
    assert_eq!(cel.source(), "objects.all(object, object.a)");
}
