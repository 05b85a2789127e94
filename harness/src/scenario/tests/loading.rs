use std::path::Path;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;

use super::{body, folder, load, load_in, operation};
use crate::scenario::{
    Action, Aim, ControllerAction, Fault, OUTLINE_NAMESPACE, Operation, Requests, Respond, Step, User, json_schema,
    load_file, load_text,
};
use crate::yaml::to_yaml;

fn step(text: &str) -> Step {
    load(&format!("steps:\n- {text}")).steps[0].outline().clone()
}

const TABLE: &str = "
description: Size ${{ case.size }}
behaviour: widgets
tags: [core]
namespaces: [catalog]
settings: {mode: '${{ case.mode }}', version: 1.30}
timeout: 3s
cases:
  on: {size: 2, n: 1, mode: off}
  another: {size: 1.50, n: 0, mode: fast}
steps:
  - apply: fixtures/sized.yaml
  - {expect: widgets, count: '${{ case.n }}', cel: size(objects) == case.n}
  - {capture: widget/a, path: metadata.uid, as: y}
  - exec: [echo, no, 0644, '${{ vars.y }}', '$${{ literal }}', '${{ case.mode }}']
  - {snapshot: done, of: [widgets], view: fixtures/view.yaml}
";

#[test]
fn each_case_is_a_scenario_in_file_order() {
    let scenarios = load_in(&folder(), TABLE).unwrap();
    let [first, second] = scenarios.as_slice() else { panic!("{scenarios:?}") };
    assert_eq!([&first.name, &second.name, &first.path_name], ["group/a::on", "group/a::another", "group/a"]);
    assert_eq!(first.snapshot_dir(Path::new("suite")), Path::new("suite/snapshots/group/a/on"));
    assert_eq!((first.description.as_deref(), first.behaviour.as_deref()), (Some("Size 2"), Some("widgets")));
    assert_eq!([&first.tags, &first.namespaces], [&["core"], &["catalog"]]);
    assert_eq!(
        [&first.settings["mode"].0, &second.settings["mode"].0, &first.settings["version"].0],
        ["off", "fast", "1.30"]
    );
    assert_eq!((first.timeout, first.serial, second.location.line()), (Some(Duration::from_secs(3)), true, 10));
    assert_eq!(json!(first.case), json!({"size": 2, "n": 1, "mode": false}));
    assert_eq!(body(second.steps[0].outline())["data"], json!({"size": "size-1.50", "in": OUTLINE_NAMESPACE}));
}

#[test]
fn a_standalone_scenario_needs_no_other_file() {
    let scenario = load(TABLE);
    let text = to_yaml(&scenario.standalone());
    assert_snapshot!(text, @r#"
    behaviour: widgets
    cases:
      "on":
        mode: false
        "n": 1
        size: 2
    description: Size 2
    namespaces:
    - catalog
    settings:
      mode: "off"
      version: "1.30"
    steps:
    - apply:
        apiVersion: v1
        data:
          in: ${{ namespace }}
          size: size-2
        kind: ConfigMap
        metadata:
          name: one
    - cel: size(objects) == case.n
      count: 1
      expect: widgets
    - as: "y"
      capture: widget/a
      path: metadata.uid
    - exec:
      - echo
      - "no"
      - "0644"
      - ${{ vars.y }}
      - $${{ literal }}
      - "off"
    - of:
      - widgets
      snapshot: done
      view:
        Gadget:
          drop:
          - status
        Widget:
        - spec
    tags:
    - core
    timeout: 3s
    "#);
    let reloaded = load_text(Path::new("elsewhere/a.yaml"), "group/a", text).unwrap();
    assert_eq!(
        Vec::from_iter(reloaded.iter().map(|one| (&one.name, one.standalone()))),
        [(&scenario.name, scenario.standalone())]
    );
}

#[test]
fn a_scenario_reads_the_same_however_it_was_saved() {
    let folder = folder();
    let file = folder.write("a.yaml", format!("\u{feff}---{}---\r\n", TABLE.replace('\n', "\r\n")));
    assert_eq!(load_file(&file, "a").unwrap()[0].standalone(), load(TABLE).standalone());
}

#[test]
fn steps_have_titles() {
    let steps = [
        "apply: [fixtures/one.yaml, fixtures/two.yaml]",
        "create: [fixtures/two.yaml, fixtures/two.yaml, {apiVersion: v1, kind: Pod, metadata: {generateName: a-}}]",
        "{patch: widget/a, merge: {}}",
        "delete: {kind: widgets, labels: {tier: 1, app: web}, namespace: catalog}",
        "{expect: {kind: widgets, labels: 'tier in (a, b)'}, count: 0}",
        "absent: clusterrole/system:widgets",
        "{capture: widget/a, path: spec, as: spec}",
        "{snapshot: done, of: widgets}",
        &format!("exec: [echo, {}]", "é".repeat(70)),
        "controller: restart",
        "{fault: {verb: create, kind: pods, namePrefix: a-}, respond: 500}",
        "settle:",
    ];
    assert_snapshot!(steps.map(|text| step(text).title).join("\n"), @"
    apply fixtures/one.yaml, fixtures/two.yaml
    create ConfigMap/one, ConfigMap/two, ConfigMap/one and 2 more
    patch widget/a
    delete widgets with app=web,tier=1 in catalog
    expect widgets with tier in (a, b)
    absent clusterrole/system:widgets
    capture widget/a as spec
    snapshot done
    exec echo ééééééééééééééééééééééééééééééééééééééééééééééééééééééé...
    controller restart
    fault create pods/a-*
    settle
    ");
}

#[test]
fn apply_is_forced_unless_it_names_a_manager() {
    for (options, forced) in
        [("", true), ("force: false", false), ("manager: a", false), ("manager: a, force: true", true)]
    {
        let step = step(&format!("{{apply: fixtures/one.yaml, {options}}}"));
        assert!(matches!(operation(&step), Operation::Apply { force, .. } if *force == forced), "{options}");
    }
}

#[test]
fn only_a_write_to_status_keeps_the_status_of_a_dump() {
    let dump = "{apiVersion: v1, kind: A, metadata: {name: a, uid: b}, status: {ready: true}}";
    assert_eq!(body(&step(&format!("apply: {dump}"))).get("status"), None);
    let step = step(&format!("{{apply: {dump}, subresource: status}}"));
    assert_eq!([&body(&step)["status"], &body(&step)["metadata"]], [&json!({"ready": true}), &json!({"name": "a"})]);
}

#[test]
fn an_object_from_a_fixture_is_located_in_it() {
    let step = step("create: fixtures/two.yaml");
    let Operation::Create { objects, .. } = operation(&step) else { panic!() };
    assert!(objects[1].location.to_string().ends_with("fixtures/two.yaml:5"), "{objects:?}");
}

#[test]
fn writes_take_outcomes_and_users() {
    let step = step(
        "{delete: a/b, propagation: orphan, wait: false, name: Refused, timeout: 2s,
          rejected: {code: 403, message: {$regex: ^no}}, warns: old, as: {user: ann, groups: [dev]}}",
    );
    assert_eq!((step.name.as_deref(), step.timeout), (Some("Refused"), Some(Duration::from_secs(2))));
    assert!(
        matches!(operation(&step), Operation::Delete { propagation: Some(policy), wait: false, .. } if policy == "Orphan")
    );
    let Action::Write(write) = step.action else { panic!() };
    let rejected = write.rejected.unwrap();
    assert_eq!(rejected.code, Some(403));
    assert!(rejected.message.unwrap().matches("not so") && write.warns.unwrap().matches("too old"));
    assert_eq!(write.user, Some(User { name: "ann".into(), groups: vec!["dev".into()] }));
}

#[test]
fn expect_keeps_every_condition() {
    let text = "{expect: a, count: 2, names: [b, 0], all: {c: 1}, any: {c: 2}, cel: ['true', 'false'], for: 2s, settle: false}";
    let Action::Expect(expect) = step(text).action else { panic!() };
    assert_eq!((expect.count, expect.hold, expect.settle), (Some(2), Some(Duration::from_secs(2)), false));
    assert_eq!(expect.names.unwrap(), ["b", "0"]);
    assert_eq!([expect.all, expect.any].map(|pattern| pattern.unwrap().mismatches(&json!({"c": 1})).len()), [0, 1]);
    assert_eq!(expect.cel.len(), 2);
    assert!(matches!(step("{expect: a/b, match: {c: null}}").action, Action::Expect(expect) if expect.settle));
}

#[test]
fn cel_may_mention_names_that_are_not_references() {
    for cel in ["object.note == 'vars.x'", "object.vars.x == 1", "vars.size() == 0", "namespaces.main != ''"] {
        let Action::Expect(expect) = step(&format!("{{expect: a/b, cel: \"{cel}\"}}")).action else { panic!() };
        assert_eq!(expect.cel[0].source(), cel);
    }
}

#[test]
fn a_snapshot_has_views_and_anchored_suffixes() {
    let text = "{snapshot: a, of: [b, c/d], keep: [spec], view: fixtures/view.yaml, generated: ['-x|-[0-9]+']}";
    let Action::Snapshot(snapshot) = step(text).action else { panic!() };
    let view =
        snapshot.view.iter().map(|(kind, fields, at)| (kind.as_str(), fields.keep.len(), fields.drop.len(), at.line()));
    assert_eq!(Vec::from_iter(view), [("Widget", 1, 0, 1), ("Gadget", 0, 1, 2)]);
    assert_eq!((snapshot.of.len(), snapshot.fields.keep.len()), (2, 1));
    assert_eq!(
        ["a-12", "a-x", "a-x-b", "a-12-b"].map(|name| snapshot.generated[0].is_match(name)),
        [true, true, false, false]
    );
}

#[rstest::rstest]
fn a_copied_snapshot_keeps_its_text(#[values("to", "from")] to: &str) {
    let folder = folder();
    folder.write("from/a.snap", "text");
    load("steps: [{snapshot: a, of: b}]").copy_snapshots(&folder.path("from"), &folder.path(to)).unwrap();
    assert_eq!(std::fs::read_to_string(folder.path(to).join("a.snap")).unwrap(), "text");
}

#[test]
fn a_script_of_several_lines_must_stop_at_a_failure() {
    for (command, accepted) in [
        (r#"sh, -c, "a\nb""#, false),
        (r#"env, A=b, /bin/bash, -xc, "a\nset -e\nb""#, false),
        (r#"bash, --norc, -c, "set -u\na\nb""#, false),
        (r#"sh, -ec, "a\nb""#, true),
        (r#"bash, -o, errexit, -c, "a\nb""#, true),
        (r##"bash, -c, "# why\nset -euo pipefail\na\nb""##, true),
        (r#"sh, -c, "a \\\n  b\n""#, true),
        (r#"python3, -c, "a\nb""#, true),
    ] {
        assert_eq!(load_in(&folder(), &format!("steps:\n- exec: [{command}]")).is_ok(), accepted, "{command}");
    }
}

#[test]
fn the_options_of_a_fault_go_beside_it_or_inside() {
    let expected = Requests {
        verb: "patch".into(),
        kind: "a".into(),
        name: Some("b-".into()),
        generated: true,
        subresource: Some("status".into()),
    };
    let (request, options) =
        ("verb: patch, kind: a, namePrefix: b-", "subresource: status, respond: 409, times: 2, skip: 1");
    for text in [format!("{{fault: {{{request}}}, {options}}}"), format!("fault: {{{request}, {options}}}")] {
        assert!(
            matches!(step(&text).action, Action::Fault(Fault { aim: Aim::Requests(aim), respond: Respond::Status(409), times: Some(2), skip: 1 }) if aim == expected),
            "{text}"
        );
    }
    let missed = step("{fault: {verb: watch, kind: '*'}, respond: missed}").action;
    assert!(matches!(missed, Action::Fault(Fault { respond: Respond::Missed, times: Some(1), skip: 0, .. })));
    for text in ["{settle: {}, maxWrites: 0}", "settle: {maxWrites: 0}"] {
        assert!(matches!(step(text).action, Action::Settle(settle) if settle.max_writes == Some(0)), "{text}");
    }
}

#[test]
fn stopping_the_controller_implies_serial() {
    let serial = |step| load(&format!("serial: false\nsteps: [{step}]")).serial;
    assert!(serial("controller: stop") && serial("{fault: {verb: get, kind: a}, respond: crash}"));
    assert!(!serial("{fault: {verb: get, kind: a}, respond: lost}"));
    assert!(load("serial: true\nsteps: [settle: {}]").serial);
    let Action::Controller(start) = step("{controller: start, exits: {log: bad flag}}").action else { panic!() };
    assert!(start.action == ControllerAction::Start && start.exits.unwrap().log.matches("a bad flag"));
}

#[test]
fn the_schema_has_every_action_and_allows_references_for_numbers() {
    let schema = json_schema();
    let steps = schema["properties"]["steps"]["anyOf"][0]["items"]["anyOf"].as_array().unwrap();
    let actions: Vec<_> = steps.iter().filter_map(|step| step["required"][0].as_str()).collect();
    assert_eq!(
        actions.join(" "),
        "apply create patch delete expect absent snapshot capture exec controller fault settle advance simulate stub clear include unchanged chainsaw"
    );
    let count = &steps[4]["properties"]["count"]["anyOf"];
    assert_eq!(*count, json!([{"type": "integer", "minimum": 0}, {"$ref": "#/definitions/reference"}]));
}
