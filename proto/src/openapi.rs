//! The OpenAPI document of the HTTP routes.

use http::Method;
use prost_reflect::FieldDescriptor;
use serde_json::{Value as Json, json};

use crate::{
    Error,
    catalog::{self, Operation, Route},
    json::descriptor_of,
    rest::{JSON, JSON_LINES},
    schema::Components,
    shape::{self, Shape, Side},
    transport::REQUEST_ID,
};

pub fn document() -> Json {
    let (mut paths, mut schemas) = (json!({}), Components::default());
    for (operation, route) in catalog::routes() {
        paths[&route.template][route.method.as_str().to_lowercase()] =
            describe(operation, route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "deskbox", "version": crate::VERSION},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas.0,
        },
    })
}

fn describe(operation: &Operation, route: &Route, schemas: &mut Components) -> Json {
    let error = schemas.message(&descriptor_of::<Error>(), Side::Response);
    let response = schemas.message(&operation.method.output(), Side::Response);
    let content = match route.raw_response() {
        Some(raw) => json!({&raw.media_type: {}}),
        None if operation.method.is_server_streaming() => {
            let failure =
                json!({"type": "object", "properties": {"error": error}, "required": ["error"]});
            json!({JSON_LINES: {"schema": {"anyOf": [response, failure]}}})
        }
        None => json!({JSON: {"schema": response}}),
    };
    let mut described = json!({
        "operationId": format!("{}{}", operation.name, if route.body.is_some() && operation.routes.len() > 1 { "_raw" } else { "" }),
        "tags": [operation.method.parent_service().name()],
        "description": operation.description(),
        "responses": {
            "200": {"description": "Success", "content": content},
            "default": {"description": "An error", "content": {JSON: {"schema": error}}},
        },
    });
    let in_path = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "minLength": 1}});
    let mut parameters: Vec<_> = route.path_fields().map(in_path).collect();
    let fields = operation.fields_given_to(route);
    if route.method == Method::POST {
        let is_needed = fields.iter().any(catalog::is_required);
        described["requestBody"] = json!({"required": is_needed, "content": {JSON: {"schema": schemas.object(&fields, Side::Request)}}});
    } else {
        parameters.extend(
            fields
                .iter()
                .flat_map(|field| in_query(field, true, schemas)),
        );
    }
    if let Some(raw) = route.raw_request() {
        described["requestBody"] = json!({"content": {&raw.media_type: {"schema": {"type": "string", "format": "binary"}}}});
    }
    if operation.takes_request_id() {
        let description = "With the same key, the operation runs at most once.";
        parameters.push(json!({"name": REQUEST_ID.as_str(), "in": "header", "description": description, "schema": {"type": "string"}}));
    }
    if operation.name == "health" {
        described["security"] = json!([]);
    }
    described["parameters"] = parameters.into();
    described
}

/// A query gives a nested message's fields by their own names.
fn in_query(field: &FieldDescriptor, is_outermost: bool, schemas: &mut Components) -> Vec<Json> {
    let schema = match Shape::of(field) {
        Shape::Message(message) => match shape::written_form(&message) {
            Some(example) => json!({"type": "string", "examples": [example]}),
            None if is_outermost => {
                return message
                    .fields()
                    .flat_map(|nested| in_query(&nested, false, schemas))
                    .collect();
            }
            None => return Vec::new(),
        },
        shape => schemas.shape(&shape, Side::Request),
    };
    let (description, required) = (shape::description(field), catalog::is_required(field));
    vec![
        json!({"name": field.name(), "in": "query", "description": description, "required": required, "schema": schema}),
    ]
}
