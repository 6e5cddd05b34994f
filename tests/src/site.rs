//! A runtime to test on: `local`, an emulated microVM, a real engine or cluster that is started for the test,
//! or a cloud vendor's stand-in.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
    sync::Arc,
};

use tempfile::TempDir;

use crate::{
    Cloud, Cluster, Daemon, Home, Outcome, World, cloud::PROVIDERS, eventually, executable, shell,
    world::cut_off,
};

/// They would not start here with their defaults, which ask for systemd, crun and high limits.
pub const PODMAN_SETTINGS: &str = "[containers]\ndefault_ulimits = ['nofile=16384:16384', 'nproc=16384:16384']\n\
    [engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'file'\n[network]\nnetwork_backend = 'netavark'\n";

pub const EMULATION: &str = "[runtimes.microvm]\nemulate = true\n";
/// It changes the machine, so it is for a microVM. As systemd would, it gives the user a tree of cgroups.
pub const ROOTLESS_SETUP: &str = "useradd tester; chown -R tester /var/cache/deskbox; cd /sys/fs/cgroup; mkdir -p rest tester/server
    while read -r pid < cgroup.procs; do echo $pid > rest/cgroup.procs || true; done
    echo +memory +pids +cpu | tee cgroup.subtree_control tester/cgroup.subtree_control; chown -R tester tester";
const AS_TESTER: &str = r#"echo $$ > /sys/fs/cgroup/tester/server/cgroup.procs; cd /; exec setpriv --reuid tester --regid tester --clear-groups "$@""#;

pub struct Site<'a> {
    /// `local`, `microvm`, `docker`, `podman`, `kubernetes` or a cloud's provider.
    pub runtime: &'static str,
    pub world: &'a World,
    is_rootless: bool,
    pub cloud: Option<Cloud>,
    homes: TempDir,
    shared: TempDir,
    engine: Option<Daemon>,
    pub cluster: Option<Arc<Cluster>>,
    _store: Option<File>,
}

/// Runs `test` in a made-up world, where an engine may change the firewall as it likes.
/// `rootless` is `local` for the user that [`ROOTLESS_SETUP`] has made.
pub fn on_runtime(runtime: &'static str, test: impl FnOnce(&Site) + Send) {
    let is_rootless = runtime == "rootless";
    let runtime = if is_rootless { "local" } else { runtime };
    if !is_rootless {
        build_image(runtime);
    }
    cut_off(|world| {
        if is_rootless || runtime == "microvm" {
            crate::allow_for_emulation();
        }
        let [homes, shared] = [(); 2].map(|()| {
            tempfile::Builder::new()
                .prefix("deskbox-site-")
                .tempdir_in("/var/tmp")
                .unwrap()
        });
        let mut site = Site {
            runtime,
            world,
            is_rootless,
            cloud: PROVIDERS
                .contains(&runtime)
                .then(|| Cloud::start(runtime, world, homes.path())),
            homes,
            shared,
            engine: None,
            cluster: (runtime == "kubernetes").then(Cluster::start),
            _store: None,
        };
        if site.has_engine() {
            site.start_engine();
        }
        test(&site);
    });
}

/// Before the network is cut off.
pub fn build_image(runtime: &str) {
    let home = Home::default();
    home.configure(EMULATION);
    home.run(&[
        "image",
        "build",
        "--runtime",
        if runtime == "microvm" {
            runtime
        } else {
            "local"
        },
    ])
    .ok();
}

/// Gives another cache the shared one's latest image of a variant, since a test has no network to build it with.
pub fn copy_image(variant: &str, cache: &str) {
    let home = Home::default();
    let name = match variant {
        "kernel" => shell(&format!(
            "cd {}/images; ls -t kernel-* | head -1",
            cache_folder().display()
        )),
        _ => home.run(&["image", "build"]).ok() + ".json",
    };
    let record: serde_json::Value =
        serde_json::from_slice(&fs::read(cache_folder().join("images").join(&name)).unwrap())
            .unwrap();
    let layers = record["layers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|digest| format!("layers/{}.tar.zst", digest.as_str().unwrap()));
    shell(&format!(
        "mkdir -p {cache}; cd {}; cp --parents images/{name} {} {cache}",
        cache_folder().display(),
        layers.collect::<Vec<_>>().join(" ")
    ));
}

pub fn cache_folder() -> PathBuf {
    shell("echo ${DESKBOX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/deskbox}").into()
}

impl Site<'_> {
    pub fn has_engine(&self) -> bool {
        ["docker", "podman"].contains(&self.runtime)
    }

    pub fn is_cluster(&self) -> bool {
        self.cluster.is_some()
    }

    /// Whether another program makes its boxes' containers.
    pub fn has_containers(&self) -> bool {
        self.has_engine() || self.is_cluster() || self.is_cloud()
    }

    pub fn is_cloud(&self) -> bool {
        self.cloud.is_some()
    }

    /// What `pause` says where it cannot.
    pub fn pause_refusal(&self) -> Option<&'static str> {
        match self.runtime {
            "kubernetes" => Some("cannot freeze a pod"),
            "vercel" | "modal" => Some("cannot pause a sandbox"),
            _ => None,
        }
    }

    /// The warnings of a box, but for that of a vendor's lifetime.
    pub fn warnings_of(&self, info: &serde_json::Value) -> Vec<String> {
        let all = info["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|warning| warning.as_str().unwrap().to_owned());
        all.filter(|warning| {
            !(self.is_cloud() && warning.starts_with("its vendor lets it run for"))
        })
        .collect()
    }

    /// A home that has not been told of the cloud.
    pub fn bare_home(&self) -> Home {
        self.cloud.as_ref().unwrap().bare_home(self.homes.path())
    }

    /// Whether a box starts here in a fraction of a second.
    pub fn is_quick(&self) -> bool {
        self.runtime == "local" && !self.is_rootless
    }

    /// A path that the engine sees too. It sees neither the homes, nor the images, nor the agent.
    pub fn shared(&self, name: &str) -> String {
        self.shared.path().join(name).display().to_string()
    }

    /// Its address, and the flags with which a box reaches it. A replica's loopback is not the test's.
    pub fn web_server(&self) -> (String, [String; 2]) {
        let port = crate::world::greet_on("127.0.0.1:0").0;
        match self.is_cluster() {
            true => (
                "http://site.test".to_owned(),
                ["--network", "internet"].map(String::from),
            ),
            false => (
                format!("localhost:{port}"),
                ["--network=none".to_owned(), format!("--host-port={port}")],
            ),
        }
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
        if let Some(cluster) = &self.cluster {
            return cluster.boxes();
        }
        if let Some(cloud) = &self.cloud {
            return cloud.sandboxes("id");
        }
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
        if let Some(cluster) = &self.cluster {
            return cluster.install(self.homes.path(), &[]);
        }
        if let Some(cloud) = &self.cloud {
            let mut home = self.bare_home();
            home.runtime = Some(cloud.provider);
            home.configure("[runtimes.local]\nmax_boxes = 0\n");
            cloud.add_to(&home, &["--spill"]).ok();
            return home;
        }
        let mut home = Home::within(self.homes.path());
        if self.is_rootless {
            shell(&format!(
                "chmod a+x {}; chown tester {}",
                self.homes.path().display(),
                home.scratch("")
            ));
            home.launcher
                .splice(..0, ["sh", "-ec", AS_TESTER, "sh"].map(String::from));
            home.cache = Some("/var/cache/deskbox".into());
        } else if self.runtime == "microvm" {
            home.configure(&format!("[runtimes.local]\nmax_boxes = 0\n{EMULATION}"));
        } else if self.engine.is_some() {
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
