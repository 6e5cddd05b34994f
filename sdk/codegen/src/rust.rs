//! The generated methods of the Rust SDK.

use deskbox_proto::shape::Shape;
use prost_reflect::FieldDescriptor;

use crate::{
    NOTICE, joined,
    methods::{self, Method},
};

fn identifier(name: &str) -> String {
    format!(
        "{}{name}",
        if ["box", "move", "type", "ref"].contains(&name) {
            "r#"
        } else {
            ""
        }
    )
}

/// A parameter's type, and what turns it into its field's.
fn conversion(field: &FieldDescriptor) -> (String, String) {
    let name = identifier(field.name());
    let (kind, value) = match Shape::of(field) {
        Shape::Text | Shape::Json => (
            "impl Into<String>".to_owned(),
            format!("{name}: {name}.into()"),
        ),
        Shape::Bytes => (
            "impl Into<bytes::Bytes>".to_owned(),
            format!("{name}: {name}.into()"),
        ),
        Shape::Choice(names) => (
            format!("v1::{}", names.name()),
            format!("{name}: {name}.into()"),
        ),
        Shape::Message(message) => (
            format!("v1::{}", message.name()),
            format!("{name}: Some({name})"),
        ),
        Shape::List(item) => {
            let item = if let Shape::Message(message) = *item {
                format!("v1::{}", message.name())
            } else {
                "String".to_owned()
            };
            (
                format!("impl IntoIterator<Item = impl Into<{item}>>"),
                format!("{name}: {name}.into_iter().map(Into::into).collect()"),
            )
        }
        Shape::Flag => ("bool".to_owned(), name.clone()),
        _ => ("u32".to_owned(), name.clone()),
    };
    (format!(", {name}: {kind}"), value)
}

pub fn operations() -> String {
    let all = methods::all();
    let block = |(owner, is_on_box): (&str, bool)| {
        // Files have methods of their own, which cut them into parts.
        let own = all
            .iter()
            .filter(|method| method.is_on_box == is_on_box && method.route.body.is_none());
        format!("impl {owner} {{\n{}}}\n", joined(own, "\n", definition))
    };
    format!(
        "//! A method for each operation. {NOTICE}\n\nuse crate::{{BoxHandle, Call, Client, Replies, v1}};\n\n{}",
        joined([("Client", false), ("BoxHandle", true)], "\n", block)
    )
}

fn definition(method: &Method) -> String {
    let operation = method.operation;
    let (input, output) = (operation.method.input(), operation.method.output());
    let (parameters, mut values): (String, Vec<_>) = method.required.iter().map(conversion).unzip();
    values.extend(
        method
            .is_on_box
            .then(|| "r#box: self.id.clone()".to_owned()),
    );
    values.extend(
        method.settles().then(|| {
            "observe: Some(v1::Observe { settle: true, ..Default::default() })".to_owned()
        }),
    );
    values.extend((values.len() < input.fields().len()).then(|| "..Default::default()".to_owned()));
    let (kind, returned) = match operation.method.is_server_streaming() {
        true => ("streaming", format!("Replies<v1::{}>", output.name())),
        false => ("unary", format!("v1::{}", output.name())),
    };
    format!(
        "    /// {}\n    pub fn {}(&self{parameters}) -> Call<v1::{request}, {returned}> {{\n        Call::{kind}({}, {:?}, v1::{request} {{ {} }})\n    }}\n",
        operation.description(),
        identifier(&method.name),
        if method.is_on_box {
            "&self.client"
        } else {
            "self"
        },
        operation.grpc_path.path(),
        values.join(", "),
        request = input.name(),
    )
}
