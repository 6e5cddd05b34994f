//! Runs tasks side by side, each in a fresh box, and scores them. Its argument is the number of tasks.

use deskbox_sdk::{BoxHandle, Client, Result, v1};
use futures::{StreamExt, TryStreamExt, stream};

const BOXES_AT_ONCE: usize = 8;

/// Your agent goes here.
async fn attempt(desk: &BoxHandle, word: &str) -> Result<()> {
    desk.click("role:textbox").await?;
    desk.r#type(word).await.map(drop)
}

async fn score(client: &Client, word: String) -> Result<bool> {
    let spec = v1::BoxSpec {
        url: "/usr/share/deskbox/welcome.html".into(),
        ..Default::default()
    };
    let desk = client
        .lease(v1::CreateBoxRequest {
            spec: Some(spec),
            ..Default::default()
        })
        .await?;
    if let Err(error) = attempt(&desk, &word).await {
        println!("{word}: {error}");
    }
    let title = desk.eval("document.title").await?.value;
    desk.end().await.map(|()| title == format!("{word:?}"))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (client, count) = (
        Client::new()?,
        std::env::args()
            .nth(1)
            .map_or(Ok(20), |count| count.parse())?,
    );
    let attempts = stream::iter(0..count).map(|number| score(&client, format!("task {number}")));
    let scores: Vec<_> = attempts
        .buffer_unordered(BOXES_AT_ONCE)
        .try_collect()
        .await?;
    println!(
        "{} of {count} passed",
        scores.iter().filter(|passed| **passed).count()
    );
    Ok(())
}
