//! The HTTP/JSON adapter: every route of the catalog, turned into a gRPC call.

use axum::{
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};
use http::{Method, StatusCode, header};
use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_json::{Value as Json, json};

use crate::{
    Error, Result,
    catalog::{self, Operation, Route},
    json, openapi, text,
    transport::{MAX_MESSAGE_BYTES, REQUEST_ID, Transport},
    units,
};

pub(crate) const JSON: &str = "application/json";
pub(crate) const JSON_LINES: &str = "application/x-ndjson";

pub async fn handle(transport: &Transport, request: Request) -> Response {
    if request.method() == Method::GET && request.uri().path() == "/v1/openapi.json" {
        return json_response(&openapi::document());
    }
    call(transport, request).await.into_response()
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (
            self.http_status(),
            json_response(&json::encode_typed(&self)),
        )
            .into_response()
    }
}

pub fn json_response(json: &Json) -> Response {
    ([(header::CONTENT_TYPE, JSON)], format!("{json}\n")).into_response()
}

fn routes() -> impl Iterator<Item = (&'static Operation, &'static Route)> {
    let operations = catalog::operations().iter();
    operations.flat_map(|operation| operation.routes.iter().map(move |route| (operation, route)))
}

async fn call(transport: &Transport, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    let found = routes()
        .filter(|(_, route)| route.method == head.method)
        .find_map(|(operation, route)| Some((operation, route, route.capture(path)?)));
    let Some((operation, route, path_fields)) = found else {
        return Ok(no_route(&head.method, path));
    };

    let body = axum::body::to_bytes(body, MAX_MESSAGE_BYTES)
        .await
        .map_err(|error| {
            let limit = units::show_bytes(MAX_MESSAGE_BYTES as u64);
            Error::invalid(format!(
                "cannot read the body, whose limit is {limit}: {error}"
            ))
        })?;
    let mut requests = read_messages(operation, &body)?;
    for (name, value) in url::form_urlencoded::parse(head.uri.query().unwrap_or("").as_bytes()) {
        json::set_parameter(&mut requests[0], &name, &value)?;
    }
    for (name, value) in path_fields {
        if requests[0].get_field_by_name(name).is_some_and(|given| {
            given
                .as_str()
                .is_some_and(|given| !given.is_empty() && given != value)
        }) {
            return Err(Error::invalid(format!(
                "the path and the body give different values for `{name}`"
            )));
        }
        json::set_parameter(&mut requests[0], name, value)?;
    }

    let mut responses = transport
        .clone()
        .with_request_id(head.headers.get(REQUEST_ID))
        .call_dynamic(operation, requests)
        .await?;
    // An error before the first message still gets a true status line.
    let first = responses.next().await;
    let mut first = first.ok_or_else(|| Error::internal("the call ended without an answer"))??;
    if operation.method.is_server_streaming() {
        let lines = stream::iter([Ok(first)]).chain(responses).map(|response| {
            let line = match response {
                Ok(message) => json::encode(&message),
                Err(error) => json!({"error": json::encode_typed(&error)}),
            };
            Ok::<_, Error>(format!("{line}\n"))
        });
        Ok((
            [(header::CONTENT_TYPE, JSON_LINES)],
            Body::from_stream(lines),
        )
            .into_response())
    } else if route.raw_image {
        image_response(&mut first)
    } else {
        Ok(json_response(&json::encode(&first)))
    }
}

/// One message, or for a client stream one for each JSON value in the body.
fn read_messages(operation: &Operation, body: &[u8]) -> Result<Vec<DynamicMessage>> {
    let input: MessageDescriptor = operation.method.input();
    let values: Vec<Json> = match json::parse(body) {
        Ok(single) => vec![single],
        Err(error) if !operation.method.is_client_streaming() => return Err(error),
        Err(error) => {
            let values = serde_json::Deserializer::from_slice(body).into_iter();
            values.collect::<Result<_, _>>().map_err(|_| error)?
        }
    };
    values
        .iter()
        .map(|value| json::decode(&input, value))
        .collect()
}

fn image_response(message: &mut DynamicMessage) -> Result<Response> {
    // The type comes from a box, and must not make a browser run what it sends.
    let image = json::take_images(message)
        .pop()
        .filter(|image| matches!(image.mime_type.as_str(), "image/png" | "image/jpeg"))
        .ok_or_else(|| Error::internal("the box answered without an image"))?;
    let headers = [
        (header::CONTENT_TYPE, image.mime_type.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, image.data).into_response())
}

fn no_route(method: &Method, path: &str) -> Response {
    let allowed: Vec<_> = routes()
        .filter(|(_, route)| route.capture(path).is_some())
        .map(|(_, route)| route.method.as_str())
        .collect();
    let shown = text::shorten(path, 200);
    if !allowed.is_empty() {
        let allowed = allowed.join(", ");
        let error = Error::invalid(format!("{shown} does not take {method}"))
            .with_hint(format!("use {allowed}"));
        return (
            StatusCode::METHOD_NOT_ALLOWED,
            [(header::ALLOW, allowed)],
            error,
        )
            .into_response();
    }
    let names = catalog::operations()
        .iter()
        .map(|operation| operation.name.as_str());
    let hint = match text::closest(path.rsplit('/').next().unwrap_or(""), names) {
        Some(name) => format!("did you mean `{name}`? /v1/openapi.json lists the routes"),
        None => "/v1/openapi.json lists the routes".to_owned(),
    };
    Error::not_found(format!("no route for {shown}"))
        .with_hint(hint)
        .into_response()
}
