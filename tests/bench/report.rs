//! Samples, and the table that they end up in.

use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    pub bytes: usize,
}

pub fn timed<T>(work: impl FnOnce() -> T) -> Sample {
    let start = Instant::now();
    let _result = work();
    Sample {
        seconds: start.elapsed().as_secs_f64(),
        bytes: 0,
    }
}

/// Times `work`, which returns how many bytes it fetched.
pub fn weighed(work: impl FnOnce() -> usize) -> Sample {
    let mut bytes = 0;
    let seconds = timed(|| bytes = work()).seconds;
    Sample { seconds, bytes }
}

/// Contenders at one job, in the order in which they first ran.
pub struct Race {
    contenders: Vec<(String, Vec<Sample>)>,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Race {
    pub fn new(title: &str) -> Self {
        println!("\n{title}");
        Self {
            contenders: Vec::new(),
        }
    }

    pub fn add(&mut self, name: &str, sample: Sample) {
        match self.contenders.iter_mut().find(|(known, _)| known == name) {
            Some((_, samples)) => samples.push(sample),
            None => self.contenders.push((name.to_owned(), vec![sample])),
        }
    }

    fn samples(&self, name: &str) -> impl Iterator<Item = &Sample> {
        self.contenders
            .iter()
            .find(|(known, _)| known == name)
            .unwrap()
            .1
            .iter()
    }

    pub fn seconds(&self, name: &str) -> f64 {
        median(self.samples(name).map(|sample| sample.seconds).collect())
    }

    pub fn bytes(&self, name: &str) -> f64 {
        median(
            self.samples(name)
                .map(|sample| sample.bytes as f64)
                .collect(),
        )
    }

    pub fn print(&self) {
        for (name, samples) in &self.contenders {
            let slowest = samples
                .iter()
                .map(|sample| sample.seconds)
                .fold(0.0, f64::max);
            let size = if self.bytes(name) > 0.0 {
                format!("{:>7.0} KB", self.bytes(name) / 1e3)
            } else {
                String::new()
            };
            println!(
                "  {name:<34} {:>9.2} ms  (slowest of {:>3}: {:>8.2}){size}",
                self.seconds(name) * 1e3,
                samples.len(),
                slowest * 1e3
            );
        }
    }

    pub fn expect_faster(&self, ours: &str, peer: &str, target: f64) {
        let ratio = self.seconds(peer) / self.seconds(ours);
        verdict(
            ratio >= target,
            &format!("{ours} is {ratio:.1}x faster than {peer}; the target is {target}x"),
        );
    }
}

pub fn verdict(met: bool, finding: &str) {
    println!("  {} {finding}", if met { "met:   " } else { "MISSED:" });
}
