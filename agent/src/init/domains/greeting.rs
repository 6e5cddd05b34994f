//! Which site a client's first bytes ask for.

use http::uri::{Authority, Uri};
use rustls::server::Acceptor;

const MAX_BYTES: usize = 64 << 10;
const TLS_HANDSHAKE: u8 = 22;
const WEB_PORTS: [u16; 2] = [80, 443];

#[derive(Debug, PartialEq)]
pub enum Greeting {
    Unfinished,
    /// None for a protocol that names no site, such as SSH.
    Names(Vec<String>),
    /// It should name a site, and does not.
    Nameless,
}

pub fn read(bytes: &[u8], port: u16) -> Greeting {
    match bytes.first() {
        _ if bytes.len() > MAX_BYTES => Greeting::Nameless,
        Some(&TLS_HANDSHAKE) => read_tls(bytes),
        _ => read_http(bytes, port),
    }
}

fn read_tls(mut bytes: &[u8]) -> Greeting {
    let mut acceptor = Acceptor::default();
    while !bytes.is_empty() {
        match acceptor.read_tls(&mut bytes).map(|_| acceptor.accept()) {
            Ok(Ok(None)) => {}
            Ok(Ok(Some(hello))) => {
                return hello
                    .client_hello()
                    .server_name()
                    .map_or(Greeting::Nameless, |name| {
                        Greeting::Names(vec![name.to_owned()])
                    });
            }
            _ => return Greeting::Nameless,
        }
    }
    Greeting::Unfinished
}

fn read_http(bytes: &[u8], port: u16) -> Greeting {
    let mut headers = [httparse::EMPTY_HEADER; 200];
    let mut request = httparse::Request::new(&mut headers);
    let parsed = request.parse(bytes);
    // Elsewhere, a short word may be another protocol's whole message, whose answer the client awaits.
    if request.version.is_none() && !WEB_PORTS.contains(&port) {
        return Greeting::Names(Vec::new());
    }
    match parsed {
        Ok(httparse::Status::Partial) => Greeting::Unfinished,
        Ok(httparse::Status::Complete(_)) => {
            let host = |value: &[u8]| {
                Authority::try_from(value)
                    .map(|site| site.host().to_owned())
                    .unwrap_or_default()
            };
            let hosts = request
                .headers
                .iter()
                .filter(|header| header.name.eq_ignore_ascii_case("host"));
            let in_path = request
                .path
                .and_then(|path| Some(path.parse::<Uri>().ok()?.host()?.to_owned()));
            let names: Vec<_> = hosts
                .map(|header| host(header.value))
                .chain(in_path)
                .collect();
            if names.is_empty() {
                Greeting::Nameless
            } else {
                Greeting::Names(names)
            }
        }
        Err(_) => Greeting::Nameless,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn client_hello(name: &'static str) -> Vec<u8> {
        let config = rustls::ClientConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
        let mut bytes = Vec::new();
        let mut client =
            rustls::ClientConnection::new(Arc::new(config), name.try_into().unwrap()).unwrap();
        client.write_tls(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_name_is_found_only_once_the_greeting_is_whole() {
        for greeting in [
            client_hello("a.test"),
            b"GET / HTTP/1.1\r\nhOsT: a.test:80\r\n\r\n".to_vec(),
        ] {
            for length in 1..greeting.len() {
                assert_eq!(
                    read(&greeting[..length], 443),
                    Greeting::Unfinished,
                    "{length}"
                );
            }
            assert_eq!(
                read(&greeting, 8443),
                Greeting::Names(vec!["a.test".into()])
            );
        }
        let both = Greeting::Names(vec!["a.test".into(), "b.test".into()]);
        assert_eq!(
            read(b"GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", 80),
            both
        );
        assert_eq!(
            read(b"SSH-2.0-OpenSSH\r\n", 22),
            Greeting::Names(Vec::new())
        );
        assert_eq!(read(&client_hello("192.0.2.1"), 443), Greeting::Nameless);
    }

    #[test]
    fn nothing_passes_a_web_port_without_a_name() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..3000 {
            let mut bytes = if random.bool() {
                client_hello("a.test")
            } else {
                b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n".to_vec()
            };
            let place = random.usize(..bytes.len());
            bytes[place] = random.u8(..);
            assert_ne!(read(&bytes, 443), Greeting::Names(Vec::new()));
        }
    }
}
