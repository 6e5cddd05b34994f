//! A stand-in for a cloud vendor, on loopback. `tests/clouds` has what it does.

use std::{
    fs::{self, File},
    path::Path,
    process::Command,
};

use serde_json::{Value, json};

use crate::{
    Daemon, Home, Outcome, World, cache_folder, checkout, eventually, executable, shell, tool,
};

pub const PROVIDERS: [&str; 4] = ["e2b", "daytona", "vercel", "modal"];
pub const KEY: &str = "key-0123456789abcdef";
const ADDRESS: &str = "https://localhost:8443";

pub struct Cloud {
    pub provider: &'static str,
    /// What the vendor's own tools would find in the environment.
    pub variables: Vec<(&'static str, String)>,
    authority: String,
    stand_in: Daemon,
    _registry: Option<Daemon>,
    /// Its boxes are the sandboxes.
    machines: Home,
}

/// A debug agent would take long to upload.
pub fn stripped_deskbox() -> String {
    let folder = executable("deskbox").with_file_name("stripped");
    fs::create_dir_all(&folder).unwrap();
    let turn = File::open(&folder).unwrap();
    turn.lock().unwrap();
    shell(&format!(
        "cd {}; for name in deskbox deskbox-agent; do [ $name -nt ../$name ] || {{ strip -o new ../$name; mv new $name; }}; done",
        folder.display()
    ));
    folder.join("deskbox").display().to_string()
}

/// Its store outlives the test, so that the packages are pushed once.
fn start_registry(home: &Home, world: &World) -> Daemon {
    let (settings, passwords) = (home.scratch("registry.json"), home.scratch("passwords"));
    let hash = format!(
        "import bcrypt; print('team_1:' + bcrypt.hashpw(b'{KEY}', bcrypt.gensalt(4)).decode())"
    );
    fs::write(
        &passwords,
        Outcome::of(
            Command::new(tool("clouds/bin/python")).args(["-c", &hash]),
            b"",
        )
        .ok(),
    )
    .unwrap();
    let described = json!({
        "version": "0.1", "storage": {"filesystem": {"rootdirectory": format!("{}-engines/registry", cache_folder().display())}},
        "http": {"addr": "127.0.0.1:5000", "tls": {"certificate": world.authority.file("cert.pem"), "key": world.authority.file("key.pem")}},
        "auth": {"htpasswd": {"realm": "vcr", "path": passwords}},
    });
    fs::write(&settings, described.to_string()).unwrap();
    let registry = Daemon::start(
        Command::new("docker-registry").args(["serve", &settings]),
        &home.scratch("registry.log"),
    );
    eventually(true, || registry.said().contains("listening on"));
    registry
}

impl Cloud {
    /// Only for use in a [`World`].
    pub fn start(provider: &'static str, world: &World, homes: &Path) -> Self {
        let machines = Home::within(homes);
        let hosts = machines.scratch("hosts");
        shell(&format!(
            "echo 127.0.0.1 localhost > {hosts}; mount --bind {hosts} /etc/hosts"
        ));
        let own: &[_] = match provider {
            "e2b" => &[("E2B_API_KEY", KEY), ("E2B_API_URL", ADDRESS)],
            "daytona" => &[("DAYTONA_API_KEY", KEY), ("DAYTONA_V2_API_URL", ADDRESS)],
            "vercel" => &[
                ("VERCEL_TOKEN", KEY),
                ("VERCEL_TEAM_ID", "team_1"),
                ("VERCEL_PROJECT_ID", "prj_1"),
                ("VERCEL_VCR_REGISTRY", "localhost:5000"),
            ],
            _ => &[
                ("MODAL_TOKEN_ID", "ak-1"),
                ("MODAL_TOKEN_SECRET", KEY),
                ("MODAL_SERVER_URL", "https://localhost:8444"),
            ],
        };
        let mut variables: Vec<_> = own
            .iter()
            .map(|(name, value)| (*name, (*value).to_owned()))
            .collect();
        variables.extend([
            ("SSL_CERT_FILE", world.authority.file("ca.pem")),
            ("NO_PROXY", "*".to_owned()),
        ]);
        let mut command = python(&variables);
        command.args(["stand_in.py", provider, &world.authority.file(""), &hosts]);
        command
            .env("DESKBOX_HOME", &machines.path)
            .env("RUNSC", tool("gvisor/usr/bin/runsc"))
            .env("DESKBOX_EXECUTABLE", executable("deskbox"))
            .env("IMAGE_LAYERS", cache_folder().join("layers"));
        let mut stand_in = Daemon::start(&mut command, &machines.scratch("stand-in.log"));
        eventually(true, || {
            assert!(!stand_in.has_ended(), "{}", stand_in.said());
            stand_in.said().contains("listening")
        });
        Self {
            provider,
            variables,
            authority: world.authority.file("ca.pem"),
            stand_in,
            _registry: (provider == "vercel").then(|| start_registry(&machines, world)),
            machines,
        }
    }

    /// Its server has no key in its environment, and no runtime at the vendor yet.
    pub fn bare_home(&self, folder: &Path) -> Home {
        let mut home = Home::within(folder);
        home.launcher = vec![stripped_deskbox()];
        home.variables = self.variables[self.variables.len() - 2..].to_vec();
        home
    }

    /// `runtime add`, as somebody runs it who has the vendor's variables set.
    pub fn adding(&self, home: &Home, flags: &[&str]) -> Command {
        home.run(&["ls"]).ok();
        let endpoint: &[_] = if self.provider == "vercel" {
            &["--endpoint", ADDRESS]
        } else {
            &[]
        };
        let mut command =
            home.command(&[&["runtime", "add", self.provider], endpoint, flags].concat());
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn add_to(&self, home: &Home, flags: &[&str]) -> Outcome {
        Outcome::of(&mut self.adding(home, flags), b"")
    }

    /// Gives it one of the orders in `vendor.py`, and returns what it has and has been asked.
    #[track_caller]
    pub fn order(&self, order: &str, details: Value) -> Value {
        let mut curl = Command::new("curl");
        curl.args(["--noproxy", "*", "--cacert", &self.authority])
            .args([
                "-sSf",
                "--json",
                &details.to_string(),
                &format!("{ADDRESS}/test/{order}"),
            ]);
        Outcome::of(&mut curl, b"").json()
    }

    pub fn look(&self) -> Value {
        self.order("look", json!({}))
    }

    /// One field of each of its sandboxes.
    pub fn sandboxes(&self, field: &str) -> Vec<String> {
        self.look()["sandboxes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|sandbox| sandbox[field].as_str().unwrap().to_owned())
            .collect()
    }

    /// Has the vendor's own SDK make the adapter's calls.
    pub fn check_with_sdk(&self) {
        let mut pytest = python(&self.variables);
        pytest.args([
            "-m",
            "pytest",
            "--quiet",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            &format!("test_sdks.py::test_{}", self.provider),
        ]);
        Outcome::of(
            pytest
                .env("STAND_IN", ADDRESS)
                .env("HOME", self.machines.scratch("")),
            b"",
        )
        .ok();
    }
}

fn python(variables: &[(&str, String)]) -> Command {
    let mut python = Command::new(tool("clouds/bin/python"));
    python
        .current_dir(checkout().join("tests/clouds"))
        .envs(variables.iter().cloned());
    python
        .env_remove("DESKBOX_SERVER")
        .env("PYTHONDONTWRITEBYTECODE", "1");
    python
}

impl Drop for Cloud {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the stand-in said: {}", self.stand_in.said());
        } else {
            assert_eq!(self.look()["complaints"], json!([]));
        }
    }
}
