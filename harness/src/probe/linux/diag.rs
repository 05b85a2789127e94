//! Asks the kernel about sockets, as `ss` does.

use std::io;

use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::nlas::{Nla, TcpInfo};
use netlink_packet_sock_diag::inet::{self, ExtensionFlags, InetRequest, InetResponse, InetResponseHeader, SocketId};
use netlink_packet_sock_diag::unix::{self, ShowFlags, UnixRequest, UnixResponse};
use netlink_packet_sock_diag::{AF_INET, IPPROTO_TCP, SockDiagMessage, TCP_ESTABLISHED, TCP_LISTEN};
use netlink_sys::protocols::NETLINK_SOCK_DIAG;
use netlink_sys::{Socket, SocketAddr};

const ANY_COOKIE: [u8; 8] = [0xff; 8];

pub(super) struct Diag(Socket);

impl Diag {
    /// Fails where the kernel or a sandbox has no such interface.
    pub(super) fn open() -> io::Result<Self> {
        let diag = Self::new()?;
        diag.all_tcp(AF_INET).map(|_| diag)
    }

    pub(super) fn new() -> io::Result<Self> {
        let diag = Self(Socket::new(NETLINK_SOCK_DIAG)?);
        diag.0.connect(&SocketAddr::new(0, 0)).map(|()| diag)
    }

    /// Whether a connection to this IPv4 address is yet to be accepted, or has bytes waiting at either end.
    pub(super) fn has_unread_at(&self, server: std::net::SocketAddr) -> bool {
        let is_behind = |socket: &InetResponseHeader| {
            let id = &socket.socket_id;
            let ends = [(id.source_address, id.source_port), (id.destination_address, id.destination_port)];
            matches!(socket.state, TCP_ESTABLISHED | TCP_LISTEN)
                && socket.recv_queue > 0
                && ends.contains(&(server.ip(), server.port()))
        };
        self.all_tcp(AF_INET).is_ok_and(|all| all.iter().any(is_behind))
    }

    pub(super) fn all_tcp(&self, family: u8) -> io::Result<Vec<InetResponseHeader>> {
        let socket_id = if family == AF_INET { SocketId::new_v4() } else { SocketId::new_v6() };
        let all = self.tcp(family, socket_id, ExtensionFlags::empty(), NLM_F_DUMP)?;
        Ok(all.into_iter().map(|socket| socket.header).collect())
    }

    /// The present state of a socket, unless it has been closed.
    pub(super) fn one_tcp(
        &self,
        known: &InetResponseHeader,
        with_counters: bool,
    ) -> Option<(InetResponseHeader, Option<TcpInfo>)> {
        let extensions = if with_counters { ExtensionFlags::INFO } else { ExtensionFlags::empty() };
        let InetResponse { header, nlas } =
            self.tcp(known.family, known.socket_id.clone(), extensions, 0).ok()?.pop()?;
        Some((header, nlas.into_iter().find_map(|nla| if let Nla::TcpInfo(info) = nla { Some(info) } else { None })))
    }

    /// The bytes that wait at the other end of a connection to an IPv4 address of this machine.
    pub(super) fn unread_at_peer(&self, InetResponseHeader { socket_id: own, .. }: &InetResponseHeader) -> u32 {
        let peer = SocketId {
            source_address: own.destination_address.to_canonical(),
            source_port: own.destination_port,
            destination_address: own.source_address.to_canonical(),
            destination_port: own.source_port,
            interface_id: 0,
            cookie: ANY_COOKIE,
        };
        let found = self.tcp(AF_INET, peer, ExtensionFlags::empty(), 0).unwrap_or_default();
        found.iter().filter(|one| one.header.state == TCP_ESTABLISHED).map(|one| one.header.recv_queue).sum()
    }

    pub(super) fn one_unix(&self, inode: u32) -> Option<UnixResponse> {
        let show_flags = ShowFlags::NAME | ShowFlags::PEER | ShowFlags::MEMINFO;
        let request = UnixRequest { state_flags: unix::StateFlags::all(), inode, show_flags, cookie: ANY_COOKIE };
        match self.ask(SockDiagMessage::UnixRequest(request), 0).ok()?.pop()? {
            SockDiagMessage::UnixResponse(response) => Some(*response),
            _ => None,
        }
    }

    fn tcp(
        &self,
        family: u8,
        socket_id: SocketId,
        extensions: ExtensionFlags,
        flags: u16,
    ) -> io::Result<Vec<InetResponse>> {
        let states = inet::StateFlags::all() - inet::StateFlags::TIME_WAIT;
        let request = InetRequest { family, protocol: IPPROTO_TCP, extensions, states, socket_id };
        let answers = self.ask(SockDiagMessage::InetRequest(request), flags)?.into_iter();
        Ok(answers
            .filter_map(|one| if let SockDiagMessage::InetResponse(one) = one { Some(*one) } else { None })
            .collect())
    }

    fn ask(&self, request: SockDiagMessage, flags: u16) -> io::Result<Vec<SockDiagMessage>> {
        let mut header = NetlinkHeader::default();
        header.flags = NLM_F_REQUEST | flags;
        let mut request = NetlinkMessage::new(header, request.into());
        request.finalize();
        let mut bytes = vec![0; request.buffer_len()];
        request.serialize(&mut bytes);
        self.0.send(&bytes, 0)?;
        let mut answers = Vec::new();
        loop {
            let (bytes, _) = self.0.recv_from_full()?;
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                let message = NetlinkMessage::<SockDiagMessage>::deserialize(rest).map_err(io::Error::other)?;
                rest = rest.get(message.header.length.next_multiple_of(4) as usize..).unwrap_or_default();
                match message.payload {
                    NetlinkPayload::InnerMessage(answer) => answers.push(answer),
                    NetlinkPayload::Error(error) => return Err(error.to_io()),
                    NetlinkPayload::Done(done) if done.code < 0 => {
                        return Err(io::Error::from_raw_os_error(-done.code));
                    }
                    _ => return Ok(answers),
                }
            }
            if flags & NLM_F_DUMP == 0 {
                return Ok(answers);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn what_a_server_has_not_read_shows_before_it_accepts() {
        let (diag, listener) = (Diag::open().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let server = listener.local_addr().unwrap();
        assert!(!diag.has_unread_at(server));
        let mut client = TcpStream::connect(server).unwrap();
        let is_client = |one: &InetResponseHeader| one.socket_id.destination_port == server.port();
        let own = diag.all_tcp(AF_INET).unwrap().into_iter().find(is_client).unwrap();
        assert_eq!(diag.unread_at_peer(&own), 0);
        client.write_all(b"hello").unwrap();
        assert_eq!((diag.unread_at_peer(&own), diag.has_unread_at(server)), (5, true));
    }
}
