//! Who gets the room that runtimes have. Requests wait in the order that they came.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// How much a runtime takes.
#[derive(Clone)]
pub struct Room {
    pub runtime: String,
    pub boxes: u32,
    pub memory_bytes: u64,
    /// It is chosen only when no other has room.
    pub is_paid: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Load {
    pub boxes: u32,
    pub memory_bytes: u64,
}

/// One box's share of a runtime. Dropping it lets the next request in.
pub struct Slot {
    scheduler: Weak<Scheduler>,
    pub runtime: String,
    memory_bytes: u64,
}

struct Waiter {
    rooms: Vec<Room>,
    memory_bytes: u64,
    answer: oneshot::Sender<Slot>,
}

/// A place in the queue. Dropping it leaves the queue.
pub struct Ticket {
    scheduler: Arc<Scheduler>,
    pub answer: oneshot::Receiver<Slot>,
}

#[derive(Default)]
pub struct Scheduler(Mutex<State>);

#[derive(Default)]
struct State {
    loads: HashMap<String, Load>,
    queue: VecDeque<Waiter>,
}

impl State {
    fn load(&self, runtime: &str) -> Load {
        self.loads.get(runtime).copied().unwrap_or_default()
    }

    fn take(&mut self, scheduler: &Arc<Scheduler>, runtime: String, memory_bytes: u64) -> Slot {
        let load = self.loads.entry(runtime.clone()).or_default();
        load.boxes += 1;
        load.memory_bytes += memory_bytes;
        Slot {
            scheduler: Arc::downgrade(scheduler),
            runtime,
            memory_bytes,
        }
    }

    /// The room that the box would leave least full.
    fn choose(&self, waiter: &Waiter, contested: &HashSet<String>) -> Option<String> {
        let fullness = |room: &Room| {
            let load = self.load(&room.runtime);
            let by_memory =
                (load.memory_bytes + waiter.memory_bytes) as f64 / room.memory_bytes as f64;
            by_memory.max(f64::from(load.boxes + 1) / f64::from(room.boxes))
        };
        let open = waiter
            .rooms
            .iter()
            .filter(|room| !contested.contains(&room.runtime) && fullness(room) <= 1.0);
        open.min_by(|left, right| {
            left.is_paid
                .cmp(&right.is_paid)
                .then(fullness(left).total_cmp(&fullness(right)))
        })
        .map(|room| room.runtime.clone())
    }
}

impl Scheduler {
    pub fn load(&self, runtime: &str) -> Load {
        self.0.lock().load(runtime)
    }

    pub fn queued(&self) -> usize {
        self.0.lock().queue.len()
    }

    /// For a box that runs already, whether there is room or not.
    pub fn occupy(self: &Arc<Self>, runtime: &str, memory_bytes: u64) -> Slot {
        self.0.lock().take(self, runtime.to_owned(), memory_bytes)
    }

    /// If there is room, the answer is there at once.
    pub fn ask(self: &Arc<Self>, rooms: Vec<Room>, memory_bytes: u64) -> Ticket {
        let (sender, answer) = oneshot::channel();
        self.admit(|state| {
            state.queue.push_back(Waiter {
                rooms,
                memory_bytes,
                answer: sender,
            })
        });
        Ticket {
            scheduler: self.clone(),
            answer,
        }
    }

    fn admit(self: &Arc<Self>, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        // A small box must not keep taking the room that a large one has waited for.
        let (mut contested, mut unwanted) = (HashSet::new(), Vec::new());
        for waiter in std::mem::take(&mut state.queue)
            .into_iter()
            .filter(|waiter| !waiter.answer.is_closed())
        {
            if let Some(runtime) = state.choose(&waiter, &contested) {
                unwanted.extend(
                    waiter
                        .answer
                        .send(state.take(self, runtime, waiter.memory_bytes))
                        .err(),
                );
            } else {
                contested.extend(waiter.rooms.iter().map(|room| room.runtime.clone()));
                state.queue.push_back(waiter);
            }
        }
        // A slot takes the lock when it is dropped.
        drop(state);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(scheduler) = self.scheduler.upgrade() {
            scheduler.admit(|state| {
                let load = state.loads.entry(self.runtime.clone()).or_default();
                load.boxes -= 1;
                load.memory_bytes -= self.memory_bytes;
            });
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.answer.close();
        self.scheduler.admit(|_| {});
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_runtime_is_overfilled_and_no_request_is_overtaken_or_forgotten() {
        let rooms = [("a", 3, 8), ("b", 2, u64::MAX)].map(|(name, boxes, memory_bytes)| Room {
            runtime: name.into(),
            boxes,
            memory_bytes,
            is_paid: name == "b",
        });
        for seed in 0..200 {
            let (mut random, scheduler) =
                (fastrand::Rng::with_seed(seed), Arc::<Scheduler>::default());
            let (mut held, mut waiting) =
                (Vec::<Slot>::new(), Vec::<(Ticket, Vec<Room>, u64)>::new());
            for _ in 0..100 {
                match random.u8(..5) {
                    0 if !waiting.is_empty() => drop(waiting.remove(random.usize(..waiting.len()))),
                    1 | 2 if !held.is_empty() => drop(held.remove(random.usize(..held.len()))),
                    _ => {
                        let (wanted, bytes) = (
                            [&rooms[..1], &rooms[1..], &rooms][random.usize(..3)].to_vec(),
                            random.u64(1..=8),
                        );
                        waiting.push((scheduler.ask(wanted.clone(), bytes), wanted, bytes));
                    }
                }
                let mut contested = HashSet::new();
                waiting.retain_mut(|(ticket, wanted, bytes)| match ticket.answer.try_recv() {
                    Ok(slot) => {
                        assert!(
                            wanted.iter().any(|room| room.runtime == slot.runtime)
                                && !contested.contains(&slot.runtime)
                        );
                        held.push(slot);
                        false
                    }
                    Err(_) => {
                        for room in wanted
                            .iter()
                            .filter(|room| contested.insert(room.runtime.clone()))
                        {
                            let load = scheduler.load(&room.runtime);
                            assert!(
                                load.boxes == room.boxes
                                    || load.memory_bytes + *bytes > room.memory_bytes,
                                "seed {seed}"
                            );
                        }
                        true
                    }
                });
                assert_eq!(scheduler.queued(), waiting.len());
                for room in &rooms {
                    let own: Vec<_> = held
                        .iter()
                        .filter(|slot| slot.runtime == room.runtime)
                        .map(|slot| slot.memory_bytes)
                        .collect();
                    let load = scheduler.load(&room.runtime);
                    assert_eq!(
                        (load.boxes as usize, load.memory_bytes),
                        (own.len(), own.iter().sum())
                    );
                    assert!(load.boxes <= room.boxes && load.memory_bytes <= room.memory_bytes);
                }
            }
        }
    }
}
