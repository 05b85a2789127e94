//! Passes the API server's connections to an extension server on unopened: that server checks the client's certificate.

use std::io;
use std::net::IpAddr;

use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::serve::Server;
use crate::cluster::{forward_to_port, next_connection};
use crate::ledger::TapWork;

/// Listens on a new port of `address`, and gives that port.
pub(super) fn open(address: IpAddr, server_port: u16, work: TapWork) -> io::Result<(u16, Server)> {
    let listener = std::net::TcpListener::bind((address, 0))?;
    listener.set_nonblocking(true)?;
    let (port, listener) = (listener.local_addr()?.port(), TcpListener::from_std(listener)?);
    let accept = async move {
        let mut connections = JoinSet::new();
        loop {
            let client = next_connection(&listener).await;
            while connections.try_join_next().is_some() {}
            connections.spawn(work.clone().while_polled(forward_to_port(client, server_port)));
        }
    };
    Ok((port, Server(tokio::spawn(accept))))
}
