//! The box's network policy, as rules in its own network namespace.
//!
//! Routes would not do: a socket that is bound to a device can leave without one.

use std::{io, net::Ipv4Addr};

use deskbox_proto::{
    Context, Error, Result,
    boot::{Door, LONE_PORT},
    policy::{Firewall, own_networks},
};
use ipnet::Ipv4Net;
use netlink_packet_netfilter::nftables::MetaKey;

use super::{
    domains::{self, DNS_PORT, Gate},
    nftables::{
        self, Chain, DESTINATION_PORT, FAMILY_IPV4, FAMILY_IPV6, PROTOCOL_TCP, PROTOCOL_UDP, Rule,
        SOURCE_PORT, accept, destination, meta, port, protocol, redirect, refuse,
    },
};

const LOOPBACK_INDEX: u32 = 1;
const FILTER: Chain = Chain {
    kind: "filter",
    priority: 0,
};
/// It comes before the rules that an engine puts in the box.
const DIVERT: Chain = Chain {
    kind: "nat",
    priority: -110,
};

pub fn install(firewall: &Firewall, door: &Door) -> Result<()> {
    let resolvers = match &firewall.resolvers[..] {
        [] => configured_resolvers(),
        given => given.to_vec(),
    };
    let neighbours = own_networks().context("cannot list the box's addresses")?;
    let blocked = firewall.blocked(neighbours.into_iter().chain(crate::pod::node()));
    let gate = match firewall.domains.0.is_empty() {
        true => None,
        false => Some(domains::start(firewall.domains.clone(), resolvers.clone())?),
    };
    let mut chains = vec![(FILTER, filter(firewall, door, &resolvers, &blocked))];
    chains.extend(gate.map(|gate| (DIVERT, divert(gate, &resolvers, &blocked))));
    nftables::commit(chains).map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => Error::unsupported(
            "cannot keep the box from the host and private networks: add `--cap-add NET_ADMIN`, \
             which is given up after the boot, or allow them with `-e DESKBOX_NETWORK=unrestricted`",
        ),
        _ => Error::unsupported(format!("cannot install the firewall, which needs nftables in the host's kernel: {error}")),
    })
}

/// An engine writes this file anew at each start.
fn configured_resolvers() -> Vec<Ipv4Addr> {
    let settings = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    settings
        .lines()
        .filter_map(|line| line.strip_prefix("nameserver")?.trim().parse().ok())
        .collect()
}

fn filter(
    firewall: &Firewall,
    door: &Door,
    resolvers: &[Ipv4Addr],
    blocked: &[Ipv4Net],
) -> Vec<Rule> {
    let allow = |conditions: &[Rule]| [conditions.concat(), accept()].concat();
    let mut rules = vec![
        allow(&[meta(MetaKey::Oif, &LOOPBACK_INDEX.to_ne_bytes())]),
        // A diverted packet still names the device that it was first routed to.
        allow(&[destination(Ipv4Addr::LOCALHOST.into())]),
    ];
    // The blocked ranges are IPv4, and so is the uplink.
    rules.extend(refuse(&meta(MetaKey::Nfproto, &[FAMILY_IPV6])));
    if matches!(door, Door::Port { .. } | Door::Pod(_)) {
        rules.push(allow(&[
            protocol(PROTOCOL_TCP),
            port(SOURCE_PORT, LONE_PORT),
        ]));
    }
    if firewall.is_closed {
        rules.extend(refuse(&Rule::new()));
    }
    if !firewall.domains.0.is_empty() {
        rules.extend(refuse(&meta(MetaKey::Mark, &0u32.to_ne_bytes())));
    }
    for resolver in resolvers {
        // One on loopback is an engine's, and asks servers that we do not know of from within the box.
        let server = if resolver.is_loopback() {
            Rule::new()
        } else {
            destination((*resolver).into())
        };
        rules.push(allow(&[server, port(DESTINATION_PORT, DNS_PORT)]));
    }
    for open in &firewall.open {
        rules.push(allow(&[
            destination((*open.ip()).into()),
            protocol(PROTOCOL_TCP),
            port(DESTINATION_PORT, open.port()),
        ]));
    }
    rules.extend(
        blocked
            .iter()
            .flat_map(|range| refuse(&destination(*range))),
    );
    rules
}

/// Sends look-ups and connections to the keeper of the domain list, apart from its own.
fn divert(gate: Gate, resolvers: &[Ipv4Addr], blocked: &[Ipv4Net]) -> Vec<Rule> {
    let mut rules = vec![[meta(MetaKey::Mark, &domains::MARK.to_ne_bytes()), accept()].concat()];
    rules.extend(resolvers.iter().map(|resolver| {
        [
            destination((*resolver).into()),
            protocol(PROTOCOL_UDP),
            port(DESTINATION_PORT, DNS_PORT),
            redirect(gate.names),
        ]
        .concat()
    }));
    // These are left to the filter, which refuses them at once.
    rules.extend(
        blocked
            .iter()
            .map(|range| [destination(*range), accept()].concat()),
    );
    rules.push(
        [
            meta(MetaKey::Nfproto, &[FAMILY_IPV4]),
            protocol(PROTOCOL_TCP),
            redirect(gate.connections),
        ]
        .concat(),
    );
    rules
}
