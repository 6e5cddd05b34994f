//! The generated modules of the TypeScript SDK.

use deskbox_proto::{
    catalog::{is_required, may_be_secret},
    shape::{self, Shape, Side},
};
use heck::{ToLowerCamelCase, ToUpperCamelCase};
use prost_reflect::{FieldDescriptor, MessageDescriptor};

use crate::{
    NOTICE, joined,
    methods::{self, Method, Types, type_name},
};

fn comment(text: &str, indent: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        format!("{indent}/** {} */\n", text.replace("*/", "*\\/"))
    }
}

/// `module` goes before the names of generated types.
fn annotation(shape: &Shape, side: Side, module: &str) -> String {
    match shape {
        Shape::Flag => "boolean".to_owned(),
        Shape::ByteCount if side == Side::Request => "number | string".to_owned(),
        Shape::Integer { .. } | Shape::ByteCount | Shape::Number => "number".to_owned(),
        Shape::Text | Shape::Timestamp => "string".to_owned(),
        Shape::Duration => format!("{module}Duration"),
        Shape::Bytes => "Uint8Array".to_owned(),
        Shape::Json => "unknown".to_owned(),
        Shape::Choice(names) => joined(shape::values(names, side), " | ", |value| {
            format!("{value:?}")
        }),
        Shape::List(item) if side == Side::Request && matches!(**item, Shape::Text) => {
            "string | readonly string[]".to_owned()
        }
        Shape::List(item) => format!(
            "{}<{}>",
            if side == Side::Request {
                "ReadonlyArray"
            } else {
                "Array"
            },
            annotation(item, side, module)
        ),
        Shape::Map(value) => format!("Record<string, {}>", annotation(value, side, module)),
        Shape::Message(message) => {
            let short_forms = shape::short_forms(message)
                .pop()
                .filter(|_| side == Side::Request);
            let forms = short_forms.map(|form| format!(" | {}", annotation(&form, side, module)));
            format!(
                "{module}{}{}",
                type_name(message, side),
                forms.unwrap_or_default()
            )
        }
    }
}

fn members(fields: &[FieldDescriptor], side: Side, module: &str) -> String {
    joined(fields, "", |field| {
        let is_there = if side == Side::Request {
            is_required(field) && !may_be_secret(field)
        } else {
            shape::is_always_written(field)
        };
        let kind = annotation(&Shape::of(field), side, module);
        format!(
            "{}  {}{}: {kind};\n",
            comment(&shape::description(field), "  "),
            field.name(),
            if is_there { "" } else { "?" }
        )
    })
}

pub fn types() -> String {
    let interfaces = |side| {
        joined(Types::of_sdks(side).messages, "\n", |message| {
            let (about, name) = (
                comment(&methods::description(&message), ""),
                type_name(&message, side),
            );
            match members(&shape::nested_fields(&message, side), side, "") {
                members if members.is_empty() => {
                    format!("{about}export type {name} = Record<string, never>;\n")
                }
                members => format!("{about}export interface {name} {{\n{members}}}\n"),
            }
        })
    };
    let duration = "/** A number with a unit, such as `400ms`, `10s` or `1h`. A response's is in seconds. */\nexport type Duration = `${number}${\"ms\" | \"s\" | \"m\" | \"h\" | \"d\"}`;";
    format!(
        "// {NOTICE}\n\n{duration}\n\n{}\n{}",
        interfaces(Side::Request),
        interfaces(Side::Response)
    )
}

/// The dotted paths at which a message has bytes.
fn byte_paths(message: &MessageDescriptor) -> Vec<String> {
    let within = |field: FieldDescriptor| match (field.kind().as_message(), Shape::of(&field)) {
        (_, Shape::Bytes) => vec![field.name().to_owned()],
        (Some(inner), _) => byte_paths(inner)
            .iter()
            .map(|path| format!("{}.{path}", field.name()))
            .collect(),
        _ => Vec::new(),
    };
    message.fields().flat_map(within).collect()
}

pub fn operations() -> String {
    let all = methods::all();
    let options = joined(
        all.iter().filter(|method| !method.optional.is_empty()),
        "\n",
        |method| {
            // `kill` has a signal of its own.
            let shared = match method.optional.iter().any(|field| field.name() == "signal") {
                true => format!("Omit<{}, \"signal\">", shared_options(method)),
                false => shared_options(method).to_owned(),
            };
            format!(
                "export interface {} extends {shared} {{\n{}}}\n",
                options_name(method),
                members(&method.optional, Side::Request, "types.")
            )
        },
    );
    let class = |(name, is_on_box): (&str, bool)| {
        let own = all.iter().filter(|method| method.is_on_box == is_on_box);
        format!(
            "export class {name}Operations extends Caller {{\n{}}}\n",
            joined(own, "\n", definition)
        )
    };
    format!(
        "// {NOTICE}\n\nimport {{ type Body, Caller, type CallOptions, everyStepDone, inBase64, type OnceOptions }} from \"./calls.js\";\nimport type * as types from \"./types.js\";\n\n{options}\n{}",
        joined([("Client", false), ("Box", true)], "\n", class)
    )
}

fn shared_options(method: &Method) -> &'static str {
    if method.operation.takes_request_id() {
        "OnceOptions"
    } else {
        "CallOptions"
    }
}

fn options_name(method: &Method) -> String {
    match method.optional.is_empty() {
        true => shared_options(method).to_owned(),
        false => format!("{}Options", method.operation.name.to_upper_camel_case()),
    }
}

fn definition(method: &Method) -> String {
    let Method {
        operation, route, ..
    } = method;
    let parameter = |field: &FieldDescriptor| {
        format!(
            "{}: {}, ",
            field.name(),
            annotation(&Shape::of(field), Side::Request, "types.")
        )
    };
    let (body_parameter, body) = if route.raw_request().is_some() {
        ("body: Body, ", ", body")
    } else {
        ("", "")
    };
    let parameters = format!(
        "{}{body_parameter}more: {} = {{}}",
        joined(&method.required, "", parameter),
        options_name(method)
    );
    let observe = if method.settles() {
        ", observe: { settle: true, ...more.observe }"
    } else {
        ""
    };
    let is_bytes = |field: &&FieldDescriptor| matches!(Shape::of(field), Shape::Bytes);
    let required = joined(&method.required, "", |field| {
        format!(", {}", field.name())
            + &if is_bytes(&field) {
                format!(": inBase64({})", field.name())
            } else {
                String::new()
            }
    });
    let encoded = joined(method.optional.iter().filter(is_bytes), "", |field| {
        format!(", {0}: inBase64(more.{0})", field.name())
    });
    let fields = format!("{{ ...more{required}{encoded}{observe} }}");
    let call = format!(
        "{{ method: {:?}, path: {:?}, fields: {fields}{body} }}",
        route.method.as_str(),
        route.template
    );
    let (output, bytes) = (
        type_name(&operation.method.output(), Side::Response),
        byte_paths(&operation.method.output()),
    );
    let (returned, body) = match (route.raw_response(), operation.method.is_server_streaming()) {
        (Some(_), _) => (
            "AsyncGenerator<Uint8Array>".to_owned(),
            format!("chunks({call})"),
        ),
        (None, true) => (
            format!("AsyncGenerator<types.{output}>"),
            format!("stream({call}, {bytes:?})"),
        ),
        (None, false) if method.name == "act" => (
            format!("Promise<types.{output}>"),
            format!("call<types.{output}>({call}, {bytes:?}).then(everyStepDone(more.keep_going))"),
        ),
        (None, false) => (
            format!("Promise<types.{output}>"),
            format!("call({call}, {bytes:?})"),
        ),
    };
    let name = method.name.to_lower_camel_case();
    format!(
        "{}  {name}({parameters}): {returned} {{\n    return this.{body};\n  }}\n",
        comment(&operation.description(), "  ")
    )
}
