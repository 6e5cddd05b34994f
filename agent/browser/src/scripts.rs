//! The scripts that run in pages, each as an expression that gives its `entry`.

use std::sync::LazyLock;

fn bundle(modules: &[&str]) -> String {
    format!(
        "(() => {{\"use strict\";\n{}return entry; }})()",
        deskbox_proto::bundle(modules)
    )
}

pub static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    bundle(&[
        include_str!("page/nodes.js"),
        include_str!("page/roles.js"),
        include_str!("page/aim.js"),
        include_str!("page/entries.js"),
        include_str!("page/walk.js"),
        include_str!("page/tree.js"),
        include_str!("page/fields.js"),
        include_str!("page/content.js"),
        include_str!("page/main.js"),
    ])
});
pub static TIMERS: LazyLock<String> = LazyLock::new(|| bundle(&[include_str!("page/timers.js")]));
pub static VALUE: LazyLock<String> = LazyLock::new(|| bundle(&[include_str!("page/value.js")]));
pub static STORAGE: LazyLock<String> = LazyLock::new(|| bundle(&[include_str!("page/storage.js")]));
