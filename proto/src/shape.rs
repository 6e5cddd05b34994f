//! What a field looks like in JSON, for those who write schemas, SDKs and references.

use prost_reflect::{EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};

use crate::{
    catalog::{comment, holds_json, is_required},
    json::{
        DURATION, MOUNT, POINT, RECT, SIZE, TIMESTAMP, choices, map_value, short_name,
        sole_required_field,
    },
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Request,
    Response,
}

pub enum Shape {
    Flag,
    Integer {
        least: i64,
        most: u64,
    },
    /// An integer, which a request may also write as `2g`.
    ByteCount,
    Number,
    Text,
    Bytes,
    Duration,
    Timestamp,
    Json,
    Choice(EnumDescriptor),
    Message(MessageDescriptor),
    List(Box<Shape>),
    Map(Box<Shape>),
}

impl Shape {
    pub fn of(field: &FieldDescriptor) -> Self {
        if field.is_map() {
            return Self::Map(Self::of(&map_value(field)).into());
        }
        let integer = |least, most| Self::Integer { least, most };
        let single = match field.kind() {
            Kind::Bool => Self::Flag,
            Kind::Double | Kind::Float => Self::Number,
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => {
                integer(i32::MIN.into(), i32::MAX.unsigned_abs().into())
            }
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => {
                integer(i64::MIN, i64::MAX.unsigned_abs())
            }
            Kind::Uint64 if field.name().ends_with("_bytes") => Self::ByteCount,
            Kind::Uint32 | Kind::Fixed32 => integer(0, u32::MAX.into()),
            Kind::Uint64 | Kind::Fixed64 => integer(0, u64::MAX),
            Kind::String if holds_json(field) => Self::Json,
            Kind::String => Self::Text,
            Kind::Bytes => Self::Bytes,
            Kind::Enum(names) => Self::Choice(names),
            Kind::Message(message) => match message.full_name() {
                DURATION => Self::Duration,
                TIMESTAMP => Self::Timestamp,
                _ => Self::Message(message),
            },
        };
        if field.is_list() {
            Self::List(single.into())
        } else {
            single
        }
    }
}

/// The values of an enum. A request leaves a field out instead of saying `unspecified`.
pub fn values(names: &EnumDescriptor, side: Side) -> Vec<String> {
    match side {
        Side::Request => choices(names),
        Side::Response => names.values().map(|value| short_name(&value)).collect(),
    }
}

/// An example, if a request may write the message as a string.
pub fn written_form(message: &MessageDescriptor) -> Option<&'static str> {
    match message.full_name() {
        POINT => Some("640,400"),
        SIZE => Some("1280x800"),
        RECT => Some("0,0,640x400"),
        MOUNT => Some("/host/folder:/box/folder:ro"),
        _ => None,
    }
}

/// What a request may give in place of the whole message, as in `{"click": "640,400"}`.
pub fn short_forms(message: &MessageDescriptor) -> Vec<Shape> {
    match sole_required_field(message) {
        _ if written_form(message).is_some() => vec![Shape::Text],
        Some(field) => match (Shape::of(&field), Shape::of(&field)) {
            (Shape::List(item), list) => vec![*item, list],
            (single, _) => vec![single],
        },
        None => Vec::new(),
    }
}

/// The fields that a message has within another one.
pub fn nested_fields(message: &MessageDescriptor, side: Side) -> Vec<FieldDescriptor> {
    // A step takes these from its batch.
    let is_step = message.get_field_by_name("observe").is_some();
    let is_inherited = |field: &FieldDescriptor| match field.name() {
        "box" => true,
        "screen" | "observe" => is_step,
        _ => false,
    };
    message
        .fields()
        .filter(|field| side == Side::Response || !is_inherited(field))
        .collect()
}

/// The name of a message's type. A request's differs, since there each field may be left out.
pub fn type_name(message: &MessageDescriptor, side: Side) -> String {
    match side {
        Side::Request => format!("{}Param", message.name().trim_end_matches("Request")),
        Side::Response => message.name().to_owned(),
    }
}

pub fn description(field: &FieldDescriptor) -> String {
    comment(&field.parent_file(), field.path())
}

pub fn is_always_written(field: &FieldDescriptor) -> bool {
    !field.supports_presence() || is_required(field)
}
