//! Against the real servers, which the first run downloads.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Pod, Service},
};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, PostParams, WatchEvent, WatchParams},
};
use rstest::rstest;
use serde_json::{from_value, json};

use super::*;
use crate::cluster::{WorkDir, kubeconfig, readiness};

async fn started(spec: &ClusterSpec) -> (Box<dyn Cluster>, WorkDir) {
    let dir = WorkDir::create().unwrap();
    let started = crate::cluster::start(spec, dir.path(), Arc::new(drop)).await;
    (started.unwrap_or_else(|error| panic!("{error}")).cluster, dir)
}

#[rstest]
#[case("1.34")]
#[ignore = "downloads another version"]
#[case("1.33")]
#[ignore = "downloads another version"]
#[case("1.32")]
#[ignore = "downloads another version"]
#[case("1.31")]
#[tokio::test]
async fn streams_lists_and_collects_garbage_across_a_restart_of_the_manager(#[case] version: &str) {
    let feature_gates = [("WatchList".to_owned(), true)].into();
    let spec = ClusterSpec { version: Some(version.into()), feature_gates, ..ClusterSpec::default() };
    let (cluster, _dir) = started(&spec).await;
    let client = kubeconfig::client(&cluster.config()).unwrap();
    let maps = Api::<ConfigMap>::default_namespaced(client.clone());
    let post = PostParams::default();
    let service = from_value(json!({"metadata": {"name": "first"}, "spec": {"ports": [{"port": 80}]}})).unwrap();
    let services = Api::<Service>::default_namespaced(client);
    services.create(&post, &service).await.unwrap();
    let streaming = WatchParams::streaming_lists().fields("metadata.name=first");
    let first = services.watch(&streaming, "").await.unwrap().boxed().try_next().await.unwrap();
    assert!(matches!(first, Some(WatchEvent::Added(_))), "{first:?}");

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

#[tokio::test]
async fn etcd_can_listen_on_a_port_as_it_does_on_windows() {
    crate::cluster::install_crypto_provider();
    let (dir, address) = (WorkDir::create().unwrap(), EtcdAddress::Port(crate::cluster::free_port().unwrap()));
    assert!(!address.is_open(dir.path()));
    let started = start_with(address, &ClusterSpec::default(), dir.path(), Arc::new(drop)).await;
    let _cluster = started.unwrap_or_else(|error| panic!("{error}")).cluster;
    assert!(address.is_open(dir.path()) && !EtcdAddress::Socket.is_open(&dir.path().join("cluster")));
}

#[tokio::test]
async fn simulated_workloads_have_their_controllers_and_a_dead_manager_is_reported() {
    let (cluster, _dir) = started(&ClusterSpec { simulated_workloads: true, ..ClusterSpec::default() }).await;
    cluster.kinds_changed().await.unwrap();
    let client = kubeconfig::client(&cluster.config()).unwrap();
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
    let deployment = from_value(json!({"metadata": {"name": "web"}, "spec": spec})).unwrap();
    Api::<Deployment>::default_namespaced(client.clone()).create(&PostParams::default(), &deployment).await.unwrap();
    let pods = Api::<Pod>::default_namespaced(client);
    let pod = || async { pods.list(&ListParams::default()).await.unwrap().items.pop().ok_or("no Pod".to_owned()) };
    readiness::poll(Duration::from_millis(20), pod).await.unwrap();

    let (_, manager) = cluster.pids().pop().unwrap();
    let manager = rustix::process::Pid::from_raw(manager.cast_signed()).unwrap();
    rustix::process::kill_process(manager, rustix::process::Signal::KILL).unwrap();
    for _ in 0..2 {
        let death = cluster.died().await.to_string();
        assert!(
            death.starts_with("kube-controller-manager exited by itself (signal: 9 (SIGKILL)); its log"),
            "{death}"
        );
    }
}

/// No destructor runs, as for a fixture in a `static`, so it is the guards alone that clear up.
#[tokio::test]
async fn nothing_outlives_a_process_that_leaks_its_cluster_and_panics() {
    const ROLE: &str = "TOWTANK_TEST_LEAK_INTO";
    let pids_in = |dir: &Path| -> Vec<u32> {
        let text = std::fs::read_to_string(dir.join("pids")).unwrap_or_default();
        text.lines().map(|pid| pid.parse().unwrap()).collect()
    };
    if let Some(dir) = std::env::var_os(ROLE).map(PathBuf::from) {
        let cluster = crate::cluster::start(&ClusterSpec::default(), &dir, Arc::new(drop)).await.unwrap().cluster;
        cluster.kinds_changed().await.unwrap();
        let servers: String = cluster.pids().iter().map(|(_, pid)| format!("{pid}\n")).collect();
        std::fs::write(dir.join("pids"), servers).unwrap();
        let mut controller = std::process::Command::new("sh");
        let script = "(sleep 600 & echo $! >>pids); setsid sh -c 'echo $$ >>pids; exec sleep 600' & wait";
        controller.args(["-c", script]).current_dir(&dir);
        std::mem::forget((cluster, Process::spawn("controller", controller, &dir.join("log")).unwrap()));
        while pids_in(&dir).len() < 5 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        panic!("on purpose");
    }

    let dir = WorkDir::create().unwrap();
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again.arg("leaks_its_cluster_and_panics").env(ROLE, dir.path()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("on purpose"), "{output:?}");
    let pids = pids_in(dir.path());
    assert_eq!(pids.len(), 5);
    let deadline = std::time::Instant::now() + Duration::from_secs(3);
    while let Some(pid) = pids.iter().find(|&&pid| os::procfs::stat(pid).is_some_and(|stat| stat.state != 'Z')) {
        assert!(std::time::Instant::now() < deadline, "{pid} is left, of {pids:?}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
