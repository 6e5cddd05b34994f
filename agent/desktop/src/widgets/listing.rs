//! From a program's objects to the nodes that users see.

use std::{sync::Arc, time::Instant};

use deskbox_elements::{Node, Tree};
use deskbox_proto::{ErrorCode, Result, boot::stretched};
use futures::future::join_all;

use super::{
    app::{App, Listing},
    read::{Around, Reader, Widget},
    roles::{MENU, State, state_words},
};

/// Toolkits list a grid's children in the order in which they were added, or in the reverse of it.
fn sort_by_place(widgets: &mut [Widget]) {
    // GTK 3 gives no place for what is scrolled away.
    if widgets
        .iter()
        .any(|widget| widget.rect.is_none() && !widget.states.has(State::Showing))
    {
        return;
    }
    let rect = |widget: &Widget| widget.rect.unwrap_or_default();
    widgets.sort_by_key(|widget| rect(widget).y);
    let mut rest = widgets;
    while let Some(first) = rest.first() {
        let bottom = rect(first).bottom();
        let length = rest
            .iter()
            .take_while(|widget| rect(widget).middle().y < bottom)
            .count()
            .max(1);
        let (line, later) = rest.split_at_mut(length);
        line.sort_by_key(|widget| rect(widget).x);
        rest = later;
    }
}

fn first_text(widgets: &[Widget]) -> Option<&str> {
    widgets.iter().find_map(|widget| match widget.role {
        "text" | "gridcell" if !widget.name.is_empty() && !widget.is_hidden => {
            Some(widget.name.as_str())
        }
        "listbox" => None,
        _ => first_text(&widget.children),
    })
}

/// Puts children in reading order, and names what only its content names.
fn arrange(widget: &mut Widget) {
    widget.children.iter_mut().for_each(arrange);
    if !matches!(
        widget.role,
        "grid" | "listbox" | "tree" | "menuitem" | "tablist"
    ) {
        sort_by_place(&mut widget.children);
    }
    let content = first_text(&widget.children).unwrap_or_default().to_owned();
    match widget.role {
        "menuitem" if widget.number == MENU && widget.name.is_empty() => widget.role = "menu",
        "button" | "option" | "menuitem" | "tab" | "gridcell" | "treeitem" | "columnheader"
            if widget.name.is_empty() =>
        {
            widget.name = content
        }
        "group"
            if let [only] = &mut widget.children[..]
                && only.name.is_empty()
                && !only.role.is_empty() =>
        {
            only.name = std::mem::take(&mut widget.name)
        }
        // LibreOffice also publishes the menu bar that it would draw without GTK.
        "menubar" if widget.rect.is_none() && !widget.is_hidden => widget.children.clear(),
        // Chromium puts an item's shortcut into its name.
        "menuitem"
            if let Some((name, keys)) = widget.name.rsplit_once(' ')
                && ["Ctrl+", "Alt+", "Shift+"]
                    .iter()
                    .any(|key| keys.starts_with(key)) =>
        {
            widget.name.truncate(name.len());
        }
        "combobox" if widget.value.is_empty() => widget.value = content,
        _ => {}
    }
}

impl App {
    pub fn node(self: &Arc<Self>, widget: &Widget, depth: u32) -> Node {
        let name = if widget.name.is_empty() && widget.role == "button" {
            &widget.description
        } else {
            &widget.name
        };
        Node {
            depth,
            name: name.clone(),
            value: widget.value.clone(),
            states: state_words(widget),
            id: widget.id.clone(),
            aliases: widget.description.clone(),
            rect: widget.rect,
            ..Node::new(
                self.handle(widget.local),
                if widget.role.is_empty() {
                    "generic"
                } else {
                    widget.role
                },
            )
        }
    }

    /// `owner` is the nearest listed widget around these.
    fn flatten(
        self: &Arc<Self>,
        widgets: &[Widget],
        owner: Option<&Widget>,
        depth: u32,
        nodes: &mut Vec<Node>,
    ) {
        for widget in widgets {
            let repeats = |owner: &Widget| owner.name == widget.name || owner.value == widget.name;
            let is_listed = match widget.role {
                "" => false,
                "image"
                    if owner.is_some_and(|owner| {
                        matches!(
                            owner.role,
                            "button" | "option" | "menuitem" | "tab" | "gridcell"
                        )
                    }) =>
                {
                    false
                }
                "text" | "image" | "group" | "row" | "gridcell" => {
                    !widget.name.is_empty() && !owner.is_some_and(repeats)
                }
                // A drop-down's own button, and the button inside a menu button, are the same control.
                "button" => !owner.is_some_and(|owner| {
                    owner.role == "combobox" || owner.role == "button" && repeats(owner)
                }),
                _ => true,
            };
            let position = nodes.len();
            nodes.extend(is_listed.then(|| self.node(widget, depth)));
            self.flatten(
                &widget.children,
                if is_listed { Some(widget) } else { owner },
                depth + u32::from(is_listed),
                nodes,
            );
            let is_bare = matches!(
                widget.role,
                "toolbar" | "status" | "menu" | "menubar" | "alert"
            ) && widget.name.is_empty();
            if is_listed && is_bare && nodes.len() == position + 1 {
                nodes.pop();
            }
        }
    }

    pub fn tree_of(self: &Arc<Self>, listing: &Listing) -> Tree {
        let mut tree = listing.outline.clone();
        self.flatten(&listing.widgets, None, 0, &mut tree.nodes);
        tree
    }

    /// `longest_text` replaces the usual limit on a field's text.
    pub async fn list(
        &self,
        root: u32,
        with_hidden: bool,
        longest_text: Option<i32>,
    ) -> Result<Arc<Listing>> {
        let is_usual = !with_hidden && longest_text.is_none();
        if let Some(listing) = self.current_listing(root).filter(|_| is_usual) {
            return Ok(listing);
        }
        let (began, place) = (Instant::now(), self.place(root)?);
        let site = tokio::time::timeout(stretched(super::PATIENCE), self.site(&place))
            .await
            .map_err(|_| super::no_answer())??;
        let mut reader = Reader::new(self, &site, with_hidden);
        reader.longest_text = longest_text.unwrap_or(reader.longest_text);
        let around = Around {
            parent: place.parent,
            scrolls: root != site.root && !place.is_hidden,
            ..Around::default()
        };
        let read_popups = async {
            if root == site.root {
                reader
                    .exchange(async { Ok(self.popups(&site).await) })
                    .await
                    .unwrap_or_default()
            } else {
                Vec::new()
            }
        };
        let (top, popups) = futures::join!(reader.whole(place.path, around), read_popups);
        if root == site.root
            && top
                .as_ref()
                .is_err_and(|error| error.code() != ErrorCode::Timeout)
        {
            self.disown(site.window.id);
            return Err(deskbox_elements::stale("its window has closed"));
        }
        // These come second, so that a menu bar's open menu is listed under its name.
        let popups = join_all(
            popups
                .into_iter()
                .map(|popup| reader.whole(popup, Around::default()))
                .collect::<Vec<_>>(),
        )
        .await;
        let mut widgets: Vec<_> = popups
            .into_iter()
            .filter_map(|popup| popup.ok().flatten())
            .chain(top?)
            .collect();
        widgets.iter_mut().for_each(arrange);
        let outline = Tree {
            nodes: Vec::new(),
            viewport: site.window.client,
            gaps: reader.gaps(),
        };
        let listing = Arc::new(Listing {
            root,
            widgets,
            outline,
        });
        if is_usual && root == site.root && !reader.is_late() {
            self.keep_listing(began, listing.clone());
        }
        Ok(listing)
    }
}
