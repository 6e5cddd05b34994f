//! Reads a program's objects, many at a time, within a deadline and a budget.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use deskbox_elements::PASSWORD_MASK;
use deskbox_proto::{ErrorCode, Result, boot::stretched, text::shorten, v1::Rect};
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use super::{
    PATIENCE,
    app::{App, Place, Toolkit},
    bus::{Object, Reference, is_null},
    no_answer,
    roles::{self, State, States, role_of},
    site::Site,
};

pub const DEEPEST: usize = 100;
const MOST_OBJECTS: usize = 5000;
/// The bus refuses a client that has a few hundred calls open, and each object makes several.
const AT_ONCE: usize = 24;
/// Of a longer list, only what is on the screen is read.
const MOST_CHILDREN: i32 = 600;
const LEAST_CANVAS: u32 = 150;
const LONGEST_NAME: usize = 1000;
const LABELLED_BY: u32 = 2;

#[derive(Clone, Default)]
pub struct Widget {
    pub local: u32,
    /// AT-SPI's own role.
    pub number: u32,
    pub role: &'static str,
    pub states: States,
    pub is_hidden: bool,
    pub name: String,
    pub value: String,
    pub description: String,
    pub id: String,
    pub rect: Option<Rect>,
    pub children: Vec<Widget>,
}

pub struct Reader<'a> {
    pub app: &'a App,
    pub site: &'a Site,
    pub with_hidden: bool,
    pub longest_text: i32,
    deadline: Instant,
    turns: Semaphore,
    seen: Mutex<HashSet<Arc<str>>>,
    gaps: Mutex<BTreeSet<String>>,
}

/// What holds for the object around one.
#[derive(Clone, Copy, Default)]
pub struct Around {
    pub parent: Option<u32>,
    pub is_hidden: bool,
    /// What is scrolled away is not showing, and is listed all the same.
    pub scrolls: bool,
    pub depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(app: &'a App, site: &'a Site, with_hidden: bool) -> Self {
        Self {
            app,
            site,
            with_hidden,
            longest_text: 10_000,
            deadline: Instant::now() + stretched(PATIENCE),
            turns: Semaphore::new(AT_ONCE),
            seen: Mutex::default(),
            gaps: Mutex::default(),
        }
    }

    pub fn gaps(&self) -> Vec<String> {
        self.gaps.lock().iter().cloned().collect()
    }

    pub fn note_gap(&self, gap: impl Into<String>) {
        self.gaps.lock().insert(gap.into());
    }

    pub fn is_late(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// One of a bounded number of exchanges, which ends at the deadline.
    pub async fn exchange<T>(&self, calls: impl Future<Output = Result<T>>) -> Result<T> {
        let in_turn = async {
            let _turn = self.turns.acquire().await;
            calls.await
        };
        timeout_at(self.deadline, in_turn).await.map_err(|_| {
            self.note_gap("the program did not answer in time");
            no_answer()
        })?
    }

    pub async fn rect_of(&self, object: Object<'_>) -> Option<Rect> {
        self.site.rect_of(self.app, object).await
    }

    /// One object, without what it contains. Nothing if it is hidden, and that is not wanted.
    pub async fn alone(&self, path: &Arc<str>, around: Around) -> Result<Option<Widget>> {
        let object = self.app.object(path);
        let states = object.states().await?;
        if states.has(State::Defunct) {
            return Err(deskbox_elements::stale(
                "it has been removed from its window",
            ));
        }
        let is_shown = states.has(State::Showing) || around.scrolls && states.has(State::Visible);
        let is_hidden = around.is_hidden || !is_shown;
        if is_hidden && !self.with_hidden {
            return Ok(None);
        }
        let (number, name, rect) = futures::join!(
            object.call("Accessible", "GetRole", ()),
            object.name(),
            async {
                if is_hidden {
                    None
                } else {
                    self.rect_of(object).await
                }
            }
        );
        let (number, window) = (number?, self.site.window.id);
        let local = self.app.remember(Place {
            path: path.clone(),
            number,
            window,
            parent: around.parent,
            scroll_bars: Vec::new(),
            is_hidden,
        });
        let name = shorten(name.trim(), LONGEST_NAME);
        let mut widget = Widget {
            local,
            number,
            role: role_of(number, states),
            states,
            is_hidden,
            name,
            rect,
            ..Widget::default()
        };
        self.add_details(object, &mut widget).await;
        Ok(Some(widget))
    }

    async fn label_of(&self, object: Object<'_>) -> Option<String> {
        let relations: Vec<(u32, Vec<Reference>)> =
            object.call("Accessible", "GetRelationSet", ()).await.ok()?;
        let (_, path) = relations
            .into_iter()
            .find(|(kind, _)| *kind == LABELLED_BY)?
            .1
            .into_iter()
            .next()?;
        Some(shorten(
            self.app.object(path.as_str()).name().await.trim(),
            LONGEST_NAME,
        ))
        .filter(|name| !name.is_empty())
    }

    async fn add_details(&self, object: Object<'_>, widget: &mut Widget) {
        let role = widget.role;
        let is_field = matches!(
            role,
            "textbox"
                | "combobox"
                | "slider"
                | "spinbutton"
                | "listbox"
                | "grid"
                | "switch"
                | "progressbar"
        );
        let is_control = is_field || matches!(role, "button" | "checkbox" | "radio");
        let text = async || object.text(self.longest_text).await.unwrap_or_default();
        let value = async {
            match role {
                "slider" | "progressbar" | "spinbutton" => object
                    .get::<f64>("Value", "CurrentValue")
                    .await
                    .map(|value| value.to_string())
                    .unwrap_or_default(),
                "textbox" | "terminal" => text()
                    .await
                    .trim_end_matches(|end: char| role == "terminal" && end.is_whitespace())
                    .to_owned(),
                "gridcell" if widget.states.has(State::Editable) || widget.name.is_empty() => {
                    text().await
                }
                "text" | "heading" if widget.name.is_empty() => text().await,
                _ => String::new(),
            }
        };
        let label = async {
            if is_field && (widget.name.is_empty() || role == "combobox") {
                self.label_of(object).await
            } else {
                None
            }
        };
        let choice = async {
            let is_asked = role == "combobox" && self.app.toolkit == Toolkit::Gtk3;
            let chosen: Reference = is_asked
                .then(|| object.call("Selection", "GetSelectedChild", 0))?
                .await
                .ok()?;
            Some(self.app.object(chosen.1.as_str()).name().await).filter(|name| !name.is_empty())
        };
        let property = async |name| {
            if is_control && !widget.is_hidden {
                object.get("Accessible", name).await.unwrap_or_default()
            } else {
                String::new()
            }
        };
        let (choice, value, label, description, id) = futures::join!(
            choice,
            value,
            label,
            property("Description"),
            property("AccessibleId")
        );
        (widget.value, widget.description, widget.id) =
            (value, shorten(&description, LONGEST_NAME), id);
        if self.app.toolkit == Toolkit::Gtk4
            && role == "textbox"
            && is_disguised(object, &widget.value).await
        {
            widget.number = roles::PASSWORD;
        }
        match role {
            _ if widget.number == roles::PASSWORD && !widget.value.is_empty() => {
                PASSWORD_MASK.clone_into(&mut widget.value)
            }
            "text" | "heading" | "gridcell" if widget.name.is_empty() => {
                widget.name = std::mem::take(&mut widget.value)
            }
            "gridcell" if widget.name == widget.value => widget.value.clear(),
            "combobox" if let Some(choice) = choice.filter(|choice| *choice != widget.name) => {
                widget.value = choice
            }
            // These toolkits name a drop-down after its choice, unless it has a name of its own.
            "combobox"
                if self.app.toolkit != Toolkit::Gtk4 && label.as_ref() != Some(&widget.name) =>
            {
                widget.value = std::mem::take(&mut widget.name)
            }
            _ => {}
        }
        if widget.name.is_empty() {
            widget.name = label.unwrap_or_default();
        }
    }

    async fn children_of(&self, object: Object<'_>, widget: &Widget) -> Result<Vec<Arc<str>>> {
        let is_leaf = matches!(
            widget.role,
            "text" | "image" | "slider" | "spinbutton" | "progressbar" | "terminal"
        ) && widget.number != roles::PARAGRAPH
            || widget.number == roles::SCROLL_BAR;
        // A closed menu's items are not even asked for their states.
        let is_closed_menu = widget.number == roles::MENU
            && self.app.toolkit == Toolkit::Gtk3
            && !widget.name.is_empty()
            && !widget.states.has(State::Selected);
        if is_leaf || is_closed_menu && !self.with_hidden {
            return Ok(Vec::new());
        }
        if matches!(widget.role, "grid" | "listbox" | "tree") {
            // A spreadsheet has more cells than the count can hold.
            let count = self
                .exchange(object.get::<i32>("Accessible", "ChildCount"))
                .await?;
            if !(0..=MOST_CHILDREN).contains(&count) {
                return Ok(self.visible_cells(object, widget).await);
            }
        }
        let children = self.exchange(object.children()).await?;
        Ok(children
            .iter()
            .filter(|child| !is_null(child))
            .map(|(_, path)| path.as_str().into())
            .collect())
    }

    /// An object with all that it contains, unless it has been read already.
    pub fn whole(
        &'a self,
        path: Arc<str>,
        around: Around,
    ) -> BoxFuture<'a, Result<Option<Widget>>> {
        Box::pin(async move {
            if self.seen.lock().len() >= MOST_OBJECTS || around.depth > DEEPEST {
                self.note_gap(format!("the window has more than {MOST_OBJECTS} widgets"));
                return Ok(None);
            }
            if !self.seen.lock().insert(path.clone()) {
                return Ok(None);
            }
            let Some(mut widget) = self.exchange(self.alone(&path, around)).await? else {
                self.seen.lock().remove(&path);
                return Ok(None);
            };
            if widget.number == roles::ROOT_PANE {
                let learn = async {
                    self.site
                        .learn_drift(self.app, &self.app.place(widget.local)?)
                        .await;
                    Ok(())
                };
                self.exchange(learn).await?;
            }
            let starts_afresh =
                [roles::MENU, roles::PAGE_TAB, roles::COMBO_BOX].contains(&widget.number);
            let inside = Around {
                parent: Some(widget.local),
                is_hidden: widget.is_hidden,
                scrolls: widget.number == roles::SCROLL_PANE || around.scrolls && !starts_afresh,
                depth: around.depth + 1,
            };
            let paths = match self.children_of(self.app.object(&path), &widget).await {
                Err(error) if error.code() == ErrorCode::NotFound => return Err(error),
                paths => paths.unwrap_or_default(),
            };
            let children = join_all(
                paths
                    .into_iter()
                    .map(|child| self.whole(child, inside))
                    .collect::<Vec<_>>(),
            )
            .await;
            widget.children = children
                .into_iter()
                .filter_map(|child| child.ok().flatten())
                .collect();
            let is_blank = widget.children.is_empty()
                && widget.name.is_empty()
                && matches!(widget.role, "" | "group")
                && widget.states.has(State::Focusable);
            if let Some(area) = widget
                .rect
                .filter(|rect| is_blank && rect.width.min(rect.height) >= LEAST_CANVAS)
            {
                self.note_gap(format!(
                    "the program publishes nothing of what it shows at {area}"
                ));
            }
            // Qt wraps each scroll bar in a container of its own.
            let near = widget.children.iter().map(|child| {
                if child.children.len() == 1 {
                    &child.children[0]
                } else {
                    child
                }
            });
            let bars: Vec<_> = near
                .filter(|child| child.number == roles::SCROLL_BAR && widget.children.len() > 1)
                .map(|bar| bar.local)
                .collect();
            if !bars.is_empty() {
                self.app.set_scroll_bars(widget.local, bars);
            }
            Ok(Some(widget))
        })
    }
}

/// GTK 4 gives away the text of an entry that shows dots. Only its single characters are those that are drawn.
async fn is_disguised(object: Object<'_>, text: &str) -> bool {
    let Some(first) = text.chars().next() else {
        return false;
    };
    let drawn = object
        .call::<(String, i32, i32)>("Text", "GetStringAtOffset", (0, 0u32))
        .await;
    drawn.is_ok_and(|(drawn, ..)| !drawn.is_empty() && !drawn.starts_with(first))
}
