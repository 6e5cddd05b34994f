//! Every operation of the API, read from the descriptors.

use std::{collections::HashMap, sync::LazyLock};

use http::{Method, uri::PathAndQuery};
use prost::Message;
use prost_reflect::{
    DescriptorPool, ExtensionDescriptor, FieldDescriptor, FileDescriptor, MethodDescriptor,
};

use crate::v1::{self, Audience, Effect, Scope};

/// It marks the last request of a stream, so that one that was cut off can be told from a whole one.
pub const END_FIELD: &str = "end";

pub const SECRET_FIELD: &str = "secret";

pub static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(crate::DESCRIPTORS).expect("the build checked them"));

static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    POOL.services()
        .flat_map(|service| service.methods().map(Operation::read).collect::<Vec<_>>())
        .filter(|operation| operation.scope != Scope::Private)
        .collect()
});

#[derive(Debug)]
pub struct Operation {
    /// The RPC's name in snake case, unique across services.
    pub name: String,
    pub method: MethodDescriptor,
    pub grpc_path: PathAndQuery,
    pub scope: Scope,
    pub effect: Effect,
    pub audience: Audience,
    pub is_exempt: bool,
    pub routes: Vec<Route>,
}

#[derive(Debug)]
pub struct Route {
    pub method: Method,
    /// A path in which `{field}` stands for a field of the request.
    pub template: String,
    /// A query whose values hold unless the caller gives others.
    pub defaults: String,
    pub body: Option<RawBody>,
}

/// Bytes that travel as they are, and not in JSON.
#[derive(Debug)]
pub struct RawBody {
    /// The dotted path of their field.
    pub field: String,
    pub media_type: String,
}

pub fn operations() -> &'static [Operation] {
    &OPERATIONS
}

pub fn routes() -> impl Iterator<Item = (&'static Operation, &'static Route)> {
    operations()
        .iter()
        .flat_map(|operation| operation.routes.iter().map(move |route| (operation, route)))
}

pub fn find(name: &str) -> Option<&'static Operation> {
    operations().iter().find(|operation| operation.name == name)
}

pub fn at_path(grpc_path: &str) -> Option<&'static Operation> {
    static BY_PATH: LazyLock<HashMap<&str, &Operation>> = LazyLock::new(|| {
        operations()
            .iter()
            .map(|operation| (operation.grpc_path.path(), operation))
            .collect()
    });
    BY_PATH.get(grpc_path).copied()
}

impl Operation {
    fn read(method: MethodDescriptor) -> Self {
        let declared: v1::Operation = method
            .options()
            .get_extension(&option("operation"))
            .as_message()
            .and_then(|option| option.transcode_to().ok())
            .expect("the option is a message");
        let name = snake_case(method.name());

        let mut routes = Vec::new();
        if declared.scope() == Scope::Box {
            routes.push(Route {
                method: Method::POST,
                template: format!("/v1/boxes/{{box}}/{name}"),
                defaults: String::new(),
                body: None,
            });
        }
        if let Some((verb, target)) = declared.route.split_once(' ') {
            let (template, defaults) = target.split_once('?').unwrap_or((target, ""));
            routes.push(Route {
                method: verb.parse().expect("a route starts with an HTTP method"),
                template: template.to_owned(),
                defaults: defaults.to_owned(),
                body: (!declared.body.is_empty()).then(|| RawBody {
                    field: declared.body.clone(),
                    media_type: declared.media_type.clone(),
                }),
            });
        }

        let path = format!("/{}/{}", method.parent_service().full_name(), method.name());
        Self {
            name,
            grpc_path: path.parse().expect("protobuf names are valid in a path"),
            scope: declared.scope(),
            effect: declared.effect(),
            audience: declared.audience(),
            is_exempt: declared.exempt,
            routes,
            method,
        }
    }

    pub fn takes_request_id(&self) -> bool {
        self.effect != Effect::Read
            && (self.scope == Scope::Box
                || ["create_box", "fork_box"].contains(&self.name.as_str()))
    }

    /// The effect of one request. `wait` only reads, unless it is given a script.
    pub fn effect_of(&self, request: &[u8]) -> Effect {
        match self.name == "wait"
            && !v1::WaitRequest::decode(request).is_ok_and(|wait| wait.js.is_empty())
        {
            true => Effect::Input,
            false => self.effect,
        }
    }

    /// Whether it can settle and report.
    pub fn is_action(&self) -> bool {
        self.method.input().get_field_by_name("observe").is_some()
    }

    pub fn is_streaming(&self) -> bool {
        self.method.is_client_streaming() || self.method.is_server_streaming()
    }

    /// The fields of the request that a route takes neither from its path nor from how its body arrives.
    pub fn fields_given_to(&self, route: &Route) -> Vec<FieldDescriptor> {
        let input = self.method.input();
        let raw = route
            .raw_request()
            .and_then(|raw| input.get_field_by_name(&raw.field));
        let is_body = |field: &FieldDescriptor| {
            raw.as_ref().is_some_and(|raw| {
                raw == field
                    || raw
                        .containing_oneof()
                        .is_some_and(|group| field.containing_oneof() == Some(group))
            })
        };
        let is_given = |field: &FieldDescriptor| {
            field.name() != END_FIELD
                && !is_body(field)
                && route.path_fields().all(|name| name != field.name())
        };
        input.fields().filter(is_given).collect()
    }

    pub fn description(&self) -> String {
        comment(&self.method.parent_file(), self.method.path())
    }
}

impl Route {
    /// The fields that `path` gives values for, or nothing when it is another route's.
    pub fn capture<'a>(&'a self, path: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
        let mut segments = path.trim_end_matches('/').split('/');
        let mut fields = Vec::new();
        for expected in self.template.split('/') {
            let segment = segments.next()?;
            match placeholder(expected) {
                Some(field) => fields.push((field, segment)),
                None if expected == segment => {}
                None => return None,
            }
        }
        segments.next().is_none().then_some(fields)
    }

    pub fn raw_request(&self) -> Option<&RawBody> {
        self.body.as_ref().filter(|_| self.method == Method::PUT)
    }

    pub fn raw_response(&self) -> Option<&RawBody> {
        self.body.as_ref().filter(|_| self.method != Method::PUT)
    }

    pub fn path_fields(&self) -> impl Iterator<Item = &str> {
        self.template.split('/').filter_map(placeholder)
    }
}

fn placeholder(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

pub fn is_required(field: &FieldDescriptor) -> bool {
    static REQUIRED: LazyLock<ExtensionDescriptor> = LazyLock::new(|| option("required"));
    field.options().has_extension(&REQUIRED)
}

pub fn is_typed(field: &FieldDescriptor) -> bool {
    field.options().has_extension(&option("typed"))
}

/// Whether a request may name a secret in place of this field.
pub fn may_be_secret(field: &FieldDescriptor) -> bool {
    field
        .parent_message()
        .get_field_by_name(SECRET_FIELD)
        .is_some()
        && is_typed(field)
}

pub(crate) fn holds_json(field: &FieldDescriptor) -> bool {
    // Reading options is slow, and this is asked of every string that is written as JSON.
    static FIELDS: LazyLock<Vec<FieldDescriptor>> = LazyLock::new(|| {
        let fields = POOL
            .all_messages()
            .flat_map(|message| message.fields().collect::<Vec<_>>());
        fields
            .filter(|field| field.options().has_extension(&option("json")))
            .collect()
    });
    FIELDS.contains(field)
}

fn option(name: &str) -> ExtensionDescriptor {
    POOL.get_extension_by_name(&format!("deskbox.v1.{name}"))
        .expect("operation.proto declares it")
}

/// The comment above the declaration at `path`, as one line.
pub fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let source = file.file_descriptor_proto().source_code_info.as_ref();
    source
        .and_then(|source| {
            source
                .location
                .iter()
                .find(|location| location.path == path)
        })
        .map(|location| {
            location
                .leading_comments()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        })
        .unwrap_or_default()
}

pub(crate) fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(character.to_ascii_lowercase());
    }
    snake
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_operation_is_declared_whole() {
        let mut names = HashSet::new();
        for operation in operations() {
            let name = &operation.name;
            assert!(names.insert(name), "{name} is used twice");
            assert_ne!(operation.scope, Scope::Unspecified, "{name}");
            assert_ne!(operation.effect, Effect::Unspecified, "{name}");
            assert!(!operation.routes.is_empty(), "{name} has no route");
            assert!(!operation.description().is_empty(), "{name} has no comment");
            if operation.scope == Scope::Box {
                // The orchestrator routes a call by this field alone.
                let first = operation.method.input().get_field(1).unwrap();
                assert_eq!(first.name(), "box", "{name}");
            }
        }
    }

    #[test]
    fn routes_match_whole_paths() {
        let route = &find("click").unwrap().routes[0];
        assert_eq!(
            route.capture("/v1/boxes/ab/click"),
            Some(vec![("box", "ab")])
        );
        assert_eq!(route.capture("/v1/boxes/ab/click/more"), None);
        assert_eq!(route.capture("/v1/boxes/ab"), None);
    }
}
