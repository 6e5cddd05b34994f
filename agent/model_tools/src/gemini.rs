//! Gemini's function calls, in the current vocabulary and in that of 2.5.

use deskbox_proto::{
    Error, Result,
    v1::{BrowserRequest, Point, Rect, browser_client::BrowserClient},
};
use serde_json::{Value, json};

use crate::{
    Turn,
    arguments::{Arguments, unknown_action},
    view::{LONGEST_HOLD, Picture, Step, Vendor, View},
};

/// Points run from 0 up to this along each axis, whatever the screen's size.
const GRID: u32 = 1000;
const BLANK_PAGE: &str = "about:blank";
const SEARCH_PAGE: &str = "https://www.google.com";
const ACTIONS: [&str; 20] = [
    "click",
    "double_click",
    "triple_click",
    "middle_click",
    "right_click",
    "mouse_down",
    "mouse_up",
    "move",
    "type",
    "press_key",
    "key_down",
    "key_up",
    "hotkey",
    "scroll",
    "drag_and_drop",
    "wait",
    "take_screenshot",
    "navigate",
    "go_back",
    "go_forward",
];

/// How the call was wrapped, which is how its response must be.
#[derive(Clone, Copy)]
enum Envelope {
    None,
    Part,
    InteractionStep,
}

pub struct Call<'a> {
    envelope: Envelope,
    function: &'a Value,
    arguments: Arguments<'a>,
}

impl<'a> Call<'a> {
    pub fn recognize(item: &'a Value) -> Option<Self> {
        let in_part = [&item["functionCall"], &item["function_call"]]
            .into_iter()
            .find(|call| call.is_object());
        let (envelope, function, key) = match (in_part, item["type"].as_str()) {
            (Some(call), _) => (Envelope::Part, call, "args"),
            (None, Some("function_call")) => (Envelope::InteractionStep, item, "arguments"),
            (None, None) if item["input"].is_null() => (Envelope::None, item, "args"),
            _ => return None,
        };
        function["name"].is_string().then(|| Self {
            envelope,
            function,
            arguments: Arguments(&function[key]),
        })
    }

    pub fn concern(&self) -> Option<&'a str> {
        let decision = &self.arguments.0["safety_decision"];
        let is_flagged = !decision.is_null() && decision["decision"] != "regular";
        is_flagged.then(|| {
            decision["explanation"]
                .as_str()
                .unwrap_or("a safety decision")
        })
    }
}

pub async fn answer(turn: &mut Turn, call: &Call<'_>) -> Result<Value> {
    let (view, name) = (
        turn.view(Vendor::Other).await?,
        call.function["name"].as_str().unwrap_or_default(),
    );
    let outcome = turn
        .act(async { view.run(steps(&view, name, call.arguments).await?).await })
        .await;
    let mut response = json!({"url": front_url(&view).await.as_deref().unwrap_or(BLANK_PAGE)});
    match &outcome {
        Ok(report) if report.is_empty() => {}
        Ok(report) => response["output"] = report.as_str().into(),
        Err(error) => response["error"] = error.in_full().into(),
    }
    if call.arguments.has("safety_decision") {
        response["safety_acknowledgement"] = "true".into();
    }
    let (Picture { media_type, base64 }, id) = (view.screenshot().await?, &call.function["id"]);
    if let Envelope::InteractionStep = call.envelope {
        let content = json!([{"type": "text", "text": response.to_string()}, {"type": "image", "mime_type": media_type, "data": base64}]);
        return Ok(
            json!({"type": "function_result", "call_id": id, "name": name, "is_error": outcome.is_err(), "result": content}),
        );
    }
    let mut result = json!({"name": name, "response": response, "parts": [{"inlineData": {"mimeType": media_type, "data": base64}}]});
    if !id.is_null() {
        result["id"] = id.clone();
    }
    Ok(match call.envelope {
        Envelope::Part => json!({"functionResponse": result}),
        _ => result,
    })
}

async fn front_url(view: &View) -> Option<String> {
    let request = BrowserRequest {
        screen: view.number,
        ..BrowserRequest::default()
    };
    let tabs = BrowserClient::new(view.api.clone())
        .list_tabs(request)
        .await
        .ok()?
        .into_inner()
        .tabs;
    tabs.into_iter().find(|tab| tab.active).map(|tab| tab.url)
}

fn on_screen(position: u32, length: u32) -> u32 {
    position.saturating_mul(length) / GRID
}

async fn steps(view: &View, name: &str, arguments: Arguments<'_>) -> Result<Vec<Step>> {
    let point = |x, y| {
        let (x, y) = (arguments.count(x)?, arguments.count(y)?);
        if x.max(y) >= GRID {
            return Err(Error::invalid(format!(
                "{x},{y} is outside the screen, whose points run from 0 to {}",
                GRID - 1
            )));
        }
        Ok(Point {
            x: on_screen(x, view.screen.width).cast_signed(),
            y: on_screen(y, view.screen.height).cast_signed(),
        }
        .to_string())
    };
    let click = |button: &str, count: u32| {
        point("x", "y").map(|target| {
            (
                "click",
                json!({"target": target, "button": button, "count": count}),
            )
        })
    };
    let go = || point("x", "y").map(|target| ("move", json!({"target": target})));
    let go_if_given = |step| {
        Ok::<_, Error>(
            arguments
                .has("x")
                .then(go)
                .transpose()?
                .into_iter()
                .chain(step)
                .collect(),
        )
    };
    let press = |chord: &str| ("key", json!({"keys": [chord]}));
    let typed = |enter_by_default| {
        let enter = arguments
            .optional("press_enter", Arguments::flag)?
            .unwrap_or(enter_by_default);
        Ok::<_, Error>(
            [("type", json!({"text": arguments.text("text")?}))]
                .into_iter()
                .chain(enter.then(|| press("Enter"))),
        )
    };
    let wheel = |share: u32| {
        let direction = arguments.text("direction")?;
        let is_sideways = ["left", "right"].contains(&direction.to_lowercase().as_str());
        let length = if is_sideways {
            view.size.width
        } else {
            view.size.height
        };
        Ok::<_, Error>(view.scrolling(direction, on_screen(share, length), ""))
    };
    let open = |url: &str| ("open", json!({"url": url}));
    Ok(match name {
        "click" | "click_at" => vec![click("left", 1)?],
        "double_click" => vec![click("left", 2)?],
        "triple_click" => vec![click("left", 3)?],
        "middle_click" => vec![click("middle", 1)?],
        "right_click" => vec![click("right", 1)?],
        "move" | "hover_at" => vec![go()?],
        "mouse_down" => go_if_given(Some((
            "hold",
            json!({"key": "button:left", "duration": LONGEST_HOLD}),
        )))?,
        "mouse_up" => go_if_given(Some(("release", json!({"key": "button:left"}))))?,
        "type" => typed(false)?.collect(),
        "type_text_at" => {
            let clears = arguments
                .optional("clear_before_typing", Arguments::flag)?
                .unwrap_or(true);
            let clearing = clears.then(|| ("key", json!({"keys": ["ctrl+a", "Delete"]})));
            [click("left", 1)?]
                .into_iter()
                .chain(clearing)
                .chain(typed(true)?)
                .collect()
        }
        "press_key" => vec![press(&arguments.chord("key")?)],
        "hotkey" | "key_combination" => vec![press(&arguments.chord("keys")?)],
        "key_down" => vec![(
            "hold",
            json!({"key": arguments.chord("key")?, "duration": LONGEST_HOLD}),
        )],
        "key_up" => vec![("release", json!({"key": arguments.chord("key")?}))],
        "scroll" if !arguments.has("magnitude") => {
            let distance = arguments
                .optional("magnitude_in_pixels", Arguments::count)?
                .unwrap_or(300);
            go_if_given(view.scrolling(arguments.text("direction")?, distance, ""))?
        }
        "scroll" | "scroll_at" => go_if_given(wheel(
            arguments
                .optional("magnitude", Arguments::count)?
                .unwrap_or(800),
        )?)?,
        "scroll_document" => [(
            "move",
            json!({"target": Rect::from(view.screen).middle().to_string()}),
        )]
        .into_iter()
        .chain(wheel(700)?)
        .collect(),
        "drag_and_drop" => {
            let path = match arguments.has("start_x") {
                true => [point("start_x", "start_y")?, point("end_x", "end_y")?],
                false => [point("x", "y")?, point("destination_x", "destination_y")?],
            };
            vec![("drag", json!({"path": path}))]
        }
        "wait" => vec![(
            "wait",
            json!({"duration": arguments.optional("seconds", Arguments::seconds)?.as_deref().unwrap_or("1s")}),
        )],
        "wait_5_seconds" => vec![("wait", json!({"duration": "5s"}))],
        "take_screenshot" => Vec::new(),
        "navigate" => vec![open(arguments.text("url")?)],
        "search" => vec![open(SEARCH_PAGE)],
        "go_back" => vec![("back", json!({}))],
        "go_forward" => vec![("forward", json!({}))],
        "open_web_browser" if front_url(view).await.is_some() => {
            vec![("switch_tab", json!({"tab": ""}))]
        }
        "open_web_browser" => vec![open(BLANK_PAGE)],
        _ => return Err(unknown_action(name, &ACTIONS)),
    })
}
