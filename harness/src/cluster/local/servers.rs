//! How each server is started, and known to be up.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use super::{
    etcd_address::EtcdAddress,
    package::{API_SERVER, CONTROLLER_MANAGER, ETCD},
};
use crate::{
    cluster::{
        Authority, ClusterError, KeyPair, Process, components, error::Cause, free_port, kubeconfig, random_token,
        readiness, write_kubeconfig, write_private,
    },
    target::ClusterSpec,
};

const PORT_ATTEMPTS: usize = 5;
/// How Unix and Windows say it.
const PORT_TAKEN: [&str; 2] = ["address already in use", "Only one usage of each socket address"];

/// What must answer before the API server is of use. `/readyz` takes over a second longer, for the default roles
/// and priority classes, which an administrator does not need.
const READINESS_PATHS: [&str; 5] = [
    "/readyz/poststarthook/crd-informer-synced",
    "/readyz/poststarthook/start-apiextensions-controllers",
    "/readyz/autoregister-completion",
    "/api/v1/namespaces/kube-system",
    "/api/v1/namespaces/default",
];

/// The control plane's keys and its administrator's token.
pub(super) struct Credentials {
    pub(super) serving: KeyPair,
    ca_pem: String,
    token: String,
}

impl Credentials {
    /// Issues them, and writes the files that the servers' flags name.
    pub(super) fn issue(dir: &Path) -> Result<Self, ClusterError> {
        let authority = Authority::new()?;
        let serving = authority.server(&["127.0.0.1", "localhost"])?;
        // The API server reads no public key out of a PKCS#8 file, but does out of a certificate.
        let accounts = authority.server(&[])?;
        let token = random_token();
        // With this the API server proves itself to an extension server.
        let proxy_authority = Authority::new()?;
        let proxy = proxy_authority.client("front-proxy")?;
        let files = [
            ("proxy-ca.crt", proxy_authority.ca_pem()),
            ("proxy.crt", &proxy.cert_pem),
            ("proxy.key", &proxy.key_pem),
            ("ca.crt", authority.ca_pem()),
            ("serving.crt", &serving.cert_pem),
            ("serving.key", &serving.key_pem),
            ("accounts.key", &accounts.key_pem),
            ("accounts.crt", &accounts.cert_pem),
            ("tokens.csv", &format!("{token},towtank-admin,towtank-admin,system:masters\n")),
        ];
        for (name, text) in files {
            let path = dir.join(name);
            write_private(&path, text).map_err(ClusterError::io(format!("write {}", path.display())))?;
        }
        Ok(Self { serving, ca_pem: authority.ca_pem().to_owned(), token })
    }

    fn write_kubeconfig(&self, path: &Path, port: u16) -> Result<(), ClusterError> {
        write_kubeconfig(path, &format!("https://127.0.0.1:{port}"), &self.ca_pem, &self.token, None)
            .map_err(ClusterError::io(format!("write {}", path.display())))
    }
}

pub(super) fn spawn_etcd(program: &Path, address: EtcdAddress, dir: &Path) -> Result<Process, ClusterError> {
    let mut command = server(program, dir);
    command.args([
        &format!("--listen-client-urls={}", address.client_url()),
        &format!("--advertise-client-urls={}", address.client_url()),
        &format!("--listen-peer-urls={}", address.peer_url()),
        "--data-dir=etcd",
        "--unsafe-no-fsync",
        "--enable-grpc-gateway=false",
        // A lone member elects itself after one timeout, while the API server is still loading. Each beat costs CPU.
        "--heartbeat-interval=20",
        "--election-timeout=100",
    ]);
    // Its work is serial, and more threads only hand it to each other.
    command.env("GOMAXPROCS", "1");
    spawn(ETCD, command, dir)
}

#[derive(Debug, thiserror::Error)]
#[error("it does not listen")]
struct NoSocket;

/// An API server that finds no socket backs off for a second.
pub(super) async fn wait_for_etcd(etcd: &Process, address: EtcdAddress, dir: &Path) -> Result<(), ClusterError> {
    let listening = || std::future::ready(address.is_open(dir).then_some(()).ok_or(NoSocket));
    wait(etcd, Duration::from_millis(2), listening).await
}

/// How the API server uses etcd.
#[derive(Clone, Copy)]
pub(super) struct Storage {
    pub(super) address: EtcdAddress,
    pub(super) watch_cache: bool,
}

pub(super) struct ApiServer {
    pub(super) process: Process,
    pub(super) port: u16,
    pub(super) kubeconfig: PathBuf,
    pub(super) config: kube::Config,
    pub(super) version: String,
}

impl ApiServer {
    /// Starts it, on another port if something takes ours first.
    pub(super) async fn start(
        program: &Path,
        storage: Storage,
        spec: &ClusterSpec,
        dir: &Path,
        credentials: &Credentials,
    ) -> Result<Self, ClusterError> {
        for _ in 1..PORT_ATTEMPTS {
            match Self::start_once(program, storage, spec, dir, credentials).await {
                Err(ClusterError::Exited { log, .. }) if PORT_TAKEN.iter().any(|words| log.contains(words)) => {}
                outcome => return outcome,
            }
        }
        Self::start_once(program, storage, spec, dir, credentials).await
    }

    async fn start_once(
        program: &Path,
        storage: Storage,
        spec: &ClusterSpec,
        dir: &Path,
        credentials: &Credentials,
    ) -> Result<Self, ClusterError> {
        let port = free_port().map_err(ClusterError::io("find a port for the API server"))?;
        let process = spawn(API_SERVER, api_server_command(program, storage, spec, dir, port), dir)?;
        let kubeconfig = dir.join("admin.kubeconfig");
        credentials.write_kubeconfig(&kubeconfig, port)?;
        let config = kubeconfig::load_config(&kubeconfig).await?;
        // The client trusts only this run's authority, so no other server on the port can pass for ours.
        let client = kubeconfig::client(&config)?;
        let poll = Duration::from_millis(10);
        for path in READINESS_PATHS {
            wait(&process, poll, || kubeconfig::get(&client, path)).await?;
        }
        let version = wait(&process, poll, || client.apiserver_version()).await?.git_version;
        Ok(Self { process, port, kubeconfig, config, version })
    }
}

fn api_server_command(program: &Path, storage: Storage, spec: &ClusterSpec, dir: &Path, port: u16) -> Command {
    let mut command = server(program, dir);
    command.args([
        &format!("--etcd-servers={}", storage.address.client_url()),
        &format!("--secure-port={port}"),
        &format!("--service-cluster-ip-range={}", components::SERVICE_RANGE),
        "--bind-address=127.0.0.1",
        // Without these two it needs a default route.
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=serving.crt",
        "--tls-private-key-file=serving.key",
        "--token-auth-file=tokens.csv",
        "--anonymous-auth=false",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
        "--service-account-key-file=accounts.crt",
        "--service-account-signing-key-file=accounts.key",
        "--allow-privileged=true",
        "--client-ca-file=ca.crt",
        "--proxy-client-cert-file=proxy.crt",
        "--proxy-client-key-file=proxy.key",
        "--requestheader-client-ca-file=proxy-ca.crt",
        "--requestheader-allowed-names=front-proxy",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        &format!("--watch-cache={}", storage.watch_cache),
        "--etcd-count-metric-poll-period=0",
        "--etcd-db-metric-poll-interval=0",
        "--profiling=false",
    ]);
    command.args(components::api_server(spec));
    command
}

pub(super) fn spawn_controller_manager(
    program: &Path,
    flags: &[String],
    dir: &Path,
    credentials: &Credentials,
    port: u16,
) -> Result<Process, ClusterError> {
    credentials.write_kubeconfig(&dir.join("manager.kubeconfig"), port)?;
    let mut command = server(program, dir);
    command.args(flags).args([
        "--kubeconfig=manager.kubeconfig",
        "--leader-elect=false",
        "--secure-port=0",
        "--service-account-private-key-file=accounts.key",
        "--root-ca-file=ca.crt",
    ]);
    spawn(CONTROLLER_MANAGER, command, dir)
}

/// The user's `ETCD_*` and proxy variables are not meant for these servers.
pub(super) fn server(program: &Path, dir: &Path) -> Command {
    let mut command = Command::new(program);
    // Windows has no networking without `SystemRoot`.
    let kept = ["PATH", "SystemRoot"].into_iter().filter_map(|name| Some((name, crate::caller::variable(name)?)));
    command.current_dir(dir).env_clear().envs(kept);
    // Collecting garbage less often trades about 100 MB for a faster start.
    command.env("GOGC", "400");
    command
}

fn spawn(name: &str, command: Command, dir: &Path) -> Result<Process, ClusterError> {
    let failed = ClusterError::io(format!("run {}", command.get_program().display()));
    Process::spawn(name, command, &dir.join(format!("{name}.log"))).map_err(failed)
}

/// Repeats `probe` until it succeeds or the server exits.
async fn wait<T, E: Into<Cause>, F: Future<Output = Result<T, E>>>(
    process: &Process,
    every: Duration,
    probe: impl Fn() -> F,
) -> Result<T, ClusterError> {
    tokio::select! {
        biased;
        status = process.exited() => Err(process.death(status)),
        answer = readiness::poll(every, probe) => answer.map_err(|last| process.not_ready(last)),
    }
}
