//! A small controller for testing the harness. Each Widget's `spec.behaviour` picks a habit or a bug.
//!
//! It has one queue and one worker, and is set up by variables: `THINK_MS` (the pause before each
//! request), `WEBHOOK_PORT`, `CERT_DIR`, `WEBHOOK_DELAY_MS`, `FAIL` (a message to exit with), `CONFIG` (a
//! ConfigMap to read before it watches), and `NAME_KUBECONFIG_IN` (a file, for `specimen send`).

mod admission;
mod backend;
mod behaviours;
mod cached;
mod caller;
mod cluster;
mod conversion;
mod extension;
mod habits;
mod outside;
mod send;

use std::time::Duration;

use futures::StreamExt;
use kube::ResourceExt;
use kube::runtime::watcher::{self, Event};
use tokio::sync::mpsc;

use cluster::Cluster;

type Result<T = (), E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

enum Work {
    Reconcile { namespace: String, name: String },
    Deleted(Box<kube::api::DynamicObject>),
}

fn milliseconds(variable: &str) -> Duration {
    Duration::from_millis(std::env::var(variable).ok().and_then(|text| text.parse().ok()).unwrap_or(0))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    if let [_, _, file, request] = &Vec::from_iter(std::env::args())[..] {
        return send::send(file, request).await;
    }
    if let [_, mode] = &Vec::from_iter(std::env::args())[..] {
        return match mode.as_str() {
            "calls" => caller::run().await,
            "cached" => cached::run().await,
            _ => habits::run(mode).await,
        };
    }
    if let Ok(file) = std::env::var("NAME_KUBECONFIG_IN") {
        std::fs::write(file, std::env::var("KUBECONFIG")?)?;
    }
    if let Some(message) = std::env::var("FAIL").ok().filter(|message| !message.is_empty()) {
        return Err(message.into());
    }
    if let (Ok(port), Ok(certificates)) = (std::env::var("WEBHOOK_PORT"), std::env::var("CERT_DIR")) {
        tokio::spawn(admission::serve(port.parse()?, certificates.into(), milliseconds("WEBHOOK_DELAY_MS")));
    }
    let cluster = Cluster::connect(milliseconds("THINK_MS")).await?;
    if let Ok(name) = std::env::var("CONFIG") {
        cluster.within("default").get("ConfigMap", &name).await?;
    }
    let (queue, mut work) = mpsc::unbounded_channel();
    tokio::spawn(watch(cluster.clone(), queue.clone()));
    while let Some(item) = work.recv().await {
        let outcome = match &item {
            Work::Reconcile { namespace, name } => behaviours::reconcile(&cluster.within(namespace), name).await,
            Work::Deleted(widget) => {
                behaviours::deleted(&cluster.within(&widget.namespace().unwrap_or_default()), widget).await
            }
        };
        if let Err(error) = outcome {
            eprintln!("will retry: {error}");
            let queue = queue.clone();
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_millis(300)).await;
                queue.send(item)
            });
        }
    }
    Ok(())
}

async fn watch(cluster: Cluster, queue: mpsc::UnboundedSender<Work>) -> Result {
    let mut events = watcher::watcher(cluster.all_widgets(), watcher::Config::default()).boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Apply(widget) | Event::InitApply(widget)) => {
                queue.send(Work::Reconcile {
                    namespace: widget.namespace().unwrap_or_default(),
                    name: widget.name_any(),
                })?;
            }
            Ok(Event::Delete(widget)) => queue.send(Work::Deleted(widget.into()))?,
            Ok(_) => {}
            Err(error) => {
                eprintln!("watch: {error}");
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
    }
    Ok(())
}
