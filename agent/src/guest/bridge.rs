//! Joins each connection that the host opens on a serial port to a socket in the machine.

use std::{
    fs::File,
    io::{self, Read, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    sync::Arc,
};

use bytes::{Bytes, BytesMut};
use deskbox_proto::channel::{Frame, MOST_DATA_BYTES, PADDING};
use parking_lot::Mutex;
use rustix::fs::inotify;

struct Port {
    file: File,
    /// The nonce of the connection that may write. It is held through each frame.
    current: Mutex<Bytes>,
}

/// The kernel learns of its ports a moment after it has found their device.
fn open(number: u8) -> io::Result<File> {
    let changes = inotify::init(inotify::CreateFlags::CLOEXEC)?;
    inotify::add_watch(&changes, "/dev", inotify::WatchFlags::CREATE)?;
    loop {
        let is_ours =
            |name: &str| name.starts_with("vport") && name.ends_with(&format!("p{number}"));
        if let Some(port) = std::fs::read_dir("/dev")?
            .flatten()
            .find(|entry| is_ours(&entry.file_name().to_string_lossy()))
        {
            return File::options().read(true).write(true).open(port.path());
        }
        rustix::io::read(&changes, &mut [0; 4096])?;
    }
}

pub fn start(number: u8, socket: &'static str) -> io::Result<()> {
    let port = Arc::new(Port {
        file: open(number)?,
        current: Mutex::default(),
    });
    std::thread::spawn(move || {
        let Err(error) = port.carry_in(socket);
        crate::init::note(format_args!("the channel has failed: {error}"));
        super::machine::power_off()
    });
    Ok(())
}

impl Port {
    fn carry_in(self: Arc<Self>, socket: &str) -> io::Result<!> {
        let (mut read, mut buffer) = (BytesMut::new(), vec![0; MOST_DATA_BYTES]);
        let mut inner: Option<UnixStream> = None;
        let end =
            |stream: Option<UnixStream>| drop(stream.map(|stream| stream.shutdown(Shutdown::Both)));
        loop {
            let count = (&self.file).read(&mut buffer)?;
            if count == 0 {
                end(inner.take());
                // Unlike a read, a write waits until the host is there.
                let _writing = self.current.lock();
                (&self.file).write_all(&[PADDING])?;
            }
            read.extend_from_slice(&buffer[..count]);
            while let Some(frame) = Frame::take(&mut read) {
                match frame {
                    Frame::Open(nonce) => end(inner.replace(self.connect(nonce, socket)?)),
                    // If the other end has gone, the way out says so.
                    Frame::Data(data) => {
                        drop(inner.as_ref().map(|mut stream| stream.write_all(&data)))
                    }
                    Frame::Close => end(inner.take()),
                }
            }
        }
    }

    fn connect(self: &Arc<Self>, nonce: Bytes, socket: &str) -> io::Result<UnixStream> {
        self.current.lock().clone_from(&nonce);
        self.send(&nonce, &Frame::Open(nonce.clone()))?;
        let (stream, port) = (UnixStream::connect(socket)?, self.clone());
        let mut outward = stream.try_clone()?;
        std::thread::spawn(move || {
            let mut buffer = vec![0; MOST_DATA_BYTES];
            while let Ok(count @ 1..) = outward.read(&mut buffer) {
                port.send(
                    &nonce,
                    &Frame::Data(Bytes::copy_from_slice(&buffer[..count])),
                )?;
            }
            port.send(&nonce, &Frame::Close)
        });
        Ok(stream)
    }

    fn send(&self, nonce: &Bytes, frame: &Frame) -> io::Result<()> {
        let current = self.current.lock();
        match *current == nonce {
            true => (&self.file).write_all(&frame.encode()),
            false => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }
}
