//! One of a program's output pipes.

use std::convert::Infallible;

use bytes::{Bytes, BytesMut};
use deskbox_proto::v1::exec_stream_response::Event;
use tokio::{io::AsyncReadExt, net::unix::pipe, sync::mpsc};

const CHUNK_BYTES: usize = 64 << 10;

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

    pub async fn forward(&mut self, events: &mpsc::Sender<Event>) -> Infallible {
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
        let buffered = rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0);
        let mut rest = (&mut self.pipe).take(buffered);
        while let Ok(1..) = rest.read_buf(&mut self.unsent).await {}
        if !self.unsent.is_empty() {
            let _ = events.send((self.wrap)(self.unsent.split().freeze())).await;
        }
        // A background child that still writes would die of a closed pipe.
        tokio::spawn(async move { tokio::io::copy(&mut self.pipe, &mut tokio::io::sink()).await });
    }
}
