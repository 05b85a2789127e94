//! A negative check waits until the controller has seen the write, and has finished with it.
//!
//! `ROUNDS=50 cargo test --test e2e evidence:: -- --include-ignored` repeats each verdict.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::support::{ROOT, Run, SPECIMEN, TempSuite};
use serde_json::{Value, json};

const SLOW_HABITS: [&str; 7] = ["computes", "tcp", "tcp-kept", "tcp-twice", "unix", "unix-kept", "child"];
pub const ABSENT: &str = "absent: configmap/result, timeout: 1ms";
pub const EXISTS: &str = "step 2 [check] ConfigMap/result exists";

pub fn source(habit: &str, milliseconds: u32) -> String {
    let metadata = "metadata: {name: src, labels: {role: source}}";
    format!("apply: {{apiVersion: v1, kind: ConfigMap, {metadata}, data: {{habit: {habit}, ms: '{milliseconds}'}}}}")
}

fn answer<S>(stream: std::io::Result<S>)
where
    S: Send + 'static,
    for<'a> &'a S: Read + Write,
{
    thread::spawn(move || {
        let stream = stream.ok()?;
        for line in BufReader::new(&stream).lines() {
            thread::sleep(Duration::from_millis(line.ok()?.trim().parse().ok()?));
            (&stream).write_all(b".").ok()?;
        }
        Some(())
    });
}

/// A suite for this controller, with the service that it calls.
pub fn suite(mut controller: Value) -> TempSuite {
    let suite = TempSuite::empty();
    let socket = suite.path().join("service");
    let (tcp, unix) = (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(&socket).unwrap());
    (controller["env"]["TCP"], controller["env"]["UNIX"]) = (json!(tcp.local_addr().unwrap()), json!(socket));
    thread::spawn(move || tcp.incoming().for_each(answer));
    thread::spawn(move || unix.incoming().for_each(answer));
    suite.write("towtank.yaml", &json!({"controller": controller}).to_string());
    suite
}

fn rust(mode: &str) -> TempSuite {
    suite(json!({"command": [SPECIMEN, mode]}))
}

pub fn rounds() -> usize {
    std::env::var("ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// Writes the scenario once for each round.
pub fn repeated(suite: &TempSuite, name: &str, steps: &[&str]) {
    (0..rounds()).for_each(|round| _ = suite.steps(&format!("{name}-{round}"), steps));
}

/// One at a time, so that no scenario's work keeps another from settling.
fn run_singly(suite: &TempSuite) -> Run {
    suite.run(&["--jobs", "1"])
}

#[track_caller]
pub fn assert_failures(run: &Run, name: &str, start: &str) {
    for round in 0..rounds() {
        let failure = run.failure(&format!("{name}-{round}"));
        assert!(failure.starts_with(start), "{name}: {failure}");
    }
}

#[rstest::rstest]
#[case::rust(json!({"command": [SPECIMEN, "watches"]}))]
#[ignore = "needs python3"]
#[case::python(json!({"command": ["python3", "habits.py"]}))]
#[ignore = "needs go"]
#[case::go(json!({"command": ["go", "run", "-buildvcs=false", "."], "ready": {"timeout": "5m"}}))]
#[ignore = "needs a JDK"]
#[case::java(json!({"command": ["java", "Habits.java"]}))]
fn work_without_requests_is_waited_for(#[case] mut controller: Value) {
    controller["dir"] = json!(Path::new(ROOT).join("tests/controllers"));
    let has_own_test = controller["command"][0] == SPECIMEN;
    let habits: Vec<_> = SLOW_HABITS.into_iter().filter(|habit| !has_own_test || *habit != "unix-kept").collect();
    let suite = suite(controller);
    habits.iter().for_each(|habit| repeated(&suite, habit, &[&source(habit, 400), ABSENT]));
    let no_warning = r#"expect: events, cel: 'objects.all(e, e.type != "Warning")', timeout: 1ms"#;
    repeated(&suite, "warns", &[&source("warns", 0), no_warning]);
    repeated(&suite, "idles", &[&source("idles", 0), ABSENT]);
    let run = run_singly(&suite);
    habits.iter().for_each(|habit| assert_failures(&run, habit, EXISTS));
    assert_failures(&run, "warns", "step 2 [check] events: `objects.all(e, e.type != \"Warning\")` is false");
    (0..rounds()).for_each(|round| _ = run.passed(&format!("idles-{round}")));
    assert_eq!(run.says("settling by evidence").test("idles-0")["settledBy"], "evidence");
}

/// Nothing shows tokio's calls on a Unix socket, so it is in doubt whenever the process at its other end has run.
#[test]
fn a_kept_unix_connection_of_an_event_loop_is_waited_for() {
    let suite = rust("keeps-unix");
    repeated(&suite, "kept", &[&source("unix-kept", 400), ABSENT]);
    assert_failures(&run_singly(&suite), "kept", EXISTS);
}

#[test]
fn however_long_it_takes() {
    let (suite, habits) = (rust("watches"), ["computes", "tcp"]);
    habits.iter().for_each(|habit| _ = suite.steps(habit, &[&source(habit, 3600), ABSENT]));
    let run = run_singly(&suite);
    habits.iter().for_each(|habit| assert_eq!(run.failure(habit), EXISTS));
}

#[test]
fn a_sleeping_worker_shows_in_the_metrics() {
    let suite = suite(json!({"command": [SPECIMEN, "watches"], "env": {"METRICS_PORT": "${{ ports.metrics }}"}}));
    repeated(&suite, "sleeps", &[&source("sleeps", 600), ABSENT]);
    assert_failures(&run_singly(&suite), "sleeps", EXISTS);
}

#[test]
fn an_event_that_it_has_not_read_is_waited_for() {
    // The second write is in a socket while the controller's only thread sleeps over the first.
    let (suite, second) = (rust("watches"), source("idles", 0).replace("name: src", "name: second"));
    repeated(&suite, "unread", &[&source("blocks", 1500), "settle: {}", &second, ABSENT]);
    assert_failures(&run_singly(&suite), "unread", "step 4 [check] ConfigMap/result exists");
}

#[test]
fn a_controller_that_has_not_looked_yet_is_waited_for() {
    let steps = [&source("plain", 0), "absent: configmap/result, timeout: 2s"];
    // Only the first scenario meets the late watch, so each round starts the controller anew.
    let late = rust("watches-late");
    repeated(&late, "late", &["controller: restart", steps[0], steps[1]]);
    assert_failures(&run_singly(&late), "late", "step 3 [check] ConfigMap/result exists");

    let polls = rust("polls");
    repeated(&polls, "polls", &steps);
    assert_failures(&run_singly(&polls), "polls", EXISTS);
}

#[test]
fn a_controller_that_has_just_opened_its_watches_is_given_time_to_start_its_workers() {
    let suite = rust("waits-for-its-cache");
    let absent = "absent: configmap/result, timeout: 1s";
    repeated(&suite, "starts", &["controller: stop", &source("plain", 0), "controller: start", absent]);
    assert_failures(&run_singly(&suite), "starts", "step 4 [check] ConfigMap/result exists");
}

#[test]
fn the_look_back_of_a_for_needs_neither_time_nor_the_watch_cache() {
    let suite = rust("watches");
    let crd = crate::support::apply_thing_crd();
    // towtank watches Things only from the step that names them, which is after the blip.
    repeated(
        &suite,
        "new-cache",
        &[&crd, &source("blips-and-changes-crd", 0), "expect: cm/src", "absent: things, for: 1s"],
    );
    repeated(&suite, "short", &[&source("blips", 0), "absent: configmap/result, for: 1ns"]);
    let run = run_singly(&suite);
    assert_failures(&run, "new-cache", "step 4 [check] it did not hold for 1s: things: expected none, found 1: a");
    assert_failures(&run, "short", "step 2 [check] it did not hold for 1ns: ConfigMap/result exists");
}

#[test]
fn a_write_that_it_never_sees_proves_nothing() {
    let (suite, write) = (rust("watches-default"), source("plain", 0));
    let checks = [
        "absent: configmap/result",
        "expect: secrets, count: 0",
        "expect: configmap/src, match: {data: {seen: null}}",
        "expect: configmap/src, cel: '!has(object.data.seen)'",
        "expect: configmap/src, for: 10ms",
        "settle: {maxWrites: 0}",
        "snapshot: none, of: [secrets]",
    ];
    (0..).zip(checks).for_each(|(at, check)| repeated(&suite, &format!("negative{at}"), &[&write, check]));
    suite.steps("positive", &[&write, "expect: configmap/src"]);
    suite.steps("watched", &["apply: {apiVersion: v1, kind: Secret, metadata: {name: s}}", ABSENT]);
    let account = "apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}";
    suite.steps("reads-back", &[account, "delete: serviceaccount/a", "absent: serviceaccount/a"]);
    suite.steps("reads-another", &[account, "absent: serviceaccount/b"]);
    suite.scenario("meant", &format!("unwatched: true\nsteps: [{{{write}}}, {{{ABSENT}}}]"));
    let run = suite.run(&["--timeout", "300ms", "--update"]);
    let message = "step 2 [step] this proves nothing, as the controller never saw the write of configmaps/src; \
                   it watches configmaps in default with labels role=source, secrets\n";
    (0..checks.len()).for_each(|at| assert_failures(&run, &format!("negative{at}"), message));
    run.passed("positive").passed("watched").passed("meant").passed("reads-back");
    assert!(run.failure("reads-another").contains("never saw the write of serviceaccounts/a"));
}

#[rstest::rstest]
#[case::a_child("leaves-child", "its child `sleep 600` (process ", json!({"process": "sleep"}))]
#[case::a_socket("sends-only", "its request to 127.0.0.1:", json!({"address": "TCP"}))]
#[ignore = "slow: it waits out two timeouts"]
fn slow_what_never_ends_is_named_and_can_be_ignored(#[case] habit: &str, #[case] named: &str, #[case] mut rule: Value) {
    let suite = rust("watches");
    suite.steps("a", &[&source("idles", 0), "settle: {}", "delete: configmap/src", &source(habit, 600_000), ABSENT]);
    let mut target: Value = serde_json::from_str(&suite.read("towtank.yaml")).unwrap();
    let failure = suite.run(&[]).failure("a");
    assert!(failure.starts_with("step 5 [unsettled]") && failure.contains(named), "{failure}");

    rule.get_mut("address").into_iter().for_each(|address| *address = target["controller"]["env"]["TCP"].clone());
    target["controller"]["ignore"] = json!([rule]);
    suite.write("towtank.yaml", &target.to_string()).run(&[]).exits(0);
}

#[test]
fn without_a_controller_the_report_says_that_the_window_was_used() {
    let suite = TempSuite::empty();
    let run = Run::reported(
        suite.steps("a", &[&source("plain", 0), ABSENT]).command().arg("run").env("TOWTANK_LOG", "debug"),
    );
    run.exits(0).says("settling by a quiet window, as towtank runs no controller").says("verdict=Settled");
    assert_eq!(run.test("a")["settledBy"], "window");
}

#[test]
fn a_log_that_nobody_reads_does_not_stop_the_run() {
    let (suite, (_, closed)) = (TempSuite::empty(), std::io::pipe().unwrap());
    let mut command = suite.steps("a", &[&source("plain", 0), ABSENT]).command();
    Run::of(command.arg("run").env("TOWTANK_LOG", "debug").stderr(closed)).exits(0);
}
