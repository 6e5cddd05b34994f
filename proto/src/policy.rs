//! What a box may connect to. Its agent enforces this, whatever the runtime.

use std::net::{Ipv4Addr, SocketAddrV4};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use url::Host;

use crate::{Error, Result, text};

pub const MAX_DOMAINS: usize = 500;

const NOT_THE_INTERNET: [&str; 11] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    // Carrier-grade NAT, which VPNs use too.
    "100.64.0.0/10",
    "127.0.0.0/8",
    // Azure's host agent, which answers at a public address.
    "168.63.129.16/32",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    // Multicast, reserved and broadcast.
    "224.0.0.0/3",
];

/// Limits on outgoing traffic, installed before any other program runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Firewall {
    /// Their port 53 stays open even inside a blocked range. Without any, the runtime's `resolv.conf` names them.
    pub resolvers: Vec<Ipv4Addr>,
    /// The host's own addresses, which may be public ones.
    pub host: Vec<Ipv4Addr>,
    /// The proxy's addresses, which stay open wherever they are.
    pub open: Vec<SocketAddrV4>,
    /// If there are any, nothing else can be reached.
    pub domains: Domains,
    /// Nothing at all can be reached, for a box whose runtime must give it a network.
    #[serde(default)]
    pub is_closed: bool,
}

impl Firewall {
    /// `neighbours` are the networks that the box shares with other containers.
    pub fn blocked(&self, neighbours: impl IntoIterator<Item = Ipv4Net>) -> Vec<Ipv4Net> {
        let ranges = NOT_THE_INTERNET
            .iter()
            .map(|range| range.parse().expect("it is a range"));
        let host = self.host.iter().copied().map(Ipv4Net::from);
        Ipv4Net::aggregate(&ranges.chain(host).chain(neighbours).collect())
    }
}

/// Each IPv4 address of this process's network namespace, with the length of its network.
pub fn own_networks() -> std::io::Result<Vec<Ipv4Net>> {
    let network = |interface: nix::ifaddrs::InterfaceAddress| {
        let [address, mask] =
            [interface.address, interface.netmask].map(|found| Some(found?.as_sockaddr_in()?.ip()));
        Ipv4Net::with_netmask(address?, mask?).ok()
    };
    Ok(nix::ifaddrs::getifaddrs()?.filter_map(network).collect())
}

/// Exact names, and those like `*.example.com`, which stand for every name below.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Domains(pub Vec<String>);

impl Domains {
    /// Puts names as users write them into the form that DNS has.
    pub fn read(written: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let mut names = written
            .into_iter()
            .map(|name| normalise(name.as_ref()))
            .collect::<Result<Vec<_>>>()?;
        names.sort();
        names.dedup();
        if names.len() > MAX_DOMAINS
            || names.iter().map(String::len).sum::<usize>() > MAX_DOMAINS * 64
        {
            return Err(Error::invalid(format!(
                "a box may be allowed at most {MAX_DOMAINS} domains, of 64 characters on average"
            )));
        }
        Ok(Self(names))
    }

    pub fn allows(&self, name: &str) -> bool {
        let name = name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase();
        is_plain_name(&name)
            && self
                .0
                .iter()
                .any(|allowed| match allowed.strip_prefix('*') {
                    Some(suffix) => name.ends_with(suffix),
                    None => name == *allowed,
                })
    }
}

fn is_plain_name(name: &str) -> bool {
    let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    name.len() <= 253
        && name
            .split('.')
            .all(|label| (1..=63).contains(&label.len()) && label.bytes().all(fits))
}

fn normalise(written: &str) -> Result<String> {
    let trimmed = written.trim().trim_end_matches('.');
    let (wildcard, name) = trimmed
        .strip_prefix("*.")
        .map_or(("", trimmed), |name| ("*.", name));
    match Host::parse(name) {
        Ok(Host::Domain(name)) if is_plain_name(&name) => Ok(format!("{wildcard}{name}")),
        _ => Err(Error::invalid(format!("{:?} is not a domain name", text::shorten(written, 80)))
            .with_hint("write example.com or *.example.com, with no scheme, port or path; an IP address cannot be allowed")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_people_write_them() {
        let domains = Domains::read([" Example.COM.", "*.Bücher.test", "example.com"]).unwrap();
        assert_eq!(domains.0, ["*.xn--bcher-kva.test", "example.com"]);
        for wrong in [
            "",
            "*",
            "*example.com",
            "a.*.com",
            "https://a.com",
            "a.com:443",
            "a.com/x",
            "1.2.3.4",
            "a..b",
        ] {
            assert!(Domains::read([wrong]).is_err(), "{wrong}");
        }
    }

    #[test]
    fn only_whole_labels_match() {
        let domains = Domains::read(["a.b", "*.b.a"]).unwrap();
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5000 {
            let labels: Vec<_> = (0..random.usize(1..5))
                .map(|_| ["a", "b", "ab", "ba", "", "A"][random.usize(..6)])
                .collect();
            let name = labels.join(".");
            let lower = name.to_lowercase();
            let labels: Vec<_> = lower
                .strip_suffix('.')
                .unwrap_or(&lower)
                .split('.')
                .collect();
            let expected =
                !labels.contains(&"") && matches!(labels[..], ["a", "b"] | [_, .., "b", "a"]);
            assert_eq!(domains.allows(&name), expected, "{name}");
        }
    }
}
