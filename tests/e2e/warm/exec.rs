//! `towtank exec`, with and without a warm cluster.

use super::fixture::Fixture;
use crate::support::{Run, SPECIMEN};

/// Runs a script in which `ask PATH` prints the server's answer.
fn exec(suite: &Fixture, script: &str) -> Run {
    let ask = r#"printf %s "$KUBECONFIG" >named; ask() { NAMESPACE= "$0" send named "{\"line\": \"GET $1\"}"; }"#;
    suite.towtank(&["exec", "--", "sh", "-ec", &format!("{ask}; {script}"), SPECIMEN])
}

const LOOK: &str = r#"echo "$USE_EXISTING_CLUSTER $KUBECONFIG"; ask /version
    ask /apis/specimen.test/v1/widgets; ask /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/specimen"#;

fn assert_empty(run: &Run) {
    let statuses = run.stdout.lines().filter_map(|line| line.split(' ').next());
    assert_eq!(Vec::from_iter(statuses), ["true", "200", "404", "404"], "{run}");
}

#[test]
fn a_program_gets_an_empty_cluster_and_gives_the_exit_code() {
    let suite = Fixture::new();
    let run = exec(&suite, &format!("{LOOK}; exit 7"));
    assert_empty(run.exits(7));
    assert!(!std::path::Path::new(&suite.read("named")).exists());
    assert!(!suite.path().join("starts.log").exists(), "the target's controller was started");
}

#[test]
#[ignore = "slow: it starts three clusters"]
fn slow_a_warm_cluster_is_emptied_for_it_and_as_new_afterwards() {
    let suite = Fixture::new();
    let kubeconfig = suite.up(&[]).0;
    assert_empty(exec(&suite, LOOK).exits(0).says(kubeconfig.to_str().unwrap()));
    suite.warm(&[]).exits(0);
    exec(&suite, "kill -9 $$").exits(137);
}
