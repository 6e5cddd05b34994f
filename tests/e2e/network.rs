//! Every address here belongs to a namespace that the test makes, and none has a way out.

use std::{
    io::{Read, Write},
    net::{TcpListener, UdpSocket},
    sync::{Arc, Mutex},
};

use deskbox_tests::{Home, Isolation, TestBox, cover_file, isolated, shell};

const HOST: &str = "198.51.100.1";
const PUBLIC: &str = "198.51.100.10";
const PRIVATE: [&str; 5] = [
    "10.99.0.10",
    "172.20.0.10",
    "192.168.77.10",
    "169.254.77.10",
    "100.64.9.10",
];
/// The address under which slirp4netns can offer the host's loopback.
const HOST_LOOPBACK: &str = "10.0.2.2";

/// The names that the made-up world's name server has been asked for.
pub type Lookups = Arc<Mutex<Vec<String>>>;

/// Runs `test` on a host whose only neighbour has a public address, private ones and a name server.
pub fn in_a_made_up_world(test: impl FnOnce(&Lookups) + Send) {
    Home::default().run(&["image", "build"]).ok();
    isolated(Isolation::MountsAndNetwork, || {
        let host = rustix::thread::gettid().as_raw_nonzero();
        let lookups = isolated(Isolation::MountsAndNetwork, || {
            shell(&format!(
                "ip link add wire type veth peer name wire netns {host} && ip link set wire up && ip address add {PUBLIC}/24 dev wire"
            ));
            shell(
                &PRIVATE
                    .map(|address| format!("ip address add {address}/32 dev wire"))
                    .join("\n"),
            );
            greet_on_port_80();
            serve_names()
        });
        shell(&format!(
            "ip link set wire up && ip address add {HOST}/24 dev wire && ip route add default via {PUBLIC}"
        ));
        greet_on_port_80();
        cover_file("/etc/resolv.conf", &format!("nameserver {}\n", PRIVATE[0]));
        test(&lookups);
    });
}

fn greet_on_port_80() {
    let listener = TcpListener::bind("0.0.0.0:80").unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let _ = stream.write_all(
                b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<title>hello</title>",
            );
        }
    });
}

/// Gives every name the public address.
fn serve_names() -> Lookups {
    let socket = UdpSocket::bind((PRIVATE[0], 53)).unwrap();
    let lookups = Lookups::default();
    let log = lookups.clone();
    std::thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((_, asker)) = socket.recv_from(&mut query) {
            let name_end = 12 + query[12..].iter().position(|byte| *byte == 0).unwrap();
            let name = query[13..name_end]
                .iter()
                .map(|byte| if *byte < b'-' { '.' } else { char::from(*byte) });
            log.lock().unwrap().push(name.collect());
            let mut answer = query[..name_end + 5].to_vec();
            let wants_ipv4 = query[name_end + 2] == 1;
            answer[2..12].copy_from_slice(&[0x81, 0x80, 0, 1, 0, wants_ipv4.into(), 0, 0, 0, 0]);
            if wants_ipv4 {
                answer.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 198, 51, 100, 10]);
            }
            socket.send_to(&answer, asker).unwrap();
        }
    });
    lookups
}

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
    for address in PRIVATE
        .into_iter()
        .chain([HOST, HOST_LOOPBACK, "10.0.2.3", "localhost"])
    {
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
    assert!(
        desk.as_root(&format!("echo x > /dev/udp/{}/53", PRIVATE[0]))
            .stderr
            .contains("not permitted")
    );
}

#[test]
fn a_box_reaches_the_internet_and_nothing_nearer() {
    in_a_made_up_world(|_| {
        let home = Home::default();
        let (desk, neighbour) = (home.start_online(&[]), home.start_online(&[]));
        neighbour.shell(
            "echo hello > index.html; read -r _ < <(python3 -um http.server 80 2>/dev/null)",
        );
        assert!(reaches(&neighbour, &[], "10.0.2.100") && !reaches(&desk, &[], "10.0.2.100"));
        assert_default_policy(&desk);
        // Neither right that the firewall was installed with is left to anybody.
        assert_eq!(
            desk.as_root("grep -h CapBnd /proc/[0-9]*/task/*/status | sort -u")
                .ok(),
            "CapBnd:\t00000000000000fb"
        );
    });
}

#[test]
fn the_other_network_modes_are_all_and_nothing() {
    in_a_made_up_world(|_| {
        let home = Home::default();
        let (open, closed) = (
            home.start_online(&["--network", "unrestricted"]),
            home.start(&[]),
        );
        for address in [PUBLIC, PRIVATE[2], HOST, HOST_LOOPBACK] {
            assert!(
                reaches(&open, &[], address) && !reaches(&closed, &[], address),
                "{address}"
            );
        }
    });
}

#[test]
fn the_browser_makes_no_requests_of_its_own() {
    in_a_made_up_world(|lookups| {
        let home = Home::default();
        let desk = home.start_online(&[]);
        assert_eq!(
            desk.json("open", &["http://site.test"])["page"]["title"],
            "hello"
        );
        desk.ok(
            "wait",
            &[
                "--still",
                &format!("{}s", deskbox_tests::repetitions(5, 90)),
            ],
        );
        let mut names = lookups.lock().unwrap().clone();
        names.dedup();
        assert_eq!(names, ["site.test"]);
        // This comes last, because an error page reloads by itself.
        desk.run("open", &["--new-tab", &format!("http://{HOST}")])
            .refused(1, &["ERR_CONNECTION_REFUSED"]);
    });
}
