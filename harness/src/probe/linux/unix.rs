//! What can be learnt of a Unix socket, for which the kernel keeps no times and no counts.

use std::time::Instant;

use netlink_packet_sock_diag::unix::UnixResponse;
use netlink_packet_sock_diag::unix::nlas::UnixDiagName;
use netlink_packet_sock_diag::{SOCK_DGRAM, TCP_ESTABLISHED, TCP_LISTEN};

use super::diag::Diag;
use super::peer::Peer;
use super::unix_calls::UnixCalls;
use crate::probe::connection::Unix;

const RECEIVING_IS_SHUT_DOWN: u8 = 1;

pub(super) enum Purpose {
    Listener,
    Client,
    Unconnected,
}

/// `None` for one that sends no requests.
pub(super) fn purpose(diag: &Diag, inode: u64) -> Option<Purpose> {
    let socket = diag.one_unix(inode.try_into().ok()?)?;
    // The two ends of a pair have no name, and whoever has the other end is in the tree.
    let is_pair = || peer_of(diag, &socket).is_some_and(|peer| peer.name().is_none());
    match socket.header.state {
        _ if socket.header.kind == SOCK_DGRAM => None,
        TCP_LISTEN => Some(Purpose::Listener),
        TCP_ESTABLISHED if socket.name().is_some() || is_pair() => None,
        TCP_ESTABLISHED => Some(Purpose::Client),
        _ => Some(Purpose::Unconnected),
    }
}

/// A connection that has not been accepted has none.
fn peer_of(diag: &Diag, socket: &UnixResponse) -> Option<UnixResponse> {
    diag.one_unix(socket.peer()?)
}

pub(super) struct Connection {
    inode: u64,
    pub(super) watch: Option<i32>,
    /// Set once it has been looked for.
    peer: Option<Option<Peer>>,
}

impl Connection {
    pub(super) fn new(inode: u64, watch: Option<i32>) -> Self {
        Self { inode, watch, peer: None }
    }

    pub(super) fn find_peer(&mut self, diag: &Diag) {
        if self.peer.is_none() {
            let peer = self.inode.try_into().ok().and_then(|inode| peer_of(diag, &diag.one_unix(inode)?));
            self.peer = peer.map(|peer| Peer::holding(peer.header.inode.into()));
        }
    }

    /// The peer's address, and the connection's state. `None` once no answer can come.
    pub(super) fn read(
        &mut self,
        diag: &Diag,
        calls: &UnixCalls,
        has_event_loop: bool,
        now: Instant,
    ) -> Option<(String, Unix)> {
        let socket = diag.one_unix(self.inode.try_into().ok()?)?;
        if socket.shutdown_state().unwrap_or(0) & RECEIVING_IS_SHUT_DOWN != 0 {
            return None;
        }
        let address = match peer_of(diag, &socket).as_ref().and_then(UnixResponse::name) {
            Some(UnixDiagName::Pathname(path)) => path.to_string_lossy().into_owned(),
            Some(UnixDiagName::Abstract(name)) => format!("@{}", String::from_utf8_lossy(name)),
            None => "unix".to_owned(),
        };
        let last_call = self.watch.and_then(|watch| calls.last(watch)).map(|(wrote, at)| (wrote, now - at));
        let mut peer_ran = None;
        if last_call.is_none() && has_event_loop && !calls.shows_reads {
            self.find_peer(diag);
            peer_ran = self.peer.iter_mut().flatten().find_map(|peer| peer.ran(now));
        }
        let is_sending = socket.memory_used_for_outgoing_data().is_some_and(|bytes| bytes > 0);
        Some((address, Unix { is_sending, last_call, peer_ran, blocked: None }))
    }
}
