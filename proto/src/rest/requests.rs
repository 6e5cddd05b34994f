//! From an HTTP request to messages.

use std::{
    future::ready,
    io,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::body::{Body, BodyDataStream};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http::{HeaderMap, Method, header};
use percent_encoding::percent_decode_str;
use prost_reflect::{DynamicMessage, FieldDescriptor, MessageDescriptor, ReflectMessage, Value};
use serde_json::Value as Json;
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    io::StreamReader,
};
use url::form_urlencoded;

use super::JSON_LINES;
use crate::{
    Error, Result,
    catalog::{END_FIELD, Operation, Route, is_required},
    json, root_cause,
    transport::{MAX_MESSAGE_BYTES, Messages},
    units,
};

const LINGER: Duration = Duration::from_secs(10);

fn unreadable(error: &(dyn std::error::Error + 'static)) -> Error {
    let limit = units::show_bytes(MAX_MESSAGE_BYTES as u64);
    Error::invalid(format!(
        "cannot read the body, where a message may have {limit}: {}",
        root_cause(error)
    ))
}

/// A body that is read on when its call has been refused. A client that is still sending would otherwise lose the answer.
struct Lingering(Option<BodyDataStream>);

impl Stream for Lingering {
    type Item = <BodyDataStream as Stream>::Item;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0
            .as_mut()
            .map_or(Poll::Ready(None), |body| body.poll_next_unpin(context))
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let (Some(body), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async {
                tokio::time::timeout(LINGER, body.try_for_each(|_| ready(Ok(())))).await
            });
        }
    }
}

fn with_field(input: &MessageDescriptor, name: &str, value: Value) -> DynamicMessage {
    let mut message = DynamicMessage::new(input.clone());
    message.set_field_by_name(name, value);
    message
}

/// The first message, and for a client stream the others as they arrive.
pub async fn read(
    operation: &Operation,
    route: &Route,
    headers: &HeaderMap,
    body: Body,
) -> Result<(DynamicMessage, Messages)> {
    let (input, is_stream) = (
        operation.method.input(),
        operation.method.is_client_streaming(),
    );
    let has_lines = headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(JSON_LINES.as_bytes()));
    let (first, rest) = match route.raw_request() {
        Some(raw) if is_stream => {
            let (input, field) = (input.clone(), raw.field.clone());
            let chunks =
                Lingering(Some(body.into_data_stream())).map_err(|error| unreadable(&error));
            (
                DynamicMessage::new(input.clone()),
                chunks
                    .map_ok(move |chunk| with_field(&input, &field, Value::Bytes(chunk)))
                    .boxed(),
            )
        }
        None if is_stream && has_lines => {
            let mut lines = lines(body);
            let first = json::decode(
                &input,
                &lines
                    .try_next()
                    .await?
                    .unwrap_or_else(|| serde_json::json!({})),
            )?;
            let input = input.clone();
            (
                first,
                lines
                    .and_then(move |line| ready(json::decode_part(&input, &line)))
                    .boxed(),
            )
        }
        raw => {
            let whole = axum::body::to_bytes(body, MAX_MESSAGE_BYTES)
                .await
                .map_err(|error| unreadable(&error))?;
            let message = match raw {
                Some(raw) => with_field(&input, &raw.field, Value::Bytes(whole)),
                None if route.method == Method::POST => {
                    json::decode(&input, &json::parse(&whole)?)?
                }
                None => json::decode_part(&input, &json::parse(&whole)?)?,
            };
            (message, stream::empty().boxed())
        }
    };
    // HTTP itself says whether a body is whole.
    let end = input
        .get_field_by_name(END_FIELD)
        .map(|_| Ok(with_field(&input, END_FIELD, Value::Bool(true))));
    Ok((first, rest.chain(stream::iter(end)).boxed()))
}

fn lines(body: Body) -> stream::BoxStream<'static, Result<Json>> {
    let bytes = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
    FramedRead::new(bytes, LinesCodec::new_with_max_length(MAX_MESSAGE_BYTES))
        .try_filter(|line| ready(!line.trim().is_empty()))
        .map(|line| json::parse(line.map_err(|error| unreadable(&error))?.as_bytes()))
        .boxed()
}

/// Sets the fields that the query and the path give.
pub fn add_address(
    request: &mut DynamicMessage,
    route: &Route,
    query: Option<&str>,
    path_fields: &[(&str, &str)],
) -> Result<()> {
    for (name, value) in form_urlencoded::parse(route.defaults.as_bytes())
        .chain(form_urlencoded::parse(query.unwrap_or("").as_bytes()))
    {
        json::set_parameter(request, &name, &value)?;
    }
    for (name, value) in path_fields {
        let value = percent_decode_str(value).decode_utf8_lossy();
        let given = request.get_field_by_name(name);
        if given
            .as_deref()
            .and_then(Value::as_str)
            .is_some_and(|given| !given.is_empty() && given != value)
        {
            return Err(Error::invalid(format!(
                "the path and the body give different values for `{name}`"
            )));
        }
        json::set_parameter(request, name, &value)?;
    }
    let is_missing = |field: &FieldDescriptor| {
        route.method != Method::POST && is_required(field) && !request.has_field(field)
    };
    match request.descriptor().fields().find(is_missing) {
        Some(field) => Err(Error::invalid(format!("`{}` is missing", field.name()))),
        None => Ok(()),
    }
}
