//! The live screen as an MCP App. Its link travels in `_meta`, which hosts keep from the model.

use deskbox_proto::{
    Result,
    transport::Transport,
    v1::{LinkOriginRequest, ViewRequest, tickets_client::TicketsClient},
};
use rmcp::model::{
    CallToolResult, ClientCapabilities, MetaObject, ReadResourceResult, Resource, ResourceContents,
};
use serde_json::{Value, json};

pub const EXTENSION: &str = "io.modelcontextprotocol/ui";
pub const URI: &str = "ui://deskbox/screen.html";
const MIME_TYPE: &str = "text/html;profile=mcp-app";

fn meta(members: Value) -> MetaObject {
    serde_json::from_value(members).expect("it is an object")
}

pub fn is_supported_by(client: Option<ClientCapabilities>) -> bool {
    client
        .and_then(|client| client.extensions)
        .is_some_and(|extensions| extensions.contains_key(EXTENSION))
}

/// For a tool beside whose calls the screen is shown.
pub fn tool_meta() -> MetaObject {
    meta(json!({"ui": {"resourceUri": URI}}))
}

pub fn listing() -> Resource {
    Resource::new(URI, "screen")
        .with_description("A box's live screen, for a person.")
        .with_mime_type(MIME_TYPE)
}

pub async fn read(transport: &Transport) -> Result<ReadResourceResult> {
    let origin = TicketsClient::new(transport.clone())
        .link_origin(LinkOriginRequest {})
        .await?
        .into_inner()
        .origin;
    let ui = json!({
        "csp": {"connectDomains": [origin.replacen("http", "ws", 1), origin]},
        "permissions": {"clipboardWrite": {}},
        "prefersBorder": false,
    });
    let contents = ResourceContents::text(crate::pages::APP.as_str(), URI)
        .with_mime_type(MIME_TYPE)
        .with_meta(meta(json!({"ui": ui})));
    Ok(ReadResourceResult::new(vec![contents]))
}

/// The link can answer a request for help, where the caller may grant that.
pub async fn with_link(
    mut result: CallToolResult,
    transport: &Transport,
    r#box: String,
    screen: u32,
) -> Result<CallToolResult> {
    let (mut tickets, request) = (
        TicketsClient::new(transport.clone()),
        ViewRequest {
            r#box,
            screen,
            embed: true,
            ..ViewRequest::default()
        },
    );
    let link = match tickets
        .view(ViewRequest {
            may_help: true,
            ..request.clone()
        })
        .await
    {
        Err(_) => tickets.view(request).await?,
        link => link?,
    };
    result.meta = Some(meta(json!({"deskbox/link": link.into_inner().url})));
    Ok(result)
}
