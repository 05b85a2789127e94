//! What the specimen does for a Widget, by its `spec.behaviour`.

use std::time::Duration;

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::Result;
use crate::cluster::Cluster;

const FINALIZER: &str = "specimen.test/hold";

fn child(widget: &Value, kind: &str) -> Value {
    let metadata = &widget["metadata"];
    let owner = json!({"apiVersion": "specimen.test/v1", "kind": "Widget", "name": metadata["name"],
        "uid": metadata["uid"], "controller": true, "blockOwnerDeletion": true});
    let field = if kind == "Secret" { "stringData" } else { "data" };
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": metadata["name"], "ownerReferences": [owner]},
        field: {"size": widget["spec"]["size"].to_string()}})
}

async fn keep(cluster: &Cluster, name: &str, wanted: Value) -> Result {
    let kind = wanted["kind"].as_str().unwrap_or_default().to_owned();
    match cluster.get(&kind, name).await? {
        None => cluster.create(wanted).await.map(drop),
        Some(live) if kind == "ConfigMap" && live["data"] != wanted["data"] => cluster.merge(&kind, name, wanted).await,
        Some(_) => Ok(()),
    }
}

async fn report(cluster: &Cluster, name: &str, widget: &Value, phase: &str) -> Result {
    let generation = &widget["metadata"]["generation"];
    if widget["status"]["phase"] == phase && widget["status"]["observedGeneration"] == *generation {
        return Ok(());
    }
    cluster.set_status(name, json!({"phase": phase, "observedGeneration": generation})).await
}

/// Does something after the Widget's `spec.delay`, off the queue, as a timer would.
fn later(widget: &Value, action: impl Future<Output = Result> + Send + 'static) {
    let delay = Duration::from_millis(widget["spec"]["delay"].as_u64().unwrap_or(0));
    tokio::spawn(async move {
        sleep(delay).await;
        action.await
    });
}

pub async fn reconcile(cluster: &Cluster, name: &str) -> Result {
    let Some(widget) = cluster.get("Widget", name).await? else { return Ok(()) };
    let behaviour = widget["spec"]["behaviour"].as_str().unwrap_or("plain");
    let (held, first) = (widget["metadata"]["finalizers"][0] == FINALIZER, widget["status"].is_null());
    if !widget["metadata"]["deletionTimestamp"].is_null() {
        if held && behaviour == "releases" {
            cluster.delete("ConfigMap", name).await?;
            cluster.merge("Widget", name, json!({"metadata": {"finalizers": null}})).await?;
        }
        return Ok(());
    }
    let mut map = child(&widget, "ConfigMap");
    let (timer, own_name) = (cluster.clone(), name.to_owned());
    match behaviour {
        "idle" => return Ok(()),
        "plain" | "breaks-webhook" => keep(cluster, name, map).await?,
        "makes-secret" => keep(cluster, name, child(&widget, "Secret")).await?,
        "holds" | "releases" | "forgets" => {
            if !held && behaviour != "forgets" {
                cluster.merge("Widget", name, json!({"metadata": {"finalizers": [FINALIZER]}})).await?;
            }
            map["metadata"]["ownerReferences"].take();
            keep(cluster, name, map).await?;
        }
        "passes-through" => {
            if first {
                report(cluster, name, &widget, "Ready").await?;
                sleep(Duration::from_millis(60)).await;
            }
            return report(cluster, name, &widget, "Failed").await;
        }
        "computes" if first => {
            let start = std::time::Instant::now();
            while start.elapsed() < Duration::from_millis(600) {}
            keep(cluster, name, map).await?;
        }
        "slow-webhook" if first => drop(cluster.label_within("1500ms", name).await),
        "blips" if first => later(&widget, async move {
            timer.create(map).await?;
            sleep(Duration::from_millis(20)).await;
            timer.delete("ConfigMap", &own_name).await
        }),
        "late" if first => later(&widget, async move { timer.set_status(&own_name, json!({"count": 1})).await }),
        "polls" if first => later(&widget, async move {
            while timer.get("Widget", &own_name).await?.is_some() {
                sleep(Duration::from_millis(30)).await;
            }
            Ok(())
        }),
        "is-refused" if first => later(&widget, async move {
            let is_gone = |error: &dyn std::fmt::Display| error.to_string().contains("not found");
            while timer.label_within("10s", &own_name).await.is_err_and(|error| !is_gone(&error)) {
                sleep(Duration::from_millis(20)).await;
            }
            Ok(())
        }),
        "meets-conflicts" if first => {
            let stale = json!({"metadata": {"resourceVersion": "1", "labels": {"seen": "yes"}}});
            for _ in 0..widget["spec"]["size"].as_u64().filter(|size| *size > 0).unwrap_or(u64::MAX) {
                cluster.merge("Widget", name, stale.clone()).await.err().ok_or("there was no conflict")?;
                sleep(Duration::from_millis(widget["spec"]["delay"].as_u64().unwrap_or(0))).await;
            }
        }
        "hot-loop" | "counts-up" | "counts-far" => {
            sleep(Duration::from_millis(widget["spec"]["delay"].as_u64().unwrap_or(0))).await;
            let count = widget["status"]["count"].as_u64().unwrap_or(0);
            let goal = widget["spec"]["size"].as_u64().unwrap_or(0) * if behaviour == "counts-far" { 50 } else { 1 };
            if behaviour == "hot-loop" || count < goal {
                return cluster.set_status(name, json!({"count": count + 1})).await;
            }
        }
        "gives-up" if keep(cluster, name, map.clone()).await.is_err() => return Ok(()),
        "dies-on-error" if keep(cluster, name, map.clone()).await.is_err() => std::process::exit(8),
        "duplicates" if widget["status"]["child"].is_null() => {
            map["metadata"]["generateName"] =
                format!("{}-", map["metadata"]["name"].take().as_str().unwrap_or_default()).into();
            let made = cluster.create(map).await?;
            cluster.set_status(name, json!({"child": made})).await?;
        }
        "exits" => {
            eprintln!("giving up on {name}");
            std::process::exit(7);
        }
        _ => {}
    }
    report(cluster, name, &widget, "Ready").await
}

/// `forgets` cleans up on an event, which it can miss. The others go wrong only once their Widget is gone.
pub async fn deleted(cluster: &Cluster, widget: &DynamicObject) -> Result {
    match widget.data["spec"]["behaviour"].as_str().unwrap_or_default() {
        "forgets" => cluster.delete("ConfigMap", &widget.name_any()).await,
        "leaves-tomb" => {
            sleep(Duration::from_millis(50)).await;
            let metadata = json!({"name": "tomb", "finalizers": [FINALIZER]});
            cluster.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await.map(drop)
        }
        "deletes-secret" => cluster.delete("Secret", &widget.name_any()).await.or(Ok(())),
        "exits-when-deleted" => {
            sleep(Duration::from_millis(50)).await;
            std::process::exit(7)
        }
        _ => Ok(()),
    }
}
