//! A real PostgreSQL and a real S3 server. Their ports are fixed, so they need a network of the test's own.

use std::{
    cell::RefCell,
    process::Command,
    rc::Rc,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;

use crate::{Daemon, Home, Isolation, Outcome, eventually, isolated, shell, tool};

const PASSWORD: &str = "not-a-secret";
pub const TOKEN: &str = "shared-token";

pub type Variables = Vec<(&'static str, String)>;

pub struct Stores {
    host: &'static str,
    database: Mutex<Option<Daemon>>,
    objects: Daemon,
    folder: TempDir,
    tenants: AtomicUsize,
}

/// PostgreSQL refuses to run as root.
fn as_a_user(program: &str) -> Command {
    let mut command = Command::new("unshare");
    command
        .args(["--map-user=1000", "--map-group=1000"])
        .arg(tool("stores/bin").join(program));
    command
}

impl Stores {
    pub fn start(host: &'static str) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("deskbox-stores-")
            .tempdir_in("/var/tmp")
            .unwrap();
        let path = |name: &str| folder.path().join(name).display().to_string();
        let identity = json!({"name": "test", "actions": ["Admin", "Read", "Write", "List"], "credentials": [{"accessKey": "deskbox", "secretKey": PASSWORD}]});
        std::fs::write(
            path("s3.json"),
            json!({"identities": [identity]}).to_string(),
        )
        .unwrap();
        // It has sockets of fixed names in /tmp, and would wait 15 s between making one volume and the next.
        let mut weed = Command::new("unshare");
        weed.args([
            "--mount",
            "sh",
            "-ec",
            r#"mount -t tmpfs none /tmp; exec "$0" "$@""#,
        ])
        .arg(tool("stores/bin/weed"));
        weed.env("WEED_MASTER_VOLUME_GROWTH_COPY_1", "1").current_dir(folder.path()).args(
format!(
                "-logtostderr server -dir=. -ip={host} -master.peers=none -master.volumeSizeLimitMB=1000 -volume.max=20 -volume.minFreeSpace=0 \
                 -s3 -s3.config=s3.json"
            )
            .split(' '),
        );
        let mut objects = Daemon::start(&mut weed, &path("s3.log"));
        objects.farewell = Signal::KILL;
        std::fs::write(path("password"), PASSWORD).unwrap();
        Outcome::of(
            as_a_user("initdb").args([
                "--no-sync",
                "--username=deskbox",
                "--pwfile",
                &path("password"),
                &path("database"),
            ]),
            b"",
        )
        .ok();
        std::fs::write(
            path("database/pg_hba.conf"),
            "host all all 0.0.0.0/0 scram-sha-256\n",
        )
        .unwrap();
        let stores = Self {
            host,
            database: Mutex::default(),
            objects,
            folder,
            tenants: AtomicUsize::default(),
        };
        stores.start_database();
        eventually(0, || stores.s3("PUT", "").status);
        stores
    }

    pub fn start_database(&self) {
        let mut postgres = as_a_user("postgres");
        postgres
            .args(["-k", "", "-h", self.host, "-D"])
            .arg(self.folder.path().join("database"));
        let mut daemon = Daemon::start(
            &mut postgres,
            self.folder.path().join("database.log").to_str().unwrap(),
        );
        // It then ends as in a crash, and its next start recovers.
        daemon.farewell = Signal::QUIT;
        eventually(true, || daemon.said().contains("ready to accept"));
        *self.database.lock().unwrap() = Some(daemon);
    }

    pub fn stop_database(&self) {
        self.database.lock().unwrap().take();
    }

    fn s3(&self, method: &str, path: &str) -> Outcome {
        let flags = [
            "-fsS",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            "-X",
            method,
            "--user",
        ];
        Outcome::of(
            Command::new("curl")
                .args(flags)
                .arg(format!("deskbox:{PASSWORD}"))
                .arg(format!("http://{}:8333/bucket{path}", self.host)),
            b"",
        )
    }

    /// The names of the objects below a prefix.
    pub fn objects(&self, variables: &Variables, folder: &str) -> Vec<String> {
        let prefix = format!(
            "{}/{folder}/",
            value_of(variables, "DESKBOX_OBJECTS").trim_start_matches("s3://bucket/")
        );
        let listing = self
            .s3(
                "GET",
                &format!("?list-type=2&prefix={}", prefix.replace('/', "%2F")),
            )
            .ok();
        listing
            .split("<Key>")
            .skip(1)
            .map(|rest| rest.split('<').next().unwrap()[prefix.len()..].to_owned())
            .collect()
    }

    fn address_of(&self, database: &str) -> String {
        format!("postgres://deskbox:{PASSWORD}@{}/{database}", self.host)
    }

    /// All that a database holds, with its bytes as text.
    pub fn dump(&self, variables: &Variables) -> String {
        let mut dump = Command::new(tool("stores/bin/pg_dump"));
        Outcome::of(
            dump.env("PGOPTIONS", "-c bytea_output=escape")
                .arg(value_of(variables, "DESKBOX_DATABASE")),
            b"",
        )
        .ok()
    }

    /// What gives a server an empty database and an empty part of the bucket.
    pub fn tenant(&self) -> Variables {
        let name = format!("tenant{}", self.tenants.fetch_add(1, Ordering::Relaxed));
        shell(&format!(
            "{} {} -c 'CREATE DATABASE {name}'",
            tool("stores/bin/psql").display(),
            self.address_of("postgres")
        ));
        vec![
            ("DESKBOX_DATABASE", self.address_of(&name)),
            ("DESKBOX_OBJECTS", format!("s3://bucket/{name}")),
            ("AWS_ENDPOINT_URL", format!("http://{}:8333", self.host)),
            ("AWS_ACCESS_KEY_ID", "deskbox".to_owned()),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD.to_owned()),
        ]
    }

    /// Replicas on one machine, which share the folder of local boxes. The first is started, and so leads.
    pub fn replicas<const COUNT: usize>(&self) -> [Home; COUNT] {
        let mut variables = self.tenant();
        variables.extend(
            [
                ("DESKBOX_ADVERTISE", "127.0.0.1:0"),
                ("DESKBOX_KEY", "shared-key"),
                ("DESKBOX_TOKEN", TOKEN),
            ]
            .map(|(name, value)| (name, value.to_owned())),
        );
        let boxes = self
            .folder
            .path()
            .join(format!("boxes{}", self.tenants.load(Ordering::Relaxed)));
        std::fs::create_dir(&boxes).unwrap();
        shell(&format!("chmod a+x {}", self.folder.path().display()));
        let homes = [(); COUNT].map(|()| {
            let mut home = Home::within("/var/tmp".as_ref());
            home.variables.clone_from(&variables);
            home.configure("");
            std::os::unix::fs::symlink(&boxes, home.path.join("boxes")).unwrap();
            home
        });
        homes[0].run(&["runtime", "add", "local"]).ok();
        homes
    }
}

impl Drop for Stores {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.objects
                .said()
                .lines()
                .filter(|line| line.starts_with('E'))
                .take(5)
                .for_each(|line| eprintln!("{line}"));
        }
    }
}

pub fn value_of<'a>(variables: &'a Variables, name: &str) -> &'a str {
    variables
        .iter()
        .find(|(known, _)| *known == name)
        .map_or("", |(_, value)| value)
}

/// Runs `test` with stores of its own.
pub fn with_stores(test: impl FnOnce(Rc<Stores>) + Send) {
    crate::site::build_image("local");
    isolated(Isolation::MountsAndNetwork, || {
        test(Stores::start("127.0.0.1").into())
    });
}

/// What [`Home::default`] gives on this thread, in place of a server with files of its own.
struct Arrangement {
    stores: Rc<Stores>,
    /// With these, each home is a replica that does not lead.
    leaders: Option<Vec<Home>>,
}

thread_local! {
    static ARRANGEMENT: RefCell<Option<Arrangement>> = const { RefCell::new(None) };
}

/// Runs tests that were written for SQLite and local files on PostgreSQL and S3.
pub fn on_shared_stores(through_a_follower: bool, tests: &[fn()]) {
    with_stores(|stores| {
        for test in tests {
            ARRANGEMENT.set(Some(Arrangement {
                stores: stores.clone(),
                leaders: through_a_follower.then(Vec::new),
            }));
            let outcome = std::panic::catch_unwind(test);
            ARRANGEMENT.take();
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
}

pub fn arranged_stores() -> Option<Rc<Stores>> {
    ARRANGEMENT.with_borrow(|arrangement| Some(arrangement.as_ref()?.stores.clone()))
}

pub(crate) fn arranged_home() -> Option<Home> {
    ARRANGEMENT.with_borrow_mut(|arrangement| {
        let Arrangement { stores, leaders } = arrangement.as_mut()?;
        Some(match leaders {
            Some(leaders) => {
                let [leader, follower] = stores.replicas();
                leaders.push(leader);
                follower
            }
            None => {
                let mut home = Home::within("/var/tmp".as_ref());
                home.variables = stores.tenant();
                home
            }
        })
    })
}
