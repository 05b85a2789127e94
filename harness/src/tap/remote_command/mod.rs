//! The kubelet's end of Kubernetes' remote command protocol, versions 4 and 5.

mod spdy;
mod websocket;

use std::time::Duration;

use http::{HeaderMap, Response, StatusCode, header};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::parse::Query;
use super::serve::{Answer, Cut, accept_websocket, status, whole};
use crate::scenario::Reply;

const V4: &str = "v4.channel.k8s.io";
const V5: &str = "v5.channel.k8s.io";
/// Version 4 over WebSockets cannot close its input, and any client may leave it open.
const INPUT_PAUSE: Duration = Duration::from_secs(1);

/// Numbered as over WebSockets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Channel {
    Stdin = 0,
    Stdout = 1,
    Stderr = 2,
    Status = 3,
    Resize = 4,
}

/// The channels that a request asks for, in the order in which client-go opens them.
pub(super) struct Streams(Vec<Channel>);

impl Streams {
    pub(super) fn of(query: &Query) -> Self {
        let has_terminal = query.is_on("tty");
        let wanted = [
            (Channel::Status, true),
            (Channel::Stdin, query.is_on("stdin")),
            (Channel::Stdout, query.is_on("stdout")),
            (Channel::Stderr, query.is_on("stderr") && !has_terminal),
            (Channel::Resize, has_terminal),
        ];
        Self(wanted.into_iter().filter_map(|(channel, is_wanted)| is_wanted.then_some(channel)).collect())
    }
}

pub(super) enum Protocol {
    WebSocket { accept: String, version: Option<&'static str> },
    Spdy,
}

enum Input {
    Data(Vec<u8>),
    End,
}

enum Transport {
    WebSocket(Box<websocket::Connection>),
    Spdy(spdy::Connection),
}

pub(super) struct Session {
    transport: Transport,
    streams: Streams,
}

impl Protocol {
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        let upgrade = headers.get(header::UPGRADE)?.as_bytes();
        if upgrade.eq_ignore_ascii_case(b"SPDY/3.1") {
            return Some(Self::Spdy);
        }
        let offered = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|list| list.to_str().ok());
        let version = offered
            .flat_map(|list| list.split(','))
            .find_map(|one| [V5, V4].into_iter().find(|known| *known == one.trim()));
        Some(Self::WebSocket { accept: derive_accept_key(headers.get(header::SEC_WEBSOCKET_KEY)?.as_bytes()), version })
    }

    pub(super) fn accept(&self) -> Answer {
        match self {
            Self::WebSocket { accept, version } => accept_websocket(accept, *version),
            Self::Spdy => Response::builder()
                .status(StatusCode::SWITCHING_PROTOCOLS)
                .header(header::CONNECTION, "Upgrade")
                .header(header::UPGRADE, "SPDY/3.1")
                .header("X-Stream-Protocol-Version", V4)
                .body(whole(""))
                .map_err(|_| Cut),
        }
    }

    /// Gives the command's input too, if it has any. `None` if the client hangs up.
    pub(super) async fn open(self, upgraded: Upgraded, streams: Streams) -> Option<(Session, Option<String>)> {
        let transport = match self {
            Self::Spdy => Transport::Spdy(spdy::Connection::open(TokioIo::new(upgraded), &streams.0).await?),
            Self::WebSocket { .. } => {
                Transport::WebSocket(websocket::Connection::open(TokioIo::new(upgraded)).await.into())
            }
        };
        let (has_input, mut input) = (streams.0.contains(&Channel::Stdin), Vec::new());
        let mut session = Session { transport, streams };
        while has_input && let Ok(Some(Input::Data(data))) = tokio::time::timeout(INPUT_PAUSE, session.input()).await {
            input.extend(data);
        }
        Some((session, has_input.then(|| String::from_utf8_lossy(&input).into_owned())))
    }
}

impl Session {
    async fn input(&mut self) -> Option<Input> {
        match &mut self.transport {
            Transport::WebSocket(connection) => connection.input().await,
            Transport::Spdy(connection) => connection.input().await,
        }
    }

    pub(super) async fn hung_up(&mut self) {
        while self.input().await.is_some() {}
    }

    pub(super) async fn finish(mut self, reply: &Reply) -> Option<()> {
        let outcome = outcome(reply.status?, reply.exit_code).to_string();
        // A terminal has one stream for both.
        let errors = if self.streams.0.contains(&Channel::Resize) { Channel::Stdout } else { Channel::Stderr };
        let mut output = vec![(Channel::Stdout, &reply.body), (errors, &reply.stderr), (Channel::Status, &outcome)];
        output.retain(|(channel, text)| self.streams.0.contains(channel) && !text.is_empty());
        match &mut self.transport {
            Transport::WebSocket(connection) => connection.finish(&output).await?,
            Transport::Spdy(connection) => connection.finish(&output).await?,
        }
        // To close a socket with unread input would reset it, and lose the output.
        tokio::spawn(async move { tokio::time::timeout(INPUT_PAUSE, self.hung_up()).await });
        Some(())
    }
}

fn outcome(code: u16, exit_code: u8) -> Value {
    match (code, exit_code) {
        (300.., _) => status(code, &format!("the command could not be run: {code}")),
        (_, 0) => json!({"metadata": {}, "status": "Success"}),
        _ => json!({"metadata": {}, "status": "Failure", "reason": "NonZeroExitCode",
            "message": format!("command terminated with non-zero exit code: exit status {exit_code}"),
            "details": {"causes": [{"reason": "ExitCode", "message": exit_code.to_string()}]}}),
    }
}
