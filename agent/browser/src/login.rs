//! Logins: some origins' cookies and storage, in Playwright's storage-state format.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    units::count,
    v1::{ExportLoginRequest, LoginState, LoginSummary},
};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Browser, Tab,
    cdp::{ROOT, items, parse, string},
    contexts::in_context,
    cookies::{goes_to, to_parameter, web_address},
    evaluate::outcome,
    scripts,
    tab::PAGE_DEADLINE,
    within,
};

const MOST_ORIGINS: usize = 50;
const LARGEST_STATE: usize = 30 << 20;
const STORAGE_DEADLINE: Duration = Duration::from_secs(60);

/// Session storage belongs to a tab, so it waits for the first that opens its origin.
pub struct SessionSeed {
    context: String,
    origin: String,
    script: String,
}

pub fn origin_of(url: &Url) -> String {
    match url.scheme() {
        // Chromium gives all files one storage.
        "file" => "file://".to_owned(),
        _ => url.origin().ascii_serialization(),
    }
}

fn session_script(origin: &str, entries: &Value) -> String {
    format!(
        "{}.writeSession({}, {entries})",
        *scripts::STORAGE,
        json!(origin)
    )
}

fn summary(state: &Value) -> LoginSummary {
    let entries = |origin: &Value| {
        let stores = items(&origin["indexedDB"])
            .iter()
            .flat_map(|database| items(&database["stores"]));
        items(&origin["localStorage"]).len()
            + items(&origin["sessionStorage"]).len()
            + stores
                .map(|store| items(&store["records"]).len())
                .sum::<usize>()
    };
    let origins = items(&state["origins"]);
    LoginSummary {
        origins: origins
            .iter()
            .map(|origin| string(&origin["origin"]).to_owned())
            .collect(),
        cookies: count(items(&state["cookies"]).len()),
        entries: count(origins.iter().map(entries).sum()),
        ..LoginSummary::default()
    }
}

fn check_size(state: &str) -> Result<()> {
    match state.len() > LARGEST_STATE {
        true => Err(Error::exhausted(format!(
            "a login is at most {} MiB",
            LARGEST_STATE >> 20
        ))),
        false => Ok(()),
    }
}

/// Checked whole, so that a damaged file changes nothing. Errors quote none of it.
fn read_state(written: &str) -> Result<Value> {
    check_size(written)?;
    let refuse = |reason: &str| {
        Error::invalid(format!("that is not a storage state: {reason}"))
            .with_hint("`login save` and Playwright's `storageState` write one")
    };
    let state: Value = parse(written.trim_start_matches('\u{feff}'))
        .map_err(|error| refuse(&error.to_string()))?;
    let has = |entry: &Value, names: &[&str]| names.iter().all(|name| entry[name].is_string());
    let is_list = |list: &Value, names: &[&str]| {
        list.is_null()
            || list
                .as_array()
                .is_some_and(|list| list.iter().all(|entry| has(entry, names)))
    };
    let is_storage = |origin: &Value| {
        ["localStorage", "sessionStorage"]
            .iter()
            .all(|kind| is_list(&origin[kind], &["name", "value"]))
    };
    match () {
        () if !state["cookies"].is_array() && !state["origins"].is_array() => {
            Err(refuse("it has neither `cookies` nor `origins`"))
        }
        () if !is_list(&state["cookies"], &["name", "value", "domain", "path"]) => {
            Err(refuse("a cookie lacks its name, value, domain or path"))
        }
        () if !is_list(&state["origins"], &["origin"])
            || !items(&state["origins"]).iter().all(is_storage) =>
        {
            Err(refuse(
                "an origin lacks its address, or an entry its name or value",
            ))
        }
        () => items(&state["origins"])
            .iter()
            .try_for_each(|origin| web_address(string(&origin["origin"])).map(drop))
            .map(|()| state.clone()),
    }
}

impl Browser {
    /// The helper's requests never leave the browser.
    pub(crate) fn answer_with_blank_page(&self, session: &str, params: &Value) {
        let headers = json!([{"name": "content-type", "value": "text/html"}]);
        let answer = json!({"requestId": params["requestId"], "responseCode": 200, "responseHeaders": headers, "body": ""});
        self.connection
            .tell(session, "Fetch.fulfillRequest", answer);
    }

    /// Calls a function of `storage.js` in a blank page of `origin`, which nobody sees.
    pub(crate) async fn in_origin(
        &self,
        origin: &str,
        context: Option<&str>,
        call: &str,
    ) -> Result<Value> {
        let helper = in_context(
            json!({"url": "about:blank", "hidden": true, "background": true}),
            context,
        );
        let target = self.call("Target.createTarget", helper).await?;
        let run = async {
            let attached = self
                .call(
                    "Target.attachToTarget",
                    json!({"targetId": target["targetId"], "flatten": true}),
                )
                .await?;
            let ask = |method, params| {
                self.connection
                    .call(string(&attached["sessionId"]), method, params)
            };
            ask("Network.enable", json!({})).await?;
            ask("Network.setBypassServiceWorker", json!({"bypass": true})).await?;
            ask("Fetch.enable", json!({})).await?;
            let arrived = ask("Page.navigate", json!({"url": origin})).await?;
            if let Some(reason) = arrived["errorText"].as_str() {
                return Err(Error::precondition(reason));
            }
            let expression = format!("{}.{call}", *scripts::STORAGE);
            outcome(
                ask(
                    "Runtime.evaluate",
                    json!({"expression": expression, "awaitPromise": true}),
                )
                .await?,
            )
        };
        let result = within(STORAGE_DEADLINE, "its storage", run).await;
        self.connection.tell(ROOT, "Target.closeTarget", target);
        result
            .map(|mut result| result["value"].take())
            .map_err(|error| error.within(origin))
    }

    fn tabs_at(&self, origin: &str, context: &str) -> Vec<Arc<Tab>> {
        let is_there = |tab: &Arc<Tab>| {
            Url::parse(&tab.url()).is_ok_and(|url| origin_of(&url) == origin)
                && self
                    .context_name(&tab.context)
                    .eq_ignore_ascii_case(context)
        };
        self.tabs().into_iter().filter(is_there).collect()
    }

    pub async fn export_login(&self, request: &ExportLoginRequest) -> Result<LoginState> {
        if !(1..=MOST_ORIGINS).contains(&request.origins.len()) {
            return Err(Error::invalid(format!(
                "name from 1 to {MOST_ORIGINS} origins, such as https://example.com"
            )));
        }
        let urls = request
            .origins
            .iter()
            .map(|origin| web_address(origin))
            .collect::<Result<Vec<_>>>()?;
        let context = self.context_id(&request.context)?;
        self.tab("", &[]).await?;
        let portable = |stored: &Value| {
            let mut cookie = to_parameter(stored, None);
            cookie["expires"] = stored["expires"].clone();
            cookie["sameSite"] = stored["sameSite"].as_str().unwrap_or("Lax").into();
            if let Some(key) = stored.get("partitionKey") {
                (cookie["partitionKey"], cookie["_crHasCrossSiteAncestor"]) = (
                    key["topLevelSite"].clone(),
                    key["hasCrossSiteAncestor"].clone(),
                );
            }
            cookie
        };
        let stored = self.stored_cookies(context.as_deref()).await?;
        let cookies: Vec<_> = stored
            .iter()
            .filter(|cookie| urls.iter().any(|url| goes_to(cookie, url)))
            .map(portable)
            .collect();
        let mut origins = Vec::new();
        for origin in urls
            .iter()
            .map(origin_of)
            .collect::<std::collections::BTreeSet<_>>()
        {
            let read = self
                .in_origin(
                    &origin,
                    context.as_deref(),
                    &format!("read({})", request.indexed_db),
                )
                .await?;
            let mut saved: Value =
                parse(string(&read)).map_err(|error| Error::internal(error.to_string()))?;
            if request.session_storage {
                let no_tab = || {
                    Error::precondition(format!(
                        "no tab shows {origin}, so it has no session storage"
                    ))
                    .with_hint("open it first")
                };
                let tab = self
                    .tabs_at(&origin, &request.context)
                    .pop()
                    .ok_or_else(no_tab)?;
                saved["sessionStorage"] = tab.session_storage(&origin).await?;
            }
            saved["origin"] = origin.into();
            origins.push(saved);
        }
        let state = json!({"cookies": cookies, "origins": origins});
        let (summary, state) = (summary(&state), state.to_string());
        // Saving nothing would replace a login that works.
        if summary.cookies + summary.entries == 0 {
            return Err(Error::not_found(format!(
                "the browser keeps nothing for {}",
                summary.origins.join(", ")
            ))
            .with_hint("sign in first, and check the scheme and the port"));
        }
        check_size(&state).map(|()| LoginState {
            state,
            summary: Some(summary),
        })
    }

    pub async fn import_login(&self, written: &str, context_name: &str) -> Result<LoginSummary> {
        let (state, context) = (read_state(written)?, self.context_id(context_name)?);
        self.tab("", &[]).await?;
        let mut cookies = items(&state["cookies"]).to_vec();
        for cookie in cookies
            .iter_mut()
            .filter(|cookie| cookie["partitionKey"].is_string())
        {
            cookie["partitionKey"] = json!({"topLevelSite": cookie["partitionKey"], "hasCrossSiteAncestor": cookie["_crHasCrossSiteAncestor"] != false});
        }
        let stored = self.store_cookies(&cookies, context.as_deref()).await?;
        for saved in items(&state["origins"]) {
            let origin = origin_of(&web_address(string(&saved["origin"]))?);
            // As a string, a key such as `__proto__` stays a key.
            self.in_origin(
                &origin,
                context.as_deref(),
                &format!("write(JSON.parse({}))", json!(saved.to_string())),
            )
            .await?;
            if items(&saved["sessionStorage"]).is_empty() {
                continue;
            }
            let script = session_script(&origin, &saved["sessionStorage"]);
            let tabs = self.tabs_at(&origin, context_name);
            for tab in &tabs {
                outcome(
                    tab.call(
                        "Runtime.evaluate",
                        json!({"expression": script}),
                        PAGE_DEADLINE,
                    )
                    .await?,
                )?;
            }
            let (seeds, context) = (
                &mut self.state.lock().session_seeds,
                context_name.to_lowercase(),
            );
            seeds.retain(|seed| (&seed.origin, &seed.context) != (&origin, &context));
            seeds.extend(tabs.is_empty().then_some(SessionSeed {
                context,
                origin,
                script,
            }));
        }
        Ok(LoginSummary {
            cookies: count(stored.len()),
            ..summary(&state)
        })
    }

    /// Keeps session storage for the next tab that opens `origin`.
    pub(crate) fn await_session(&self, context: String, origin: String, entries: &Value) {
        let script = session_script(&origin, entries);
        self.state.lock().session_seeds.push(SessionSeed {
            context,
            origin,
            script,
        });
    }

    /// Arranges for a tab's next page to find its session storage, and gives the handle of that script.
    pub(crate) async fn seed_session(&self, tab: &Tab, url: &str) -> Result<Option<Value>> {
        let (origin, context) = (
            Url::parse(url).ok().as_ref().map(origin_of),
            self.context_name(&tab.context),
        );
        let seed = self
            .state
            .lock()
            .session_seeds
            .extract_if(.., |seed| {
                Some(&seed.origin) == origin.as_ref() && seed.context == context
            })
            .next();
        match seed {
            Some(seed) => tab
                .call(
                    "Page.addScriptToEvaluateOnNewDocument",
                    json!({"source": seed.script}),
                    PAGE_DEADLINE,
                )
                .await
                .map(Some),
            None => Ok(None),
        }
    }
}

impl Tab {
    pub(crate) async fn session_storage(&self, origin: &str) -> Result<Value> {
        let expression = format!("{}.readSession({})", *scripts::STORAGE, json!(origin));
        let read = outcome(
            self.call(
                "Runtime.evaluate",
                json!({"expression": expression}),
                PAGE_DEADLINE,
            )
            .await?,
        )?;
        Ok(parse(string(&read["value"])).unwrap_or_default())
    }
}
