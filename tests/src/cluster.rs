//! A real Kubernetes node, with the chart's images in a registry of its own.

use std::{
    fs::{self, File},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicI32, Ordering},
    },
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Daemon, Home, Outcome, Stores, cache_folder, checkout, eventually, executable, fixture, shell,
    stores::{TOKEN, Variables, value_of},
    tool,
    world::HOST,
};

const CGROUP: &str = "deskbox-test-cluster";
/// Each build of deskbox adds its layers.
const MOST_STORE_GIGABYTES: u32 = 12;

pub struct Cluster {
    node: Option<Daemon>,
    pub stores: Stores,
    work: TempDir,
    /// Where this build's images are.
    pub repository: String,
    _turn: File,
}

/// One install of the chart.
pub struct Release {
    pub cluster: Arc<Cluster>,
    pub name: String,
    pub variables: Variables,
    /// The host's id of the leader's process. Looking it up would make each kill late.
    pub leader: AtomicI32,
    kills: AtomicI32,
}

impl Cluster {
    /// Only for use in a made-up world.
    pub fn start() -> Arc<Self> {
        // Its store outlives the test, so that images are pushed and pulled once. One cluster at a time may use it.
        let store = format!("{}-engines/kubernetes", cache_folder().display());
        fs::create_dir_all(&store).unwrap();
        let turn = File::open(&store).unwrap();
        turn.lock().unwrap();
        let build = shell(&format!(
            "cat {} {}/deploy/Dockerfile <(stat -c %y {0}-agent) | cksum | cut -d' ' -f1",
            executable("deskbox").display(),
            checkout().display()
        ));
        let pushed = format!("{store}/pushed-{build}");
        shell(&format!(
            "[ -e {pushed} ] || [ $(du -sBG {store} | cut -dG -f1) -le {MOST_STORE_GIGABYTES} ] || rm -rf {store}/*"
        ));
        let work = tempfile::Builder::new()
            .prefix("deskbox-cluster-")
            .tempdir_in("/var/tmp")
            .unwrap();
        let mut command = Command::new("unshare");
        command
            .args(["--mount", "--pid", "--fork", "--mount-proc", "--kill-child"])
            .args([&fixture("cluster.sh"), work.path()])
            .args([&store, HOST, CGROUP])
            .env(
                "PATH",
                format!(
                    "{}:/usr/sbin:{}",
                    tool("cluster/bin").display(),
                    std::env::var("PATH").unwrap()
                ),
            );
        let mut node = Daemon::start(
            &mut command,
            work.path().join("cluster.log").to_str().unwrap(),
        );
        node.farewell = Signal::KILL;
        let mut cluster = Self {
            node: Some(node),
            stores: Stores::start(HOST),
            work,
            repository: format!("localhost:5000/{build}"),
            _turn: turn,
        };
        eventually(true, || {
            let node = cluster.node.as_mut().unwrap();
            assert!(!node.has_ended(), "{}", node.said());
            node.said().contains("started")
        });
        if !fs::exists(&pushed).unwrap() {
            cluster.push_images(&store);
            File::create(pushed).unwrap();
        }
        eventually(0, || {
            cluster
                .kubectl(&["wait", "--for=condition=Ready", "node/node"])
                .status
        });
        cluster.into()
    }

    /// As the docs say to, but with the box image as the server's base, since no other can be had here.
    fn push_images(&self, store: &str) {
        let (home, repository) = (Home::default(), &self.repository);
        let (name, archive) = (home.run(&["image", "build"]).ok(), home.scratch("box.tar"));
        home.run(&["image", "export", &archive]).ok();
        shell(&format!(
            "mount -t tmpfs none /run; cd {}; export TMPDIR=$PWD; buildah='buildah --root {store}/buildah --storage-driver overlay'
            skopeo copy --dest-tls-verify=false oci-archive:{archive} docker://{repository}/boxes:{name}
            mkdir context; for name in deskbox deskbox-agent; do strip -o context/$name {}/$name; done
            build() {{ $buildah build --isolation chroot --tls-verify=false -t $1 \"${{@:2}}\" context; $buildah push --tls-verify=false $1; }}
            build {repository}/server:1 --build-arg BASE={repository}/boxes:{name} -f {}/deploy/Dockerfile
            printf 'FROM scratch\\nCOPY busybox /\\nENTRYPOINT [\"/busybox\", \"sleep\", \"inf\"]\\n' > context/Dockerfile; cp /bin/busybox context
            build localhost:5000/pause:1; umount -R /run",
            home.scratch(""),
            executable("deskbox").parent().unwrap().display(),
            checkout().display(),
        ));
    }

    pub fn path(&self, name: &str) -> String {
        self.work.path().join(name).display().to_string()
    }

    pub fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(tool("cluster/bin").join(name));
        command
            .env("KUBECONFIG", self.path("kubeconfig"))
            .env("HOME", self.work.path());
        command
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.tool("kubectl").args(arguments), b"")
    }

    /// The names of the pods and claims of all boxes, apart from those that are on their way out.
    pub fn boxes(&self) -> Vec<String> {
        let found = self
            .kubectl(&[
                "get",
                "pods,persistentvolumeclaims",
                "-A",
                "-l",
                "deskbox/box",
                "-o",
                "json",
            ])
            .json();
        let staying = found["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| &item["metadata"])
            .filter(|item| item["deletionTimestamp"].is_null());
        let names: std::collections::BTreeSet<_> = staying
            .map(|item| item["name"].as_str().unwrap().to_owned())
            .collect();
        names.into_iter().collect()
    }

    /// A home whose commands go to a new release, through its Service.
    pub fn install(self: &Arc<Self>, folder: &std::path::Path, flags: &[&str]) -> Home {
        let (mut home, variables) = (Home::within(folder), self.stores.tenant());
        let name = value_of(&variables, "DESKBOX_OBJECTS")
            .rsplit('/')
            .next()
            .unwrap()
            .to_owned();
        let release = Release {
            cluster: self.clone(),
            name,
            variables,
            leader: AtomicI32::default(),
            kills: AtomicI32::default(),
        };
        release.upgrade(flags);
        release.await_both();
        let address = release
            .kubectl(&[
                "get",
                "service",
                &release.name,
                "-o",
                "jsonpath={.spec.clusterIP}",
            ])
            .ok();
        home.variables = vec![
            ("DESKBOX_SERVER", format!("http://{address}:7000")),
            ("DESKBOX_TOKEN", TOKEN.to_owned()),
        ];
        home.release = Some(release);
        home
    }
}

impl Release {
    pub fn kubectl(&self, arguments: &[&str]) -> Outcome {
        self.cluster
            .kubectl(&[&["--namespace", &self.name], arguments].concat())
    }

    pub fn box_namespace(&self) -> String {
        format!("{}-boxes", self.name)
    }

    pub fn upgrade(&self, flags: &[&str]) {
        let (cluster, value) = (&self.cluster, |name| value_of(&self.variables, name));
        let values = json!({
            "image": format!("{}/server:1", cluster.repository), "token": TOKEN, "database": value("DESKBOX_DATABASE"),
            "objects": {
                "url": value("DESKBOX_OBJECTS"), "endpoint": value("AWS_ENDPOINT_URL"),
                "accessKeyId": value("AWS_ACCESS_KEY_ID"), "secretAccessKey": value("AWS_SECRET_ACCESS_KEY"),
            },
            "resources": {"requests": {"cpu": "50m"}},
            "boxes": {"images": format!("{}/boxes", cluster.repository), "requests": {"cpu": "20m", "memory": "100Mi"}},
            "seccomp": {"kubeletFolder": cluster.path("kubelet")},
        });
        let mut helm = cluster.tool("helm");
        helm.args(["upgrade", "--install", &self.name])
            .arg(checkout().join("deploy/chart"));
        helm.args([
            "--namespace",
            &self.name,
            "--create-namespace",
            "--wait",
            "--timeout",
            "3m",
            "--values",
            "-",
        ])
        .args(flags);
        let installed = Outcome::of(&mut helm, values.to_string().as_bytes());
        assert_eq!(
            installed.status,
            0,
            "{}\n{}",
            installed.stderr,
            self.kubectl(&["describe", "pods"]).text()
        );
    }

    /// The address of each replica that is ready, and the host's id of its process.
    pub fn replicas(&self) -> Vec<(String, i32)> {
        let pods = self.kubectl(&["get", "pods", "-o", "json"]).json();
        let find = |pod: &Value| {
            let address = pod["status"]["podIP"]
                .as_str()
                .filter(|_| pod["status"]["containerStatuses"][0]["ready"] == true)?;
            let pid = shell(&format!(
                "pgrep -fx 'deskbox serve --advertise {address}:7001' || true"
            ))
            .parse()
            .ok()?;
            Some((format!("http://{address}:7000"), pid))
        };
        pods["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(find)
            .collect()
    }

    /// `1` for the leader, `0` for another, and nothing for one that does not answer.
    fn leads(address: &str) -> String {
        shell(&format!(
            "curl -sm2 -H 'Authorization: Bearer {TOKEN}' {address}/metrics | sed -n 's/^deskbox_leading //p'"
        ))
    }

    fn await_both(&self) {
        eventually(["0", "1"], || {
            let living = self.replicas().into_iter();
            let mut answers: Vec<_> = living
                .map(|(address, pid)| (Self::leads(&address), pid))
                .collect();
            answers.sort();
            self.leader
                .store(answers.last().map_or(0, |(_, pid)| *pid), Ordering::Relaxed);
            answers
                .into_iter()
                .map(|(answer, _)| answer)
                .collect::<Vec<_>>()
        });
    }

    /// Returns once the node has started it again, since the Service sends it calls meanwhile.
    pub fn kill_leader(&self) {
        let pid = self.leader.load(Ordering::Relaxed);
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
        // Until the node has told of the restart, the pod only seems ready.
        eventually(self.kills.fetch_add(1, Ordering::Relaxed) + 1, || {
            let counts = self
                .kubectl(&["get", "pods", "-o", "jsonpath={..restartCount}"])
                .ok();
            counts
                .split(' ')
                .map(|count| count.parse::<i32>().unwrap())
                .sum::<i32>()
        });
        self.await_both();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}",
                self.kubectl(&["get", "events", "-A", "--field-selector", "type=Warning"])
                    .text()
            );
        }
        self.node.take();
        // A cgroup goes only once its last process has.
        eventually("", || {
            shell(&format!(
                "find /sys/fs/cgroup -depth -type d -path '*/{CGROUP}*' -exec rmdir {{}} + 2>&1 || true"
            ))
        });
    }
}
