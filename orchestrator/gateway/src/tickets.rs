//! Tickets: signed words in an address, each good for one right until it expires.
//!
//! Nothing is stored for one, so it outlives the server.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use deskbox_fleet::{Fleet, SIGNATURE_BYTES};
use deskbox_proto::{Context, Error, ErrorCode, Result, guard::Site, v1::Link};
use parking_lot::Mutex;
use prost::Message;
use tokio::{net::TcpListener, sync::OnceCell};

use crate::{
    caller::{Admits, Caller, Guard},
    listen::{Connections, Port},
};

pub const PATH: &str = "/t/";
const MOST_GUESSES: usize = 5;
const GUESSING_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, prost::Enumeration)]
pub enum Right {
    Nothing = 0,
    DevTools = 1,
    Viewer = 2,
    Dashboard = 3,
}

/// Its holder can read all of it.
#[derive(Clone, prost::Message)]
pub struct Ticket {
    #[prost(enumeration = "Right", tag = "1")]
    pub right: i32,
    /// The box's id, because its name may later be another box's.
    #[prost(string, tag = "2")]
    pub r#box: String,
    #[prost(uint32, tag = "3")]
    pub screen: u32,
    /// In milliseconds since 1970.
    #[prost(uint64, tag = "4")]
    until: u64,
    /// The name of the token that it ends with.
    #[prost(string, tag = "5")]
    token: String,
    /// The id of the takeover in which its holder is in control.
    #[prost(string, tag = "6")]
    pub grant: String,
    /// Whether its holder may begin that takeover, while a program asks for help.
    #[prost(bool, tag = "7")]
    pub may_help: bool,
    /// The id of the approval that its holder may decide.
    #[prost(string, tag = "8")]
    pub approval: String,
    #[prost(bool, tag = "9")]
    pub embed: bool,
    /// The name under which its calls meet screen leases.
    #[prost(string, tag = "10")]
    pub holder: String,
    /// The server's signature of its password, which is no help to somebody who is guessing.
    #[prost(bytes = "vec", tag = "11")]
    password: Vec<u8>,
}

/// A ticket that has been checked.
#[derive(Clone)]
pub struct Pass {
    pub ticket: Ticket,
    pub asker: Caller,
}

#[derive(Clone)]
pub struct Tickets {
    pub fleet: Arc<Fleet>,
    pub connections: Connections,
    /// Where the server's own machine reaches it over TCP.
    local_url: Arc<OnceCell<String>>,
    /// It holds the last port for tickets, so that links lead to the next server too.
    port_note: Arc<PathBuf>,
    /// When each ticket was given a wrong password of late.
    guesses: Arc<Mutex<HashMap<Vec<u8>, Vec<Instant>>>>,
}

/// A listener's address for a caller who has not come through it.
pub fn reachable(site: &Site, mut bound: SocketAddr) -> String {
    if bound.ip().is_unspecified() {
        bound.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let public = site
        .public_url
        .as_ref()
        .map(|url| url.as_str().trim_end_matches('/').to_owned());
    public.unwrap_or_else(
        || match site.is_encrypted && bound.ip() == Ipv4Addr::LOCALHOST {
            // A certificate is more often for this name than for its address.
            true => format!("https://localhost:{}", bound.port()),
            false => format!("{}://{bound}", site.scheme()),
        },
    )
}

fn refusal() -> Error {
    Error::new(
        ErrorCode::Unauthenticated,
        "the link has expired, or is not one of this server's",
    )
    .with_hint("`deskbox view`, `takeover`, `dashboard` and `cdp` give new ones")
}

impl Ticket {
    pub fn new(right: Right, r#box: &str, until: SystemTime) -> Self {
        let until = until
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_millis();
        Self {
            right: right.into(),
            r#box: r#box.to_owned(),
            until: until.try_into().unwrap_or(0),
            ..Self::default()
        }
    }

    pub fn until(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.until)
    }

    pub fn time_left(&self) -> Duration {
        self.until()
            .duration_since(SystemTime::now())
            .unwrap_or_default()
    }
}

impl Pass {
    pub fn read(fleet: &Fleet, word: &str) -> Result<Self> {
        let read = || {
            let bytes = BASE64.decode(word).ok()?;
            let (body, signature) = bytes.split_last_chunk::<SIGNATURE_BYTES>()?;
            let ticket = Ticket::decode(body).ok()?;
            let asker = match ticket.token.as_str() {
                "" => Caller::OWNER,
                name => Caller::holding(fleet.token_named(name)?),
            };
            let is_good = fleet
                .vault
                .has_signed(&[b"ticket", body, &asker.token_identity()], signature)
                && !ticket.time_left().is_zero();
            is_good.then_some(Self { ticket, asker })
        };
        read().ok_or_else(refusal)
    }

    /// Resolves, with the reason, when it is good no longer.
    pub async fn ended(&self) -> &'static str {
        tokio::select! {
            () = tokio::time::sleep(self.ticket.time_left()) => "the ticket has expired",
            () = self.asker.ended() => "the ticket's token has ended",
        }
    }
}

impl Tickets {
    pub fn new(
        fleet: Arc<Fleet>,
        connections: Connections,
        port: Option<&Port>,
        port_note: PathBuf,
    ) -> Self {
        let url =
            port.and_then(|port| Some(reachable(&port.site, port.listener.local_addr().ok()?)));
        Self {
            fleet,
            connections,
            local_url: Arc::new(OnceCell::new_with(url)),
            port_note: port_note.into(),
            guesses: Arc::default(),
        }
    }

    pub fn redeem(&self, word: &str, right: Right) -> Result<Pass> {
        Pass::read(&self.fleet, word)
            .ok()
            .filter(|pass| pass.ticket.right() == right)
            .ok_or_else(refusal)
    }

    pub async fn issue(&self, asker: &Caller, mut ticket: Ticket, password: &str) -> Result<Link> {
        let vault = &self.fleet.vault;
        asker.token_name().clone_into(&mut ticket.token);
        if !password.is_empty() {
            ticket.password = vault
                .sign(&[
                    b"password",
                    &ticket.until.to_be_bytes(),
                    password.as_bytes(),
                ])
                .into();
        }
        let mut word = ticket.encode_to_vec();
        word.extend(vault.sign(&[b"ticket", &word, &asker.token_identity()]));
        Ok(Link {
            url: format!("{}{PATH}{}", self.base(asker).await?, BASE64.encode(word)),
            expires_at: Some(ticket.until().into()),
        })
    }

    pub fn check_password(&self, ticket: &Ticket, given: &str) -> Result<()> {
        let refuse = |problem: &str| Err(Error::new(ErrorCode::Unauthenticated, problem));
        if ticket.password.is_empty() {
            return Ok(());
        } else if given.is_empty() {
            return refuse("this link needs a password");
        }
        let mut guesses = self.guesses.lock();
        guesses.retain(|_, times| {
            times.retain(|time| time.elapsed() < GUESSING_TIME);
            !times.is_empty()
        });
        let wrong = guesses.entry(ticket.password.clone()).or_default();
        if wrong.len() >= MOST_GUESSES {
            return refuse("too many wrong passwords; try again in a minute");
        } else if self.fleet.vault.has_signed(
            &[b"password", &ticket.until.to_be_bytes(), given.as_bytes()],
            &ticket.password,
        ) {
            return Ok(());
        }
        wrong.push(Instant::now());
        refuse("the password is wrong")
    }

    /// What the addresses that this caller is given start with.
    pub async fn base(&self, asker: &Caller) -> Result<String> {
        let base = match &asker.url {
            Some(url) => url.as_str(),
            None => self.local_url.get_or_try_init(|| self.listen()).await?,
        };
        Ok(base.trim_end_matches('/').to_owned())
    }

    /// Serves the links that an earlier server has handed out.
    pub async fn reopen(&self) {
        if self.port_note.exists() {
            let _ = self.base(&Caller::OWNER).await;
        }
    }

    /// A server without a TCP listener opens one on loopback, which serves tickets and nothing else.
    async fn listen(&self) -> Result<String> {
        let last = std::fs::read_to_string(&*self.port_note)
            .ok()
            .and_then(|port| port.trim().parse().ok());
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, last.unwrap_or(0))).await {
            Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await,
            bound => bound,
        };
        let listener = listener.context("cannot listen on loopback")?;
        let bound = listener.local_addr().context("cannot listen on loopback")?;
        let _ = std::fs::write(&*self.port_note, bound.port().to_string());
        let guard = Guard {
            site: Site::plain(bound.ip()),
            admits: Admits::Tickets,
            fleet: self.fleet.clone(),
        };
        tokio::spawn(self.connections.clone().accept(listener, guard, None));
        Ok(format!("http://{bound}"))
    }
}
