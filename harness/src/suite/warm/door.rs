//! A server's socket: lets clients in, relays their replies, and decides when the server ends.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

use super::Charter;
use super::place::{Address, BUILD, Place};
use super::wire::{Line, Order, Reply, Request};
use crate::caller::Caller;
use crate::cluster::socket::{Listener, listen};
use crate::cluster::{WorkDir, random_token};
use crate::environment::Update;
use crate::suite::Interrupt;

/// However short the idle limit, the client that started the server has this long to connect.
const FIRST_CLIENT: Duration = Duration::from_secs(30);

/// A client's request. Its connection ends when the last sender of replies is dropped.
pub(super) struct Visit {
    pub(super) caller: Caller,
    pub(super) request: Box<Request>,
    pub(super) replies: mpsc::UnboundedSender<Reply>,
    /// Comes when the client has gone, or the server is ending.
    pub(super) left: Interrupt,
    _in_line: Option<Arc<()>>,
}

pub(super) struct Door {
    place: Place,
    address: Address,
    idle: watch::Sender<Duration>,
    /// Where runs take turns, each visit holds a copy.
    queue: Option<Arc<()>>,
    listener: Listener,
    _dir: WorkDir,
}

/// What a connection needs of the door.
struct Host {
    address: Address,
    idle: watch::Sender<Duration>,
    queue: Weak<()>,
    visitors: mpsc::UnboundedSender<Visit>,
}

impl Door {
    pub(super) fn open(charter: &Charter) -> io::Result<Self> {
        let dir = WorkDir::create()?;
        let (listener, socket) = listen(dir.path())
            .map_err(|error| io::Error::other(format!("cannot listen in {}: {error}", dir.path().display())))?;
        let (greeting, token) = (random_token(), random_token());
        let address = Address { socket, build: BUILD.to_owned(), pid: std::process::id(), greeting, token };
        charter.place.publish(&address)?;
        let (idle, queue) = (watch::Sender::new(charter.idle), (!charter.shared).then(Arc::default));
        Ok(Self { place: charter.place.clone(), address, idle, queue, listener, _dir: dir })
    }

    /// Returns when the server should end, with the connection that asked for that, if one did.
    pub(super) async fn admit(self, visitors: mpsc::UnboundedSender<Visit>, signal: Interrupt) -> Option<Line> {
        let queue = self.queue.as_ref().map(Arc::downgrade).unwrap_or_default();
        let host = Arc::new(Host { address: self.address.clone(), idle: self.idle.clone(), queue, visitors });
        let (mut connections, mut least) = (JoinSet::new(), FIRST_CLIENT);
        let asker = loop {
            let idle = least.max(*self.idle.borrow());
            tokio::select! {
                accepted = self.listener.accept() => {
                    let Ok((stream, _)) = accepted else { break None };
                    least = Duration::ZERO;
                    connections.spawn(Arc::clone(&host).attend(Line::new(stream)));
                }
                Some(ended) = connections.join_next() => if let Ok(Some(asker)) = ended { break Some(asker) },
                () = tokio::time::sleep(idle), if connections.is_empty() => break None,
                () = signal.wait() => break None,
            }
        };
        // While we still listen, no other server can have taken the place.
        self.place.clear();
        asker
    }
}

impl Host {
    /// Gives the connection back if it asks the server to end.
    async fn attend(self: Arc<Self>, mut line: Line) -> Option<Line> {
        line.send(&self.address.greeting).await.ok()?;
        line.receive::<String>().await.ok()?.filter(|token| *token == self.address.token)?;
        match line.receive().await.ok()?? {
            Order::Down => return Some(line),
            Order::Hold => line.closed().await,
            Order::Run(caller, request) => self.relay(line, caller, request).await,
        }
        None
    }

    async fn relay(&self, mut line: Line, caller: Caller, request: Box<Request>) {
        let ((replies, mut outbox), (_present, gone)) = (mpsc::unbounded_channel(), oneshot::channel::<()>());
        if let Some(idle) = request.idle {
            self.idle.send_replace(idle);
        }
        if self.queue.strong_count() > 1 {
            let _ = replies.send(Reply::Update(Update::Note("waiting for another run on the warm cluster".into())));
        }
        let visit = Visit { caller, request, replies, left: Interrupt::at(gone), _in_line: self.queue.upgrade() };
        drop(self.visitors.send(visit));
        loop {
            let reply = tokio::select! {
                reply = outbox.recv() => reply,
                () = line.closed() => None,
            };
            let Some(reply) = reply else { return };
            if line.send(&reply).await.is_err() {
                return;
            }
        }
    }
}
