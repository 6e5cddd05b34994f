//! Knowing that a program has read its events, where only the compositor may ping it.
//!
//! An event wakes the program's main thread. So once the compositor has sent it and that thread
//! sleeps again, it has been read. The kernel tells of no such moment, so it is sampled.

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::{Duration, Instant},
};

use deskbox_proto::{Error, Result};

use crate::{
    Task,
    activity::{Activity, Event},
    backend::{Input, Ping},
    start_thread,
};

const SAMPLE: Duration = Duration::from_micros(500);
const READ_DEADLINE: Duration = Duration::from_secs(30);

pub fn await_readers(readers: &[u32], activity: &Activity) -> Result<()> {
    let deadline = Instant::now() + READ_DEADLINE;
    let is_idle = Task::idleness(readers);
    while !is_idle() {
        if Instant::now() > deadline {
            return Err(Error::timeout(
                "the focused program has stopped reading its keys",
            ));
        }
        activity.pause_until(Instant::now() + SAMPLE)?;
    }
    Ok(())
}

/// Takes pings, each with the processes behind the compositor that it is for, and answers them through `activity`.
pub fn start(input: Arc<dyn Input>, activity: Arc<Activity>) -> Result<Sender<(Ping, Vec<u32>)>> {
    let (sender, pings) = mpsc::channel::<(Ping, Vec<u32>)>();
    start_thread("wayland-pings", move || {
        let mut waiting: Vec<(Ping, _, Instant)> = Vec::new();
        loop {
            // A program that has been stuck for long is looked at less often.
            let pause = waiting
                .last()
                .map_or(Duration::MAX, |(.., sent)| SAMPLE.max(sent.elapsed() / 10));
            match pings.recv_timeout(pause) {
                Ok((ping, readers)) if input.catch_up().is_ok() => {
                    waiting.push((ping, Task::idleness(&readers), Instant::now()))
                }
                Err(RecvTimeoutError::Timeout) => {}
                _ => return,
            }
            waiting.retain(|(ping, is_idle, sent)| {
                let is_read = is_idle();
                if is_read {
                    activity.record(Event::Answer(*ping));
                }
                !is_read && sent.elapsed() < READ_DEADLINE
            });
        }
    })?;
    Ok(sender)
}
