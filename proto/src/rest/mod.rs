//! The HTTP/JSON adapter: every route of the catalog, turned into a gRPC call.

mod requests;
mod responses;

use std::sync::LazyLock;

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode, header};
use serde_json::Value as Json;

use crate::{Error, Result, catalog, json, openapi, text, transport::Transport};

pub(crate) const JSON: &str = "application/json";
pub(crate) const JSON_LINES: &str = "application/x-ndjson";

pub async fn handle(transport: &Transport, request: Request) -> Response {
    static OPENAPI: LazyLock<String> = LazyLock::new(|| format!("{}\n", openapi::document()));
    if request.method() == Method::GET && request.uri().path() == "/v1/openapi.json" {
        return ([(header::CONTENT_TYPE, JSON)], OPENAPI.as_str()).into_response();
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

async fn call(transport: &Transport, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    let found = catalog::routes()
        .filter(|(_, route)| route.method == head.method)
        .find_map(|(operation, route)| Some((operation, route, route.capture(path)?)));
    let Some((operation, route, path_fields)) = found else {
        return Ok(no_route(&head.method, path));
    };
    let (mut first, rest) = requests::read(operation, route, &head.headers, body).await?;
    requests::add_address(&mut first, route, head.uri.query(), &path_fields)?;
    let transport = transport.clone().on_behalf_of(&head.headers);
    responses::write(
        operation,
        route,
        transport.call_dynamic(operation, first, rest).await?,
    )
    .await
}

fn no_route(method: &Method, path: &str) -> Response {
    let allowed: Vec<_> = catalog::routes()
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
