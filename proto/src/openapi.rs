//! The OpenAPI document of the HTTP routes.

use http::Method;
use serde_json::{Value as Json, json};

use crate::{
    catalog::{self, Operation, POOL, Route},
    rest::{JSON, JSON_LINES},
    schema::{self, Side},
};

pub fn document() -> Json {
    let mut paths = json!({});
    for operation in catalog::operations() {
        for route in &operation.routes {
            paths[&route.template][route.method.as_str().to_lowercase()] =
                describe(operation, route);
        }
    }
    let error = POOL
        .get_message_by_name("deskbox.v1.Error")
        .expect("error.proto declares it");
    json!({
        "openapi": "3.1.0",
        "info": {"title": "deskbox", "version": crate::VERSION},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {"Error": schema::of_message(&error, Side::Response, &[])},
        },
    })
}

fn describe(operation: &Operation, route: &Route) -> Json {
    let in_path: Vec<_> = route.path_fields().collect();
    let request = schema::of_message(&operation.method.input(), Side::Request, &in_path);
    let response = schema::of_message(&operation.method.output(), Side::Response, &[]);
    let content = match (route.raw_image, operation.method.is_server_streaming()) {
        (true, _) => json!({"image/*": {}}),
        (_, true) => json!({JSON_LINES: {"schema": response}}),
        _ => json!({JSON: {"schema": response}}),
    };
    let mut parameters: Vec<_> = in_path
        .iter()
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}))
        .collect();
    let mut described = json!({
        "operationId": format!("{}{}", operation.name, if route.raw_image { "_image" } else { "" }),
        "description": operation.description(),
        "responses": {
            "200": {"description": "Success", "content": content},
            "default": {
                "description": "An error",
                "content": {JSON: {"schema": {"$ref": "#/components/schemas/Error"}}},
            },
        },
    });
    if route.method == Method::POST {
        described["requestBody"] = json!({"content": {JSON: {"schema": request}}});
    } else if let Some(fields) = request["properties"].as_object() {
        let in_query =
            |name: &str, schema: &Json| json!({"name": name, "in": "query", "schema": schema});
        for (name, schema) in fields {
            // A query gives a nested message's fields by their own names.
            match schema["properties"].as_object() {
                Some(nested) => {
                    parameters.extend(nested.iter().map(|(name, schema)| in_query(name, schema)))
                }
                None => parameters.push(in_query(name, schema)),
            }
        }
    }
    described["parameters"] = parameters.into();
    described
}
