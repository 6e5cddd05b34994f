//! A `DESKBOX_HOME` of a test's own, with its server and its boxes.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    Picture, by_display,
    cluster::Release,
    eventually, executable,
    stores::{Variables, arranged_home, arranged_stores, value_of},
};

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let spawned = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().to_owned()
    }

    #[track_caller]
    pub fn ok(&self) -> String {
        assert_eq!(self.status, 0, "{}\n{}", self.text(), self.stderr);
        self.text()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.ok()).unwrap_or_else(|_| panic!("not JSON: {}", self.text()))
    }

    /// Checks that it failed with `status`, and that its error has each of `words`.
    #[track_caller]
    pub fn refused(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, status, "{}\n{}", self.text(), self.stderr);
        for word in words {
            assert!(
                self.stderr.contains(word),
                "{word:?} is not in: {}",
                self.stderr
            );
        }
    }
}

pub struct Home {
    pub path: PathBuf,
    /// The program and first arguments that run deskbox.
    pub launcher: Vec<String>,
    /// The user's own cache is shared unless this is set, so that images are built once.
    pub cache: Option<PathBuf>,
    /// For each command, and so for the server that one starts.
    pub variables: Variables,
    /// Its server, if that runs in a cluster.
    pub release: Option<Release>,
    /// The runtime that its boxes name, for one that gets no others.
    pub runtime: Option<&'static str>,
    scratch: TempDir,
}

impl Default for Home {
    fn default() -> Self {
        arranged_home().unwrap_or_else(|| Self::within(Path::new("/var/tmp")))
    }
}

impl Home {
    pub fn within(folder: &Path) -> Self {
        let scratch = tempfile::Builder::new()
            .prefix("deskbox-test-")
            .tempdir_in(folder)
            .unwrap();
        let launcher = vec![executable("deskbox").display().to_string()];
        Self {
            path: scratch.path().join("home"),
            launcher,
            cache: None,
            variables: Vec::new(),
            release: None,
            runtime: None,
            scratch,
        }
    }

    /// A path for the test's own files, which is removed with the home.
    pub fn scratch(&self, name: &str) -> String {
        self.scratch.path().join(name).display().to_string()
    }

    /// Runs the CLI against another server.
    #[track_caller]
    pub fn run_at(&self, server: &str, token: &str, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command_at(server, token, arguments), b"")
    }

    pub fn command_at(&self, server: &str, token: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command
            .env("DESKBOX_SERVER", server)
            .env("DESKBOX_TOKEN", token);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.launcher[0]);
        command
            .args(&self.launcher[1..])
            .args(arguments)
            .env("DESKBOX_HOME", &self.path);
        command
            .env_remove("DESKBOX_SERVER")
            .env_remove("DESKBOX_TOKEN")
            .envs(self.variables.iter().cloned());
        command.envs(self.cache.iter().map(|cache| ("DESKBOX_CACHE", cache)));
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments), b"")
    }

    /// A box without a network, so that nothing a test does can leave the machine.
    #[track_caller]
    pub fn start(&self, flags: &[&str]) -> TestBox<'_> {
        self.start_online(&[&["--network", "none"], flags].concat())
    }

    #[track_caller]
    pub fn start_online(&self, flags: &[&str]) -> TestBox<'_> {
        let named: Vec<_> = self
            .runtime
            .iter()
            .flat_map(|name| ["--runtime", name])
            .collect();
        TestBox {
            home: self,
            id: self
                .run(
                    &[
                        by_display(&["new"][..], &["new", "--wayland"]),
                        &named,
                        flags,
                    ]
                    .concat(),
                )
                .ok(),
        }
    }

    #[track_caller]
    pub fn boxes(&self) -> Vec<Value> {
        self.run(&["ls", "--json"]).json()["boxes"]
            .as_array()
            .unwrap()
            .clone()
    }

    pub fn configure(&self, settings: &str) {
        fs::create_dir_all(&self.path).unwrap();
        fs::write(self.path.join("config.toml"), settings).unwrap();
    }

    /// The folders that boxes have on the host.
    pub fn box_folders(&self) -> usize {
        fs::read_dir(self.path.join("boxes")).map_or(0, Iterator::count)
    }

    /// How many things its object store has in a folder.
    pub fn objects(&self, folder: &str) -> usize {
        let names = match (&self.release, arranged_stores()) {
            (Some(release), _) => release.cluster.stores.objects(&release.variables, folder),
            (_, Some(stores)) => stores.objects(&self.variables, folder),
            _ => return fs::read_dir(self.path.join(folder)).map_or(0, Iterator::count),
        };
        names
            .iter()
            .map(|name| name.split('/').next())
            .collect::<std::collections::HashSet<_>>()
            .len()
    }

    /// Whether its database or its log has `text` in the clear.
    pub fn has_stored(&self, text: &str) -> bool {
        let in_files = !crate::shell(&format!(
            "cd {}; grep -las '{text}' *.db* *.log || true",
            self.path.display()
        ))
        .is_empty();
        in_files
            || arranged_stores().is_some_and(|stores| stores.dump(&self.variables).contains(text))
    }

    pub fn server_pid(&self) -> i32 {
        if let Some(release) = &self.release {
            return release.leader.load(std::sync::atomic::Ordering::Relaxed);
        }
        fs::read_to_string(self.path.join("server.lock"))
            .unwrap()
            .parse()
            .unwrap()
    }

    pub fn kill_server(&self) {
        if let Some(release) = &self.release {
            return release.kill_leader();
        }
        kill_process(Pid::from_raw(self.server_pid()).unwrap(), Signal::KILL).unwrap();
        File::open(self.path.join("server.lock"))
            .unwrap()
            .lock()
            .unwrap();
        eventually(false, || {
            std::os::unix::net::UnixStream::connect(self.path.join("server.sock")).is_ok()
        });
    }

    /// Runs the server in the foreground, on a free port.
    pub fn listen(&self, flags: &[&str]) -> Listening {
        let log = self.scratch("serve.log");
        let mut command = self.command(&[&["serve", "--listen", "127.0.0.1:0"], flags].concat());
        let server = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let said = || fs::read_to_string(&log).unwrap();
        eventually(true, || said().contains("server.sock"));
        Listening {
            server,
            address: said()
                .split("://")
                .nth(1)
                .unwrap()
                .split(['\n', '"'])
                .next()
                .unwrap()
                .to_owned(),
            token: fs::read_to_string(self.path.join("token"))
                .unwrap_or_else(|_| value_of(&self.variables, "DESKBOX_TOKEN").to_owned())
                .trim()
                .to_owned(),
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // A cluster's boxes end with it.
        if self.release.is_some() {
            return;
        }
        if self.path.join("server.lock").exists() {
            let firsts = |listing: &[&str]| -> Vec<String> {
                self.run(listing)
                    .text()
                    .lines()
                    .skip(1)
                    .filter_map(|line| Some(line.split(' ').next()?.to_owned()))
                    .collect()
            };
            if fs::read_to_string(self.path.join("config.toml"))
                .is_ok_and(|settings| settings.contains("[pools") || settings.contains("[server"))
            {
                self.run(&["shutdown"]);
                self.configure("");
            }
            for pool in firsts(&["pool", "ls"]) {
                self.run(&["pool", "rm", &pool]);
            }
            let boxes = firsts(&["ls", "--pooled"]);
            self.run(
                &["rm", "--force"]
                    .into_iter()
                    .chain(boxes.iter().map(String::as_str))
                    .collect::<Vec<_>>(),
            );
            for checkpoint in firsts(&["checkpoint", "ls"]) {
                self.run(&["checkpoint", "rm", &checkpoint]);
            }
        }
        self.run(&["shutdown"]);
    }
}

pub struct Listening {
    server: Child,
    pub address: String,
    pub token: String,
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[derive(Clone)]
pub struct TestBox<'a> {
    pub home: &'a Home,
    pub id: String,
}

impl TestBox<'_> {
    /// `deskbox VERB BOX ARGUMENTS`, where the verb may be two words.
    pub fn command(&self, verb: &str, arguments: &[&str]) -> Command {
        self.home.command(
            &[
                &verb.split(' ').collect::<Vec<_>>()[..],
                &[&self.id],
                arguments,
            ]
            .concat(),
        )
    }

    #[track_caller]
    pub fn run(&self, verb: &str, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(verb, arguments), b"")
    }

    #[track_caller]
    pub fn ok(&self, verb: &str, arguments: &[&str]) -> String {
        self.run(verb, arguments).ok()
    }

    #[track_caller]
    pub fn json(&self, verb: &str, arguments: &[&str]) -> Value {
        self.run(verb, &[&["--json"], arguments].concat()).json()
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.ok("exec", &["--", "bash", "-ec", script])
    }

    pub fn as_root(&self, script: &str) -> Outcome {
        self.run("exec", &["--root", "--", "bash", "-ec", script])
    }

    /// Copies a host folder's contents into a folder of the box.
    pub fn put(&self, from: &Path, members: &[&str], to: &str) {
        let archive = Outcome::of(Command::new("tar").arg("-chC").arg(from).args(members), b"");
        assert_eq!(archive.status, 0, "{}", archive.stderr);
        let unpack = format!("mkdir -p {to} && tar -xC {to}");
        Outcome::of(
            &mut self.command("exec", &["-i", "--", "sh", "-c", &unpack]),
            &archive.stdout,
        )
        .ok();
    }

    #[track_caller]
    pub fn picture(&self, flags: &[&str]) -> Picture {
        let outcome = self.run("screenshot", &[&["-"], flags].concat());
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        Picture::decode(&outcome.stdout)
    }

    #[track_caller]
    pub fn state(&self) -> String {
        self.json("inspect", &[])["state"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn windows(&self) -> Vec<Value> {
        self.json("window ls", &[])["windows"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Starts an app, and returns the id of its window.
    #[track_caller]
    pub fn launch(&self, arguments: &[&str]) -> String {
        self.json("launch", arguments)["window"]["id"].to_string()
    }

    #[track_caller]
    pub fn feed(&self, verb: &str, arguments: &[&str], input: &[u8]) -> Outcome {
        Outcome::of(&mut self.command(verb, arguments), input)
    }

    /// The host's id of the box's first process.
    pub fn init_pid(&self) -> i32 {
        fs::read_to_string(self.home.path.join("boxes").join(&self.id).join("pid"))
            .unwrap()
            .parse()
            .unwrap()
    }

    /// The host's id of the agent's server.
    pub fn server_pid(&self) -> i32 {
        crate::shell(&format!(
            "pgrep -P {} -f 'deskbox-agent serve'",
            self.init_pid()
        ))
        .parse()
        .unwrap()
    }

    /// The host's ids of the box's processes, and of its uplink.
    pub fn host_pids(&self) -> Vec<i32> {
        let root = |pid: i32| fs::read_link(format!("/proc/{pid}/ns/ipc")).ok();
        let init = self.init_pid();
        let is_uplink = |pid: i32| {
            fs::read_to_string(format!("/proc/{pid}/cmdline"))
                .is_ok_and(|line| line.ends_with(&format!("\0{init}\0eth0\0")))
        };
        let pids = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        pids.filter(|pid| root(*pid) == root(init) || is_uplink(*pid))
            .collect()
    }
}
