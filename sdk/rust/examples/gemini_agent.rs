//! Lets Gemini use a box. Its arguments are a task and a model, and it needs GEMINI_API_KEY.

mod shared;

use std::env;

use deskbox_sdk::v1::Dialect;
use serde_json::json;

#[tokio::main]
async fn main() -> shared::Outcome<()> {
    let (task, model) = shared::task_and_model("gemini-3.5-flash")?;
    let api = env::var("GOOGLE_GEMINI_BASE_URL")
        .unwrap_or("https://generativelanguage.googleapis.com".into());
    let (http, key) = (reqwest::Client::new(), env::var("GEMINI_API_KEY")?);
    let (desk, tools) = shared::start(Dialect::Gemini).await?;
    let mut contents = vec![json!({"role": "user", "parts": [{"text": task}]})];
    for _ in 0..shared::MOST_TURNS {
        let request = http
            .post(format!("{api}/v1/models/{model}:generateContent"))
            .header("x-goog-api-key", &key);
        let mut reply = shared::ask(request, json!({"tools": tools, "contents": contents})).await?;
        let content = reply["candidates"][0]["content"].take();
        let results = shared::answer(&desk, &content["parts"]).await?;
        if results.is_empty() {
            break;
        }
        contents.extend([content, json!({"role": "user", "parts": results})]);
    }
    Ok(desk.end().await?)
}
