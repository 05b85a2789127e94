//! Where etcd listens.

use std::{
    net::{Ipv4Addr, TcpStream},
    path::Path,
};

use crate::cluster::{ClusterError, free_port};

/// etcd wants a socket's name to look like `host:port`. The servers run in its folder and name it relatively, since
/// a socket's path may be only about 100 bytes long.
const SOCKET: &str = "etcd.sock:0";

#[derive(Debug, Clone, Copy)]
pub(super) enum EtcdAddress {
    /// A socket in the private folder, so that etcd is closed to other users.
    Socket,
    /// A port on loopback, for Windows, where a file's name cannot have a colon.
    Port(u16),
}

impl EtcdAddress {
    pub(super) fn for_this_system() -> Result<Self, ClusterError> {
        if cfg!(unix) {
            return Ok(Self::Socket);
        }
        free_port().map(Self::Port).map_err(ClusterError::io("find a port for etcd"))
    }

    pub(super) fn client_url(self) -> String {
        match self {
            Self::Socket => format!("unix://{SOCKET}"),
            Self::Port(port) => format!("http://127.0.0.1:{port}"),
        }
    }

    /// Nothing connects to it, but etcd insists on one.
    pub(super) fn peer_url(self) -> &'static str {
        match self {
            Self::Socket => "unix://etcd-peer.sock:0",
            Self::Port(_) => "http://127.0.0.1:0",
        }
    }

    pub(super) fn is_open(self, dir: &Path) -> bool {
        match self {
            Self::Socket => dir.join(SOCKET).exists(),
            Self::Port(port) => TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok(),
        }
    }
}
