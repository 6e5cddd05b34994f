//! What is particular to container engines. `make test-engines` runs these.

use std::process::{Command, Stdio};

use deskbox_tests::{
    Daemon, Home, Isolation, Outcome, Picture, Site, eventually, is_full_run, isolated, on_runtime,
    shell,
    world::{PRIVATE, PUBLIC},
};

use crate::{
    conformance::assert_default_policy,
    http::fetch,
    images::{USER, add_user},
};

#[test]
#[ignore = "it needs Docker"]
fn an_engine_is_reached_over_tls_and_as_a_fallback_and_may_go_away() {
    on_runtime("docker", |site| {
        let (home, certificates) = (Home::default(), site.world.authority.file(""));
        home.run(&[
            "runtime",
            "add",
            "far",
            "--kind",
            "docker",
            "--endpoint",
            "tcp://localhost:2376",
        ])
        .refused(1, &["tcp://localhost:2376"]);
        home.run(&[
            "runtime",
            "add",
            "far",
            "--kind",
            "docker",
            "--endpoint",
            "tcp://localhost:2376",
            "--tls-dir",
            &certificates,
        ])
        .ok();
        let desk = home.start(&["--runtime", "far"]);
        desk.picture(&[]).assert_painted();
        home.run(&["new", "--runtime", "far", "--mount", "/usr:/host:ro"])
            .refused(1, &["may not share this host's folders"]);
        assert!(home.run(&["image", "ls"]).ok().contains(" far "));
        site.client(&["pause", &format!("deskbox-{}", desk.id)])
            .ok();
        desk.ok("resume", &[]);
        desk.ok("stop", &[]);
        site.client(&["container", "prune", "-f"]).ok();
        desk.run("resume", &[]).refused(1, &["its files are gone"]);
        desk.ok("rm", &[]);
        // Its agent is put back after a user has tidied the engine.
        site.client(&["volume", "prune", "-f"]).ok();
        home.start(&["--runtime", "far"]).ok("rm", &[]);

        home.run(&["runtime", "rm", "far"]).ok();
        assert_eq!(site.client(&["volume", "ls", "-q"]).ok(), "");

        let mut lacking = Home::default();
        let link = lacking.scratch("engine.sock");
        shell(&format!("ln -s {} {link}", site.shared("engine.sock")));
        lacking.launcher.splice(
            ..0,
            ["env".to_owned(), format!("DOCKER_HOST=unix://{link}")],
        );
        let plain = lacking.start(&[]);
        assert_eq!(plain.json("inspect", &[])["runtime"], "local");
        plain.ok("rm", &[]);
        deskbox_tests::cover_file(&shell("command -v slirp4netns"), "");
        let moved = lacking.start_online(&[]);
        assert_eq!(moved.json("inspect", &[])["runtime"], "docker");

        // An engine that does not answer costs no box its record.
        lacking.run(&["shutdown"]).ok();
        shell(&format!("mv {link} {link}.away"));
        moved
            .run("pointer", &[])
            .refused(1, &["the engine does not answer"]);
        assert_eq!(moved.state(), "ready");
        shell(&format!("mv {link}.away {link}"));
        moved.picture(&[]).assert_painted();
    });
}

#[test]
#[ignore = "it needs Podman"]
fn rootless_podman_keeps_the_policy_and_the_owner() {
    on_runtime("local", |site| {
        add_user(true);
        let (home, folder) = (site.home(), site.shared(""));
        shell(&format!(
            "mount -t tmpfs net /dev/net && mknod -m 666 /dev/net/tun c 10 200; mkdir {folder}project; chown -R {USER}:{USER} {folder}"
        ));
        // Podman mounts over this, and nothing can be mounted over a file that has been deleted.
        shell(&format!(
            "cp /etc/resolv.conf {folder} && umount /etc/resolv.conf && mount --bind {folder}resolv.conf /etc/resolv.conf"
        ));
        std::fs::write(site.shared("settings"), deskbox_tests::PODMAN_SETTINGS).unwrap();
        // As the first process of a namespace, it takes the helpers that it leaves behind with it.
        let service = format!(
            "setpriv --reuid {USER} --regid {USER} --clear-groups env -i -C / PATH=/usr/bin:/usr/sbin HOME={folder} XDG_RUNTIME_DIR={folder} \
             CONTAINERS_CONF={folder}settings podman system service --time 0 {}; true",
            site.endpoint()
        );
        let mut engine = Command::new("unshare");
        engine.args([
            "--pid",
            "--mount-proc",
            "--kill-child",
            "sh",
            "-c",
            &service,
        ]);
        let mut engine = Daemon::start(&mut engine, &home.scratch("engine.log"));
        engine.farewell = rustix::process::Signal::KILL;
        eventually(0, || {
            home.run(&["runtime", "add", "podman", "--endpoint", &site.endpoint()])
                .status
        });

        let desk = home.start_online(&[
            "--runtime",
            "podman",
            "--mount",
            &format!("{folder}project:/work"),
        ]);
        desk.picture(&[]).assert_painted();
        assert_default_policy(&desk);
        desk.ok("doctor", &[]);
        assert_eq!(
            desk.json("open", &["http://site.test"])["page"]["title"],
            "hello"
        );
        assert!(
            !desk
                .shell("touch /work/made; ps -eo args -ww")
                .contains("--no-sandbox")
        );
        assert_eq!(
            shell(&format!("stat -c %u {folder}project/made")),
            USER.to_string()
        );
        desk.ok("rm", &[]);
    });
}

fn load_lone_image(site: &Site) {
    let home = site.home();
    let mut export = home
        .command(&["image", "export", "-"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let loaded = Command::new("docker")
        .args(["-H", &site.endpoint(), "load"])
        .stdin(export.stdout.take().unwrap())
        .output()
        .unwrap();
    assert!(
        export.wait().unwrap().success() && loaded.status.success(),
        "{loaded:?}"
    );
}

#[test]
#[ignore = "it needs Docker"]
fn the_image_runs_alone() {
    on_runtime("docker", |site| {
        load_lone_image(site);
        let (home, token) = (Home::default(), "DESKBOX_TOKEN=open-sesame");
        site.client(&["run", "--rm", "deskbox"])
            .refused(1, &["set DESKBOX_TOKEN"]);
        site.client(&["run", "--rm", "-e", token, "deskbox"])
            .refused(1, &["--cap-add NET_ADMIN"]);
        site.client(&[
            "run",
            "-d",
            "--name",
            "lone",
            "-p",
            "127.0.0.1:7000:7000",
            "--cap-add",
            "NET_ADMIN",
            "-e",
            token,
            "deskbox",
        ])
        .ok();
        let mut compose = Command::new("docker-compose");
        compose.args([
            "-f",
            concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/compose.yaml"),
            "up",
            "-d",
        ]);
        Outcome::of(
            compose.envs([
                ("DOCKER_HOST", &*site.endpoint()),
                ("DESKBOX_TOKEN", "open-sesame"),
                ("DESKBOX_ALLOW_DOMAINS", "site.test"),
            ]),
            b"",
        )
        .ok();

        for port in 7000..=7003 {
            let url = format!("http://localhost:{port}");
            let get = |path: &str, flags: &[&str]| fetch(&format!("{url}{path}"), flags);
            eventually(200, || get("/v1/health", &[]).status);
            assert_eq!(get("/v1/boxes/box/screenshot", &[]).status, 401);
            assert_eq!(
                get(
                    "/v1/boxes/box/screenshot",
                    &["--oauth2-bearer", "open-sesame", "-H", "Host: evil.test"]
                )
                .status,
                403
            );
            Picture::decode(
                &get(
                    "/v1/boxes/box/screenshot",
                    &["--oauth2-bearer", "open-sesame"],
                )
                .body,
            )
            .assert_painted();

            let run = |arguments: &[&str]| home.run_at(&url, "open-sesame", arguments);
            run(&["ls"]).refused(1, &["runs alone"]);
            let attached = Outcome::of(&mut home.command(&["attach", &url]), b"open-sesame").ok();
            home.run(&["click", &attached, "5,5"]).ok();
            home.run(&["rm", &attached]).ok();
            let authorized = |route: &str, flags: &[&str]| {
                get(
                    &format!("/v1/{route}"),
                    &[&["--oauth2-bearer", "open-sesame"], flags].concat(),
                )
            };
            authorized("boxes/box/file?path=note", &["-X", "PUT", "-d", "hi"]).json(200);
            let call = r#"{"call": {"type": "tool_use", "id": "1", "name": "bash", "input": {"command": "cat note"}}}"#;
            assert_eq!(
                authorized("boxes/box/call_tool", &["-d", call]).json(200)["result"]["content"][0]
                    ["text"],
                "hi"
            );
            assert_eq!(
                authorized("openapi.json", &[]).json(200)["openapi"],
                "3.1.0"
            );
            let mut model = deskbox_tests::McpClient::spawn(home.command_at(
                &url,
                "open-sesame",
                &["mcp", "--box", "box"],
            ));
            assert_eq!(
                model.call("screenshot", serde_json::json!({}))["content"][0]["type"],
                "image"
            );
            let as_root = |script: &str| run(&["exec", "box", "--root", "--", "sh", "-c", script]);
            assert!(
                run(&["open", "box", "http://site.test"])
                    .ok()
                    .contains("hello")
            );
            assert_eq!(
                as_root("ps -eo args -ww").ok().contains("--no-sandbox"),
                port == 7000
            );
            assert_eq!(
                as_root("grep -ls open-sesam[e] /proc/[0-9]*/environ").text(),
                ""
            );
            assert_eq!(as_root(&format!("curl -s {}", PRIVATE[1])).status, 7);
            assert_eq!(
                as_root(&format!("curl -s {PUBLIC}")).status == 0,
                port == 7000
            );
            assert_eq!(
                as_root(
                    "curl -s localhost:7000/v1/boxes/box/screenshot -o /dev/null -w %{http_code}"
                )
                .text(),
                "401"
            );
        }
        assert!(
            site.client(&["logs", "lone"])
                .stderr
                .contains("without its own sandbox")
        );
    });
}

/// Like every image build, it fetches packages from the mirror.
#[test]
#[ignore = "it needs Docker"]
fn an_engine_builds_the_image_on_a_debian_base() {
    if !is_full_run() {
        return;
    }
    let mut home = Home::default();
    let (folder, base) = (home.scratch(""), home.scratch("base.tar"));
    shell(&format!(
        "mmdebstrap --quiet --variant=minbase trixie {base} 2>&1"
    ));
    // The engine's firewall rules stay in a namespace, whose way out starts on the host.
    let (ask, asked) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        let log = home.scratch("uplink.log");
        let uplink = scope.spawn(move || {
            Daemon::start(
                Command::new("slirp4netns")
                    .args(["--configure", "--netns-type=path"])
                    .arg::<String>(asked.recv().unwrap())
                    .arg("tap0"),
                &log,
            )
        });
        isolated(Isolation::MountsAndNetwork, || {
            ask.send(format!(
                "/proc/{}/ns/net",
                rustix::thread::gettid().as_raw_nonzero()
            ))
            .unwrap();
            eventually(true, || shell("ip route").contains("default"));
            deskbox_tests::cover_file("/etc/resolv.conf", "nameserver 10.0.2.3\n");
            let engine = format!(
                "mount -t tmpfs run /run; PATH=$PATH:/usr/sbin exec dockerd --data-root {folder}docker -H unix://{folder}engine.sock --cgroup-parent /deskbox-test-docker"
            );
            let _engine = Daemon::start(
                Command::new("unshare").args(["--mount", "sh", "-ec", &engine]),
                &home.scratch("engine.log"),
            );
            let import =
                format!("docker -H unix://{folder}engine.sock import {base} debian:trixie-slim");
            eventually(0, || {
                Outcome::of(Command::new("sh").args(["-c", &import]), b"").status
            });

            home.cache = Some(home.scratch("cache").into());
            home.run(&[
                "runtime",
                "add",
                "docker",
                "--endpoint",
                &format!("{folder}engine.sock"),
            ])
            .ok();
            let desk = home.start(&["--runtime", "docker", "--minimal"]);
            desk.picture(&[]).assert_painted();
            assert!(
                desk.ok("open", &["/usr/share/deskbox/welcome.html"])
                    .contains("welcome.html")
            );
            assert_eq!(
                shell(&format!("find {folder}cache -type f 2>/dev/null || true")),
                ""
            );
            let name = desk.json("inspect", &[])["image"]
                .as_str()
                .unwrap()
                .rsplit(':')
                .next()
                .unwrap()
                .to_owned();
            desk.ok("rm", &[]);
            home.run(&["image", "rm", &name]).ok();
            assert_eq!(home.run(&["image", "ls"]).ok().lines().count(), 1);

            let example = include_str!("../../docs/images.md")
                .split("```")
                .find_map(|block| block.strip_prefix("dockerfile"));
            std::fs::create_dir(home.scratch("own")).unwrap();
            std::fs::write(home.scratch("own/Dockerfile"), example.unwrap()).unwrap();
            let own = home.start(&[
                "--image-dir",
                &home.scratch("own"),
                "--url",
                "data:text/html,<button>Go</button>",
            ]);
            assert!(own.ok("click", &["Go"]).contains("button"));
            assert!(!own.ok("doctor", &[]).contains("warning"));
            own.ok("rm", &[]);
            home.run(&["shutdown"]).ok();
        });
        drop(uplink.join());
    });
}

/// The engine can pull nothing here, so both images are made on the box image, and PostgreSQL comes from the tests' own.
#[test]
#[ignore = "it needs Docker"]
fn the_server_runs_in_a_container_beside_postgresql() {
    on_runtime("docker", |site| {
        let (home, context, deploy) = (
            site.home(),
            site.shared("context"),
            deskbox_tests::checkout()
                .join("deploy")
                .display()
                .to_string(),
        );
        let base = home.run(&["image", "build"]).ok();
        let built = deskbox_tests::executable("deskbox")
            .with_file_name("")
            .display()
            .to_string();
        shell(&format!(
            "mkdir {context}; cp {deploy}/Dockerfile {context}; for name in deskbox deskbox-agent; do strip -o {context}/$name {built}/$name; done"
        ));
        site.client(&[
            "build",
            "--build-arg",
            &format!("BASE={base}"),
            "-t",
            "deskbox-server",
            &context,
        ])
        .ok();
        let programs = deskbox_tests::tool("stores").display().to_string();
        let start = "initdb -U deskbox --pwfile <(echo $$POSTGRES_PASSWORD) /tmp/data; echo host all all all scram-sha-256 > /tmp/data/pg_hba.conf; \
            postgres -D /tmp/data -h '*' & until createdb -h localhost -U deskbox deskbox; do sleep 0.2; done; wait";
        let database = serde_json::json!({
            "volumes": [format!("{programs}:{programs}:ro")],
        "command": ["sh", "-ec", "chmod a+x /root; exec setpriv --reuid 1000 bash -ec \"$$0\"", start],
            "environment": {"PATH": format!("{programs}/bin:/usr/bin"), "PGPASSWORD": "sesame"},
        });
        std::fs::write(
            site.shared("more.yaml"),
            serde_json::json!({"services": {"database": database}}).to_string(),
        )
        .unwrap();
        let compose = |arguments: &[&str]| {
            let mut compose = Command::new("docker-compose");
            compose
                .args([
                    "-f",
                    &format!("{deploy}/compose.server.yaml"),
                    "-f",
                    &site.shared("more.yaml"),
                ])
                .args(arguments);
            compose.envs([
                ("DOCKER_HOST", site.endpoint()),
                ("DOCKER_SOCKET", site.shared("engine.sock")),
                ("POSTGRES_IMAGE", base.clone()),
            ]);
            let outcome = Outcome::of(
                compose.envs([
                    ("DESKBOX_TOKEN", "open-sesame"),
                    ("POSTGRES_PASSWORD", "sesame"),
                ]),
                b"",
            );
            assert_eq!(
                outcome.status,
                0,
                "{outcome:?} {:?}",
                site.client(&["logs", "deskbox-server-database-1"]).stderr
            );
            outcome.text()
        };
        let run = |arguments: &[&str]| home.run_at("localhost:7000", "open-sesame", arguments);
        compose(&["up", "-d"]);
        eventually(0, || run(&["ls"]).status);
        let id = run(&["new"]).ok();
        compose(&["up", "-d", "--force-recreate", "--no-deps", "server"]);
        eventually(0, || run(&["ls"]).status);
        Picture::decode(&run(&["screenshot", &id, "-"]).stdout).assert_painted();
        let boxes = compose(&[
            "exec",
            "-T",
            "database",
            "psql",
            "-Ath",
            "localhost",
            "-U",
            "deskbox",
            "-c",
            "SELECT count(*) FROM boxes",
        ]);
        assert_eq!(boxes, "1");
        compose(&["down", "--volumes"]);
    });
}
