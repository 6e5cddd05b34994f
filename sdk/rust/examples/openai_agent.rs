//! Lets an OpenAI model use a box. Its arguments are a task and a model, and it needs OPENAI_API_KEY.

mod shared;

use std::env;

use deskbox_sdk::v1::Dialect;
use serde_json::json;

#[tokio::main]
async fn main() -> shared::Outcome<()> {
    let (task, model) = shared::task_and_model("gpt-6-sol")?;
    let api = env::var("OPENAI_BASE_URL").unwrap_or("https://api.openai.com/v1".into());
    let (http, key) = (reqwest::Client::new(), env::var("OPENAI_API_KEY")?);
    let (desk, tools) = shared::start(Dialect::Openai).await?;
    let mut body = json!({"model": model, "tools": tools, "input": task});
    for _ in 0..shared::MOST_TURNS {
        let request = http.post(format!("{api}/responses")).bearer_auth(&key);
        let reply = shared::ask(request, body.clone()).await?;
        let results = shared::answer(&desk, &reply["output"]).await?;
        if results.is_empty() {
            break;
        }
        (body["input"], body["previous_response_id"]) = (results.into(), reply["id"].clone());
    }
    Ok(desk.end().await?)
}
