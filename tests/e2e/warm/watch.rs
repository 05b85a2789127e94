use std::io::{BufRead, BufReader, Lines};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::Signal;

use super::fixture::{Fixture, eventually, is_running, signal};
use crate::support::TempSuite;

struct Watcher(Child, Lines<BufReader<ChildStdout>>);

impl Watcher {
    fn start(suite: &Fixture) -> Self {
        let mut command = suite.command();
        command.args(["run", "--watch", "--junit", "report.xml"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    /// What it says until it waits again.
    fn next_round(&mut self) -> Vec<String> {
        let round = self.1.by_ref().map(Result::unwrap).take_while(|line| !line.starts_with("watching for changes"));
        let told = round.filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["ok", name, _] => Some(format!("ok {name}")),
            ["FAILED", _] => Some(line),
            [name, "failed", "earlier,", ..] => Some(format!("still {name}")),
            _ => line.contains(" changed: ").then_some(line),
        });
        let mut told: Vec<_> = told.collect();
        told.sort();
        told
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_saved_file_reruns_what_it_affects() {
    let suite = Fixture::new();
    suite.write(
        "scenarios/fixtures/w.yaml",
        "{apiVersion: specimen.test/v1, kind: Widget, metadata: {name: w}, spec: {size: 2}}",
    );
    suite.steps("shot", &["apply: fixtures/w.yaml", "snapshot: made, of: [configmaps]"]);
    let elsewhere = TempSuite::empty();
    elsewhere.write("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: far}}");
    let far = format!("apply: '{}'", elsewhere.path().join("map.yaml").display());
    suite.scenario("far", &format!("unwatched: true\nsteps: [{{{far}}}, {{absent: configmap/near, timeout: 1s}}]"));
    let mut watcher = Watcher::start(&suite);
    let mut next_round = || watcher.next_round();
    assert_eq!(next_round(), ["FAILED shot", "ok far", "ok plain"]);

    let snapshot = suite.path().join("snapshots/shot/made.snap");
    std::fs::rename(snapshot.with_extension("snap.new"), snapshot).unwrap();
    assert_eq!(next_round(), ["ok shot", "snapshots/shot/made.snap changed: 1 test to run"]);
    // The webhook refuses these sizes, so the tests fail without waiting.
    suite.edit("scenarios/plain.yaml", "size: 1", "size: 101");
    assert_eq!(next_round(), ["FAILED plain", "scenarios/plain.yaml changed: 1 test to run"]);
    // The same bytes again are no change.
    suite.source("").edit("scenarios/fixtures/w.yaml", "2", "102");
    assert_eq!(next_round(), ["FAILED shot", "scenarios/fixtures/w.yaml changed: 1 test to run", "still plain"]);
    assert!(suite.read("report.xml").contains("plain failed earlier"));
    suite.edit("source", "exit 9", "exit 8");
    assert_eq!(next_round(), ["FAILED plain", "FAILED shot", "ok far", "source changed: 3 tests to run"]);
    elsewhere.write("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: near}}");
    assert_eq!(next_round()[1..], ["FAILED far", "FAILED plain", "FAILED shot"]);
    suite.edit("scenarios/far.yaml", "absent:", "absnet:");
    eventually("the report has the error", || suite.read("report.xml").contains("absnet"));

    let server = suite.starters()[0];
    assert!(suite.starters().iter().all(|starter| *starter == server));
    signal(watcher.0.id().cast_signed(), Signal::INT);
    assert_eq!(watcher.0.wait().unwrap().code(), Some(130));
    eventually("its cluster has ended", || !is_running(server));
}

#[test]
fn a_file_that_is_changed_back_during_a_run_earns_one_more() {
    let suite = Fixture::new();
    // For many scans, the step's file is not what it is before and after.
    suite.script("scenarios/fixtures/undo.sh", "#!/bin/sh\necho b >fixtures/text; sleep 3; echo a >fixtures/text\n");
    suite.write("scenarios/fixtures/text", "a\n").steps("undo", &["exec: [fixtures/undo.sh], timeout: 1m"]);
    let mut watcher = Watcher::start(&suite);
    assert_eq!(watcher.next_round(), ["ok plain", "ok undo"]);
    assert_eq!(watcher.next_round(), ["ok undo", "scenarios/fixtures/text changed: 1 test to run"]);

    // No third run comes by itself. Permissions count as content does.
    std::fs::set_permissions(suite.path().join("scenarios/fixtures/undo.sh"), PermissionsExt::from_mode(0o644))
        .unwrap();
    assert_eq!(watcher.next_round(), ["FAILED undo", "scenarios/fixtures/undo.sh changed: 1 test to run"]);
}
