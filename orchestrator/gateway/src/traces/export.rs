//! A trace as one file.

use std::{collections::HashSet, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_fleet::Fleet;
use deskbox_proto::{
    Result, json,
    v1::{TraceFormat, TraceInfo},
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde_json::Value;

use crate::pages;

/// Data for the page's script. Without a `<`, no text can end its element.
fn embedded(kind: &str, json: &Value) -> String {
    format!(
        "<script type=\"application/json\" class=\"{kind}\">{}</script>\n",
        json.to_string().replace('<', "\\u003c")
    )
}

pub async fn parts(
    fleet: Arc<Fleet>,
    info: TraceInfo,
    format: TraceFormat,
) -> Result<BoxStream<'static, Result<String>>> {
    let (is_page, mut written) = (format == TraceFormat::Html, HashSet::new());
    let opening = is_page
        .then(|| Ok(pages::TRACE.0.clone() + &embedded("trace", &json::encode_typed(&info))));
    let steps = fleet
        .read_trace(info.id.clone(), false)
        .await?
        .and_then(move |recorded| {
            // A page needs each image only once.
            let names: Vec<_> = recorded
                .step
                .frames
                .iter()
                .filter(|name| !is_page || written.insert((*name).clone()))
                .cloned()
                .collect();
            let (fleet, id, mut step) = (
                fleet.clone(),
                info.id.clone(),
                json::encode_typed(&recorded.step),
            );
            async move {
                let mut images = Vec::new();
                for name in names {
                    let frame = fleet.traces.frame(&id, &name).await?;
                    images.push((
                        name,
                        format!(
                            "data:{};base64,{}",
                            frame.mime_type,
                            BASE64.encode(frame.data)
                        ),
                    ));
                }
                step["images"] = match is_page {
                    true => Value::from_iter(images),
                    false => images.into_iter().map(|(_, url)| url).collect(),
                };
                Ok(if is_page {
                    embedded("step", &step)
                } else {
                    format!("{step}\n")
                })
            }
        });
    Ok(stream::iter(opening)
        .chain(steps)
        .chain(stream::iter(is_page.then(|| Ok(pages::TRACE.1.clone()))))
        .boxed())
}
