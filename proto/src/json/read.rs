//! From JSON to a message, with the short forms that people write.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use prost::Message;
use prost_reflect::{
    DynamicMessage, EnumDescriptor, FieldDescriptor, Kind, MapKey, MessageDescriptor,
    ReflectMessage, Value,
};
use serde_json::Value as Json;

use super::{DURATION, MOUNT, POINT, RECT, SIZE, choices, map_value, short_name};
use crate::{
    Error, Result,
    catalog::{SECRET_FIELD, holds_json, is_required, may_be_secret},
    text, units,
    v1::{Mount, Point, Rect, Size},
};

pub fn decode(descriptor: &MessageDescriptor, json: &Json) -> Result<DynamicMessage> {
    let mut message = DynamicMessage::new(descriptor.clone());
    match (descriptor.full_name(), json) {
        (DURATION, _) => {
            let written = json
                .as_str()
                .map_or_else(|| json.to_string(), str::to_owned);
            fill(
                &mut message,
                &units::to_wire(units::parse_duration(&written)?),
            );
        }
        (POINT, Json::String(written)) => fill(&mut message, &written.parse::<Point>()?),
        (SIZE, Json::String(written)) => fill(&mut message, &written.parse::<Size>()?),
        (MOUNT, Json::String(written)) => fill(&mut message, &written.parse::<Mount>()?),
        (RECT, Json::String(written)) => fill(&mut message, &written.parse::<Rect>()?),
        (_, Json::Object(members)) => {
            message = decode_part(descriptor, json)?;
            // A box may come from the path or from a batch, so its absence is found later.
            let is_missing = |field: &FieldDescriptor| {
                field.name() != "box"
                    && [field.name(), field.json_name()]
                        .iter()
                        .all(|name| members.get(*name).is_none_or(Json::is_null))
                    && is_required(field)
                    && !(members
                        .get(SECRET_FIELD)
                        .and_then(Json::as_str)
                        .is_some_and(|name| !name.is_empty())
                        && may_be_secret(field))
            };
            if let Some(field) = descriptor.fields().find(is_missing) {
                return Err(Error::invalid(format!("`{}` is missing", field.name())));
            }
        }
        _ => match sole_required_field(descriptor) {
            Some(field) if field.is_list() && !json.is_array() => {
                set_member(&mut message, field.name(), &Json::Array(vec![json.clone()]))?
            }
            Some(field) => set_member(&mut message, field.name(), json)?,
            None => {
                let names: Vec<_> = descriptor
                    .fields()
                    .map(|field| field.name().to_owned())
                    .filter(|name| name != "box")
                    .collect();
                return Err(mismatch("an object", json)
                    .with_hint(format!("its fields are: {}", names.join(", "))));
            }
        },
    }
    Ok(message)
}

/// A request whose required fields may be elsewhere: in a query, or earlier in its stream.
pub(crate) fn decode_part(descriptor: &MessageDescriptor, json: &Json) -> Result<DynamicMessage> {
    let mut message = DynamicMessage::new(descriptor.clone());
    for (name, member) in json
        .as_object()
        .ok_or_else(|| mismatch("an object", json))?
    {
        set_member(&mut message, name, member)?;
    }
    Ok(message)
}

/// The field that a bare value stands for, as the target does in `{"click": "640,400"}`.
pub(crate) fn sole_required_field(descriptor: &MessageDescriptor) -> Option<FieldDescriptor> {
    let mut required = descriptor
        .fields()
        .filter(|field| is_required(field) && field.name() != "box");
    required.next().filter(|_| required.next().is_none())
}

fn fill(message: &mut DynamicMessage, typed: &impl Message) {
    message
        .transcode_from(typed)
        .expect("the descriptor's name was matched");
}

/// Sets a field from a query. It may be one of a nested message's, as `scale` is of `capture`.
pub(crate) fn set_parameter(message: &mut DynamicMessage, name: &str, value: &str) -> Result<()> {
    let descriptor = message.descriptor();
    let holds_it = |field: &FieldDescriptor| {
        !field.is_list()
            && !field.is_map()
            && field
                .kind()
                .as_message()
                .is_some_and(|nested| nested.get_field_by_name(name).is_some())
    };
    let holder = descriptor
        .fields()
        .find(holds_it)
        .filter(|_| descriptor.get_field_by_name(name).is_none());
    match holder {
        Some(field) => set_member(
            message
                .get_field_mut(&field)
                .as_message_mut()
                .expect("it is a message"),
            name,
            &value.into(),
        ),
        None => match descriptor
            .get_field_by_name(name)
            .filter(FieldDescriptor::is_list)
        {
            Some(list) => {
                let item =
                    decode_value(&list, &value.into()).map_err(|error| error.within(name))?;
                message
                    .get_field_mut(&list)
                    .as_list_mut()
                    .expect("it is a list")
                    .push(item);
                Ok(())
            }
            None if field_named(&descriptor, name).is_none() => {
                let own = |field: FieldDescriptor| match field.kind() {
                    Kind::Message(nested)
                        if !field.is_list() && ["capture", "observe"].contains(&field.name()) =>
                    {
                        nested.fields().collect()
                    }
                    _ => vec![field],
                };
                let names: Vec<_> = descriptor
                    .fields()
                    .flat_map(own)
                    .map(|field| field.name().to_owned())
                    .collect();
                Err(
                    Error::invalid(format!("unknown parameter {:?}", text::shorten(name, 64)))
                        .with_hint(text::suggest(name, &names)),
                )
            }
            None => set_member(message, name, &value.into()),
        },
    }
}

/// By its own name, by that in camel case, or by that without `_bytes`.
pub fn field_named(message: &MessageDescriptor, name: &str) -> Option<FieldDescriptor> {
    message
        .get_field_by_name(name)
        .or_else(|| message.get_field_by_json_name(name))
        .or_else(|| message.get_field_by_name(&format!("{name}_bytes")))
}

/// Sets one field from JSON. An unknown name is refused, so that a slip never passes as a default.
fn set_member(message: &mut DynamicMessage, name: &str, json: &Json) -> Result<()> {
    let descriptor = message.descriptor();
    let field = field_named(&descriptor, name).ok_or_else(|| {
        let names: Vec<_> = descriptor
            .fields()
            .map(|field| field.name().to_owned())
            .collect();
        Error::invalid(format!("unknown field {:?}", text::shorten(name, 64)))
            .with_hint(text::suggest(name, &names))
    })?;
    if json.is_null() {
        return Ok(());
    }
    let rival = field.containing_oneof().and_then(|group| {
        group
            .fields()
            .find(|other| *other != field && message.has_field(other))
    });
    if let Some(rival) = rival {
        return Err(Error::invalid(format!(
            "give `{}` or `{name}`, not both",
            rival.name()
        )));
    }
    let value = decode_field(&field, json).map_err(|error| error.within(name))?;
    message.set_field(&field, value);
    Ok(())
}

fn decode_field(field: &FieldDescriptor, json: &Json) -> Result<Value> {
    if field.is_map() {
        let members = json
            .as_object()
            .ok_or_else(|| mismatch("an object", json))?;
        let entries = members.iter().map(|(key, member)| {
            // `PORT: 3000` is meant as text. A fraction is not taken, because `1.10` would become `1.1`.
            let as_text =
                (member.is_i64() || member.is_boolean()).then(|| member.to_string().into());
            let value = decode_value(&map_value(field), as_text.as_ref().unwrap_or(member))
                .map_err(|error| error.within(key))?;
            Ok((MapKey::String(key.clone()), value))
        });
        entries.collect::<Result<_>>().map(Value::Map)
    } else if field.is_list() {
        let items = match json {
            Json::Array(items) => items.as_slice(),
            Json::String(_) if field.kind() == Kind::String => std::slice::from_ref(json),
            _ => return Err(mismatch("a list", json)),
        };
        let items = items.iter().zip(1..).map(|(item, position)| {
            decode_value(field, item).map_err(|error| error.within(format_args!("item {position}")))
        });
        items.collect::<Result<_>>().map(Value::List)
    } else {
        decode_value(field, json)
    }
}

fn decode_value(field: &FieldDescriptor, json: &Json) -> Result<Value> {
    let string = || json.as_str().ok_or_else(|| mismatch("a string", json));
    Ok(match field.kind() {
        Kind::Bool => Value::Bool(scalar(json, "true or false")?),
        Kind::Double => Value::F64(scalar(json, "a number")?),
        Kind::Float => Value::F32(scalar(json, "a number")?),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(scalar(json, "a whole number")?),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(scalar(json, "a whole number")?),
        Kind::Uint64 if json.is_string() && field.name().ends_with("_bytes") => {
            Value::U64(units::parse_bytes(string()?)?)
        }
        Kind::Uint32 | Kind::Fixed32 => Value::U32(scalar(json, "a whole number from 0")?),
        Kind::Uint64 | Kind::Fixed64 => Value::U64(scalar(json, "a whole number from 0")?),
        Kind::String if holds_json(field) => Value::String(json.to_string()),
        Kind::String => Value::String(string()?.to_owned()),
        Kind::Bytes => Value::Bytes(
            BASE64
                .decode(string()?)
                .map_err(|_| mismatch("base64", json))?
                .into(),
        ),
        Kind::Enum(names) => Value::EnumNumber(enum_number(&names, string()?)?),
        Kind::Message(descriptor) => Value::Message(decode(&descriptor, json)?),
    })
}

/// Reads a number or a flag, also from a string, which is all that a query can carry.
fn scalar<T: std::str::FromStr>(json: &Json, expected: &str) -> Result<T> {
    let written = json
        .as_str()
        .map_or_else(|| json.to_string(), str::to_owned);
    let whole = written.strip_suffix(".0").unwrap_or(&written);
    whole.parse().map_err(|_| mismatch(expected, json))
}

fn enum_number(names: &EnumDescriptor, written: &str) -> Result<i32> {
    let matches = |name: &str| name.eq_ignore_ascii_case(written);
    let found = names
        .values()
        .find(|value| matches(&short_name(value)) || matches(value.name()));
    found.map(|value| value.number()).ok_or_else(|| {
        Error::invalid(format!("unknown value {:?}", text::shorten(written, 64)))
            .with_hint(text::suggest(written, &choices(names)))
    })
}

fn mismatch(expected: &str, found: &Json) -> Error {
    Error::invalid(format!(
        "expected {expected}, got {}",
        text::shorten(&found.to_string(), 64)
    ))
}
