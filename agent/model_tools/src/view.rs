//! A screen as a model sees it: shrunk to its vendor's limit, with points in the pixels of that image.

use std::sync::{Arc, OnceLock};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_proto::{
    Error, Result, catalog, json,
    transport::{MAX_RESPONSE_BYTES, Transport},
    v1::{
        ActionResult, Capture, Point, Rect, ScreenRequest, ScreenshotRequest, Size,
        desktop_client::DesktopClient,
    },
};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::arguments::whole;

/// OpenAI and Google recommend screens of 1440x900 to 1600x900.
const USUAL_LONGEST_EDGE: u32 = 1600;
/// In base64, this is Anthropic's limit of 5 MB.
const ANTHROPIC_IMAGE_BYTES: u64 = 3_740_000;
const MOST_ZOOM: f64 = 8.0;
/// The longest that the API holds a key or a button.
pub const LONGEST_HOLD: &str = "60s";

#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    Anthropic,
    Other,
}

/// An action of the API, and its request.
pub type Step = (&'static str, Value);

pub struct View {
    pub api: Transport,
    pub number: u32,
    pub screen: Size,
    pub size: Size,
    capture: Capture,
    /// Set once a step may have typed a password.
    pub masked: Arc<OnceLock<bool>>,
}

pub struct Picture {
    pub media_type: String,
    pub base64: String,
}

impl View {
    pub async fn open(api: Transport, number: u32, vendor: Vendor, max_size: u32) -> Result<Self> {
        let request = ScreenRequest {
            screen: number,
            ..ScreenRequest::default()
        };
        let screen = DesktopClient::new(api.clone())
            .screen_size(request)
            .await?
            .into_inner();
        let mut capture = match (vendor, max_size) {
            (Vendor::Anthropic, 0) => Capture::within_model_limits(),
            (Vendor::Other, 0) => Capture {
                max_size: USUAL_LONGEST_EDGE,
                ..Capture::default()
            },
            _ => Capture {
                max_size,
                ..Capture::default()
            },
        };
        if vendor == Vendor::Anthropic {
            capture.max_bytes = ANTHROPIC_IMAGE_BYTES;
        }
        Ok(Self {
            api,
            number,
            screen,
            size: capture.size_of(screen),
            capture,
            masked: Arc::default(),
        })
    }

    fn desktop(&self) -> DesktopClient<Transport> {
        DesktopClient::new(self.api.clone()).max_decoding_message_size(MAX_RESPONSE_BYTES)
    }

    /// A step whose points are the model's.
    pub fn pointing(&self, action: &'static str, mut request: Value) -> Step {
        request["transform"] = self.capture.transform_of(self.screen).into();
        (action, request)
    }

    /// A step of the wheel over a distance in the model's pixels. The API takes a distance of 0 for its default.
    pub fn scrolling(&self, direction: &str, distance: u32, hold: &str) -> Option<Step> {
        let pixels = (u64::from(distance) * u64::from(self.screen.width)
            / u64::from(self.size.width))
        .min(u32::MAX.into());
        (distance != 0).then(|| {
            (
                "scroll",
                json!({"direction": direction, "pixels": pixels, "hold": hold}),
            )
        })
    }

    pub fn check_shows(&self, point: Point) -> Result<()> {
        self.size.check_holds(point, "image")
    }

    /// In the screen's own pixels.
    pub async fn pointer(&self) -> Result<Point> {
        let request = ScreenRequest {
            screen: self.number,
            ..ScreenRequest::default()
        };
        Ok(self.desktop().pointer(request).await?.into_inner())
    }

    /// The model's pixel that shows a pixel of the screen.
    pub fn seen(&self, point: Point) -> Point {
        let along = |position: i32, seen: u32, real: u32| {
            whole(((f64::from(position) + 0.5) * f64::from(seen) / f64::from(real)).floor())
        };
        Point {
            x: along(point.x, self.size.width, self.screen.width),
            y: along(point.y, self.size.height, self.screen.height),
        }
    }

    /// Runs the steps, and says what they changed. They make no batch, since its end would let go of what a model holds.
    pub async fn run(&self, steps: Vec<Step>) -> Result<String> {
        let (count, mut lines) = (steps.len(), Vec::new());
        for ((action, mut request), position) in steps.into_iter().zip(1..) {
            let settles = action != "wait" && (action != "hold" || position == count);
            (request["screen"], request["observe"]) =
                (self.number.into(), json!({"settle": settles}));
            let operation = catalog::find(action).expect("the tests run every action");
            let request = json::decode(&operation.method.input(), &request)?;
            let mut responses = self
                .api
                .call_dynamic(operation, request, stream::empty().boxed())
                .await?;
            let result = responses
                .try_next()
                .await?
                .and_then(|result| result.transcode_to::<ActionResult>().ok());
            if result.as_ref().is_some_and(ActionResult::masked) {
                self.masked.get_or_init(|| true);
            }
            lines.extend(
                result
                    .map(|result| result.to_string())
                    .filter(|text| !text.is_empty()),
            );
        }
        if !lines.is_empty() && self.size != self.screen {
            lines.push(format!(
                "(these places are on the {} screen, which your screenshots show at {})",
                self.screen, self.size
            ));
        }
        Ok(lines.join("\n"))
    }

    pub async fn screenshot(&self) -> Result<Picture> {
        self.shoot(self.capture).await
    }

    /// A part of the model's screenshot, from the screen's own pixels and as large as a screenshot may be.
    pub async fn zoom(&self, [left, top, right, bottom]: [i32; 4]) -> Result<Picture> {
        let region = Rect::between(left, top, right, bottom);
        if left > right || top > bottom || !Rect::from(self.size).covers(region) {
            return Err(Error::invalid(format!(
                "the region is empty, or not within the {} screenshot",
                self.size
            ))
            .with_hint("give [x0, y0, x1, y1], from its top left corner to its bottom right one"));
        }
        let region = region.rescaled(self.size, self.screen);
        let max_size = self.size.width.max(self.size.height);
        self.shoot(Capture {
            region: Some(region),
            scale: MOST_ZOOM,
            max_size,
            ..self.capture
        })
        .await
    }

    async fn shoot(&self, capture: Capture) -> Result<Picture> {
        let request = ScreenshotRequest {
            capture: Some(capture),
            screen: self.number,
            ..ScreenshotRequest::default()
        };
        let image = self
            .desktop()
            .screenshot(request)
            .await?
            .into_inner()
            .image
            .unwrap_or_default();
        Ok(Picture {
            media_type: image.mime_type,
            base64: BASE64.encode(image.data),
        })
    }
}
