//! From a message to JSON.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use prost_reflect::{DynamicMessage, FieldDescriptor, ReflectMessage, Value};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value as Json, value::RawValue};

use super::{DURATION, TIMESTAMP, map_value, short_name};
use crate::catalog::holds_json;

const INFALLIBLE: &str = "every key is a string";

pub fn encode(message: &DynamicMessage) -> Json {
    serde_json::to_value(Whole(message, Target::Tree)).expect(INFALLIBLE)
}

/// The same as text, with a line break at its end and none before.
pub fn encode_line(message: &DynamicMessage) -> Vec<u8> {
    // This has room for an image in base64.
    let mut line = Vec::with_capacity(prost::Message::encoded_len(message) * 3 / 2 + 256);
    serde_json::to_writer(&mut line, &Whole(message, Target::Line)).expect(INFALLIBLE);
    line.push(b'\n');
    line
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Tree,
    Line,
}

struct Whole<'a>(&'a DynamicMessage, Target);

struct Member<'a>(&'a FieldDescriptor, &'a Value, Target);

impl Serialize for Whole<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let Self(message, target) = self;
        let descriptor = message.descriptor();
        match descriptor.full_name() {
            DURATION => {
                let wire: prost_types::Duration = message.transcode_to().unwrap_or_default();
                let duration = Duration::try_from(wire).unwrap_or_default();
                output.collect_str(&format_args!("{}s", duration.as_secs_f64()))
            }
            TIMESTAMP => output.collect_str(
                &message
                    .transcode_to::<prost_types::Timestamp>()
                    .unwrap_or_default(),
            ),
            _ => {
                let mut members = output.serialize_map(None)?;
                for field in descriptor
                    .fields()
                    .filter(|field| !field.supports_presence() || message.has_field(field))
                {
                    members.serialize_entry(
                        field.name(),
                        &Member(&field, &message.get_field(&field), *target),
                    )?;
                }
                members.end()
            }
        }
    }
}

impl Serialize for Member<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let Self(field, value, target) = *self;
        match value {
            Value::Bool(flag) => flag.serialize(output),
            Value::I32(number) => number.serialize(output),
            Value::I64(number) => number.serialize(output),
            Value::U32(number) => number.serialize(output),
            Value::U64(number) => number.serialize(output),
            Value::F32(number) => number.serialize(output),
            Value::F64(number) => number.serialize(output),
            Value::String(text) if holds_json(field) => in_place(text, target, output),
            Value::String(text) => text.serialize(output),
            Value::Bytes(bytes) => BASE64.encode(bytes).serialize(output),
            Value::EnumNumber(number) => match field
                .kind()
                .as_enum()
                .and_then(|names| names.get_value(*number))
            {
                Some(known) => short_name(&known).serialize(output),
                None => number.serialize(output),
            },
            Value::Message(message) => Whole(message, target).serialize(output),
            Value::List(items) => {
                output.collect_seq(items.iter().map(|item| Member(field, item, target)))
            }
            Value::Map(entries) => {
                let field = map_value(field);
                let mut entries: Vec<_> = entries
                    .iter()
                    .map(|(key, value)| {
                        (
                            key.as_str().unwrap_or_default(),
                            Member(&field, value, target),
                        )
                    })
                    .collect();
                entries.sort_by_key(|(key, _)| *key);
                output.collect_map(entries)
            }
        }
    }
}

/// The text may come from a box, so what is not JSON stays a string.
fn in_place<S: Serializer>(text: &str, target: Target, output: S) -> Result<S::Ok, S::Error> {
    // As it is, it keeps what a tree cannot hold, such as deep nesting and huge numbers.
    if target == Target::Line
        && !text.contains(['\n', '\r'])
        && let Ok(raw) = serde_json::from_str::<&RawValue>(text)
    {
        return raw.serialize(output);
    }
    match serde_json::from_str::<Json>(text) {
        Ok(json) => json.serialize(output),
        Err(_) if text.is_empty() => output.serialize_none(),
        Err(_) => text.serialize(output),
    }
}
