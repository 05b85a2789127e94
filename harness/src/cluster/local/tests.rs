//! Against the real servers, which the first run downloads.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Service};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, PostParams},
};
use serde_json::{from_value, json};

use super::*;
use crate::cluster::{WorkDir, kubeconfig};

async fn started(spec: &ClusterSpec) -> (Box<dyn Cluster>, WorkDir) {
    let dir = WorkDir::create().unwrap();
    let started = crate::cluster::start(spec, dir.path(), Arc::new(drop)).await;
    (started.unwrap_or_else(|error| panic!("{error}")).cluster, dir)
}

#[tokio::test]
async fn collects_garbage_before_and_after_a_restart_of_the_controller_manager() {
    let (cluster, _dir) = started(&ClusterSpec::default()).await;
    let client = kubeconfig::client(&cluster.config()).unwrap();
    let maps = Api::<ConfigMap>::default_namespaced(client.clone());
    let post = PostParams::default();
    let service = from_value(json!({"metadata": {"name": "first"}, "spec": {"ports": [{"port": 80}]}})).unwrap();
    Api::<Service>::default_namespaced(client).create(&post, &service).await.unwrap();

    let collects_twice = async {
        for _ in 0..2 {
            cluster.kinds_changed().await.unwrap();
            let owner = maps.create(&post, &from_value(json!({"metadata": {"name": "owner"}})).unwrap()).await.unwrap();
            let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner.uid()}]);
            let owned = from_value(json!({"metadata": {"name": "owned", "ownerReferences": owners}})).unwrap();
            maps.create(&post, &owned).await.unwrap();
            maps.delete("owner", &DeleteParams::background()).await.unwrap();
            while maps.get_opt("owned").await.unwrap().is_some() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
    };
    tokio::select! {
        death = cluster.died() => panic!("{death}"),
        collected = tokio::time::timeout(Duration::from_secs(60), collects_twice) => collected.unwrap(),
    }

    let pids = cluster.pids();
    assert_eq!(pids.len(), 3);
    cluster.stop().await;
    assert!(pids.iter().all(|&(_, pid)| os::procfs::stat(pid).is_none()));
    assert!(cluster.died().now_or_never().is_none(), "a stop is not a death");
}
