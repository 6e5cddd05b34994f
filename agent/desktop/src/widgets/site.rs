//! From a program's coordinates to the screen's.

use std::sync::OnceLock;

use deskbox_proto::v1::{Point, Rect, Window};

use super::{
    app::{App, Place, Toolkit},
    bus::Object,
    menus,
};

/// A window, as the program and the display see it.
pub struct Site {
    pub window: Window,
    pub root: u32,
    /// Added to the program's coordinates.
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
        let (own, rect) = (rect?, moved(rect?, self.offset));
        match (self.drift.get(), &self.menus) {
            (_, Some(menus)) if menus::is_in_menu(object, own, in_window?).await => {
                menus.place(app, object, own, in_window?).await
            }
            (Some(drift), _) if distance(in_window?, own) == drift.sign => {
                Some(moved(rect, drift.by))
            }
            _ => Some(rect),
        }
    }
}
