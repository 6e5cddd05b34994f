//! What to tell a user whose page may have failed for the box's network policy.

use deskbox_proto::{
    Error,
    boot::{Boot, Door},
    policy::Firewall,
};
use url::{Host, Url};

/// What Docker and slirp4netns have taught people to call the host.
const HOST_ALIASES: [&str; 3] = [
    "host.docker.internal",
    "host.containers.internal",
    "10.0.2.2",
];

pub fn add(error: Error, url: &str) -> Error {
    let firewall = Boot::own().ok().and_then(|boot| boot.firewall.as_ref());
    match Url::parse(url)
        .ok()
        .filter(|_| error.message.contains("net::ERR_"))
        .and_then(|url| hint(&url, firewall))
    {
        Some(hint) => error.with_hint(hint),
        None => error,
    }
}

fn hint(url: &Url, firewall: Option<&Firewall>) -> Option<String> {
    let (name, port) = (url.host_str()?, url.port_or_known_default()?);
    let forward = format!(
        "for a server on your own machine, start the box with --host-port {port} and open localhost:{port}"
    );
    Some(match url.host()? {
        _ if ["localhost", "127.0.0.1", "[::1]"].contains(&name) => format!("that is the box's own loopback; {forward}"),
        _ if HOST_ALIASES.contains(&name) => forward,
        _ if firewall?.is_closed => "the box has no network".to_owned(),
        _ if crate::session::is_in_sandbox() => (!firewall?.domains.0.is_empty()).then(|| "the box reaches only the names of --allow-domain".to_owned())?,
        Host::Ipv4(address) if firewall?.blocked(crate::pod::node()).iter().any(|range| range.contains(&address)) => {
            format!("a box reaches neither its host nor private networks without --network unrestricted; {forward}")
        }
        // A machine is not told its host's addresses, since it may be restored on another.
        Host::Ipv4(_) if firewall?.domains.0.is_empty() && Boot::own().is_ok_and(|boot| matches!(boot.door, Door::Guest)) => forward,
        _ if firewall?.domains.0.is_empty() => return None,
        _ => "the box reaches only the names of --allow-domain; `deskbox logs BOX` shows which were refused".to_owned(),
    })
}
