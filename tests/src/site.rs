//! A runtime to test on: `local`, or a real engine that is started for the test.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
};

use tempfile::TempDir;

use crate::{Daemon, Home, Outcome, World, eventually, executable, in_a_made_up_world, shell};

/// They would not start here with their defaults, which ask for systemd, crun and high limits.
pub const PODMAN_SETTINGS: &str = "[containers]\ndefault_ulimits = ['nofile=16384:16384', 'nproc=16384:16384']\n\
    [engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'file'\n[network]\nnetwork_backend = 'netavark'\n";

pub struct Site<'a> {
    /// `local`, `docker` or `podman`.
    pub runtime: &'static str,
    pub world: &'a World,
    homes: TempDir,
    shared: TempDir,
    engine: Option<Daemon>,
    _store: Option<File>,
}

/// Runs `test` in a made-up world, where an engine may change the firewall as it likes.
pub fn on_runtime(runtime: &'static str, test: impl FnOnce(&Site) + Send) {
    in_a_made_up_world(|world| {
        let [homes, shared] = [(); 2].map(|()| {
            tempfile::Builder::new()
                .prefix("deskbox-site-")
                .tempdir_in("/var/tmp")
                .unwrap()
        });
        let mut site = Site {
            runtime,
            world,
            homes,
            shared,
            engine: None,
            _store: None,
        };
        if runtime != "local" {
            site.start_engine();
        }
        test(&site);
    });
}

pub fn cache_folder() -> PathBuf {
    shell("echo ${DESKBOX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/deskbox}").into()
}

impl Site<'_> {
    /// A path that the engine sees too. It sees neither the homes, nor the images, nor the agent.
    pub fn shared(&self, name: &str) -> String {
        self.shared.path().join(name).display().to_string()
    }

    pub fn endpoint(&self) -> String {
        format!("unix://{}", self.shared("engine.sock"))
    }

    fn start_engine(&mut self) {
        // Its store outlives the test, so that the image is loaded once. One engine at a time may use it.
        let store = format!("{}-engines/{}", cache_folder().display(), self.runtime);
        fs::create_dir_all(&store).unwrap();
        let turn = File::open(&store).unwrap();
        turn.lock().unwrap();
        let (endpoint, settings, authority) = (
            self.endpoint(),
            self.shared("settings"),
            &self.world.authority,
        );
        let engine = if self.runtime == "docker" {
            fs::write(&settings, "{}").unwrap();
            let [ca, cert, key] =
                ["ca.pem", "cert.pem", "key.pem"].map(|name| authority.file(name));
            format!(
                "dockerd --config-file {settings} --data-root {store} -H {endpoint} --cgroup-parent /deskbox-test-docker \
                 -H tcp://127.0.0.1:2376 --tlsverify --tlscacert {ca} --tlscert {cert} --tlskey {key}"
            )
        } else {
            fs::write(&settings, PODMAN_SETTINGS).unwrap();
            format!(
                "env CONTAINERS_CONF={settings} podman --root {store} --storage-driver overlay system service --time 0 {endpoint}"
            )
        };
        let hidden = [
            self.homes.path(),
            &cache_folder(),
            executable("deskbox").parent().unwrap(),
        ]
        .map(|folder| format!("'{}'", folder.display()))
        .join(" ");
        let script = format!(
            "for folder in /run {hidden}; do mount -t tmpfs -o mode=755 hidden \"$folder\"; done; cd /; PATH=$PATH:/usr/sbin; exec {engine}"
        );
        let mut daemon = Daemon::start(
            Command::new("unshare").args(["--mount", "sh", "-ec", &script]),
            &self.shared("engine.log"),
        );
        eventually(0, || {
            assert!(!daemon.has_ended(), "{}", daemon.said());
            self.client(&["info"]).status
        });
        (self.engine, self._store) = (Some(daemon), Some(turn));
        self.clear_engine();
    }

    /// Docker's own client, which speaks to Podman too.
    pub fn client(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(
            Command::new("docker")
                .env("DOCKER_HOST", self.endpoint())
                .env("DOCKER_BUILDKIT", "0")
                .args(arguments),
            b"",
        )
    }

    pub fn containers(&self) -> Vec<String> {
        match self.engine {
            Some(_) => self
                .client(&["ps", "-a", "--format", "{{.Names}}"])
                .ok()
                .lines()
                .map(str::to_owned)
                .collect(),
            None => Vec::new(),
        }
    }

    fn clear_engine(&self) {
        for container in self.containers() {
            self.client(&["kill", &container]);
            self.client(&["rm", "-f", &container]);
        }
        for volume in self.client(&["volume", "ls", "-q"]).text().lines() {
            self.client(&["volume", "rm", volume]);
        }
        for image in self
            .client(&["images", "--format", "{{.Repository}}:{{.Tag}}"])
            .text()
            .lines()
        {
            if !image.starts_with("localhost/deskbox:base-") {
                self.client(&["rmi", image]);
            }
        }
    }

    /// A home whose boxes all go to this runtime.
    pub fn home(&self) -> Home {
        let home = Home::within(self.homes.path());
        if self.engine.is_some() {
            home.configure(&format!(
                "[runtimes.local]\nmax_boxes = 0\n[runtimes.{}]\nendpoint = '{}'\n",
                self.runtime,
                self.endpoint()
            ));
        }
        home
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        if self.engine.is_some() {
            self.clear_engine();
        }
        self.engine.take();
    }
}
