//! Hints are written for the command line, and a model has tools in its place.

/// A part of a hint, and the hint that a model gets for it.
const REWORDINGS: [(&str, &str); 11] = [
    (
        "`deskbox lease take",
        "another program is using this screen; try again later, or use another `screen`",
    ),
    (
        "`dialog accept`",
        r#"answer it with the key Enter or Escape, or with the step {"answer_dialog": {"accept": true}} of `act`"#,
    ),
    (
        "`deskbox ls`",
        "`list_boxes` lists the boxes, and `create_box` starts one",
    ),
    ("choose another name", "choose another name"),
    ("`deskbox new --app", "start a box with it in `spec.apps`"),
    (
        "use `select`",
        r#"use the step {"select": {"target": …, "options": […]}} of `act`"#,
    ),
    (
        "`tab close`",
        r#"a script may be keeping it busy; the step {"close_tab": ""} of `act` ends it"#,
    ),
    (
        "`deskbox ask BOX",
        "`ask_for_help` waits until they hand it back",
    ),
    (
        "start the box with --host-port",
        "only the user can open a port of their machine, with `deskbox mcp --host-port`",
    ),
    (
        "--network unrestricted",
        "a box reaches neither the user's machine nor private networks, unless the user allows that",
    ),
    (
        "--allow-domain",
        "the user lets this box reach only some names",
    ),
];

pub fn for_models(hint: &str) -> &str {
    REWORDINGS
        .iter()
        .find(|(part, _)| hint.contains(part))
        .map_or(hint, |(_, reworded)| reworded)
}
