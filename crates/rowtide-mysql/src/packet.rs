//! MySQL's packet framing: three bytes of length, a sequence number, and the payload.

use std::io;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use mysql_common::proto::codec::packet_to_chunks;
use rowtide_connect::{TlsClient, TlsStream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_util::either::Either;

use crate::Error;
use crate::silence::{Watch, watched};

const HEADER: usize = 4;
const MAX_PAYLOAD_LEN: usize = 0xFF_FFFF;
const BUFFER: usize = 256 << 10;
const SMALLEST_READ: usize = 16 << 10;
/// MySQL's own limit is 1 GiB and a header.
const LARGEST_MESSAGE: usize = (1 << 30) + (1 << 20);

/// Consecutive result rows or log events, as they came from the socket.
#[derive(Debug)]
pub struct Packets(Layout);

#[derive(Debug)]
enum Layout {
    Framed(Bytes),
    Joined(Bytes),
}

impl Packets {
    /// Each row or event, without its framing and its leading zero byte.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Send {
        let (mut joined, mut framed) = match &self.0 {
            Layout::Framed(bytes) => (None, &bytes[..]),
            Layout::Joined(bytes) => (Some(&bytes[1..]), &[][..]),
        };
        std::iter::from_fn(move || {
            let Some(length) = payload_length(framed) else { return joined.take() };
            let (packet, rest) = framed.split_at(HEADER + length);
            framed = rest;
            Some(&packet[HEADER + 1..])
        })
    }

    /// Their size in bytes.
    pub fn size(&self) -> usize {
        let (Layout::Framed(bytes) | Layout::Joined(bytes)) = &self.0;
        bytes.len()
    }
}

/// Frames rows or events of under 16 MiB as a server does, for what stands in for one.
impl<'a> FromIterator<&'a [u8]> for Packets {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(items: I) -> Self {
        let mut framed = BytesMut::new();
        items.into_iter().for_each(|item| _ = packet_to_chunks(0, &mut Buf::chain(&[0][..], item), &mut framed));
        Self(Layout::Framed(framed.freeze()))
    }
}

#[inline]
fn payload_length(bytes: &[u8]) -> Option<usize> {
    bytes.first_chunk::<HEADER>().map(|header| (u32::from_le_bytes(*header) as usize) & MAX_PAYLOAD_LEN)
}

pub(crate) fn is_eof(packet: &[u8]) -> bool {
    packet.first() == Some(&0xFE) && packet.len() < 9
}

#[derive(Debug)]
pub(crate) struct PacketStream {
    socket: Either<TcpStream, Box<TlsStream>>,
    received: BytesMut,
    sequence: u8,
    /// Without one, the caller has a deadline of its own.
    pub(crate) watch: Option<Watch>,
    /// How long a read may bring nothing, once the server sends heartbeats.
    pub(crate) longest_silence: Option<Duration>,
}

impl PacketStream {
    pub(crate) fn new(socket: TcpStream) -> Self {
        Self {
            socket: Either::Left(socket),
            received: BytesMut::new(),
            sequence: 0,
            watch: None,
            longest_silence: None,
        }
    }

    /// Goes on inside TLS.
    pub(crate) async fn encrypt(self, client: &TlsClient<'_>) -> Result<Self, Error> {
        match self.socket {
            Either::Left(socket) if self.received.is_empty() => {
                Ok(Self { socket: Either::Right(Box::new(client.handshake(socket).await?)), ..self })
            }
            // Anyone on the way may have written them, and they would be read as if they had come through TLS.
            _ => Err(Error::Protocol(
                "bytes came between the greeting and the TLS handshake; check what stands between this machine and \
                 the server"
                    .into(),
            )),
        }
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        matches!(self.socket, Either::Right(_))
    }

    /// Starts a new exchange.
    pub(crate) async fn command(&mut self, payload: &[u8]) -> io::Result<()> {
        self.sequence = 0;
        self.reply(payload).await
    }

    /// Answers the last message that was read.
    pub(crate) async fn reply(&mut self, mut payload: &[u8]) -> io::Result<()> {
        let mut framed = BytesMut::new();
        self.sequence = packet_to_chunks(self.sequence, &mut payload, &mut framed);
        while !framed.is_empty() {
            if watched(self.watch.as_ref(), self.socket.write_buf(&mut framed)).await? == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
        }
        watched(self.watch.as_ref(), self.socket.flush()).await
    }

    /// Reads one message, which spans several packets from 16 MiB on. An error packet becomes an error.
    pub(crate) async fn message(&mut self) -> Result<Bytes, Error> {
        let mut message = self.packet().await?;
        if message.len() == MAX_PAYLOAD_LEN {
            let mut joined = message.to_vec();
            while message.len() == MAX_PAYLOAD_LEN {
                message = self.packet().await?;
                if joined.len() + message.len() > LARGEST_MESSAGE {
                    return Err(Error::Protocol("the server sent a row or event of over 1 GiB".into()));
                }
                joined.extend_from_slice(&message);
            }
            message = joined.into();
        }
        if message.first() == Some(&0xFF) { Err(Error::from_packet(&message)) } else { Ok(message) }
    }

    /// Reads all the binary rows or log events that have arrived, at least one; or `None` at their end.
    pub(crate) async fn data(&mut self) -> Result<Option<Packets>, Error> {
        self.receive_packet().await?;
        let mut end = 0;
        while let Some(length @ 1..MAX_PAYLOAD_LEN) = payload_length(&self.received[end..])
            && let Some([0, ..]) = self.received.get(end + HEADER..end + HEADER + length)
        {
            end += HEADER + length;
        }
        if end > 0 {
            return Ok(Some(Packets(Layout::Framed(self.received.split_to(end).freeze()))));
        }
        match self.message().await? {
            message if message.first() == Some(&0) => Ok(Some(Packets(Layout::Joined(message)))),
            message if is_eof(&message) => Ok(None),
            message => Err(Error::from_packet(&message)),
        }
    }

    async fn packet(&mut self) -> io::Result<Bytes> {
        let length = self.receive_packet().await?;
        self.sequence = self.received[HEADER - 1].wrapping_add(1);
        self.received.advance(HEADER);
        Ok(self.received.split_to(length).freeze())
    }

    /// Waits until a whole packet is in the buffer, and returns the length of its payload.
    async fn receive_packet(&mut self) -> io::Result<usize> {
        loop {
            let length = payload_length(&self.received).unwrap_or(0);
            let missing = (HEADER + length).saturating_sub(self.received.len());
            if missing == 0 {
                return Ok(length);
            }
            if self.received.capacity() - self.received.len() < missing.max(SMALLEST_READ) {
                // A fresh buffer, since `reserve` would stay as large as the largest packet so far.
                let mut larger = BytesMut::with_capacity(self.received.len() + missing.max(BUFFER));
                larger.extend_from_slice(&self.received);
                self.received = larger;
            }
            let read = self.socket.read_buf(&mut self.received);
            let outcome = match self.longest_silence {
                Some(limit) => tokio::time::timeout(limit, read).await.unwrap_or_else(|_| {
                    Err(io::Error::new(io::ErrorKind::TimedOut, format!("no heartbeat for {limit:?}")))
                }),
                None => watched(self.watch.as_ref(), read).await,
            };
            match outcome {
                Ok(1..) => {}
                // That is how TLS reports a close without a goodbye.
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
                _ => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed the connection")),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_event_that_arrives_slowly_is_no_silence() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut stream = PacketStream::new(TcpStream::connect(listener.local_addr().unwrap()).await.unwrap());
        let (mut server, limit) = (listener.accept().await.unwrap().0, Duration::from_secs(1));
        stream.longest_silence = Some(limit);
        let trickle = async {
            for byte in b"\x06\0\0\0\0event" {
                tokio::time::sleep(limit / 5).await;
                server.write_u8(*byte).await.unwrap();
            }
        };
        let (events, ()) = tokio::join!(stream.data(), trickle);
        assert_eq!(Vec::from_iter(events.unwrap().unwrap().iter()), [b"event"]);
        assert!(stream.data().await.unwrap_err().to_string().contains("no heartbeat for 1s"));
    }
}
