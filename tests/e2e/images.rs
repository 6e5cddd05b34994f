//! Building images, and running boxes, as an ordinary user.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use deskbox_tests::{
    Home, Isolation, cover_file, eventually, executable, in_a_made_up_world, isolated, shell,
};

use crate::conformance::assert_default_policy;

pub const USER: u32 = 54321;
const FIRST_SUBORDINATE: u32 = 700_000;

/// Adds an account to the test's own view of `/etc`.
pub fn add_user(with_subordinates: bool) {
    cover_file(
        "/etc/passwd",
        &(fs::read_to_string("/etc/passwd").unwrap()
            + &format!("tester:x:{USER}:{USER}::/nonexistent:/bin/sh\n")),
    );
    let range = if with_subordinates {
        format!("tester:{FIRST_SUBORDINATE}:65536\n")
    } else {
        String::new()
    };
    cover_file("/etc/subuid", &range);
    cover_file("/etc/subgid", &range);
}

/// A home whose commands run as that user, from a folder that nobody else may enter.
fn home_of_user(cache: Option<&Home>) -> Home {
    let mut home = Home::default();
    let (scratch, [cli, agent]) = (
        home.scratch(""),
        ["deskbox", "deskbox-agent"].map(|name| executable(name).display().to_string()),
    );
    shell(&format!(
        "cp {cli} {agent} {scratch} && chown -R {USER}:{USER} {scratch} && chmod 700 {scratch}"
    ));
    let launcher = format!(
        "setpriv --reuid {USER} --regid {USER} --clear-groups env -C / PATH=/usr/bin:/bin {scratch}deskbox"
    );
    home.launcher = launcher.split(' ').map(str::to_owned).collect();
    home.cache = Some(cache.unwrap_or(&home).scratch("cache").into());
    home
}

fn builders(home: &Home) -> String {
    shell(&format!(
        "grep -lsa 'WORK={}' /proc/[0-9]*/environ || true",
        home.scratch("cache")
    ))
}

#[test]
fn an_ordinary_user_builds_an_image_through_a_crash_and_a_race_and_runs_it() {
    let built = isolated(Isolation::Mounts, || {
        add_user(true);
        let first = home_of_user(None);
        let mut building = first
            .command(&["image", "build", "--minimal"])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut progress = BufReader::new(building.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap);
        assert!(
            progress.any(|line| line.starts_with(" 10%")),
            "the build ended early"
        );
        assert_ne!(builders(&first), "");
        first.kill_server();
        assert!(!building.wait().unwrap().success());
        eventually("", || builders(&first));
        assert_eq!(
            first.run(&["image", "ls", "--json"]).json()["images"],
            serde_json::json!([])
        );

        let second = home_of_user(Some(&first));
        let names = std::thread::scope(|scope| {
            [&first, &second]
                .map(|home| scope.spawn(|| home.run(&["image", "build", "--minimal"]).ok()))
                .map(|build| build.join().unwrap())
        });
        assert_eq!(names[0], names[1]);
        let builds = |home: &Home| {
            fs::read_to_string(home.path.join("server.log"))
                .unwrap()
                .matches("building an image")
                .count()
        };
        assert_eq!(
            builds(&first) + builds(&second),
            2,
            "the one that was killed, and one for both"
        );
        assert_eq!(
            shell(&format!("find {}/work -mindepth 2", first.scratch("cache"))),
            ""
        );
        first.run(&["shutdown"]).ok();
        first
    });

    in_a_made_up_world(|_| {
        add_user(true);
        let home = home_of_user(Some(&built));
        let use_tun_with_mode = |mode: &str| {
            shell(&format!(
                "mount -t tmpfs net /dev/net && mknod -m {mode} /dev/net/tun c 10 200"
            ))
        };
        use_tun_with_mode("600");
        home.run(&["new", "--minimal"])
            .refused(1, &["/dev/net/tun", "--network none"]);
        home.run(&["shutdown"]).ok();
        use_tun_with_mode("666");

        let desk = home.start_online(&["--minimal"]);
        desk.picture(&[]).assert_painted();
        assert_default_policy(&desk);
        assert_eq!(
            desk.json("open", &["http://site.test"])["page"]["title"],
            "hello"
        );
        assert_eq!(
            desk.shell("grep Seccomp_filters /proc/$(pgrep -nf -- '[-]-type=renderer')/status"),
            "Seccomp_filters:\t2"
        );
        assert_eq!(
            desk.shell("stat -c '%U %a' /usr/bin/passwd /home/user | xargs"),
            "root 4755 user 700"
        );
        assert_eq!(
            shell(&format!("ps -o uid= -p {}", desk.init_pid())).trim(),
            FIRST_SUBORDINATE.to_string()
        );

        crate::checkpoints::assert_is_saved_at_one_moment(&desk);

        let project = home.scratch("project");
        shell(&format!("install -d -m 700 -o {USER} -g {USER} {project}"));
        let sharing = home.start(&[
            "--minimal",
            "--mount",
            &format!("{project}:/home/user/project"),
        ]);
        assert_eq!(
            sharing.shell("touch project/made ~/.config/own; whoami"),
            "user"
        );
        assert_eq!(
            shell(&format!("stat -c %u:%g {project}/made")),
            format!("{USER}:{USER}")
        );
        sharing.ok("stop", &[]);
        sharing.ok("resume", &[]);
        assert_ne!(sharing.as_root("touch /.deskbox/more").status, 0);
        sharing.ok("rm", &[]);
        desk.run("pause", &[])
            .refused(1, &["cannot pause", "cgroup"]);

        // A box keeps the layers of a removed image, and the next removal takes them.
        let name = desk.json("inspect", &[])["image"]
            .as_str()
            .unwrap()
            .to_owned();
        let record = built.scratch(&format!("cache/images/{name}.json"));
        shell(&format!("cp -p {record} {record}.kept"));
        home.run(&["image", "rm", &name]).ok();
        desk.shell("sha256sum /usr/bin/xprop");
        desk.ok("rm", &[]);
        assert_eq!(home.box_folders(), 0);
        shell(&format!("mv {record}.kept {record}"));
        home.run(&["image", "rm", &name]).ok();
        assert_eq!(
            shell(&format!("find {} -type f", built.scratch("cache"))),
            ""
        );
    });
}

#[test]
fn a_user_without_subordinate_ids_is_told_how_to_get_them() {
    isolated(Isolation::Mounts, || {
        add_user(false);
        let home = home_of_user(None);
        home.run(&["new"]).refused(
            1,
            &["/etc/subuid gives tester no range", "usermod --add-subuids"],
        );
    });
}

#[test]
fn an_unreachable_mirror_is_named_and_leaves_nothing() {
    isolated(Isolation::MountsAndNetwork, || {
        let mut home = Home::default();
        home.cache = Some(home.scratch("cache").into());
        fs::create_dir(&home.path).unwrap();
        fs::write(
            home.path.join("config.toml"),
            "[image]\nmirror = 'http://127.0.0.1:9/debian'\n",
        )
        .unwrap();
        home.run(&["image", "build"]).refused(
            1,
            &[
                "cannot build the image",
                "127.0.0.1:9",
                "hint: check that this host reaches",
            ],
        );
        assert_eq!(
            shell(&format!("find {} -type f", home.scratch("cache"))),
            ""
        );
    });
}
