//! Which operations a model is offered. Their schemas and hints come from the catalog.

use std::sync::Arc;

use deskbox_proto::{
    Error, Result,
    catalog::{self, Operation},
    json,
    schema::{self, Side},
    v1::Effect,
};
use prost_reflect::DynamicMessage;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::Value;

pub struct Offer {
    pub name: &'static str,
    /// Dotted paths of the fields that are the server's owner's to set, and not a model's.
    withheld: &'static [&'static str],
}

const fn whole(name: &'static str) -> Offer {
    Offer {
        name,
        withheld: &[],
    }
}

/// Actions always settle, and a model takes its screenshots itself, so their tools can stay small.
const fn action(name: &'static str) -> Offer {
    Offer {
        name,
        withheld: &["observe", "motion", "seed", "pin"],
    }
}

/// Long lists cost a model tokens at every turn, so it gets these first ones unless it asks for all.
const USUAL: usize = 15;
/// The short list leaves these out of its schemas too.
const RARE_FIELDS: [&str; 7] = [
    "screen",
    "depth",
    "context",
    "delay",
    "pixels",
    "quiet",
    "capture.quality",
];
/// Vision models shrink a taller image until its text cannot be read.
const TILE_HEIGHT: u32 = 1500;

pub fn offers(all: bool) -> &'static [Offer] {
    if all { OFFERS } else { &OFFERS[..USUAL] }
}

const OFFERS: &[Offer] = &[
    Offer {
        name: "create_box",
        withheld: &[
            "spec.network",
            "spec.allow_domains",
            "spec.locale",
            "spec.keyboard",
            "spec.timezone",
            "spec.image",
            "spec.image_dir",
            "spec.proxy",
            "spec.ca_certificates",
            "spec.files",
            "spec.setup",
            "placement",
        ],
    },
    Offer {
        name: "list_boxes",
        withheld: &["pooled"],
    },
    Offer {
        name: "remove_box",
        withheld: &["force"],
    },
    Offer {
        name: "screenshot",
        withheld: &["tile_height"],
    },
    Offer {
        name: "snapshot",
        withheld: &["fence", "text_only"],
    },
    action("click"),
    action("fill"),
    action("select"),
    action("scroll"),
    action("type"),
    action("key"),
    action("wait"),
    action("open"),
    action("launch"),
    whole("exec"),
    action("move"),
    action("drag"),
    whole("list_windows"),
    action("change_window"),
    whole("find"),
    Offer {
        name: "read",
        withheld: &["fence"],
    },
    whole("options"),
    action("check"),
    action("uncheck"),
    action("deselect"),
    action("focus"),
    action("invoke"),
    action("attach"),
    action("back"),
    action("forward"),
    action("reload"),
    whole("list_tabs"),
    action("switch_tab"),
    action("close_tab"),
    action("answer_dialog"),
    action("eval"),
    whole("console"),
    whole("requests"),
    whole("downloads"),
];

impl Offer {
    pub fn operation(&self) -> &'static Operation {
        catalog::find(self.name).expect("a test lists the tools")
    }

    pub fn tool(&self, with_rare_fields: bool) -> Tool {
        let omitted = [
            self.withheld,
            if with_rare_fields { &[] } else { &RARE_FIELDS },
        ]
        .concat();
        let operation = self.operation();
        let schema = schema::of_message(&operation.method.input(), Side::Request, &omitted);
        let reads = operation.effect == Effect::Read;
        Tool::new(
            self.name,
            operation.description(),
            Arc::new(schema.as_object().cloned().unwrap_or_default()),
        )
        .annotate(
            ToolAnnotations::new()
                .read_only(reads)
                .destructive(operation.effect == Effect::Mutate),
        )
    }

    pub fn request(&self, arguments: &Value) -> Result<DynamicMessage> {
        let mut request = json::decode(&self.operation().method.input(), arguments)?;
        // The decoded message is checked, because a field has more than one spelling in JSON.
        if let Some(path) = self.withheld.iter().find(|path| is_set(&request, path)) {
            return Err(Error::denied(format!("`{path}` cannot be set over MCP")));
        }
        if let Some(observe) = request
            .get_field_by_name_mut("observe")
            .and_then(|field| field.as_message_mut())
        {
            observe.set_field_by_name("settle", prost_reflect::Value::Bool(self.name != "wait"));
        }
        for flag in ["fence", "text_only"]
            .into_iter()
            .filter(|flag| self.withheld.contains(flag))
        {
            request.set_field_by_name(flag, prost_reflect::Value::Bool(true));
        }
        if request.has_field_by_name("full") {
            request.set_field_by_name("tile_height", prost_reflect::Value::U32(TILE_HEIGHT));
        }
        Ok(request)
    }
}

fn is_set(message: &DynamicMessage, path: &str) -> bool {
    match path.split_once('.') {
        Some((outer, inner)) => {
            let value = message.get_field_by_name(outer);
            value.is_some_and(|value| {
                value
                    .as_message()
                    .is_some_and(|nested| is_set(nested, inner))
            })
        }
        None => message.has_field_by_name(path),
    }
}
