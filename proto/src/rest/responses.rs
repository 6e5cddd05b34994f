//! From messages to an HTTP response.

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::header;
use prost_reflect::DynamicMessage;
use serde_json::json;

use super::{JSON, JSON_LINES};
use crate::{
    Error, Result,
    catalog::{Operation, RawBody, Route},
    guard::random_hex,
    json,
    transport::Messages,
};

const ANY_IMAGE: &str = "image/*";
const IMAGE_SERIES: &str = "multipart/x-mixed-replace";

pub async fn write(
    operation: &Operation,
    route: &'static Route,
    mut responses: Messages,
) -> Result<Response> {
    let is_stream = operation.method.is_server_streaming();
    // An error before the first message still gets a true status line.
    let first = responses.try_next().await?;
    if first.is_none() && !is_stream {
        return Err(Error::internal("the call ended without an answer"));
    }
    let all = |first: Option<_>| stream::iter(first.map(Ok)).chain(responses).boxed();
    let (media_type, body) = match (route.raw_response(), first) {
        (None, Some(only)) if !is_stream => (JSON.to_owned(), json::encode_line(&only).into()),
        (None, first) => (
            JSON_LINES.to_owned(),
            Body::from_stream(all(first).map(line)),
        ),
        (Some(raw), first) if raw.media_type == IMAGE_SERIES => image_series(all(first))?,
        (Some(raw), Some(only)) if raw.media_type == ANY_IMAGE => {
            image(only).map(|(media_type, data)| (media_type, data.into()))?
        }
        (Some(raw), Some(only)) if !is_stream => {
            (raw.media_type.clone(), bytes_of(raw, &only).into())
        }
        // An error breaks the body off, which no client takes for its end.
        (Some(raw), first) => (
            raw.media_type.clone(),
            Body::from_stream(all(first).map_ok(|message| bytes_of(raw, &message))),
        ),
    };
    let headers = [
        (header::CONTENT_TYPE, media_type.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, body).into_response())
}

fn line(response: Result<DynamicMessage>) -> Result<Vec<u8>> {
    Ok(match response {
        Ok(message) => json::encode_line(&message),
        Err(error) => format!("{}\n", json!({"error": json::encode_typed(&error)})).into(),
    })
}

fn bytes_of(raw: &RawBody, message: &DynamicMessage) -> Bytes {
    let value = message.get_field_by_name(&raw.field);
    value
        .and_then(|value| value.as_bytes().cloned())
        .unwrap_or_default()
}

fn image(mut message: DynamicMessage) -> Result<(String, Bytes)> {
    // The type comes from a box, and must not make a browser run what it sends.
    json::take_images(&mut message)
        .into_iter()
        .find(|image| matches!(image.mime_type.as_str(), "image/png" | "image/jpeg"))
        .map(|image| (image.mime_type, image.data))
        .ok_or_else(|| Error::internal("the box answered without an image"))
}

fn image_series(messages: Messages) -> Result<(String, Body)> {
    // A box must not know it, or it could send a part of any type.
    let boundary = random_hex::<16>()?;
    let (media_type, opening) = (
        format!("{IMAGE_SERIES}; boundary={boundary}"),
        format!("--{boundary}\r\n"),
    );
    // A viewer shows a frame only once it has the boundary after it, and a still screen sends no next frame.
    let parts = messages.map(move |message| {
        let (media_type, data) = image(message?)?;
        let head = format!(
            "Content-Type: {media_type}\r\nContent-Length: {}\r\n\r\n",
            data.len()
        );
        Ok::<_, Error>(
            [
                head.as_bytes(),
                &data,
                format!("\r\n--{boundary}\r\n").as_bytes(),
            ]
            .concat(),
        )
    });
    Ok((
        media_type,
        Body::from_stream(stream::iter([Ok(opening.into())]).chain(parts)),
    ))
}
