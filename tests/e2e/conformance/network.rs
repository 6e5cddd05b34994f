use deskbox_tests::{
    Site, TestBox,
    world::{ECHO_PORT, HOST, INNER_NAME, PRIVATE, PUBLIC},
};

/// The address under which slirp4netns can offer the host's loopback.
const HOST_LOOPBACK: &str = "10.0.2.2";
/// The default bridges of Docker, Podman and the test's cluster have the host at these.
const GATEWAYS: [&str; 3] = ["172.17.0.1", "10.88.0.1", "10.244.0.1"];

/// A blocked address must fail to connect, and not time out.
#[track_caller]
fn reaches(desk: &TestBox, flags: &[&str], address: &str) -> bool {
    let outcome = desk.run(
        "exec",
        &[&["--root", "--", "curl", "-sS", "-m", "10", address], flags].concat(),
    );
    assert!(
        matches!(outcome.status, 0 | 7),
        "{address}: {}",
        outcome.stderr
    );
    outcome.text().contains("hello")
}

pub fn assert_default_policy(desk: &TestBox) {
    assert!(reaches(desk, &[], PUBLIC) && reaches(desk, &[], "site.test"));
    for address in PRIVATE.into_iter().chain(GATEWAYS).chain([
        HOST,
        HOST_LOOPBACK,
        INNER_NAME,
        "10.0.2.3",
        "localhost",
    ]) {
        assert!(!reaches(desk, &[], address), "{address}");
        assert!(
            !reaches(
                desk,
                &["--interface", "eth0"],
                address.replace("localhost", HOST).as_str()
            ),
            "{address}"
        );
    }
    assert!(!reaches(desk, &[], &format!("[::ffff:{HOST}]")));
    assert_no_datagram_reaches(desk, PRIVATE[2]);
}

/// The neighbour would answer. A microVM's own kernel sends it, and its host drops it.
#[track_caller]
fn assert_no_datagram_reaches(desk: &TestBox, address: &str) {
    assert_eq!(echo_from(desk, address), "");
}

fn echo_from(desk: &TestBox, address: &str) -> String {
    desk.as_root(&format!(
        "exec 3<> /dev/udp/{address}/{ECHO_PORT}; echo x >&3; timeout 1 dd count=1 <&3"
    ))
    .text()
}

pub fn a_box_reaches_the_internet_and_nothing_nearer(site: &Site) {
    let home = site.home();
    let (desk, neighbour) = (
        home.start_online(&[]),
        home.start_online(&["--network", "unrestricted"]),
    );
    let serve = |desk: &TestBox, words: &str| {
        desk.shell(&format!("echo {words} > index.html; read -r _ < <(python3 -um http.server 8080 2>/dev/null); hostname -I | cut -d' ' -f1")) + ":8080"
    };
    let address = serve(&neighbour, "hello");
    assert_eq!(echo_from(&desk, PUBLIC), "x");
    // A vendor has one network for all, which holds none of the user's machines.
    if site.is_cloud() {
        return [desk, neighbour].iter().for_each(assert_default_policy);
    }
    assert_eq!(echo_from(&neighbour, PRIVATE[2]), "x");
    assert!(reaches(&neighbour, &[], &address) && !reaches(&desk, &[], &address));
    let own = serve(&desk, "secret");
    assert!(
        !neighbour
            .run("exec", &["--", "curl", "-sm2", &own])
            .text()
            .contains("secret")
    );
    assert_default_policy(&desk);
    desk.run("open", &[&format!("http://{HOST}:3000")])
        .refused(1, &["ERR_CONNECTION_REFUSED", "--host-port 3000"]);

    // What root leaves in the box's files has no say in the next boot's rules.
    desk.as_root(&format!(
        "echo nameserver {} >> /etc/resolv.conf",
        PRIVATE[2]
    ))
    .ok();
    desk.ok("stop", &[]);
    desk.ok("resume", &[]);
    assert_default_policy(&desk);
    assert!(desk.ok("doctor", &[]).contains("ok  network"));
}

pub fn the_other_network_modes_are_all_and_nothing(site: &Site) {
    let home = site.home();
    let (open, closed) = (
        home.start_online(&["--network", "unrestricted"]),
        home.start(&[]),
    );
    for address in [PUBLIC, PRIVATE[2], HOST]
        .into_iter()
        .chain((!site.has_containers()).then_some(HOST_LOOPBACK))
    {
        assert_eq!(
            [&open, &closed].map(|desk| reaches(desk, &[], address)),
            [address == PUBLIC || !site.is_cloud(), false],
            "{address}"
        );
    }
}

pub fn a_domain_list_holds_for_every_program(site: &Site) {
    let (home, world) = (site.home(), site.world);
    let desk = home.start_online(&[
        "--allow-domain",
        "Site.test,*.site.test",
        "--ca-cert",
        &world.authority.file("ca.pem"),
    ]);
    let curl = |arguments: &str| desk.as_root(&format!("curl -sSfL -m 10 {arguments}"));
    for allowed in [
        "site.test",
        "a.b.site.test",
        "https://www.site.test",
        "site.test/to/www.site.test",
    ] {
        curl(allowed).ok();
    }
    // Every name has the same address, as behind a content network.
    for refused in [
        "other.test",
        "evilsite.test",
        "site.test.other.test",
        "site.test/to/other.test",
        PUBLIC,
        INNER_NAME,
        PRIVATE[1],
        "-H 'Host: other.test' site.test",
        "--proxy site.test:80 other.test",
        &format!("--resolve other.test:443:{PUBLIC} https://other.test"),
        &format!("-k https://{PUBLIC}"),
    ] {
        let outcome = curl(refused);
        assert!(
            ![0, 2, 28].contains(&outcome.status),
            "{refused}: {outcome:?}"
        );
    }
    assert_ne!(
        curl("-m 1 --interface eth0 -H 'Host: other.test' site.test").status,
        0
    );
    assert_no_datagram_reaches(&desk, PUBLIC);
    assert_eq!(
        desk.json("open", &["http://www.site.test"])["page"]["title"],
        "hello"
    );
    desk.ok("open", &["https://site.test"]);
    desk.run("open", &["http://site.test/to/other.test"])
        .refused(1, &["--allow-domain"]);
    assert!(site.is_cloud() || desk.ok("logs", &[]).contains("refused \"other.test\""));

    // It needs no orchestrator.
    let script = "until curl -s site.test/ready; do :; done; while ! test -e stop; do curl -s site.test/again; curl -s other.test; sleep 0.1; done";
    desk.ok("exec", &["--detach", "--", "sh", "-c", script]);
    home.kill_server();
    let count = || world.requests.lock().unwrap().len();
    let before = count();
    deskbox_tests::eventually(true, || count() > before + 3);
    let (requests, lookups) = (
        world.requests.lock().unwrap().join("\n"),
        world.lookups.lock().unwrap().join("\n"),
    );
    assert!(
        requests
            .lines()
            .all(|line| line.ends_with("site.test") && !line.contains("evil")),
        "{requests}"
    );
    assert!(
        !lookups.contains("other") && !lookups.contains("evil"),
        "{lookups}"
    );
}

pub fn a_proxy_and_an_authority_serve_every_program(site: &Site) {
    let (home, world) = (site.home(), site.world);
    let proxied = home.start_online(&[
        "--proxy",
        &format!("{}:80", if site.is_cloud() { PUBLIC } else { PRIVATE[1] }),
    ]);
    proxied.shell("curl -sf http://by-curl.test/");
    proxied.ok("open", &["http://by-browser.test/"]);
    let requests = world.requests.lock().unwrap().join("\n");
    assert!(
        requests.contains("GET http://by-curl.test/")
            && requests.contains("GET http://by-browser.test/"),
        "{requests}"
    );
    for closed in [format!("{}:443", PRIVATE[1]), PRIVATE[2].to_owned()] {
        assert!(!reaches(&proxied, &["--noproxy", "*"], &closed));
    }

    let (trusting, wary) = (
        home.start_online(&["--ca-cert", &world.authority.file("ca.pem")]),
        home.start_online(&[]),
    );
    let fetch = "curl -sf https://site.test && python3 -c 'import urllib.request as r; r.urlopen(\"https://site.test\")'";
    trusting.shell(fetch);
    trusting.ok("open", &["https://site.test"]);
    assert_eq!(wary.as_root(fetch).status, 60);
    wary.run("open", &["https://site.test"])
        .refused(1, &["ERR_CERT_AUTHORITY_INVALID"]);
}
