//! The JSON form of messages.
//!
//! It differs from protobuf's own mapping where that reads badly: names are snake_case, zero values
//! are written, 64-bit integers are numbers, and `BUTTON_LEFT` is `left`.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use prost::Message;
use prost_reflect::{
    DynamicMessage, EnumDescriptor, EnumValueDescriptor, FieldDescriptor, Kind, MapKey,
    MessageDescriptor, ReflectMessage, Value,
};
use serde_json::{Map, Value as Json};

use crate::{
    Error, Result,
    catalog::{POOL, is_required, snake_case},
    text, units,
    v1::{Image, Mount, Point, Rect, Size},
};

pub(crate) const DURATION: &str = "google.protobuf.Duration";
pub(crate) const TIMESTAMP: &str = "google.protobuf.Timestamp";
pub(crate) const SIZE: &str = "deskbox.v1.Size";
pub(crate) const RECT: &str = "deskbox.v1.Rect";
pub(crate) const POINT: &str = "deskbox.v1.Point";
const MOUNT: &str = "deskbox.v1.Mount";
const IMAGE: &str = "deskbox.v1.Image";

/// Parses a request body or a file. An empty one means an empty object.
pub fn parse(bytes: &[u8]) -> Result<Json> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.trim_ascii().is_empty() {
        return Ok(Map::new().into());
    }
    serde_json::from_slice(bytes)
        .map_err(|error| Error::invalid(format!("not valid JSON: {error}")))
}

/// The JSON of a generated message.
pub fn encode_typed<M: Message>(message: &M) -> Json {
    encode(&to_dynamic(message))
}

pub fn to_dynamic<M: Message>(message: &M) -> DynamicMessage {
    let mut dynamic = DynamicMessage::new(descriptor_of::<M>());
    dynamic
        .transcode_from(message)
        .expect("it is the message's own descriptor");
    dynamic
}

pub fn decode_typed<M: Message + Default>(json: &Json) -> Result<M> {
    let dynamic = decode(&descriptor_of::<M>(), json)?;
    Ok(dynamic
        .transcode_to()
        .expect("it is the message's own descriptor"))
}

pub fn descriptor_of<M>() -> MessageDescriptor {
    let name = bare_type_name::<M>();
    POOL.get_message_by_name(&format!("deskbox.v1.{name}"))
        .expect("it is a deskbox.v1 message")
}

pub fn encode(message: &DynamicMessage) -> Json {
    let descriptor = message.descriptor();
    match descriptor.full_name() {
        DURATION => {
            let wire: prost_types::Duration = message.transcode_to().unwrap_or_default();
            let duration = Duration::try_from(wire).unwrap_or_default();
            format!("{}s", duration.as_secs_f64()).into()
        }
        TIMESTAMP => {
            let wire: prost_types::Timestamp = message.transcode_to().unwrap_or_default();
            wire.to_string().into()
        }
        _ => descriptor
            .fields()
            .filter(|field| !field.supports_presence() || message.has_field(field))
            .map(|field| {
                (
                    field.name().to_owned(),
                    encode_value(&field, &message.get_field(&field)),
                )
            })
            .collect(),
    }
}

/// Like [`encode`], without the empty strings, lists and objects that only cost a model tokens.
pub fn encode_briefly(message: &DynamicMessage) -> Json {
    fn prune(json: &mut Json) -> bool {
        match json {
            Json::String(text) => !text.is_empty(),
            Json::Array(items) => {
                for item in items.iter_mut() {
                    prune(item);
                }
                !items.is_empty()
            }
            Json::Object(members) => {
                members.retain(|_, member| prune(member));
                !members.is_empty()
            }
            _ => true,
        }
    }
    let mut json = encode(message);
    prune(&mut json);
    json
}

fn encode_value(field: &FieldDescriptor, value: &Value) -> Json {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::I32(number) => (*number).into(),
        Value::I64(number) => (*number).into(),
        Value::U32(number) => (*number).into(),
        Value::U64(number) => (*number).into(),
        Value::F32(number) => (*number).into(),
        Value::F64(number) => (*number).into(),
        Value::String(text) => text.as_str().into(),
        Value::Bytes(bytes) => BASE64.encode(bytes).into(),
        Value::EnumNumber(number) => {
            let known = field
                .kind()
                .as_enum()
                .and_then(|names| names.get_value(*number));
            known.map_or((*number).into(), |value| short_name(&value).into())
        }
        Value::Message(message) => encode(message),
        Value::List(items) => items.iter().map(|item| encode_value(field, item)).collect(),
        Value::Map(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_by_key(|(key, _)| key.as_str());
            let encode = |(key, value): (&MapKey, _)| {
                (
                    key.as_str().unwrap_or_default().to_owned(),
                    encode_value(&map_value(field), value),
                )
            };
            entries.into_iter().map(encode).collect()
        }
    }
}

pub(crate) fn map_value(field: &FieldDescriptor) -> FieldDescriptor {
    field
        .kind()
        .as_message()
        .expect("a map holds entries")
        .map_entry_value_field()
}

/// `left` for `BUTTON_LEFT`.
pub(crate) fn short_name(value: &EnumValueDescriptor) -> String {
    without_prefix(value.parent_enum().name(), value.name())
}

/// The same for a generated enum, from its `as_str_name`.
pub fn short_form<E>(name: &str) -> String {
    without_prefix(bare_type_name::<E>(), name)
}

fn without_prefix(enum_name: &str, value_name: &str) -> String {
    let name = value_name.to_lowercase();
    name.strip_prefix(&(snake_case(enum_name) + "_"))
        .unwrap_or(&name)
        .to_owned()
}

fn bare_type_name<T>() -> &'static str {
    std::any::type_name::<T>()
        .rsplit("::")
        .next()
        .unwrap_or_default()
}

/// The names that a request may give, which leaves out `unspecified`.
pub(crate) fn choices(names: &EnumDescriptor) -> Vec<String> {
    names
        .values()
        .filter(|value| value.number() != 0)
        .map(|value| short_name(&value))
        .collect()
}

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
            for (name, member) in members {
                set_member(&mut message, name, member)?;
            }
            // A box may come from the path or from a batch, so its absence is found later.
            let is_missing = |field: &FieldDescriptor| {
                field.name() != "box"
                    && [field.name(), field.json_name()]
                        .iter()
                        .all(|name| members.get(*name).is_none_or(Json::is_null))
                    && is_required(field)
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

/// The field that a bare value stands for, as the target does in `{"click": "640,400"}`.
fn sole_required_field(descriptor: &MessageDescriptor) -> Option<FieldDescriptor> {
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
        let items = json.as_array().ok_or_else(|| mismatch("a list", json))?;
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

/// Moves the pixels of every image out of a message, for fronts that carry images apart.
pub fn take_images(message: &mut DynamicMessage) -> Vec<Image> {
    if message.descriptor().full_name() == IMAGE {
        let image = message.transcode_to().into_iter().collect();
        message.clear_field_by_name("data");
        return image;
    }
    let mut images = Vec::new();
    for (_, value) in message.fields_mut() {
        let children = match value {
            Value::List(items) => items.as_mut_slice(),
            single => std::slice::from_mut(single),
        };
        images.extend(
            children
                .iter_mut()
                .filter_map(Value::as_message_mut)
                .flat_map(take_images),
        );
    }
    images
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::v1::{BoxInfo, BoxState, Button, ClickRequest, CreateBoxRequest, ExecRequest};

    #[test]
    fn output_has_zero_values_and_short_enums() {
        let info = BoxInfo {
            state: BoxState::Ready.into(),
            ..BoxInfo::default()
        };
        let json = encode_typed(&info);
        assert_eq!(json["state"], "ready");
        assert_eq!(json["name"], "");
        assert_eq!(json["labels"], json!({}));
    }

    #[test]
    fn input_accepts_the_forms_that_people_write() {
        for button in ["right", "Right", "BUTTON_RIGHT"] {
            let click: ClickRequest =
                decode_typed(&json!({"target": "1,2", "button": button, "count": 2.0})).unwrap();
            assert_eq!((click.button(), click.count), (Button::Right, 2));
        }
        let body = b"\xef\xbb\xbf{\"spec\": {\"size\": \"800x600\"},\r\n\"placement\": {\"memoryBytes\": \"2g\"}}";
        let create: CreateBoxRequest = decode_typed(&parse(body).unwrap()).unwrap();
        assert_eq!(
            create.spec.unwrap().size,
            Some(Size {
                width: 800,
                height: 600
            })
        );
        assert_eq!(create.placement.unwrap().memory_bytes, 2 << 30);
    }

    #[test]
    fn mistakes_are_named() {
        let refuse = |json| decode_typed::<CreateBoxRequest>(&json).unwrap_err();
        let slip = refuse(json!({"spec": {"minimul": true}}));
        assert_eq!(slip.message, "spec: unknown field \"minimul\"");
        assert_eq!(slip.hint, "did you mean `minimal`?");
        assert_eq!(
            refuse(json!({"name": 3})).message,
            "name: expected a string, got 3"
        );
        assert!(
            refuse(json!({"spec": {"network": "wifi"}}))
                .hint
                .contains("internet, none")
        );
    }

    #[test]
    fn random_requests_round_trip() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let mut word = || {
                (0..random.usize(..6))
                    .map(|_| random.char(..))
                    .collect::<String>()
            };
            let mut request = ExecRequest {
                argv: vec![word(), word()],
                env: [(word(), word())].into(),
                cwd: word(),
                ..ExecRequest::default()
            };
            request.root = random.bool();
            request.timeout = Some(units::to_wire(Duration::from_millis(random.u64(..1 << 24))));
            assert_eq!(decode_typed(&encode_typed(&request)), Ok(request));
        }
    }
}
