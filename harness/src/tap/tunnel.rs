//! Passes the API server's connections to an extension server on unopened: that server checks the client's certificate.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::StartHandshake;

/// The port on loopback behind each server name.
#[derive(Clone, Default)]
pub(crate) struct Tunnels(pub(crate) Arc<HashMap<String, u16>>);

impl Tunnels {
    /// Gives the connection back if it is for the tap itself. Otherwise carries it to its end.
    pub(super) async fn divert(&self, mut socket: TcpStream) -> Option<StartHandshake<TcpStream>> {
        let (mut acceptor, mut hello) = (rustls::server::Acceptor::default(), Vec::new());
        let accepted = loop {
            let start = hello.len();
            hello.reserve(4096);
            socket.read_buf(&mut hello).await.ok().filter(|read| *read > 0)?;
            let mut fresh = &hello[start..];
            while !fresh.is_empty() {
                acceptor.read_tls(&mut fresh).ok()?;
            }
            if let Some(accepted) = acceptor.accept().ok()? {
                break accepted;
            }
        };
        let Some(&port) = accepted.client_hello().server_name().and_then(|name| self.0.get(name)) else {
            return Some(StartHandshake::from_parts(accepted, socket));
        };
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.ok()?;
        server.set_nodelay(true).ok()?;
        server.write_all(&hello).await.ok()?;
        let _closed = tokio::io::copy_bidirectional(&mut socket, &mut server).await;
        None
    }
}
