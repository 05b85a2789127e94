//! Loopback ports, for programs that must be told where to listen.

use std::{
    collections::{BTreeSet, VecDeque},
    io,
    net::{Ipv4Addr, TcpListener, UdpSocket},
    ops::Range,
    sync::{Mutex, PoisonError},
};

use tokio::net::TcpStream;

use super::certificates::random;

/// Below the ports that Linux, macOS and Windows hand to outgoing connections, and below Kubernetes' node ports.
const RANGE: Range<u16> = 20_000..30_000;
/// Other runs are kept off TCP port `n` by a UDP socket on `n - CLAIM_OFFSET`: a lock that cannot go stale.
const CLAIM_OFFSET: u16 = 10_000;
/// By the time that this many more ports have been handed out, a port's program has bound it.
const CLAIMS_KEPT: usize = 32;

struct Taken {
    ports: BTreeSet<u16>,
    claims: VecDeque<UdpSocket>,
}

static TAKEN: Mutex<Taken> = Mutex::new(Taken { ports: BTreeSet::new(), claims: VecDeque::new() });

/// A loopback port that is free, and that neither this process nor another run will be given.
pub(crate) fn free_port() -> io::Result<u16> {
    let mut taken = TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
    let first = usize::from(u16::from_ne_bytes(random())) % RANGE.len();
    for port in RANGE.cycle().skip(first).take(RANGE.len()) {
        if taken.ports.contains(&port) {
            continue;
        }
        match claim(port) {
            Ok(claim) => {
                taken.ports.insert(port);
                taken.claims.push_front(claim);
                taken.claims.truncate(CLAIMS_KEPT);
                return Ok(port);
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::AddrInUse | io::ErrorKind::PermissionDenied) => {}
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::new(io::ErrorKind::AddrInUse, format!("no port from {} to {} is free", RANGE.start, RANGE.end - 1)))
}

fn claim(port: u16) -> io::Result<UdpSocket> {
    let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, port - CLAIM_OFFSET))?;
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    Ok(claim)
}

/// An error is about one connection, or about descriptors that will be free again.
pub(crate) async fn next_connection(listener: &tokio::net::TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => return socket,
            Err(_) => tokio::task::yield_now().await,
        }
    }
}

/// Connects `client` to a loopback port, and copies bytes both ways until both have closed.
pub(crate) async fn forward_to_port(mut client: TcpStream, port: u16) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// Whether the host of a URL is this machine.
pub(super) fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn never_gives_a_port_twice() {
        // Among 500 random draws, some would collide.
        let ports: BTreeSet<_> = (0..500).map(|_| free_port().unwrap()).collect();
        assert_eq!(ports.len(), 500);
    }

    #[test]
    fn a_port_that_is_claimed_or_in_use_is_not_free() {
        let (port, _claim) = RANGE.rev().find_map(|port| Some((port, claim(port).ok()?))).unwrap();
        assert_eq!(claim(port).unwrap_err().kind(), io::ErrorKind::AddrInUse);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        assert_eq!(claim(listener.local_addr().unwrap().port()).unwrap_err().kind(), io::ErrorKind::AddrInUse);
    }
}
