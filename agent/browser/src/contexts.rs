//! Isolated contexts, by name.

use deskbox_proto::{
    Error, Result,
    text::{check_name, shorten},
    v1::Window,
};
use serde_json::{Value, json};

use crate::{Browser, cdp::string};

/// It names the browser's own context.
const DEFAULT: &str = "default";
const MOST_CONTEXTS: usize = 50;

/// Adds a context's id to a command's parameters. The default context has none.
pub fn in_context(mut params: Value, context: Option<&str>) -> Value {
    if let Some(id) = context {
        params["browserContextId"] = id.into();
    }
    params
}

impl Browser {
    pub fn contexts(&self) -> Vec<String> {
        self.state.lock().contexts.keys().cloned().collect()
    }

    pub(crate) fn context_id(&self, name: &str) -> Result<Option<String>> {
        let unknown = || {
            Error::not_found(format!("there is no context {:?}", shorten(name, 64)))
                .with_hint("`context new` makes one")
        };
        (!name.is_empty() && !name.eq_ignore_ascii_case(DEFAULT))
            .then(|| {
                self.state
                    .lock()
                    .contexts
                    .get(&name.to_lowercase())
                    .cloned()
                    .ok_or_else(unknown)
            })
            .transpose()
    }

    /// The context that a request means: the one that it names, or else that of the tab in front.
    pub async fn context_meant(&self, name: &str, windows: &[Window]) -> Result<String> {
        Ok(match name {
            "" if !self.contexts().is_empty() => {
                self.context_name(&self.tab("", windows).await?.context)
            }
            _ if name.eq_ignore_ascii_case(DEFAULT) => String::new(),
            _ => name.to_lowercase(),
        })
    }

    /// Empty for the default context.
    pub(crate) fn context_name(&self, id: &str) -> String {
        self.state
            .lock()
            .contexts
            .iter()
            .find(|(_, known)| *known == id)
            .map(|(name, _)| name.clone())
            .unwrap_or_default()
    }

    pub async fn create_context(&self, name: &str) -> Result<()> {
        let name = name.to_lowercase();
        check_name(&name, "a context's")?;
        let known = self.contexts();
        if known.contains(&name) || name == DEFAULT || name.is_empty() {
            return Err(Error::taken(format!("there is a context {name} already")));
        }
        if known.len() >= MOST_CONTEXTS {
            return Err(Error::exhausted(format!(
                "a browser has at most {MOST_CONTEXTS} contexts"
            )));
        }
        let created = self.call("Target.createBrowserContext", json!({})).await?;
        let id = string(&created["browserContextId"]);
        self.watch_downloads(Some(id));
        self.state.lock().contexts.insert(name, id.to_owned());
        Ok(())
    }

    pub async fn remove_context(&self, name: &str) -> Result<()> {
        let id = self
            .context_id(name)?
            .ok_or_else(|| Error::invalid("name the context to remove"))?;
        self.call(
            "Target.disposeBrowserContext",
            json!({"browserContextId": id}),
        )
        .await?;
        self.state.lock().contexts.remove(&name.to_lowercase());
        Ok(())
    }
}
