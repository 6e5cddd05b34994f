//! From a tool's arguments to a request that suits a model.

use deskbox_proto::{
    Error, Result, json,
    transport::Transport,
    v1::{
        BoxSpec, Capture, Observe, ResizeRequest, ScreenRequest, ScreenshotRequest, Size,
        desktop_client::DesktopClient,
    },
};
use prost_reflect::{DynamicMessage, ReflectMessage, Value};
use serde_json::{Map, Value as Json};

use super::tools::{Offer, WITH_SCREENSHOT};

/// A page of the usual width is then not shrunk.
const TILE_HEIGHT: u32 = 900;
const FILE_BYTES: u64 = 32_000;
const MOST_FILE_BYTES: u64 = 100_000;

/// How the points of a call's image relate to those that actions take.
#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Plain,
    OwnTransform,
}

pub fn read(offer: &Offer, mut arguments: Map<String, Json>) -> Result<DynamicMessage> {
    let wants_screenshot = match offer
        .is_action()
        .then(|| arguments.shift_remove(WITH_SCREENSHOT))
        .flatten()
    {
        None | Some(Json::Null | Json::Bool(false)) => false,
        Some(Json::Bool(true)) => true,
        Some(_) => return Err(Error::invalid("`screenshot` is true or false")),
    };
    // Models often leave out the `spec` around its fields.
    if offer.name == "create_box" && !arguments.contains_key("spec") {
        let (spec, rest): (Map<_, _>, _) = arguments.into_iter().partition(|(name, _)| {
            json::field_named(&json::descriptor_of::<BoxSpec>(), name).is_some()
        });
        arguments = rest;
        arguments.insert("spec".to_owned(), spec.into());
    }
    let mut request = json::decode(&offer.operation().method.input(), &arguments.into())?;
    // The decoded message is checked, because a field has more than one spelling in JSON.
    if let Some(path) = paths(&request)
        .into_iter()
        .find(|path| offer.withholds(path))
    {
        return Err(Error::denied(format!("`{path}` cannot be set over MCP")).with_hint(match offer.name {
            "create_box" => "only the user can give that to new boxes, with a flag of `deskbox mcp` such as --host-port or --mount",
            _ => "leave it out",
        }));
    }
    let observe = Observe {
        settle: offer.name != "wait",
        screenshot: wants_screenshot.then(Capture::within_model_limits),
        ..Observe::default()
    };
    for (name, value) in [
        ("observe", Value::Message(json::to_dynamic(&observe))),
        ("text_only", Value::Bool(true)),
        ("end", Value::Bool(true)),
    ] {
        let _ = request.try_set_field_by_name(name, value);
    }
    if let Some(Value::U64(limit)) = request
        .get_field_by_name_mut("limit")
        .filter(|_| offer.name == "read_file")
    {
        *limit = if *limit == 0 {
            FILE_BYTES
        } else {
            MOST_FILE_BYTES.min(*limit)
        };
    }
    Ok(request)
}

/// The dotted paths of the fields that are set, two levels deep.
fn paths(request: &DynamicMessage) -> Vec<String> {
    let mut all = Vec::new();
    for (field, value) in request.fields() {
        all.push(field.name().to_owned());
        all.extend(
            value
                .as_message()
                .into_iter()
                .flat_map(DynamicMessage::fields)
                .map(|(inner, _)| format!("{}.{}", field.name(), inner.name())),
        );
    }
    all
}

/// A large screen is shrunk for a model, whose points and regions are then in the pixels of that image.
pub async fn frame(transport: &Transport, request: &mut DynamicMessage) -> Result<Framing> {
    let limits = Capture::within_model_limits();
    let place = ScreenRequest {
        r#box: request
            .get_field_by_name("box")
            .and_then(|name| Some(name.as_str()?.to_owned()))
            .unwrap_or_default(),
        screen: request
            .get_field_by_name("screen")
            .and_then(|number| number.as_u32())
            .unwrap_or(0),
    };
    let screen = async || {
        Ok::<Size, Error>(
            DesktopClient::new(transport.clone())
                .screen_size(place.clone())
                .await?
                .into_inner(),
        )
    };
    if let Some(mut shot) = super::typed::<ScreenshotRequest>(request) {
        let capture = shot.capture.get_or_insert_default();
        let is_plain = *capture
            == Capture {
                marks: capture.marks,
                pointer: capture.pointer,
                ..Capture::default()
            };
        if let Some(region) = &mut capture.region {
            let screen = screen().await?;
            *region = region.rescaled(limits.size_of(screen), screen);
        }
        for (asked, most) in [
            (&mut capture.max_size, limits.max_size),
            (&mut capture.max_pixels, limits.max_pixels),
        ] {
            *asked = if *asked == 0 { most } else { most.min(*asked) };
        }
        shot.tile_height = if shot.full { TILE_HEIGHT } else { 0 };
        *request = json::to_dynamic(&shot);
        return Ok(if is_plain {
            Framing::Plain
        } else {
            Framing::OwnTransform
        });
    }
    let mut size = None;
    for action in actions(request) {
        if let Some(resize) = super::typed::<ResizeRequest>(action) {
            size = resize.size;
        } else if !action.has_field_by_name("transform") {
            let screen = match size {
                Some(size) => size,
                None => *size.insert(screen().await?),
            };
            if limits.size_of(screen) != screen {
                action.set_field_by_name("transform", Value::String(limits.transform_of(screen)));
            }
        }
    }
    Ok(Framing::Plain)
}

/// The request, or in order the steps in it, that take points or change the screen's size.
fn actions(request: &mut DynamicMessage) -> Vec<&mut DynamicMessage> {
    let descriptor = request.descriptor();
    match descriptor.get_field_by_name("transform").is_some()
        || descriptor == json::descriptor_of::<ResizeRequest>()
    {
        true => vec![request],
        false => json::children(request).flat_map(actions).collect(),
    }
}
