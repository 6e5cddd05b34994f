//! Building nftables rules, and giving them straight to the kernel, so that the image needs no `nft`.

use std::{io, os::fd::OwnedFd};

use ipnet::Ipv4Net;
use netlink_packet_core::{
    DefaultNla, NLM_F_ACK, NLM_F_APPEND, NLM_F_CREATE, NLM_F_REQUEST, NetlinkMessage,
    NetlinkPayload,
};
use netlink_packet_netfilter::{
    NetfilterHeader, NetfilterMessage, NetfilterMessageInner, NetfilterProtoFamily,
    nftables::{
        Bitwise, ChainAttribute, ChainMessage, Cmp, DataAttribute, Expressions, Hook, HookNumber,
        Immediate, InetHookNumber, Meta, MetaKey, NfTablesMessage, Operator, Payload, Register,
        RuleAttribute, RuleMessage, TableAttribute, TableMessage, Verdict, VerdictAttribute,
    },
    none::ControlMessage,
};
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};

const TABLE: &str = "deskbox";

const SUBSYSTEM_NFTABLES: u16 = 10;
const ACCEPT: u32 = 1;

pub const FAMILY_IPV6: u8 = 10;
pub const FAMILY_IPV4: u8 = 2;
pub const PROTOCOL_TCP: u8 = 6;
const NETWORK_HEADER: u32 = 1;
const TRANSPORT_HEADER: u32 = 2;
pub const PROTOCOL_UDP: u8 = 17;
pub const SOURCE_PORT: u32 = 0;
pub const DESTINATION_PORT: u32 = 2;

pub type Rule = Vec<Expressions>;

/// A chain for outgoing packets, which is named by its kind.
#[derive(Clone, Copy)]
pub struct Chain {
    pub kind: &'static str,
    pub priority: i32,
}

pub fn protocol(number: u8) -> Rule {
    meta(MetaKey::L4Proto, &[number])
}

pub fn port(offset: u32, number: u16) -> Rule {
    vec![
        load(TRANSPORT_HEADER, offset, 2),
        equals(&number.to_be_bytes()),
    ]
}

/// To a port on loopback.
pub fn redirect(port: u16) -> Rule {
    let (lowest_port_from, first_register) = (1, 1u32);
    vec![
        Expressions::Immediate(vec![
            Immediate::DestinationRegister(Register::Reg1),
            Immediate::Data(DataAttribute::Value(port.to_be_bytes().into())),
        ]),
        Expressions::Other {
            expression_type: "redir".to_owned(),
            attributes: vec![DefaultNla::new(
                lowest_port_from,
                first_register.to_be_bytes().into(),
            )],
        },
    ]
}

pub fn meta(key: MetaKey, value: &[u8]) -> Rule {
    vec![
        Expressions::Meta(vec![
            Meta::Key(key),
            Meta::DestinationRegister(Register::Reg1),
        ]),
        equals(value),
    ]
}

pub fn destination(range: Ipv4Net) -> Rule {
    let mask = Expressions::Bitwise(vec![
        Bitwise::SourceRegister(Register::Reg1),
        Bitwise::DestinationRegister(Register::Reg1),
        Bitwise::Length(4),
        Bitwise::Mask(DataAttribute::Value(range.netmask().octets().into())),
        Bitwise::Xor(DataAttribute::Value(vec![0; 4])),
    ]);
    let address = vec![
        load(NETWORK_HEADER, 16, 4),
        mask,
        equals(&range.network().octets()),
    ];
    [meta(MetaKey::Nfproto, &[FAMILY_IPV4]), address].concat()
}

fn load(header: u32, offset: u32, length: u32) -> Expressions {
    Expressions::Payload(vec![
        Payload::DestinationRegister(Register::Reg1),
        Payload::Base(header),
        Payload::Offset(offset),
        Payload::Len(length),
    ])
}

fn equals(value: &[u8]) -> Expressions {
    Expressions::Cmp(vec![
        Cmp::SourceRegister(Register::Reg1),
        Cmp::Op(Operator::Equal),
        Cmp::Data(DataAttribute::Value(value.into())),
    ])
}

pub fn accept() -> Rule {
    let verdict = DataAttribute::Verdict(vec![VerdictAttribute::Code(Verdict::Other(ACCEPT))]);
    vec![Expressions::Immediate(vec![
        Immediate::DestinationRegister(Register::Verdict),
        Immediate::Data(verdict),
    ])]
}

/// Answers what matches, so that a blocked connection fails at once and does not hang.
pub fn refuse(matching: &Rule) -> [Rule; 2] {
    let (kind, tcp_reset, icmp_of_either_family) = (1, 1u32, 2u32);
    let (code, administratively_prohibited) = (2, 3u8);
    let reject = |how: u32| {
        let attributes = vec![
            DefaultNla::new(kind, how.to_be_bytes().into()),
            DefaultNla::new(code, vec![administratively_prohibited]),
        ];
        vec![Expressions::Other {
            expression_type: "reject".to_owned(),
            attributes,
        }]
    };
    [
        [matching.clone(), protocol(PROTOCOL_TCP), reject(tcp_reset)].concat(),
        [matching.clone(), reject(icmp_of_either_family)].concat(),
    ]
}

/// Sends the table, its chains and their rules as one batch, which takes effect whole or not at all.
pub fn commit(chains: Vec<(Chain, Vec<Rule>)>) -> io::Result<()> {
    let table = TableMessage {
        attributes: vec![TableAttribute::Name(TABLE.into())],
    };
    let mut changes = vec![NfTablesMessage::NewTable(table)];
    for (chain, rules) in chains {
        let attributes = vec![
            ChainAttribute::Table(TABLE.into()),
            ChainAttribute::Name(chain.kind.into()),
            ChainAttribute::Type(chain.kind.into()),
            ChainAttribute::Hook(vec![
                Hook::Number(HookNumber::Inet(InetHookNumber::LocalOut)),
                Hook::Priority(chain.priority.cast_unsigned()),
            ]),
        ];
        changes.push(NfTablesMessage::NewChain(ChainMessage { attributes }));
        changes.extend(rules.into_iter().map(|rule| {
            let expressions =
                RuleAttribute::Expressions(rule.into_iter().map(Into::into).collect());
            let attributes = vec![
                RuleAttribute::Table(TABLE.into()),
                RuleAttribute::Chain(chain.kind.into()),
                expressions,
            ];
            NfTablesMessage::NewRule(RuleMessage { attributes })
        }));
    }

    let bracket = NetfilterHeader::new(NetfilterProtoFamily::Unspec, 0, SUBSYSTEM_NFTABLES);
    let mut batch = frame(bracket.clone(), ControlMessage::BatchBegin.into(), 0);
    let last = changes.len() - 1;
    for (index, change) in changes.into_iter().enumerate() {
        // Failures are always reported, and before the one acknowledgement that we ask for.
        let flags = NLM_F_CREATE | NLM_F_APPEND | if index == last { NLM_F_ACK } else { 0 };
        batch.extend(frame(
            NetfilterHeader::new(NetfilterProtoFamily::Inet, 0, 0),
            change.into(),
            flags,
        ));
    }
    batch.extend(frame(bracket, ControlMessage::BatchEnd.into(), 0));

    let socket = socket_with(
        AddressFamily::NETLINK,
        SocketType::RAW,
        SocketFlags::CLOEXEC,
        Some(netlink::NETFILTER),
    )?;
    send(&socket, &batch, SendFlags::empty())?;
    read_verdict(&socket)
}

fn frame(header: NetfilterHeader, inner: NetfilterMessageInner, flags: u16) -> Vec<u8> {
    let mut message = NetlinkMessage::from(NetfilterMessage::new(header, inner));
    message.header.flags = NLM_F_REQUEST | flags;
    message.finalize();
    let mut bytes = vec![0; message.buffer_len()];
    message.serialize(&mut bytes);
    bytes
}

/// The kernel handles a batch within `send`, so its answer is already there.
fn read_verdict(socket: &OwnedFd) -> io::Result<()> {
    let mut bytes = [0; 8192];
    let (length, _) = recv(socket, &mut bytes, RecvFlags::DONTWAIT)?;
    let answer = NetlinkMessage::<NetfilterMessage>::deserialize(&bytes[..length])
        .map_err(io::Error::other)?;
    match answer.payload {
        NetlinkPayload::Error(error) if error.code.is_none() => Ok(()),
        NetlinkPayload::Error(error) => Err(error.to_io()),
        _ => Err(io::Error::other("the kernel gave an unexpected answer")),
    }
}
