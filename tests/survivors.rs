//! A controller that outlives its stop, as a daemon or a container does.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "tests")]

mod support;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use support::{ROOT, SPECIMEN, TempSuite, apply_widget, specimen_target};

/// The first start leaves the specimen as an orphan in a session of its own, where nothing finds it.
const ESCAPES: &str = r#"
test -e pid && exec "$1"
(setsid sh -c 'echo $$ >pid; exec "$0"' "$1" &)
exec sleep 600
"#;

/// Ends the survivor when it is dropped.
struct Escaping(TempSuite);

impl Escaping {
    fn new(mut target: Value) -> Self {
        target["controller"]["command"] = json!(["sh", "escapes.sh", SPECIMEN]);
        let suite = TempSuite::with_target(&target);
        suite.write("escapes.sh", ESCAPES);
        Self(suite)
    }
}

impl Drop for Escaping {
    fn drop(&mut self) {
        let pid = std::fs::read_to_string(self.0.path().join("pid")).ok().and_then(|text| text.trim().parse().ok());
        let _ = pid.and_then(Pid::from_raw).map(|pid| kill_process(pid, Signal::KILL));
    }
}

#[test]
fn it_can_do_no_more_work() {
    let mut target = specimen_target();
    target["install"] = json!(["crd", "rbac"].map(|name| format!("{ROOT}/tests/specimen/config/{name}.yaml")));
    target["controller"]["env"] = json!({});
    let Escaping(suite) = &Escaping::new(target);
    let (before, after) = (apply_widget("before", "size: 1"), apply_widget("after", "size: 1"));
    let steps = [&before, "expect: cm/before", "controller: stop", &after, "expect: cm/after, timeout: 2s"];
    let failure = suite.steps("stopped", &steps).run(&[]).exits(1).failure("stopped");
    assert!(failure.starts_with("step 5 [check]"), "{failure}");
}

#[test]
fn it_does_not_answer_for_the_next_ones_webhooks() {
    let Escaping(suite) = &Escaping::new(specimen_target());
    let steps = ["controller: restart", &apply_widget("a", "size: 1"), "expect: cm/a"];
    let failure = suite.steps("restarted", &steps).run(&[]).exits(1).failure("restarted");
    assert!(failure.contains("must not leave a daemon or a container behind"), "{failure}");
}
