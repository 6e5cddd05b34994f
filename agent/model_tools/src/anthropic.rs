//! Anthropic's `tool_use` blocks: the computer toolset, the older `computer` tool, bash and the text editor.

use deskbox_proto::{Error, Result, text::shorten, v1::Point};
use serde_json::{Value, json};

use crate::{
    Turn,
    arguments::{Arguments, unknown_action},
    view::{LONGEST_HOLD, Picture, Step, Vendor, View},
};

const MOST_REPEATS: u32 = 1000;
const ACTIONS: [&str; 17] = [
    "left_click",
    "right_click",
    "middle_click",
    "double_click",
    "triple_click",
    "left_click_drag",
    "mouse_move",
    "left_mouse_down",
    "left_mouse_up",
    "cursor_position",
    "screenshot",
    "scroll",
    "type",
    "key",
    "hold_key",
    "wait",
    "zoom",
];

const ARGUMENTS: [&str; 10] = [
    "action",
    "coordinate",
    "start_coordinate",
    "text",
    "key",
    "repeat",
    "duration",
    "region",
    "scroll_direction",
    "scroll_amount",
];

pub async fn answer(turn: &mut Turn, call: &Value) -> Value {
    let mut result = json!({"type": "tool_result", "tool_use_id": call["id"]});
    if !call["toolset_name"].is_null() {
        result["toolset_name"] = call["toolset_name"].clone();
    }
    match run(turn, call).await {
        Ok(content) => result["content"] = content.into(),
        Err(error) => {
            (result["content"], result["is_error"]) = (json!([text(&error.in_full())]), true.into())
        }
    }
    result
}

/// The API refuses a text block that is blank.
fn text(text: &str) -> Value {
    json!({"type": "text", "text": if text.trim().is_empty() { "Done." } else { text }})
}

fn image(Picture { media_type, base64 }: Picture) -> Value {
    let mut block =
        json!({"type": "image", "source": {"type": "base64", "media_type": media_type}});
    block["source"]["data"] = base64.into();
    block
}

async fn run(turn: &mut Turn, call: &Value) -> Result<Vec<Value>> {
    let (name, input) = (
        call["name"].as_str().unwrap_or_default(),
        Arguments(&call["input"]),
    );
    let service = turn.service.clone();
    let said = match (call["toolset_name"].as_str(), name) {
        (Some("computer"), _) | (None, "computer") => {
            let (view, is_member) = (turn.view(Vendor::Anthropic).await, name != "computer");
            let action = async {
                let action = if is_member {
                    name
                } else {
                    input.text("action")?
                };
                computer(&view?, action, input, !is_member).await
            };
            return turn.act(action).await;
        }
        (None, "bash") => {
            service
                .shells
                .answer(&service.api, turn.screen, input)
                .await
        }
        (None, "str_replace_based_edit_tool" | "str_replace_editor") => {
            service.editor.answer(input).await
        }
        (None, member) if ACTIONS.contains(&member) => Err(Error::invalid(format!(
            "the call of `{member}` lacks its `toolset_name`"
        ))),
        (toolset, _) => Err(Error::unsupported(format!(
            "there is no tool {:?} here",
            shorten(toolset.unwrap_or(name), 64)
        ))),
    };
    turn.noting(said).map(|said| vec![text(&said)])
}

/// The older tool shows the screen after each action, and the toolset only when it is asked to.
async fn computer(
    view: &View,
    action: &str,
    input: Arguments<'_>,
    shows_screen: bool,
) -> Result<Vec<Value>> {
    input.check_has_only(&ARGUMENTS)?;
    Ok(match action {
        "screenshot" => vec![image(view.screenshot().await?)],
        "zoom" => vec![image(view.zoom(input.integers("region")?).await?)],
        "cursor_position" => {
            let Point { x, y } = view.seen(view.pointer().await?);
            vec![text(&format!("X={x},Y={y}"))]
        }
        _ => {
            let mut content = vec![text(&view.run(steps(view, action, input).await?).await?)];
            if shows_screen {
                content.push(image(view.screenshot().await?));
            }
            content
        }
    })
}

async fn steps(view: &View, action: &str, input: Arguments<'_>) -> Result<Vec<Step>> {
    let point = |name| {
        input
            .integers(name)
            .map(|[x, y]| Point { x, y }.to_string())
    };
    // The older tool has named the keys to hold both ways.
    let held = || {
        Ok::<_, Error>(
            input
                .optional("text", Arguments::text)?
                .or(input.optional("key", Arguments::text)?)
                .unwrap_or_default(),
        )
    };
    let click = async |button: &str, count: u32| {
        let mut request = json!({"button": button, "count": count, "hold": held()?});
        Ok::<_, Error>(vec![if input.has("coordinate") {
            request["target"] = point("coordinate")?.into();
            view.pointing("click", request)
        } else {
            request["target"] = view.pointer().await?.to_string().into();
            ("click", request)
        }])
    };
    let go = || point("coordinate").map(|target| view.pointing("move", json!({"target": target})));
    Ok(match action {
        "left_click" => click("left", 1).await?,
        "right_click" => click("right", 1).await?,
        "middle_click" => click("middle", 1).await?,
        "double_click" => click("left", 2).await?,
        "triple_click" => click("left", 3).await?,
        "mouse_move" => vec![go()?],
        "left_click_drag" => {
            let start = match input.has("start_coordinate") {
                true => point("start_coordinate")?,
                false => view.seen(view.pointer().await?).to_string(),
            };
            vec![view.pointing(
                "drag",
                json!({"path": [start, point("coordinate")?], "hold": held()?}),
            )]
        }
        "left_mouse_down" => vec![(
            "hold",
            json!({"key": "button:left", "duration": LONGEST_HOLD}),
        )],
        "left_mouse_up" => vec![("release", json!({"key": "button:left"}))],
        "scroll" => {
            let (direction, notches) = (
                input.text("scroll_direction")?,
                input.count("scroll_amount")?,
            );
            let wheel = (
                "scroll",
                json!({"direction": direction, "notches": notches, "hold": held()?}),
            );
            input
                .has("coordinate")
                .then(go)
                .transpose()?
                .into_iter()
                .chain((notches != 0).then_some(wheel))
                .collect()
        }
        "type" => vec![("type", json!({"text": input.text("text")?}))],
        "key" => match input.optional("repeat", Arguments::count)?.unwrap_or(1) {
            repeat @ 1..=MOST_REPEATS => vec![(
                "key",
                json!({"keys": vec![input.text("text")?; repeat as usize]}),
            )],
            _ => {
                return Err(Error::invalid(format!(
                    "`repeat` is from 1 to {MOST_REPEATS}"
                )));
            }
        },
        "hold_key" => {
            let (key, duration) = (input.text("text")?, input.seconds("duration")?);
            vec![
                ("hold", json!({"key": key, "duration": duration})),
                ("wait", json!({"duration": duration})),
                ("release", json!({"key": key})),
            ]
        }
        "wait" => vec![("wait", json!({"duration": input.seconds("duration")?}))],
        _ => return Err(unknown_action(action, &ACTIONS)),
    })
}
