//! Lets the controller manager start before the API server calls itself healthy.
//!
//! The controller manager does nothing until `/healthz` passes, asks once a second, and exits after ten. That check
//! waits for default roles which an administrator has no use for. So this proxy answers it, and from then on passes
//! connections to the API server untouched.

use std::{io, net::Ipv4Addr};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::{AbortHandle, JoinSet},
};
use tokio_rustls::TlsAcceptor;

use crate::cluster::{ClusterError, KeyPair, forward_to_port, next_connection};

/// Closes on drop.
pub(super) struct HealthProxy {
    port: u16,
    task: AbortHandle,
}

impl HealthProxy {
    pub(super) async fn open(api_server_port: u16, serving: &KeyPair) -> Result<Self, ClusterError> {
        let tls = TlsAcceptor::from(serving.server_config()?);
        let failed = || ClusterError::io("listen on 127.0.0.1");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed())?;
        let port = listener.local_addr().map_err(failed())?.port();
        Ok(Self { port, task: tokio::spawn(serve(listener, tls, api_server_port)).abort_handle() })
    }

    pub(super) fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for HealthProxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, api_server_port: u16) {
    let answered = watch::Sender::new(false);
    let mut connections = JoinSet::new();
    loop {
        let stream = next_connection(&listener).await;
        while connections.try_join_next().is_some() {}
        if *answered.borrow() {
            connections.spawn(forward_to_port(stream, api_server_port));
        } else {
            connections.spawn(answer(stream, tls.clone(), answered.clone()));
        }
    }
}

async fn answer(stream: TcpStream, tls: TlsAcceptor, answered: watch::Sender<bool>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut lines = BufReader::new(tls.accept(stream).await?).lines();
    let is_health_check = lines.next_line().await?.is_some_and(|line| line.starts_with("GET /healthz"));
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let status = if is_health_check {
        answered.send_replace(true);
        "200 OK"
    } else {
        "503 Service Unavailable\r\nRetry-After: 1"
    };
    let mut stream = lines.into_inner();
    stream.write_all(format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n").as_bytes()).await?;
    stream.shutdown().await
}
