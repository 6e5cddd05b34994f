//! From a program's coordinates to the screen's.

use std::sync::OnceLock;

use deskbox_proto::{
    Result,
    v1::{Point, Rect, Window},
};
use futures::future::join_all;

use super::{
    app::{App, Place, Toolkit},
    bus::Object,
    menus,
};

/// A window, as the program and the display see it.
pub struct Site {
    pub window: Window,
    pub root: u32,
    /// The program's coordinates are multiplied by this.
    pub scale: u32,
    /// Then this is added.
    pub offset: Point,
    pub drift: OnceLock<Drift>,
    /// Present where the program misplaces its menus.
    pub menus: Option<menus::Menus>,
}

/// Until its first click, LibreOffice places all that it draws itself a menu bar too high. That is in a root pane,
/// which truly fills the GTK widget around it. The GTK widgets inside the pane are placed rightly.
pub struct Drift {
    by: Point,
    /// How the screen's coordinates differ from the window's for the objects that have drifted.
    sign: Point,
}

pub fn distance(from: Rect, to: Rect) -> Point {
    Point {
        x: to.x - from.x,
        y: to.y - from.y,
    }
}

pub fn moved(rect: Rect, by: Point) -> Rect {
    Rect {
        x: rect.x + by.x,
        y: rect.y + by.y,
        ..rect
    }
}

impl App {
    /// A site's offset and scale, and whether the program takes its window to be at 0,0.
    pub(super) async fn placement(&self, root: u32, window: &Window) -> Result<(Point, u32, bool)> {
        let (screen, in_window, client) = (
            self.screen()?,
            self.toolkit == Toolkit::Gtk4,
            window.client.unwrap_or_default(),
        );
        let is_relative = in_window || screen.backend.hides_positions;
        if !is_relative && screen.loan.is_none() {
            return Ok((Point::default(), 1, false));
        }
        let path = self.place(root)?.path;
        let mut inner = self
            .object(&path)
            .extents(in_window)
            .await
            .unwrap_or(client.size().into());
        // On X11, a program that draws itself larger still counts in its own pixels.
        let scale = if screen.backend.hides_positions {
            1
        } else {
            ((client.width + inner.width / 2) / inner.width.max(1)).max(1)
        };
        if !is_relative {
            return Ok((Point::default(), scale, false));
        }
        let is_at_corner = inner.origin() == Point::default();
        // A window that draws its own border leaves it out of its extents, and one with a shadow counts that.
        if inner.width > client.width {
            let children = self.object(&path).children().await.unwrap_or_default();
            let parts = join_all(
                children
                    .iter()
                    .map(|(_, path)| self.object(path.as_str()).extents(in_window))
                    .collect::<Vec<_>>(),
            )
            .await;
            inner = parts
                .into_iter()
                .flatten()
                .reduce(Rect::union)
                .filter(|content| content.size() == client.size())
                .unwrap_or(inner);
        }
        let inner = scaled(inner, scale);
        let border = (client.width.cast_signed() - inner.width.cast_signed()) / 2;
        Ok((
            Point {
                x: client.x + border - inner.x,
                y: client.y + border - inner.y,
            },
            scale,
            is_at_corner,
        ))
    }
}

fn scaled(
    Rect {
        x,
        y,
        width,
        height,
    }: Rect,
    scale: u32,
) -> Rect {
    let [x, y] = [x, y].map(|place| place.saturating_mul(scale.cast_signed()));
    Rect {
        x,
        y,
        width: width.saturating_mul(scale),
        height: height.saturating_mul(scale),
    }
}

impl Site {
    pub async fn learn_drift(&self, app: &App, root_pane: &Place) {
        let Some(Ok(outer)) = root_pane.parent.map(|parent| app.place(parent)) else {
            return;
        };
        let (pane, outer) = (app.object(&root_pane.path), app.object(&outer.path));
        if let (Some(on_screen), Some(in_window), Some(outer)) = futures::join!(
            pane.extents(false),
            pane.extents(true),
            outer.extents(false)
        ) && on_screen.size() == outer.size()
            && on_screen != outer
        {
            let _ = self.drift.set(Drift {
                by: distance(on_screen, outer),
                sign: distance(in_window, on_screen),
            });
        }
    }

    pub async fn rect_of(&self, app: &App, object: Object<'_>) -> Option<Rect> {
        let in_window = async {
            if self.drift.get().is_some() || self.menus.is_some() {
                object.extents(true).await
            } else {
                None
            }
        };
        let (rect, in_window) =
            futures::join!(object.extents(app.toolkit == Toolkit::Gtk4), in_window);
        let (own, rect) = (rect?, moved(scaled(rect?, self.scale), self.offset));
        match (self.drift.get(), &self.menus) {
            (_, Some(menus)) if menus::is_in_menu(object, own, in_window?).await => {
                menus.place(app, object, own, in_window?).await
            }
            (Some(drift), _) if distance(in_window?, own) == drift.sign => Some(moved(
                rect,
                scaled(Rect::new(drift.by, Default::default()), self.scale).origin(),
            )),
            _ => Some(rect),
        }
    }
}
