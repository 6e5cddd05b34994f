//! What the WebSockets behind tickets share.

use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use deskbox_proto::text::shorten;
use futures::{Sink, SinkExt, Stream, StreamExt, stream};
use tokio::{
    sync::mpsc,
    time::{Instant, interval_at, timeout},
};

const PING_INTERVAL: Duration = Duration::from_secs(15);
/// A page that has answered no ping for this long has gone.
const SILENCE: Duration = Duration::from_secs(40);
const FAREWELL_PATIENCE: Duration = Duration::from_secs(1);
/// A close frame has room for 123 bytes.
const REASON_BYTES: usize = 120;

/// A close code, and the reason to go with it.
pub type Farewell = (u16, String);

pub async fn close(outgoing: &mut (impl Sink<Message> + Unpin), (code, reason): Farewell) {
    let reason = shorten(
        &reason,
        reason[..reason.floor_char_boundary(REASON_BYTES)]
            .chars()
            .count(),
    );
    let _ = timeout(
        FAREWELL_PATIENCE,
        outgoing.send(Message::Close(Some(CloseFrame {
            code,
            reason: reason.into(),
        }))),
    )
    .await;
}

/// Runs a conversation with a page, which gets the page's texts and a way to answer, until either side ends.
pub async fn converse<Talk: Future<Output = Option<Farewell>>>(
    socket: WebSocket,
    talk: impl FnOnce(stream::BoxStream<'static, String>, mpsc::Sender<Message>) -> Talk,
) {
    let ((mut outgoing, incoming), (sender, mut answers)) = (socket.split(), mpsc::channel(1));
    let write = async {
        let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
        loop {
            let message = tokio::select! {
                Some(message) = answers.recv() => message,
                _ = pings.tick() => Message::Ping(Default::default()),
            };
            outgoing.send(message).await.ok()?;
        }
    };
    let farewell = tokio::select! {
        farewell = talk(texts(incoming).boxed(), sender) => farewell,
        farewell = write => farewell,
    };
    if let Some(farewell) = farewell {
        close(&mut outgoing, farewell).await;
    }
}

fn texts<E>(
    incoming: impl Stream<Item = Result<Message, E>> + Unpin,
) -> impl Stream<Item = String> {
    stream::unfold(incoming, async |mut incoming| {
        loop {
            if let Message::Text(text) = timeout(SILENCE, incoming.next()).await.ok()??.ok()? {
                return Some((text.to_string(), incoming));
            }
        }
    })
}
