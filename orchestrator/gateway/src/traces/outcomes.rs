//! Which parts of two results must agree for a replay to go on. Timings, pixels and ids never do.

use deskbox_proto::{
    json::short_form,
    text::shorten,
    v1::{ErrorCode, TraceStep},
};
use serde_json::Value;

/// Each with how a difference is told. `*` stands for every item of a list.
const FACTS: [(&str, &str); 14] = [
    ("error/code", "the error"),
    ("exit_code", "the exit status"),
    ("stdout", "the output"),
    ("value", "the value"),
    ("page/url", "the page's address"),
    ("page/title", "the page's title"),
    ("element/role", "the element's role"),
    ("element/name", "the element's name"),
    ("element/value", "the element's value"),
    ("elements/*/name", "what was found"),
    ("window/class", "the window"),
    ("report/opened/*/class", "what has opened"),
    ("report/closed/*/class", "what has closed"),
    ("tabs/*/url", "the list of tabs"),
];
const WINDOW_IDS: [&str; 4] = [
    "window/id",
    "windows/*/id",
    "report/opened/*/id",
    "steps/*/result/window/id",
];

fn at<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    path.split('/').fold(vec![value], |found, name| match name {
        "*" => found
            .into_iter()
            .filter_map(Value::as_array)
            .flatten()
            .collect(),
        _ => found
            .into_iter()
            .filter_map(|value| value.get(name))
            .collect(),
    })
}

fn result_of(step: &TraceStep) -> Value {
    serde_json::from_str(&step.result).unwrap_or_default()
}

fn shown(values: &[&Value]) -> String {
    match values {
        [] => "nothing".to_owned(),
        _ => shorten(
            &values
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(", "),
            300,
        ),
    }
}

fn compare(then: &Value, now: &Value) -> Option<String> {
    let own = FACTS.iter().find_map(|(path, what)| {
        let (then, now) = (at(then, path), at(now, path));
        (then != now).then(|| format!("{what} was {}, and is now {}", shown(&then), shown(&now)))
    });
    own.or_else(|| {
        at(then, "steps/*")
            .into_iter()
            .zip(at(now, "steps/*"))
            .zip(1..)
            .find_map(|((then, now), position)| {
                compare(then, now)
                    .or_else(|| compare(&then["result"], &now["result"]))
                    .map(|difference| format!("in step {position} of the batch, {difference}"))
            })
    })
}

pub fn difference(then: &TraceStep, now: &TraceStep) -> Option<String> {
    let code = |error: &deskbox_proto::Error| short_form::<ErrorCode>(error.code().as_str_name());
    match (&then.error, &now.error) {
        (None, Some(error)) => Some(format!("it succeeded, and now fails: {}", error.message)),
        (Some(error), None) => Some(format!("it failed with {}, and now succeeds", code(error))),
        (Some(old), Some(new)) => (old.code != new.code).then(|| {
            format!(
                "it failed with {}, and now with {}: {}",
                code(old),
                code(new),
                new.message
            )
        }),
        (None, None) => compare(&result_of(then), &result_of(now)),
    }
}

/// The ids that the same windows had then and have now.
pub fn same_windows(then: &TraceStep, now: &TraceStep) -> Vec<(u32, u32)> {
    let (then, now, id) = (result_of(then), result_of(now), |value: &Value| {
        u32::try_from(value.as_u64()?).ok()
    });
    WINDOW_IDS
        .iter()
        .flat_map(|path| at(&then, path).into_iter().zip(at(&now, path)))
        .filter_map(|(then, now)| id(then).zip(id(now)))
        .collect()
}
