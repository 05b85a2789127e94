//! One connection to a server.

use std::io;
use std::time::Duration;

use super::Charter;
use super::place::{BUILD, Place};
use super::wire::{Line, Order, Reply, Request};
use crate::caller::Caller;
use crate::cluster::socket::Stream;
use crate::report::{Emit, Event};
use crate::run::TestResult;
use crate::target::Backend;

pub(super) const ENDED: &str = "the process that keeps the cluster ended before this test did";
/// A server that has been suspended still takes connections.
const GREETING_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Client {
    line: Line,
    build: String,
}

impl Client {
    /// `None` if no server is there. One that has greeted a client does not go idle under it.
    pub(crate) async fn connect(place: &Place) -> Option<Self> {
        let address = place.address()?;
        let mut line = Line::new(Stream::connect(&address.socket).await.ok()?);
        let greeting = tokio::time::timeout(GREETING_PATIENCE, line.receive::<String>()).await.ok()?.ok()?;
        greeting.filter(|greeting| *greeting == address.greeting)?;
        line.send(&address.token).await.ok()?;
        Some(Self { line, build: address.build })
    }

    /// Connects to the charter's server, and tells whether that had to be started first.
    pub(crate) async fn start(charter: &Charter) -> io::Result<(Self, bool)> {
        let _starting = charter.place.lock()?;
        if let Some(client) = Self::connect(&charter.place).await {
            return Ok((client, false));
        }
        charter.spawn()?;
        Ok((Self::connect(&charter.place).await.ok_or_else(|| io::Error::other("its server does not answer"))?, true))
    }

    pub(crate) fn is_same_build(&self) -> bool {
        self.build == BUILD
    }

    /// Gives the cluster's backend and version, or why the request was not carried out.
    pub(crate) async fn run(
        &mut self,
        request: Request,
        emit: &Emit,
        mut finish: impl FnMut(usize, TestResult),
    ) -> Result<(Backend, String), String> {
        let lost = |error: io::Error| format!("the process that keeps the cluster could not be reached: {error}");
        self.line.send(&Order::Run(Caller::current().map_err(lost)?, Box::new(request))).await.map_err(lost)?;
        let mut cluster = None;
        while let Some(reply) = self.line.receive().await.map_err(lost)? {
            match reply {
                Reply::Update(update) => emit(Event::Update(update)),
                Reply::Ready { backend, version, took } => {
                    emit(Event::Ready { backend, version: &version, took });
                    cluster = Some((backend, version));
                }
                Reply::Started(name) => emit(Event::Started(&name)),
                Reply::Finished { position, result, objects } => finish(position, TestResult { objects, ..*result }),
                Reply::Refused(why) => return Err(why),
            }
        }
        cluster.ok_or_else(|| ENDED.to_owned())
    }

    /// Asks for the cluster itself, and gives the reason if it is refused.
    pub(super) async fn borrow(&mut self, request: Request, emit: &Emit) -> Result<(), String> {
        let order = Order::Run(Caller::current().map_err(|error| error.to_string())?, Box::new(request));
        self.line.send(&order).await.map_err(|error| error.to_string())?;
        self.until_ready(emit).await
    }

    /// An error tells why the server will not be ready, or no longer is.
    pub(super) async fn until_ready(&mut self, emit: &Emit) -> Result<(), String> {
        loop {
            match self.line.receive().await {
                Ok(Some(Reply::Ready { .. })) => return Ok(()),
                Ok(Some(Reply::Update(update))) => emit(Event::Update(update)),
                Ok(Some(Reply::Refused(why))) => return Err(why),
                _ => return Err("the process that keeps the cluster has ended".to_owned()),
            }
        }
    }

    /// Stops a run that is not over.
    pub(super) async fn leave(&mut self) {
        self.line.close().await;
    }

    /// Keeps the server from going idle until the client is dropped.
    pub(crate) async fn hold(&mut self) -> io::Result<()> {
        self.line.send(&Order::Hold).await
    }

    /// Ends the server, and waits until its cluster is gone.
    pub(crate) async fn down(mut self) {
        if self.line.send(&Order::Down).await.is_ok() {
            self.line.closed().await;
        }
    }
}
