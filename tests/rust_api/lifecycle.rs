//! Environments of their own: how they start, die and end.

#![cfg_attr(not(target_os = "linux"), allow(unused, reason = "some of the tests read /proc"))]

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use insta::assert_snapshot;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use rstest::rstest;
use serde_json::json;
use towtank::{Builder, Environment, Result};

use crate::gadget::{self, Gadget};
use crate::support::{Run, SPECIMEN, TempSuite, apply_widget};
use crate::{create, headline, map, shown};

#[rstest]
#[case::no_such_path(Environment::builder().install("no-such-folder"), "no-such-folder: cannot be read")]
#[case::no_such_target(Environment::builder().target("no-such.yaml"), "no-such.yaml: cannot be read")]
#[case::no_manifest(Environment::builder().object(&json!({"kind": "Role"})), "tests/rust_api/lifecycle.rs:N: ")]
#[case::no_object(Environment::builder().object(&()), "tests/rust_api/lifecycle.rs:N: the object is empty")]
#[case::unknown_reference(Environment::builder().command(["a", "${{ webhook.prot }}"]), "lifecycle.rs:N: unknown")]
#[case::no_controller(Environment::builder().quiet(Duration::from_secs(1)), "are about a controller, and there is none")]
#[case::no_time(Environment::builder().timeout(Duration::ZERO), "the timeout must be longer than zero")]
#[case::two_controllers(
    Environment::builder().command(["a"]).controller(gadget::run),
    "a `command` cannot be combined with `controller` or `admission`"
)]
#[case::handler_beside_a_command(
    Environment::builder().target("towtank.yaml").admission("/a", gadget::validate),
    "`admission` cannot be added to the target's command; give a `controller` too"
)]
#[case::two_handlers(
    Environment::builder().admission("/a", gadget::validate).admission("/a", gadget::validate),
    "there is already a handler at /a"
)]
#[case::idle_handler(
    Environment::builder().admission("/a", gadget::validate),
    "the handler at /a would never be called: no installed webhook has a `service` with that `path`"
)]
#[case::early_return(
    Environment::builder().controller(async |client| Err::<(), _>(client.default_namespace().to_owned())),
    "the controller exited by itself (its function returned); the end of its log:\nreturned Err(\"default\")"
)]
fn a_mistake_stops_the_start(#[case] builder: Builder, #[case] message: &str) {
    let error = shown(builder.start().unwrap_err());
    assert!(error.contains(message), "{error}");
}

#[test]
fn forbidden_lines_need_a_log() {
    let suite = TempSuite::with_target(&json!({"controller": {"command": ["a"], "failOnLog": ["panic"]}}));
    let builder = Environment::builder().target(suite.path().join("towtank.yaml")).controller(gadget::run);
    assert!(shown(builder.start().unwrap_err()).contains("the target has `failOnLog`"));
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[tokio::test]
async fn an_in_process_controller_has_a_virtual_clock_and_the_test_has_not() -> Result {
    let (start, minutes) = (Instant::now(), |minutes: u64| Duration::from_secs(60 * minutes));
    let env = Environment::builder().crd::<Gadget>().controller(gadget::run).virtual_clock().start()?;
    let shared = env.namespace().await?;
    create(&shared, "has-a-timer", 1).await?;
    shared.settle().await?;
    assert!(gadget::is_ready(&shared.api::<Gadget>().get("demo").await?));
    assert!(shown(shared.advance(minutes(1)).await.unwrap_err()).contains("needs an exclusive namespace"));
    shared.finish().await?;
    // In the second round the Gadget would expire at once, were the controller still ahead.
    for _ in 0..2 {
        let ns = env.exclusive_namespace().await?;
        create(&ns, "expires", 1).await?;
        ns.advance(minutes(59)).await?;
        ns.wait_for::<Gadget>("demo", |_| true).await?;
        ns.advance(minutes(2)).await?;
        ns.wait_absent::<Gadget>("demo").await?;
        ns.finish().await?;
    }
    assert!(start.elapsed() < minutes(59));
    Ok(())
}

#[tokio::test]
async fn an_in_process_controller_takes_no_settings_and_its_panic_fails_every_test() -> Result {
    let suite = TempSuite::with_target(&json!({"settings": {"mode": "a"}, "controller": {"command": ["replaced"]}}));
    suite.scenario("other", "settings: {mode: b}\nsteps: [settle: {}]");
    let builder = Environment::builder().target(suite.path().join("towtank.yaml")).crd::<Gadget>();
    let env = builder.controller(|client| async move { gadget::run(client).await }).start()?;
    let error = shown(env.run_scenario(suite.path().join("scenarios/other.yaml")).await.unwrap_err());
    assert!(error.ends_with("an in-process controller cannot be given others"), "{error}");

    let ns = env.namespace().await?;
    create(&ns, "panics", 1).await?;
    let error = shown(ns.settle().await.unwrap_err());
    assert_snapshot!(headline(&error), @"the controller exited by itself (it panicked); the end of its log:");
    assert!(error.contains("no idea what to do with demo"), "{error}");
    assert!(shown(env.namespace().await.unwrap_err()).contains("no idea what to do with demo"));
    Ok(())
}

async fn make_widget(client: Client, size: u32) -> kube::Result<DynamicObject> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("specimen.test", "v1", "Widget"));
    let widget = DynamicObject::new("demo", &resource).data(json!({"spec": {"size": size}}));
    Api::default_namespaced_with(client, &resource).create(&Default::default(), &widget).await
}

#[tokio::test]
async fn a_command_gets_other_settings_only_while_it_is_alone() -> Result {
    let suite = TempSuite::specimen();
    suite
        .scenario("slow", &format!("settings: {{think: 20}}\nsteps:\n  - {}\n  - expect: cm/a", apply_widget("a", "")));
    suite.scenario("broken", "settings: {fail: out of order}\nsteps: [settle: {}]");
    let (target, scenario) = (suite.path().join("towtank.yaml"), |name| suite.path().join("scenarios").join(name));

    let webhooks = ["WEBHOOK_PORT=${{ webhook.port }}", "CERT_DIR=${{ webhook.certDir }}"];
    let command = ["env", "FAIL=${{ settings.fail }}"].into_iter().chain(webhooks).chain([SPECIMEN]);
    let env = Environment::builder().target(&target).command(command).start()?;

    let ns = env.namespace().await?;
    assert_snapshot!(env.run_scenario(scenario("slow.yaml")).await.unwrap_err(),
        @"slow: this needs the cluster to itself, and the test would wait for its own namespace; finish that first");
    ns.finish().await?;
    env.run_scenario(scenario("slow.yaml")).await?;
    let error = shown(env.run_scenario(scenario("broken.yaml")).await.unwrap_err());
    assert!(error.starts_with("broken: the controller exited by itself") && error.contains("out of order"), "{error}");

    let ns = env.namespace().await?;
    assert!(make_widget(ns.client(), 101).await.unwrap_err().to_string().contains("too large"));
    make_widget(ns.client(), 2).await?;
    ns.wait_for("demo", |_: &ConfigMap| true).await.map(drop)
}

const AS_CHILD: &str = "RUST_API_CHILD";

/// The processes that run in the folder, or whose command line names it.
fn processes_in(folder: &Path) -> usize {
    let is_in = |process: &std::fs::DirEntry| {
        let line = std::fs::read(process.path().join("cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&line).contains(folder.to_str().unwrap())
            || process.path().join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(folder))
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter(is_in).count()
}

async fn child() -> Result {
    static ENV: LazyLock<Environment> = LazyLock::new(|| Environment::builder().start().unwrap());
    let ns = ENV.namespace().await?;
    assert!(processes_in(&std::env::temp_dir()) >= 3);
    ns.api().create(&Default::default(), &map("a")).await?;
    for name in ["missing", "stale"] {
        println!("{}", shown(ns.snapshot(name, &["configmaps"]).await.unwrap_err()));
    }
    Ok(())
}

/// The test runs itself in another folder, as a user's crate.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn snapshots_land_in_the_crate_and_a_static_leaves_nothing_behind() -> Result {
    if std::env::var_os(AS_CHILD).is_some() {
        return child().await;
    }
    let (user, temporary) = (TempSuite::empty(), tempfile::tempdir().unwrap());
    user.write(file!(), "").write("tests/rust_api/snapshots/lifecycle/stale.snap", "---\nsource: a\n---\nold\n");
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--nocapture", "snapshots_land_in_the_crate"]).current_dir(user.path()).env(AS_CHILD, "1");
    test.env("TMPDIR", temporary.path()).env("TOWTANK_TIMEOUT", "1s").env_remove("CI").env_remove("TOWTANK_UPDATE");
    Run::of(&mut test)
        .exits(0)
        .says("there is no snapshot tests/rust_api/snapshots/lifecycle/missing.snap")
        .says("the objects differ from tests/rust_api/snapshots/lifecycle/stale.snap")
        .says("accept: run the test with TOWTANK_UPDATE=1");
    assert!(user.read("tests/rust_api/snapshots/lifecycle/missing.snap.new").contains("kind: ConfigMap"));

    let left = || (processes_in(temporary.path()), std::fs::read_dir(temporary.path()).unwrap().count());
    let deadline = Instant::now() + Duration::from_secs(30);
    while left() != (0, 0) {
        assert!(Instant::now() < deadline, "processes and folders left: {:?}", left());
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}
