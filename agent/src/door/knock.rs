//! The start of each connection to a pod.

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    time::Duration,
};

use deskbox_proto::{
    boot::{Pod, WELCOME},
    guard,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const DEADLINE: Duration = Duration::from_secs(5);
const STALL_DEADLINE: Duration = Duration::from_secs(300);
const TOKEN_BYTES: usize = 64;

fn check(token: [u8; TOKEN_BYTES], pod: &Pod) -> io::Result<()> {
    match guard::hash(&String::from_utf8_lossy(&token)) == pod.token {
        true => Ok(()),
        false => Err(io::ErrorKind::PermissionDenied.into()),
    }
}

pub async fn answer(stream: &mut tokio::net::TcpStream, pod: &Pod) -> io::Result<()> {
    let mut token = [0; TOKEN_BYTES];
    tokio::time::timeout(DEADLINE, stream.read_exact(&mut token)).await??;
    check(token, pod)?;
    stream.write_u8(WELCOME).await
}

/// The first connection that has the token.
pub fn accept_one(listener: &TcpListener, pod: &Pod) -> io::Result<TcpStream> {
    loop {
        let ((mut stream, _), mut token) = (listener.accept()?, [0; TOKEN_BYTES]);
        stream.set_read_timeout(Some(DEADLINE))?;
        if stream.read_exact(&mut token).is_ok() && check(token, pod).is_ok() {
            stream.set_read_timeout(Some(STALL_DEADLINE))?;
            return stream.write_all(&[WELCOME]).map(|()| stream);
        }
    }
}
