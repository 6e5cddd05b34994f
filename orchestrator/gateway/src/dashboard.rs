//! The dashboard's WebSocket. It carries many calls at once, where a browser would allow six connections.
//!
//! The page sends `{id, operation, request}` to begin a call and `{id}` to drop one. It gets
//! `{id, response}` for each response, and then `{id}` or `{id, error}`.

use std::collections::HashMap;

use axum::{
    Extension,
    extract::{
        Path, State, WebSocketUpgrade,
        ws::{Message, close_code},
    },
    response::Response,
};
use deskbox_proto::{Error, Result, catalog, json, text::shorten, transport::Transport};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    caller::Caller,
    socket,
    tickets::{Right, Tickets},
};

/// All that its ticket is good for, within the rights of whoever asked for that.
const OPERATIONS: [&str; 18] = [
    "watch_boxes",
    "list_apps",
    "build_image",
    "create_box",
    "pause_box",
    "stop_box",
    "resume_box",
    "remove_box",
    "frames",
    "events",
    "view",
    "takeover",
    "handback",
    "decide",
    "list_traces",
    "read_trace",
    "get_trace_frame",
    "pin_trace",
];
const MOST_CALLS: usize = 512;
const MOST_MESSAGE_BYTES: usize = 1 << 20;

pub async fn connect(
    State((tickets, api)): State<(Tickets, Transport)>,
    Extension(caller): Extension<Caller>,
    Path(word): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Result<Response> {
    let pass = tickets.redeem(&word, Right::Dashboard)?;
    let api = api.with_extension(pass.asker.clone().in_dashboard(caller.url));
    Ok(upgrade.max_message_size(MOST_MESSAGE_BYTES).on_upgrade(move |socket| {
        socket::converse(socket, async move |texts, page| {
            tokio::select! {
                () = serve(api, texts, page) => None,
                reason = pass.ended() => Some((close_code::POLICY, reason.to_owned())),
                () = tickets.connections.stopping.cancelled() => Some((close_code::RESTART, "the server has stopped".to_owned())),
            }
        })
    }))
}

async fn serve(api: Transport, mut texts: BoxStream<'static, String>, page: mpsc::Sender<Message>) {
    let mut calls = HashMap::<u64, AbortOnDropHandle<()>>::new();
    while let Some(Ok(order)) = texts.next().await.map(|text| json::parse(text.as_bytes()))
        && let Some(id) = order["id"].as_u64()
        && calls.len() < MOST_CALLS
    {
        calls.retain(|other, call| *other != id && !call.is_finished());
        if order["operation"].is_string() {
            let (api, page) = (api.clone(), page.clone());
            let answer = async move {
                let ending = match call(&api, id, &order, &page).await {
                    Ok(()) => json!({"id": id}),
                    Err(error) => json!({"id": id, "error": json::encode_typed(&error)}),
                };
                let _ = page.send(ending.to_string().into()).await;
            };
            calls.insert(id, AbortOnDropHandle::new(tokio::spawn(answer)));
        }
    }
}

async fn call(api: &Transport, id: u64, order: &Value, page: &mpsc::Sender<Message>) -> Result<()> {
    let name = order["operation"].as_str().unwrap_or_default();
    let operation = catalog::find(name).filter(|_| OPERATIONS.contains(&name));
    let operation = operation.ok_or_else(|| {
        Error::denied(format!("the dashboard cannot call {:?}", shorten(name, 64)))
    })?;
    let request = json::decode(&operation.method.input(), &order["request"])?;
    let mut responses = api
        .call_dynamic(operation, request, stream::empty().boxed())
        .await?;
    while let Some(response) = responses.try_next().await? {
        let _ = page
            .send(
                json!({"id": id, "response": json::encode(&response)})
                    .to_string()
                    .into(),
            )
            .await;
    }
    Ok(())
}
