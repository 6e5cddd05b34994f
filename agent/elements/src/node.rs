//! Nodes, as a source lists them.

use deskbox_proto::{
    text::shorten,
    v1::{Element, Rect},
};

use crate::Handle;

/// It stands for any password that is not empty.
pub const PASSWORD_MASK: &str = "********";
/// Text that is longer than this is a paragraph, and labels nothing.
const LONGEST_LABEL: usize = 80;

#[derive(Clone)]
pub struct Node {
    pub handle: Handle,
    pub depth: u32,
    pub role: String,
    pub name: String,
    pub value: String,
    /// Words, with a space between them.
    pub states: String,
    pub url: String,
    pub id: String,
    /// Other things that it may be called by, such as its placeholder, one to a line.
    pub aliases: String,
    /// The text beside a field.
    pub near: String,
    pub rect: Option<Rect>,
}

/// Nodes in reading order, each after the one that contains it.
#[derive(Clone, Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// The part of the screen that shows them, if rectangles were asked for.
    pub viewport: Option<Rect>,
    /// Why some may be missing.
    pub gaps: Vec<String>,
}

impl Node {
    pub fn new(handle: Handle, role: &str) -> Self {
        Self {
            handle,
            depth: 0,
            role: role.to_owned(),
            name: String::new(),
            value: String::new(),
            states: String::new(),
            url: String::new(),
            id: String::new(),
            aliases: String::new(),
            near: String::new(),
            rect: None,
        }
    }

    pub fn is(&self, state: &str) -> bool {
        self.states.split(' ').any(|word| word == state)
    }

    pub fn takes_text(&self) -> bool {
        matches!(
            self.role.as_str(),
            "textbox" | "searchbox" | "spinbutton" | "slider"
        ) || self.is("editable")
    }

    pub fn is_checkable(&self) -> bool {
        matches!(
            self.role.as_str(),
            "checkbox" | "radio" | "switch" | "menuitemcheckbox" | "menuitemradio"
        ) || self.is("pressed")
            || self.is("unpressed")
    }

    pub fn is_checked(&self) -> bool {
        self.is("checked") || self.is("pressed")
    }

    pub fn has_options(&self) -> bool {
        matches!(
            self.role.as_str(),
            "combobox" | "listbox" | "radiogroup" | "tablist" | "tree" | "grid"
        )
    }

    pub fn is_field(&self) -> bool {
        self.takes_text()
            || self.is_checkable()
            || matches!(self.role.as_str(), "combobox" | "listbox" | "file")
    }

    pub fn is_control(&self) -> bool {
        self.is_field()
            || matches!(
                self.role.as_str(),
                "button"
                    | "link"
                    | "clickable"
                    | "menuitem"
                    | "option"
                    | "tab"
                    | "treeitem"
                    | "gridcell"
            )
    }

    /// Which operation suits it, for a hint.
    pub fn advice(&self) -> &'static str {
        match () {
            () if self.role == "file" => "use `upload`",
            () if self.is_checkable() => "use `check` or `uncheck`",
            () if self.takes_text() => "use `fill`",
            () if self.has_options() => "use `select`; `options` lists the choices",
            () if self.is_control() => "use `click`",
            () => "a snapshot lists the controls",
        }
    }

    pub fn to_element(&self, reference: String) -> Element {
        Element {
            r#ref: reference,
            role: self.role.clone(),
            name: self.name.clone(),
            value: self.value.clone(),
            states: self.states.split_whitespace().map(str::to_owned).collect(),
            rect: self.rect,
            depth: self.depth,
            url: self.url.clone(),
            near: if self.name.is_empty() {
                self.near.clone()
            } else {
                String::new()
            },
            id: shorten(&self.id, LONGEST_LABEL),
        }
    }
}

impl Tree {
    /// Gives each field that its source has not labelled the text that precedes it, or that follows a checkbox.
    #[must_use]
    pub fn with_labels(mut self) -> Self {
        for index in 0..self.nodes.len() {
            let field = &self.nodes[index];
            // A placeholder is a poor name, and any other is better than the text that happens to stand beside it.
            let is_named =
                !field.name.is_empty() && field.aliases.lines().next() != Some(&field.name);
            if !field.is_field() || is_named || !field.near.is_empty() {
                continue;
            }
            let label = |at: Option<usize>| {
                let node = self.nodes.get(at?)?;
                let is_label = matches!(node.role.as_str(), "text" | "row" | "cell" | "heading");
                // A field before that text may have claimed it.
                let is_claimed = at?.checked_sub(1).is_some_and(|earlier| {
                    earlier != index && self.nodes[earlier].near == node.name
                });
                (is_label
                    && !is_claimed
                    && !node.name.is_empty()
                    && node.name.chars().count() <= LONGEST_LABEL)
                    .then(|| node.name.clone())
            };
            let (before, after) = (index.checked_sub(1), Some(index + 1));
            // In a row, all the text belongs together.
            let opens_row = before.is_some_and(|at| self.nodes[at].role == "row");
            let near = match field.is_checkable() && !opens_row {
                true => label(after).or_else(|| label(before)),
                false => label(before),
            };
            self.nodes[index].near = near.unwrap_or_default();
        }
        // A label that has named its field or its group says nothing more.
        self.nodes.dedup_by(|later, earlier| {
            let is_repeat = later.name == earlier.name
                && (earlier.role == "group" && later.role == "text"
                    || earlier.role == "text" && later.is_field());
            if is_repeat && earlier.role == "text" {
                std::mem::swap(later, earlier);
            }
            is_repeat
        });
        self
    }

    /// Whether the node at `outer` contains the one at `inner`.
    pub fn contains(&self, outer: usize, inner: usize) -> bool {
        let depth = self.nodes[outer].depth;
        outer < inner
            && self.nodes[outer + 1..=inner]
                .iter()
                .all(|node| node.depth > depth)
    }

    /// The name of the nearest named node around the one at `index`, or else of the heading above it.
    pub fn context_of(&self, index: usize) -> Option<&Node> {
        let mut depth = self.nodes[index].depth;
        self.nodes[..index].iter().rev().find(|node| {
            let is_around = node.depth < depth;
            depth = depth.min(node.depth);
            !node.name.is_empty() && (is_around || node.role == "heading")
        })
    }
}
