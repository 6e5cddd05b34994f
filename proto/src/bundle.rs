//! Joins JavaScript modules into one script.

/// The sources are modules for the linter's sake. Here they share one scope.
pub fn bundle(modules: &[&str]) -> String {
    let (mut script, mut is_import) = (String::new(), false);
    for line in modules.iter().flat_map(|module| module.lines()) {
        is_import |= line.starts_with("import ");
        if !is_import {
            script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
        }
        is_import &= !line.ends_with(';');
    }
    script
}
