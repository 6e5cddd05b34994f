//! A box's browser as DevTools clients expect to find one, behind a ticket.

use axum::{
    Extension, Router,
    extract::{
        Path, State, WebSocketUpgrade,
        ws::{Message, WebSocket, close_code},
    },
    response::{IntoResponse, Response},
    routing::get,
};
use deskbox_proto::{
    Error, Result,
    transport::{HOLDER, MAX_MESSAGE_BYTES, MAX_RESPONSE_BYTES, Transport},
    v1::{CdpCallRequest, CdpStreamRequest, CdpStreamResponse, dev_tools_client::DevToolsClient},
};
use futures::{SinkExt, StreamExt};
use http::HeaderValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use crate::{
    caller::Caller,
    socket,
    tickets::{PATH, Pass, Right, Tickets},
};

const BACKLOG: usize = 64;

pub fn routes(tickets: Tickets) -> Router {
    Router::new()
        .route(&format!("{PATH}{{ticket}}/json/version"), get(version))
        .route(&format!("{PATH}{{ticket}}/json/version/"), get(version))
        .route(&format!("{PATH}{{ticket}}/cdp"), get(connect))
        .with_state(tickets)
}

pub fn websocket_url(url: &str) -> String {
    format!("{}/cdp", url.replacen("http", "ws", 1))
}

fn client(agent: Transport) -> DevToolsClient<Transport> {
    DevToolsClient::new(agent).max_decoding_message_size(MAX_RESPONSE_BYTES)
}

async fn version(
    State(tickets): State<Tickets>,
    Extension(caller): Extension<Caller>,
    Path(secret): Path<String>,
) -> Result<Response> {
    let ticket = tickets.redeem(&secret, Right::DevTools)?.ticket;
    let mut agent = client(tickets.fleet.visit(&ticket.r#box).await?.own_agent());
    let request = CdpCallRequest {
        method: "Browser.getVersion".to_owned(),
        browser: true,
        screen: ticket.screen,
        ..CdpCallRequest::default()
    };
    let version: Value =
        serde_json::from_str(&agent.cdp_call(request).await?.get_ref().result).unwrap_or_default();
    let answer = json!({
        "Browser": version["product"], "Protocol-Version": version["protocolVersion"], "User-Agent": version["userAgent"],
        "V8-Version": version["jsVersion"], "webSocketDebuggerUrl": websocket_url(&format!("{}{PATH}{secret}", tickets.base(&caller).await?)),
    });
    Ok((
        [
            (http::header::CONTENT_TYPE, "application/json"),
            (http::header::CACHE_CONTROL, "no-store"),
        ],
        answer.to_string(),
    )
        .into_response())
}

async fn connect(
    State(tickets): State<Tickets>,
    Path(secret): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Result<Response> {
    let pass = tickets.redeem(&secret, Right::DevTools)?;
    let (ticket, visit) = (&pass.ticket, tickets.fleet.visit(&pass.ticket.r#box).await?);
    let mut agent = client(
        HeaderValue::try_from(&ticket.holder)
            .into_iter()
            .fold(visit.agent(), |agent, name| agent.with_header(HOLDER, name)),
    );
    let (commands, queue) = mpsc::channel(BACKLOG);
    let _ = commands.try_send(CdpStreamRequest {
        screen: ticket.screen,
        ..CdpStreamRequest::default()
    });
    let mut messages = agent
        .cdp_stream(ReceiverStream::new(queue))
        .await?
        .into_inner();
    messages
        .message()
        .await?
        .ok_or_else(|| Error::unavailable("the browser closed"))?;
    let upgrade = upgrade
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(async move |socket| {
        let _visit = visit;
        tickets
            .connections
            .stopping
            .run_until_cancelled(carry(socket, commands, messages, pass))
            .await;
    }))
}

async fn carry(
    socket: WebSocket,
    commands: mpsc::Sender<CdpStreamRequest>,
    mut messages: Streaming<CdpStreamResponse>,
    pass: Pass,
) {
    let (mut outgoing, mut incoming) = socket.split();
    let inward = async move {
        while let Some(Ok(frame)) = incoming.next().await {
            if let Message::Text(text) = frame {
                let _ = commands
                    .send(CdpStreamRequest {
                        message: text.to_string(),
                        ..CdpStreamRequest::default()
                    })
                    .await;
            }
        }
    };
    let outward = async {
        while let Ok(Some(CdpStreamResponse { message })) = messages.message().await
            && outgoing.send(message.into()).await.is_ok()
        {}
    };
    let (code, reason) = tokio::select! {
        () = inward => return,
        () = outward => (close_code::AWAY, "the browser closed, or a command was malformed"),
        reason = pass.ended() => (close_code::POLICY, reason),
    };
    socket::close(&mut outgoing, (code, reason.to_owned())).await;
}
