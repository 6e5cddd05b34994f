//! What the agent loops share: their arguments, their box, and JSON in both directions.

use std::env;

use deskbox_sdk::{Client, Lease, v1};
use serde_json::Value;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub const MOST_TURNS: usize = 50;

pub fn task_and_model(usual_model: &str) -> Outcome<(String, String)> {
    Ok((
        env::args().nth(1).ok_or("give a task")?,
        env::args().nth(2).unwrap_or(usual_model.into()),
    ))
}

/// A box, and the tools that the model is told of.
pub async fn start(dialect: v1::Dialect) -> Outcome<(Lease, Value)> {
    let spec = v1::BoxSpec {
        url: "/usr/share/deskbox/welcome.html".into(),
        ..Default::default()
    };
    let desk = Client::new()?
        .lease(v1::CreateBoxRequest {
            spec: Some(spec),
            ..Default::default()
        })
        .await?;
    let tools = desk.declare_tools(dialect).await?.tools.parse()?;
    Ok((desk, tools))
}

pub async fn ask(request: reqwest::RequestBuilder, body: Value) -> Outcome<Value> {
    let response = request.json(&body).send().await?;
    match response.status().is_success() {
        true => Ok(response.json().await?),
        false => Err(response.text().await?.into()),
    }
}

/// Prints what the model said, and carries out its calls. One that its vendor flagged is refused unless it is `confirmed`.
pub async fn answer(desk: &Lease, turn: &Value) -> Outcome<Vec<Value>> {
    let texts = turn.as_array().into_iter().flatten().filter_map(|item| {
        item["text"]
            .as_str()
            .or(item["content"][0]["text"].as_str())
    });
    texts.for_each(|text| println!("{text}"));
    Ok(serde_json::from_str(
        &desk.call_tool(turn.to_string()).await?.result,
    )?)
}
