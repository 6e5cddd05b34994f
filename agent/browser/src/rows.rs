//! A document's listing, as its script sends it. Rows that have not changed are not sent again.

use std::{collections::HashMap, sync::Arc};

use deskbox_elements::Reading;
use deskbox_proto::{Error, Result};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{cdp::parse, document::Document};

/// A closed shadow root can hold another.
const CLOSED_ROUNDS: usize = 4;

/// What `row` in `entries.js` gives.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Row {
    pub local: u32,
    pub depth: u32,
    pub role: String,
    pub name: String,
    pub states: String,
    pub id: String,
    pub value: String,
    pub url: String,
    pub aliases: String,
    pub near: String,
    pub rect: Option<[f64; 4]>,
}

/// The last listing.
#[derive(Clone, Default)]
pub struct Received {
    version: u64,
    rows: Arc<HashMap<u32, Arc<Row>>>,
}

impl Document {
    /// The rows, whether a limit cut them short, and whether there may be closed shadow roots among them.
    async fn rows_once(&self, root: u32, reading: &Reading) -> Result<(Vec<Arc<Row>>, bool, bool)> {
        let Reading {
            rects,
            hidden,
            reachable,
            brief,
            needle,
            selector,
        } = reading;
        let reading = json!({"rects": rects, "hidden": hidden, "reachable": reachable, "brief": brief, "needle": needle, "selector": selector});
        let earlier = self.received.lock().clone();
        let (sent, version, is_cut, has_suspects): (Vec<Box<RawValue>>, _, _, _) = self
            .ask("tree", json!([root, reading, earlier.version]))
            .await?;
        let whole = |sent: &RawValue| match sent.get().parse() {
            Ok(local) => earlier.rows.get(&local).cloned(),
            Err(_) => parse(sent.get()).ok().map(Arc::new),
        };
        let rows: Vec<_> = sent
            .iter()
            .map(|sent| whole(sent))
            .collect::<Option<_>>()
            .ok_or_else(|| Error::internal("cannot read the page's listing"))?;
        *self.received.lock() = Received {
            version,
            rows: Arc::new(rows.iter().map(|row| (row.local, row.clone())).collect()),
        };
        Ok((rows, is_cut, has_suspects))
    }

    pub async fn rows(&self, root: u32, reading: &Reading) -> Result<(Vec<Row>, bool)> {
        let mut rounds = 0;
        loop {
            let (rows, is_cut, has_suspects) = self.rows_once(root, reading).await?;
            rounds += 1;
            if !has_suspects || rounds == CLOSED_ROUNDS || !self.open_closed_roots().await? {
                return Ok((rows.into_iter().map(Arc::unwrap_or_clone).collect(), is_cut));
            }
        }
    }
}
