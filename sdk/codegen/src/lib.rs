//! The files that follow from the `.proto` files. `make generate` writes them, and a test fails while one is stale.

mod methods;
mod python;
mod reference;
mod rust;
mod typescript;

const NOTICE: &str = "Generated from the .proto files by `make generate`. Do not edit.";

/// Each file's path in the repository, and its contents.
pub fn files() -> [(&'static str, String); 7] {
    [
        ("docs/reference.md", reference::page()),
        (
            "sdk/python/src/deskbox/_operations.py",
            python::operations(),
        ),
        ("sdk/python/src/deskbox/params.py", python::params()),
        ("sdk/python/src/deskbox/types.py", python::types()),
        ("sdk/rust/src/operations.rs", rust::operations()),
        ("sdk/typescript/src/operations.ts", typescript::operations()),
        ("sdk/typescript/src/types.ts", typescript::types()),
    ]
}

fn joined<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    show: impl FnMut(T) -> String,
) -> String {
    items
        .into_iter()
        .map(show)
        .collect::<Vec<_>>()
        .join(separator)
}

#[test]
fn generated_files_are_fresh() {
    for (path, contents) in files() {
        let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../..")
            .join(path);
        if std::fs::read_to_string(&file).ok().as_ref() != Some(&contents) {
            assert!(
                std::env::var_os("DESKBOX_GENERATE").is_some(),
                "{path} is stale; run `make generate`"
            );
            std::fs::write(file, contents).unwrap();
        }
    }
}
