//! The handlers that give out links, and those for what a person does about a box.

use std::time::{Duration, SystemTime};

use deskbox_proto::{
    Error, Result,
    boot::MAX_SCREENS,
    guard::random_hex,
    transport::HOLDER,
    units::{bounded_term, to_wire},
    v1::{
        Approve, BeginTakeover, BoxInfo, CdpAddressRequest, CdpAddressResponse, Custody,
        DashboardRequest, DecideRequest, Decision, EndTakeover, HandbackRequest, Link,
        LinkOriginRequest, LinkOriginResponse, TakeoverRequest, ViewRequest,
        custody_change::Change, people_server::People, tickets_server,
    },
};
use tonic::Request;

use crate::{
    caller::Caller,
    services::{Reply, reply},
    tickets::{Right, Ticket, Tickets},
};

const HOUR: Duration = Duration::from_secs(3600);
pub const WATCHING_LIFE: Duration = Duration::from_secs(8 * 3600);

fn end_of(ttl: Option<prost_types::Duration>, default: Duration) -> Result<SystemTime> {
    Ok(SystemTime::now() + bounded_term("ttl", ttl, default)?)
}

impl Tickets {
    fn box_for(&self, asker: &Caller, selector: &str, screen: u32) -> Result<BoxInfo> {
        if screen >= MAX_SCREENS {
            return Err(Error::invalid(format!(
                "screens are numbered from 0 to {}",
                MAX_SCREENS - 1
            )));
        }
        self.fleet.get(&asker.select(&self.fleet, selector)?)
    }

    /// It ends on the hour, so that asking again gives the same link.
    pub async fn with_view_url(&self, asker: &Caller, mut info: BoxInfo) -> BoxInfo {
        let hours = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + WATCHING_LIFE)
            .as_secs()
            .div_ceil(HOUR.as_secs());
        let ticket = Ticket::new(
            Right::Viewer,
            &info.id,
            SystemTime::UNIX_EPOCH + Duration::from_secs(hours * HOUR.as_secs()),
        );
        if check_may_watch(asker, &info).is_ok() {
            info.view_url = self
                .issue(asker, ticket, "")
                .await
                .map(|link| link.url)
                .unwrap_or_default();
        }
        info
    }
}

fn check_may_watch(asker: &Caller, info: &BoxInfo) -> Result<()> {
    match info
        .spec
        .iter()
        .any(|spec| spec.approve().any(|kind| kind == Approve::All))
    {
        true => asker.check_is_admin("watch a box whose every call needs approval"),
        false => Ok(()),
    }
}

/// Through a control link, a program could do what it needs approval for.
fn check_may_control(asker: &Caller, info: &BoxInfo) -> Result<()> {
    asker.check_may_change("take a box over")?;
    match info.spec.iter().any(|spec| !spec.approve.is_empty()) {
        true => asker.check_is_admin("take over a box whose calls need approval"),
        false => Ok(()),
    }
}

#[tonic::async_trait]
impl tickets_server::Tickets for Tickets {
    async fn cdp_address(&self, request: Request<CdpAddressRequest>) -> Reply<CdpAddressResponse> {
        let holder = request
            .metadata()
            .get(HOLDER.as_str())
            .and_then(|name| name.to_str().ok())
            .unwrap_or_default()
            .to_owned();
        let (asker, request) = (Caller::of(&request), request.into_inner());
        let id = self.box_for(&asker, &request.r#box, request.screen)?.id;
        let mut ticket = Ticket::new(Right::DevTools, &id, end_of(request.ttl, HOUR)?);
        (ticket.screen, ticket.holder) = (request.screen, holder);
        self.fleet.agent(&id).await?;
        let Link { url, expires_at } = self.issue(&asker, ticket, "").await?;
        reply(Ok(CdpAddressResponse {
            websocket_url: crate::devtools::websocket_url(&url),
            url,
            expires_at,
        }))
    }

    async fn view(&self, request: Request<ViewRequest>) -> Reply<Link> {
        let (asker, request) = (Caller::of(&request), request.into_inner());
        let info = self.box_for(&asker, &request.r#box, request.screen)?;
        check_may_watch(&asker, &info)?;
        let mut ticket = Ticket::new(Right::Viewer, &info.id, end_of(request.ttl, WATCHING_LIFE)?);
        (ticket.screen, ticket.embed) = (request.screen, request.embed);
        if request.may_help {
            check_may_control(&asker, &info)?;
            (ticket.may_help, ticket.grant) = (true, random_hex::<6>()?);
        }
        reply(self.issue(&asker, ticket, &request.password).await)
    }

    async fn dashboard(&self, request: Request<DashboardRequest>) -> Reply<Link> {
        let ticket = Ticket::new(
            Right::Dashboard,
            "",
            end_of(request.get_ref().ttl, WATCHING_LIFE)?,
        );
        reply(self.issue(&Caller::of(&request), ticket, "").await)
    }

    async fn link_origin(&self, request: Request<LinkOriginRequest>) -> Reply<LinkOriginResponse> {
        let base = self.base(&Caller::of(&request)).await?;
        let origin = url::Url::parse(&base).map_or(base, |url| url.origin().ascii_serialization());
        reply(Ok(LinkOriginResponse { origin }))
    }
}

#[tonic::async_trait]
impl People for Tickets {
    async fn takeover(&self, request: Request<TakeoverRequest>) -> Reply<Link> {
        let (asker, request) = (Caller::of(&request), request.into_inner());
        let info = self.box_for(&asker, &request.r#box, request.screen)?;
        check_may_control(&asker, &info)?;
        let mut ticket = Ticket::new(Right::Viewer, &info.id, end_of(request.ttl, HOUR)?);
        (ticket.screen, ticket.embed, ticket.grant) =
            (request.screen, request.embed, random_hex::<6>()?);
        let begin = BeginTakeover {
            id: ticket.grant.clone(),
            shared: request.shared,
            ttl: Some(to_wire(ticket.time_left())),
            to_help: false,
        };
        let link = self.issue(&asker, ticket, &request.password).await?;
        reply(
            self.fleet
                .change_custody(&info.id, Change::Begin(begin))
                .await
                .map(|_| link),
        )
    }

    async fn handback(&self, request: Request<HandbackRequest>) -> Reply<Custody> {
        let (asker, request) = (Caller::of(&request), request.into_inner());
        let end = EndTakeover {
            id: String::new(),
            if_gone: request.if_gone || !asker.is_admin(),
            note: request.note,
        };
        reply(
            self.fleet
                .change_custody(
                    &asker.select(&self.fleet, &request.r#box)?,
                    Change::End(end),
                )
                .await,
        )
    }

    async fn decide(&self, request: Request<DecideRequest>) -> Reply<Custody> {
        let DecideRequest {
            r#box,
            id,
            allow,
            note,
        } = request.into_inner();
        reply(
            self.fleet
                .change_custody(
                    &r#box,
                    Change::Decision(Decision {
                        id,
                        allow,
                        note,
                        unasked: false,
                    }),
                )
                .await,
        )
    }
}
