use super::*;
use crate::explore::names::generated_in;

fn scenario() -> Scenario {
    crate::scenario::load_text("s.yaml".as_ref(), "s", "steps: [{settle: {}}]").unwrap().remove(0)
}

fn run(namespace: &str, objects: &[(&str, &str, Value)]) -> TestResult {
    let object = |(kind, name, spec): &(&str, &str, Value)| json!({"apiVersion": "a.test/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec});
    let objects = objects.iter().map(object).collect();
    TestResult { namespace: Some(namespace.into()), objects, ..TestResult::new(&scenario(), None) }
}

fn reconciled(first: &TestResult, second: &TestResult) -> Result<EndState, DifferentObjects> {
    let mut end = EndState::new(&scenario(), first, Compared::Everything);
    end.reconcile(&scenario(), [first, second], &generated_in(&scenario(), [first, second])).map(|()| end)
}

#[test]
fn only_what_differs_between_clean_runs_is_left_out() {
    let spec = |home: &str, pin: u8| json!({"home": home, "size": 1, "keys": [{"pin": pin}], "order": [pin]});
    let first = run("t1-main", &[("Box", "b-x7k2p", spec("t1-main", 1))]);
    let second = run("t2-main", &[("Box", "b-qq9zz", spec("t2-main", 2))]);
    let step = json!({"snapshot": "end-state", "of": ["Box.a.test"], "anyOrder": true, "generated": ["-[a-z0-9]{5}"],
            "view": {"Box.a.test": {"drop": ["spec.keys[*].pin?", "spec.order?"]}}});
    assert_eq!(reconciled(&first, &second).unwrap().step(), Some(step));
}

#[test]
fn the_order_of_a_list_is_no_difference_and_its_items_are() {
    let [first, second] = [("t1-main", [1, 2], 3), ("t2-main", [2, 1], 4)].map(|(namespace, order, last)| {
        let ports = order.map(|port| json!({"name": format!("p{port}"), "at": last * port % 4}));
        run(namespace, &[("Box", "b", json!({"order": order, "ports": ports, "sizes": [1, last]}))])
    });
    let end = EndState::new(&scenario(), &first, Compared::Everything);
    assert_eq!(
        Vec::from_iter(end.differences(&scenario(), &first, &second).iter().map(Difference::to_string)),
        ["Box spec.ports.at", "Box spec.sizes"]
    );
}

#[rstest::rstest]
#[case(jiff::Timestamp::now().to_string(), 0)]
#[case("sample".to_owned(), 1)]
fn an_annotation_is_history_only_if_it_holds_a_time(#[case] text: String, #[case] differences: usize) {
    let first = run("t1-main", &[("Box", "b", json!({"size": 1}))]);
    let template = json!({"metadata": {"annotations": {"a.test/restarted": text}}});
    let second = run("t2-main", &[("Box", "b", json!({"size": 1, "template": template}))]);
    let end = EndState::new(&scenario(), &first, Compared::Everything).without_stamps(&scenario(), &[&second]);
    assert_eq!(end.differences(&scenario(), &first, &second).len(), differences);
}

#[test]
fn a_random_field_must_still_be_there() {
    let [first, second] =
        [("t1-main", 1), ("t2-main", 2)].map(|(namespace, pin)| run(namespace, &[("Box", "b", json!({"pin": pin}))]));
    let step = json!({"name": "spec.pin is set", "expect": {"kind": "Box.a.test", "namespace": "main"},
            "any": {"spec": {"pin": {"$present": true}}}});
    assert_eq!(reconciled(&first, &second).unwrap().present, [step]);
}

#[test]
fn runs_that_end_with_other_objects_cannot_agree() {
    let [a, b] = ["a", "b"].map(|name| ("Box", name, json!({})));
    let why = reconciled(&run("t1-main", std::slice::from_ref(&a)), &run("t2-main", &[a, b])).unwrap_err();
    insta::assert_snapshot!(why, @"one clean run ends with [Box/a], and another with [Box/a, Box/b]");
}

#[test]
fn an_outside_object_counts_only_if_the_controller_wrote_it_for_this_scenario() {
    let mut outside = run("elsewhere", &[("Box", "ours", json!({})), ("Note", "theirs", json!({}))]);
    outside.namespace = Some("t1-main".into());
    let write = json!({"at": 0, "step": 1, "verb": "create", "resource": "boxes.a.test", "namespace": "elsewhere",
            "name": "ours", "status": 201, "changed": [], "write": true, "conditional": false});
    outside.timeline.push(serde_json::from_value(write).unwrap());
    let step = EndState::new(&scenario(), &outside, Compared::Everything).step().unwrap();
    assert_eq!(step["of"], json!([{"kind": "Box.a.test", "namespace": "elsewhere", "name": "ours"}]));
}

#[test]
fn another_way_is_held_only_to_what_the_controller_wrote() {
    let mut clean = run("t1-main", &[("Box", "a", json!({})), ("Revision", "a", json!({}))]);
    clean.objects[0]["status"] = json!({"capacity": 1});
    let write = json!({"at": 0, "step": 1, "verb": "update", "resource": "boxes.a.test", "namespace": "main",
            "name": "a", "status": 200, "changed": [], "write": true, "conditional": false});
    clean.timeline.push(serde_json::from_value(write).unwrap());
    let end = EndState::new(&scenario(), &clean, Compared::Everything).by_another_way(&scenario(), &clean);
    let step = end.step().unwrap();
    assert_eq!((&step["of"], &step["drop"][0]), (&json!(["Box.a.test"]), &json!("status?")));
    assert!(end.absence_steps(&scenario(), [&clean, &clean]).is_empty());
}

#[test]
fn a_kind_that_the_clean_run_did_not_leave_must_be_absent() {
    let objects = [("Box", "a", json!({})), ("Note", "a", json!({})), ("Note", "b", json!({}))];
    let (clean, trial) = (run("t1-main", &objects[..1]), run("t2-main", &objects));
    let steps = EndState::new(&scenario(), &clean, Compared::Everything).absence_steps(&scenario(), [&clean, &trial]);
    assert_eq!(steps.iter().map(|step| &step["absent"]).collect::<Vec<_>>(), ["Note.a.test"]);
}

/// A run in which the controller has created the Boxes of these names.
fn creating(namespace: &str, given: &[&str], made: &[&str]) -> TestResult {
    let mut run = run(namespace, &Vec::from_iter(given.iter().chain(made).map(|name| ("Box", *name, json!({})))));
    let write = |name| {
        json!({"at": 0, "step": 1, "verb": "create", "resource": "boxes.a.test", "namespace": "main",
        "name": name, "status": 201, "changed": [], "write": true, "conditional": false})
    };
    run.timeline.extend(made.iter().map(|name| serde_json::from_value(write(name)).unwrap()));
    run
}

#[test]
fn a_leak_is_counted_among_the_scenarios_own_objects_of_its_kind() {
    let (clean, trial) = (creating("t1-main", &["given"], &[]), creating("t2-main", &["given"], &["leaked"]));
    let steps = EndState::new(&scenario(), &clean, Compared::Made).absence_steps(&scenario(), [&clean, &trial]);
    assert_eq!((steps.len(), &steps[0]["expect"], &steps[0]["count"]), (1, &json!("Box.a.test"), &json!(1)));
}

#[test]
fn outside_objects_are_selected_by_name_unless_that_varies() {
    let [one, more, other] = [&["a"][..], &["a", "b"], &["c"]]
        .map(|made| TestResult { namespace: Some("t1-main".into()), ..creating("elsewhere", &[], made) });
    let mut end = EndState::new(&scenario(), &one, Compared::Everything);
    assert_eq!(end.absence_steps(&scenario(), [&one, &more])[0]["absent"]["name"], "b");
    assert!(end.reconcile(&scenario(), [&one, &other], &BTreeMap::new()).is_err());
    assert_eq!(end.step().unwrap()["of"], json!([{"kind": "Box.a.test", "namespace": "elsewhere"}]));
}
