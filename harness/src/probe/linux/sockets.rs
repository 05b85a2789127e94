//! The sockets of a process tree: what each is for, and which wait for an answer.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use netlink_packet_sock_diag::inet::InetResponseHeader;
use netlink_packet_sock_diag::inet::nlas::TcpInfo;
use netlink_packet_sock_diag::{AF_INET, AF_INET6, TCP_ESTABLISHED, TCP_FIN_WAIT2, TCP_LISTEN, TCP_SYN_SENT};

use super::diag::Diag;
use super::proc;
use super::tree::{Blocked, Reader, Tree};
use super::unix::{self, Connection};
use super::unix_calls::UnixCalls;
use crate::probe::Reading;
use crate::probe::connection::{Circumstances, Tcp, TcpHistory, Waits, judge_unix};
use crate::settle::timing::DOUBT;
use crate::settle::{Ages, Reason};

/// A socket that is not connected this long after it was first seen will not be.
const UNCONNECTED: Duration = Duration::from_millis(500);

pub(super) struct Sockets {
    diag: Diag,
    tap: SocketAddr,
    stubs: Vec<SocketAddr>,
    exempt_addresses: Vec<String>,
    by_inode: HashMap<u64, Socket>,
    calls: UnixCalls,
    last_reading: Instant,
    has_started: bool,
    is_the_operator: bool,
}

struct Socket {
    /// Each process that has it, and its descriptor there.
    holders: Vec<(i32, i32)>,
    /// `None` if it was open when the controller had started.
    first_seen: Option<Instant>,
    role: Role,
    /// Since when a thread has been blocked reading from it.
    blocked_since: Option<Instant>,
    /// A thread was reading from it when the controller had started, and is taken to do nothing else.
    has_reader_thread: bool,
}

enum Role {
    Unknown,
    Listener,
    /// It was accepted, as a health probe's or a webhook call's is, or carries no requests.
    Irrelevant,
    Tap(InetResponseHeader),
    /// Unlike a watch, an answer of a stub may rightly stay unread.
    Stub(InetResponseHeader),
    Tcp(InetResponseHeader, TcpHistory),
    Unix(Connection),
    /// Most are name lookups, and closed when those are answered.
    Udp,
}

impl Sockets {
    pub(super) fn new(tap: SocketAddr, stubs: Vec<SocketAddr>, exempt_addresses: Vec<String>) -> io::Result<Self> {
        Ok(Self {
            diag: Diag::open()?,
            tap,
            stubs,
            exempt_addresses,
            by_inode: HashMap::new(),
            calls: UnixCalls::default(),
            last_reading: Instant::now(),
            has_started: false,
            is_the_operator: false,
        })
    }

    /// Whether the tree has been seen to talk to the tap or to serve, as a client of Docker or ssh does not.
    pub(super) fn is_the_operator(&self) -> bool {
        self.is_the_operator
    }

    pub(super) fn has_outgoing(&self) -> bool {
        self.by_inode.values().any(|socket| matches!(socket.role, Role::Tcp(..) | Role::Unix(_)))
    }

    pub(super) fn listening_processes(&self) -> Vec<i32> {
        let listeners = self.by_inode.values().filter(|socket| matches!(socket.role, Role::Listener));
        // A child may have inherited a listener, and then serves nothing.
        listeners.filter_map(|socket| Some(socket.holders.first()?.0)).collect()
    }

    pub(super) fn mark_started(&mut self, tree: &Tree) {
        self.refresh(tree, Instant::now());
        self.has_started = true;
        let readers = tree.blocked().readers;
        for socket in self.by_inode.values_mut().filter(|socket| !matches!(socket.role, Role::Unknown)) {
            socket.first_seen = None;
            socket.has_reader_thread = socket.reader(&readers).is_some();
            if let Role::Unix(connection) = &mut socket.role {
                connection.find_peer(&self.diag);
            } else if let Role::Tcp(header, history) = &mut socket.role
                && let Some(tcp) = counters(&self.diag, header)
            {
                *history = TcpHistory::at_start(&tcp);
            }
        }
    }

    pub(super) fn unread_from_tap(&self) -> u32 {
        let known = self
            .by_inode
            .values()
            .filter_map(|socket| if let Role::Tap(one) = &socket.role { Some(one) } else { None });
        let open =
            known.filter_map(|known| self.diag.one_tcp(known, false)).filter(|(now, _)| now.state == TCP_ESTABLISHED);
        open.map(|(now, _)| now.recv_queue).sum()
    }

    /// Whether the tap has yet to read something, also on a connection that it has not accepted.
    pub(super) fn is_tap_behind(&self) -> bool {
        let is_behind = |socket: &Socket| matches!(&socket.role, Role::Tap(own) | Role::Stub(own) if self.diag.unread_at_peer(own) > 0);
        self.by_inode.values().any(is_behind)
    }

    pub(super) fn read(&mut self, tree: &Tree, has_run: bool, ages: Ages, reading: &mut Reading) {
        let now = Instant::now();
        let since_last_reading = now - std::mem::replace(&mut self.last_reading, now);
        if !self.has_started {
            return;
        }
        if has_run || self.by_inode.values().any(|socket| matches!(socket.role, Role::Unknown)) {
            self.refresh(tree, now);
        }
        self.calls.catch_up(now);
        let Blocked { readers, has_event_loop } = if self.has_outgoing() { tree.blocked() } else { Blocked::default() };
        for (inode, socket) in &mut self.by_inode {
            let reader = socket.reader(&readers);
            socket.blocked_since = reader.map(|_| socket.blocked_since.unwrap_or(now));
            let circumstances = Circumstances {
                age: socket.first_seen.map(|seen| now - seen),
                since_last_reading,
                ages,
                may_be_multiplexed: has_event_loop || reader.is_some() || socket.has_reader_thread,
                blocks_a_caller: reader.is_some_and(|reader| reader.was_there_at_start),
            };
            let (waits, peer, request) = match &mut socket.role {
                Role::Tcp(header, history) => {
                    let Some(tcp) = counters(&self.diag, header) else { continue };
                    (history.judge(&tcp, &circumstances), peer_of(header).to_string(), tcp.bytes_sent)
                }
                Role::Unix(connection) => {
                    let Some((peer, mut unix)) = connection.read(&self.diag, &self.calls, has_event_loop, now) else {
                        continue;
                    };
                    unix.blocked = socket.blocked_since.map(|since| now - since);
                    (judge_unix(&unix, &circumstances), peer, 0)
                }
                Role::Udp if circumstances.age.is_some_and(|age| age <= DOUBT) => (Waits::Perhaps, "udp".to_owned(), 0),
                _ => continue,
            };
            let reasons = match waits {
                _ if self.exempt_addresses.iter().any(|exempt| is_address(&peer, exempt)) => continue,
                Waits::No => continue,
                Waits::Perhaps => &mut reading.doubts,
                Waits::Yes => &mut reading.waits,
            };
            reasons.push(Reason::Socket { peer, request: inode + request });
        }
    }

    /// Finds the sockets that are open now, and what the new ones are for.
    fn refresh(&mut self, tree: &Tree, now: Instant) {
        self.by_inode.values_mut().for_each(|socket| socket.holders.clear());
        for process in tree.members() {
            for (fd, inode) in proc::sockets(process) {
                let new = || Socket {
                    holders: Vec::new(),
                    first_seen: Some(now),
                    role: Role::Unknown,
                    blocked_since: None,
                    has_reader_thread: false,
                };
                self.by_inode.entry(inode).or_insert_with(new).holders.push((process.pid, fd));
            }
        }
        for (_, closed) in self.by_inode.extract_if(|_, socket| socket.holders.is_empty()) {
            if let Role::Unix(Connection { watch: Some(watch), .. }) = closed.role {
                self.calls.forget(watch);
            }
        }
        let mut families = Vec::new();
        for (inode, socket) in self.by_inode.iter_mut().filter(|(_, socket)| matches!(socket.role, Role::Unknown)) {
            let (path, mut name) = (socket.path(), [0; 32]);
            let length = rustix::fs::getxattr(&path, "system.sockprotoname", &mut name).unwrap_or(0);
            match name[..length].strip_suffix(b"\0").unwrap_or_default() {
                _ if socket.first_seen.is_some_and(|seen| now - seen > UNCONNECTED) => socket.role = Role::Irrelevant,
                // Go listens with multipath TCP where it can.
                b"TCP" | b"MPTCP" => families.push(AF_INET),
                b"TCPv6" | b"MPTCPv6" => families.push(AF_INET6),
                b"UDP" | b"UDPv6" => socket.role = Role::Udp,
                b"UNIX" | b"UNIX-STREAM" => {
                    socket.role = match unix::purpose(&self.diag, *inode) {
                        Some(unix::Purpose::Listener) => Role::Listener,
                        Some(unix::Purpose::Client) => Role::Unix(Connection::new(*inode, self.calls.watch(&path))),
                        Some(unix::Purpose::Unconnected) => Role::Unknown,
                        None => Role::Irrelevant,
                    };
                }
                _ => socket.role = Role::Irrelevant,
            }
        }
        families.sort_unstable();
        families.dedup();
        let all: Vec<_> =
            families.into_iter().flat_map(|family| self.diag.all_tcp(family).unwrap_or_default()).collect();
        self.classify_tcp(all);
        if !self.calls.shows_reads && self.by_inode.values().any(|socket| matches!(socket.role, Role::Unix(_))) {
            let to_tap = self.by_inode.values().filter(|socket| matches!(socket.role, Role::Tap(_)));
            to_tap.for_each(|socket| self.calls.sample(&socket.path()));
        }
    }

    fn classify_tcp(&mut self, all: Vec<InetResponseHeader>) {
        let (listeners, connections): (Vec<_>, Vec<_>) = all.into_iter().partition(|one| one.state == TCP_LISTEN);
        let served: Vec<_> = listeners.iter().map(|one| one.socket_id.source_port).collect();
        for header in listeners.into_iter().chain(connections) {
            let Some(socket) =
                self.by_inode.get_mut(&header.inode.into()).filter(|one| matches!(one.role, Role::Unknown))
            else {
                continue;
            };
            socket.role = if header.state == TCP_LISTEN {
                Role::Listener
            } else if peer_of(&header) == self.tap {
                Role::Tap(header)
            } else if self.stubs.contains(&peer_of(&header)) {
                Role::Stub(header)
            } else if served.contains(&header.socket_id.source_port) {
                Role::Irrelevant
            } else {
                Role::Tcp(header, TcpHistory::default())
            };
            self.is_the_operator |= matches!(socket.role, Role::Listener | Role::Tap(_));
        }
    }
}

impl Socket {
    fn path(&self) -> String {
        self.holders.first().map(|(pid, fd)| format!("/proc/{pid}/fd/{fd}")).unwrap_or_default()
    }

    fn reader<'a>(&self, readers: &'a [Reader]) -> Option<&'a Reader> {
        let reads_it = |reader: &&Reader| {
            self.holders.iter().any(|(pid, fd)| (*pid, Ok(*fd)) == (reader.pid, reader.fd.try_into()))
        };
        readers.iter().find(reads_it).filter(|_| !self.has_reader_thread)
    }
}

/// An exemption is a whole address, or a port after a colon.
fn is_address(peer: &str, exempt: &str) -> bool {
    peer == exempt || (exempt.starts_with(':') && peer.ends_with(exempt))
}

fn peer_of(header: &InetResponseHeader) -> SocketAddr {
    SocketAddr::new(header.socket_id.destination_address.to_canonical(), header.socket_id.destination_port)
}

/// `None` once no answer can come.
fn counters(diag: &Diag, known: &InetResponseHeader) -> Option<Tcp> {
    let (header, info) = diag.one_tcp(known, true)?;
    let TcpInfo { last_data_sent, last_data_recv, last_ack_recv, bytes_sent, data_segs_in, data_segs_out, .. } = info?;
    let ago = |milliseconds: u32| Duration::from_millis(milliseconds.into());
    let is_connecting = header.state == TCP_SYN_SENT;
    (is_connecting || matches!(header.state, TCP_ESTABLISHED | TCP_FIN_WAIT2)).then(|| Tcp {
        is_sending: is_connecting || header.send_queue > 0,
        has_unread: header.recv_queue > 0,
        sent: if is_connecting { Duration::ZERO } else { ago(last_data_sent) },
        received: (data_segs_in > 0).then(|| ago(last_data_recv)),
        acknowledged: ago(last_ack_recv),
        bytes_sent,
        segments_sent: data_segs_out,
        segments_received: data_segs_in,
    })
}
