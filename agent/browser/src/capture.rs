//! Pictures and prints of a page, which need not be in front.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use deskbox_proto::{
    Error, Result,
    text::{shorten, suggest},
    v1::{Point, Rect, Size},
};
use serde_json::{Value, json};

use crate::{Tab, cdp::string, downloads::byte_count, tab::PAGE_DEADLINE};

const CAPTURE_DEADLINE: Duration = Duration::from_secs(30);
const PRINT_DEADLINE: Duration = Duration::from_secs(120);
const WIDEST: u32 = 8192;
const LARGEST_PDF: usize = 128 << 20;
/// In inches.
const PAPERS: [(&str, f64, f64); 5] = [
    ("a3", 11.69, 16.54),
    ("a4", 8.27, 11.69),
    ("a5", 5.83, 8.27),
    ("letter", 8.5, 11.0),
    ("legal", 8.5, 14.0),
];

fn decoded(answer: &Value) -> Result<Vec<u8>> {
    BASE64_STANDARD
        .decode(string(&answer["data"]))
        .map_err(|error| Error::internal(format!("cannot read the browser's answer: {error}")))
}

impl Tab {
    /// The whole page, and the part of it that is in view.
    pub async fn extent(&self) -> Result<(Size, Rect)> {
        let layout = self
            .call("Page.getLayoutMetrics", json!({}), PAGE_DEADLINE)
            .await?;
        let length = |value: &Value| u32::try_from(byte_count(value)).unwrap_or(u32::MAX);
        let (content, view) = (&layout["cssContentSize"], &layout["cssVisualViewport"]);
        let whole = Size {
            width: length(&content["width"]).clamp(1, WIDEST),
            height: length(&content["height"]).max(1),
        };
        let origin = Point {
            x: length(&view["pageX"]).cast_signed(),
            y: length(&view["pageY"]).cast_signed(),
        };
        Ok((
            whole,
            Rect::new(
                origin,
                Size {
                    width: length(&view["clientWidth"]),
                    height: length(&view["clientHeight"]),
                },
            ),
        ))
    }

    /// A PNG of a part of the page, or of what is in view.
    pub async fn picture(&self, part: Option<Rect>) -> Result<Vec<u8>> {
        let mut request =
            json!({"optimizeForSpeed": true, "captureBeyondViewport": part.is_some()});
        if let Some(Rect {
            x,
            y,
            width,
            height,
        }) = part
        {
            request["clip"] = json!({"x": x, "y": y, "width": width, "height": height, "scale": 1});
        }
        // A tab behind others draws no frame for a capture, unless it is being filmed.
        self.connection.tell(
            &self.session(),
            "Page.startScreencast",
            json!({"maxWidth": 1, "maxHeight": 1}),
        );
        let answer = self
            .call("Page.captureScreenshot", request, CAPTURE_DEADLINE)
            .await;
        self.connection
            .tell(&self.session(), "Page.stopScreencast", json!({}));
        decoded(&answer?)
    }

    pub async fn pdf(&self, paper: &str, landscape: bool) -> Result<Vec<u8>> {
        let wanted = if paper.is_empty() { "a4" } else { paper };
        let unknown = || {
            Error::invalid(format!("there is no paper {:?}", shorten(paper, 40)))
                .with_hint(suggest(paper, &PAPERS.map(|paper| paper.0)))
        };
        let (_, width, height) = PAPERS
            .iter()
            .find(|known| known.0.eq_ignore_ascii_case(wanted))
            .ok_or_else(unknown)?;
        let request = json!({
            "paperWidth": width, "paperHeight": height, "landscape": landscape,
            "preferCSSPageSize": paper.is_empty(), "printBackground": true, "transferMode": "ReturnAsStream",
        });
        let stream = self
            .call("Page.printToPDF", request, PRINT_DEADLINE)
            .await?["stream"]
            .take();
        let read = async {
            let mut file = Vec::new();
            while file.len() <= LARGEST_PDF {
                let chunk = self
                    .manage("IO.read", json!({"handle": stream, "size": 4 << 20}))
                    .await?;
                file.extend(decoded(&chunk)?);
                if chunk["eof"] == true {
                    return Ok(file);
                }
            }
            Err(Error::exhausted(format!(
                "the PDF is over {} MiB",
                LARGEST_PDF >> 20
            )))
        };
        let file = read.await;
        self.connection
            .tell(&self.session(), "IO.close", json!({"handle": stream}));
        file
    }
}
