//! Many scenarios at once give the verdicts that each would alone.

use crate::support::{ROOT, TempSuite, apply_widget, specimen_target};
use serde_json::json;

fn crowd_of_64(suite: &TempSuite, step: &str) {
    let rows: Vec<_> = (0..64).map(|n| format!("c{n}: {{}}")).collect();
    suite.scenario("crowd", &format!("serial: false\ncases: {{{}}}\nsteps: [{{{step}}}]", rows.join(", ")));
}

#[test]
fn programs_take_turns_and_their_wait_is_not_timed() {
    let suite = TempSuite::empty();
    suite.write("scenarios/running/.keep", "");
    // Four turns of a second each outlast the timeout of any one step.
    let script = "touch running/$NAMESPACE; sleep 1; n=$(ls running | wc -l); rm running/$NAMESPACE; test $n -le 16";
    crowd_of_64(&suite, &format!("exec: [sh, -c, '{script}'], timeout: 3900ms"));
    suite.run(&[]).exits(0).says("64 passed");
}

#[test]
fn a_webhook_gets_at_most_16_of_the_steps_writes_at_once() {
    let suite = TempSuite::specimen();
    crowd_of_64(&suite, &format!("{}, rejected: {{message: too large}}", slow_widget(101, 200)));
    suite.run(&[]).exits(0).says("64 passed");
}

#[test]
fn a_webhook_that_answers_one_call_at_a_time_is_not_timed_for_its_queue() {
    let mut target = specimen_target();
    target["install"] = json!([format!("{ROOT}/tests/specimen/config/crd.yaml"), "webhooks.yaml"]);
    target["controller"].as_object_mut().unwrap().remove("serviceAccount");
    let (suite, webhooks) = (TempSuite::with_target(&target), include_str!("../specimen/config/webhooks.yaml"));
    suite.write("webhooks.yaml", &webhooks.replace("    sideEffects:", "    timeoutSeconds: 3\n    sideEffects:"));
    let rows: Vec<_> = (0..16).map(|n| format!("c{n}: {{}}")).collect();
    let step = apply_widget("a", "behaviour: queues, size: 1");
    suite.scenario("crowd", &format!("cases: {{{}}}\nsteps: [{{{step}}}]", rows.join(", ")));
    suite.run(&[]).exits(0).says("16 passed");
}

fn slow_widget(size: u8, delay: u16) -> String {
    apply_widget("a", &format!("behaviour: slow-webhook, size: {size}, delay: {delay}"))
}

/// The deadline of the controller's own write makes the API server hang up before the timeout that it told the webhook, as a busy
/// machine does.
#[test]
fn a_call_that_the_api_server_gives_up_on_first_still_fails_its_scenario() {
    let run = TempSuite::specimen().steps("late", &[&slow_widget(11, 1700)]).run(&[]);
    assert!(run.exits(1).failure("late").contains("/validate did not answer in time"), "{run}");
}
