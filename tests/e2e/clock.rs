//! A controller under a virtual clock. `clock/tests` has each runtime's timers.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::io::{Read, Write};
use std::process::Command;

use serde_json::{Value, json};

use crate::evidence::{ABSENT, EXISTS, assert_failures, repeated, rounds, source, suite};
use crate::support::{Run, SPECIMEN, TempSuite, apply_widget, binary, specimen_target};

const MINUTE: u32 = 60_000;
const PRESENT: &str = "expect: configmap/result, timeout: 1ms";

fn on_the_clock(command: Value) -> TempSuite {
    suite(json!({"command": command, "clock": "virtual"}))
}

#[test]
fn a_check_looks_ahead_but_not_past_a_request() {
    let suite = on_the_clock(json!([SPECIMEN, "watches"]));
    let waits = [("sleeps", 300), ("sleeps", 5000), ("blocks", 5000), ("child", 5000), ("chain", 2000), ("tcp", 400)];
    waits.iter().for_each(|(habit, ms)| repeated(&suite, &format!("{habit}{ms}"), &[&source(habit, *ms), ABSENT]));
    // These create the result if a request takes two seconds of their time.
    ["calls-in-time", "renews"].iter().for_each(|habit| repeated(&suite, habit, &[&source(habit, 200), ABSENT]));
    let run = suite.run(&["--jobs", "1"]);
    waits.iter().for_each(|(habit, ms)| assert_failures(&run, &format!("{habit}{ms}"), EXISTS));
    (0..rounds())
        .for_each(|round| _ = run.passed(&format!("calls-in-time-{round}")).passed(&format!("renews-{round}")));
}

#[test]
fn a_new_watch_or_lease_starts_the_look_ahead_again() {
    let (suite, habits) =
        (on_the_clock(json!([SPECIMEN, "watches"])), ["watches-between-sleeps", "leads-between-sleeps"]);
    habits.iter().for_each(|habit| repeated(&suite, habit, &[&source(habit, 4000), ABSENT]));
    let run = suite.run(&["--jobs", "1"]);
    habits.iter().for_each(|habit| assert_failures(&run, habit, EXISTS));
}

#[test]
fn advance_and_for_move_the_clock() {
    // The script outlives its own timers, and is no longer the operator's process.
    let suite = on_the_clock(json!(["sh", "-c", "\"$0\" watches; exit", SPECIMEN]));
    let hour = source("sleeps", 60 * MINUTE);
    suite.steps("due", &[&hour, "advance: 59m", ABSENT, "advance: 2m", PRESENT]);
    suite.steps("not-due", &[&hour, "advance: 59m", PRESENT]);
    let chain = source("chain", MINUTE);
    suite.steps("chain", &[&chain, "advance: 4m30s", ABSENT, "advance: 1m", PRESENT]);
    let missed = "fault: {verb: watch, kind: '*'}, respond: missed";
    suite.steps("missed", &[missed, &source("schedules", MINUTE), "advance: 5m", PRESENT]);
    let blinks = source("blinks", 60 * MINUTE);
    suite.steps("blinks", &[&blinks, "absent: configmap/result, for: 24h"]);
    suite.steps("holds", &[&blinks, "absent: configmap/result, for: 50m"]);
    suite.scenario(
        "one-step",
        &format!("clockStep: 1h\nsteps: [{{{}}}, advance: 1h, {{{ABSENT}}}]", source("chain", MINUTE)),
    );
    let hours_ahead = |hours: u32| format!("{PRESENT}, match: {{data: {{hoursAhead: '{hours}'}}}}");
    let stamps = source("stamps", 0);
    // Its watch times out on the way, and has to come back.
    suite.steps("a-year", &["advance: 365d", &stamps, &hours_ahead(8760), "snapshot: stamped, of: configmap/result"]);
    suite.steps("real-time-again", &["controller: restart", &stamps, &hours_ahead(0)]);
    suite.steps(
        "restart",
        &["advance: 2h", "controller: stop", "advance: 1h", "controller: start", &stamps, &hours_ahead(3)],
    );
    let run = suite.run(&["--update"]);
    for name in ["due", "chain", "missed", "holds", "one-step", "a-year", "real-time-again", "restart"] {
        run.passed(name);
    }
    assert_eq!(run.failure("not-due"), "step 3 [check] ConfigMap/result does not exist");
    let blinked = run.failure("blinks");
    assert!(blinked.starts_with("step 2 [check] it did not hold for 1day, but broke within "), "{blinked}");
    assert!(suite.read("snapshots/a-year/stamped.snap").contains("at: <timestamp>"));
}

#[test]
fn retries_are_fired_and_a_loop_is_still_one() {
    let mut target = specimen_target();
    target["controller"]["clock"] = "virtual".into();
    let suite = TempSuite::with_target(&target);
    // Forty back-offs are 12 s, and no step waits for one.
    let fault = "fault: {verb: create, kind: configmap}, respond: 500, times: 40";
    suite.steps(
        "retries",
        &[fault, &apply_widget("a", "behaviour: plain"), "expect: configmaps, count: 1, timeout: 1ms"],
    );
    suite.steps("loops", &[&apply_widget("a", "behaviour: hot-loop"), "advance: 1h"]);
    let run = suite.run(&["--jobs", "1"]);
    assert!(run.passed("retries").failure("loops").starts_with("step 2 [hotLoop]"), "{run}");
}

#[rstest::rstest]
#[case(json!({}), "advance: 1s", "this step needs `clock: virtual`")]
#[case(json!({}), "absent: pods, for: 25h", "this step needs `clock: virtual`")]
#[case(json!({"lookAhead": "1s"}), "settle: {}", "`lookAhead` needs `clock: virtual`")]
#[case(json!({"clock": "virtual"}), "advance: 11y", "a duration above zero and up to 10 years")]
#[case(json!({"clock": "virtual"}), "advance: 2d", "this would take 172800 steps of `clockStep`")]
fn a_mistake_needs_no_cluster(#[case] mut controller: Value, #[case] step: &str, #[case] message: &str) {
    controller["command"] = json!(["true"]);
    let suite = TempSuite::with_target(&json!({"controller": controller}));
    suite.scenario("a", &format!("clockStep: 1s\nsteps: [{{{step}}}]")).towtank(&["check"]).exits(2).says(message);
}

#[test]
fn a_command_that_is_not_the_operator_is_refused() {
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", other.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in other.incoming().flatten() {
            let _ = stream.read(&mut [0; 1024]).and_then(|_| stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n"));
        }
    });
    let suite = suite(json!({"command": ["sleep", "600"], "ready": {"http": url}, "clock": "virtual"}));
    suite.steps("a", &["advance: 1h"]).run(&[]).exits(3).says("cannot have a virtual clock, as the process that talks");
}

#[test]
#[ignore = "needs strace"]
fn under_a_debugger_it_is_an_error_or_a_skip() {
    let traced = |clock: &str| {
        let suite = suite(json!({"command": [SPECIMEN, "watches"], "clock": clock}));
        suite.steps("timed", &["advance: 1h"]).steps("plain", &["settle: {}"]);
        let mut strace = Command::new("strace");
        strace.args(["--follow-forks", "--seccomp-bpf", "--trace=reboot", "--signal=none", "--quiet=all"]);
        Run::reported(strace.arg(binary()).arg("run").current_dir(suite.path()))
    };
    traced("virtual").exits(3).says("cannot have a virtual clock: a debugger or tracer is attached");
    let run = traced("virtual-or-skip");
    run.exits(0)
        .passed("plain")
        .says("SKIPPED timed")
        .says("timers are not fired before checks")
        .says("0 failed, 1 skipped");
    assert_eq!(run.report["skipped"], json!(["timed"]));
}
