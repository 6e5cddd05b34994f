//! Users' scripts, which run in the page's own world.

use std::time::Duration;

use deskbox_proto::{Error, Result, text::shorten, units::show_duration};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    Tab,
    cdp::{mend_surrogates, string},
    logs::shown,
    scripts,
};

const LONGEST_VALUE: usize = 8 << 20;
/// Nothing tells when an arbitrary expression changes, so it is tried about once a frame.
const CONDITION_INTERVAL: Duration = Duration::from_millis(20);

/// The result of a script, or what it threw.
pub fn outcome(mut answer: Value) -> Result<Value> {
    match answer.get("exceptionDetails") {
        None => Ok(answer["result"].take()),
        Some(details) => {
            let thrown = details
                .get("exception")
                .map_or_else(|| string(&details["text"]).to_owned(), shown);
            Err(Error::invalid(format!(
                "the script threw {}",
                shorten(thrown.split("\n    at ").next().unwrap_or_default(), 1000)
            )))
        }
    }
}

impl Tab {
    /// Runs `script`, and then `finish` on its value, which must give a plain value.
    async fn run(&self, script: &str, finish: &str, patience: Duration) -> Result<Value> {
        let (deadline, group) = (Instant::now() + patience, fastrand::u64(..).to_string());
        let request = json!({
            "expression": script, "replMode": true, "awaitPromise": true, "userGesture": true,
            "objectGroup": group, "timeout": patience.as_millis().max(1),
        });
        let finished = async {
            let value = outcome(self.call("Runtime.evaluate", request, patience).await?)?;
            let left = deadline.saturating_duration_since(Instant::now());
            let answer = match value.get("objectId") {
                Some(id) => {
                    let function = format!("async (value) => ({finish})(await value)");
                    let call = json!({"functionDeclaration": function, "objectId": id, "arguments": [{"objectId": id}], "awaitPromise": true});
                    self.call("Runtime.callFunctionOn", call, left).await?
                }
                None => return Ok(value),
            };
            Ok(json!({"finished": outcome(answer)?["value"].take()}))
        };
        let finished = finished.await;
        self.connection.tell(
            &self.session(),
            "Runtime.releaseObjectGroup",
            json!({"objectGroup": group}),
        );
        finished
    }

    /// The script's value as JSON. It is empty if the script opened a dialog.
    pub async fn evaluate(&self, script: &str, patience: Duration) -> Result<String> {
        let had_dialog = self.has_dialog();
        let value = match self.run(script, &scripts::VALUE, patience).await {
            Err(_) if self.has_dialog() && !had_dialog => return Ok(String::new()),
            value => value?,
        };
        let json = match (&value["finished"], &value["unserializableValue"]) {
            (Value::String(json), _) => mend_surrogates(json),
            (_, Value::String(number)) if number == "-0" => "0".to_owned(),
            (_, Value::String(number)) => Value::from(number.trim_end_matches('n')).to_string(),
            _ => value["value"].to_string(),
        };
        match json.len() > LONGEST_VALUE {
            true => Err(Error::exhausted(format!(
                "the script ran, but its value is over {} MiB",
                LONGEST_VALUE >> 20
            ))),
            false => Ok(json),
        }
    }

    pub async fn await_condition(&self, expression: &str, patience: Duration) -> Result<()> {
        let deadline = Instant::now() + patience;
        let mut pace = tokio::time::interval(CONDITION_INTERVAL);
        loop {
            pace.tick().await;
            let left = deadline
                .saturating_duration_since(Instant::now())
                .max(Duration::from_secs(1));
            // What it reads may not be there yet, so only a script that cannot be parsed ends the wait.
            let hint = match self.run(expression, "Boolean", left).await {
                Ok(value) if is_truthy(&value) => return Ok(()),
                Ok(_) => String::new(),
                Err(error)
                    if error.message.contains("SyntaxError")
                        || self.blockage(&self.state.lock()).is_some() =>
                {
                    return Err(error);
                }
                Err(error) if self.connection.is_closed() => return Err(error),
                Err(error) => error.message,
            };
            if Instant::now() >= deadline {
                return Err(Error::timeout(format!(
                    "the script was not true within {}",
                    show_duration(patience)
                ))
                .with_hint(hint));
            }
        }
    }
}

fn is_truthy(value: &Value) -> bool {
    match value.get("finished").or(value.get("value")) {
        Some(plain) => ![json!(false), json!(null), json!(0), json!("")].contains(plain),
        None => !["", "NaN", "-0", "0n"].contains(&string(&value["unserializableValue"])),
    }
}
