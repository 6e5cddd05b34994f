//! A call in a few words.

use deskbox_proto::{text::shorten, units::show_bytes};
use serde_json::Value as Json;

const SUBJECTS: [&str; 19] = [
    "/argv",
    "/start/argv",
    "/target",
    "/secret",
    "/url",
    "/app",
    "/text",
    "/keys",
    "/script",
    "/path",
    "/pattern",
    "/direction",
    "/key",
    "/change",
    "/method",
    "/reason",
    "/checkpoint",
    "/name",
    "/size",
];
const MOST_LINES: usize = 6;

fn in_words(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

pub fn subject(arguments: &Json) -> String {
    let steps = arguments["steps"].as_array().map(|steps| {
        let actions = steps
            .iter()
            .filter_map(|step| step.as_object()?.iter().next());
        actions
            .map(|(name, action)| format!("{name} {}", subject(action)).trim_end().to_owned())
            .collect::<Vec<_>>()
            .join("; ")
    });
    let main = SUBJECTS
        .iter()
        .find_map(|path| arguments.pointer(path))
        .or(arguments.get("call"))
        .map(in_words);
    let value = arguments
        .get("value")
        .or(arguments.get("options"))
        .map(|value| format!(" with {value}"))
        .unwrap_or_default();
    shorten(
        &steps
            .or(main)
            .map(|main| main + &value)
            .unwrap_or_default()
            .replace('\n', "\\n"),
        200,
    )
}

pub fn outcome(result: &Json) -> String {
    let text = |path: &str| result.pointer(path).map(in_words);
    let report = text("/report/summary")
        .or(text("/observation/report/summary"))
        .unwrap_or_default();
    let told = [
        text("/page/title").map(|title| format!("page {title:?}")),
        text("/value"),
        text("/exit_code")
            .filter(|code| code != "0")
            .map(|code| format!("exit status {code}")),
        text("/stdout").map(|said| said.trim_end().to_owned()),
        text("/stderr").map(|said| said.trim_end().to_owned()),
        result["size_bytes"].as_u64().map(show_bytes),
        (result["ok"] == false).then(|| "a step has failed".to_owned()),
    ];
    let lines = told.iter().flatten().flat_map(|text| text.lines()).chain(
        report
            .lines()
            .filter(|line| !line.starts_with("settled in")),
    );
    lines
        .take(MOST_LINES)
        .map(|line| shorten(line, 200))
        .collect::<Vec<_>>()
        .join("\n")
}
