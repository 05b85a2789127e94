use std::fs;

use crate::sandbox::{CLOSED, HELD, QUICK, Sandbox};

#[test]
fn the_context_must_be_named() {
    let sandbox = Sandbox::new("{}", QUICK);
    sandbox.start(sandbox.towtank().args(["--backend", "existing"])).ends_with(2, &["--context"]);
    sandbox.start(sandbox.towtank().env("USE_EXISTING_CLUSTER", "true")).ends_with(2, &["--context"]);
}

#[test]
fn uses_the_named_context_and_leaves_its_cluster_running() {
    let host = Sandbox::new("{}", HELD);
    let (mut cluster, kubeconfig) = host.hold(&mut host.towtank());

    let sandbox = Sandbox::new("cluster: {backend: existing}", QUICK);
    let down = format!(
        "
current-context: down
contexts: [{{name: down, context: {{cluster: down, user: down}}}}]
clusters: [{{name: down, cluster: {{server: 'https://{CLOSED}'}}}}]
users: [{{name: down, user: {{token: none}}}}]
"
    );
    let expired = fs::read_to_string(&kubeconfig).unwrap().replace("towtank", "expired").replace("token: ", "token: x");
    let files = std::env::join_paths([sandbox.write("down", &down), sandbox.write("expired", &expired), kubeconfig]);
    let files = files.unwrap();
    let run = |context| {
        let proxy = format!("http://{CLOSED}");
        sandbox
            .start(sandbox.towtank().args(["--context", context]).env("KUBECONFIG", &files).env("HTTPS_PROXY", proxy))
    };
    run("towtank").ends_with(0, &[]);
    run("typo").ends_with(3, &["cannot use context `typo`", "it has `down`, `expired`, `towtank`"]);
    run("down").ends_with(3, &["cannot use context `down`", CLOSED]);
    run("expired").ends_with(3, &["cannot use context `expired`", "401 Unauthorized"]);

    host.release(0);
    cluster.ends_with(0, &[]);
}
