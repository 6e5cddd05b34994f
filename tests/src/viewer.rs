//! A viewer without a browser: the WebSocket behind a link, and the picture that it adds up to.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::{Picture, patience};

/// A connection that counts what it reads.
pub struct Counted {
    stream: TcpStream,
    pub bytes: usize,
}

impl Counted {
    pub fn connect(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        Self { stream, bytes: 0 }
    }

    /// Reads give up then.
    pub fn wait_until(&self, deadline: Instant) {
        let left = deadline.saturating_duration_since(Instant::now());
        self.stream
            .set_read_timeout(Some(left.max(Duration::from_micros(1))))
            .unwrap();
    }
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream
            .read(buffer)
            .inspect(|count| self.bytes += count)
    }
}

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Viewer {
    socket: WebSocket<Counted>,
    /// A JPEG leaves it as it was, until the exact pixels follow.
    pub picture: Picture,
    pub status: Value,
    /// The close code and its reason.
    pub farewell: Option<(u16, String)>,
    pub updates: usize,
    /// Whether it says that it has drawn each update.
    pub keeps_up: bool,
}

impl Viewer {
    pub fn greet(link: &str, password: &str) -> Self {
        let stream = Counted::connect(link.split('/').nth(2).unwrap());
        let (socket, _) =
            tungstenite::client(format!("{}/screen", link.replacen("http", "ws", 1)), stream)
                .unwrap();
        let mut viewer = Self {
            socket,
            picture: Picture::black(0, 0),
            status: Value::Null,
            farewell: None,
            updates: 0,
            keeps_up: true,
        };
        viewer.send(&json!({"hello": {"password": password}}));
        viewer
    }

    /// Returns once it has the screen.
    #[track_caller]
    pub fn open(link: &str) -> Self {
        let mut viewer = Self::greet(link, "");
        viewer.until(|viewer| viewer.updates > 0);
        viewer
    }

    pub fn send(&mut self, message: &Value) {
        // A connection that has been closed is found out by reading.
        let _ = self.socket.send(message.to_string().into());
    }

    pub fn input(&mut self, input: Value) {
        self.send(&Value::from_iter([("input", input)]));
    }

    pub fn bytes(&self) -> usize {
        self.socket.get_ref().bytes
    }

    #[track_caller]
    pub fn until(&mut self, mut is_done: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + patience();
        while !is_done(self) {
            assert!(
                self.farewell.is_none() && self.receive(deadline),
                "it stays at {} {:?}",
                self.status,
                self.farewell
            );
        }
    }

    #[track_caller]
    pub fn ending(&mut self) -> (u16, String) {
        self.until(|viewer| viewer.farewell.is_some());
        self.farewell.clone().unwrap()
    }

    /// Takes one message, unless the deadline comes first.
    pub fn receive(&mut self, deadline: Instant) -> bool {
        self.socket.get_ref().wait_until(deadline);
        match self.socket.read() {
            Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {
                return false;
            }
            Ok(Message::Text(text)) => {
                let mut message: Value = text.parse().unwrap();
                if message["status"].is_object() {
                    self.status = message["status"].take();
                }
            }
            Ok(Message::Binary(update)) => self.draw(&update),
            Ok(Message::Close(Some(frame))) => {
                self.farewell = Some((frame.code.into(), frame.reason.to_string()))
            }
            other => drop(other.unwrap()),
        }
        true
    }

    fn draw(&mut self, update: &[u8]) {
        let (length, rest) = update.split_first_chunk().unwrap();
        let (header, mut rest) = rest.split_at(u32::from_be_bytes(*length) as usize);
        let header: Value = serde_json::from_slice(header).unwrap();
        if let Ok([width, height]) = serde_json::from_value::<[usize; 2]>(header["size"].clone()) {
            self.picture = Picture::black(width, height);
        }
        if let Ok([x, y, width, height, from_y]) =
            serde_json::from_value::<[usize; 5]>(header["shift"].clone())
        {
            self.picture.copy((x, from_y), (x, y), (width, height));
        }
        for [x, y, width, _, length] in
            serde_json::from_value::<Vec<[usize; 5]>>(header["patches"].clone()).unwrap()
        {
            let file = rest.split_off(..length).unwrap();
            if file.starts_with(b"\x89PNG") {
                self.picture
                    .paste((x, y), width, &Picture::decode(file).rgb);
            }
        }
        self.updates += 1;
        if self.keeps_up {
            self.send(&json!({"drawn": true}));
        }
    }
}
