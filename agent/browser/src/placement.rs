//! Where a document's pixels are on the screen.
//!
//! The browser does not say where a page lies in its window. That is estimated from the sizes of both,
//! and corrected once for each layout of the window, from where the page sees the real pointer.

use std::{collections::HashMap, sync::Arc};

use deskbox_elements::{Aim, Aiming};
use deskbox_proto::{
    Error, Result,
    v1::{Point, Rect, Size},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use crate::{Tab, document::Document, rows::Row, tab::PAGE_DEADLINE};

const LARGEST_VIEWPORT: u32 = 8192;
const LAYOUTS_KEPT: usize = 200;

/// What `metrics` in `main.js` gives.
#[derive(Clone, Copy, Deserialize)]
pub struct Metrics {
    x: f64,
    y: f64,
    outer_width: f64,
    outer_height: f64,
    inner_width: f64,
    inner_height: f64,
    zoom: f64,
}

#[derive(Clone, Copy)]
pub struct Emulation {
    /// Where the page began in its window before.
    inset: [f64; 2],
    scale: f64,
}

/// By the window's layout.
#[derive(Default)]
pub struct Corrections(Mutex<HashMap<String, Correction>>);

#[derive(Clone, Copy)]
enum Correction {
    /// The pointer has been sent to this point, for the document with this serial to see.
    Awaited(u32, Point),
    Known([f64; 2]),
}

/// From a document's pixels to those around it.
#[derive(Clone, Copy, Deserialize)]
pub struct Placement {
    x: f64,
    y: f64,
    scale: f64,
}

#[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
fn whole(number: f64) -> i32 {
    number.round().clamp(-1e9, 1e9) as i32
}

impl Placement {
    const SAME: Self = Self {
        x: 0.0,
        y: 0.0,
        scale: 1.0,
    };

    fn of(self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.x + x * self.scale, self.y + y * self.scale]
    }

    fn point(self, inner: [f64; 2]) -> Point {
        let [x, y] = self.of(inner).map(whole);
        Point { x, y }
    }

    pub fn rect(self, [x, y, width, height]: [f64; 4]) -> Rect {
        let [width, height] =
            [width, height].map(|length| whole(length * self.scale).unsigned_abs());
        Rect::new(self.point([x, y]), Size { width, height })
    }

    pub fn within(self, outer: Self) -> Self {
        let [x, y] = outer.of([self.x, self.y]);
        Self {
            x,
            y,
            scale: self.scale * outer.scale,
        }
    }
}

impl Metrics {
    fn layout(&self, tab: &Tab) -> String {
        let sizes = [
            self.outer_width,
            self.outer_height,
            self.inner_width,
            self.inner_height,
            self.zoom,
        ];
        format!(
            "{sizes:?}{:?}",
            tab.state.lock().emulation.map(|emulation| emulation.inset)
        )
    }

    /// The browser counts a shadow around its window, which the display does not.
    fn origin(&self, tab: &Tab) -> [f64; 2] {
        tab.window_rect().map_or([self.x, self.y], |window| {
            let shadow = (self.outer_width - f64::from(window.width)) / 2.0;
            [
                f64::from(window.x) - shadow,
                f64::from(window.bottom()) + shadow - self.outer_height,
            ]
        })
    }

    /// The window's borders are taken to be equal, and its toolbar to be the rest.
    fn placement(&self, tab: &Tab) -> Placement {
        let border = ((self.outer_width - self.inner_width * self.zoom) / 2.0)
            .floor()
            .max(0.0);
        let inset = [
            border,
            self.outer_height - self.inner_height * self.zoom - border,
        ];
        let Emulation { inset, scale } = tab
            .state
            .lock()
            .emulation
            .unwrap_or(Emulation { inset, scale: 1.0 });
        let (layout, [x, y]) = (self.layout(tab), self.origin(tab));
        let [across, down] = match tab.corrections.0.lock().get(&layout) {
            Some(Correction::Known(by)) => *by,
            _ => [0.0; 2],
        };
        Placement {
            x: x + inset[0] + across,
            y: y + inset[1] + down,
            scale: scale * self.zoom,
        }
    }
}

impl Document {
    pub async fn frame_placement(&self, frame: u32) -> Result<Placement> {
        self.ask("placeOfFrame", json!([frame])).await
    }

    /// Where it is on the screen. A page's own metrics say that, and a frame's do not.
    pub async fn placement_by(&self, metrics: Metrics) -> Result<Placement> {
        match self.parent {
            None => Ok(metrics.placement(&*self.tab()?)),
            Some(_) => Ok(self.placement().await?.0),
        }
    }

    /// Where it is on the screen, and which part of the screen shows its tab's page.
    pub async fn placement(&self) -> Result<(Placement, Rect)> {
        let (mut placement, mut top) = (Placement::SAME, self);
        while let Some((parent, frame)) = &top.parent {
            (placement, top) = (
                placement.within(parent.frame_placement(*frame).await?),
                parent,
            );
        }
        let metrics: Metrics = top.ask("metrics", json!([])).await?;
        let page = metrics.placement(&*self.tab()?);
        Ok((
            placement.within(page),
            page.rect([0.0, 0.0, metrics.inner_width, metrics.inner_height]),
        ))
    }

    /// The point and the row in this document, its placement in the page, and the page's metrics.
    async fn reach(
        &self,
        node: u32,
        aiming: Aiming,
    ) -> Result<([f64; 2], Row, Placement, Metrics)> {
        let (point, row, mut metrics) = self
            .ask(
                "aim",
                json!([node, aiming.must_be_enabled, aiming.may_scroll]),
            )
            .await?;
        let (mut placement, mut top) = (Placement::SAME, self);
        while let Some((parent, frame)) = &top.parent {
            (placement, top) = (
                placement.within(parent.frame_placement(*frame).await?),
                parent,
            );
            let [x, y] = placement.of(point);
            parent
                .ask::<()>("checkPassage", json!([frame, x, y]))
                .await?;
        }
        if self.parent.is_some() {
            metrics = top.ask("metrics", json!([])).await?;
        }
        Ok((point, row, placement, metrics))
    }

    pub async fn aim_at(self: &Arc<Self>, node: u32, aiming: Aiming) -> Result<Aim> {
        let (point, row, in_page, metrics) = match (self.reach(node, aiming).await, &self.parent) {
            (Err(error), Some((parent, _))) if error.retryable && aiming.may_scroll => {
                // A frame cannot tell that the page around it hides it.
                self.ask::<()>("scrollTo", json!([node])).await?;
                parent.ask::<()>("painted", json!([])).await?;
                self.reach(node, aiming).await?
            }
            (reached, _) => reached?,
        };
        let tab = self.tab()?;
        let (layout, estimate) = (
            metrics.layout(&tab),
            in_page.within(metrics.placement(&tab)),
        );
        let known = tab.corrections.0.lock().get(&layout).copied();
        let correction = match known {
            Some(known @ Correction::Known(_)) => known,
            Some(Correction::Awaited(serial, sent)) if serial == self.serial => {
                let seen: Option<[f64; 2]> = self.ask("seenPointer", json!([])).await?;
                let off = |[x, y]: [f64; 2]| {
                    [f64::from(sent.x) - x, f64::from(sent.y) - y].map(f64::round)
                };

                Correction::Known(seen.map(|seen| off(estimate.of(seen))).unwrap_or_default())
            }
            _ => {
                self.ask::<()>("expectPointer", json!([])).await?;
                Correction::Awaited(self.serial, estimate.point(point))
            }
        };
        {
            let corrections = &mut *tab.corrections.0.lock();
            if corrections.len() > LAYOUTS_KEPT {
                corrections.clear();
            }
            corrections.insert(layout, correction);
        }
        let placement = in_page.within(metrics.placement(&tab));
        Ok(Aim {
            point: placement.point(point),
            node: self.node(row, Some(placement)),
            is_guess: matches!(correction, Correction::Awaited(..)),
        })
    }
}

impl Tab {
    pub fn check_viewport(size: Option<Size>) -> Result<()> {
        match size.filter(|size| {
            size.width.min(size.height) == 0 || size.width.max(size.height) > LARGEST_VIEWPORT
        }) {
            Some(size) => Err(Error::invalid(format!(
                "a viewport is from 1 to {LARGEST_VIEWPORT} pixels each way, and not {size}"
            ))),
            None => Ok(()),
        }
    }

    pub async fn set_viewport(self: &Arc<Self>, size: Option<Size>) -> Result<()> {
        let document = self.document().await?;
        self.call(
            "Emulation.clearDeviceMetricsOverride",
            json!({}),
            PAGE_DEADLINE,
        )
        .await?;
        self.state.lock().emulation = None;
        document.ask::<()>("painted", json!([])).await?;
        let Some(Size { width, height }) = size else {
            return Ok(());
        };
        let metrics: Metrics = document.ask("metrics", json!([])).await?;
        let (page, [x, y]) = (metrics.placement(self), metrics.origin(self));
        let fit = |room: f64, wanted: u32| room * metrics.zoom / f64::from(wanted);
        let scale = fit(metrics.inner_width, width)
            .min(fit(metrics.inner_height, height))
            .min(1.0);
        let request = json!({"width": width, "height": height, "deviceScaleFactor": 0, "mobile": false, "scale": scale, "dontSetVisibleSize": true});
        self.call("Emulation.setDeviceMetricsOverride", request, PAGE_DEADLINE)
            .await?;
        self.state.lock().emulation = Some(Emulation {
            inset: [page.x - x, page.y - y],
            scale,
        });
        document.ask("painted", json!([])).await
    }
}
