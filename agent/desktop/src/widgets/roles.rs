//! AT-SPI's roles and states, in ARIA's words. The numbers are those of `atspi-constants.h`.

use crate::widgets::read::Widget;

pub const COMBO_BOX: u32 = 11;
pub const DIALOG: u32 = 16;
pub const FRAME: u32 = 23;
pub const MENU: u32 = 33;
pub const PAGE_TAB: u32 = 37;
pub const PASSWORD: u32 = 40;
pub const ROOT_PANE: u32 = 46;
pub const SCROLL_BAR: u32 = 48;
pub const SCROLL_PANE: u32 = 49;
pub const TERMINAL: u32 = 60;
pub const TOGGLE_BUTTON: u32 = 62;
pub const PARAGRAPH: u32 = 73;

#[derive(Clone, Copy)]
pub enum State {
    Active = 1,
    Checked = 4,
    Defunct = 6,
    Editable = 7,
    Enabled = 8,
    Expandable = 9,
    Expanded = 10,
    Focusable = 11,
    Focused = 12,
    Modal = 16,
    Multiselectable = 18,
    Pressed = 20,
    Selected = 23,
    Sensitive = 24,
    Showing = 25,

    Visible = 30,
    Indeterminate = 32,
    Required = 33,
    Invalid = 36,
    Checkable = 41,
    ReadOnly = 43,
}

#[derive(Clone, Copy, Default)]
pub struct States(pub u64);

impl States {
    pub fn has(self, state: State) -> bool {
        self.0 >> state as u32 & 1 == 1
    }

    /// GTK 4 sets only the second.
    pub fn is_enabled(self) -> bool {
        self.has(State::Enabled) || self.has(State::Sensitive)
    }
}

/// Empty for what only holds others.
pub fn role_of(number: u32, states: States) -> &'static str {
    match number {
        2 | 101 | 102 => "alert",
        7 => "checkbox",
        8 => "menuitemcheckbox",
        10 | 57 => "columnheader",
        COMBO_BOX => "combobox",
        13 | 32 => "option",
        15 | 51 => "slider",
        26 | 27 => "image",
        29 | 81 | 116 => "text",
        31 | 98 => "listbox",
        35 if states.has(State::Checkable) => "menuitemcheckbox",
        // GTK 3 calls the item that opens a menu the menu.
        MENU | 35 => "menuitem",
        34 => "menubar",
        PAGE_TAB => "tab",
        38 => "tablist",
        39 | 99 => "group",
        41 => "menu",
        42 | 103 => "progressbar",
        43 | TOGGLE_BUTTON | 129 => "button",
        44 => "radio",
        45 => "menuitemradio",
        52 => "spinbutton",
        54 => "status",
        55 | 66 => "grid",
        56 => "gridcell",
        63 => "toolbar",
        64 => "tooltip",
        65 => "tree",
        PARAGRAPH if !states.has(State::Editable) => "text",
        PASSWORD | 12 | 61 | PARAGRAPH | 77 | 79 => "textbox",
        TERMINAL => "terminal",
        83 => "heading",
        88 => "link",
        90 => "row",
        91 => "treeitem",
        130 => "switch",
        _ => "",
    }
}

pub fn state_words(widget: &Widget) -> String {
    let (role, has) = (widget.role, |state| widget.states.has(state));
    let is_toggle = role == "button" && (widget.number == TOGGLE_BUTTON || has(State::Checkable));
    let is_on = has(State::Checked) || has(State::Pressed);
    let is_control = !matches!(
        role,
        "text" | "image" | "group" | "heading" | "status" | "alert" | "toolbar" | "menubar" | "row"
    );
    [
        ("password", widget.number == PASSWORD),
        (
            "editable",
            matches!(role, "gridcell" | "combobox") && has(State::Editable),
        ),
        (
            "multiple",
            has(State::Multiselectable) && matches!(role, "listbox" | "grid" | "tree"),
        ),
        (
            "checked",
            is_on && role != "button" && role != "menuitem" && role != "tab",
        ),
        ("mixed", has(State::Indeterminate) && role == "checkbox"),
        ("pressed", is_toggle && is_on),
        ("unpressed", is_toggle && !is_on),
        ("selected", has(State::Selected) && is_control),
        ("expanded", has(State::Expanded)),
        ("collapsed", has(State::Expandable) && !has(State::Expanded)),
        ("required", has(State::Required)),
        ("invalid", has(State::Invalid)),
        (
            "readonly",
            role == "textbox" && (has(State::ReadOnly) || !has(State::Editable)),
        ),
        ("disabled", is_control && !widget.states.is_enabled()),
        ("focused", has(State::Focused) && is_control),
        (
            "empty",
            role == "gridcell" && has(State::Editable) && widget.value.is_empty(),
        ),
        ("hidden", widget.is_hidden),
    ]
    .iter()
    .filter_map(|(word, holds)| holds.then_some(*word))
    .collect::<Vec<_>>()
    .join(" ")
}
