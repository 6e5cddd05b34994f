//! Lets Claude use a box. Its arguments are a task and a model, and it needs ANTHROPIC_API_KEY.

mod shared;

use std::env;

use deskbox_sdk::v1::Dialect;
use serde_json::json;

#[tokio::main]
async fn main() -> shared::Outcome<()> {
    let (task, model) = shared::task_and_model("claude-sonnet-5-5")?;
    let api = env::var("ANTHROPIC_BASE_URL").unwrap_or("https://api.anthropic.com".into());
    let (http, key) = (reqwest::Client::new(), env::var("ANTHROPIC_API_KEY")?);
    let (desk, tools) = shared::start(Dialect::Anthropic).await?;
    let mut messages = vec![json!({"role": "user", "content": task})];
    for _ in 0..shared::MOST_TURNS {
        let request = http
            .post(format!("{api}/v1/messages"))
            .bearer_auth(&key)
            .header("anthropic-version", "2023-06-01");
        let body =
            json!({"model": model, "max_tokens": 4096, "tools": tools, "messages": messages});
        let content = shared::ask(request, body).await?["content"].take();
        let results = shared::answer(&desk, &content).await?;
        if results.is_empty() {
            break;
        }
        messages.push(json!({"role": "assistant", "content": content}));
        messages.push(json!({"role": "user", "content": results}));
    }
    Ok(desk.end().await?)
}
