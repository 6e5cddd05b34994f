//! OpenAI's `computer_call` items, with a batch of `actions` or the preview's one `action`.

use deskbox_proto::{Error, Result, text::shorten};
use serde_json::{Value, json};

use crate::{
    Turn,
    arguments::{Arguments, unknown_action},
    view::{Picture, Step, Vendor, View},
};

const MOST_ACTIONS: usize = 1000;
const ACTIONS: [&str; 9] = [
    "click",
    "double_click",
    "move",
    "drag",
    "scroll",
    "keypress",
    "type",
    "wait",
    "screenshot",
];

pub fn concerns(call: &Value) -> Vec<&str> {
    let checks = call["pending_safety_checks"]
        .as_array()
        .into_iter()
        .flatten();
    checks
        .map(|check| {
            check["message"]
                .as_str()
                .or(check["code"].as_str())
                .unwrap_or("a safety check")
        })
        .collect()
}

/// The result has no place for an error, so a message for the model goes to `remarks`.
pub async fn answer(turn: &mut Turn, call: &Value, remarks: &mut Vec<Value>) -> Result<Value> {
    if call["type"] == "function_call" {
        let refusal = Error::unsupported(format!(
            "there is no tool {} here",
            shorten(&call["name"].to_string(), 64)
        ));
        let result = json!({"type": "function_call_output", "call_id": call["call_id"], "output": refusal.message});
        return Ok(turn.noting(Err(refusal)).unwrap_or(result));
    }
    let view = turn.view(Vendor::Other).await?;
    if let Err(error) = turn.act(run(&view, Arguments(call))).await {
        remarks.push(json!({"type": "message", "role": "user", "content": format!("The computer call failed: {}", error.in_full())}));
    }
    let Picture { media_type, base64 } = view.screenshot().await?;
    let mut result = json!({"type": "computer_call_output", "call_id": call["call_id"], "output": {"type": "computer_screenshot"}});
    result["output"]["image_url"] = format!("data:{media_type};base64,{base64}").into();
    if !concerns(call).is_empty() {
        result["acknowledged_safety_checks"] = call["pending_safety_checks"].clone();
    }
    Ok(result)
}

async fn run(view: &View, call: Arguments<'_>) -> Result<()> {
    let actions = match call.optional("actions", Arguments::list)? {
        Some(actions) if !actions.is_empty() || !call.has("action") => actions,
        _ => std::slice::from_ref(&call.0["action"]),
    };
    if actions.len() > MOST_ACTIONS {
        return Err(Error::invalid(format!(
            "a call has at most {MOST_ACTIONS} actions"
        )));
    }
    for (action, position) in actions.iter().zip(1..) {
        let done = async { view.run(steps(view, Arguments(action))?).await }.await;
        done.map_err(|error| {
            error.within(format_args!(
                "it stopped at action {position} of {}",
                actions.len()
            ))
        })?;
    }
    Ok(())
}

fn steps(view: &View, action: Arguments<'_>) -> Result<Vec<Step>> {
    action.check_has_only(&[
        "type", "x", "y", "button", "keys", "path", "text", "scroll_x", "scroll_y",
    ])?;
    let point = |at: Arguments<'_>| at.point("x", "y").map(|point| point.to_string());
    let keys = action
        .optional("keys", Arguments::chord)?
        .unwrap_or_default();
    let click = |button: &str, count: u32| {
        Ok::<_, Error>(vec![view.pointing(
            "click",
            json!({"target": point(action)?, "button": button, "count": count, "hold": keys}),
        )])
    };
    let go = || point(action).map(|target| view.pointing("move", json!({"target": target})));
    Ok(match action.text("type")? {
        "click" => match action
            .optional("button", Arguments::text)?
            .unwrap_or("left")
        {
            "wheel" => click("middle", 1)?,
            button => click(button, 1)?,
        },
        "double_click" => click("left", 2)?,
        "move" if keys.is_empty() => vec![go()?],
        // If the move is refused, the keys must not be down yet.
        "move" => {
            view.check_shows(action.point("x", "y")?)?;
            vec![
                ("hold", json!({"key": keys})),
                go()?,
                ("release", json!({"key": keys})),
            ]
        }
        "drag" => {
            let path: Result<Vec<_>> = action
                .list("path")?
                .iter()
                .map(|at| point(Arguments(at)).map_err(|error| error.within("a point of `path`")))
                .collect();
            vec![view.pointing("drag", json!({"path": path?, "hold": keys}))]
        }
        "scroll" => {
            let along = |name, [back, on]: [&str; 2]| {
                let distance = action.optional(name, Arguments::integer)?.unwrap_or(0);
                Ok::<_, Error>(view.scrolling(
                    if distance < 0 { back } else { on },
                    distance.unsigned_abs(),
                    &keys,
                ))
            };
            [
                Some(go()?),
                along("scroll_y", ["up", "down"])?,
                along("scroll_x", ["left", "right"])?,
            ]
            .into_iter()
            .flatten()
            .collect()
        }
        "keypress" => vec![("key", json!({"keys": [action.chord("keys")?]}))],
        "type" => vec![("type", json!({"text": action.text("text")?}))],
        "wait" => vec![("wait", json!({"duration": "1s"}))],
        "screenshot" => Vec::new(),
        other => return Err(unknown_action(other, &ACTIONS)),
    })
}
