//! The generated modules of the Python SDK.

use deskbox_proto::{
    catalog::{is_required, may_be_secret},
    shape::{self, Shape, Side},
};
use prost_reflect::{EnumDescriptor, FieldDescriptor, MessageDescriptor};

use crate::{
    NOTICE, joined,
    methods::{self, Method, Types, type_name},
};

fn identifier(field: &FieldDescriptor) -> String {
    let is_keyword =
        ["class", "or", "from", "in", "is", "and", "not", "global"].contains(&field.name());
    format!("{}{}", field.name(), if is_keyword { "_" } else { "" })
}

fn docstring(text: &str, indent: &str) -> String {
    // A space keeps a last quote from joining those that close it.
    let text = text.replace('\\', "\\\\") + if text.ends_with('"') { " " } else { "" };
    if text.is_empty() {
        text
    } else {
        format!("{indent}\"\"\"{text}\"\"\"\n")
    }
}

/// `module` goes before the names of generated types.
fn annotation(shape: &Shape, side: Side, module: &str) -> String {
    let either = |request: &str, response: &str| {
        if side == Side::Request {
            request
        } else {
            response
        }
        .to_owned()
    };
    match shape {
        Shape::Flag => "bool".to_owned(),
        Shape::Integer { .. } => "int".to_owned(),
        Shape::ByteCount => either("int | str", "int"),
        Shape::Number => "float".to_owned(),
        Shape::Text => "str".to_owned(),
        Shape::Bytes => "bytes".to_owned(),
        Shape::Duration => either("str | timedelta", "Duration"),
        Shape::Timestamp => "datetime".to_owned(),
        Shape::Json => "Any".to_owned(),
        Shape::Choice(names) => format!("{module}{}", names.name()),
        Shape::List(item) => format!(
            "{}[{}]",
            either("Sequence", "list"),
            annotation(item, side, module)
        ),
        Shape::Map(value) => format!(
            "{}[str, {}]",
            either("Mapping", "dict"),
            annotation(value, side, module)
        ),
        Shape::Message(message) => {
            let short_forms = shape::short_forms(message)
                .into_iter()
                .filter(|_| side == Side::Request);
            let forms = short_forms.map(|form| format!(" | {}", annotation(&form, side, module)));
            format!(
                "{module}{}{}",
                type_name(message, side),
                forms.collect::<String>()
            )
        }
    }
}

fn literal(names: &EnumDescriptor, side: Side) -> String {
    format!(
        "Literal[{}]",
        joined(shape::values(names, side), ", ", |value| format!(
            "{value:?}"
        ))
    )
}

pub fn types() -> String {
    let Types { messages, enums } = Types::of_sdks(Side::Response);
    let checked = joined(&enums, "", |names| {
        format!(
            "    {} = {}\n",
            names.name(),
            literal(names, Side::Response)
        )
    });
    format!(
        "\"\"\"What the server answers. {NOTICE}\"\"\"\n\n\
         from datetime import datetime\nfrom typing import TYPE_CHECKING, Any, Literal\n\nfrom msgspec import Struct, field\n\n\
         from ._duration import Duration\n\n\
         if TYPE_CHECKING:\n{checked}else:\n    # A newer server may have more values.\n    {} = str\n\n\n{}",
        joined(&enums, " = ", |names| names.name().to_owned()),
        joined(&messages, "\n\n", structure),
    )
}

fn structure(message: &MessageDescriptor) -> String {
    let member = |field: FieldDescriptor| {
        let (shape, name) = (Shape::of(&field), identifier(&field));
        let mut kind = annotation(&shape, Side::Response, "");
        // An older server may lack a field.
        let default = match shape {
            _ if field.supports_presence() && is_required(&field) => {
                return format!("    {name}: {kind}\n");
            }
            _ if field.supports_presence() => {
                kind += " | None";
                "None"
            }
            Shape::Flag => "False",
            Shape::Text => "\"\"",
            Shape::Bytes => "b\"\"",
            Shape::Json => "None",
            Shape::Choice(_) => "\"unspecified\"",
            Shape::List(_) => "[]",
            Shape::Map(_) => "{}",
            _ => "0",
        };
        let default = if name == field.name() {
            default.to_owned()
        } else {
            format!("field(name={:?}, default={default})", field.name())
        };
        format!("    {name}: {kind} = {default}\n")
    };
    let members = joined(message.fields(), "", |field| {
        member(field.clone()) + &docstring(&shape::description(&field), "    ")
    });
    let body = docstring(&methods::description(message), "    ") + &members;
    format!(
        "class {}(Struct, kw_only=True):\n{}",
        type_name(message, Side::Response),
        if body.is_empty() { "    pass\n" } else { &body }
    )
}

pub fn params() -> String {
    let Types { messages, enums } = Types::of_sdks(Side::Request);
    format!(
        "\"\"\"What requests hold. {NOTICE}\"\"\"\n\n\
         from collections.abc import Mapping, Sequence\nfrom datetime import timedelta\nfrom typing import Literal, Required, TypedDict\n\n{}\n\n{}",
        joined(&enums, "", |names| format!(
            "{} = {}\n",
            names.name(),
            literal(names, Side::Request)
        )),
        joined(&messages, "\n\n", typed_dict),
    )
}

fn typed_dict(message: &MessageDescriptor) -> String {
    let (name, fields) = (
        type_name(message, Side::Request),
        shape::nested_fields(message, Side::Request),
    );
    let kind = |field: &FieldDescriptor| match annotation(&Shape::of(field), Side::Request, "") {
        kind if is_required(field) && !may_be_secret(field) => format!("Required[{kind}]"),
        kind => kind,
    };
    if fields.iter().any(|field| identifier(field) != field.name()) {
        let members = joined(&fields, "", |field| {
            format!("    {:?}: {},\n", field.name(), kind(field))
        });
        return format!("{name} = TypedDict({name:?}, {{\n{members}}}, total=False)\n");
    }
    let members = joined(&fields, "", |field| {
        format!(
            "    {}: {}\n{}",
            field.name(),
            kind(field),
            docstring(&shape::description(field), "    ")
        )
    });
    format!(
        "class {name}(TypedDict, total=False):\n{}{members}",
        docstring(&methods::description(message), "    ")
    )
}

pub fn operations() -> String {
    let all = methods::all();
    let class = |(is_async, is_on_box): (bool, bool)| {
        let prefix = if is_async { "Async" } else { "" };
        let own = all.iter().filter(|method| method.is_on_box == is_on_box);
        let name = if is_on_box { "Box" } else { "Client" };
        format!(
            "class {prefix}{name}Operations({prefix}Caller):\n{}",
            joined(own, "\n", |method| definition(method, is_async))
        )
    };
    format!(
        "\"\"\"A method for each operation. {NOTICE}\"\"\"\n\n\
         from collections.abc import AsyncGenerator, Generator, Mapping, Sequence\nfrom datetime import timedelta\nfrom typing import Any\n\n\
         from . import params, types\nfrom ._async_calls import AsyncCaller\nfrom ._calls import Caller\nfrom ._wire import AsyncBody, Body, Call, every_step_done, in_base64, settled\n\n\n{}",
        joined(
            [(false, false), (false, true), (true, false), (true, true)],
            "\n\n",
            class
        ),
    )
}

fn definition(method: &Method, is_async: bool) -> String {
    let Method {
        name,
        operation,
        route,
        ..
    } = method;
    let (prefix, has_id) = (
        if is_async { "Async" } else { "" },
        operation.takes_request_id(),
    );
    let parameter = |field: &FieldDescriptor| {
        format!(
            "{}: {}",
            identifier(field),
            annotation(&Shape::of(field), Side::Request, "params.")
        )
    };
    let mut parameters: Vec<_> = ["self".to_owned()]
        .into_iter()
        .chain(method.required.iter().map(|field| {
            parameter(field)
                + if may_be_secret(field) {
                    " | None = None"
                } else {
                    ""
                }
        }))
        .collect();
    parameters.extend(route.raw_request().map(|_| format!("body: {prefix}Body")));
    parameters.extend((has_id || !method.optional.is_empty()).then(|| "*".to_owned()));
    parameters.extend(
        method
            .optional
            .iter()
            .map(|field| format!("{} | None = None", parameter(field))),
    );
    parameters.extend(has_id.then(|| "request_id: str | None = None".to_owned()));

    let value = |field: &FieldDescriptor| {
        if field.name() == "observe" && method.settles() {
            "settled(observe)".to_owned()
        } else if matches!(Shape::of(field), Shape::Bytes) {
            format!("in_base64({})", identifier(field))
        } else {
            identifier(field)
        }
    };
    let call = format!(
        "Call({:?}, {:?}, {{{}}}{}{})",
        route.method.as_str(),
        route.template,
        joined(method.fields(), ", ", |field| format!(
            "{:?}: {}",
            field.name(),
            value(field)
        )),
        if has_id { ", request_id" } else { "" },
        if route.raw_request().is_some() {
            ", body=body"
        } else {
            ""
        },
    );
    let output = format!(
        "types.{}",
        type_name(&operation.method.output(), Side::Response)
    );
    let generator = |item: &str| {
        format!(
            "{prefix}Generator[{item}, None{}]",
            if is_async { "" } else { ", None" }
        )
    };
    let (keyword, returned, body) =
        match (route.raw_response(), operation.method.is_server_streaming()) {
            (Some(_), _) => ("def", generator("bytes"), format!("self._chunks({call})")),
            (None, true) => (
                "def",
                generator(&output),
                format!("self._stream({call}, {output})"),
            ),
            (None, false) if is_async => (
                "async def",
                output.clone(),
                format!("await self._call({call}, {output})"),
            ),
            (None, false) => (
                "def",
                output.clone(),
                format!("self._call({call}, {output})"),
            ),
        };
    let body = if name == "act" {
        format!("every_step_done({body}, keep_going)")
    } else {
        body
    };
    let described = method
        .fields()
        .filter(|field| !shape::description(field).is_empty());
    let arguments = joined(described, "", |field| {
        format!(
            "            {}: {}\n",
            identifier(field),
            shape::description(field)
        )
    });
    let text = operation.description()
        + &if arguments.is_empty() {
            arguments
        } else {
            format!("\n\n        Args:\n{arguments}        ")
        };
    format!(
        "    {keyword} {name}({}) -> {returned}:\n{}        return {body}\n",
        parameters.join(", "),
        docstring(&text, "        ")
    )
}
