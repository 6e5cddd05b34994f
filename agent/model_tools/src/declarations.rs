//! What each vendor's API must be told, for its model to use a box.

use deskbox_proto::{
    Error, Result,
    transport::Transport,
    v1::{DeclareToolsRequest, DeclareToolsResponse, Dialect, Size},
};
use serde_json::json;

use crate::view::{Vendor, View};

pub async fn declare(api: Transport, request: DeclareToolsRequest) -> Result<DeclareToolsResponse> {
    let dialect = request.dialect();
    let vendor = if dialect.as_str_name().contains("ANTHROPIC") {
        Vendor::Anthropic
    } else {
        Vendor::Other
    };
    let size = View::open(api, request.screen, vendor, request.max_size)
        .await?
        .size;
    let Size { width, height } = size;
    let computer = |version: &str| json!({"type": format!("computer_{version}"), "name": "computer", "display_width_px": width, "display_height_px": height});
    let bash = |version: &str| json!({"type": format!("bash_{version}"), "name": "bash"});
    let editor = json!({"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"});
    let gemini = |environment: &str| json!([{"computerUse": {"environment": environment}}]);
    let (tools, beta) = match dialect {
        Dialect::Anthropic => (
            json!([{"type": "computer_toolset_20260801"}, bash("20250124"), editor]),
            None,
        ),
        Dialect::Anthropic20251124 => {
            let mut computer = computer("20251124");
            computer["enable_zoom"] = true.into();
            (
                json!([computer, bash("20250124"), editor]),
                Some("computer-use-2025-11-24"),
            )
        }
        Dialect::Anthropic20250124 => (
            json!([computer("20250124"), bash("20250124"), editor]),
            Some("computer-use-2025-01-24"),
        ),
        Dialect::Anthropic20241022 => {
            let editor = json!({"type": "text_editor_20241022", "name": "str_replace_editor"});
            (
                json!([computer("20241022"), bash("20241022"), editor]),
                Some("computer-use-2024-10-22"),
            )
        }
        Dialect::Openai => (json!([{"type": "computer"}]), None),
        Dialect::OpenaiPreview => (
            json!([{"type": "computer_use_preview", "display_width": width, "display_height": height, "environment": "linux"}]),
            None,
        ),
        Dialect::Gemini => (gemini("ENVIRONMENT_DESKTOP"), None),
        Dialect::GeminiBrowser => (gemini("ENVIRONMENT_BROWSER"), None),
        Dialect::Unspecified => {
            return Err(Error::invalid("`dialect` is missing")
                .with_hint("give anthropic, openai or gemini"));
        }
    };
    Ok(DeclareToolsResponse {
        tools: tools.to_string(),
        betas: beta.map(str::to_owned).into_iter().collect(),
        size: Some(size),
    })
}
