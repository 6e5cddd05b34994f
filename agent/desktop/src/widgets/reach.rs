//! Where the pointer reaches a widget.

use std::{sync::Arc, time::Duration};

use deskbox_elements::{Aim, Aiming, Holder, obstacle};
use deskbox_proto::{Result, v1::Rect};

use super::{
    app::{App, Place},
    site::Site,
};

const MOST_SCROLL_STEPS: usize = 100;
/// A toolkit moves its widgets when it next draws.
const FRAME_PATIENCE: Duration = Duration::from_millis(100);
/// A sliver is too easy to miss.
const LEAST_SHOWN: u32 = 8;
/// What a wide checkbox has to the right of its label takes no clicks in Qt.
const BOX_WIDTH: u32 = 20;

fn shown_part(rect: Rect, view: Rect) -> Option<Rect> {
    rect.intersection(view).filter(|part| {
        part.width >= rect.width.min(LEAST_SHOWN) && part.height >= rect.height.min(LEAST_SHOWN)
    })
}

impl App {
    async fn set_and_draw(&self, bar: &Place, value: f64) -> Result<()> {
        let mut drawn = self.screen()?.drawn();
        self.object(&bar.path).set_value(value).await?;
        let _ = tokio::time::timeout(FRAME_PATIENCE, drawn.changed()).await;
        Ok(())
    }

    /// Scroll bars count in pixels or in rows, so the right value is found by halving.
    async fn scroll(&self, site: &Site, place: &Place, view: Rect, bar: &Place) -> Result<()> {
        let object = self.object(&bar.path);
        let (mut low, mut high) = object.range().await?;
        // Qt does not say which way a bar runs.
        let is_upright = site
            .rect_of(self, object)
            .await
            .is_none_or(|bar| bar.height > bar.width);
        let span = |rect: Rect| {
            if is_upright {
                (rect.y, rect.bottom())
            } else {
                (rect.x, rect.right())
            }
        };
        let ((start, end), mut unseen) = (span(view), low);
        for _ in 0..MOST_SCROLL_STEPS {
            let now: f64 = object.get("Value", "CurrentValue").await?;
            let next = match site.rect_of(self, self.object(&place.path)).await.map(span) {
                Some((from, to)) if from >= start && to <= end || from <= start && to >= end => {
                    break;
                }
                Some((from, to)) => {
                    let distance = f64::from(from + to - start - end) / 2.0;
                    *(if distance > 0.0 { &mut low } else { &mut high }) = now;
                    Some(now + distance)
                        .filter(|next| (low..=high).contains(next))
                        .unwrap_or((low + high) / 2.0 + distance.signum() / 2.0)
                }
                // GTK 3 does not say where a widget is that is scrolled away, so each page is looked at.
                None if unseen <= high && is_upright => {
                    unseen += f64::from(end - start) * 0.8;
                    unseen - f64::from(end - start) * 0.8
                }
                None => break,
            };
            if high - low < 1.0 {
                break;
            }
            self.set_and_draw(bar, next.clamp(low, high)).await?;
        }
        Ok(())
    }

    pub async fn aim_at(self: &Arc<Self>, node: u32, aiming: Aiming) -> Result<Aim> {
        let place = self.place(node)?;
        let (site, element) = futures::try_join!(self.site(&place), self.clone().describe(node))?;
        let (object, scrollers) = (self.object(&place.path), self.scrollers(&place));
        if element.is("hidden") {
            return Err(obstacle("is hidden").with_hint(
                "open its menu or its tab first, or use `invoke`, which needs no pointer",
            ));
        }
        if aiming.must_be_enabled && element.is("disabled") {
            return Err(obstacle("is disabled"));
        }
        // A window manager keeps such a dialog in front, and a compositor need not.
        if self.screen()?.backend.hides_positions
            && let Some(title) = self.blocker(&site).await
        {
            return Err(obstacle(format!("is blocked by the dialog {title:?}"))
                .with_hint("close that first"));
        }
        let mut view = Rect::from(self.screen()?.size());
        for scroller in &scrollers {
            let Some(frame) = site.rect_of(self, self.object(&scroller.path)).await else {
                continue;
            };
            let is_shown = async || {
                site.rect_of(self, object)
                    .await
                    .is_some_and(|rect| frame.contains(rect.middle()) || rect.covers(frame))
            };
            for bar in &scroller.scroll_bars {
                if aiming.may_scroll && !is_shown().await {
                    self.scroll(&site, &place, frame, &self.place(*bar)?)
                        .await?;
                }
            }
            view = view.intersection(frame).unwrap_or_default();
        }
        let out_of_view = || {
            obstacle("is outside the visible part of its window")
                .with_hint("scroll to it, or use `invoke`")
        };
        let rect = site.rect_of(self, object).await.ok_or_else(out_of_view)?;
        let mut part = shown_part(rect, view).ok_or_else(out_of_view)?;
        if matches!(&*element.role, "checkbox" | "radio") {
            part.width = part.width.min(BOX_WIDTH);
        }
        let point = part.middle();
        let is_in_menu =
            |role: &str| role.starts_with("menu") || role == "option" || role == "text";
        if !is_in_menu(&element.role) {
            let tree = self.tree_of(&*self.list(site.root, false, None).await?);
            let covers = |other: &&deskbox_elements::Node| {
                other.role.starts_with("menuitem")
                    && other.rect.is_some_and(|rect| rect.contains(point))
            };
            if let Some(item) = tree.nodes.iter().find(covers) {
                return Err(obstacle(format!(
                    "is covered by an open menu, at its item {:?}",
                    item.name
                ))
                .with_hint("`key Escape` closes it"));
            }
        }

        Ok(Aim {
            point,
            node: deskbox_elements::Node {
                rect: Some(rect),
                ..element
            },
            is_guess: false,
        })
    }
}
