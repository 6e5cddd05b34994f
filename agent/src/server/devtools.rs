//! The handlers for the browser's own protocol.

use deskbox_browser::{Relay, within};
use deskbox_proto::{
    Error,
    v1::{
        CdpCallRequest, CdpCallResponse, CdpStreamRequest, CdpStreamResponse,
        dev_tools_server::DevTools,
    },
};
use futures::{StreamExt, stream};
use serde_json::{Map, Value};
use tonic::{Request, Response, Status, Streaming};

use super::{
    Replies, Reply, Server,
    gate::holder_of,
    plan::{DEFAULT_BROWSING, duration},
};

#[tonic::async_trait]
impl DevTools for Server {
    type CdpStreamStream = Replies<CdpStreamResponse>;

    async fn cdp_call(&self, request: Request<CdpCallRequest>) -> Reply<CdpCallResponse> {
        let request = request.into_inner();
        let patience = duration("timeout", request.timeout, DEFAULT_BROWSING)?;
        let params = match request.params.trim() {
            "" => Map::new(),
            written => serde_json::from_str(written).map_err(|error| {
                Error::invalid(format!("`params` is not a JSON object: {error}"))
            })?,
        };
        let browser = self.browser(request.screen).await?;
        let result = match request.browser {
            true => {
                within(
                    patience,
                    "the browser",
                    browser.call_without_deadline(&request.method, Value::Object(params)),
                )
                .await?
            }
            false => {
                self.desk(request.screen)
                    .await?
                    .tab(&request.tab)
                    .await?
                    .call(&request.method, Value::Object(params), patience)
                    .await?
            }
        };
        Ok(Response::new(CdpCallResponse {
            result: result.to_string(),
        }))
    }

    async fn cdp_stream(
        &self,
        request: Request<Streaming<CdpStreamRequest>>,
    ) -> Reply<Self::CdpStreamStream> {
        let (holder, mut commands) = (holder_of(request.metadata()), request.into_inner());
        let first = commands
            .message()
            .await?
            .ok_or_else(|| Error::invalid("the stream is empty"))?;
        let relay = self.browser(first.screen).await?.relay().await?;
        let (custodian, screen) = (self.custodian.clone(), first.screen);
        let send = move |relay: &Relay, command: &str| {
            relay.send(command, || custodian.check_may_use(screen, &holder))
        };
        if !first.message.is_empty() {
            send(&relay, &first.message)?;
        }
        let messages = stream::try_unfold(
            (relay, commands, send),
            async |(mut relay, mut commands, send)| {
                loop {
                    tokio::select! {
                        message = relay.next() => return Ok::<_, Status>(message.map(|message| (CdpStreamResponse { message }, (relay, commands, send)))),
                        command = commands.message() => match command? {
                            Some(command) => send(&relay, &command.message)?,
                            None => return Ok(None),
                        },
                    }
                }
            },
        );
        Ok(Response::new(
            stream::iter([Ok(CdpStreamResponse::default())])
                .chain(messages)
                .boxed(),
        ))
    }
}
