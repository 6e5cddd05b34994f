//! Starts a box, fills in a page, runs a program and saves a screenshot.

use deskbox_sdk::{Client, v1};
use futures::TryStreamExt;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let desk = Client::new()?
        .lease(v1::CreateBoxRequest::default())
        .await?;
    desk.open("/usr/share/deskbox/welcome.html").await?;
    println!("{}", desk.snapshot().await?.text);
    desk.fill("role:textbox", "Hello").await?;
    println!("{}", desk.eval("document.title").await?.value);
    let uname = v1::ExecRequest {
        argv: vec!["uname".into(), "-s".into()],
        ..Default::default()
    };
    let mut events = desk.exec_stream(uname).await?;
    while let Some(response) = events.try_next().await? {
        if let Some(v1::exec_stream_response::Event::Stdout(bytes)) = response.event {
            print!("{}", String::from_utf8_lossy(&bytes));
        }
    }
    std::fs::write(
        "box.png",
        desk.screenshot().await?.image.unwrap_or_default().data,
    )?;
    Ok(desk.end().await?)
}
