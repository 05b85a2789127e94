//! Channels over SPDY/3.1, as far as client-go uses it.
//!
//! Its streams come in a fixed order, so their compressed headers need not be read.

use std::io::Write;

use bytes::{Buf, Bytes, BytesMut};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Channel, Input};

/// The first word of a control frame is its version and type. That of a data frame is its stream.
const SYN_STREAM: u32 = 0x8003_0001;
const SYN_REPLY: u32 = 0x8003_0002;
const PING: u32 = 0x8003_0006;
const FIN: u8 = 1;
const LARGEST_FRAME: usize = 1 << 20;

pub(super) struct Connection {
    socket: TokioIo<Upgraded>,
    received: BytesMut,
    streams: Vec<(Channel, u32)>,
    has_input_ended: bool,
}

impl Connection {
    pub(super) async fn open(socket: TokioIo<Upgraded>, channels: &[Channel]) -> Option<Self> {
        let mut connection = Self { socket, received: BytesMut::new(), streams: Vec::new(), has_input_ended: false };
        // All headers of a connection are one compressed stream.
        let mut headers = ZlibEncoder::new(Vec::new(), Compression::none());
        while let Some(channel) = channels.get(connection.streams.len()) {
            let (SYN_STREAM, _, mut payload) = connection.receive().await? else { continue };
            let stream = payload.try_get_u32().ok()?;
            headers.write_all(&0_u32.to_be_bytes()).and_then(|()| headers.flush()).ok()?;
            let reply = [&stream.to_be_bytes()[..], &std::mem::take(headers.get_mut())].concat();
            connection.send(SYN_REPLY, 0, &reply).await?;
            connection.streams.push((*channel, stream));
        }
        Some(connection)
    }

    fn stream(&self, channel: Channel) -> Option<u32> {
        self.streams.iter().find(|(one, _)| *one == channel).map(|(_, stream)| *stream)
    }

    /// The next frame but for pings: its first word, its flags and its payload.
    async fn receive(&mut self) -> Option<(u32, u8, Bytes)> {
        loop {
            match self.received[..] {
                [_, _, _, _, flags, a, b, c, ref rest @ ..]
                    if rest.len() >= u32::from_be_bytes([0, a, b, c]) as usize =>
                {
                    let (first, length) = (self.received.get_u32(), self.received.get_u32() & 0xff_ffff);
                    let payload = self.received.split_to(length as usize).freeze();
                    if first != PING {
                        return Some((first, flags, payload));
                    }
                    self.send(PING, 0, &payload).await?;
                }
                _ => drop(self.socket.read_buf(&mut self.received).await.ok().filter(|read| *read > 0)?),
            }
        }
    }

    async fn send(&mut self, first: u32, flags: u8, payload: &[u8]) -> Option<()> {
        let length = u32::try_from(payload.len()).ok()?.to_be_bytes();
        self.socket.write_all(&[&first.to_be_bytes()[..], &[flags], &length[1..], payload].concat()).await.ok()?;
        self.socket.flush().await.ok()
    }

    pub(super) async fn input(&mut self) -> Option<Input> {
        while !std::mem::take(&mut self.has_input_ended) {
            let (first, flags, payload) = self.receive().await?;
            if Some(first) == self.stream(Channel::Stdin) {
                self.has_input_ended = flags & FIN != 0;
                return Some(Input::Data(payload.into()));
            }
        }
        Some(Input::End)
    }

    pub(super) async fn finish(&mut self, output: &[(Channel, &String)]) -> Option<()> {
        for (channel, text) in output {
            for chunk in text.as_bytes().chunks(LARGEST_FRAME) {
                self.send(self.stream(*channel)?, 0, chunk).await?;
            }
        }
        for (_, stream) in self.streams.clone().into_iter().rev() {
            self.send(stream, FIN, &[]).await?;
        }
        Some(())
    }
}
