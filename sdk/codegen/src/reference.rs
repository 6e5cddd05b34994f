//! The reference page of the API.

use deskbox_proto::{
    catalog::{self, Operation, POOL, comment, is_required},
    json::{short_form, short_name},
    shape::{self, Shape, Side},
    v1::Effect,
};
use prost_reflect::{EnumDescriptor, MessageDescriptor, ServiceDescriptor};

use crate::{
    NOTICE, joined,
    methods::{self, Types},
};

const INTRODUCTION: &str = "Every operation, under its name in HTTP, MCP and the SDKs, with the fields of its JSON. \
    [HTTP](http.md#json) gives the written forms. A bold field is required in a request, or always there in a response.";

fn link(name: &str) -> String {
    format!("[{name}](#{}-type)", name.to_lowercase())
}

fn kind(shape: &Shape) -> String {
    match shape {
        Shape::Flag => "boolean",
        Shape::Integer { .. } | Shape::ByteCount => "integer",
        Shape::Number => "number",
        Shape::Text => "string",
        Shape::Bytes => "bytes",
        Shape::Duration => "duration",
        Shape::Timestamp => "time",
        Shape::Json => "any JSON",
        Shape::Choice(names) => return link(names.name()),
        Shape::Message(message) => return link(message.name()),
        Shape::List(item) => return format!("list of {}", kind(item)),
        Shape::Map(value) => return format!("map of {}", kind(value)),
    }
    .to_owned()
}

fn paragraph(text: String) -> String {
    if text.is_empty() { text } else { text + "\n\n" }
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|")
}

fn operation(operation: &Operation) -> String {
    let method = &operation.method;
    let streamed = |is_stream: bool, message: MessageDescriptor| {
        format!(
            "{}{}",
            if is_stream { "stream of " } else { "" },
            link(message.name())
        )
    };
    format!(
        "| `{}` | {} | {} → {} | {} | {} |\n",
        operation.name,
        cell(&operation.description()),
        streamed(method.is_client_streaming(), method.input()),
        streamed(method.is_server_streaming(), method.output()),
        joined(&operation.routes, "<br>", |route| format!(
            "`{} {}`{}",
            route.method,
            route.template,
            if route.body.is_some() { " (raw)" } else { "" }
        )),
        short_form::<Effect>(operation.effect.as_str_name()),
    )
}

fn service(service: ServiceDescriptor) -> String {
    let own = catalog::operations()
        .iter()
        .filter(|operation| *operation.method.parent_service() == service);
    let about = paragraph(comment(&service.parent_file(), service.path()));
    format!(
        "### {}\n\n{about}| Operation | What it does | Messages | Routes | Effect |\n|---|---|---|---|---|\n{}",
        service.name(),
        joined(own, "", operation)
    )
}

fn message(message: &MessageDescriptor) -> String {
    let rows = joined(message.fields(), "", |field| {
        let emphasis = if is_required(&field) { "**" } else { "" };
        format!(
            "| {emphasis}`{}`{emphasis} | {} | {} |\n",
            field.name(),
            kind(&Shape::of(&field)),
            cell(&shape::description(&field))
        )
    });
    let table = if rows.is_empty() {
        "It has no fields.\n".to_owned()
    } else {
        format!("| Field | Type | Meaning |\n|---|---|---|\n{rows}")
    };
    format!(
        "### {} type\n\n{}{table}",
        message.name(),
        paragraph(methods::description(message))
    )
}

fn choice(names: &EnumDescriptor) -> String {
    let rows = joined(names.values().skip(1), "", |value| {
        format!(
            "| `{}` | {} |\n",
            short_name(&value),
            cell(&comment(&value.parent_file(), value.path()))
        )
    });
    format!(
        "### {} type\n\n{}| Value | Meaning |\n|---|---|\n{rows}",
        names.name(),
        paragraph(comment(&names.parent_file(), names.path()))
    )
}

pub fn page() -> String {
    let [requests, responses] =
        [Side::Request, Side::Response].map(|side| Types::of(side, catalog::operations()));
    let inputs = catalog::operations()
        .iter()
        .map(|operation| operation.method.input());
    let messages = inputs
        .chain(requests.messages)
        .chain(responses.messages)
        .map(|one| message(&one));
    let mut types: Vec<_> = messages
        .chain(requests.enums.iter().chain(&responses.enums).map(choice))
        .collect();
    types.sort();
    types.dedup();
    format!(
        "# API reference\n\n<!-- {NOTICE} -->\n\n{INTRODUCTION}\n\n## Operations\n\n{}\n## Types\n\n{}",
        joined(POOL.services(), "\n", service),
        types.join("\n")
    )
}
