//! Screenshots with marks, and those of pages.

use std::time::Duration;

use deskbox_desktop::{Shot, blocking};
use deskbox_elements::Reading;
use deskbox_proto::{
    Error, ErrorCode, Result,
    v1::{Image, Pin, Rect, ScreenshotRequest, ScreenshotResponse},
};

use super::Desk;

const MOST_MARKS: usize = 300;
const TALLEST: u32 = 16_384;
const SHORTEST_TILE: u32 = 200;
const MOST_TILES: u32 = 16;
const ENCODE_DEADLINE: Duration = Duration::from_secs(60);

impl Desk {
    pub async fn shoot(&self, mut shot: Shot) -> Result<Image> {
        if let Some(marks) = &mut shot.marks {
            match self
                .listing(
                    &Pin::default(),
                    &Reading {
                        rects: true,
                        reachable: true,
                        ..Reading::default()
                    },
                )
                .await
            {
                Ok(tree) => {
                    let in_view = |node: &deskbox_elements::Node| {
                        // A menu can reach beyond its window.
                        let view = if node.role.starts_with("menuitem") && !node.is("offscreen") {
                            Some(self.screen.size().into())
                        } else {
                            tree.viewport
                        };
                        let rect = node
                            .rect?
                            .intersection(view?)
                            .filter(|_| node.is_control() && !node.is("empty"))?;
                        Some(deskbox_proto::v1::Element {
                            rect: Some(rect),
                            ..self.references.element(node)
                        })
                    };
                    marks.extend(tree.nodes.iter().filter_map(in_view).take(MOST_MARKS));
                }
                // An empty desktop, or a program without widgets, has nothing to mark.
                Err(error)
                    if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Unsupported) => {}
                Err(error) => return Err(error.within("cannot mark the screenshot")),
            }
        }
        self.screen.screenshot(shot).await
    }

    pub async fn screenshot(&self, request: ScreenshotRequest) -> Result<ScreenshotResponse> {
        let capture = request.capture.unwrap_or_default();
        let shot = Shot::try_from(capture)?;
        if !request.full && (request.tile_height != 0 || request.first_tile != 0) {
            return Err(Error::invalid("tiles are for a `full` capture"));
        }
        if !request.full && request.tab.is_empty() {
            return Ok(ScreenshotResponse {
                image: Some(self.shoot(shot).await?),
                ..ScreenshotResponse::default()
            });
        }
        if capture.marks || capture.pointer || capture.window != 0 || capture.region.is_some() {
            return Err(Error::invalid(
                "the capture of a page takes no marks, pointer, window or region",
            ));
        }
        let height = if request.tile_height == 0 {
            TALLEST
        } else {
            request.tile_height
        };
        if !(SHORTEST_TILE..=TALLEST).contains(&height) {
            return Err(Error::invalid(format!(
                "`tile_height` is from {SHORTEST_TILE} to {TALLEST}"
            )));
        }
        let tab = self.tab(&request.tab).await?;
        let (whole, view) = tab.extent().await?;
        let all = if request.full {
            whole.height.div_ceil(height)
        } else {
            1
        };
        if request.first_tile >= all {
            return Err(Error::invalid(format!(
                "the page has {all} tiles, counted from 0"
            )));
        }
        let end = all.min(request.first_tile + (TALLEST / height).min(MOST_TILES));
        let mut tiles = Vec::new();
        for top in (request.first_tile..end).map(|tile| tile * height) {
            let part = request.full.then(|| Rect {
                x: 0,
                y: top.cast_signed(),
                width: whole.width,
                height: height.min(whole.height - top),
            });
            let (png, shot) = (tab.picture(part).await?, shot.clone());
            tiles.push(Image {
                source: part.or(Some(view)),
                ..blocking(ENCODE_DEADLINE, move || shot.of_picture(&png)).await?
            });
        }
        let more_tiles = tiles.split_off(1);
        Ok(ScreenshotResponse {
            image: tiles.pop(),
            more_tiles,
            next_tile: if end < all { end } else { 0 },
        })
    }
}
