//! An operator and its command that do not end together: a daemon outlives its stop, and a script its operator.

#![cfg(target_os = "linux")]

use crate::support::{ROOT, SPECIMEN, TempSuite, apply_widget, specimen_target};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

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

fn without_webhooks() -> Value {
    let mut target = specimen_target();
    target["install"] = json!(["crd", "rbac"].map(|name| format!("{ROOT}/tests/specimen/config/{name}.yaml")));
    target["controller"]["env"] = json!({});
    target
}

#[test]
fn a_survivor_can_do_no_more_work() {
    let Escaping(suite) = &Escaping::new(without_webhooks());
    let (before, after) = (apply_widget("before", "size: 1"), apply_widget("after", "size: 1"));
    let steps = [&before, "expect: cm/before", "controller: stop", &after, "expect: cm/after, timeout: 2s"];
    let failure = suite.steps("stopped", &steps).run(&[]).exits(1).failure("stopped");
    assert!(failure.starts_with("step 5 [check]"), "{failure}");
}

#[test]
fn a_survivor_does_not_answer_for_the_next_ones_webhooks() {
    let Escaping(suite) = &Escaping::new(specimen_target());
    let steps = ["controller: restart", &apply_widget("a", "size: 1"), "expect: cm/a"];
    let failure = suite.steps("restarted", &steps).run(&[]).exits(1).failure("restarted");
    assert!(failure.contains("must not leave a daemon or a container behind"), "{failure}");
}

#[test]
fn a_warm_cluster_is_replaced_to_be_rid_of_a_survivor() {
    let Escaping(suite) = &Escaping::new(specimen_target());
    suite.steps("plain", &[&apply_widget("a", "size: 1"), "expect: cm/a"]);
    suite.towtank(&["up", "--idle", "1m"]).exits(0);
    let run = suite.run(&[]);
    suite.towtank(&["down"]).exits(0);
    run.exits(0).says("starting the warm cluster afresh: the last controller was killed");
}

const KILL: &str = "exec: [sh, -c, 'kill -9 $(cat ../pid)']";

/// A suite whose script does `afterwards` when the specimen has ended.
fn outliving(afterwards: &str) -> TempSuite {
    let mut target = without_webhooks();
    let script = format!(r#"sh -c 'echo $$ >pid; exec "$0"' "$0"; {afterwards}"#);
    target["controller"]["command"] = json!(["sh", "-c", script, SPECIMEN]);
    TempSuite::with_target(&target)
}

#[test]
fn nothing_is_absent_because_the_operator_died_under_its_script() {
    let suite = outliving("exec sleep 600");
    let steps = [KILL, &apply_widget("a", "size: 1"), "absent: cm/a"];
    let failure = suite.steps("dead", &steps).run(&[]).exits(1).failure("dead");
    assert!(failure.contains("has closed all of its watches and opens none"), "{failure}");
}

#[test]
fn an_operator_that_its_script_starts_again_has_its_turn() {
    let suite = outliving(r#"sleep 4; exec "$0""#);
    let steps = [KILL, &apply_widget("a", "size: 1"), "absent: cm/a, timeout: 1s"];
    let failure = suite.steps("back", &steps).run(&[]).exits(1).failure("back");
    assert!(failure.starts_with("step 3 [check]"), "{failure}");
}

#[test]
fn a_death_during_the_last_check_is_noticed() {
    let mut target = without_webhooks();
    let script = r#""$0" & until test -e go; do sleep 0.1; done; sleep 1; kill -9 $!; exec sleep 600"#;
    target["controller"]["command"] = json!(["sh", "-c", script, SPECIMEN]);
    let suite = TempSuite::with_target(&target);
    let steps = ["exec: [touch, ../go]", "absent: cm/a, for: 6s"];
    let failure = suite.steps("late", &steps).run(&[]).exits(1).failure("late");
    assert!(failure.contains("has closed all of its watches and opens none"), "{failure}");
}

/// Opens a watch with this query, hangs up once it has the headers, and starts the specimen after that many seconds.
const WAITS_FIRST: &str = r#"
value() { grep -o "$1" "$KUBECONFIG" | head -n 1; }
curl --silent --insecure --noproxy '*' --head --request GET --header "Authorization: Bearer $(value '[0-9a-f]\{32,\}')" \
    "$(value 'https://[0-9.:]*')/apis/specimen.test/v1/widgets?watch=true&$2" \
    --output /dev/null --write-out '%{http_code}' >code
sleep "$3"
exec "$1"
"#;

#[test]
#[ignore = "needs curl on the PATH"]
fn a_scripts_own_watch_is_not_the_operators() {
    for (query, pause) in [("fieldSelector=metadata.name=one", "13"), ("", "4")] {
        let mut target = without_webhooks();
        target["controller"]["command"] = json!(["sh", "waits.sh", SPECIMEN, query, pause]);
        let suite = TempSuite::with_target(&target);
        suite
            .write("waits.sh", WAITS_FIRST)
            .steps("early", &[&apply_widget("a", "size: 1"), "absent: cm/a, timeout: 1s"]);
        let failure = suite.run(&[]).exits(1).failure("early");
        assert!(failure.starts_with("step 2 [check]"), "{failure}");
        assert_eq!(suite.read("code"), "200");
    }
}
