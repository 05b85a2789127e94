//! `explore`, `fuzz` and `upgrade` find each bug that is planted in a controller with a cache, and none without one.

#![cfg(target_os = "linux")]

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{ROOT, Run, SPECIMEN, TempSuite, apply_widget, files_under, specimen_config};

const DELETE: &str = "delete: widget/w";

fn widget(size: u8) -> String {
    apply_widget("w", &format!("size: {size}"))
}

fn target(bug: &str) -> Value {
    json!({"install": "crd.yaml", "settings": {"bug": bug}, "timeout": "2s",
        "controller": {"command": [SPECIMEN, "cached"], "clock": "virtual-or-skip", "env": {"BUG": "${{ settings.bug }}"}}})
}

fn suite(bug: &str) -> TempSuite {
    let suite = TempSuite::with_target(&target(bug));
    suite.write("crd.yaml", &specimen_config("crd.yaml"));
    suite
}

fn saved_scenarios(suite: &TempSuite) -> Vec<String> {
    let files = files_under(&suite.path().join(".towtank/findings/scenarios"));
    files.iter().map(|file| file.file_name().unwrap().display().to_string()).collect()
}

/// The findings' scenarios fail, and pass once the bug is out.
#[track_caller]
fn replay(suite: &TempSuite, folder: &str) -> Run {
    let arguments = ["--suite", folder, "--target", "towtank.yaml"];
    let run = suite.run(&arguments);
    run.exits(1).says("0 passed");
    suite.run(&[&arguments[..], &["--set", "bug="]].concat()).exits(0);
    run
}

#[test]
fn faults_can_make_a_cache_lag_skip_a_state_or_go_back() {
    let suite = suite("");
    let scenario = |name: &str, bug: &str, steps: &[&str]| {
        let steps = steps.iter().map(|step| format!("{{{step}}}")).collect::<Vec<_>>().join(", ");
        let cases =
            format!("cases: {{sound: {{bug: ''}}, planted: {{bug: {bug}}}}}\nsettings: {{bug: '${{{{ case.bug }}}}'}}");
        suite.scenario(name, &format!("{cases}\nsteps: [{steps}]"));
    };
    let (one, two, three) = (widget(1), widget(2), widget(3));
    let only_one = "expect: configmaps, count: 1, timeout: 1ms";
    scenario("own-write", "trusts-cache", &["fault: {verb: create, kind: configmaps}, respond: late", &one, only_one]);
    scenario("kind", "trusts-cache", &["fault: {verb: watch, kind: configmaps}, respond: late", &one, only_one]);
    let (rewind, restart) = ("fault: {verb: list, kind: '*'}, respond: stale", "controller: restart, name: again");
    scenario("stale", "deletes-by-name", &[&one, rewind, DELETE, &one, restart, "unchanged: configmaps, since: again"]);
    let merge = "fault: {verb: watch, kind: widgets}, respond: missed, times: always, name: merge";
    let sized = |size: u8| format!("expect: configmap/w, match: {{data: {{size: '{size}'}}}}, timeout: 1ms");
    scenario("merged", "only-grows", &[&one, merge, &three, &sized(1), &two, "clear: merge", &sized(2)]);
    scenario("cleared", "only-grows", &[&one, merge, &widget(0), &one, "clear: merge", &three, &one, &sized(1)]);
    let run = suite.run(&[]);
    assert!(run.passed("cleared::sound").failure("cleared::planted").starts_with("step 8 [check]"), "{run}");
    run.passed("own-write::sound")
        .passed("kind::sound")
        .passed("stale::sound")
        .passed("merged::sound")
        .passed("merged::planted");
    for name in ["own-write::planted", "kind::planted"] {
        assert!(run.failure(name).starts_with("step 3 [check] configmaps: expected 1, found 2"), "{run}");
    }
    assert_eq!(run.failure("stale::planted"), "step 6 [check] since `again`, ConfigMap/w was recreated");
}

#[test]
fn a_controller_that_pauses_between_its_watches_has_not_started() {
    let (suite, mut target) = (suite(""), target("starts-slowly"));
    target["controller"]["clock"] = "real".into();
    suite.write("towtank.yaml", &target.to_string());
    let steps = [&widget(1), "settle: {}", "expect: configmap/w, settle: false, timeout: 1ms"];
    suite.steps("a", &[&steps[..], &[DELETE, "controller: restart"], &steps].concat()).run(&[]).exits(0);
}

#[test]
fn a_list_that_asks_for_the_latest_version_is_never_stale() {
    let (suite, plain) = (TempSuite::specimen(), apply_widget("w", "size: 1"));
    suite.steps("a", &["fault: {verb: list, kind: '*'}, respond: stale", &plain, DELETE, "controller: restart"]);
    suite.run(&[]).exits(1).says("other lists cannot be stale");
}

#[rstest::rstest]
#[case::late("trusts-cache", "a.late-", "late create configmaps/w-* from step 1")]
#[ignore = "slow: every point of three steps is tried"]
#[case::slow_merged("only-grows", "a.merged-", "merged changes of step 2 and step 3")]
#[ignore = "slow: every point of three steps is tried"]
#[case::slow_stale("deletes-by-name", "a.stale-", "a restart with the stale view of step 2")]
fn explore_finds_it(#[case] bug: &str, #[case] name: &str, #[case] title: &str) {
    let (suite, [one, two, three]) = (suite(bug), [1, 2, 3].map(widget));
    let unrelated = "apply: {apiVersion: v1, kind: Secret, metadata: {name: unrelated}}";
    match bug {
        "trusts-cache" => suite.steps("a", &[&one, unrelated]),
        "only-grows" => suite.steps("a", &[&one, &three, &two, unrelated]),
        _ => suite.steps("a", &[&one, DELETE, &one, unrelated]),
    };
    let run = suite.towtank(&["explore"]);
    let [finding] = run.exits(1).says(title).findings()[..] else { panic!("{run}") };
    let found = finding.split(':').next().unwrap();
    assert!(found.starts_with(name) || run.stdout.contains(&format!("fails alike: a, {title}")), "{run}");
    assert!(!suite.read(&format!(".towtank/findings/scenarios/{found}.yaml")).contains("unrelated"));
    assert!(suite.read(&format!(".towtank/findings/reports/{found}.txt")).contains("FAILED"));
}

#[test]
#[ignore = "slow: the points run one at a time"]
fn slow_points_that_disturb_each_other_hide_no_finding() {
    let suite = suite("only-grows,counts-others");
    let run = suite.steps("a", &[&widget(1), &widget(3), &widget(2)]).towtank(&["explore", "--budget", "24"]);
    run.exits(1).says("from now on they run one at a time").says(" 0 unstable");
    assert_eq!(run.findings(), ["a.merged-2: merged changes of step 2 and step 3"]);
    assert_eq!(saved_scenarios(&suite), ["a.merged-2.yaml"]);
}

#[test]
#[ignore = "slow: every point of three steps is tried"]
fn slow_of_points_that_fail_alike_the_simplest_fault_is_the_finding() {
    let suite = suite("only-grows,gives-up");
    let run = suite.steps("a", &[&widget(1), &widget(3), &widget(2)]).towtank(&["explore"]);
    run.exits(1).says("fails alike: a, merged changes of step 2 and step 3");
    assert_eq!(run.findings(), ["a.refused-4: refused patch configmaps/w from step 2"]);
    assert_eq!(saved_scenarios(&suite), ["a.refused-4.yaml"]);
}

#[rstest::rstest]
#[ignore = "slow: every point of two steps is tried"]
#[case::slow_sound("")]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a virtual clock")]
#[case::given_its_retries("retries-late")]
fn explore_finds_nothing(#[case] bug: &str) {
    let suite = suite(bug);
    // Whether the controller sees the first size is a race, and no finding.
    suite.steps("a", &[&widget(3), &widget(2)]).towtank(&["explore"]).exits(0).says("0 findings");
}

#[rstest::rstest]
#[case("only-grows", "an update of Widget/w ", "size: '")]
#[ignore = "slow: every input is tried"]
#[case::slow_leak("leaks", "the deletion of Widget/w, with no change", "ConfigMap")]
#[ignore = "slow: each exit needs a new cluster"]
#[case::slow_exit("divides", "spec.size set to 0", "exited by itself")]
fn fuzz_finds_it(#[case] bug: &str, #[case] title: &str, #[case] failure: &str) {
    let suite = suite(bug);
    let run = suite.steps("a", &[&widget(2)]).towtank(&["fuzz", "--seed", "1"]);
    assert!(matches!(run.exits(1).findings()[..], [only] if only.contains(title)), "{run}");
    run.says(failure);
    replay(&suite, ".towtank/fuzz");
}

#[test]
fn fuzz_finds_nothing_in_a_sound_controller_and_skips_what_is_refused() {
    let suite = suite("");
    let rule = "spec:\n              x-kubernetes-validations: [{rule: '!has(self.delay)'}]\n              type";
    suite.write("crd.yaml", &suite.read("crd.yaml").replace("spec:\n              type", rule));
    suite.steps("a", &[&widget(2)]).towtank(&["fuzz"]).exits(0).says("6 inputs tried, 2 refused").says("0 findings");
    suite.steps("a", &["settle: {}"]).towtank(&["fuzz"]).exits(2).says("no selected test creates an object");
}

#[test]
fn fuzz_finds_a_leak_beside_an_object_of_the_same_kind() {
    let (suite, given) = (suite("leaks"), "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: given}}");
    let run = suite.steps("a", &[given, &widget(2)]).towtank(&["fuzz", "--budget", "1"]);
    assert_eq!(run.exits(1).findings(), ["a.delete-0: the deletion of Widget/w, with no change"]);
}

#[test]
fn fuzz_changes_what_a_free_form_spec_has_and_does_not_pass_without_a_change() {
    let suite = suite("only-grows");
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": free, "status": free}}}});
    let spec = json!({"group": "specimen.test", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version]});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.specimen.test"}, "spec": spec});
    suite.write("crd.yaml", &crd.to_string());
    suite.steps("a", &[&apply_widget("w", "")]).towtank(&["fuzz"]).exits(1).says("no input was tried");
    suite
        .steps("a", &[&widget(2)])
        .towtank(&["fuzz", "--budget", "1"])
        .exits(1)
        .says("that is undone, with spec.size set to 3");
}

#[test]
fn upgrade_reports_a_rewrite_that_waits_for_the_next_change() {
    let suite = suite("rewrites-later");
    suite.write("old.yaml", &target("").to_string()).steps("a", &[&widget(1)]);
    let run = suite.towtank(&["upgrade", "--from", "old.yaml"]);
    assert_eq!(run.exits(1).says("hash: new").findings(), ["a.against-new: an upgrade in place of a new installation"]);
    let run = suite.towtank(&["upgrade", "--from", "old.yaml", "--set", "bug=stamps-new"]);
    run.exits(0).says("keeps what the old one made, also when the `spec` changes: ConfigMap data");
}

#[test]
fn fuzz_finds_the_label_that_stays_on_a_service() {
    let suite = TempSuite::empty();
    suite.steps("a", &["apply: {apiVersion: minio.min.io/v2, kind: Tenant, metadata: {name: a}, spec: {}}"]);
    let target = Path::new(ROOT).join("towtank.yaml");
    let run = suite.towtank(&["fuzz", "--target", target.to_str().unwrap(), "--set", "defect=keeps-removed-labels"]);
    run.exits(1).says("an update of Tenant/a that is undone, with spec.serviceMetadata.").says("+      sample: sample");
}

#[test]
fn upgrade_reports_what_the_new_build_rewrites_or_refuses() {
    let (suite, mut old) = (suite("rewrites"), target(""));
    old["install"] = "old-crd.yaml".into();
    suite.write("old.yaml", &old.to_string()).write("old-crd.yaml", &suite.read("crd.yaml"));
    suite.steps("a", &[&widget(9), "expect: configmap/w, match: {data: {hash: new}}"]);
    suite.towtank(&["upgrade", "--from", "old.yaml", "--set", "bug="]).exits(0).says("1 upgrade tried");

    suite.write(
        "crd.yaml",
        &suite.read("crd.yaml").replace("size: {type: integer}", "size: {type: integer, maximum: 5}"),
    );
    let run = suite.towtank(&["upgrade", "--from", "old.yaml"]);
    assert_eq!(
        run.exits(1).findings(),
        ["a.upgrade: an upgrade", "a.after-upgrade: the same objects after an upgrade"]
    );
    run.says("ConfigMap/w was rewritten").says("ConfigMap/w: data.hash").says("Widget/w was refused with 422");

    // The next scenario has the target's own build and CRD again.
    suite.steps(
        "a",
        &["controller: switch, to: ../old.yaml", &widget(9), "expect: configmap/w, match: {data: {hash: null}}"],
    );
    let refused = format!("{}, rejected: {{code: 422}}", widget(9));
    suite.steps("b", &["controller: restart", &refused, &widget(1), "expect: configmap/w, match: {data: {hash: new}}"]);
    suite.run(&[]).exits(0);
}

#[test]
fn upgrade_comes_before_the_last_deletions_and_leaves_dependants_to_their_owner() {
    let (suite, part) = (suite(""), apply_widget("part", "size: 1"));
    let owner = "{apiVersion: specimen.test/v1, kind: Widget, name: w, uid: '${{ vars.uid }}'}";
    let adopt = format!("patch: widget/part, merge: {{metadata: {{ownerReferences: [{owner}]}}}}");
    suite.steps("a", &[&part, &widget(1), "capture: widget/w, path: metadata.uid, as: uid", &adopt, DELETE]);
    suite.write("old.yaml", &target("").to_string());
    suite.towtank(&["upgrade", "--from", "old.yaml"]).exits(0).says("1 upgrade tried, 0 not reached, 0 unstable");
}
