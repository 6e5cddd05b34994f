//! The `relay` role. An engine runs it in the box, and it joins its input and output to the agent's server.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::{
        fd::AsFd,
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixStream},
    },
    time::{Duration, Instant},
};

const INIT_DEADLINE: Duration = Duration::from_secs(30);
const BUFFER_BYTES: usize = 64 << 10;

/// It is no file, so nothing in the box can replace it.
pub fn address() -> SocketAddr {
    SocketAddr::from_abstract_name("deskbox-agent").expect("it is short")
}

/// Only the engine can give the box a process whose parent is outside it.
pub fn is_relay(stream: &tokio::net::UnixStream) -> bool {
    let pid = stream.peer_cred().ok().and_then(|peer| peer.pid());
    let status = pid
        .and_then(|pid| fs::read(format!("/proc/{pid}/status")).ok())
        .unwrap_or_default();
    status
        .split(|byte| *byte == b'\n')
        .any(|line| line == b"PPid:\t0")
}

pub fn run() -> io::Result<()> {
    // Init may not have run its first line yet, and there is nothing to wait on until it has.
    let deadline = Instant::now() + INIT_DEADLINE;
    let server = loop {
        match UnixStream::connect_addr(&address()) {
            Err(_) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            connected => break connected?,
        }
    };
    let (input, output) = (
        io::stdin().as_fd().try_clone_to_owned()?,
        io::stdout().as_fd().try_clone_to_owned()?,
    );
    let inward = server.try_clone()?;
    std::thread::Builder::new().spawn(move || {
        let _ = pour(File::from(input), inward);
        std::process::exit(0)
    })?;
    pour(server, File::from(output))
}

/// `io::copy` would splice, which holds a pipe's lock against its reader while it waits for more.
fn pour(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    while let count @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..count])?;
    }
    Ok(())
}
