//! Where GTK 3's menus truly are on Wayland, which no compositor tells.
//!
//! GTK counts a menu's place from the widget that opened it, and not from the window. Its size is right, so it is looked for on the screen.

use std::{collections::HashMap, time::Duration};

use deskbox_proto::v1::{Point, Rect, Size};
use futures::future::join_all;
use tokio::sync::Mutex;

use super::{
    app::App,
    bus::{Object, Reference},
    roles::MENU,
    site::{distance, moved},
};

/// A menu, and its kinds of item.
const MENU_ROLES: [u32; 5] = [MENU, 8, 35, 45, 50];
const WIDEST_SHADOW: i32 = 32;
/// How much brighter one side of an outline is than the other, of 765.
const FAINTEST_OUTLINE: u32 = 20;
/// Text has far stronger edges than any outline, and must not outweigh one.
const STRONGEST_EDGE: u32 = 120;

/// Where each open menu's surface begins, by where its program has that corner.
#[derive(Default)]
pub struct Menus(Mutex<HashMap<[i32; 2], Option<Point>>>);

pub async fn is_in_menu(object: Object<'_>, claimed: Rect, in_surface: Rect) -> bool {
    claimed != in_surface
        && (0..=WIDEST_SHADOW).contains(&in_surface.x)
        && object
            .call("Accessible", "GetRole", ())
            .await
            .is_ok_and(|role| MENU_ROLES.contains(&role))
}

impl Menus {
    /// Nothing if its menu is not to be seen, since a guess would click on another item.
    pub async fn place(
        &self,
        app: &App,
        object: Object<'_>,
        claimed: Rect,
        in_surface: Rect,
    ) -> Option<Rect> {
        let (corner, mut shifts) = (distance(in_surface, claimed), self.0.lock().await);
        let shift = match shifts.get(&[corner.x, corner.y]) {
            Some(known) => *known,
            None => find_surface(app, object).await,
        };
        shifts.insert([corner.x, corner.y], shift);
        Some(moved(in_surface, shift?))
    }
}

/// Where on the screen the surface of an item's menu begins.
async fn find_surface(app: &App, item: Object<'_>) -> Option<Point> {
    let (_, parent): Reference = item.get("Accessible", "Parent").await.ok()?;
    let items = app.object(parent.as_str()).children().await.ok()?;
    let places = join_all(
        items
            .iter()
            .map(|(_, path)| app.object(path.as_str()).extents(true))
            .collect::<Vec<_>>(),
    )
    .await;
    let all = places.into_iter().flatten().reduce(Rect::union)?;
    // Above the items are the padding, and a shadow that themes drop by a pixel.
    let padding = all.y - (all.x - 1).max(0);
    let menu = Rect::between(all.x, all.y - padding, all.right(), all.bottom() + padding);
    let look = move |screen: &crate::Screen| {
        screen
            .camera
            .lock()
            .look(|pixels, size| find_outline(pixels, size, menu.size()))
    };
    Some(distance(
        menu,
        app.screen().ok()?.work(Duration::ZERO, look).await.ok()??,
    ))
}

/// The rectangle of this size whose four sides are the clearest edges.
fn find_outline(pixels: &[u32], screen: Size, size: Size) -> Option<Rect> {
    let [across, down, width, height] =
        [screen.width, screen.height, size.width, size.height].map(|length| length as usize);
    let brightness = |x: usize, y: usize| {
        pixels[y * across + x].to_le_bytes()[..3]
            .iter()
            .copied()
            .map(u32::from)
            .sum::<u32>()
    };
    // The screen's own border counts as an edge, since a menu can be pushed against it.
    let edge = |x: usize, y: usize, before: Option<(usize, usize)>| match before {
        Some((other_x, other_y)) if x < across && y < down => brightness(x, y)
            .abs_diff(brightness(other_x, other_y))
            .min(STRONGEST_EDGE),
        _ => STRONGEST_EDGE,
    };
    // Sums of the edges so far, along each row and down each column.
    let stride = across + 1;
    let (mut rows, mut columns) = (vec![0; stride * (down + 1)], vec![0; stride * (down + 1)]);
    for (x, y) in (0..=down).flat_map(|y| (0..=across).map(move |x| (x, y))) {
        let at = y * stride + x;
        if x < across {
            rows[at + 1] = rows[at] + edge(x, y, y.checked_sub(1).map(|above| (x, above)));
        }
        if y < down {
            columns[at + stride] = columns[at] + edge(x, y, x.checked_sub(1).map(|left| (left, y)));
        }
    }
    let clearness = |&(x, y): &(usize, usize)| {
        let level = [y, y + height]
            .map(|y| (rows[y * stride + x + width] - rows[y * stride + x]) / size.width);
        let upright = [x, x + width]
            .map(|x| (columns[(y + height) * stride + x] - columns[y * stride + x]) / size.height);
        let sides = [level, upright].as_flattened().try_into().unwrap_or([0; 4]);
        (sides.into_iter().min(), sides.into_iter().sum::<u32>())
    };
    let (last_x, last_y) = (across.checked_sub(width)?, down.checked_sub(height)?);
    let corners = (0..=last_y).flat_map(|y| (0..=last_x).map(move |x| (x, y)));
    let (x, y) = corners
        .max_by_key(clearness)
        .filter(|corner| clearness(corner).0 >= Some(FAINTEST_OUTLINE))?;
    Some(Rect::new(
        Point {
            x: x.try_into().ok()?,
            y: y.try_into().ok()?,
        },
        size,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faint_menu_is_found_among_specks_of_text() {
        let (mut random, screen) = (
            fastrand::Rng::with_seed(3),
            Size {
                width: 120,
                height: 90,
            },
        );
        for _ in 0..30 {
            let menu = Rect {
                x: random.i32(0..=80),
                y: random.i32(0..=40),
                width: 40,
                height: 50,
            };
            let colour = |(x, y)| match random.u8(..20) {
                0 => 0,
                _ if menu.contains(Point { x, y }) => 0xff_ffff,
                _ => 0xe0_e0e0,
            };
            let pixels: Vec<u32> = (0..90)
                .flat_map(|y| (0..120).map(move |x| (x, y)))
                .map(colour)
                .collect();
            assert_eq!(find_outline(&pixels, screen, menu.size()), Some(menu));
        }
        assert_eq!(
            find_outline(
                &[0; 120 * 90],
                screen,
                Size {
                    width: 40,
                    height: 50
                }
            ),
            None
        );
    }
}
