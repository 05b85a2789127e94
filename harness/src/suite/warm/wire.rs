//! What a client and a server say to each other: one JSON value a line.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};

use crate::caller::Caller;
use crate::cluster::socket::Stream;
use crate::environment::Update;
use crate::run::{Job, TestResult};
use crate::snapshot::Mode;
use crate::suite::{Bundles, Setup};
use crate::target::Backend;

/// What a client asks, once it has shown the token.
#[derive(Serialize, Deserialize)]
pub(super) enum ClientMessage {
    Run(Caller, Box<Request>),
    /// Do not count as idle until this connection ends.
    Hold,
    /// End. Every build must understand it.
    Down,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub(super) setup: Setup,
    /// With none, the environment is only got ready.
    pub(super) tests: Vec<Test>,
    pub(super) at_once: usize,
    /// Where failures leave their bundles, if not in the suite.
    pub(super) bundles: Option<PathBuf>,
    /// A new idle limit.
    pub(crate) idle: Option<Duration>,
    /// The client wants the cluster to itself, and empty, for as long as it stays connected.
    pub(super) borrows: bool,
}

impl Request {
    pub(crate) fn new(setup: &Setup, tests: Vec<Test>, at_once: usize) -> Self {
        Self { setup: setup.clone(), tests, at_once, bundles: None, idle: None, borrows: false }
    }

    pub(super) fn bundles(&self) -> Option<Bundles> {
        Bundles::new(&self.setup.suite_dir().ok()?, self.bundles.as_deref())
    }
}

/// A test by name, with what its files do not say.
#[derive(Serialize, Deserialize)]
pub(crate) struct Test {
    pub(crate) name: String,
    pub(crate) snapshot_mode: Mode,
    pub(crate) detailed: bool,
    pub(crate) serial: bool,
}

impl Test {
    pub(super) fn of(job: &Job) -> Self {
        let &Job { snapshot_mode, detailed, serial, .. } = job;
        Self { name: job.scenario.name.clone(), snapshot_mode, detailed, serial }
    }
}

/// The server ends the connection after the last.
#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Update(Update),
    Ready {
        backend: Backend,
        version: String,
        took: Duration,
    },
    Started(String),
    /// A result's objects are not part of its JSON.
    Finished {
        position: usize,
        result: Box<TestResult>,
        objects: Vec<Value>,
    },
    /// Why the remaining tests do not run.
    Refused(String),
}

impl Reply {
    pub(super) fn finished(position: usize, mut result: TestResult) -> Self {
        Self::Finished { position, objects: std::mem::take(&mut result.objects), result: Box::new(result) }
    }
}

pub(super) struct Connection(Lines<BufReader<Stream>>);

impl Connection {
    pub(super) fn new(stream: Stream) -> Self {
        Self(BufReader::new(stream).lines())
    }

    pub(super) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(message)?;
        bytes.push(b'\n');
        self.0.get_mut().write_all(&bytes).await
    }

    /// `None` once the other side has gone.
    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        Ok(self.0.next_line().await?.map(|line| serde_json::from_str(&line)).transpose()?)
    }

    /// Waits for the other side to go.
    pub(super) async fn closed(&mut self) {
        while let Ok(Some(_)) = self.0.next_line().await {}
    }

    pub(super) async fn close(&mut self) {
        let _already_closed = self.0.get_mut().shutdown().await;
    }
}
