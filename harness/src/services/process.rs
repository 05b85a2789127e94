//! Starts one real service, and waits until it is ready.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::process::ExitStatus;
use std::sync::Arc;
use std::{fs, io};

use tokio::net::TcpStream;

use crate::api::{poll, until};
use crate::cluster::Process;
use crate::controller::{await_healthy, command, with_log, write_files};
use crate::target::{Launch, LaunchValues, ProcessSpec};

const LOG_LINES: usize = 30;
const LOG_LINES_SEARCHED: usize = 10_000;

type Source = Arc<dyn std::error::Error + Send + Sync>;

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum ServiceError {
    #[error("the service {name} could not be started: {source}")]
    Launch { name: String, source: Source },
    #[error("the service {name} exited by itself ({status}){}", with_log(.log))]
    Exited { name: String, status: ExitStatus, log: String },
    #[error("the service {name} did not become ready: {why}{}", with_log(.log))]
    NotReady { name: String, why: Box<NotReady>, log: String },
}

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum NotReady {
    #[error(transparent)]
    Http(#[from] crate::controller::NotReady),
    #[error("it never logged {0}")]
    Log(String),
    #[error("nothing listens on 127.0.0.1 at its `ports.{0}`")]
    Port(String),
}

impl ServiceError {
    pub(super) fn exited(name: &str, process: &Process, status: ExitStatus) -> Self {
        Self::Exited { name: name.to_owned(), status, log: process.log_tail(LOG_LINES) }
    }

    pub(crate) fn log_mut(&mut self) -> Option<&mut String> {
        if let Self::Exited { log, .. } | Self::NotReady { log, .. } = self { Some(log) } else { None }
    }
}

pub(super) async fn start(
    name: &str,
    spec: &ProcessSpec,
    values: &LaunchValues,
    ca_pem: &str,
) -> Result<Process, ServiceError> {
    let failed = |source: Source| ServiceError::Launch { name: name.to_owned(), source };
    let launch = spec.template.render(values).map_err(|error| failed(Arc::new(error)))?;
    let process = spawn(name, spec, &launch, values).map_err(|error| failed(Arc::new(error)))?;
    tokio::select! {
        status = process.exited() => return Err(ServiceError::exited(name, &process, status)),
        ready = await_ready(&process, spec, &launch, values, ca_pem) => {
            ready.map_err(|why| ServiceError::NotReady { name: name.to_owned(), why: why.into(), log: process.log_tail(LOG_LINES) })?;
        }
    }
    Ok(process)
}

fn spawn(name: &str, spec: &ProcessSpec, launch: &Launch, values: &LaunchValues) -> io::Result<Process> {
    let folder = &values.work_dir;
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    write_files(launch, folder).map_err(|(_, error)| error)?;
    let (program, arguments) = launch.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = command(program, &spec.dir);
    // The user's own would lead it to another cluster.
    command.args(arguments).env("TMPDIR", folder).env("KUBECONFIG", folder.join("no-kubeconfig")).envs(&launch.env);
    let process = Process::spawn(name, command, &folder.with_extension("log"));
    process.map_err(|error| io::Error::new(error.kind(), format!("{program}: {error}")))
}

async fn await_ready(
    process: &Process,
    spec: &ProcessSpec,
    launch: &Launch,
    values: &LaunchValues,
    ca_pem: &str,
) -> Result<(), NotReady> {
    let limit = spec.ready_timeout;
    if let Some(url) = &launch.ready_http {
        await_healthy(url, ca_pem, limit).await?;
    }
    if let Some(line) = &spec.ready_log {
        let has_logged =
            until(limit, || process.log_tail(LOG_LINES_SEARCHED).lines().any(|one| line.matches(one))).await;
        return if has_logged { Ok(()) } else { Err(NotReady::Log(line.to_string())) };
    }
    for (name, port) in values.ports.iter().filter(|_| launch.ready_http.is_none()) {
        let connect = || async { Ok::<_, Infallible>(TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).await.ok()) };
        let Ok(connection) = poll(limit, connect).await;
        connection.ok_or_else(|| NotReady::Port(name.clone()))?;
    }
    Ok(())
}
