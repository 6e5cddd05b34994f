//! Real servers, boxes and pages, driven as users drive them.

pub mod cloud;
mod cluster;
mod daemon;
mod home;
mod lines;
mod namespaces;
mod page;
mod picture;
mod session;
mod site;
pub mod stores;
mod viewer;
pub mod world;

use std::{
    fmt::Debug,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

pub use cloud::Cloud;
pub use cluster::{Cluster, Release};
pub use daemon::Daemon;
pub use home::{Home, Listening, Outcome, TestBox};
pub use lines::{JsonLines, McpClient};
pub use namespaces::{Isolation, cover_file, isolated};
pub use page::Page;
pub use picture::Picture;
pub use session::Session;
pub use site::{
    EMULATION, PODMAN_SETTINGS, ROOTLESS_SETUP, Site, build_image, cache_folder, copy_image,
    on_runtime,
};
pub use stores::Stores;
pub use viewer::{Counted, Viewer};
pub use world::{World, in_a_made_up_world};

const PATIENCE: Duration = Duration::from_secs(30);

thread_local! {
    static SLOWNESS: std::cell::Cell<u32> = const { std::cell::Cell::new(1) };
}

/// Makes this thread's waits longer.
pub fn allow_for_emulation() {
    SLOWNESS.set(10);
}

fn patience() -> Duration {
    PATIENCE * SLOWNESS.get()
}

/// One of the executables that cargo has built, in a folder above this one.
pub fn executable(name: &str) -> PathBuf {
    let own = std::env::current_exe().unwrap();
    own.ancestors()
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .unwrap()
}

pub fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

pub fn checkout() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// A path in the folder of tools that `make` installs.
pub fn tool(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("DESKBOX_PEERS").expect("run this through `make`"))
        .with_file_name(path)
}

/// The npm packages that `make test` and `make bench` install.
pub fn peer_packages() -> PathBuf {
    tool("peers/node_modules")
}

/// Runs a script on the host, and returns what it printed.
#[track_caller]
pub fn shell(script: &str) -> String {
    Outcome::of(Command::new("bash").args(["-ec", script]), b"").ok()
}

/// Asks until the answer is `expected`. What a test watches from outside has no event to wait on.
#[track_caller]
pub fn eventually<T: PartialEq<E> + Debug, E: Debug>(expected: E, mut ask: impl FnMut() -> T) {
    let deadline = Instant::now() + patience();
    loop {
        let answer = ask();
        if answer == expected {
            return;
        }
        assert!(
            Instant::now() < deadline,
            "expected {expected:?}, and the last answer was {answer:?}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Whether the boxes of this run are Wayland ones, as under `make test-wayland`.
pub fn is_wayland() -> bool {
    std::env::var_os("DESKBOX_TEST_WAYLAND").is_some()
}

/// For the names of programs and of their windows, which each display has its own of.
pub fn by_display<T>(x11: T, wayland: T) -> T {
    if is_wayland() { wayland } else { x11 }
}

pub fn is_full_run() -> bool {
    std::env::var_os("DESKBOX_TEST_FULL").is_some()
}

/// The most memory that a process of the host has held.
pub fn peak_kilobytes(pid: i32) -> u64 {
    shell(&format!("awk '/VmHWM/ {{ print $2 }}' /proc/{pid}/status"))
        .parse()
        .unwrap()
}

/// `quick`, or `full` under `make test-full`.
pub fn repetitions(quick: usize, full: usize) -> usize {
    if is_full_run() { full } else { quick }
}
