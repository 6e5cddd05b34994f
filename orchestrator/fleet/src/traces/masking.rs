//! What of a call a trace does not show.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use bytes::Bytes;
use deskbox_proto::{
    catalog::is_typed,
    text::{is_character_key, shorten},
    v1::TraceStep,
};
use prost_reflect::{DynamicMessage, ReflectMessage, Value};
use serde_json::Value as Json;

use crate::masks::Masks;

pub const MASK: &str = "********";
/// A usual snapshot fits.
const MOST_CHARACTERS: usize = 20_000;
const MOST_ITEMS: usize = 1000;
/// Whether these hold a password is told by their results.
const KEYSTROKES: [&str; 2] = ["TypeRequest", "FillRequest"];
/// Credentials travel in these as a matter of course.
const CONFIDENTIAL: [&str; 8] = [
    "BoxSpec.env",
    "ExecRequest.env",
    "ExecRequest.stdin",
    "SpecFile.text",
    "WriteFileRequest.text",
    "ClipboardContents.text",
    "CdpCallRequest.params",
    "CdpCallResponse.result",
];

fn texts_in(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::List(items) => items.iter_mut().flat_map(texts_in).collect(),
        Value::Map(entries) => entries.values_mut().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

/// Masks the fields that are never shown, and drops bytes.
pub fn conceal(message: &mut DynamicMessage) {
    let descriptor = message.descriptor();
    for (field, value) in message.fields_mut() {
        let is_confidential = CONFIDENTIAL
            .iter()
            .any(|path| path.split_once('.') == Some((descriptor.name(), field.name())));
        if is_confidential
            || !texts_in(value).is_empty()
                && !KEYSTROKES.contains(&descriptor.name())
                && is_typed(&field)
        {
            texts_in(value)
                .into_iter()
                .for_each(|text| MASK.clone_into(text));
        } else if let Value::Bytes(bytes) = value {
            bytes.clear();
        }
    }
    deskbox_proto::json::children(message).for_each(conceal);
}

/// Masks what one action types, and gives that.
pub fn take_keystrokes(action: &mut DynamicMessage) -> Vec<String> {
    let names: &[&str] = match action.descriptor().name() {
        "TypeRequest" => &["text"],
        "FillRequest" => &["value"],
        "KeyRequest" => &["keys"],
        "CallToolRequest" => &["call"],
        _ => &[],
    };
    let fields = action
        .fields_mut()
        .filter(|(field, _)| names.contains(&field.name()));
    let texts = fields.flat_map(|(field, value)| {
        texts_in(value)
            .into_iter()
            .filter(move |text| field.name() != "keys" || is_character_key(text))
    });
    texts
        .map(|text| std::mem::replace(text, MASK.to_owned()))
        .collect()
}

/// Moves the images that vendors' tools return as Base64 out of `json`.
pub fn take_inline_images(json: &mut Json, images: &mut Vec<Bytes>) {
    match json {
        Json::String(text) => {
            let encoded = text
                .strip_prefix("data:image/")
                .and_then(|rest| rest.split_once(','))
                .map_or(text.as_str(), |(_, encoded)| encoded);
            if ["iVBORw0KGgo", "/9j/"]
                .iter()
                .any(|start| encoded.starts_with(start))
                && let Ok(image) = BASE64.decode(encoded)
            {
                images.push(image.into());
                *text = format!("(frame {})", images.len());
            }
        }
        Json::Array(items) => items
            .iter_mut()
            .for_each(|item| take_inline_images(item, images)),
        Json::Object(members) => members
            .values_mut()
            .for_each(|member| take_inline_images(member, images)),
        _ => {}
    }
}

/// With long texts and lists cut.
pub fn shown(json: Json) -> Json {
    match json {
        Json::String(text) => shorten(&text, MOST_CHARACTERS).into(),
        Json::Array(items) => items.into_iter().take(MOST_ITEMS).map(shown).collect(),
        Json::Object(members) => members
            .into_iter()
            .take(MOST_ITEMS)
            .map(|(name, value)| (name, shown(value)))
            .collect(),
        other => other,
    }
}

pub fn hide(masks: &Masks, step: &mut TraceStep) {
    for written in [&mut step.arguments, &mut step.result] {
        // Looking first spares nearly every step its parsing.
        if masks.masked(written).is_some()
            && let Ok(mut json) = serde_json::from_str(written)
        {
            masks.hide_in_json(&mut json);
            *written = json.to_string();
        }
    }
    masks.hide_in_text(&mut step.subject);
    masks.hide_in_text(&mut step.outcome);
    step.error = step.error.take().map(|error| masks.hide_in_error(error));
}
