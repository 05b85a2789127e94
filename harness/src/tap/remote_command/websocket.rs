//! Channels over a WebSocket: each message starts with its channel's number.

use futures::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};

use super::{Channel, Input};

const STDIN: u8 = Channel::Stdin as u8;
/// In version 5, this closes the channel whose number follows.
const CLOSE: u8 = 255;

pub(super) struct Connection(WebSocketStream<TokioIo<Upgraded>>);

impl Connection {
    pub(super) async fn open(socket: TokioIo<Upgraded>) -> Self {
        Self(WebSocketStream::from_raw_socket(socket, Role::Server, None).await)
    }

    pub(super) async fn input(&mut self) -> Option<Input> {
        loop {
            let message = self.0.next().await?.ok()?;
            if message.is_binary() || message.is_text() {
                match &message.into_data()[..] {
                    [STDIN, data @ ..] => return Some(Input::Data(data.to_vec())),
                    [CLOSE, STDIN] => return Some(Input::End),
                    _ => {}
                }
            }
        }
    }

    pub(super) async fn finish(&mut self, output: &[(Channel, &String)]) -> Option<()> {
        for (channel, text) in output {
            self.0.send(Message::binary([&[*channel as u8], text.as_bytes()].concat())).await.ok()?;
        }
        self.0.close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() })).await.ok()
    }
}
