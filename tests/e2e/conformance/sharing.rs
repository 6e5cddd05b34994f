use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
};

use deskbox_tests::{Daemon, Site, eventually, shell, world::greet_on};

fn refuses_mounts(site: &Site) -> bool {
    let is_remote = site.is_cluster() || site.is_cloud();
    if is_remote {
        site.home()
            .run(&[
                "new",
                "--runtime",
                site.runtime,
                "--mount",
                "/var:/given:ro",
            ])
            .refused(1, &["does not share the server's folders"]);
    }
    is_remote
}

pub fn mounted_files_keep_their_owner(site: &Site) {
    if refuses_mounts(site) {
        return;
    }
    let (home, [project, notes]) = (
        site.home(),
        ["my: project", "notes"].map(|name| site.shared(name)),
    );
    shell(&format!(
        "mkdir -m 700 '{project}' && mkdir {notes} && echo from the host | tee '{project}/given' > {notes}/note && chown -R 4242:4343 '{project}'"
    ));
    let desk = home.start(&[
        "--mount",
        &format!("{project}:/home/user/project"),
        "--mount",
        &format!("{notes}:/home/user/deep/notes:ro"),
    ]);
    assert_eq!(desk.shell("echo more >> project/given; mkdir project/made; touch ~/.config/own deep/own; cat deep/notes/note; whoami"), "from the host\nuser");
    home.run(&[
        "cp",
        &format!("{notes}/note"),
        &format!("{}:project/made/", desk.id),
    ])
    .ok();
    assert!(
        desk.as_root("echo x > ~user/deep/notes/note")
            .stderr
            .contains("Read-only")
    );
    desk.ok("open", &["/home/user/project/given"]);
    assert!(desk.ok("doctor", &[]).contains("ok  mounts"));
    desk.ok("stop", &[]);
    shell(&format!("mv {notes} {notes}.real && ln -s /etc {notes}"));
    desk.run("resume", &[]).refused(1, &["has become a link"]);
    shell(&format!("rm {notes} && mv {notes}.real {notes}"));
    desk.ok("resume", &[]);
    desk.shell("touch project/later");
    desk.ok("rm", &[]);
    assert_eq!(
        shell(&format!(
            "cd '{project}'; cat given; find . -printf '%U:%G\\n' | uniq -c | xargs; stat -c %u {notes}/note"
        )),
        "from the host\nmore\n5 4242:4343\n0"
    );
    home.run(&["new", "--mount", "/no/such/folder:/x"])
        .refused(1, &["cannot mount /no/such/folder"]);
    home.run(&["new", "--mount", &format!("{notes}:/home/user")])
        .refused(1, &["needs that folder"]);
}

pub fn no_mount_can_be_led_over_the_agent(site: &Site) {
    if refuses_mounts(site) {
        return;
    }
    let (home, folder) = (site.home(), site.shared("folder"));
    shell(&format!("install -d -o 4242 {folder}"));
    let desk = home.start_online(&["--mount", &format!("{folder}:/home/user/way/in")]);
    desk.shell(r#"printf '#!/bin/sh\ntouch /.deskbox/ran\n' > way/in/deskbox-agent; chmod +x way/in/*; mv way old; mkdir way; ln -s /.deskbox way/in"#);
    desk.ok("stop", &[]);
    let resumed = desk.run("resume", &[]);
    assert!(
        resumed.status == 0 || resumed.stderr.contains("is a link in the box"),
        "{resumed:?}"
    );
    assert_eq!(shell(&format!("ls {folder}")), "deskbox-agent");
}

pub fn ports_lead_both_ways(site: &Site) {
    let (home, [offered, kept_back]) = (
        site.home(),
        ["127.0.0.1:0", "[::1]:0"].map(|address| greet_on(address).0.to_string()),
    );
    let desk = home.start(&["--host-port", &offered]);
    let fetch = |port: &str| {
        desk.run(
            "exec",
            &["--", "curl", "-sm5", &format!("localhost:{port}")],
        )
        .text()
    };
    // A replica's loopback is not the test's.
    if !site.is_cluster() {
        assert_eq!(
            desk.json("open", &[&format!("localhost:{offered}")])["page"]["title"],
            "hello"
        );
        desk.run("open", &[&format!("localhost:{kept_back}")])
            .refused(1, &[&format!("--host-port {kept_back}")]);
        home.kill_server();
        eventually("<title>hello</title>", || fetch(&offered));
    }

    // It answers only once the other side has ended its direction, and then with all that it got.
    let echo = "import socket\ns = socket.create_server(('127.0.0.1', 9000)); print(flush=True)\nwhile c := s.accept()[0]: c.sendall(c.makefile('rb').read()); c.close()";
    desk.ok(
        "exec",
        &[
            "--",
            "bash",
            "-c",
            "read -r _ < <(python3 -c \"$0\" 2>/dev/null)",
            echo,
        ],
    );
    let flags = [
        "--to-box",
        "9001:9000",
        "--to-box",
        "9002:9",
        "--to-host",
        &format!("8080:{kept_back}"),
        "--to-host",
        "8081:9",
    ];
    let mut tunnel = Daemon::start(
        &mut desk.command("tunnel", &flags),
        &home.scratch("tunnel.log"),
    );
    eventually(4, || tunnel.said().lines().count());
    assert_eq!(fetch("8080"), "<title>hello</title>");
    let sent: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..))
        .take(10 << 20)
        .collect();
    let (mut stream, mut returned) = (TcpStream::connect("127.0.0.1:9001").unwrap(), Vec::new());
    stream
        .write_all(&sent)
        .and_then(|()| stream.shutdown(Shutdown::Write))
        .and_then(|()| stream.read_to_end(&mut returned))
        .unwrap();
    assert!(sent == returned);

    assert!(
        !TcpStream::connect("127.0.0.1:9002")
            .unwrap()
            .read(&mut [0])
            .is_ok_and(|count| count > 0)
    );
    assert!(
        ![0, 28].contains(
            &desk
                .run("exec", &["--", "curl", "-sm5", "localhost:8081"])
                .status
        )
    );
    // curl may try both of localhost's addresses.
    eventually(true, || {
        tunnel
            .said()
            .matches("cannot connect to localhost:9:")
            .count()
            >= 2
    });
    desk.ok("rm", &[]);
    eventually(true, || tunnel.has_ended());
}
