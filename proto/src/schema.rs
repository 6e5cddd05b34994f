//! JSON Schemas of messages.

use prost_reflect::{FieldDescriptor, MessageDescriptor};
use serde_json::{Map, Value as Json, json};

use crate::{
    catalog::{is_required, may_be_secret},
    shape::{self, Shape, Side},
};

/// The schema of a request for a model, without the fields that `is_omitted` picks by their dotted paths.
///
/// It has no `$ref`, union, type array or boolean schema, because each makes some MCP client drop every tool.
pub fn plain(message: &MessageDescriptor, is_omitted: &dyn Fn(&str) -> bool) -> Json {
    plain_object(message.fields().collect(), "", is_omitted)
}

fn plain_object(
    mut fields: Vec<FieldDescriptor>,
    prefix: &str,
    is_omitted: &dyn Fn(&str) -> bool,
) -> Json {
    let path = |field: &FieldDescriptor| format!("{prefix}{}", field.name());
    fields.retain(|field| !is_omitted(&path(field)));
    object(&fields, Side::Request, &mut |field| {
        of_shape(&Shape::of(field), Side::Request, &mut |shape| match shape {
            Shape::Integer { .. } | Shape::ByteCount => Some(json!({"type": "integer"})),
            Shape::Duration => Some(json!({"type": "string"})),
            Shape::Message(message) => Some(match shape::written_form(message) {
                Some(example) => json!({"type": "string", "examples": [example]}),
                None => plain_object(
                    shape::nested_fields(message, Side::Request),
                    &(path(field) + "."),
                    is_omitted,
                ),
            }),
            _ => None,
        })
    })
}

/// Exact schemas that refer to each other, as OpenAPI has them.
#[derive(Default)]
pub struct Components(pub Map<String, Json>);

impl Components {
    pub fn object(&mut self, fields: &[FieldDescriptor], side: Side) -> Json {
        let mut schema = object(fields, side, &mut |field| {
            self.shape(&Shape::of(field), side)
        });
        if side == Side::Request {
            schema["additionalProperties"] = false.into();
        }
        schema
    }

    pub fn shape(&mut self, shape: &Shape, side: Side) -> Json {
        of_shape(shape, side, &mut |shape| match shape {
            Shape::Message(message) => Some(self.message(message, side)),
            _ => None,
        })
    }

    pub fn message(&mut self, message: &MessageDescriptor, side: Side) -> Json {
        let name = shape::type_name(message, side);
        if !self.0.contains_key(&name) {
            let mut schema = self.object(&shape::nested_fields(message, side), side);
            let short_forms = shape::short_forms(message);
            if side == Side::Request && !short_forms.is_empty() {
                let others = short_forms.iter().map(|form| self.shape(form, side));
                let forms: Vec<_> = [schema].into_iter().chain(others).collect();
                schema = json!({"anyOf": forms});
            }
            if let Some(example) = shape::written_form(message).filter(|_| side == Side::Request) {
                schema["examples"] = json!([example]);
            }
            self.0.insert(name.clone(), schema);
        }
        json!({"$ref": format!("#/components/schemas/{name}")})
    }
}

fn object(
    fields: &[FieldDescriptor],
    side: Side,
    of_field: &mut dyn FnMut(&FieldDescriptor) -> Json,
) -> Json {
    let mut schema = json!({"type": "object", "properties": {}});
    for field in fields {
        let property = &mut schema["properties"][field.name()];
        *property = of_field(field);
        let description = shape::description(field);
        if !description.is_empty() {
            property["description"] = description.into();
        }
    }
    let is_always_there = |field: &&FieldDescriptor| match side {
        Side::Request => is_required(field) && !may_be_secret(field),
        Side::Response => shape::is_always_written(field),
    };
    let required: Vec<_> = fields
        .iter()
        .filter(is_always_there)
        .map(FieldDescriptor::name)
        .collect();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// `own` has the first word on each shape, and must have one on messages.
fn of_shape(shape: &Shape, side: Side, own: &mut dyn FnMut(&Shape) -> Option<Json>) -> Json {
    own(shape).unwrap_or_else(|| match shape {
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Integer { least, most } => json!({"type": "integer", "minimum": least, "maximum": most}),
        Shape::ByteCount if side == Side::Request => json!({"type": ["integer", "string"], "minimum": 0, "examples": ["2g"]}),
        Shape::ByteCount => json!({"type": "integer", "minimum": 0}),
        Shape::Number => json!({"type": "number"}),
        Shape::Text => json!({"type": "string"}),
        Shape::Bytes => json!({"type": "string", "contentEncoding": "base64"}),
        Shape::Duration => json!({"type": "string", "pattern": r"^([0-9]+(\.[0-9]+)? ?(ns|us|ms|s|m|h|d) ?)+$", "examples": ["10s"]}),
        Shape::Timestamp => json!({"type": "string", "format": "date-time"}),
        Shape::Json | Shape::Message(_) => json!({}),
        Shape::Choice(names) => json!({"type": "string", "enum": shape::values(names, side)}),
        Shape::List(item) => json!({"type": "array", "items": of_shape(item, side, own)}),
        Shape::Map(value) => json!({"type": "object", "additionalProperties": of_shape(value, side, own)}),
    })
}
