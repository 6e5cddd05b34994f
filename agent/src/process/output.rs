//! One of a program's output pipes.

use bytes::{Bytes, BytesMut};
use deskbox_proto::v1::exec_stream_response::Event;
use tokio::{io::AsyncReadExt, net::unix::pipe, sync::mpsc};

const CHUNK_BYTES: usize = 64 << 10;

const LARGEST_PIPE_BYTES: usize = (1 << 20) + 2 * CHUNK_BYTES;

pub struct Output {
    pipe: pipe::Receiver,
    wrap: fn(Bytes) -> Event,
    /// Read but not yet sent, so that `forward` loses nothing when it is cancelled.
    unsent: BytesMut,
}

impl Output {
    pub fn new(pipe: pipe::Receiver, wrap: fn(Bytes) -> Event) -> Self {
        Self {
            pipe,
            wrap,
            unsent: BytesMut::new(),
        }
    }

    pub async fn forward(&mut self, events: &mpsc::Sender<Event>) -> ! {
        loop {
            self.unsent.reserve(CHUNK_BYTES);
            let Ok(1..) = self.pipe.read_buf(&mut self.unsent).await else {
                break;
            };
            let Ok(permit) = events.reserve().await else {
                break;
            };
            permit.send((self.wrap)(self.unsent.split().freeze()));
        }
        std::future::pending().await
    }

    /// Sends what the program wrote before it ended.
    pub async fn finish(mut self, events: &mpsc::Sender<Event>) {
        // A background child may write for ever, so no more is taken than a pipe can hold.
        let mut piece = [0; 8192];
        while self.unsent.len() < LARGEST_PIPE_BYTES
            && let Ok(count @ 1..) = rustix::io::read(&self.pipe, &mut piece)
        {
            self.unsent.extend_from_slice(&piece[..count]);
        }
        if !self.unsent.is_empty() {
            let _ = events.send((self.wrap)(self.unsent.split().freeze())).await;
        }
        // A background child that still writes would die of a closed pipe.
        tokio::spawn(async move { tokio::io::copy(&mut self.pipe, &mut tokio::io::sink()).await });
    }
}
