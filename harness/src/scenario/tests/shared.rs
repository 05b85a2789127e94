//! Shared steps, and the steps about calls, logs and metrics.

use serde_json::{Value, json};

use crate::scenario::load_file;

/// The steps as they stand alone, or the error without the folder.
fn loaded(scenario: &str, shared: &str) -> Result<Value, String> {
    let dir = tempfile::tempdir().unwrap();
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '${{ params.a }}'}}";
    for (name, text) in [("a.yaml", scenario), ("f/s.yaml", shared), ("f/map.yaml", map)] {
        std::fs::create_dir_all(dir.path().join("f")).unwrap();
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    let cases = load_file(&dir.path().join("a.yaml"), "a");
    let without_folder =
        |text: String| text.replace('\\', "/").replace(&format!("{}/", dir.path().display()).replace('\\', "/"), "");
    cases.map(|cases| cases[0].standalone()["steps"].take()).map_err(|error| without_folder(error.to_string()))
}

#[rstest::rstest]
#[case::a_default("{}", "expect: pods, count: '${{ params.a }}'", json!({"expect": "pods", "count": 2}))]
#[case::a_value_of_the_case("{a: '${{ case.n }}'}", "expect: pods, count: '${{ params.a }}'", json!({"expect": "pods", "count": 5}))]
#[case::a_reference_stays("{a: 'x-${{ namespace }}'}", "absent: 'pod/${{ params.a }}'", json!({"absent": "pod/x-${{ namespace }}"}))]
#[case::an_escape_stays("{a: '$${{ a }}'}", "exec: [a, '-${{ params.a }}']", json!({"exec": ["a", "-$${{ a }}"]}))]
#[case::absent("{a: {$absent: true}}", "absent: pods, for: '${{ params.a }}'", json!({"absent": "pods"}))]
#[case::text_in_a_regex("{a: a.b}", "absent: {log: {$regex: '^${{ params.a }}'}}", json!({"absent": {"log": {"$regex": r"^a\.b"}}}))]
#[case::a_fixture("{a: b}", "create: map.yaml", json!({"create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}}))]
fn a_parameter_is_put_in(#[case] with: &str, #[case] step: &str, #[case] expected: Value) {
    let scenario = format!("cases: {{c: {{n: 5}}}}\nsteps: [{{include: f/s.yaml, with: {with}}}]");
    assert_eq!(loaded(&scenario, &format!("params: {{a: 2}}\nsteps: [{{{step}}}]")), Ok(json!([expected])));
}

#[rstest::rstest]
#[case("include: f/s.yaml", "params: {a: }\nsteps: [{settle: {}}]", "a.yaml:1: f/s.yaml needs `a` under `with`")]
#[case("include: f/s.yaml, with: {b: 1}", "params: {a: 1}\nsteps: [{settle: {}}]", "a.yaml:1: unknown parameter `b`")]
#[case(
    "include: f/s.yaml",
    "steps: [{include: s.yaml}]",
    "f/s.yaml:1: f/s.yaml includes itself (included at a.yaml:1)"
)]
#[case(
    "include: f/s.yaml",
    "\nsteps: [{expect: pods}]",
    "f/s.yaml:2: `expect` has no condition for the collection `pods` (included at a.yaml:1)"
)]
#[case("absent: 'pod/${{ params.a }}'", "", "a.yaml:1: unknown reference `params`")]
#[case("absent: {log: a, since: b}", "", "a.yaml:1: `since` needs an earlier step with `name: b`")]
#[case("clear: a", "", "a.yaml:1: `clear` needs an earlier `fault` step")]
#[case("fault: {calls: a}, respond: crash, times: always", "", "a.yaml:1: a crash cannot stand")]
#[case("absent: {calls: a, method: FETCH}", "", "a.yaml:1: ")]
#[case("absent: {calls: a, path: '/a?b=c'}", "", "a.yaml:1: `path` takes a path that starts with `/`")]
#[case("absent: {calls: a, path: a}", "", "a.yaml:1: `path` takes a path that starts with `/`")]
#[case("absent: {calls: pods/exec, path: /a}", "", "a.yaml:1: a call to pods/exec has no `path`")]
#[case("stub: {calls: a}, respond: {stdout: a}", "", "a.yaml:1: an answer from a has no `stdout`")]
#[case("stub: {calls: a}, respond: []", "", "a.yaml:1: `respond` is empty")]
#[case("absent: {metric: 'a{b=c}'}", "", "a.yaml:1: `metric` takes a metric's name")]
#[case("snapshot: a, of: {log: a}", "", "a.yaml:1: a snapshot records objects and calls")]
fn what_is_refused(#[case] step: &str, #[case] shared: &str, #[case] start: &str) {
    let error = loaded(&format!("steps: [{{{step}}}]"), shared).unwrap_err();
    assert!(error.starts_with(start), "{error}");
}
