//! The test program, called as nextest calls it.

use std::process::Child;

use super::fixture::{Fixture, eventually, finish, is_running, piped};
use crate::support::Run;

fn start(suite: &Fixture, run_id: &str, test: &str) -> Child {
    piped(suite.test_program().args(["--exact", test, "--nocapture"]).env("NEXTEST_RUN_ID", run_id))
}

#[test]
fn the_processes_of_a_run_share_one_environment_which_ends_by_itself() {
    let suite = Fixture::new();
    suite.steps("wrong", &["expect: configmap/never, timeout: 200ms"]);
    suite.scenario("rows", "cases: {a: {n: 1}, b: {n: 2}}\nsteps: [{absent: widgets}]");
    let listing = Run::of(suite.test_program().args(["--list", "--format", "terse"]).env("NEXTEST_RUN_ID", "one"));
    assert_eq!(listing.stdout, "plain: test\nrows::a: test\nrows::b: test\nwrong: test\n");
    assert!(!suite.path().join("starts.log").exists());

    suite.scenario("holds", "serial: false\nsteps: [{exec: [sh, -c, 'touch ../holding; sleep 600'], timeout: 10m}]");
    let mut holder = start(&suite, "one", "holds");
    // They end, and their pipes close, while the server lives on.
    let tests = ["plain", "rows::a", "rows::b", "wrong", "gone"].map(|test| start(&suite, "one", test));
    let [plain, a, b, wrong, gone] = tests.map(finish);
    for passed in [plain, a, b] {
        passed.exits(0).says("1 passed");
    }
    wrong.exits(101).says("FAILED wrong").says("scenarios/wrong.yaml:2").says(".towtank/failures/wrong");
    gone.exits(101).says("the suite no longer has the test `gone`");
    eventually("the last test runs", || suite.path().join("holding").exists());
    let [server] = suite.starters()[..] else { panic!("the controller was started {:?}", suite.starters()) };
    assert!(is_running(server));

    finish(start(suite.source("a new bug"), "two", "plain")).exits(101).says("a new bug");

    holder.kill().and_then(|()| holder.wait()).unwrap();
    eventually("the servers have ended", || !suite.starters().into_iter().any(is_running));
}
