//! Which calls need a person's consent, and what the person is shown of them.

use deskbox_proto::{
    Error, Result,
    catalog::{Operation, is_typed},
    json, text,
    v1::{ActRequest, Approve, Effect, step::Action},
};
use prost::Message;
use prost_reflect::{DynamicMessage, ReflectMessage, Value};
use serde_json::Value as Json;

/// Nobody would read more, and what is cut off could be anything.
const MOST_SHOWN_BYTES: usize = 50_000;

/// Whether it works a screen, as opposed to reading it or to changing files and processes.
pub fn is_input(operation: &Operation, effect: Effect) -> bool {
    effect == Effect::Input || effect == Effect::Mutate && operation.is_action()
}

pub fn is_needed(kinds: &[i32], operation: &Operation, request: &[u8]) -> bool {
    let effect = operation.effect_of(request);
    let launches = |batch: ActRequest| {
        batch
            .steps
            .iter()
            .any(|step| matches!(step.action, Some(Action::Launch(_))))
    };
    kinds.iter().any(
        |kind| match (Approve::try_from(*kind), operation.name.as_str()) {
            (Ok(Approve::Input), _) => is_input(operation, effect),
            (Ok(Approve::Commands), "launch") => true,
            (Ok(Approve::Commands), "act") => ActRequest::decode(request).is_ok_and(launches),
            (Ok(Approve::Commands), _) => {
                effect != Effect::Read && operation.method.parent_service().name() == "Processes"
            }
            (Ok(Approve::Changes), _) => effect != Effect::Read,
            _ => true,
        },
    )
}

pub fn describe(operation: &Operation, request: &[u8]) -> Result<String> {
    let mut request = DynamicMessage::decode(operation.method.input(), request)
        .map_err(|error| Error::invalid(format!("the request is malformed: {error}")))?;
    mask(&mut request);
    let shown = in_words(json::encode_given(&request));
    match shown.len() <= MOST_SHOWN_BYTES {
        true => Ok(shown),
        false => Err(Error::denied(format!(
            "`{}` needs a person's approval, and is over {MOST_SHOWN_BYTES} bytes long",
            operation.name
        ))
        .with_hint("split it into calls that a person can read")),
    }
}

/// Each field as `name=JSON`, after a command as a shell would take it.
fn in_words(mut request: Json) -> String {
    let Some(fields) = request.as_object_mut() else {
        return String::new();
    };
    if let Some(Json::Object(start)) = fields.shift_remove("start") {
        fields.extend(start);
    }
    let argv: Option<Vec<String>> = fields
        .get("argv")
        .and_then(|argv| serde_json::from_value(argv.clone()).ok());
    let command = argv.and_then(|argv| shlex::try_join(argv.iter().map(String::as_str)).ok());
    let others = fields
        .iter()
        .filter(|(name, _)| command.is_none() || *name != "argv")
        .map(|(name, value)| format!("{name}={value}"));
    let others = others.collect::<Vec<_>>().join(" ");
    match command {
        Some(command) if !others.is_empty() => format!("{command}  # {others}"),
        command => command.unwrap_or(others),
    }
}

fn mask(message: &mut DynamicMessage) {
    if message
        .get_field_by_name("pin")
        .is_some_and(|pin| pin.as_message().is_some_and(|pin| pin.encoded_len() == 0))
    {
        message.clear_field_by_name("pin");
    }
    for name in ["box", "observe"] {
        message.clear_field_by_name(name);
    }
    let presses_keys = ["KeyRequest", "HoldRequest"].contains(&message.descriptor().name());
    for (field, value) in message.fields_mut() {
        let values = match value {
            Value::List(items) => items.as_mut_slice(),
            single => std::slice::from_mut(single),
        };
        for value in values {
            match value {
                Value::String(text) if is_typed(&field) => {
                    *text = format!("•••• ({} characters)", text.chars().count())
                }
                // A password can be sent a key at a time.
                Value::String(key) if presses_keys && text::is_character_key(key) => {
                    *key = "•".to_owned()
                }
                Value::Bytes(bytes) => bytes.clear(),
                Value::Message(inner) => mask(inner),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use deskbox_proto::catalog;
    use serde_json::json;

    use super::*;

    fn call(name: &str, request: &serde_json::Value) -> (&'static Operation, Vec<u8>) {
        let operation = catalog::find(name).unwrap();
        (
            operation,
            json::decode(&operation.method.input(), request)
                .unwrap()
                .encode_to_vec(),
        )
    }

    #[test]
    fn each_kind_takes_its_calls() {
        for (name, request, kinds) in [
            ("click", json!({"target": "a"}), "input changes all"),
            ("set_clipboard", json!({}), "input changes all"),
            ("wait", json!({"js": "go()"}), "input changes all"),
            ("wait", json!({}), "all"),
            (
                "act",
                json!({"steps": [{"launch": "xterm"}]}),
                "input commands changes all",
            ),
            ("exec", json!({"argv": ["ls"]}), "commands changes all"),
            ("clear_cookies", json!({}), "changes all"),
            ("list_processes", json!({}), "all"),
        ] {
            let (operation, request) = call(name, &request);
            let all = (1..).zip(["input", "commands", "changes", "all"]);
            let needing: Vec<_> = all
                .filter(|(kind, _)| is_needed(&[*kind], operation, &request))
                .map(|(_, name)| name)
                .collect();
            assert_eq!(needing.join(" "), kinds, "{name}");
        }
    }

    #[test]
    fn typed_values_are_masked() {
        let steps = json!([{"type": "hunter2"}, {"fill": {"target": "PIN", "value": "1234"}}, {"key": ["x", "Shift+u", "Enter"]}]);
        let (operation, request) = call("act", &json!({"box": "b", "steps": steps}));
        let shown = json!([
            {"type": {"text": "•••• (7 characters)"}},
            {"fill": {"target": "PIN", "value": "•••• (4 characters)"}},
            {"key": {"keys": ["•", "•", "Enter"]}}]);
        assert_eq!(
            describe(operation, &request).unwrap(),
            format!("steps={shown}")
        );
        let (operation, request) = call(
            "spawn",
            &json!({"start": {"argv": ["rm", "a b"], "root": true}}),
        );
        assert_eq!(
            describe(operation, &request).unwrap(),
            "rm 'a b'  # root=true"
        );
    }
}
