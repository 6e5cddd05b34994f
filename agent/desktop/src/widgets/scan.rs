//! The cells of a large table that are on the screen, found by their places.

use std::sync::Arc;

use deskbox_proto::v1::{Point, Rect};
use futures::future::join_all;

use super::{
    app::Toolkit,
    bus::{Object, Reference, is_null},
    read::{Reader, Widget},
};

/// How far to go on where there is no cell, as over a header.
const STEP: i32 = 8;
/// Clear of a cell's border.
const INSET: i32 = 2;

#[derive(Clone, Copy)]
struct Table<'a> {
    object: Object<'a>,
    /// From its own coordinates to the screen's.
    offset: Point,
}

impl Reader<'_> {
    async fn cell_at(
        &self,
        Table {
            object: table,
            offset,
        }: Table<'_>,
        at: Point,
    ) -> Option<Arc<str>> {
        let place = (
            at.x - offset.x,
            at.y - offset.y,
            u32::from(self.app.toolkit == Toolkit::Gtk4),
        );
        let cell: Reference = self
            .exchange(table.call("Component", "GetAccessibleAtPoint", place))
            .await
            .ok()?;
        (!is_null(&cell) && cell.1.as_str() != table.path).then(|| cell.1.as_str().into())
    }

    /// A point in each cell along one line.
    async fn line(&self, table: Table<'_>, area: Rect, mut at: Point, is_down: bool) -> Vec<Point> {
        let mut points = Vec::new();
        while area.contains(at) && !self.is_late() {
            let rect = match self.cell_at(table, at).await {
                Some(cell) => self
                    .exchange(async { Ok(self.rect_of(self.app.object(&cell)).await) })
                    .await
                    .ok()
                    .flatten(),
                None => None,
            };
            points.extend(rect.map(|_| at));
            match is_down {
                true => {
                    at.y = rect
                        .map_or(0, |rect| rect.bottom() + INSET)
                        .max(at.y + STEP)
                }
                false => at.x = rect.map_or(0, |rect| rect.right() + INSET).max(at.x + STEP),
            }
        }
        points
    }

    pub async fn visible_cells(&self, table: Object<'_>, widget: &Widget) -> Vec<Arc<str>> {
        let Some(area) = widget
            .rect
            .and_then(|rect| rect.intersection(self.site.window.client?))
        else {
            return Vec::new();
        };
        self.note_gap(format!(
            "of the {} {:?}, only what is on the screen is listed",
            widget.role, widget.name
        ));
        let own = self
            .exchange(async { Ok(table.extents(self.app.toolkit == Toolkit::Gtk4).await) })
            .await
            .ok()
            .flatten();
        let table = Table {
            object: table,
            offset: own
                .zip(widget.rect)
                .map(|(own, shown)| super::site::distance(own, shown))
                .unwrap_or_default(),
        };
        let rows = self
            .line(
                table,
                area,
                Point {
                    x: area.x + STEP,
                    y: area.y + INSET,
                },
                true,
            )
            .await;
        let columns = match rows.first() {
            Some(first) => self.line(table, area, *first, false).await,
            None => Vec::new(),
        };
        let points = rows.iter().flat_map(|row| {
            columns.iter().map(|column| Point {
                x: column.x,
                y: row.y,
            })
        });
        join_all(points.map(|at| self.cell_at(table, at)).collect::<Vec<_>>())
            .await
            .into_iter()
            .flatten()
            .collect()
    }
}
