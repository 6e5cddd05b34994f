//! Which operations a model is offered. Their schemas and hints come from the catalog.

use std::sync::Arc;

use deskbox_proto::{
    Error, Result,
    catalog::{self, Operation},
    json::descriptor_of,
    schema,
    shape::{self, Shape, Side},
    text,
    v1::{Effect, Step},
};
use prost_reflect::FieldDescriptor;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::json;

/// Every tool costs a model tokens at every turn, so it gets only these unless its host asks for more.
const USUAL: [&str; 15] = [
    "create_box",
    "list_boxes",
    "remove_box",
    "snapshot",
    "screenshot",
    "read",
    "open",
    "click",
    "fill",
    "type",
    "key",
    "scroll",
    "act",
    "exec",
    "ask_for_help",
];
const TOOLSETS: [(&str, &[&str]); 10] = [
    (
        "elements",
        &[
            "find", "wait", "options", "select", "deselect", "check", "uncheck", "focus", "invoke",
            "attach",
        ],
    ),
    ("pointer", &["move", "drag", "hold", "release"]),
    (
        "windows",
        &[
            "launch",
            "list_windows",
            "change_window",
            "resize",
            "get_clipboard",
            "set_clipboard",
        ],
    ),
    (
        "tabs",
        &[
            "list_tabs",
            "switch_tab",
            "close_tab",
            "back",
            "forward",
            "reload",
            "answer_dialog",
            "viewport",
            "downloads",
        ],
    ),
    ("debug", &["eval", "console", "requests"]),
    (
        "files",
        &["read_file", "write_file", "list_files", "glob", "grep"],
    ),
    ("processes", &["spawn", "list_processes", "kill", "logs"]),
    ("secrets", &["list_secrets"]),
    (VIEW, &["view"]),
    (FIELDS, &[]),
];
/// A host that says that it shows MCP Apps gets this toolset unasked.
const VIEW: &str = "view";
/// The toolset that adds these to the schemas. They are taken in any case.
const FIELDS: &str = "fields";
const RARE_FIELDS: [&str; 26] = [
    "screen",
    "pin",
    "depth",
    "context",
    "label",
    "delay",
    "pixels",
    "quiet",
    "motion",
    "seed",
    "active",
    "enabled",
    "capture.quality",
    "capture.format",
    "capture.max_size",
    "capture.max_bytes",
    "capture.max_pixels",
    "capture.pointer",
    "spec.minimal",
    "spec.wayland",
    "spec.audio",
    "spec.screens",
    "spec.env",
    "spec.locale",
    "spec.timezone",
    "spec.keyboard",
];
const EVERYTHING: &str = "all";

/// What a model may ask of a new box. Anything else, a field that is added later too, is the server's owner's to set.
const CHOICES_FOR_A_BOX: [&str; 14] = [
    "name",
    "spec",
    "spec.size",
    "spec.url",
    "spec.apps",
    "spec.packages",
    "spec.minimal",
    "spec.wayland",
    "spec.audio",
    "spec.screens",
    "spec.env",
    "spec.locale",
    "spec.timezone",
    "spec.keyboard",
];
/// These can run a program or a script, or lose what a page or a window holds.
const MORE_THAN_INPUT: [&str; 4] = ["act", "eval", "close_tab", "change_window"];
/// An argument of each action that no request has.
pub const WITH_SCREENSHOT: &str = "screenshot";

pub fn toolset_names() -> Vec<&'static str> {
    TOOLSETS
        .iter()
        .map(|(name, _)| *name)
        .chain([EVERYTHING])
        .collect()
}

pub(super) fn toolset_of(tool: &str) -> Option<&'static str> {
    TOOLSETS
        .iter()
        .find(|(_, tools)| tools.contains(&tool))
        .map(|(name, _)| *name)
}

/// What an MCP host has asked for.
#[derive(Clone, Default)]
pub struct Choice {
    pub(super) toolsets: Vec<String>,
    /// The tools then take no `box`, and none creates or removes one.
    pub(super) only_box: Option<String>,
    pub(super) shows_apps: bool,
}

impl Choice {
    pub fn new(toolsets: Vec<String>, only_box: Option<String>) -> Result<Self> {
        let toolsets: Vec<_> = toolsets
            .iter()
            .map(|name| name.trim().to_lowercase())
            .filter(|name| !name.is_empty())
            .collect();
        if let Some(name) = toolsets
            .iter()
            .find(|name| !toolset_names().contains(&name.as_str()))
        {
            return Err(Error::invalid(format!(
                "there is no toolset {:?}",
                text::shorten(name, 64)
            ))
            .with_hint(text::suggest(name, &toolset_names())));
        }
        Ok(Self {
            toolsets,
            only_box,
            shows_apps: false,
        })
    }

    pub(super) fn from_query(query: &str) -> Result<Self> {
        let (mut toolsets, mut only_box) = (Vec::new(), None);
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match &*name {
                "toolset" | "toolsets" => toolsets.extend(value.split(',').map(str::to_owned)),
                "box" => only_box = Some(value.into_owned()),
                _ => {
                    return Err(Error::invalid(format!(
                        "unknown parameter {:?}",
                        text::shorten(&name, 64)
                    ))
                    .with_hint("the address takes `toolset` and `box`"));
                }
            }
        }
        Self::new(toolsets, only_box)
    }

    fn has(&self, toolset: &str) -> bool {
        toolset == VIEW && self.shows_apps
            || self
                .toolsets
                .iter()
                .any(|name| name == toolset || name == EVERYTHING)
    }

    pub(super) fn offers(&self) -> impl Iterator<Item = Offer> {
        let further = TOOLSETS
            .iter()
            .filter(|(name, _)| self.has(name))
            .flat_map(|(_, names)| *names);
        let all = USUAL.iter().chain(further).map(|name| Offer { name });
        all.filter(|offer| {
            self.only_box.is_none()
                || !["create_box", "list_boxes", "remove_box"].contains(&offer.name)
        })
    }
}

pub(super) struct Offer {
    pub name: &'static str,
}

/// The actions that a batch takes, apart from those that a model has no use for.
pub(super) fn steps() -> impl Iterator<Item = FieldDescriptor> {
    let all: Vec<_> = descriptor_of::<Step>().fields().collect();
    all.into_iter()
        .filter(|step| !["wallpaper", "highlight"].contains(&step.name()))
}

impl Offer {
    pub fn operation(&self) -> &'static Operation {
        catalog::find(self.name).expect("a test lists every tool")
    }

    /// Whether a model may not set the field at this dotted path.
    pub fn withholds(&self, path: &str) -> bool {
        match self.name {
            "create_box" => !CHOICES_FOR_A_BOX.contains(&path),
            "list_boxes" => true,
            "view" => !["box", "screen"].contains(&path),
            // A script can change a page, and this tool promises not to.
            "wait" if path == "js" => true,
            _ => [
                "observe",
                "force",
                "fence",
                "text_only",
                "tile_height",
                "end",
            ]
            .contains(&path),
        }
    }

    pub fn is_action(&self) -> bool {
        self.operation().is_action()
    }

    pub fn tool(&self, choice: &Choice) -> Tool {
        let operation = self.operation();
        let is_omitted = |path: &str| {
            self.withholds(path)
                || path.starts_with("steps.")
                || path == "box" && choice.only_box.is_some()
                || RARE_FIELDS.contains(&path) && !choice.has(FIELDS)
        };
        let mut schema = schema::plain(&operation.method.input(), &is_omitted);
        if let Some(selector) = schema["properties"].get_mut("box") {
            *selector = json!({"type": "string"});
        }
        if self.is_action() {
            schema["properties"][WITH_SCREENSHOT] =
                json!({"type": "boolean", "description": "Also returns the screen."});
        }
        if self.name == "act" {
            schema["properties"]["steps"] = json!({"type": "array", "items": {"type": "object"}, "description": describe_steps(choice)});
        }
        let hints = ToolAnnotations::new()
            .read_only(operation.effect == Effect::Read)
            .destructive(
                operation.effect == Effect::Mutate
                    && !["create_box", "ask_for_help"].contains(&self.name)
                    || MORE_THAN_INPUT.contains(&self.name),
            );
        let tool = Tool::new(
            self.name,
            operation.description(),
            Arc::new(schema.as_object().cloned().unwrap_or_default()),
        )
        .annotate(hints);
        // While help is awaited there is no result yet, so the app gets its link by calling `view`.
        match self.name == "create_box"
            || choice.has(VIEW) && ["view", "ask_for_help"].contains(&self.name)
        {
            true => tool.with_meta(super::app::tool_meta()),
            false => tool,
        }
    }
}

/// The schemas of all steps would be larger than the rest of the list.
fn describe_steps(choice: &Choice) -> String {
    let describe = |step: FieldDescriptor| {
        if choice.offers().any(|offer| offer.name == step.name()) {
            return step.name().to_owned();
        }
        let request = step
            .kind()
            .as_message()
            .expect("a step is a request")
            .clone();
        let fields = shape::nested_fields(&request, Side::Request).into_iter();
        let usual = fields.filter(|field| {
            catalog::is_required(field)
                || !RARE_FIELDS.contains(&field.name())
                    && !["timeout", "transform", "tab", "data"].contains(&field.name())
        });
        let shown = |field: FieldDescriptor| match Shape::of(&field) {
            Shape::List(_) => format!("{}[]", field.name()),
            Shape::Choice(names) if field.name() == "change" => {
                format!("change:{}", shape::values(&names, Side::Request).join("|"))
            }
            _ => field.name().to_owned(),
        };
        format!(
            "{}({})",
            step.name(),
            usual.map(shown).collect::<Vec<_>>().join(",")
        )
    };
    format!(
        "Such as [{}, {}]. A step takes the arguments shown, or those of the tool of its name without box and screenshot: {}",
        r#"{"select": {"target": "Size", "options": ["Small"]}}"#,
        r#"{"click": "Save"}"#,
        steps().map(describe).collect::<Vec<_>>().join(" ")
    )
}
