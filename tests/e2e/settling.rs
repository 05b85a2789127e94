//! A check is only believed once the controller has had its turn, however slow it is.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::{Run, TempSuite, apply_widget, specimen_target};

fn with_first_looks(suite: TempSuite, behaviour: &str, count: usize) -> TempSuite {
    for n in 0..count {
        // Some begin a round later than others, so that writes and settles interleave.
        let mut steps = vec!["settle: {}".to_owned(); n % 3];
        steps.push(apply_widget("a", &format!("behaviour: {behaviour}, size: 1")));
        // A snapshot is taken once, at the first settled moment, and shows what was there.
        steps.push("snapshot: first-settled, of: [widgets, cm], keep: [status.phase, data]".to_owned());
        suite.steps(&format!("s{n}"), &steps.iter().map(String::as_str).collect::<Vec<_>>());
    }
    suite
}

fn assert_all_saw_finished_work(suite: &TempSuite, run: &Run, count: usize) {
    run.exits(0);
    for n in 0..count {
        let seen = suite.read(&format!("snapshots/s{n}/first-settled.snap"));
        assert!(seen.contains("phase: Ready") && seen.contains("kind: ConfigMap"), "s{n} settled early:\n{seen}");
    }
}

#[test]
fn one_queue_that_thinks_for_50_ms_under_16_scenarios() {
    // The queue is several times longer than the timeout, which counts only a scenario's own share.
    let suite = with_first_looks(TempSuite::specimen(), "plain", 24);
    let run = suite.run(&["--update", "--set", "think=50", "--timeout", "3s"]);
    assert_all_saw_finished_work(&suite, &run, 24);
}

#[test]
fn a_loaded_machine() {
    let (suite, done) = (with_first_looks(TempSuite::specimen(), "plain", 16), AtomicBool::new(false));
    let mut command = suite.command();
    let run = std::thread::scope(|scope| {
        for _ in 0..2 * std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let output = command.args(["run", "--update", "--set", "think=50"]).output();
        done.store(true, Ordering::Relaxed);
        Run::from(output.unwrap())
    });
    assert_all_saw_finished_work(&suite, &run, 16);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "CPU time is only read on Linux")]
fn a_controller_that_computes_for_longer_than_the_window() {
    let suite = with_first_looks(TempSuite::specimen(), "computes", 1);
    assert_all_saw_finished_work(&suite, &suite.run(&["--update"]), 1);
}

#[test]
fn a_throttled_controller_is_covered_by_quiet_and_periodic_traffic_by_ignore() {
    let mut target = specimen_target();
    target["controller"]["quiet"] = "700ms".into();
    let suite = with_first_looks(TempSuite::with_target(&target), "plain", 1);
    assert_all_saw_finished_work(&suite, &suite.run(&["--update", "--set", "think=400"]), 1);

    let mut target = specimen_target();
    target["controller"]["ignore"] = serde_json::json!([{"verb": "get", "kind": "widgets"}]);
    let suite = TempSuite::with_target(&target);
    suite.steps("polls", &[&apply_widget("a", "behaviour: polls"), "settle: {}"]).run(&[]).exits(0);
}

/// The first writes one status 150 times, and the others outlast their timeout.
#[test]
fn work_on_the_way_to_rest_is_no_hot_loop_and_does_not_run_out_of_time() {
    let (suite, ready) = (TempSuite::specimen(), "expect: widget/a, match: {status: {phase: Ready}}");
    let run = suite
        .steps("status", &[&apply_widget("a", "behaviour: counts-far, size: 3"), &format!("{ready}, timeout: 10s")])
        .steps("slow", &[&apply_widget("a", "behaviour: counts-up, size: 30, delay: 50"), ready])
        .steps("conflicts", &[&apply_widget("a", "behaviour: meets-conflicts, size: 30, delay: 50"), ready])
        .run(&["--timeout", "1s"]);
    run.exits(0);
}

#[test]
fn a_write_that_a_slow_webhook_keeps_refusing_is_a_timer() {
    let steps =
        [&apply_widget("a", "behaviour: is-refused, size: 11"), "expect: widget/a, match: {status: {phase: Ready}}"];
    TempSuite::specimen().steps("refused", &steps).run(&[]).exits(0);
}

#[test]
#[ignore = "slow: it waits out a timeout"]
fn slow_a_loop_with_pauses_is_caught_and_endless_conflicts_are_too() {
    let suite = TempSuite::specimen();
    let run = suite.steps("a", &[&apply_widget("a", "behaviour: hot-loop, delay: 60"), "settle: {}"]).run(&[]);
    assert!(run.exits(1).failure("a").contains("[hotLoop]"), "{run}");
    let run = suite.steps("a", &[&apply_widget("a", "behaviour: meets-conflicts, size: 0"), "settle: {}"]).run(&[]);
    assert!(run.exits(1).failure("a").contains("the writes keep being refused with 409"), "{run}");
}
