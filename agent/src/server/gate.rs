//! What stands before every operation: an owner's rules, a takeover, a screen lease, and a person's consent.

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use bytes::{Bytes, BytesMut};
use deskbox_proto::{
    Error, Result,
    catalog::{self, Operation},
    transport::{HOLDER, MAX_MESSAGE_BYTES, OWN_CALL},
    v1::{Effect, ScreenRequest},
};
use futures::{StreamExt, stream};
use http_body_util::BodyExt;
use prost::Message;

use super::Server;
use crate::{attached, custody::consent};

/// A flag and a length come before each gRPC message.
pub const PREFIX_BYTES: usize = 5;

pub fn announced_length(body: &[u8]) -> Option<usize> {
    Some(u32::from_be_bytes(*body.get(1..)?.first_chunk()?) as usize)
}

pub fn holder_of(metadata: &tonic::metadata::MetadataMap) -> String {
    metadata
        .get(HOLDER.as_str())
        .map(|name| String::from_utf8_lossy(name.as_encoded_bytes()).into_owned())
        .unwrap_or_default()
}

pub async fn admit(State(server): State<Server>, request: Request, next: Next) -> Response {
    let is_guarded = !server.custodian.is_open_to_all()
        || !server.session.boot.approve.is_empty()
        || server.presence.is_some();
    let operation = is_guarded
        .then(|| catalog::at_path(request.uri().path()))
        .flatten();
    let is_free = operation.is_none_or(|operation| operation.is_exempt)
        || request.headers().contains_key(OWN_CALL);
    let Some(operation) = operation.filter(|_| !is_free || server.presence.is_some()) else {
        return next.run(request).await;
    };
    let (head, body) = request.into_parts();
    let holder = holder_of(&tonic::metadata::MetadataMap::from_headers(
        head.headers.clone(),
    ));
    let admitted = async {
        let (first, body) = peek(body).await?;
        match is_free {
            true => attached::permit(operation, &first)?,
            false => server.admit(operation, &first, &holder).await?,
        }
        let visit = match &server.presence {
            Some(presence) => presence.enter(operation, &server.screens).await?,
            None => None,
        };
        Ok::<_, Error>((body, visit))
    };
    match admitted.await {
        // A stream is a visit for as long as it lasts.
        Ok((body, visit)) => next
            .run(Request::from_parts(head, body))
            .await
            .map(|body| Body::new(body.map_frame(move |frame| (frame, &visit).0))),
        Err(error) => tonic::Status::from(error).into_http(),
    }
}

/// The first message of a call, and its whole body still to be read.
async fn peek(body: Body) -> Result<(Bytes, Body)> {
    let (mut chunks, mut read) = (body.into_data_stream(), BytesMut::new());
    loop {
        match announced_length(&read) {
            Some(length) if length > MAX_MESSAGE_BYTES => {
                return Err(Error::exhausted("the request is too large"));
            }
            Some(length) if read.len() >= PREFIX_BYTES + length => {
                let read = read.freeze();
                let first = read.slice(PREFIX_BYTES..PREFIX_BYTES + length);
                return Ok((
                    first,
                    Body::from_stream(stream::iter([Ok(read)]).chain(chunks)),
                ));
            }
            _ => read.extend_from_slice(
                &chunks
                    .next()
                    .await
                    .and_then(Result::ok)
                    .ok_or_else(|| Error::invalid("the request is cut off"))?,
            ),
        }
    }
}

impl Server {
    pub(super) async fn admit(
        &self,
        operation: &Operation,
        request: &[u8],
        holder: &str,
    ) -> Result<()> {
        let check = || match operation.effect_of(request) {
            Effect::Read => Ok(()),
            effect if consent::is_input(operation, effect) => self.custodian.check_may_use(
                ScreenRequest::decode(request).unwrap_or_default().screen,
                holder,
            ),
            _ => self.custodian.check_programs_may_act(),
        };
        attached::permit(operation, request).and_then(|()| check())?;
        let boot = self.session.boot;
        if !consent::is_needed(&boot.approve, operation, request) {
            return Ok(());
        }
        self.custodian
            .ask_for_consent(
                operation.name.trim_end_matches("_stream"),
                consent::describe(operation, request)?,
                boot.approval_timeout,
            )
            .await?;
        check()
    }
}
