//! As much of a VNC client (RFC 6143) as it takes to time a server.

use std::{
    fs::File,
    io::{BufReader, Read, Write},
    os::fd::AsFd,
    time::{Duration, Instant},
};

use deskbox_tests::{Counted, Picture, TestBox, eventually};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

/// The quickest on one machine.
pub const RAW: i32 = 0;
/// The standard's most compact. Its pixels are counted here, and not drawn.
pub const ZRLE: i32 = 16;
const COPY: i32 = 1;
const CURSOR: i32 = -239;
const PROCESS: &str = "x11vnc";

pub struct Vnc<'a> {
    desk: &'a TestBox<'a>,
    socket: BufReader<Counted>,
    pub picture: Picture,
}

/// Straight into the box's network, so that the peer pays for no relay.
fn connect(desk: &TestBox) -> Counted {
    let network = File::open(format!("/proc/{}/ns/net", desk.init_pid())).unwrap();
    let enter = || {
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
        Counted::connect("127.0.0.1:5900")
    };
    std::thread::scope(|scope| scope.spawn(enter).join().unwrap())
}

impl<'a> Vnc<'a> {
    /// Starts x11vnc with its defaults, and returns once it has sent the screen.
    pub fn start(desk: &'a TestBox<'a>, encoding: i32) -> Self {
        desk.ok("exec", &["--detach", "--name", PROCESS, "--", "x11vnc"]);
        eventually(true, || desk.ok("logs", &[PROCESS]).contains("PORT=5900"));
        let mut client = Self {
            desk,
            socket: BufReader::with_capacity(1 << 20, connect(desk)),
            picture: Picture::black(0, 0),
        };
        client.take(12);
        client.send(b"RFB 003.003\n");
        assert_eq!(client.number(4), 1, "it asks for no password");
        client.send(&[1]);
        client.picture = Picture::black(client.number(2), client.number(2));
        let format = client.take(16);
        assert_eq!([format[0], format[2], format[10]], [32, 0, 16], "BGRX");
        let name = client.number(4);
        client.take(name);
        let encodings = [COPY, encoding, CURSOR].map(i32::to_be_bytes);
        client.send(&[&[2, 0, 0, 3], encodings.as_flattened()].concat());
        client.ask_for_update(false);
        while client.receive(Instant::now() + Duration::from_secs(2)) {}
        client
    }

    pub fn bytes(&self) -> usize {
        self.socket.get_ref().bytes
    }

    pub fn press(&mut self, keysym: u16) {
        let [high, low] = keysym.to_be_bytes();
        self.send(
            &[1, 0]
                .map(|is_down| [4, is_down, 0, 0, 0, 0, high, low])
                .concat(),
        );
    }

    pub fn wheel_down(&mut self, (x, y): (u16, u16)) {
        let ([x0, x1], [y0, y1]) = (x.to_be_bytes(), y.to_be_bytes());
        self.send(&[16, 0].map(|buttons| [5, buttons, x0, x1, y0, y1]).concat());
    }

    /// Takes one message, unless the deadline comes first.
    pub fn receive(&mut self, deadline: Instant) -> bool {
        let mut kind = [0];
        self.socket.get_ref().wait_until(deadline);
        if self.socket.read_exact(&mut kind).is_err() {
            return false;
        }
        self.socket
            .get_ref()
            .wait_until(Instant::now() + Duration::from_secs(30));
        match kind[0] {
            0 => {
                for _ in 0..self.number(3) & 0xffff {
                    self.draw_rectangle();
                }
                self.ask_for_update(true);
            }
            2 => {}
            _ => {
                self.take(3);
                let copied = self.number(4);
                self.take(copied);
            }
        }
        true
    }

    fn draw_rectangle(&mut self) {
        let [x, y, width, height] = [2; 4].map(|bytes| self.number(bytes));
        match i32::from_be_bytes(self.take(4).try_into().unwrap()) {
            RAW => {
                let pixels = self.take(width * height * 4);
                let rgb: Vec<_> = pixels
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[blue, green, red, _]| [red, green, blue])
                    .collect();
                self.picture.paste((x, y), width, rgb.as_flattened());
            }
            COPY => {
                let from = (self.number(2), self.number(2));
                self.picture.copy(from, (x, y), (width, height));
            }
            CURSOR => drop(self.take((width * 4 + width.div_ceil(8)) * height)),
            other => {
                assert_eq!(other, ZRLE);
                let length = self.number(4);
                self.take(length);
            }
        }
    }

    fn ask_for_update(&mut self, is_incremental: bool) {
        let size = [self.picture.width, self.picture.height]
            .map(|side| u16::try_from(side).unwrap().to_be_bytes());
        self.send(&[&[3, is_incremental.into(), 0, 0, 0, 0], size.as_flattened()].concat());
    }

    fn send(&mut self, bytes: &[u8]) {
        self.socket.get_mut().write_all(bytes).unwrap();
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.socket.read_exact(&mut bytes).unwrap();
        bytes
    }

    fn number(&mut self, bytes: usize) -> usize {
        self.take(bytes)
            .iter()
            .fold(0, |number, byte| number << 8 | usize::from(*byte))
    }
}

impl Drop for Vnc<'_> {
    fn drop(&mut self) {
        self.desk.run("kill", &[PROCESS]);
    }
}
