//! One connection to a server.

use std::io;
use std::time::Duration;

use super::ServerConfig;
use super::error::{ClientError, SpawnError};
use super::files::{BUILD, ServerFiles};
use super::log::Log;
use super::wire::{ClientMessage, Connection, Reply, Request};
use crate::caller::Caller;
use crate::cluster::socket::Stream;
use crate::report::{Emit, Event};
use crate::run::TestResult;
use crate::target::Backend;

/// A server that has been suspended still takes connections.
const GREETING_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Client {
    connection: Connection,
    build: String,
    log: Log,
}

impl Client {
    /// `None` if no server is there. One that has greeted a client does not go idle under it.
    pub(crate) async fn connect(files: &ServerFiles) -> Option<Self> {
        let address = files.address()?;
        let mut connection = Connection::new(Stream::connect(&address.socket).await.ok()?);
        let greeting = tokio::time::timeout(GREETING_PATIENCE, connection.receive::<String>()).await.ok()?.ok()?;
        greeting.filter(|greeting| *greeting == address.greeting)?;
        connection.send(&address.token).await.ok()?;
        Some(Self { connection, build: address.build, log: files.log() })
    }

    /// A server that is suspended still takes connections.
    pub(crate) async fn is_listening(files: &ServerFiles) -> bool {
        let Some(address) = files.address() else { return false };
        Stream::connect(&address.socket).await.is_ok()
    }

    /// Connects to the server, and tells whether that had to be started first.
    pub(crate) async fn start(config: &ServerConfig) -> Result<(Self, bool), SpawnError> {
        let _starting = config.files.lock()?;
        if let Some(client) = Self::connect(&config.files).await {
            return Ok((client, false));
        }
        config.spawn()?;
        let client = Self::connect(&config.files).await;
        Ok((client.ok_or_else(|| SpawnError::NoAnswer(config.files.log().tail()))?, true))
    }

    pub(crate) fn is_same_build(&self) -> bool {
        self.build == BUILD
    }

    /// Gives the cluster's backend and version.
    pub(crate) async fn run(
        &mut self,
        request: Request,
        emit: &Emit,
        mut finish: impl FnMut(usize, TestResult),
    ) -> Result<(Backend, String), ClientError> {
        self.send(request).await.map_err(|error| self.unreachable(error))?;
        let mut cluster = None;
        while let Some(reply) = self.connection.receive().await.map_err(|error| self.unreachable(error))? {
            match reply {
                Reply::Update(update) => emit(Event::Update(update)),
                Reply::Ready { backend, version, took } => {
                    emit(Event::Ready { backend, version: &version, took });
                    cluster = Some((backend, version));
                }
                Reply::Started(name) => emit(Event::Started(&name)),
                Reply::Finished { position, result, objects } => finish(position, TestResult { objects, ..*result }),
                Reply::Refused(why) => return Err(ClientError::Refused(why)),
            }
        }
        cluster.ok_or_else(|| self.ended_during_run())
    }

    /// Asks for the cluster itself.
    pub(super) async fn borrow(&mut self, request: Request, emit: &Emit) -> Result<(), ClientError> {
        self.send(request).await.map_err(|error| ClientError::NotSent(error, self.log.tail()))?;
        self.until_ready(emit).await
    }

    /// An error tells why the server will not be ready, or no longer is.
    pub(super) async fn until_ready(&mut self, emit: &Emit) -> Result<(), ClientError> {
        loop {
            match self.connection.receive().await {
                Ok(Some(Reply::Ready { .. })) => return Ok(()),
                Ok(Some(Reply::Update(update))) => emit(Event::Update(update)),
                Ok(Some(Reply::Refused(why))) => return Err(ClientError::Refused(why)),
                other => return Err(ClientError::Ended(other.err(), self.log.tail())),
            }
        }
    }

    async fn send(&mut self, request: Request) -> io::Result<()> {
        self.connection.send(&ClientMessage::Run(Caller::current()?, Box::new(request))).await
    }

    fn unreachable(&self, error: io::Error) -> ClientError {
        ClientError::Unreachable(error, self.log.tail())
    }

    /// The error for a test whose result never came.
    pub(super) fn ended_during_run(&self) -> ClientError {
        ClientError::EndedDuringRun(self.log.tail())
    }

    /// Stops a run that is not over.
    pub(super) async fn disconnect(&mut self) {
        self.connection.close().await;
    }

    /// Keeps the server from going idle until the client is dropped.
    pub(crate) async fn hold(&mut self) -> io::Result<()> {
        self.connection.send(&ClientMessage::Hold).await
    }

    /// Ends the server, and waits until its cluster is gone.
    pub(crate) async fn down(mut self) {
        if self.connection.send(&ClientMessage::Down).await.is_ok() {
            self.connection.closed().await;
        }
    }
}
