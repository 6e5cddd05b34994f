//! A machine's addresses, which are the same in each.

use std::{
    io,
    net::{Ipv4Addr, UdpSocket},
    os::fd::AsRawFd,
};

use deskbox_proto::channel::{GATEWAY, NETWORK};

use super::machine::checked;

fn socket_address(address: Ipv4Addr) -> libc::sockaddr {
    let mut sa_data = [0; 14];
    // The port comes first.
    sa_data[2..6].copy_from_slice(bytemuck::cast_slice(&address.octets()));
    libc::sockaddr {
        sa_family: rustix::net::AddressFamily::INET.as_raw(),
        sa_data,
    }
}

fn control<T>(request: libc::Ioctl, argument: &T) -> io::Result<()> {
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    // SAFETY: Each caller passes the structure that its request reads.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), request, std::ptr::from_ref(argument)) })
}

fn set(
    interface: &str,
    request: libc::Ioctl,
    value: libc::__c_anonymous_ifr_ifru,
) -> io::Result<()> {
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..interface.len()].copy_from_slice(bytemuck::cast_slice(interface.as_bytes()));
    control(
        request,
        &libc::ifreq {
            ifr_name,
            ifr_ifru: value,
        },
    )
}

pub fn bring_up(interface: &str) -> io::Result<()> {
    let ifru_flags = libc::IFF_UP.try_into().expect("it is the first flag");
    set(
        interface,
        libc::SIOCSIFFLAGS,
        libc::__c_anonymous_ifr_ifru { ifru_flags },
    )
}

pub fn configure() -> io::Result<()> {
    bring_up("lo")?;
    if !std::fs::exists("/sys/class/net/eth0")? {
        return Ok(());
    }
    for (request, address) in [
        (libc::SIOCSIFADDR, NETWORK.addr()),
        (libc::SIOCSIFNETMASK, NETWORK.netmask()),
    ] {
        set(
            "eth0",
            request,
            libc::__c_anonymous_ifr_ifru {
                ifru_addr: socket_address(address),
            },
        )?;
    }
    bring_up("eth0")?;
    // SAFETY: It holds only numbers and a pointer that may be null.
    let mut route: libc::rtentry = unsafe { std::mem::zeroed() };
    [route.rt_dst, route.rt_genmask, route.rt_gateway] =
        [Ipv4Addr::UNSPECIFIED, Ipv4Addr::UNSPECIFIED, GATEWAY].map(socket_address);
    route.rt_flags = libc::RTF_UP | libc::RTF_GATEWAY;
    control(libc::SIOCADDRT, &route)
}
