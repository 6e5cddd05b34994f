//! Building the package layer with mmdebstrap. This runs in a helper.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use deskbox_proto::{Context, Error, Result, text};
use rustix::{
    process::{Signal, set_parent_process_death_signal},
    thread::UnshareFlags,
};
use serde::{Deserialize, Serialize};

use super::description::PackageInputs;
use crate::helper;

pub const LAYER_FILE: &str = "layer.tar.zst";
pub const VERSIONS_FILE: &str = "versions";
const COMPRESSION_LEVEL: i32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Bootstrap {
    pub program: PathBuf,
    pub inputs: PackageInputs,
    pub mirror: Option<String>,
    /// The packages are only unpacked, and the layer is what the set-up script picks from them.
    pub is_kernel: bool,
    /// An empty folder, which receives [`LAYER_FILE`] and [`VERSIONS_FILE`].
    pub work: PathBuf,
}

impl Bootstrap {
    pub fn run(self) -> Result<()> {
        let doing = "cannot build the image";
        fs::write(self.work.join("setup.sh"), &self.inputs.setup).context(doing)?;
        let layer = File::create(self.work.join(LAYER_FILE)).context(doing)?;
        let (archive, archive_writer) = io::pipe().context(doing)?;
        // No thread can start once the PID namespace has been made.
        let compressing = std::thread::spawn(move || {
            zstd::stream::copy_encode(archive, &layer, COMPRESSION_LEVEL)
                .and_then(|()| layer.sync_all())
        });

        // As the first process of its own namespaces, it takes every child and mount with it.
        helper::private_mounts()?;
        helper::unshare(UnshareFlags::NEWPID)?;
        let mut child = self
            .command()
            .stdout(archive_writer)
            .spawn()
            .context("cannot run mmdebstrap")?;
        let problems = follow(child.stderr.take().expect("it is piped"));
        let status = child.wait().context(doing)?;
        compressing
            .join()
            .expect("it does not panic")
            .context(doing)?;
        match status.success() {
            true if self.is_kernel => self.pack_picked().context(doing),
            true => Ok(()),
            false => Err(explain(&problems).within(doing)),
        }
    }

    fn pack_picked(&self) -> io::Result<()> {
        let mut layer = tar::Builder::new(zstd::Encoder::new(
            File::create(self.work.join(LAYER_FILE))?,
            COMPRESSION_LEVEL,
        )?);
        layer.append_dir_all("", self.work.join("picked"))?;
        layer.into_inner()?.finish()?.sync_all()
    }

    fn command(&self) -> Command {
        let inputs = &self.inputs;
        let mut command = Command::new(&self.program);
        command
            .args(["--verbose", "--mode=unshare"])
            .arg(format!("--include={}", inputs.packages.join(",")));
        if self.is_kernel {
            command.args(["--variant=extract", "--format=null"])
                .arg(r#"--extract-hook=sh "$WORK/setup.sh" "$1" "$WORK/picked""#)
                .arg(format!(r#"--extract-hook=printf 'linux\t%s' "$(ls "$1/usr/lib/modules")" > "$WORK/{VERSIONS_FILE}""#));
        } else {
            command
                .args(["--variant=apt", "--format=tar"])
                .args(
                    inputs
                        .dpkg_options
                        .iter()
                        .map(|option| format!("--dpkgopt={option}")),
                )
                .arg(r#"--customize-hook=chroot "$1" sh < "$WORK/setup.sh""#)
                .arg(format!(
                    r#"--customize-hook=chroot "$1" dpkg-query --show > "$WORK/{VERSIONS_FILE}""#
                ))
                // These two are copies of the build host's. Each box gets its own.
                .arg(r#"--customize-hook=rm -f "$1/etc/hostname" "$1/etc/resolv.conf""#);
        }
        command
            .args(["--", &inputs.suite, "-"])
            .args(&self.mirror)
            .env("WORK", &self.work)
            .env("TMPDIR", &self.work)
            .env(
                "PATH",
                "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            )
            .env("LC_ALL", "C.UTF-8")
            .env_remove("DESKBOX_TOKEN")
            .current_dir("/")
            .stdin(Stdio::null())
            .stderr(Stdio::piped());
        // SAFETY: `prctl` is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
        command
    }
}

/// Reports progress from the log, and returns the lines that best tell why it failed.
fn follow(log: impl Read) -> String {
    let mut meter = Meter::default();
    let mut problems = Vec::new();
    let mut latest = VecDeque::new();
    for line in BufReader::new(log).split(b'\n').map_while(io::Result::ok) {
        let line = text::shorten(String::from_utf8_lossy(&line).trim(), 300);
        if let Some((step, fraction)) = meter.read(&line) {
            helper::report_progress(&step, fraction);
        }
        if problems.len() < 4
            && (line.starts_with("E: ")
                || line.contains("No space left")
                || line.contains("NO_PUBKEY"))
        {
            problems.push(line.clone());
        }
        latest.truncate(2);
        latest.push_front(line);
    }
    if problems.is_empty() {
        problems.extend(latest.into_iter().rev());
    }
    problems.join(" | ")
}

fn explain(problems: &str) -> Error {
    if problems.contains("No space left") || problems.contains("enough free space") {
        return Error::disk_full(problems);
    }
    if let Some((_, rest)) = problems.split_once("Unable to locate package ") {
        let name = rest.split_whitespace().next().unwrap_or_default();
        return Error::not_found(format!("Debian has no package {name:?}"))
            .with_hint("look its name up with `apt-cache search`");
    }
    if let Some(problem) = problems
        .split(" | ")
        .find(|line| line.contains("there is no locale"))
    {
        return Error::not_found(problem.trim_start_matches("E: "));
    }
    let hint = if problems.contains("NO_PUBKEY") || problems.contains("not signed") {
        "install a recent Debian keyring: sudo apt-get install debian-archive-keyring"
    } else {
        "check that this host reaches a Debian mirror, or set `mirror` under [image] in config.toml"
    };
    Error::precondition(problems).with_hint(hint)
}

/// Turns apt's output into a fraction. Each package is fetched, unpacked and set up.
#[derive(Default)]
struct Meter {
    /// How many times apt has announced an installation. The last one is by far the largest.
    rounds: usize,
    steps: f64,
    done: f64,
}

impl Meter {
    /// Where each round starts and ends on the whole bar.
    const ROUNDS: [(f64, f64); 3] = [(0.0, 0.02), (0.02, 0.15), (0.15, 0.88)];

    fn read(&mut self, line: &str) -> Option<(String, f64)> {
        if line.starts_with("I: creating tarball") {
            return Some(("Compressing".to_owned(), 0.9));
        }
        if let Some((before, _)) = line.split_once(" newly installed") {
            self.steps = 3.0 * before.rsplit(' ').next()?.parse::<f64>().ok()?;
            (self.rounds, self.done) = (self.rounds + 1, 0.0);
            return None;
        }
        let word = |index| {
            line.split_whitespace()
                .nth(index)
                .and_then(|word| word.split(':').next())
        };
        let step = match word(0)? {
            "Get" if self.rounds == 0 => "Reading package lists".to_owned(),
            "Get" => format!("Fetching {}", word(4)?),
            "Unpacking" => format!("Unpacking {}", word(1)?),
            "Setting" => format!("Setting up {}", word(2)?),
            _ => return None,
        };
        self.done += 1.0;
        let (start, end) = Self::ROUNDS[self.rounds.min(2)];
        Some((
            step,
            start + (end - start) * (self.done / self.steps.max(self.done)),
        ))
    }
}
