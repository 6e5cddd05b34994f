//! The scripts that run in pages, each as an expression that gives its `entry`.

use std::sync::LazyLock;

/// The sources are modules for the linter's sake. Here they share one scope.
fn bundle(modules: &[&str]) -> String {
    let mut script = "(() => {\"use strict\";\n".to_owned();
    let mut is_import = false;
    for line in modules.iter().flat_map(|module| module.lines()) {
        is_import |= line.starts_with("import ");
        if !is_import {
            script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
        }
        is_import &= !line.ends_with(';');
    }
    script + "return entry; })()"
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
