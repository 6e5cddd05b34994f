//! Work for one thread, which takes it in batches so that those who bring it rarely wake that thread.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// This much of a trace can be lost with a server that is killed.
const GATHERING: Duration = Duration::from_millis(100);
const MOST_BYTES: usize = 256 << 20;

type Job<Worker> = Box<dyn FnOnce(&mut Worker) + Send>;

pub struct Queue<Worker> {
    waiting: Mutex<Waiting<Worker>>,
    stirred: Condvar,
}

struct Waiting<Worker> {
    jobs: Vec<Job<Worker>>,
    bytes: usize,
    is_urgent: bool,
}

impl<Worker> Default for Queue<Worker> {
    fn default() -> Self {
        Self {
            waiting: Mutex::new(Waiting {
                jobs: Vec::new(),
                bytes: 0,
                is_urgent: false,
            }),
            stirred: Condvar::new(),
        }
    }
}

impl<Worker> Queue<Worker> {
    /// False when there is no room for the `bytes` that the job holds.
    pub fn push(&self, bytes: usize, job: impl FnOnce(&mut Worker) + Send + 'static) -> bool {
        let mut waiting = self.waiting.lock();
        if waiting.bytes + bytes > MOST_BYTES {
            return false;
        }
        waiting.bytes += bytes;
        waiting.jobs.push(Box::new(job));
        if waiting.jobs.len() == 1 {
            self.stirred.notify_one();
        }
        true
    }

    pub fn hurry(&self) {
        self.waiting.lock().is_urgent = true;
        self.stirred.notify_one();
    }

    /// Gives nothing if nothing comes within `patience`.
    pub fn take(&self, patience: Duration) -> Vec<Job<Worker>> {
        let mut waiting = self.waiting.lock();
        self.stirred
            .wait_while_for(&mut waiting, |waiting| waiting.jobs.is_empty(), patience);
        self.stirred
            .wait_while_for(&mut waiting, |waiting| !waiting.is_urgent, GATHERING);
        (waiting.bytes, waiting.is_urgent) = (0, false);
        std::mem::take(&mut waiting.jobs)
    }
}
