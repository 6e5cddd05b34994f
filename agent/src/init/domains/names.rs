//! Answering look-ups. A query is never passed on as it came, so nothing but an allowed name can leave in one.

use std::{io, net::Ipv4Addr, time::Duration};

use simple_dns::{
    CLASS, Name, Packet, PacketFlag, Question, RCODE, ResourceRecord, TYPE, rdata::RData,
};
use tokio::net::UdpSocket;

use super::{DNS_PORT, Keeper, mark};

const RESOLVER_PATIENCE: Duration = Duration::from_secs(2);
/// With the longest name, this many still fit the smallest packet.
const MAX_ANSWERS: usize = 12;
const SECONDS_TO_KEEP: u32 = 30;

pub(super) async fn answer(keeper: &Keeper, query: &[u8]) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    let name = question.qname.to_string().to_ascii_lowercase();
    if !keeper.allows(&name) {
        *reply.rcode_mut() = RCODE::NameError;
    } else if question.qtype == TYPE::A.into() {
        // Other kinds get no records. One of them would let a browser hide the name that it connects to.
        let (code, found) = resolve(keeper, &name).await;
        keeper.remember(&found);
        *reply.rcode_mut() = code;
        let record = |address: Ipv4Addr| {
            ResourceRecord::new(
                question.qname.clone(),
                CLASS::IN,
                SECONDS_TO_KEEP,
                RData::A(address.into()),
            )
        };
        reply.answers.extend(found.into_iter().map(record));
    }
    reply.build_bytes_vec_compressed().ok()
}

async fn resolve(keeper: &Keeper, name: &str) -> (RCODE, Vec<Ipv4Addr>) {
    for resolver in &keeper.resolvers {
        if let Ok(Ok(found)) = tokio::time::timeout(RESOLVER_PATIENCE, ask(*resolver, name)).await {
            return found;
        }
    }
    (RCODE::ServerFailure, Vec::new())
}

async fn ask(resolver: Ipv4Addr, name: &str) -> io::Result<(RCODE, Vec<Ipv4Addr>)> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?;
    mark(&socket)?;
    socket.connect((resolver, DNS_PORT)).await?;
    let mut id = [0; 2];
    getrandom::fill(&mut id).map_err(io::Error::other)?;
    let mut query = Packet::new_query(u16::from_ne_bytes(id));
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    query.questions.push(Question::new(
        Name::new_unchecked(name),
        TYPE::A.into(),
        CLASS::IN.into(),
        false,
    ));
    socket
        .send(&query.build_bytes_vec().map_err(io::Error::other)?)
        .await?;
    let mut bytes = [0; 4096];
    loop {
        let length = socket.recv(&mut bytes).await?;
        if let Ok(reply) = Packet::parse(&bytes[..length])
            && reply.id() == query.id()
        {
            let addresses = reply
                .answers
                .iter()
                .filter_map(|record| match &record.rdata {
                    RData::A(found) => Some(Ipv4Addr::from(found.address)),
                    _ => None,
                });
            return Ok((reply.rcode(), addresses.take(MAX_ANSWERS).collect()));
        }
    }
}
