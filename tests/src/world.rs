//! A made-up network. Every address here belongs to a namespace that the test makes, and none has a way out.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, UdpSocket},
    process::Command,
    sync::{Arc, Mutex},
};

use tempfile::TempDir;

use crate::{Daemon, Isolation, cover_file, eventually, isolated, shell};

pub const HOST: &str = "198.51.100.1";
pub const PUBLIC: &str = "198.51.100.10";
pub const PRIVATE: [&str; 5] = [
    "10.99.0.10",
    "172.20.0.10",
    "192.168.77.10",
    "169.254.77.10",
    "100.64.9.10",
];
/// Where the neighbour sends datagrams back.
pub const ECHO_PORT: u16 = 443;
/// The one name that resolves to a private address.
pub const INNER_NAME: &str = "inner.site.test";

/// What has been asked, in order.
pub type Lookups = Arc<Mutex<Vec<String>>>;

pub struct World {
    /// The names that its name server has been asked for.
    pub lookups: Lookups,
    /// The request line and the Host of each request that the neighbour has had on port 80.
    pub requests: Lookups,
    /// What the neighbour's port 443 is signed with.
    pub authority: Authority,
}

/// A certificate authority, and a certificate of its for `localhost` and the made-up sites.
pub struct Authority(TempDir);

impl Default for Authority {
    fn default() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let request =
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        shell(&format!(
            "cd {}; chmod a+x .; {request} -subj /CN=authority -addext keyUsage=keyCertSign -keyout ca-key.pem -out ca.pem
            {request} -subj /CN=site -CA ca.pem -CAkey ca-key.pem -addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem \
                -addext 'subjectAltName=DNS:localhost,IP:127.0.0.1,DNS:site.test,DNS:*.site.test,DNS:other.test'",
            folder.path().display()
        ));
        Self(folder)
    }
}

impl Authority {
    /// `ca.pem`, `cert.pem` or `key.pem`.
    pub fn file(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }
}

/// Runs `test` on a host whose only neighbour has a public address, private ones and a name server.
pub fn in_a_made_up_world(test: impl FnOnce(&World) + Send) {
    crate::site::build_image("local");
    cut_off(test);
}

pub(crate) fn cut_off(test: impl FnOnce(&World) + Send) {
    isolated(Isolation::MountsAndNetwork, || {
        let (host, authority) = (
            rustix::thread::gettid().as_raw_nonzero(),
            Authority::default(),
        );
        let (lookups, requests, _tls) = isolated(Isolation::MountsAndNetwork, || {
            shell(&format!(
                "ip link add wire type veth peer name wire netns {host} && ip link set wire up && ip address add {PUBLIC}/24 dev wire"
            ));
            shell(
                &PRIVATE
                    .map(|address| format!("ip address add {address}/32 dev wire"))
                    .join("\n"),
            );
            let mut tls = Command::new("openssl");
            tls.args([
                "s_server",
                "-www",
                "-accept",
                "0.0.0.0:443",
                "-cert",
                &authority.file("cert.pem"),
                "-key",
                &authority.file("key.pem"),
            ]);
            let tls = Daemon::start(&mut tls, &authority.file("log"));
            eventually(true, || tls.said().contains("ACCEPT"));
            [PUBLIC, PRIVATE[2]].into_iter().for_each(echo_on);
            (serve_names(), greet_on("0.0.0.0:80").1, tls)
        });
        shell(&format!(
            "ip link set wire up && ip address add {HOST}/24 dev wire && ip route add default via {PUBLIC}"
        ));
        greet_on("0.0.0.0:80");
        cover_file("/etc/resolv.conf", &format!("nameserver {}\n", PRIVATE[0]));
        test(&World {
            lookups,
            requests,
            authority,
        });
    });
}

/// A web server that says hello, at length for `/large`, or for `/to/NAME` redirects there. Gives its port and its log.
pub fn greet_on(address: &str) -> (u16, Lookups) {
    let (listener, requests) = (TcpListener::bind(address).unwrap(), Lookups::default());
    let (port, log) = (listener.local_addr().unwrap().port(), requests.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let log = log.clone();
            std::thread::spawn(move || {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let Some(first) = head.first() else { return };
                log.lock().unwrap().push(format!(
                    "{first} {}",
                    head.iter()
                        .find(|line| line.starts_with("Host:"))
                        .map_or("", |line| line)
                ));
                let answer = match first
                    .split(' ')
                    .nth(1)
                    .and_then(|path| path.strip_prefix("/to/"))
                {
                    Some(name) => format!("HTTP/1.0 302 Found\r\nLocation: http://{name}/\r\n\r\n"),
                    None => {
                        "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<title>hello</title>"
                            .to_owned()
                    }
                };
                let _ = stream.write_all(answer.as_bytes());
                if first.contains(" /large ") {
                    let _ = (0..256).try_for_each(|_| stream.write_all(&vec![0; 1 << 20]));
                }
            });
        }
    });
    (port, requests)
}

fn echo_on(address: &str) {
    let (socket, mut datagram) = (UdpSocket::bind((address, ECHO_PORT)).unwrap(), [0; 512]);
    std::thread::spawn(move || {
        while let Ok((length, sender)) = socket.recv_from(&mut datagram) {
            socket.send_to(&datagram[..length], sender).unwrap();
        }
    });
}

/// Gives every other name the public address.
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
            let name: String = name.collect();
            let address: std::net::Ipv4Addr = if name == INNER_NAME {
                PRIVATE[0]
            } else {
                PUBLIC
            }
            .parse()
            .unwrap();
            log.lock().unwrap().push(name);
            let mut answer = query[..name_end + 5].to_vec();
            let wants_ipv4 = query[name_end + 2] == 1;
            answer[2..12].copy_from_slice(&[0x81, 0x80, 0, 1, 0, wants_ipv4.into(), 0, 0, 0, 0]);
            if wants_ipv4 {
                answer.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4]);
                answer.extend(address.octets());
            }
            socket.send_to(&answer, asker).unwrap();
        }
    });
    lookups
}
