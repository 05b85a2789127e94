//! k3s in a container, through testcontainers.

mod container;
mod leftovers;
mod request;
mod route;
mod supervisor;
mod tag;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{self, BoxFuture},
};
use k8s_openapi::api::core::v1::Node;
use kube::{Api, api::ListParams};

use self::supervisor::Supervisor;
pub(super) use self::tag::tag;
use super::{
    Cluster, ClusterError, Started,
    kubeconfig::{self, GetError},
    readiness,
};
use crate::target::{Backend, ClusterSpec};

const POLL: Duration = Duration::from_millis(50);

struct K3s {
    supervisor: Supervisor,
    config: kube::Config,
    kubeconfig: PathBuf,
}

pub(super) async fn start(spec: &ClusterSpec, dir: &Path) -> Result<Started, ClusterError> {
    let path = dir.join("admin.kubeconfig");
    let (supervisor, callback) = Supervisor::start(spec, &path, &dir.join("k3s.log")).await?;
    let config = kubeconfig::load_config(&path).await?;
    let client = kubeconfig::client(&config)?;
    tokio::select! {
        biased;
        death = supervisor.died() => return Err(death),
        ready = readiness::poll(POLL, || is_ready(&client, spec.agent)) => ready.map_err(|last| supervisor.not_ready(last))?,
    }
    Ok(Started { cluster: Box::new(K3s { supervisor, config, kubeconfig: path }), callback })
}

#[derive(Debug, thiserror::Error)]
enum ProbeError {
    #[error(transparent)]
    Get(#[from] GetError),
    #[error("{0}")]
    Nodes(#[source] Box<kube::Error>),
    #[error("no Node is Ready")]
    NoReadyNode,
}

/// Asks the API: the log line that other tools wait for is never printed without an agent.
async fn is_ready(client: &kube::Client, agent: bool) -> Result<(), ProbeError> {
    kubeconfig::get(client, "/readyz").await?;
    // Made by the controller manager, which k3s starts last.
    kubeconfig::get(client, "/api/v1/namespaces/default/serviceaccounts/default").await?;
    if !agent {
        return Ok(());
    }
    let nodes = Api::<Node>::all(client.clone())
        .list(&ListParams::default())
        .await
        .map_err(|error| ProbeError::Nodes(error.into()))?;
    let mut conditions = nodes.into_iter().filter_map(|node| node.status?.conditions).flatten();
    let ready = conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True");
    ready.then_some(()).ok_or(ProbeError::NoReadyNode)
}

impl Cluster for K3s {
    fn config(&self) -> kube::Config {
        self.config.clone()
    }

    fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    fn backend(&self) -> Backend {
        Backend::K3s
    }

    /// k3s cannot restart its controller manager alone, which finds new kinds within 30 seconds.
    fn kinds_changed(&self) -> BoxFuture<'_, Result<(), ClusterError>> {
        future::ok(()).boxed()
    }

    fn died(&self) -> BoxFuture<'_, ClusterError> {
        self.supervisor.died().boxed()
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        self.supervisor.stop().boxed()
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use kube::api::PostParams;
    use serde_json::{from_value, json};
    use testcontainers::core::client::docker_client_instance;
    use tokio::net::TcpListener;

    use super::*;
    use crate::cluster::{WorkDir, install_crypto_provider};

    /// Also that the cluster can be dropped outside the runtime that started it.
    #[test]
    #[ignore = "needs Docker, and TOWTANK_K3S_IMAGE or the network"]
    fn the_api_server_calls_back_and_a_drop_removes_the_container() {
        install_crypto_provider();
        let dir = WorkDir::create().unwrap();
        let spec = ClusterSpec { image: std::env::var("TOWTANK_K3S_IMAGE").ok(), ..ClusterSpec::default() };
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let Started { cluster, callback } =
            runtime.block_on(start(&spec, dir.path())).unwrap_or_else(|e| panic!("{e}"));
        let port = cluster.config().cluster_url.port_u16();
        let published = || async {
            let containers = docker_client_instance().await.unwrap().list_containers(None).await.unwrap();
            let ports = containers.into_iter().flat_map(|container| container.ports.unwrap_or_default());
            ports.filter(|published| published.public_port == port).map(|published| published.ip).collect::<Vec<_>>()
        };

        runtime.block_on(async {
            assert_eq!(published().await, [Some("127.0.0.1".to_owned())]);
            let client = kubeconfig::client(&cluster.config()).unwrap();
            let url = format!("https://{}:{}", callback.host, callback.listener.local_addr().unwrap().port());
            let rule =
                json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]});
            let hooks = json!({"metadata": {"name": "back"}, "webhooks": [{
                "name": "back.example.com", "clientConfig": {"url": url}, "rules": [rule], "timeoutSeconds": 1,
                "sideEffects": "None", "admissionReviewVersions": ["v1"], "failurePolicy": "Ignore",
            }]});
            let dry_run = PostParams { dry_run: true, ..PostParams::default() };
            Api::<k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration>::all(client.clone())
                .create(&PostParams::default(), &from_value(hooks).unwrap())
                .await
                .unwrap();

            callback.listener.set_nonblocking(true).unwrap();
            let listener = TcpListener::from_std(callback.listener).unwrap();
            let maps = Api::<ConfigMap>::default_namespaced(client);
            let map = from_value(json!({"metadata": {"name": "call"}})).unwrap();
            let writes =
                readiness::poll(POLL, || async { Err::<(), _>(format!("{:?}", maps.create(&dry_run, &map).await)) });
            tokio::select! {
                called = listener.accept() => drop(called.unwrap()),
                last = writes => panic!("never called back: {last:?}"),
            }
        });
        drop(cluster);
        assert_eq!(runtime.block_on(published()), []);
    }
}
