//! How operations appear in every SDK.

use deskbox_proto::{
    Error,
    catalog::{self, Operation, Route, comment, is_required},
    json::descriptor_of,
    shape::{self, Shape, Side},
    v1::CreateBoxRequest,
};
use prost_reflect::{EnumDescriptor, FieldDescriptor, MessageDescriptor};

/// The server's own calls to an agent, and those that need both directions at once.
const LEFT_OUT: [&str; 6] = [
    "ready",
    "confinement",
    "quit_browser",
    "tunnel",
    "listen",
    "cdp_stream",
];

pub struct Method {
    pub name: String,
    pub operation: &'static Operation,
    pub route: &'static Route,
    /// It belongs to a box's handle, and not to the client.
    pub is_on_box: bool,
    pub required: Vec<FieldDescriptor>,
    pub optional: Vec<FieldDescriptor>,
}

pub fn all() -> Vec<Method> {
    catalog::operations()
        .iter()
        .filter(|operation| !LEFT_OUT.contains(&operation.name.as_str()))
        .map(Method::new)
        .collect()
}

impl Method {
    fn new(operation: &'static Operation) -> Self {
        // A file of any size goes as a raw body. Images go in JSON, with what describes them.
        let is_bulk = |route: &&Route| {
            operation.is_streaming()
                && route
                    .body
                    .as_ref()
                    .is_some_and(|raw| !raw.field.contains('.'))
        };
        let route = operation
            .routes
            .iter()
            .find(is_bulk)
            .unwrap_or(&operation.routes[0]);
        let is_on_box = route.path_fields().any(|field| field == "box");
        let name = match operation.name.as_str() {
            "get_box" => "inspect",
            "check_box" => "doctor",
            name if is_on_box => name.trim_end_matches("_box"),
            name => name,
        };
        let in_path = route
            .path_fields()
            .filter(|name| *name != "box")
            .filter_map(|name| operation.method.input().get_field_by_name(name));
        let (required, optional): (Vec<_>, Vec<_>) = operation
            .fields_given_to(route)
            .into_iter()
            .partition(is_required);
        Self {
            name: name.to_owned(),
            operation,
            route,
            is_on_box,
            required: in_path.chain(required).collect(),
            optional,
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &FieldDescriptor> {
        self.required.iter().chain(&self.optional)
    }

    /// Whether it settles unless it is told not to. These two are themselves ways to look.
    pub fn settles(&self) -> bool {
        self.optional.iter().any(|field| field.name() == "observe")
            && !["wait", "eval"].contains(&self.name.as_str())
    }
}

/// The messages and enums that some fields lead to, each after those that it needs.
#[derive(Default)]
pub struct Types {
    pub messages: Vec<MessageDescriptor>,
    pub enums: Vec<EnumDescriptor>,
}

impl Types {
    pub fn of(side: Side, operations: impl IntoIterator<Item = &'static Operation>) -> Self {
        let mut types = Self::default();
        for operation in operations {
            match side {
                Side::Request => operation
                    .method
                    .input()
                    .fields()
                    .for_each(|field| types.add(Shape::of(&field), side)),
                Side::Response => types.add(Shape::Message(operation.method.output()), side),
            }
        }
        types
    }

    pub fn of_sdks(side: Side) -> Self {
        let mut types = Self::of(side, all().iter().map(|method| method.operation));
        let handwritten = if side == Side::Request {
            descriptor_of::<CreateBoxRequest>()
        } else {
            descriptor_of::<Error>()
        };
        types.add(Shape::Message(handwritten), side);
        types
    }

    fn add(&mut self, shape: Shape, side: Side) {
        match shape {
            Shape::List(inner) | Shape::Map(inner) => self.add(*inner, side),
            Shape::Choice(names) if !self.enums.contains(&names) => self.enums.push(names),
            Shape::Message(message) if !self.messages.contains(&message) => {
                shape::nested_fields(&message, side)
                    .iter()
                    .for_each(|field| self.add(Shape::of(field), side));
                self.messages.push(message);
            }
            _ => {}
        }
    }
}

/// `Error` is a name of the languages' own.
pub fn type_name(message: &MessageDescriptor, side: Side) -> String {
    Some(shape::type_name(message, side))
        .filter(|name| name != "Error")
        .unwrap_or("ErrorInfo".to_owned())
}

pub fn description(message: &MessageDescriptor) -> String {
    comment(&message.parent_file(), message.path())
}
