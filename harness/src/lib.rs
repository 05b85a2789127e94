//! Integration tests for Kubernetes operators against a real control plane.
//!
//! towtank starts etcd, kube-apiserver and kube-controller-manager, installs your CRDs and webhooks, and runs your
//! controller behind a proxy. The proxy knows when the controller has seen a change and finished with it, so a test
//! needs no sleeps and can assert that something did *not* happen.
//!
//! This page is about tests in Rust. For tests in YAML, see [`suite!`] and the `towtank` command.
//!
//! # Set-up
//!
//! Add `towtank` to `[dev-dependencies]`. Your crate must use the same major version of `kube`, and turn on one
//! version feature of `k8s-openapi`, as every kube-rs program does. On linux-x86_64 the first run downloads the control
//! plane; elsewhere it runs k3s in Docker.
//!
//! # A first test
//!
//! ```no_run
//! # use kube::{Client, CustomResource};
//! use k8s_openapi::api::core::v1::ConfigMap;
//! use towtank::Environment;
//!
//! #[derive(CustomResource, Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
//! #[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
//! struct WidgetSpec {
//!     size: u32,
//! }
//!
//! /// Your operator's `main`, without the making of its client.
//! async fn run(client: Client) {
//!     // Controller::new(Api::<Widget>::all(client), ...).run(...).for_each(...).await
//! }
//!
//! # /*
//! #[tokio::test]
//! # */
//! async fn a_widget_gets_a_config_map() -> towtank::Result {
//!     let env = Environment::builder().crd::<Widget>().controller(run).start()?;
//!     let ns = env.namespace().await?;
//!
//!     ns.api().create(&Default::default(), &Widget::new("demo", WidgetSpec { size: 3 })).await?;
//!     let map = ns.wait_for("demo", |map: &ConfigMap| map.data.is_some()).await?;
//!     assert_eq!(map.metadata.owner_references.unwrap()[0].kind, "Widget");
//!
//!     // The garbage collector is real, and settling waits for it too.
//!     ns.api::<Widget>().delete("demo", &Default::default()).await?;
//!     ns.settle().await?;
//!     assert!(ns.api::<ConfigMap>().get_opt("demo").await?.is_none());
//!     Ok(())
//! }
//! # fn main() {}
//! ```
//!
//! A check that fails says what it last saw and lists the controller's requests. A test also fails, whether or not it
//! asks, if the controller panics, loops, is refused by RBAC, or never removes its finalizer: see [`Namespace`].
//!
//! The controller can also be a [program](Builder::command) in any language, or that of a
//! [target file](Builder::target).
//!
//! # One cluster for many tests
//!
//! A cluster takes seconds to start and a namespace takes milliseconds, so share the [`Environment`]. It runs on
//! threads of its own, and outlives each test's runtime. Keep it in a `static LazyLock`, or in an rstest fixture:
//!
//! ```no_run
//! # #[derive(kube::CustomResource, Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
//! # #[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
//! # struct WidgetSpec { size: u32 }
//! # async fn run(_: kube::Client) {}
//! use rstest::{fixture, rstest};
//! use towtank::{Environment, Namespace};
//!
//! #[fixture]
//! #[once]
//! fn env() -> Environment {
//!     Environment::builder()
//!         .crd::<Widget>()
//!         .install("config/rbac.yaml")
//!         .service_account("system", "operator")
//!         .controller(run)
//!         .start()
//!         .unwrap()
//! }
//!
//! #[fixture]
//! async fn ns(env: &Environment) -> Namespace {
//!     env.namespace().await.unwrap()
//! }
//!
//! # /* A test function is left out of this build, so its body gets a plain signature.
//! #[rstest]
//! #[case("small", 1)]
//! #[case("large", 50)]
//! #[tokio::test]
//! async fn sizes(#[future(awt)] ns: Namespace, #[case] name: &str, #[case] size: u32) -> towtank::Result {
//! # */ async fn sizes(ns: Namespace, name: &str, size: u32) -> towtank::Result {
//!     ns.api().create(&Default::default(), &Widget::new("demo", WidgetSpec { size })).await?;
//!     ns.snapshot(name, &["widgets", "configmaps"]).drop("metadata.annotations").await
//! }
//! # fn main() {}
//! ```
//!
//! Run it once with `TOWTANK_UPDATE=1` to record the [snapshots](Snapshot), and read them before you commit them.
//!
//! A test that writes cluster-scoped objects takes an [exclusive namespace](Environment::exclusive_namespace).
//!
//! # Admission and other users
//!
//! Install the webhook configuration that you ship, and give a handler for each of its paths. towtank makes the
//! certificates and the server.
//!
//! ```no_run
//! # #[derive(kube::CustomResource, Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
//! # #[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
//! # struct WidgetSpec { size: u32 }
//! use kube::core::admission::{AdmissionRequest, AdmissionResponse};
//! use kube::{Api, Client};
//! use towtank::Environment;
//!
//! async fn validate(request: AdmissionRequest<Widget>, _: Client) -> AdmissionResponse {
//!     let response = AdmissionResponse::from(&request);
//!     match request.user_info.username.as_deref() {
//!         Some("intern") => response.deny("ask first"),
//!         _ => response,
//!     }
//! }
//!
//! # async fn test() -> towtank::Result {
//! let env = Environment::builder().install("config").admission("/validate", validate).start()?;
//! let ns = env.namespace().await?;
//!
//! let widgets = Api::default_namespaced(ns.client_as("intern", &["system:masters"]));
//! let refusal = widgets.create(&Default::default(), &Widget::new("demo", WidgetSpec { size: 1 })).await;
//! assert!(refusal.unwrap_err().to_string().contains("ask first"));
//! # Ok(()) }
//! # fn main() {}
//! ```
//!
//! # Scenarios
//!
//! A YAML scenario can stop, restart and crash the controller, and fail its requests. It can do so to an in-process
//! one too:
//!
//! ```no_run
//! # async fn test(env: &towtank::Environment) -> towtank::Result {
//! env.run_scenario("tests/scenarios/crash-after-create.yaml").await
//! # }
//! ```
//!
//! # Features
//!
//! | Feature | Gives | Without it |
//! |---|---|---|
//! | `download` (default) | The local control plane, fetched on first use | Name a folder of the binaries in `KUBEBUILDER_ASSETS` |
//! | `k3s` (default) | k3s in a container | Only the `local` and `existing` backends |

#![cfg_attr(test, allow(clippy::disallowed_methods, reason = "a test acts for no other process"))]

mod api;
mod baseline;
mod caller;
mod chainsaw;
mod cluster;
#[doc(hidden)]
pub mod commands;
mod conform;
mod controller;
mod digest;
mod environment;
mod explore;
mod facade;
mod import;
mod init;
mod install;
mod invent;
mod ledger;
mod lint;
mod logging;
mod matcher;
mod openapi;
mod probe;
mod report;
mod repro;
mod run;
mod scenario;
mod services;
mod settle;
mod snapshot;
mod suite;
mod tap;
mod target;
mod workloads;
mod yaml;

pub use facade::{Builder, Environment, Error, Namespace, Result, Snapshot};
pub use suite::Suite;
pub use target::Backend;
