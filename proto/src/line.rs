//! A stream of bytes inside WebSockets, which outlasts any one of them.
//!
//! A binary message is a piece of the stream, and an empty one is its end. A text message is the
//! number of pieces that its sender has received. Each side starts a socket with that number, and the
//! other goes on from there. So no byte is lost, and none arrives twice.

use std::{collections::VecDeque, io, time::Duration};

use bytes::{Bytes, BytesMut};
use futures::{Sink, SinkExt, Stream, StreamExt};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf},
    sync::watch,
    time::{Instant, interval_at, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        self, Message,
        protocol::{Role, WebSocketConfig},
    },
};

/// Vendors' proxies take `Authorization` for themselves.
pub const TOKEN: http::HeaderName = http::HeaderName::from_static("deskbox-token");
/// A line is opened with this, and then taken up again without it.
pub const OPENING: &str = "open";
/// The first part of a line's path says where it leads, and the second names it.
pub const TO_AGENT: &str = "agent";
pub const TO_DOORMAN: &str = "doorman";
/// How long the side that dials keeps trying. The other waits a little longer.
pub const PATIENCE: Duration = Duration::from_secs(45);

pub const PIECE_BYTES: usize = 256 << 10;
/// It bounds what is kept to be sent again, and is enough for 80 MB/s at 100 ms.
const WINDOW_BYTES: usize = 8 << 20;
const CONFIRM_BYTES: usize = 512 << 10;
const HEARTBEAT: Duration = Duration::from_secs(10);
const SILENCE: Duration = Duration::from_secs(25);

pub struct Line<Local> {
    outbox: Outbox<Local>,
    inbox: Inbox<Local>,
}

struct Outbox<Local> {
    source: ReadHalf<Local>,
    unconfirmed: VecDeque<Bytes>,
    unconfirmed_bytes: usize,
    confirmed: u64,
    has_ended: bool,
}

struct Inbox<Local> {
    target: WriteHalf<Local>,
    undelivered: Bytes,
    received: u64,
}

enum Frame {
    Piece(Bytes),
    Count(u64),
}

fn nonsense() -> io::Error {
    io::Error::other("the other end has lost count")
}

async fn next(
    messages: &mut (impl Stream<Item = tungstenite::Result<Message>> + Unpin),
) -> io::Result<Frame> {
    loop {
        let message = timeout(SILENCE, messages.next()).await?;
        match message
            .ok_or(io::ErrorKind::UnexpectedEof)?
            .map_err(io::Error::other)?
        {
            Message::Binary(piece) => return Ok(Frame::Piece(piece)),
            Message::Text(count) => return count.parse().map(Frame::Count).map_err(|_| nonsense()),
            _ => {}
        }
    }
}

async fn send(
    sink: &mut (impl Sink<Message, Error = tungstenite::Error> + Unpin),
    message: impl Into<Message>,
) -> io::Result<()> {
    sink.send(message.into()).await.map_err(io::Error::other)
}

impl<Local: AsyncRead> Outbox<Local> {
    /// Forgets the pieces that have arrived, and says how many those are.
    fn confirm(&mut self, count: u64) -> io::Result<usize> {
        let more = count
            .checked_sub(self.confirmed)
            .and_then(|more| usize::try_from(more).ok());
        let more = more
            .filter(|more| *more <= self.unconfirmed.len())
            .ok_or_else(nonsense)?;
        self.unconfirmed_bytes -= self
            .unconfirmed
            .drain(..more)
            .map(|piece| piece.len())
            .sum::<usize>();
        self.confirmed = count;
        Ok(more)
    }

    async fn send_all(
        &mut self,
        mut sink: impl Sink<Message, Error = tungstenite::Error> + Unpin,
        mut theirs: watch::Receiver<u64>,
        mut ours: watch::Receiver<u64>,
    ) -> io::Result<()> {
        let (mut sent, mut buffer) = (0, BytesMut::new());
        let mut heartbeat = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        loop {
            while let Some(piece) = self.unconfirmed.get(sent) {
                send(&mut sink, piece.clone()).await?;
                sent += 1;
            }
            if buffer.capacity() < PIECE_BYTES / 16 {
                buffer = BytesMut::with_capacity(PIECE_BYTES);
            }
            let is_count_due = tokio::select! {
                read = self.source.read_buf(&mut buffer), if !self.has_ended && self.unconfirmed_bytes < WINDOW_BYTES => {
                    self.has_ended = read.unwrap_or(0) == 0;
                    self.unconfirmed_bytes += buffer.len();
                    self.unconfirmed.push_back(buffer.split().freeze());
                    false
                }
                _ = theirs.changed() => {
                    let count = *theirs.borrow_and_update();
                    sent -= self.confirm(count)?;
                    false
                }
                _ = ours.changed() => true,
                _ = heartbeat.tick() => true,
            };
            if is_count_due {
                let count = *ours.borrow_and_update();
                send(&mut sink, count.to_string()).await?;
            }
        }
    }
}

impl<Local: AsyncWrite> Inbox<Local> {
    async fn receive_all(
        &mut self,
        mut messages: impl Stream<Item = tungstenite::Result<Message>> + Unpin,
        theirs: &watch::Sender<u64>,
        ours: &watch::Sender<u64>,
    ) -> io::Result<()> {
        let mut unconfirmed_bytes = 0;
        while self
            .target
            .write_all_buf(&mut self.undelivered)
            .await
            .is_ok()
        {
            match next(&mut messages).await? {
                Frame::Count(count) => _ = theirs.send_replace(count),
                Frame::Piece(piece) if piece.is_empty() => break,
                Frame::Piece(piece) => {
                    unconfirmed_bytes += piece.len();
                    (self.received, self.undelivered) = (self.received + 1, piece);
                    // A smaller amount waits for the heartbeat.
                    let is_due = unconfirmed_bytes >= CONFIRM_BYTES;
                    ours.send_if_modified(|count| {
                        *count = self.received;
                        is_due
                    });
                    if is_due {
                        unconfirmed_bytes = 0;
                    }
                }
            }
        }
        Ok(())
    }
}

impl<Local: AsyncRead + AsyncWrite> Line<Local> {
    pub fn new(local: Local) -> Self {
        let (source, target) = tokio::io::split(local);
        Self {
            outbox: Outbox {
                source,
                unconfirmed: VecDeque::new(),
                unconfirmed_bytes: 0,
                confirmed: 0,
                has_ended: false,
            },
            inbox: Inbox {
                target,
                undelivered: Bytes::new(),
                received: 0,
            },
        }
    }

    /// Carries the line over a connection that has been upgraded. After an error, or if this is dropped, another may follow.
    pub async fn carry(
        &mut self,
        upgraded: impl AsyncRead + AsyncWrite + Unpin,
        role: Role,
    ) -> io::Result<()> {
        let limit = Some(PIECE_BYTES);
        let settings = WebSocketConfig::default()
            .max_message_size(limit)
            .max_frame_size(limit)
            .read_buffer_size(32 << 10);
        let (mut sink, mut messages) =
            WebSocketStream::from_raw_socket(upgraded, role, Some(settings))
                .await
                .split();
        send(&mut sink, self.inbox.received.to_string()).await?;
        // A new line has nothing to send again, and saves a round trip.
        if !self.outbox.unconfirmed.is_empty() {
            let Frame::Count(count) = next(&mut messages).await? else {
                return Err(nonsense());
            };
            self.outbox.confirm(count)?;
        }
        let (theirs, ours) = (
            watch::Sender::new(self.outbox.confirmed),
            watch::Sender::new(self.inbox.received),
        );
        tokio::select! {
            ending = self.outbox.send_all(sink, theirs.subscribe(), ours.subscribe()) => ending,
            ending = self.inbox.receive_all(messages, &theirs, &ours) => ending,
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::duplex;

    use super::*;

    /// Passes on so many bytes, and loses what else is under way.
    async fn wire(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, bytes: u64) {
        let _ = tokio::io::copy(&mut from.take(bytes), &mut to).await;
    }

    #[tokio::test]
    async fn every_byte_arrives_once_and_in_order_wherever_sockets_are_cut() {
        for seed in 0..30 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut sent = vec![
                0;
                if seed == 0 {
                    WINDOW_BYTES * 2
                } else {
                    random.usize(1..300_000)
                }
            ];
            random.fill(&mut sent);
            let ((caller, near), (far, callee)) = (
                duplex(random.usize(4000..40_000)),
                duplex(random.usize(4000..40_000)),
            );
            let (mut near, mut far) = (Line::new(near), Line::new(far));
            let cuts = async {
                loop {
                    let ((client, left), (right, server)) = (duplex(9000), duplex(9000));
                    let ((from_left, to_left), (from_right, to_right)) =
                        (tokio::io::split(left), tokio::io::split(right));
                    let most = if seed == 0 {
                        u64::MAX
                    } else {
                        1 << random.u32(2..18)
                    };
                    tokio::select! {
                        () = wire(from_left, to_right, random.u64(..most)) => {}
                        () = wire(from_right, to_left, random.u64(..most)) => {}
                        _ = near.carry(client, Role::Client) => {}
                        _ = far.carry(server, Role::Server) => {}
                    }
                }
            };
            let ((mut heard, mut said), (mut asked, mut answers)) =
                (tokio::io::split(caller), tokio::io::split(callee));
            let mut returned = vec![0; sent.len()];
            tokio::select! {
                () = cuts => unreachable!(),
                _ = tokio::io::copy(&mut asked, &mut answers) => unreachable!(),
                done = async { tokio::try_join!(said.write_all(&sent), heard.read_exact(&mut returned)) } => assert!(done.is_ok(), "seed {seed}"),
            }
            assert!(sent == returned, "seed {seed}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn heartbeats_keep_a_quiet_line_and_silence_breaks_it() {
        let ((_caller, near), (far, _callee), (client, mut server)) =
            (duplex(9), duplex(9), duplex(9000));
        let (mut near, mut far) = (Line::new(near), Line::new(far));
        let mut carrying = std::pin::pin!(near.carry(client, Role::Client));
        tokio::select! {
            ending = &mut carrying => panic!("{ending:?}"),
            ending = timeout(SILENCE * 100, far.carry(&mut server, Role::Server)) => assert!(ending.is_err()),
        }
        let ending = timeout(SILENCE * 2, carrying).await.unwrap();
        assert_eq!(ending.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
