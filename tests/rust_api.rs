//! The Rust API as its users meet it: rstest tables that share one cluster, each test on its own runtime.

#![allow(clippy::unwrap_used, reason = "test helpers")]

#[path = "rust_api/gadget.rs"]
mod gadget;
#[path = "rust_api/lifecycle.rs"]
mod lifecycle;
mod support;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use insta::assert_snapshot;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::api::rbac::v1::{ClusterRole, Role, RoleBinding};
use kube::Api;
use kube::api::{Patch, PatchParams};
use rstest::{fixture, rstest};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use towtank::{Environment, Error, Namespace, Result};

use gadget::{Gadget, gadget, is_ready};
use support::TempSuite;

#[fixture]
#[once]
fn env() -> Environment {
    Environment::builder()
        .crd::<Gadget>()
        .install("tests/rust_api/rbac.yaml")
        .object(&gadget::webhook())
        .controller(gadget::run)
        .admission("/validate", gadget::validate)
        .service_account("default", "gadgets")
        .timeout(Duration::from_secs(4))
        .start()
        .unwrap()
}

#[fixture]
async fn ns(env: &Environment) -> Namespace {
    env.namespace().await.unwrap()
}

async fn create(ns: &Namespace, habit: &str, size: u32) -> kube::Result<Gadget> {
    ns.api().create(&Default::default(), &gadget(habit, size)).await
}

async fn stored_size(ns: &Namespace) -> kube::Result<Option<String>> {
    Ok(ns.api::<ConfigMap>().get_opt("demo").await?.and_then(|map| map.data?.remove("size")))
}

fn typed<K: DeserializeOwned>(object: Value) -> K {
    serde_json::from_value(object).unwrap()
}

fn map(name: &str) -> ConfigMap {
    typed(json!({"metadata": {"name": name}}))
}

/// As `?` and `unwrap` show it, without what changes from run to run.
fn shown(error: Error) -> String {
    regex::Regex::new(r"\.rs:\d+").unwrap().replace_all(&support::stable(&format!("{error:?}")), ".rs:N").into()
}

/// The line after the one that names the call.
fn headline(report: &str) -> String {
    support::stable(report.lines().nth(1).unwrap_or_default().trim())
}

#[rstest]
#[case::at_once("plain")]
#[case::after_a_pause("hesitates")]
#[case::after_computing_for_longer_than_the_quiet_window("computes")]
#[tokio::test]
async fn settling_waits_for_the_reaction(#[future(awt)] ns: Namespace, #[case] habit: &str) -> Result {
    ns.settle().await?;
    create(&ns, habit, 7).await?;
    ns.settle().await?;
    assert_eq!(stored_size(&ns).await?.as_deref(), Some("7"));
    Ok(())
}

#[rstest]
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn settling_ends_and_is_right_beside_a_test_that_never_stops_writing(env: &Environment) -> Result {
    let (ns, noisy) = (env.namespace().await?, env.namespace().await?);
    let resize = async |gadgets: Api<Gadget>, size: u32| {
        gadgets.patch("demo", &PatchParams::default(), &Patch::Merge(json!({"spec": {"size": size}}))).await
    };
    create(&ns, "hesitates", 0).await?;
    create(&noisy, "plain", 0).await?;
    let noise = async {
        for size in 1.. {
            resize(noisy.api(), size).await?;
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
        unreachable!()
    };
    let rounds = async {
        for size in 1..=4 {
            resize(ns.api(), size).await?;
            ns.settle().await?;
            assert_eq!(stored_size(&ns).await?, Some(size.to_string()));
        }
        Ok(())
    };
    tokio::select! { outcome = noise => outcome, outcome = rounds => outcome }
}

#[rstest]
#[tokio::test]
async fn settling_covers_a_write_in_another_namespace(env: &Environment) -> Result {
    let (source, sink) = (env.namespace().await?, env.namespace().await?);
    sink.settle().await?;
    create(&source, &format!("exports to {}", sink.name()), 3).await?;
    sink.settle().await?;
    assert_eq!(stored_size(&sink).await?.as_deref(), Some("3"));
    source.finish().await
}

#[rstest]
fn a_namespace_and_its_client_outlive_the_runtime_that_made_them(env: &Environment) -> Result {
    let runtime = || tokio::runtime::Builder::new_current_thread().build().unwrap();
    let ns = runtime().block_on(env.namespace())?;
    runtime().block_on(create(&ns, "plain", 1))?;
    runtime().block_on(ns.wait_for("demo", is_ready)).map(drop)
}

#[rstest]
#[tokio::test]
async fn waits_see_timers_and_garbage_collection(#[future(awt)] ns: Namespace) -> Result {
    let (ready, created) = tokio::join!(ns.wait_for("demo", is_ready), create(&ns, "has-a-timer", 1));
    assert_eq!(ready?.metadata.uid, created?.metadata.uid);
    ns.api::<Gadget>().delete_collection(&Default::default(), &Default::default()).await?;
    ns.settle().await?;
    assert_eq!(stored_size(&ns).await?, None);
    ns.wait_absent::<Gadget>("demo").await
}

#[rstest]
#[tokio::test]
async fn a_state_that_is_passed_through_does_not_end_a_wait(#[future(awt)] ns: Namespace) -> Result {
    create(&ns, "passes-through", 1).await?;
    let error = shown(ns.wait_for("demo", is_ready).await.unwrap_err());
    let (verdict, timeline) = error.split_once("  what the controller did:").unwrap();
    assert_snapshot!(verdict, @r"
    FAILED at tests/rust_api.rs:N
      Gadget/demo does not meet the condition (waited T)
        apiVersion: gadgets.test/v1
        kind: Gadget
        metadata:
          generation: 1
          name: demo
          namespace: tt-main
        spec:
          habit: passes-through
          size: 1
        status:
          phase: Failed
    ");
    assert!(timeline.contains("patch  gadgets/demo/status 200  status.phase"), "{timeline}");
    Ok(())
}

#[rstest]
#[tokio::test]
async fn waits_fail_on_what_is_missing_or_still_there(env: &Environment) -> Result {
    let (first, second) = (env.namespace().await?, env.namespace().await?);
    second.api().create(&Default::default(), &map("a")).await?;
    let (missing, there) =
        tokio::join!(first.wait_for("a", |_: &ConfigMap| true), second.wait_absent::<ConfigMap>("a"));
    assert_snapshot!(headline(&shown(missing.unwrap_err())), @"ConfigMap/a does not exist (waited T)");
    assert_snapshot!(headline(&shown(there.unwrap_err())), @"ConfigMap/a exists (waited T)");
    Ok(())
}

#[rstest]
#[case::at_the_limit(100, None)]
#[case::over_it(101, Some("the size is too large"))]
#[tokio::test]
async fn the_handler_admits(#[future(awt)] ns: Namespace, #[case] size: u32, #[case] refusal: Option<&str>) {
    let message = create(&ns, "plain", size).await.err().map(|error| shown(error.into()));
    assert_eq!(message.as_deref().and_then(|message| message.rsplit(": ").next()), refusal);
}

#[rstest]
#[case::hot_loop("loops", 1, "hot loop")]
#[case::missing_right("oversteps", 1, "the controller's roles do not allow `get` on `secrets`")]
#[case::broken_handler("plain", 13, "the handler at /validate panicked: 13 is unlucky")]
#[tokio::test]
async fn trouble_fails_a_test_whether_or_not_it_asks(
    #[future(awt)] ns: Namespace,
    #[case] habit: &str,
    #[case] size: u32,
    #[case] message: &str,
    #[values(true, false)] asks: bool,
) -> Result {
    create(&ns, habit, size).await?;
    let report = if asks {
        shown(ns.settle().await.unwrap_err())
    } else {
        *catch_unwind(AssertUnwindSafe(|| drop(ns))).unwrap_err().downcast::<String>().unwrap()
    };
    assert!(report.starts_with("FAILED at tests/rust_api.rs:") && report.contains(message), "{report}");
    Ok(())
}

#[rstest]
#[tokio::test]
async fn finishing_removes_the_objects_and_names_one_that_is_stuck(#[future(awt)] ns: Namespace) -> Result {
    create(&ns, "plain", 1).await?;
    let (maps, held) = (ns.api::<ConfigMap>(), json!({"metadata": {"name": "held", "finalizers": ["a.test/b"]}}));
    maps.create(&Default::default(), &typed(held)).await?;
    assert_snapshot!(headline(&shown(ns.finish().await.unwrap_err())),
        @"clean-up failed: ConfigMap/held is held by the finalizer a.test/b");
    assert_eq!(maps.get_opt("demo").await?, None);
    assert_snapshot!(shown(maps.create(&Default::default(), &map("late")).await.unwrap_err().into()),
        @"tests/rust_api.rs:N: `create configmaps/late` was not sent: the namespace of this client has ended");
    Ok(())
}

#[rstest]
#[tokio::test]
async fn another_user_has_only_the_rights_granted(#[future(awt)] ns: Namespace) -> Result {
    let maps = Api::<ConfigMap>::default_namespaced(ns.client_as("someone", &["editors"]));
    let refused = maps.create(&Default::default(), &map("a")).await.unwrap_err();
    assert!(matches!(refused, kube::Error::Api(status) if status.code == 403));
    let metadata = json!({"name": "edit"});
    let role =
        json!({"metadata": metadata, "rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]});
    let binding = json!({"metadata": metadata, "subjects": [{"kind": "Group", "name": "editors"}],
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "edit"}});
    ns.api::<Role>().create(&Default::default(), &typed(role)).await?;
    ns.api::<RoleBinding>().create(&Default::default(), &typed(binding)).await?;
    maps.create(&Default::default(), &map("a")).await?;

    let nobody = Api::<ConfigMap>::default_namespaced(ns.client_as("", &[]));
    assert!(nobody.get("a").await.is_err());
    assert_snapshot!(headline(&shown(ns.finish().await.unwrap_err())), @r#""" cannot be a user's or a group's name"#);
    Ok(())
}

#[rstest]
#[tokio::test]
async fn a_write_outside_needs_an_exclusive_namespace_and_is_undone(env: &Environment) -> Result {
    let (ns, role) = (env.namespace().await?, typed::<ClusterRole>(json!({"metadata": {"name": "outside"}})));
    let roles = Api::<ClusterRole>::all(ns.client());
    assert!(roles.create(&Default::default(), &role).await.is_err());
    assert!(env.exclusive_namespace().await.is_err());
    assert_snapshot!(headline(&shown(ns.finish().await.unwrap_err())),
        @"`create clusterroles/outside` is outside the test's namespaces, so the test needs `exclusive_namespace`");
    assert_eq!(roles.get_opt("outside").await?, None);

    let ns = env.exclusive_namespace().await?;
    Api::all(ns.client()).create(&Default::default(), &role).await?;
    ns.wait_for("outside", |_: &ClusterRole| true).await?;
    let all = Api::<ConfigMap>::namespaced(ns.client(), "default");
    assert!(all.delete_collection(&Default::default(), &Default::default()).await.is_err());
    assert_snapshot!(headline(&shown(ns.finish().await.unwrap_err())),
        @"`deletecollection configmaps` is outside the test's namespaces, where it could not be undone; delete the objects by name");
    assert_eq!(roles.get_opt("outside").await?, None);
    Ok(())
}

#[rstest]
#[case("small", 1)]
#[case("large", 100)]
#[tokio::test]
async fn snapshots_are_normalised(#[future(awt)] ns: Namespace, #[case] name: &str, #[case] size: u32) -> Result {
    create(&ns, "hesitates", size).await?;
    let metadata = [json!({"generateName": "by-server-"}), json!({"name": format!("by-test-{}", std::process::id())})];
    for metadata in metadata {
        ns.api::<ConfigMap>().create(&Default::default(), &typed(json!({"metadata": metadata}))).await?;
    }
    ns.snapshot(name, &["gadget/demo", "configmaps"]).drop("spec.habit").generated(r"\d+").await
}

#[rstest]
#[tokio::test]
async fn a_snapshot_of_nothing_real_fails(#[future(awt)] ns: Namespace) {
    let error = async |snapshot: towtank::Snapshot<'_>| shown(snapshot.await.unwrap_err());
    assert_snapshot!(error(ns.snapshot("a", &[])).await, @"tests/rust_api.rs:N: `of` is empty");
    assert_snapshot!(error(ns.snapshot("../a", &["gadgets"])).await, @"tests/rust_api.rs:N: `../a` cannot name a snapshot");
    assert_snapshot!(headline(&error(ns.snapshot("a", &["gadgtes"])).await),
        @"the cluster has no kind `gadgtes`; did you mean `Gadget`?");
    assert!(error(ns.snapshot("a", &["gadgets"]).keep("spec.sise")).await.contains("did you mean `size`?"));
}

#[rstest]
#[tokio::test]
async fn scenarios_run_from_rust(env: &Environment, #[values("sizes", "interrupted")] name: &str) -> Result {
    env.run_scenario(format!("tests/rust_api/scenarios/{name}.yaml")).await
}

#[rstest]
#[tokio::test]
async fn a_failing_case_fails_the_call(env: &Environment) {
    let suite = TempSuite::empty();
    let apply =
        r#"{apiVersion: gadgets.test/v1, kind: Gadget, metadata: {name: a}, spec: {habit: a, size: "${{ case.n }}"}}"#;
    suite.scenario("sizes", &format!("cases: {{a: {{n: 1}}, b: {{n: 101}}, c: {{n: 2}}}}\nsteps: [apply: {apply}]"));
    let error = shown(env.run_scenario(suite.path().join("scenarios/sizes.yaml")).await.unwrap_err());
    assert!(error.starts_with("FAILED sizes::b\n") && error.contains("the size is too large"), "{error}");
    assert_eq!(error.matches("FAILED").count(), 1);
}
