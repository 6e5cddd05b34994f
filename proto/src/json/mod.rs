//! The JSON form of messages.
//!
//! It differs from protobuf's own mapping where that reads badly: names are snake_case, zero values
//! are written, 64-bit integers are numbers, and `BUTTON_LEFT` is `left`.

mod read;
mod write;

use prost::Message;
use prost_reflect::{
    DynamicMessage, EnumDescriptor, EnumValueDescriptor, FieldDescriptor, MessageDescriptor,
    ReflectMessage, Value,
};
use serde_json::{Map, Value as Json};

use crate::{
    Error, Result,
    catalog::{POOL, snake_case},
    v1::Image,
};
pub use read::{decode, field_named};
pub(crate) use read::{decode_part, set_parameter, sole_required_field};
pub use write::{encode, encode_line};

pub(crate) const DURATION: &str = "google.protobuf.Duration";
pub(crate) const TIMESTAMP: &str = "google.protobuf.Timestamp";
pub(crate) const SIZE: &str = "deskbox.v1.Size";
pub(crate) const RECT: &str = "deskbox.v1.Rect";
pub(crate) const POINT: &str = "deskbox.v1.Point";
pub(crate) const MOUNT: &str = "deskbox.v1.Mount";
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

/// Like [`encode_briefly`], for a request, in which a zero stands for the default.
pub fn encode_given(request: &DynamicMessage) -> Json {
    fn without_zeros(written: Json) -> Json {
        match written {
            Json::Object(members) => members
                .into_iter()
                .filter(|(_, value)| *value != false && *value != 0.0 && *value != "unspecified")
                .map(|(key, value)| (key, without_zeros(value)))
                .collect(),
            Json::Array(items) => items.into_iter().map(without_zeros).collect(),
            other => other,
        }
    }
    without_zeros(encode_briefly(request))
}

pub(crate) fn map_value(field: &FieldDescriptor) -> FieldDescriptor {
    field
        .kind()
        .as_message()
        .expect("a map holds entries")
        .map_entry_value_field()
}

/// `left` for `BUTTON_LEFT`.
pub fn short_name(value: &EnumValueDescriptor) -> String {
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
pub fn choices(names: &EnumDescriptor) -> Vec<String> {
    names
        .values()
        .filter(|value| value.number() != 0)
        .map(|value| short_name(&value))
        .collect()
}

/// Moves the pixels of every image out of a message, for fronts that carry images apart.
pub fn take_images(message: &mut DynamicMessage) -> Vec<Image> {
    if message.descriptor().full_name() == IMAGE {
        let image = message.transcode_to().into_iter().collect();
        message.clear_field_by_name("data");
        return image;
    }
    children(message).flat_map(take_images).collect()
}

/// The messages that are directly within one.
pub fn children(message: &mut DynamicMessage) -> impl Iterator<Item = &mut DynamicMessage> {
    let values = message.fields_mut().flat_map(|(_, value)| match value {
        Value::List(items) => items.as_mut_slice(),
        single => std::slice::from_mut(single),
    });
    values.filter_map(Value::as_message_mut)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;
    use crate::{
        units,
        v1::{
            ActionResult, BoxInfo, BoxState, Button, ClickRequest, CreateBoxRequest, ExecRequest,
            Size,
        },
    };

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
    fn json_from_a_box_is_written_in_place_and_cannot_break_out() {
        for (value, expected) in [
            ("", json!(null)),
            (r#"{"a": [1]}"#, json!({"a": [1]})),
            ("[1,\n2]", json!([1, 2])),
            (r#"1, "page": 2"#, json!(r#"1, "page": 2"#)),
        ] {
            let result = to_dynamic(&ActionResult {
                value: value.to_owned(),
                ..ActionResult::default()
            });
            let line = String::from_utf8(encode_line(&result)).unwrap();
            assert_eq!(line.lines().count(), 1);
            assert_eq!(parse(line.as_bytes()).unwrap(), json!({"value": expected}));
            assert_eq!(encode(&result), json!({"value": expected}));
        }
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
