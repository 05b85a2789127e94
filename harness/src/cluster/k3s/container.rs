//! The life of one k3s container.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use futures::StreamExt;
use kube::config::Kubeconfig;
use testcontainers::{
    ContainerAsync, GenericImage, TestcontainersError,
    bollard::{Docker, errors::Error as DockerError, query_parameters::LogsOptions},
    core::client::{ClientError, docker_client_instance},
    runners::AsyncRunner,
};

use super::{
    leftovers::Claim,
    request,
    route::{self, Route},
};
use crate::{
    cluster::{
        Callback, ClusterError,
        error::{TimedOut, with_causes},
        os, write_private,
    },
    target::ClusterSpec,
};

const KUBECONFIG: &str = "/etc/rancher/k3s/k3s.yaml";
const DAEMON_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Container {
    docker: Docker,
    image: String,
    claim: Claim,
    running: Option<Running>,
}

struct Running {
    container: ContainerAsync<GenericImage>,
    route: Route,
}

/// Why there is no kubeconfig yet.
#[derive(Debug, thiserror::Error)]
pub(super) enum ExportError {
    #[error("it has not started")]
    NotStarted,
    #[error("cannot read {KUBECONFIG}: {}", with_causes(.0.as_ref()))]
    Read(#[source] Box<TestcontainersError>),
    #[error("{}", with_causes(.0.as_ref()))]
    Address(#[source] Box<TestcontainersError>),
    #[error("{KUBECONFIG} lacks a certificate or a key")]
    Incomplete,
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
}

impl Container {
    /// Finds Docker, and sees to it that the container will be removed before there is one.
    pub(super) async fn prepare(image: &str) -> Result<Self, ClusterError> {
        #[expect(clippy::disallowed_methods, reason = "the Docker client reads the variable of this process")]
        let daemon = std::env::var("DOCKER_HOST").ok();
        route::check_daemon_is_here(daemon.as_deref())?;
        let docker = docker_client_instance().await.map_err(ClusterError::no_docker)?;
        let pinged = tokio::time::timeout(DAEMON_TIMEOUT, docker.ping()).await;
        pinged.map_err(|_| ClusterError::no_docker(TimedOut(DAEMON_TIMEOUT)))?.map_err(ClusterError::no_docker)?;
        let claim = Claim::take(&docker).await.map_err(ClusterError::io("start the container's guard"))?;
        Ok(Self { docker, image: image.to_owned(), claim, running: None })
    }

    /// Pulls the image if Docker does not have it, and starts it.
    pub(super) async fn start(&mut self, spec: &ClusterSpec) -> Result<Callback, ClusterError> {
        let (route, callback) = Route::choose(&self.docker).await?;
        let port = callback.listener.local_addr().map_err(ClusterError::io("read the webhook port"))?.port();
        let request = request::build(spec, &self.image, self.claim.name(), (route == Route::Tunnel).then_some(port));
        let container = request.start().await.map_err(|error| self.start_failure(error))?;
        self.running = Some(Running { container, route });
        if route == Route::Tunnel
            && let Some(sidecar) = route::tunnel_sidecar(&self.docker, self.claim.name()).await
        {
            self.claim.also(&sidecar);
        }
        Ok(callback)
    }

    fn start_failure(&self, error: TestcontainersError) -> ClusterError {
        match error {
            TestcontainersError::Client(ClientError::PullImage { descriptor, err }) => {
                ClusterError::Pull { image: descriptor, source: err.into() }
            }
            error => ClusterError::Container { image: self.image.clone(), source: error.into() },
        }
    }

    /// Copies k3s's kubeconfig out, if it has been written whole, with the address at which we reach the API.
    pub(super) async fn export_kubeconfig(&self, path: &Path) -> Result<(), ExportError> {
        let Running { container, route } = self.running.as_ref().ok_or(ExportError::NotStarted)?;
        let bytes = container.copy_file_from(KUBECONFIG, Vec::new()).await;
        let bytes = bytes.map_err(|error| ExportError::Read(error.into()))?;
        let server = route.api_address(container).await.map_err(|error| ExportError::Address(error.into()))?;
        let config =
            readdress(&String::from_utf8_lossy(&bytes), &format!("https://{server}")).ok_or(ExportError::Incomplete)?;
        write_private(path, config).map_err(|source| ExportError::Write { path: path.to_owned(), source })
    }

    /// Copies the container's output to `log` until it exits, and says how it did.
    pub(super) async fn follow(&self, log: &Path) -> String {
        let name = self.claim.name();
        let mut file = os::private_file().append(true).open(log);
        let options = LogsOptions { follow: true, stdout: true, stderr: true, ..LogsOptions::default() };
        let mut output = self.docker.logs(name, Some(options));
        // Asked at once, since there is no asking after somebody removes the container.
        let mut exit = self.docker.wait_container(name, None);
        let copy = async {
            while let Some(Ok(chunk)) = output.next().await {
                let _the_tail_says_so = file.as_mut().map(|file| file.write_all(chunk.as_ref()));
            }
        };
        let exited = async {
            loop {
                match exit.next().await {
                    Some(Ok(exit)) => return format!("exit status: {}", exit.status_code),
                    Some(Err(DockerError::DockerContainerWaitError { code, .. })) => {
                        return format!("exit status: {code}");
                    }
                    // Some daemons send no headers until the exit.
                    Some(Err(DockerError::RequestTimeoutError)) => exit = self.docker.wait_container(name, None),
                    Some(Err(error)) => return format!("Docker lost it: {}", with_causes(&error)),
                    None => return "Docker lost it".to_owned(),
                }
            }
        };
        tokio::join!(copy, exited).1
    }

    pub(super) async fn remove(self) {
        let removed = match self.running {
            Some(running) => {
                tokio::time::timeout(DAEMON_TIMEOUT, running.container.rm()).await.is_ok_and(|outcome| outcome.is_ok())
            }
            None => false,
        };
        if removed { self.claim.release() } else { self.claim.clear_up(&self.docker).await }
    }
}

/// k3s's kubeconfig with another server, if it has all three credentials.
fn readdress(text: &str, server: &str) -> Option<String> {
    let mut config = Kubeconfig::from_yaml(text).ok()?;
    let user = config.auth_infos.first()?.auth_info.as_ref()?;
    let cluster = config.clusters.first_mut()?.cluster.as_mut()?;
    // The key comes last in the file, and a part of it is still valid YAML.
    let whole = text.ends_with('\n') && user.client_key_data.is_some() && user.client_certificate_data.is_some();
    if !whole || cluster.certificate_authority_data.is_none() {
        return None;
    }
    cluster.server = Some(server.to_owned());
    // Always in k3s's certificate, whichever address we dial.
    cluster.tls_server_name = Some("localhost".to_owned());
    serde_yaml::to_string(&config).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WRITTEN: &str = "\
clusters:
- cluster:
    certificate-authority-data: Y2E=
    server: https://127.0.0.1:6443
  name: default
users:
- name: default
  user:
    client-certificate-data: Y2VydA==
    client-key-data: a2V5cw==
";

    #[test]
    fn takes_the_kubeconfig_only_when_it_is_whole() {
        let config = readdress(WRITTEN, "https://127.0.0.1:7").unwrap();
        assert!(config.contains("server: https://127.0.0.1:7\n"), "{config}");
        assert!(config.contains("tls-server-name: localhost") && config.contains("a2V5cw=="), "{config}");
        for end in 0..WRITTEN.len() {
            assert_eq!(readdress(&WRITTEN[..end], "https://127.0.0.1:7"), None, "cut at {end}");
        }
    }
}
