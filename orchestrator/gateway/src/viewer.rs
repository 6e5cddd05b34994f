//! The viewer page's WebSocket, which joins it to its box's agent whenever that box is ready.

use std::time::Duration;

use axum::{
    extract::{
        Path, State, WebSocketUpgrade,
        ws::{Message, close_code},
    },
    response::Response,
};
use bytes::BufMut;
use deskbox_fleet::Visit;
use deskbox_proto::{
    Error, ErrorCode, Result,
    boot::MAX_SCREENS,
    json,
    transport::MAX_RESPONSE_BYTES,
    units::to_wire,
    v1::{
        BeginTakeover, BoxChange, BoxInfo, BoxState, Decision, EndTakeover, ListBoxesRequest,
        MirrorRequest, Patch, Rect, ScreenUpdate, ViewerMessage, ViewerStatus,
        custody_change::Change, supervision_client::SupervisionClient, viewer_message::Command,
    },
};
use futures::{StreamExt, stream::BoxStream};
use serde_json::json;
use tokio::{sync::mpsc, time::timeout};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    socket::{self, Farewell},
    tickets::{Pass, Right, Tickets},
};

const MOST_MESSAGE_BYTES: usize = 16 << 20;
const GREETING_DEADLINE: Duration = Duration::from_secs(10);
const REQUESTS_QUEUED: usize = 4096;
/// An agent or a display that restarts has nothing to wait on.
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const HELPING_TIME: Duration = Duration::from_secs(3600);

pub async fn connect(
    State(tickets): State<Tickets>,
    Path(word): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Result<Response> {
    let pass = tickets.redeem(&word, Right::Viewer)?;
    let info = tickets.fleet.get(&pass.ticket.r#box)?;
    Ok(upgrade.max_message_size(MOST_MESSAGE_BYTES).on_upgrade(move |socket| {
        socket::converse(socket, async move |texts, page| {
            let (stopping, life) = (tickets.connections.stopping.clone(), pass.clone());
            let mut viewer = Viewer { screen: pass.ticket.screen, tickets, pass, info, page, told: None, mirror: None, in_use: None };
            tokio::select! {
                outcome = viewer.serve(texts) => outcome.err().map(farewell),
                reason = life.ended() => Some((close_code::POLICY, reason.to_owned())),
                () = stopping.cancelled() => Some((close_code::RESTART, "the server has stopped".to_owned())),
            }
        })
    }))
}

/// The page reads a code from 4000 as an HTTP status, and does not connect again by itself.
fn farewell(error: Error) -> Farewell {
    (
        if error.retryable {
            close_code::AGAIN
        } else {
            4000 + error.http_status().as_u16()
        },
        error.message,
    )
}

struct Viewer {
    tickets: Tickets,
    pass: Pass,
    info: BoxInfo,
    screen: u32,
    page: mpsc::Sender<Message>,
    told: Option<ViewerStatus>,
    mirror: Option<Mirror>,
    /// A person in control keeps the box from going idle, and an onlooker does not.
    in_use: Option<Visit>,
}

/// One stream to the agent.
struct Mirror {
    requests: mpsc::Sender<MirrorRequest>,
    ending: AbortOnDropHandle<Error>,
}

impl Viewer {
    async fn serve(&mut self, mut texts: BoxStream<'static, String>) -> Result<()> {
        let read = |text: String| {
            json::decode_typed::<ViewerMessage>(&json::parse(text.as_bytes())?)
                .map(|message| message.command)
        };
        let first = timeout(GREETING_DEADLINE, texts.next())
            .await
            .ok()
            .flatten();
        let Some(Command::Hello(greeting)) = first.map(read).transpose()?.flatten() else {
            return Err(Error::invalid("the first message is `hello`"));
        };
        self.tickets
            .check_password(&self.pass.ticket, &greeting.password)?;
        self.choose(greeting.screen.unwrap_or(self.screen))?;
        let mut events = self.tickets.fleet.watch(ListBoxesRequest {
            id: self.info.id.clone(),
            ..ListBoxesRequest::default()
        });
        self.info = self.tickets.fleet.get(&self.info.id)?;
        loop {
            self.catch_up().await;
            let mirror_ending = async {
                match &mut self.mirror {
                    Some(mirror) => (&mut mirror.ending).await.ok(),
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                text = texts.next() => match text.map(read).transpose()? {
                    Some(command) => self.obey(command).await?,
                    None => return Ok(()),
                },
                Some(event) = events.next() => match event? {
                    event if event.change() == BoxChange::Removed => return Err(Error::not_found(format!("the box has been removed: {}", event.reason))),
                    _ => self.info = self.tickets.fleet.get(&self.info.id)?,
                },
                error = mirror_ending => match error.filter(|error| error.code() == ErrorCode::ResourceExhausted) {
                    Some(error) => return Err(error),
                    None => self.mirror = None,
                },
            }
        }
    }

    fn choose(&mut self, screen: u32) -> Result<()> {
        (self.screen, self.mirror) = (screen, None);
        (screen < MAX_SCREENS)
            .then_some(())
            .ok_or_else(|| Error::invalid(format!("there is no screen {screen}")))
    }

    fn is_in_control(&self) -> bool {
        let takeover = self
            .info
            .custody
            .as_ref()
            .and_then(|custody| custody.takeover.as_ref());
        takeover.is_some_and(|takeover| {
            !takeover.id.is_empty() && takeover.id == self.pass.ticket.grant
        })
    }

    /// Brings the page, and the stream to the agent, into line with the box.
    async fn catch_up(&mut self) {
        let (ticket, custody, fleet) = (
            &self.pass.ticket,
            self.info.custody.clone().unwrap_or_default(),
            &self.tickets.fleet,
        );
        let status = ViewerStatus {
            id: self.info.id.clone(),
            name: self.info.name.clone(),
            state: self.info.state,
            screen: self.screen,
            in_control: self.is_in_control(),
            takeover: custody.takeover,
            help: custody.help,
            may_help: ticket.may_help,
            approval: custody
                .approvals
                .into_iter()
                .find(|approval| approval.id == ticket.approval),
            recording: custody.recording.contains(&self.screen),
            expires_at: Some(ticket.until().into()),
        };
        let is_ready = self.info.state() == BoxState::Ready;
        if self.told.as_ref() != Some(&status) {
            self.in_use = if status.in_control && is_ready {
                fleet.visit(&self.info.id).await.ok()
            } else {
                None
            };
            let _ = self
                .page
                .send(
                    json!({"status": json::encode_typed(&status)})
                        .to_string()
                        .into(),
                )
                .await;
            self.told = Some(status);
        }
        self.mirror.take_if(|_| !is_ready);
        if self.mirror.is_none() && is_ready {
            let (requests, queued) = mpsc::channel(REQUESTS_QUEUED);
            let _ = requests.try_send(MirrorRequest {
                screen: self.screen,
                grant: ticket.grant.clone(),
                ..MirrorRequest::default()
            });
            let (visit, page) = (fleet.glance(&self.info.id), self.page.clone());
            let ending = tokio::spawn(async move {
                let error = pass_updates(visit, queued, page)
                    .await
                    .err()
                    .unwrap_or_default();
                tokio::time::sleep(RETRY_PAUSE).await;
                error
            });
            self.mirror = Some(Mirror {
                requests,
                ending: AbortOnDropHandle::new(ending),
            });
        }
    }

    async fn obey(&mut self, command: Option<Command>) -> Result<()> {
        let ticket = &self.pass.ticket;
        let change = match command.ok_or_else(|| Error::invalid("the message is empty"))? {
            Command::Screen(screen) => return self.choose(screen),
            Command::Drawn(drawn) => {
                return self.pass_on(MirrorRequest {
                    drawn,
                    ..MirrorRequest::default()
                });
            }
            // Input that crosses a handback is dropped by the agent, which knows first.
            Command::Input(input) if !ticket.grant.is_empty() => {
                return self.pass_on(MirrorRequest {
                    input: vec![input],
                    ..MirrorRequest::default()
                });
            }
            Command::TakeOver(_) if ticket.may_help => {
                let ttl = Some(to_wire(ticket.time_left().min(HELPING_TIME)));
                Change::Begin(BeginTakeover {
                    id: ticket.grant.clone(),
                    shared: false,
                    ttl,
                    to_help: true,
                })
            }
            Command::HandBack(note) if !ticket.grant.is_empty() => Change::End(EndTakeover {
                id: ticket.grant.clone(),
                if_gone: false,
                note,
            }),
            Command::Allow(allow) if !ticket.approval.is_empty() => Change::Decision(Decision {
                id: ticket.approval.clone(),
                allow,
                ..Decision::default()
            }),
            _ => return Err(Error::denied("this link is only for watching")),
        };
        if let Err(error) = self
            .tickets
            .fleet
            .change_custody(&ticket.r#box, change)
            .await
        {
            let _ = self
                .page
                .send(json!({"problem": error.message}).to_string().into())
                .await;
        }
        Ok(())
    }

    fn pass_on(&self, request: MirrorRequest) -> Result<()> {
        match self
            .mirror
            .as_ref()
            .map(|mirror| mirror.requests.try_send(request))
        {
            Some(Err(mpsc::error::TrySendError::Full(_))) => {
                Err(Error::exhausted("the box takes no input just now").with_retry(true))
            }
            _ => Ok(()),
        }
    }
}

async fn pass_updates(
    visit: Result<Visit>,
    requests: mpsc::Receiver<MirrorRequest>,
    page: mpsc::Sender<Message>,
) -> Result<()> {
    let mut agent =
        SupervisionClient::new(visit?.own_agent()).max_decoding_message_size(MAX_RESPONSE_BYTES);
    let mut updates = agent
        .mirror(ReceiverStream::new(requests))
        .await?
        .into_inner();
    while let Some(update) = updates.message().await?
        && page
            .send(Message::Binary(pack(update).into()))
            .await
            .is_ok()
    {}
    Ok(())
}

/// The length of a JSON header in four bytes, that header, and then its pictures in order.
fn pack(update: ScreenUpdate) -> Vec<u8> {
    let place = |area: Option<Rect>, last: i64| {
        area.map(|area| json!([area.x, area.y, area.width, area.height, last]))
    };
    let picture = |patch: &Patch| place(patch.area, patch.data.len().try_into().unwrap_or(0));
    let mut header = json!({
        "size": update.size.map(|size| [size.width, size.height]),
        "shift": update.shift.and_then(|shift| place(shift.to, shift.from_y.into())),
        "patches": update.patches.iter().map(picture).collect::<Vec<_>>(),
        "sprite": update.sprite.as_ref().and_then(picture),
        "pointer": update.pointer.map(|at| [at.x, at.y]),
        "click": update.click.map(|at| [at.x, at.y]),
        "screens": Some(update.screens).filter(|screens| !screens.is_empty()),
        "clipboard": update.clipboard,
        "problem": Some(update.problem).filter(|problem| !problem.is_empty()),
    });
    header
        .as_object_mut()
        .into_iter()
        .for_each(|members| members.retain(|_, member| !member.is_null()));
    let (header, mut packed) = (header.to_string(), Vec::new());
    packed.put_u32(header.len().try_into().unwrap_or(0));
    packed.put_slice(header.as_bytes());
    update
        .patches
        .iter()
        .chain(&update.sprite)
        .for_each(|patch| packed.put_slice(&patch.data));
    packed
}
