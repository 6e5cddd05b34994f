//! The host's end of a machine's serial ports.

use std::{io, path::Path, time::Duration};

use bytes::{Bytes, BytesMut};
use deskbox_proto::{
    Error, Result,
    channel::{Frame, MOST_DATA_BYTES, Order},
    guard::random_hex,
    text::shorten,
    transport::connect_unix,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream},
    net::unix::OwnedReadHalf,
};

const BUFFER_BYTES: usize = 256 << 10;
const MOST_ANSWER_BYTES: u64 = 4096;

struct Frames(OwnedReadHalf, BytesMut);

impl Frames {
    async fn next(&mut self) -> io::Result<Frame> {
        loop {
            if let Some(frame) = Frame::take(&mut self.1) {
                return Ok(frame);
            }
            self.1.reserve(BUFFER_BYTES);
            if self.0.read_buf(&mut self.1).await? == 0 {
                return Err(io::Error::other("the machine has ended"));
            }
        }
    }
}

/// It waits for as long as the machine is paused, or has another connection on that port.
pub async fn dial(socket: &Path) -> Result<DuplexStream> {
    let open = Frame::Open(random_hex::<8>()?.into());
    let (from_machine, mut to_machine) = connect_unix(socket)?.into_split();
    let (mut frames, greeting) = (Frames(from_machine, BytesMut::new()), open.encode());
    let answer = async {
        while frames.next().await? != open {}
        Ok(())
    };
    tokio::try_join!(to_machine.write_all(&greeting), answer)?;
    let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
    let (mut from_caller, mut to_caller) = tokio::io::split(ours);
    let inward = async move {
        let mut buffer = vec![0; MOST_DATA_BYTES];
        while let count @ 1.. = from_caller.read(&mut buffer).await? {
            to_machine
                .write_all(&Frame::Data(Bytes::copy_from_slice(&buffer[..count])).encode())
                .await?;
        }
        io::Result::Ok(())
    };
    let outward = async move {
        while let Frame::Data(data) = frames.next().await? {
            to_caller.write_all(&data).await?;
        }
        Ok(())
    };
    tokio::spawn(async {
        futures::future::select(Box::pin(inward), Box::pin(outward))
            .await
            .factor_first()
            .0
    });
    Ok(theirs)
}

pub async fn give(socket: &Path, order: &Order, patience: Duration) -> Result<()> {
    let exchange = async {
        let (mut stream, mut answer) = (dial(socket).await?, String::new());
        stream
            .write_all(format!("{}\n", serde_json::json!(order)).as_bytes())
            .await?;
        match BufReader::new(stream.take(MOST_ANSWER_BYTES))
            .read_line(&mut answer)
            .await?
        {
            0 => Err(Error::unavailable("the machine has ended")),
            1 => Ok(()),
            _ => Err(Error::precondition(shorten(answer.trim(), 500))),
        }
    };
    tokio::time::timeout(patience, exchange)
        .await
        .unwrap_or_else(|_| Err(Error::timeout("the machine does not answer")))
}
