//! Talking to a virtual machine's first process, over serial ports.
//!
//! A port is one endless stream, which may be left in the middle of a frame by a server that is
//! killed or a machine that is saved. So each connection opens with more padding than a frame can
//! hold, and a frame that padding has completed is told by its last byte.

use std::{net::Ipv4Addr, time::SystemTime};

use bytes::{Buf, Bytes, BytesMut};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::boot::Boot;

/// The port that leads to the agent's server.
pub const CALLS_PORT: u8 = 1;
/// The port that takes an [`Order`] as a line of JSON, and answers with a line that is empty or says what failed.
pub const ORDERS_PORT: u8 = 2;
/// The name under which a machine finds the folders of its mounts, each by its index.
pub const SHARED_TAG: &str = "shared";
/// A machine's own address, in a network that it shares only with its hypervisor.
pub const NETWORK: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 3, 15), 24);
pub const GATEWAY: Ipv4Addr = Ipv4Addr::new(10, 0, 3, 2);
/// With its frame, it fills one of Linux's writes to a port.
pub const MOST_DATA_BYTES: usize = (32 << 10) - FRAMING_BYTES;
pub const PADDING: u8 = 0;
const FRAMING_BYTES: usize = 4;
const WHOLE: u8 = 0xff;

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Starts the box, unless it runs.
    Start(Box<Start>),
    /// Stops the box's programs where they are, and writes their files out.
    Freeze,
    /// Lets them go on, once the machine has the time and a randomness that no copy of it has.
    Wake {
        now: SystemTime,
        entropy: String,
    },
    Stop,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub boot: Boot,
    pub memory_bytes: u64,
    /// How many microseconds the box may run, and in how many.
    pub cpu_quota: Option<(i64, i64)>,
    pub mount_targets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Frame {
    /// Begins a connection in place of any other. The machine answers with the same.
    Open(Bytes),
    Data(Bytes),
    Close,
}

impl Frame {
    pub fn encode(&self) -> Vec<u8> {
        let (padding, kind, contents): (_, u8, &[u8]) = match self {
            Self::Open(nonce) => (usize::from(u16::MAX) + FRAMING_BYTES, 1, nonce),
            Self::Data(data) => (0, 2, data),
            Self::Close => (0, 3, &[]),
        };
        let length = u16::try_from(contents.len()).expect("data is read in smaller parts");
        [
            &vec![PADDING; padding][..],
            &[kind],
            &length.to_be_bytes(),
            contents,
            &[WHOLE],
        ]
        .concat()
    }

    /// Takes the next whole frame from what has been read.
    pub fn take(read: &mut BytesMut) -> Option<Self> {
        loop {
            read.advance(
                read.iter()
                    .position(|byte| *byte != PADDING)
                    .unwrap_or(read.len()),
            );
            let [kind, high, low] = *read.first_chunk()?;
            let length = usize::from(u16::from_be_bytes([high, low])) + FRAMING_BYTES;
            let is_whole = *read.get(length - 1)? == WHOLE;
            let contents = read
                .split_to(length)
                .freeze()
                .slice(FRAMING_BYTES - 1..length - 1);
            match (kind, is_whole) {
                (1, true) => return Some(Self::Open(contents)),
                (2, true) => return Some(Self::Data(contents)),
                (3, true) => return Some(Self::Close),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_in_pieces(stream: &[u8], random: &mut fastrand::Rng) -> Vec<Frame> {
        let (mut read, mut frames) = (BytesMut::new(), Vec::new());
        for piece in stream.chunks(random.usize(100..9000)) {
            read.extend_from_slice(piece);
            frames.extend(std::iter::from_fn(|| Frame::take(&mut read)));
        }
        frames
    }

    #[test]
    fn a_connection_opens_wherever_the_last_one_was_cut() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..200 {
            let bytes = (0..random.usize(1..600)).map(|_| [0, 1, 2, 3, WHOLE][random.usize(..5)]);
            let data = Frame::Data(bytes.collect());
            let next = [Frame::Open("nonce".into()), data.clone(), Frame::Close];
            let (old, new) = (
                data.encode(),
                next.iter().flat_map(Frame::encode).collect::<Vec<_>>(),
            );
            let (written, unread) = old.split_at(random.usize(..old.len()));
            assert_eq!(read_in_pieces(&[written, &new].concat(), &mut random), next);
            assert!(read_in_pieces(&[unread, &new].concat(), &mut random).ends_with(&next));
        }
    }
}
