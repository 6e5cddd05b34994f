//! Who is calling, and what they may do.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use deskbox_fleet::{Fleet, Token, way_to_the_host};
use deskbox_proto::{
    Error, ErrorCode, Result,
    catalog::{self, Operation},
    guard::{self, SecretHash, Site},
    v1::{Audience, BoxSpec, Effect, Placement, Scope, TokenScope},
};
use futures::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use tonic::Status;
use url::Url;

use crate::tickets::Pass;

const FOR_WHOM: http::HeaderName = http::HeaderName::from_static("deskbox-caller");

/// Every listener attaches one to each request. A request without one is refused.
#[derive(Clone)]
pub struct Caller {
    /// Where they have reached the server, if over TCP.
    pub url: Option<Url>,
    rank: Rank,
    /// They only look on, so their calls keep no box from going idle.
    pub is_dashboard: bool,
}

#[derive(Clone)]
enum Rank {
    Owner,
    Holder(Arc<Token>),
    /// Only a health check and a ticket get this far without a token.
    Nobody,
}

/// Whom a TCP listener lets in.
pub enum Admits {
    /// Those with this token of the owner's, or with any that was issued.
    All(SecretHash),
    /// Those with a token for this box.
    Box(String),
    Tickets,
}

pub struct Guard {
    pub site: Site,
    pub admits: Admits,
    pub fleet: Arc<Fleet>,
}

impl Guard {
    fn identify(&self, request: &Request) -> Result<Caller> {
        let (is_get, path) = (request.method() == http::Method::GET, request.uri().path());
        let ticket = path
            .strip_prefix(crate::tickets::PATH)
            .filter(|_| is_get)
            .and_then(|rest| rest.split('/').next());
        let is_embedded = ticket
            .is_some_and(|word| Pass::read(&self.fleet, word).is_ok_and(|pass| pass.ticket.embed));
        let url = Some(self.site.admit(request, is_embedded)?);
        // A ticket is checked by its own route, and `/` refuses with a page that asks for a token.
        let asks_for_token =
            is_get && path == "/" && !request.headers().contains_key(http::header::AUTHORIZATION);
        if ticket.is_some() || asks_for_token || guard::is_health_check(request) {
            return Ok(Caller {
                url,
                ..Caller::NOBODY
            });
        }
        let rank = guard::authenticate(request, |hash| match &self.admits {
            Admits::All(owner) if *owner == hash => Some(Rank::Owner),
            Admits::All(_) => self.fleet.token(hash).map(Rank::Holder),
            Admits::Box(id) => self
                .fleet
                .token(hash)
                .filter(|token| token.info.r#box == *id)
                .map(Rank::Holder),
            Admits::Tickets => None,
        })?;
        Ok(Caller {
            url,
            rank,
            is_dashboard: false,
        })
    }
}

pub async fn identify(
    State(guard): State<Arc<Guard>>,
    mut request: Request,
    next: Next,
) -> Response {
    match guard.identify(&request) {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(error) => guard::refusal(&request, error),
    }
}

/// It stands before every gRPC service, and so before HTTP and MCP too.
pub async fn authorize(request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let operation = || catalog::at_path(path);
    let verdict = match request
        .extensions()
        .get::<Caller>()
        .map(|caller| &caller.rank)
    {
        Some(Rank::Owner) => Ok(()),
        // What is not in the catalog is reflection, or the standard health service.
        Some(Rank::Holder(token)) => {
            operation().map_or(Ok(()), |operation| check_may_call(token, operation))
        }
        Some(Rank::Nobody) if operation().is_some_and(|operation| operation.name == "health") => {
            Ok(())
        }
        _ => Err(Error::new(ErrorCode::Unauthenticated, "a token is needed")),
    };
    match verdict {
        Ok(()) => next.run(request).await,
        Err(error) => guard::refusal(&request, error),
    }
}

fn check_may_call(token: &Token, operation: &Operation) -> Result<()> {
    let is_for_one_box = operation.scope == Scope::Box || operation.audience == Audience::Box;
    let problem = match token.info.scope() {
        TokenScope::Admin => return Ok(()),
        _ if operation.audience == Audience::Admin => "is not an admin's",
        TokenScope::Read if operation.effect != Effect::Read => "may only read",
        _ if !token.info.r#box.is_empty() && !is_for_one_box => "is for one box",
        _ => return Ok(()),
    };
    Err(Error::denied(format!(
        "the token {:?} {problem}, and cannot call `{}`",
        token.info.name, operation.name
    )))
}

fn token_has_ended() -> Status {
    Error::new(ErrorCode::Unauthenticated, "the token has ended").into()
}

impl Caller {
    pub const OWNER: Self = Self {
        url: None,
        rank: Rank::Owner,
        is_dashboard: false,
    };
    const NOBODY: Self = Self {
        url: None,
        rank: Rank::Nobody,
        is_dashboard: false,
    };

    pub fn of<T>(request: &tonic::Request<T>) -> Self {
        request.extensions().get().cloned().unwrap_or(Self::NOBODY)
    }

    pub fn holding(token: Arc<Token>) -> Self {
        Self {
            rank: Rank::Holder(token),
            ..Self::NOBODY
        }
    }

    /// How a replica tells its leader whom it calls for.
    pub fn as_header(&self) -> (http::HeaderName, http::HeaderValue) {
        let described = serde_json::json!([
            self.token().map(|token| &token.info.name),
            self.url,
            self.is_dashboard
        ]);
        (
            FOR_WHOM,
            described
                .to_string()
                .try_into()
                .expect("names and addresses are printable"),
        )
    }

    /// Without that header, a replica calls for itself.
    pub fn from_header(fleet: &Fleet, headers: &http::HeaderMap) -> Result<Self> {
        let Some(described) = headers.get(FOR_WHOM) else {
            return Ok(Self::OWNER);
        };
        let (token, url, is_dashboard): (Option<String>, _, _) =
            serde_json::from_slice(described.as_bytes())
                .map_err(|error| Error::invalid(error.to_string()))?;
        let rank = match token {
            Some(name) => Rank::Holder(fleet.token_named(&name).ok_or_else(token_has_ended)?),
            None => Rank::Owner,
        };
        Ok(Self {
            url,
            rank,
            is_dashboard,
        })
    }

    /// The same caller, come through a dashboard at `url`.
    pub fn in_dashboard(self, url: Option<Url>) -> Self {
        Self {
            url,
            is_dashboard: true,
            ..self
        }
    }

    pub fn is_nobody(&self) -> bool {
        matches!(self.rank, Rank::Nobody)
    }

    pub fn is_admin(&self) -> bool {
        !self.is_nobody()
            && self
                .token()
                .is_none_or(|token| token.info.scope() == TokenScope::Admin)
    }

    pub fn check_is_admin(&self, deed: &str) -> Result<()> {
        self.is_admin()
            .then_some(())
            .ok_or_else(|| Error::denied(format!("only an admin's token may {deed}")))
    }

    pub fn check_may_change(&self, deed: &str) -> Result<()> {
        match self
            .token()
            .is_some_and(|token| token.info.scope() == TokenScope::Read)
        {
            true => Err(Error::denied(format!(
                "the token may only read, and cannot {deed}"
            ))),
            false => Ok(()),
        }
    }

    pub fn token_name(&self) -> &str {
        self.token().map_or("", |token| &token.info.name)
    }

    /// It tells their token from a later one of the same name.
    pub fn token_identity(&self) -> Vec<u8> {
        self.token()
            .and_then(|token| token.info.created_at)
            .unwrap_or_default()
            .encode_to_vec()
    }

    fn token(&self) -> Option<&Token> {
        match &self.rank {
            Rank::Holder(token) => Some(token),
            _ => None,
        }
    }

    /// The id of the one box that they may see, if they are so limited.
    pub fn only_box(&self) -> Option<&str> {
        self.token()
            .map(|token| token.info.r#box.as_str())
            .filter(|id| !id.is_empty())
    }

    pub fn check_sees_all(&self) -> Result<()> {
        match self.only_box() {
            Some(id) => Err(Error::denied(format!(
                "the token is only for using box {id}"
            ))),
            None => Ok(()),
        }
    }

    /// The box that `selector` means to them. The refusal does not tell whether another box exists.
    pub fn select(&self, fleet: &Fleet, selector: &str) -> Result<String> {
        match self.only_box() {
            None => Ok(selector.to_owned()),
            Some(id) if id.starts_with(selector) || fleet.get(id)?.name == selector => {
                Ok(id.to_owned())
            }
            Some(id) => Err(Error::denied(format!("the token is only for box {id}"))),
        }
    }

    pub fn check_may_ask_for(
        &self,
        spec: Option<&BoxSpec>,
        placement: Option<&Placement>,
    ) -> Result<()> {
        way_to_the_host(spec, placement).map_or(Ok(()), |way| {
            self.check_may_reach_out(&format!("give a box {way}"))
        })
    }

    /// For what reaches the server's host or its network.
    pub fn check_may_reach_out(&self, deed: &str) -> Result<()> {
        match self.is_dashboard {
            true => Err(Error::denied(format!("the dashboard cannot {deed}"))),
            false => self.check_is_admin(deed),
        }
    }

    pub fn check_may_send(&self, operation: &Operation, request: &[u8]) -> Result<()> {
        match operation.effect_of(request) == operation.effect {
            true => Ok(()),
            false => self.check_may_change("run a script"),
        }
    }

    /// Resolves when their token is revoked, or expires.
    pub async fn ended(&self) {
        match self.token() {
            Some(token) => token.ended().await,
            None => std::future::pending().await,
        }
    }

    fn has_ended(&self) -> bool {
        self.token().is_some_and(Token::has_ended)
    }

    /// Breaks a call off when their token ends.
    pub async fn bound<T>(
        &self,
        call: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        tokio::select! {
            answer = call => answer,
            () = self.ended() => Err(token_has_ended()),
        }
    }

    /// The same for a stream.
    pub fn bound_stream<T: Send + 'static>(
        self,
        items: impl Stream<Item = Result<T, Status>> + Send + 'static,
    ) -> BoxStream<'static, Result<T, Status>> {
        if self.token().is_none() {
            return items.boxed();
        }
        let watcher = self.clone();
        let farewell =
            stream::once(async move { self.has_ended().then(|| Err(token_has_ended())) })
                .filter_map(std::future::ready);
        items
            .take_until(async move { watcher.ended().await })
            .chain(farewell)
            .boxed()
    }
}
