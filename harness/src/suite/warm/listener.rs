//! A server's socket: accepts connections, relays their replies, and decides when the server ends.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

use super::ServerConfig;
use super::error::{RequestError, ServerError};
use super::files::{Address, BUILD, ServerFiles};
use super::wire::{ClientMessage, Connection, Reply, Request};
use crate::caller::Caller;
use crate::cluster::{WorkDir, random_token, socket};
use crate::environment::Update;
use crate::suite::Interrupt;

/// However short the idle limit, the client that started the server has this long to connect.
const FIRST_CLIENT: Duration = Duration::from_secs(30);

/// A client's request. Its connection ends when the last sender of replies is dropped.
pub(super) struct Incoming {
    pub(super) caller: Caller,
    pub(super) request: Box<Request>,
    pub(super) replies: mpsc::UnboundedSender<Reply>,
    /// Comes when the client has gone, or the server is ending.
    pub(super) disconnected: Interrupt,
    _queued: Option<Arc<()>>,
}

impl Incoming {
    pub(super) fn refuse(&self, error: &RequestError) {
        let _client_has_gone = self.replies.send(Reply::Refused(error.to_string()));
    }
}

pub(super) struct Listener {
    files: ServerFiles,
    address: Address,
    idle: watch::Sender<Duration>,
    /// Where runs take turns, each request holds a copy.
    queue: Option<Arc<()>>,
    socket: socket::Listener,
    _dir: WorkDir,
}

/// What all connections share.
struct Handler {
    address: Address,
    idle: watch::Sender<Duration>,
    queue: Weak<()>,
    requests: mpsc::UnboundedSender<Incoming>,
}

impl Listener {
    pub(super) fn open(config: &ServerConfig) -> Result<Self, ServerError> {
        let dir = WorkDir::create()?;
        let (socket, path) =
            socket::listen(dir.path()).map_err(|source| ServerError::Listen { dir: dir.path().to_owned(), source })?;
        let (greeting, token) = (random_token(), random_token());
        let address = Address { socket: path, build: BUILD.to_owned(), pid: std::process::id(), greeting, token };
        config.files.publish(&address)?;
        let (idle, queue) = (watch::Sender::new(config.idle), (!config.shared).then(Arc::default));
        Ok(Self { files: config.files.clone(), address, idle, queue, socket, _dir: dir })
    }

    /// Returns when the server should end, with the connection that asked for that, if one did.
    pub(super) async fn accept_clients(
        self,
        requests: mpsc::UnboundedSender<Incoming>,
        signal: Interrupt,
    ) -> Option<Connection> {
        let queue = self.queue.as_ref().map(Arc::downgrade).unwrap_or_default();
        let handler = Arc::new(Handler { address: self.address.clone(), idle: self.idle.clone(), queue, requests });
        let (mut connections, mut least) = (JoinSet::new(), FIRST_CLIENT);
        let requester = loop {
            let idle = least.max(*self.idle.borrow());
            tokio::select! {
                accepted = self.socket.accept() => {
                    let Ok((stream, _)) = accepted else { break None };
                    least = Duration::ZERO;
                    connections.spawn(Arc::clone(&handler).handle(Connection::new(stream)));
                }
                Some(ended) = connections.join_next() => if let Ok(Some(requester)) = ended { break Some(requester) },
                () = tokio::time::sleep(idle), if connections.is_empty() => break None,
                () = signal.wait() => break None,
            }
        };
        // While we still listen, no other server can be using these files.
        self.files.clear();
        requester
    }
}

impl Handler {
    /// Gives the connection back if it asks the server to end.
    async fn handle(self: Arc<Self>, mut connection: Connection) -> Option<Connection> {
        connection.send(&self.address.greeting).await.ok()?;
        connection.receive::<String>().await.ok()?.filter(|token| *token == self.address.token)?;
        match connection.receive().await.ok()?? {
            ClientMessage::Down => return Some(connection),
            ClientMessage::Hold => connection.closed().await,
            ClientMessage::Run(caller, request) => self.relay(connection, caller, request).await,
        }
        None
    }

    async fn relay(&self, mut connection: Connection, caller: Caller, request: Box<Request>) {
        let ((replies, mut outbox), (_present, gone)) = (mpsc::unbounded_channel(), oneshot::channel::<()>());
        if let Some(idle) = request.idle {
            self.idle.send_replace(idle);
        }
        if self.queue.strong_count() > 1 {
            let _ = replies.send(Reply::Update(Update::Note("waiting for another run on the warm cluster".into())));
        }
        let incoming =
            Incoming { caller, request, replies, disconnected: Interrupt::at(gone), _queued: self.queue.upgrade() };
        drop(self.requests.send(incoming));
        loop {
            let reply = tokio::select! {
                reply = outbox.recv() => reply,
                () = connection.closed() => None,
            };
            let Some(reply) = reply else { return };
            if connection.send(&reply).await.is_err() {
                return;
            }
        }
    }
}
