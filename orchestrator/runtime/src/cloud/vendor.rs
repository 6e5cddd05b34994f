//! What an adapter supplies. Each of its calls is one try: all waiting and repeating is done above it.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use deskbox_proto::{Error, Result};

use super::{api::Api, images::Build};
use crate::Progress;

/// A vendor, as far as can be said without an account.
pub struct Provider {
    pub name: &'static str,
    /// As it is written in a sentence.
    pub title: &'static str,
    pub endpoint: &'static str,
    /// Where the vendor's own tools look for the endpoint, and for the key. A key of two parts has `:` between them.
    pub endpoint_variable: Option<&'static str>,
    pub key_variables: &'static [&'static str],
    pub settings: &'static [Setting],
    /// How long its smallest plan lets a sandbox run at a time.
    pub lifetime: Option<Duration>,
    /// Whether a sandbox's timeout can be put off. Otherwise it gets the whole lifetime at once.
    pub can_extend: bool,
    pub keeps: Keeps,
    /// Codes in its errors that mean "not yet" or "never", whatever their HTTP status says.
    pub passing_codes: &'static [&'static str],
    pub lasting_codes: &'static [&'static str],
    pub open: fn(Api) -> Box<dyn Vendor>,
}

pub struct Setting {
    pub name: &'static str,
    pub variable: Option<&'static str>,
    pub is_required: bool,
}

/// What is left of a sandbox that does not run.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeps {
    Nothing,
    Files,
    Memory,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// On its way to one of the others.
    Changing,
    Running,
    Paused,
    /// Only its files are kept.
    Stopped,
    /// It has died, and its files are those of an earlier stop.
    Reverted,
    /// With the vendor's reason, if it gives one.
    Gone(String),
}

pub struct Order {
    /// No other order has it, so it is fit for an idempotency key. It has lower-case letters, digits and hyphens.
    pub name: String,
    pub labels: BTreeMap<&'static str, String>,
    /// What [`Vendor::build`] has returned.
    pub image: String,
    /// Its size, which a vendor may round up.
    pub cpus: u32,
    pub memory_mib: u64,
    /// After this the sandbox is to rest, if it can, and otherwise to end.
    pub timeout: Duration,
    /// The only names that it may reach, which may be none. Without a list it reaches the internet.
    pub domains: Option<Vec<String>>,
    /// For a vendor that starts a command with the sandbox. It is the one that [`Vendor::launch`] gets.
    pub command: Vec<String>,
}

/// How to reach a sandbox's published port.
#[derive(Clone)]
pub struct Ingress {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
}

#[async_trait]
pub trait Vendor: Send + Sync {
    /// Builds the image unless the vendor has it, and returns what an order names it by.
    async fn build(&self, build: &Build, progress: &Progress) -> Result<String>;

    /// Returns the sandbox's id. It publishes `LONE_PORT`, and no other.
    async fn create(&self, order: &Order) -> Result<String>;

    /// A page of the ids of the sandboxes with this label, and the cursor of the next one.
    async fn find(
        &self,
        label: (&str, &str),
        cursor: Option<&str>,
    ) -> Result<(Vec<String>, Option<String>)>;

    /// Here and below, `not_found` means that the sandbox is gone.
    async fn state(&self, id: &str) -> Result<State>;

    /// Starts a command as root, and leaves it running. Twice does no harm.
    async fn launch(&self, id: &str, command: &[String]) -> Result<()>;

    /// It must not wake the sandbox.
    async fn reach(&self, id: &str) -> Result<Ingress>;

    /// Lets it run for that long from now.
    async fn extend(&self, _id: &str, _time: Duration) -> Result<()> {
        Ok(())
    }

    /// Pauses a running sandbox, or takes a snapshot of its files and stops it.
    async fn rest(&self, _id: &str, _keep: Keeps) -> Result<()> {
        Err(Error::unsupported("its sandboxes cannot rest"))
    }

    /// Makes one run that is in the state `from`.
    async fn wake(&self, _id: &str, _from: &State, _time: Duration) -> Result<()> {
        Err(Error::unsupported("its sandboxes cannot rest"))
    }

    /// The files that a sandbox has left at its end, as an image for an order. It is asked of a vendor that keeps `Nothing`.
    async fn remains(&self, _id: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// With all that the vendor keeps of it.
    async fn remove(&self, id: &str) -> Result<()>;
}

/// The number of processors at vendors that give one, or else pairs.
pub fn one_or_even(least: u64) -> u64 {
    if least > 1 {
        least.next_multiple_of(2)
    } else {
        1
    }
}
