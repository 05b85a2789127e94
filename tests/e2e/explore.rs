//! `towtank explore` finds each of the specimen's bugs, and none where there is none.

use crate::support::{TempSuite, apply_widget};

fn widget(behaviour: &str) -> String {
    apply_widget("w", &format!("behaviour: {behaviour}, size: 1"))
}

#[test]
#[ignore = "slow: each of four findings waits out a timeout, alone"]
fn slow_each_bug_is_found_and_its_file_fails() {
    let suite = TempSuite::specimen();
    // No scenario checks anything: the end state alone shows these bugs.
    suite.steps("gives-up", &[&widget("gives-up"), "exec: [sh, fixtures/ok.sh]"]);
    suite.write("scenarios/fixtures/ok.sh", "exit 0\n");
    suite.steps("duplicates", &[&widget("duplicates")]);
    suite.steps("forgets", &[&widget("forgets"), "delete: widget/w"]);

    let run = suite.towtank(&["explore", "--timeout", "1s"]);
    run.exits(1).says(" 0 skipped").says("fails alike: duplicates, lost create configmaps/w-* from step 1");
    run.says("fails alike: duplicates, crash create configmaps/w-* from step 1");
    let mut findings = run.findings();
    findings.sort_unstable();
    insta::assert_snapshot!(findings.join("\n"), @r"
    duplicates.refused-2: refused patch widgets/w/status from step 1
    forgets.missed-2: missed events of step 2
    gives-up.lost-1: lost create configmaps/w from step 1
    gives-up.refused-1: refused create configmaps/w from step 1
    ");

    run.says("replay: towtank run --suite .towtank/findings --target towtank.yaml --timeout 1s");
    let replay = suite.run(&["--suite", ".towtank/findings", "--target", "towtank.yaml", "--timeout", "1s"]);
    replay.exits(1).says("0 passed, 4 failed");
    assert!(replay.failure("duplicates.refused-2").starts_with("step 3 [snapshot] the objects differ"), "{replay}");
    assert!(replay.failure("gives-up.refused-1").starts_with("step 3 [snapshot] the objects differ"), "{replay}");
    insta::assert_snapshot!(replay.failure("forgets.missed-2"), @"step 5 [check] configmaps: expected none, found 1: w");
}

#[test]
fn a_sound_controller_has_no_finding() {
    let suite = TempSuite::specimen();
    let resize = "patch: widget/w, merge: {spec: {size: 2}}";
    suite.steps(
        "plain",
        &[&widget("plain"), "settle: {maxWrites: 2}", resize, "snapshot: end-state, of: configmaps, keep: data"],
    );
    suite.write(
        "snapshots/plain/end-state.snap",
        "---\nsource: plain\n---\nconfigmaps:\n# ConfigMap main/w\n- kind: ConfigMap\n  metadata:\n    name: w\n    namespace: main\n  data:\n    size: '2'\n",
    );
    suite.steps("releases", &[&widget("releases"), "delete: widget/w"]);
    // The version differs in every run, and the controller does not watch ConfigMaps.
    let note =
        "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {seen: 'at ${{ vars.version }}'}}";
    suite.steps("varies", &[&widget("idle"), "capture: widget/w, path: metadata.resourceVersion, as: version", note]);
    suite.write(".towtank/findings/.towtank-findings", "").write(".towtank/findings/scenarios/old.yaml", "");

    let run = suite.towtank(&["explore"]);
    run.exits(0).says("39 points tried, 5 not reached, 0 skipped").says("0 findings");
    run.says("searching on ").says("varies: not compared, as clean runs differ: ConfigMap.data.seen");
    assert!(!suite.path().join(".towtank/findings/scenarios/old.yaml").exists());
}

#[test]
fn an_exit_on_a_fault_is_a_finding_within_the_budget() {
    let suite = TempSuite::specimen();
    suite.steps("dies", &[&widget("dies-on-error")]);
    let run = suite.towtank(&["explore", "--budget", "1", "--out", "found"]);
    run.exits(1).says("1 point tried, 0 not reached, 8 skipped (8 over the budget").says("exited by itself");
    assert_eq!(run.findings(), ["dies.refused-1: refused create configmaps/w from step 1"]);
    assert!(suite.read("found/scenarios/dies.refused-1.yaml").contains("respond: 500"));
}

#[test]
#[ignore = "slow: each exit needs a new cluster"]
fn slow_an_exit_is_not_blamed_on_the_points_that_ran_beside_it() {
    let suite = TempSuite::specimen();
    suite.steps("dies", &[&widget("dies-on-error")]).steps("sound", &[&widget("plain"), "absent: secrets, for: 1s"]);
    let run = suite.towtank(&["explore", "--budget", "12"]);
    assert_eq!(run.exits(1).findings(), ["dies.refused-1: refused create configmaps/w from step 1"]);
    assert!(!run.stdout.contains("sound, "), "{run}");
}

#[cfg(unix)]
#[test]
fn an_interrupt_does_not_hide_a_point_that_has_failed() {
    let (suite, file) = (TempSuite::specimen(), ".towtank/findings/scenarios/a.refused-1.yaml");
    let interrupt = format!("exec: [sh, -c, 'test ! -e ../{file} || {{ kill -INT $PPID; sleep 60; }}']");
    let run =
        suite.steps("a", &[&widget("gives-up"), &interrupt]).towtank(&["explore", "--budget", "1", "--timeout", "1s"]);
    run.exits(130).says("1 point failed, and the search was interrupted before it had confirmed that");
    assert!(!suite.path().join(file).exists());
}

#[test]
fn an_exit_in_a_clean_run_fails_only_the_test_that_causes_it() {
    let suite = TempSuite::specimen();
    suite.steps("exits", &[&widget("exits")]).steps("sound", &[&widget("plain"), "absent: secrets, for: 1s"]);
    suite
        .towtank(&["explore", "--budget", "2"])
        .exits(1)
        .says("1 test failed without any fault")
        .says("2 points tried");
}

#[test]
fn a_failing_clean_run_and_no_point_are_no_success() {
    let suite = TempSuite::specimen();
    suite.steps("fails", &[&widget("idle"), "absent: widget/w, timeout: 500ms"]).steps("empty", &["absent: widgets"]);
    let run = suite.towtank(&["explore", "--budget", "1m"]);
    run.exits(1).says("FAILED fails").says("1 test failed without any fault").says("no point was tried");
}

#[test]
fn wrong_input_is_refused_before_any_cluster() {
    let suite = TempSuite::specimen();
    suite.steps("a", &["settle: {}"]);
    for folder in [".", "scenarios"] {
        suite.towtank(&["explore", "--out", folder]).exits(2).says("findings cannot go here, as it holds other files");
    }
    assert!(suite.path().join("scenarios/a.yaml").exists());
    suite.towtank(&["explore", "--budget", "0"]).exits(2).says("a number of points or a duration above zero");
    suite.write("towtank.yaml", "timeout: 1s");
    suite.towtank(&["explore"]).exits(2).says("explore needs a `controller` in the target");
}
