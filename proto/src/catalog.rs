//! Every operation of the API, read from the descriptors.

use std::sync::LazyLock;

use http::{Method, uri::PathAndQuery};
use prost_reflect::{DescriptorPool, FieldDescriptor, FileDescriptor, MethodDescriptor};

use crate::v1::{self, Audience, Effect, Scope};

pub static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(crate::DESCRIPTORS).expect("the build checked them"));

static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    POOL.services()
        .flat_map(|service| service.methods().map(Operation::read).collect::<Vec<_>>())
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
    pub routes: Vec<Route>,
}

#[derive(Debug)]
pub struct Route {
    pub method: Method,
    /// A path in which `{field}` stands for a field of the request.
    pub template: String,
    /// The answer is the response's image, and not JSON.
    pub raw_image: bool,
}

pub fn operations() -> &'static [Operation] {
    &OPERATIONS
}

pub fn find(name: &str) -> Option<&'static Operation> {
    operations().iter().find(|operation| operation.name == name)
}

impl Operation {
    fn read(method: MethodDescriptor) -> Self {
        let extension = POOL.get_extension_by_name("deskbox.v1.operation");
        let declared: v1::Operation = method
            .options()
            .get_extension(&extension.expect("operation.proto declares it"))
            .as_message()
            .and_then(|option| option.transcode_to().ok())
            .expect("the option is a message");
        let name = snake_case(method.name());

        let mut routes = Vec::new();
        if declared.scope() == Scope::Box {
            routes.push(Route {
                method: Method::POST,
                template: format!("/v1/boxes/{{box}}/{name}"),
                raw_image: false,
            });
        }
        if let Some((verb, template)) = declared.route.split_once(' ') {
            routes.push(Route {
                method: verb.parse().expect("a route starts with an HTTP method"),
                template: template.to_owned(),
                raw_image: declared.scope() == Scope::Box && verb == "GET",
            });
        }

        let path = format!("/{}/{}", method.parent_service().full_name(), method.name());
        Self {
            name,
            grpc_path: path.parse().expect("protobuf names are valid in a path"),
            scope: declared.scope(),
            effect: declared.effect(),
            audience: declared.audience(),
            routes,
            method,
        }
    }

    pub fn is_streaming(&self) -> bool {
        self.method.is_client_streaming() || self.method.is_server_streaming()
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

    pub fn path_fields(&self) -> impl Iterator<Item = &str> {
        self.template.split('/').filter_map(placeholder)
    }
}

fn placeholder(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

pub(crate) fn is_required(field: &FieldDescriptor) -> bool {
    let extension = POOL.get_extension_by_name("deskbox.v1.required");
    field
        .options()
        .has_extension(&extension.expect("operation.proto declares it"))
}

/// The comment above the declaration at `path`, as one line.
pub(crate) fn comment(file: &FileDescriptor, path: &[i32]) -> String {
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
