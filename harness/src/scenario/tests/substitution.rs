use std::path::Path;

use insta::assert_snapshot;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{bindings, body, folder, last_step, load, load_in};
use crate::scenario::{Action, Scenario, load_text};
use crate::yaml::testing::{awkward_json, awkward_text, seeded};
use crate::yaml::{Template, to_yaml};

/// A scenario with one case, which captures `v` and then takes `step`.
fn scenario(case: Value, step: Value) -> Scenario {
    let capture = json!({"capture": "a/b", "path": "spec", "as": "v"});
    reload(&json!({"namespaces": ["catalog"], "cases": {"only": case}, "steps": [capture, step]}))
}

fn reload(file: &Value) -> Scenario {
    load_text(Path::new("a.yaml"), "a", to_yaml(file)).unwrap().remove(0)
}

/// What `merge` becomes, which must be the same in the scenario's standalone form.
fn merged(merge: Value, case: Value, v: Value) -> Value {
    let scenario = scenario(case, json!({"patch": "a/b", "merge": merge}));
    let [direct, standalone] =
        [&scenario, &reload(&scenario.standalone())].map(|one| body(&last_step(one, json!({"v": v}))).clone());
    assert_eq!(direct, standalone);
    direct
}

fn matches(pattern: Value, case: Value, v: Value, spec: Value) -> bool {
    let scenario = scenario(case, json!({"expect": "a/b", "match": {"spec": pattern}}));
    let Action::Expect(expect) = last_step(&scenario, json!({"v": v})).action else { panic!() };
    expect.matches.unwrap().mismatches(&json!({"spec": spec})).is_empty()
}

#[test]
fn references_reach_into_keys_and_values() {
    let merge = json!({
        "${{namespace}}": "${{ namespaces.catalog }}/${{ namespaces.main }}",
        "nested": ["${{ vars.v.demo-0 }}", "${{ vars.v[\"a.b\"] }}", "${{ case.list[1] }}", "n${{ vars.v['a.b'] }}"],
        "literal": "$${{ namespace }} $ {{ }} $$",
    });
    assert_eq!(
        merged(merge, json!({"list": [1, true]}), json!({"demo-0": "a", "a.b": 2})),
        json!({"own-1": "catalog-1/own-1", "nested": ["a", 2, true, "n2"], "literal": "${{ namespace }} $ {{ }} $$"})
    );
}

#[test]
fn a_value_does_not_change_its_neighbours() {
    let merge = json!({"a": "${{ case.dollar }}${{ namespace }}", "b": "${{ case.empty }}${{ vars.v }}"});
    assert_eq!(merged(merge, json!({"dollar": "$", "empty": ""}), json!(1)), json!({"a": "$own-1", "b": "1"}));
}

#[test]
fn an_absent_case_value_is_left_out_of_a_write_and_matches_absence() {
    let case = json!({"x": {"$absent": true}, "map": {"a": 1, "b": {"$absent": true}}});
    let merge = json!({"gone": "${{ case.x }}", "list": [1, "${{ case.x }}"], "map": "${{ case.map }}"});
    assert_eq!(merged(merge, case.clone(), json!(0)), json!({"list": [1], "map": {"a": 1}}));
    assert!(matches(json!({"a": "${{ case.x }}"}), case.clone(), json!(0), json!({})));
    assert!(!matches(json!({"a": "${{ case.x }}"}), case.clone(), json!(0), json!({"a": 1})));
    assert!(!matches(json!("${{ case.map }}"), case, json!(0), json!({"a": 1, "b": 1})));
}

#[rstest::rstest]
#[case(json!({"a": "${{ case.x }}", "b": 1}), Some([true, false]))]
#[case(json!("${{ case.map }}"), Some([true, false]))]
#[case(json!("${{ case.x }}"), None)]
fn an_absent_case_value_inside_an_answer_matches_absence(#[case] answer: Value, #[case] expected: Option<[bool; 2]>) {
    let case = json!({"x": {"$absent": true}, "map": {"a": {"$absent": true}, "b": 1}});
    let scenario = scenario(case, json!({"patch": "a/b", "merge": {}, "answer": answer}));
    let Action::Write(write) = last_step(&scenario, json!({"v": 0})).action else { panic!() };
    let seen = [json!({"b": 1}), json!({"a": 1, "b": 1})];
    assert_eq!(write.answer.map(|pattern| seen.map(|one| pattern.mismatches(&one).is_empty())), expected);
}

#[rstest::rstest]
fn so_does_one_inside_a_selector_of_calls(#[values("body", "query", "headers")] part: &str) {
    let step = json!({"expect": {"calls": "cloud", part: {"a": "${{ case.x }}"}}});
    let step = last_step(&scenario(json!({"x": {"$absent": true}}), step), json!({"v": 0}));
    let seen = [json!({"b": "1"}), json!({"a": "1"})].map(|fields| json!({"calls": "cloud", part: fields}));
    assert_eq!(seen.map(|call| step.action.calls()[0].include(&call)), [true, false]);
}

#[test]
fn a_case_decides_whether_a_write_is_rejected_and_which_file_it_sends() {
    let text = "
cases:
  allowed: {file: one, outcome: {$absent: true}}
  denied: {file: sized, size: 1, outcome: {code: 403}}
steps:
  - apply: fixtures/${{ case.file }}.yaml
    rejected: ${{ case.outcome }}";
    let outcome = |scenario: &Scenario| {
        let step = last_step(scenario, json!({}));
        let Action::Write(write) = step.action else { panic!() };
        (step.title, write.rejected.map(|rejected| rejected.code))
    };
    assert_eq!(
        Vec::from_iter(load_in(&folder(), text).unwrap().iter().map(outcome)),
        [("apply fixtures/one.yaml".into(), None), ("apply fixtures/sized.yaml".into(), Some(Some(403)))]
    );
}

#[test]
fn captured_data_is_never_a_matcher() {
    let (v, pattern) = (json!({"a": {"$present": true}}), || json!("${{ vars.v }}"));
    assert!(matches(pattern(), json!({}), v.clone(), v.clone()));
    assert!(!matches(pattern(), json!({}), v, json!({"a": 1})));
    let absent = json!({"$absent": true});
    assert_eq!(merged(json!({"a": pattern()}), json!({}), absent.clone()), json!({"a": absent}));
}

#[test]
fn a_value_inside_a_regex_is_literal_but_a_case_may_supply_the_whole_regex() {
    let accepts =
        |regex: &str, text: &str| matches(json!({"$regex": regex}), json!({"x": "a.c"}), json!("a.c"), json!(text));
    for regex in ["^${{ case.x }}$", "^${{ vars.v }}$", "${{ vars.v }}"] {
        assert!(accepts(regex, "a.c") && !accepts(regex, "abc"), "{regex}");
    }
    assert!(accepts("${{ case.x }}", "abc"));
}

#[test]
fn a_captured_value_of_any_type_passes_loading_and_is_checked_when_it_is_known() {
    let scenario = load(
        "
steps:
  - {capture: a, path: spec, as: v, each: true}
  - {expect: 'a/${{ vars.v.name }}', match: '${{ vars.v.map }}', cel: 'object.size == ${{ vars.v.count }}'}
  - {patch: a/b, merge: {'${{ vars.v.name }}': 1, '${{ vars.v.count }}': 2}}
  - expect: {kind: a, labels: {app: '${{ vars.v.name }}'}}
    names: ${{ vars.v.names }}
    for: ${{ vars.v.time }}
    settle: ${{ vars.v.flag }}
    count: ${{ vars.v.count }}",
    );
    let mut vars =
        json!({"v": {"name": "b", "map": {"c": 1}, "count": 2, "names": ["c", "d"], "time": "1s", "flag": false}});
    assert!(scenario.steps.iter().all(|step| step.resolve(&bindings(&scenario, vars.clone())).is_ok()));
    let Action::Expect(expect) = last_step(&scenario, vars.clone()).action else { panic!() };
    assert_eq!((expect.count, expect.names.unwrap().len(), expect.settle), (Some(2), 2, false));

    vars["v"]["count"] = json!("2");
    let error = |vars| scenario.steps[3].resolve(&bindings(&scenario, vars)).unwrap_err().message().to_owned();
    assert_snapshot!(error(vars), @r#"`count` takes a whole number, 0 or more, not the string "2""#);
    assert_snapshot!(error(json!({"v": {}})), @"unknown reference `vars.v.name`");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_whole_reference_is_exactly_its_value(a in awkward_json(), v in awkward_json()) {
        let merge = json!({"a": "${{ case.a }}", "v": "${{ vars.v }}"});
        prop_assert_eq!(merged(merge, json!({"a": a}), v.clone()), json!({"a": a, "v": v}));
    }

    #[test]
    fn text_is_joined_and_never_expanded_again(a in awkward_text(), v in awkward_text(), end in awkward_text()) {
        let text = format!("${{{{ case.a }}}}${{{{ vars.v }}}}${{{{ case.a }}}}{}", Template::escape(&end));
        let joined = format!("{a}{v}{a}{end}");
        prop_assert_eq!(merged(json!({&text: text}), json!({"a": a}), json!(v)), json!({&joined: joined}));
    }

    #[test]
    fn a_captured_value_matches_itself(v in awkward_json()) {
        let matched = matches(json!("${{ vars.v }}"), json!({}), v.clone(), v);
        prop_assert!(matched);
    }
}

#[rstest::rstest]
#[case("{expect: a, count: '${{ case.size }}'}", &["a.yaml:3: nothing reads `case.kept`"])]
#[case("{expect: a/b, cel: 'case.?kept.orValue(false)'}", &["a.yaml:2: nothing reads `case.size`"])]
#[case("{absent: 'a/b-${{ case.size }}'}, {expect: a/b, cel: '\"kept\" in case'}", &[])]
#[case("{patch: a/b, merge: {spec: '${{ case }}'}}", &[])]
#[case("{expect: a/b, cel: 'case[object.kind] == case.size'}", &[])]
fn a_value_that_no_case_reads_is_noted(#[case] steps: &str, #[case] expected: &[&str]) {
    let scenario = load(&format!("cases:\n  one: {{size: 1}}\n  two: {{size: 2, kept: true}}\nsteps: [{steps}]"));
    assert_eq!(Vec::from_iter(scenario.notes.iter().filter_map(|note| note.rsplit('/').next())), expected);
    assert_eq!(reload(&scenario.standalone()).notes, [""; 0]);
}

#[rstest::rstest]
#[case("!has(case.kpet)", "case.kpet")]
#[case("case.?limits.?cpo.orValue(0) == 0", "case.limits.cpo")]
fn a_name_that_no_row_has_is_an_error(#[case] cel: &str, #[case] name: &str) {
    let text =
        format!("cases: {{one: {{limits: {{cpu: 1}}}}, two: {{kept: true}}}}\nsteps: [{{expect: a/b, cel: '{cel}'}}]");
    let error = load_text("a.yaml".as_ref(), "a", text).unwrap_err().to_string();
    assert!(error.contains(&format!("no row of `cases` has `{name}`")), "{error}");
}
