//! How files travel to and from a box: a tar archive whose first entry is the file or folder itself.
//!
//! Packing and unpacking block, and the types here join them to async streams.

mod pack;
mod unpack;

use std::io::{self, Read, Write};

use bytes::{Buf, Bytes, BytesMut};
use tokio::sync::mpsc;

use crate::{Error, Result};
pub use pack::{expected_bytes, pack};
pub use unpack::{Unpacked, destination, unpack};

const CHUNK_BYTES: usize = 512 << 10;
/// Chunks in flight, which bounds the memory of a copy of any size.
pub const BACKLOG: usize = 4;

/// The name under which `path` goes into a folder. A trailing `/.` means its contents.
pub fn name_of(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit('/').next() {
        None | Some("" | ".." | "~") => ".",
        Some(name) => name,
    }
}

/// Cuts what is written into chunks, and hands each to `send`, which says whether anyone still listens.
pub struct ChunkWriter<Send> {
    buffer: BytesMut,
    send: Send,
}

impl<Send: FnMut(Bytes) -> bool> ChunkWriter<Send> {
    pub fn new(send: Send) -> Self {
        Self {
            buffer: BytesMut::new(),
            send,
        }
    }
}

impl<Send: FnMut(Bytes) -> bool> Write for ChunkWriter<Send> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.reserve(CHUNK_BYTES - self.buffer.len());
        let count = bytes.len().min(CHUNK_BYTES - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..count]);
        if self.buffer.len() == CHUNK_BYTES {
            self.flush()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.buffer.is_empty() || (self.send)(self.buffer.split().freeze()) {
            true => Ok(()),
            false => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }
}

/// Reads chunks until `None` arrives. A sender that just goes away has been cut off.
pub struct ChunkReader {
    chunks: mpsc::Receiver<Option<Bytes>>,
    current: Option<Bytes>,
}

impl ChunkReader {
    pub fn new() -> (mpsc::Sender<Option<Bytes>>, Self) {
        let (sender, chunks) = mpsc::channel(BACKLOG);
        (
            sender,
            Self {
                chunks,
                current: Some(Bytes::new()),
            },
        )
    }
}

impl Read for ChunkReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.as_ref().is_some_and(Bytes::is_empty) {
            self.current = self
                .chunks
                .blocking_recv()
                .ok_or_else(|| io::Error::other("the copy was cut off"))?;
        }
        self.current
            .as_mut()
            .map_or(Ok(0), |chunk| chunk.reader().read(buffer))
    }
}

/// Copies exactly `size` bytes, in pieces that are large enough to be fast.
fn copy_exactly(from: impl Read, to: &mut impl Write, size: u64) -> io::Result<()> {
    let capacity = usize::try_from(size).map_or(CHUNK_BYTES, |size| size.min(CHUNK_BYTES));
    match io::copy(
        &mut io::BufReader::with_capacity(capacity, from.take(size)),
        to,
    )? == size
    {
        true => Ok(()),
        false => Err(io::Error::other("it ended early")),
    }
}

fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(Error::invalid(reason))
}

/// What `write` writes, as it is written. It runs on a thread of its own, and fails once the stream is dropped.
pub fn streamed(write: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'static) -> Chunks {
    let (sender, chunks) = mpsc::channel(BACKLOG);
    tokio::task::spawn_blocking(move || {
        let mut writer = ChunkWriter::new(|chunk| sender.blocking_send(Ok(chunk)).is_ok());
        if let Err(error) = write(&mut writer).and_then(|()| Ok(writer.flush()?)) {
            let _ = sender.blocking_send(Err(error));
        }
    });
    Box::pin(tokio_stream::wrappers::ReceiverStream::new(chunks))
}

pub type Chunks = futures::stream::BoxStream<'static, Result<Bytes>>;

/// Fails once more than `limit` bytes have come.
pub fn at_most(limit: u64, chunks: Chunks) -> Chunks {
    let mut total = 0;
    Box::pin(futures::StreamExt::map(chunks, move |chunk| {
        total += chunk.as_ref().map_or(0, Bytes::len) as u64;
        match total > limit {
            true => Err(Error::exhausted(format!(
                "it is larger than {}",
                crate::units::show_bytes(limit)
            ))),
            false => chunk,
        }
    }))
}
