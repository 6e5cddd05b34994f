//! JSON Schemas of messages.
//!
//! They are written inline, without `$ref`, unions, type arrays or boolean schemas, because each of
//! those makes some MCP client drop every tool.

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value as Json, json};

use crate::{
    catalog::{comment, is_required},
    json::{DURATION, POINT, RECT, SIZE, TIMESTAMP, choices, map_value, short_name},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Request,
    Response,
}

/// The schema of a message, without the fields whose dotted paths are in `omitted`.
pub fn of_message(message: &MessageDescriptor, side: Side, omitted: &[&str]) -> Json {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for field in message
        .fields()
        .filter(|field| !omitted.contains(&field.name()))
    {
        let prefix = format!("{}.", field.name());
        let mut within: Vec<_> = omitted
            .iter()
            .filter_map(|path| path.strip_prefix(&prefix))
            .collect();
        // A request that is nested in another takes these from the outer one.
        if field.containing_oneof().is_some() {
            within.extend(["screen", "observe"]);
        }
        within.push("box");
        properties.insert(field.name().to_owned(), of_field(&field, side, &within));
        if side == Side::Request && is_required(&field) {
            required.push(field.name().to_owned());
        }
    }
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn of_field(field: &FieldDescriptor, side: Side, omitted: &[&str]) -> Json {
    let mut schema = if field.is_map() {
        let values = of_kind(map_value(field).kind(), side, omitted);
        json!({"type": "object", "additionalProperties": values})
    } else if field.is_list() {
        json!({"type": "array", "items": of_kind(field.kind(), side, omitted)})
    } else {
        of_kind(field.kind(), side, omitted)
    };
    let description = comment(&field.parent_file(), field.path());
    if !description.is_empty() {
        schema["description"] = description.into();
    }
    schema
}

fn of_kind(kind: Kind, side: Side, omitted: &[&str]) -> Json {
    match kind {
        Kind::Bool => json!({"type": "boolean"}),
        Kind::Double | Kind::Float => json!({"type": "number"}),
        Kind::String => json!({"type": "string"}),
        Kind::Bytes => json!({"type": "string", "contentEncoding": "base64"}),
        Kind::Enum(names) if side == Side::Request => {
            json!({"type": "string", "enum": choices(&names)})
        }
        Kind::Enum(names) => {
            let all: Vec<_> = names.values().map(|value| short_name(&value)).collect();
            json!({"type": "string", "enum": all})
        }
        Kind::Message(message) => match (message.full_name(), side) {
            (DURATION, _) => json!({"type": "string", "examples": ["10s"]}),
            (TIMESTAMP, _) => json!({"type": "string", "format": "date-time"}),
            (POINT, Side::Request) => json!({"type": "string", "examples": ["640,400"]}),
            (SIZE, Side::Request) => json!({"type": "string", "examples": ["1280x800"]}),
            (RECT, Side::Request) => json!({"type": "string", "examples": ["0,0,640x400"]}),
            _ => of_message(&message, side, omitted),
        },
        _ => json!({"type": "integer"}),
    }
}
