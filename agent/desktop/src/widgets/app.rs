//! One program on the accessibility bus, and what is known of its objects.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Instant,
};

use deskbox_elements::{Handle, Tree, new_serial, stale};
use deskbox_proto::{Result, v1::Window};
use futures::future::join_all;
use parking_lot::Mutex;
use zbus::Connection;

use super::{
    BusAccess,
    bus::{Object, ROOT_PATH},
    read::Widget,
    roles::{COMBO_BOX, DIALOG, FRAME, MENU, ROOT_PANE, State},
    site::Site,
};
use crate::{Screen, activity::display_lost};

/// Beyond this many, the oldest go stale. A spreadsheet makes new objects for its cells at each look.
const OBJECTS_KEPT: usize = 50_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Toolkit {
    Gtk3,
    /// It knows places within a window, and not on the screen.
    Gtk4,
    Other,
}

pub struct App {
    pub serial: u32,
    pub toolkit: Toolkit,
    screen: Weak<Screen>,
    connection: Connection,
    name: String,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    numbers: HashMap<Arc<str>, u32>,
    places: BTreeMap<u32, Place>,
    /// The top node of each window.
    roots: HashMap<u32, u32>,
    last_event: Option<Instant>,
    /// The last listing, and when it began.
    latest: Option<(Instant, Arc<Listing>)>,
}

/// Where an object was when it was last listed.
#[derive(Clone)]
pub struct Place {
    pub path: Arc<str>,
    /// AT-SPI's own role.
    pub number: u32,
    pub window: u32,
    pub parent: Option<u32>,
    pub scroll_bars: Vec<u32>,
    pub is_hidden: bool,
}

/// It holds no handles, which would keep its program alive.
pub struct Listing {
    pub root: u32,
    pub widgets: Vec<Widget>,
    pub outline: Tree,
}

impl App {
    /// A direct connection spares each call its way through the bus.
    pub async fn meet(
        bus: &Connection,
        name: String,
        access: &BusAccess,
        screen: Weak<Screen>,
    ) -> Arc<Self> {
        let root = Object {
            connection: bus,
            owner: &name,
            path: ROOT_PATH,
        };
        let (toolkit, address) = futures::join!(
            root.get::<String>("Application", "ToolkitName"),
            root.call::<String>("Application", "GetApplicationBusAddress", ())
        );
        let direct = match address {
            Ok(address) if !address.is_empty() => access.open(&address, true).await.ok(),
            _ => None,
        };
        let toolkit = match toolkit.as_deref() {
            Ok("gtk" | "VCL") => Toolkit::Gtk3,
            Ok("GTK") => Toolkit::Gtk4,
            _ => Toolkit::Other,
        };
        let connection = direct.unwrap_or_else(|| bus.clone());
        Arc::new(Self {
            serial: new_serial(),
            toolkit,
            screen,
            connection,
            name,
            known: Mutex::default(),
        })
    }

    pub fn object<'a>(&'a self, path: &'a str) -> Object<'a> {
        Object {
            connection: &self.connection,
            owner: &self.name,
            path,
        }
    }

    pub fn handle(self: &Arc<Self>, local: u32) -> Handle {
        Handle {
            holder: self.clone(),
            local,
        }
    }

    pub fn screen(&self) -> Result<Arc<Screen>> {
        self.screen.upgrade().ok_or_else(display_lost)
    }

    pub fn note_event(&self) {
        self.known.lock().last_event = Some(Instant::now());
    }

    pub fn place(&self, local: u32) -> Result<Place> {
        self.known
            .lock()
            .places
            .get(&local)
            .cloned()
            .ok_or_else(|| stale("it was listed too long ago"))
    }

    /// The objects around one, innermost first.
    fn ancestors(&self, place: &Place) -> Vec<Place> {
        let outer = |place: &Place| self.place(place.parent?).ok();
        std::iter::successors(outer(place), outer)
            .take(super::read::DEEPEST)
            .collect()
    }

    /// The objects that scroll one, innermost first. A menu floats over those around it.
    pub fn scrollers(&self, place: &Place) -> Vec<Place> {
        let within_popup = self
            .ancestors(place)
            .into_iter()
            .take_while(|outer| ![MENU, COMBO_BOX].contains(&outer.number));
        within_popup
            .filter(|outer| !outer.scroll_bars.is_empty())
            .collect()
    }

    pub fn remember(&self, mut place: Place) -> u32 {
        let known = &mut *self.known.lock();
        let next = known
            .places
            .last_key_value()
            .map_or(0, |(last, _)| last + 1);
        let local = *known.numbers.entry(place.path.clone()).or_insert(next);
        place.scroll_bars = known
            .places
            .remove(&local)
            .map(|earlier| earlier.scroll_bars)
            .unwrap_or_default();
        known.places.insert(local, place);
        if known.places.len() > OBJECTS_KEPT {
            let oldest = known
                .places
                .keys()
                .find(|local| !known.roots.values().any(|root| root == *local))
                .copied();
            oldest
                .and_then(|oldest| known.places.remove(&oldest))
                .inspect(|place| _ = known.numbers.remove(&place.path));
        }
        local
    }

    pub fn set_scroll_bars(&self, local: u32, bars: Vec<u32>) {
        self.known
            .lock()
            .places
            .entry(local)
            .and_modify(|place| place.scroll_bars = bars);
    }

    pub fn root_of(self: &Arc<Self>, window: &Window) -> Option<Handle> {
        self.known
            .lock()
            .roots
            .get(&window.id)
            .map(|root| self.handle(*root))
    }

    /// The display gives a closed window's id to a later one.
    pub fn disown(&self, window: u32) {
        self.known.lock().roots.remove(&window);
    }

    pub fn adopt(self: &Arc<Self>, path: Arc<str>, window: &Window) -> Handle {
        let root = self.remember(Place {
            path,
            number: FRAME,
            window: window.id,
            parent: None,
            scroll_bars: Vec::new(),
            is_hidden: false,
        });
        self.known.lock().roots.insert(window.id, root);
        self.handle(root)
    }

    /// Its top objects that may be `window`, each with how well it fits.
    pub async fn candidates(&self, window: &Window) -> Vec<(u32, Arc<str>)> {
        let score = async |(_, path): super::bus::Reference| {
            let top = self.object(path.as_str());
            // Chromium publishes its controls once it is asked something that only an assistive program would ask.
            let wake = top.call::<HashMap<String, String>>("Accessible", "GetAttributes", ());
            let (name, states, rect, _) = futures::join!(
                top.name(),
                top.states(),
                top.extents(self.toolkit == Toolkit::Gtk4),
                wake
            );
            let (states, edges) = (states.ok()?, [window.client, window.frame]);
            let is_titled = !name.is_empty()
                && (name.starts_with(&window.title) || window.title.starts_with(&name));
            let has_size = rect.is_some_and(|rect| {
                edges
                    .iter()
                    .flatten()
                    .any(|edge| edge.size() == rect.size())
            });
            let signs = [
                (name == window.title, 4),
                (is_titled, 2),
                (has_size, 4),
                (edges.contains(&rect), 4),
                (states.has(State::Active) == window.active, 1),
            ];
            let score = signs
                .iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, weight)| weight)
                .sum();
            (states.has(State::Showing) && score > 1).then(|| (score, path.as_str().into()))
        };
        let tops = self.object(ROOT_PATH).children().await.unwrap_or_default();
        join_all(tops.into_iter().map(score).collect::<Vec<_>>())
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    /// The title of a modal dialog, which keeps input from the program's other windows.
    pub async fn blocker(&self, site: &Site) -> Option<String> {
        let (own, tops) = (
            self.place(site.root).ok()?.path,
            self.object(ROOT_PATH).children().await.ok()?,
        );
        let is_modal = async |path: &str| {
            self.object(path)
                .states()
                .await
                .is_ok_and(|states| states.has(State::Modal) && states.has(State::Showing))
        };
        for (_, path) in tops.iter().filter(|(_, path)| *path.as_str() != *own) {
            if is_modal(path.as_str()).await && !is_modal(&own).await {
                return Some(self.object(path.as_str()).name().await)
                    .filter(|title| !title.is_empty());
            }
        }
        None
    }

    /// The top objects that are no windows of the window manager's: menus, lists and bubbles.
    pub async fn popups(&self, site: &Site) -> Vec<Arc<str>> {
        let roots: Vec<_> = self.known.lock().roots.values().copied().collect();
        let own: Vec<_> = roots
            .into_iter()
            .filter_map(|root| self.place(root).ok())
            .map(|place| place.path)
            .collect();
        let popup = async |(_, path): super::bus::Reference| {
            let top = self.object(path.as_str());
            let role: u32 = top.call("Accessible", "GetRole", ()).await.ok()?;
            let is_window = match role {
                // Chromium's menus are frames without a name.
                FRAME => !top.name().await.is_empty(),
                _ => [DIALOG, 2, 19].contains(&role),
            };
            (!is_window).then(|| path.as_str().into())
        };
        let mut tops = self.object(ROOT_PATH).children().await.unwrap_or_default();
        tops.retain(|(_, path)| {
            site.window.active && !own.iter().any(|own| **own == *path.as_str())
        });
        join_all(tops.into_iter().map(popup).collect::<Vec<_>>())
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    pub async fn site(&self, place: &Place) -> Result<Site> {
        let window = self
            .screen()?
            .windows()
            .await?
            .into_iter()
            .find(|window| window.id == place.window);
        let root = self.known.lock().roots.get(&place.window).copied();
        let (window, root) = window
            .zip(root)
            .ok_or_else(|| stale("its window has closed"))?;
        let (offset, scale, is_at_corner) = self.placement(root, &window).await?;
        let site = Site {
            menus: (self.toolkit == Toolkit::Gtk3 && is_at_corner).then(Default::default),
            window,
            root,
            offset,
            scale,
            drift: Default::default(),
        };
        if let Some(pane) = self
            .ancestors(place)
            .iter()
            .find(|outer| outer.number == ROOT_PANE)
        {
            site.learn_drift(self, pane).await;
        }
        Ok(site)
    }

    /// The last listing of `root`, if no event, input or drawing has come since it began.
    pub fn current_listing(&self, root: u32) -> Option<Arc<Listing>> {
        let known = self.known.lock();
        let (began, listing) = known
            .latest
            .as_ref()
            .filter(|(began, listing)| listing.root == root && known.last_event < Some(*began))?;
        self.screen()
            .ok()?
            .backend
            .activity
            .is_untouched_since(*began)
            .then(|| listing.clone())
    }

    pub fn keep_listing(&self, began: Instant, listing: Arc<Listing>) {
        self.known.lock().latest = Some((began, listing));
    }
}
