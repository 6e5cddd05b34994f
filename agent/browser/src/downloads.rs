//! Downloads. The browser names and places them as it would for a person.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use deskbox_proto::{text::shorten, units::show_bytes, v1::PageDownload};
use serde_json::{Value, json};

use crate::{
    Browser, State,
    cdp::{ROOT, string},
    events::LONGEST_URL,
};

const KEPT: usize = 1000;
const RUNNING: &str = "running";

/// Each with its id, and when it began.
#[derive(Default)]
pub struct Downloads(VecDeque<(String, Instant, PageDownload)>);

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the protocol counts bytes in floats"
)]
pub fn byte_count(value: &Value) -> u64 {
    value.as_f64().unwrap_or(0.0) as u64
}

impl Downloads {
    pub fn work_since(&self, moment: Instant) -> Option<String> {
        let (.., download) = self
            .0
            .iter()
            .rfind(|(_, began, download)| *began >= moment && download.state == RUNNING)?;
        Some(format!("{:?} is still downloading", download.name))
    }
}

impl State {
    pub(crate) fn note_download(&mut self, params: &Value) {
        let (all, id) = (&mut self.downloads.0, string(&params["guid"]));
        let Some((.., download)) = all.iter_mut().rfind(|(known, ..)| known == id) else {
            if all.len() == KEPT {
                all.pop_front();
            }
            let download = PageDownload {
                url: shorten(string(&params["url"]), LONGEST_URL),
                name: string(&params["suggestedFilename"]).to_owned(),
                state: RUNNING.to_owned(),
                ..PageDownload::default()
            };
            return all.push_back((id.to_owned(), Instant::now(), download));
        };
        download.size_bytes = byte_count(&params["receivedBytes"]);
        let (subject, text) = match string(&params["state"]) {
            _ if download.state != RUNNING => return,
            "completed" => {
                (download.state, download.path) =
                    ("done".to_owned(), string(&params["filePath"]).to_owned());
                (
                    download.path.clone(),
                    format!(
                        "downloaded {:?} ({})",
                        download.path,
                        show_bytes(download.size_bytes)
                    ),
                )
            }
            "canceled" => {
                download.state = "failed".to_owned();
                (
                    download.name.clone(),
                    format!("the download of {:?} failed", download.name),
                )
            }
            _ => return,
        };
        self.notice("download", None, &subject, text);
    }
}

impl Browser {
    pub(crate) fn watch_downloads(&self, context: Option<&str>) {
        let params = crate::contexts::in_context(
            json!({"behavior": "default", "eventsEnabled": true}),
            context,
        );
        self.connection
            .tell(ROOT, "Browser.setDownloadBehavior", params);
    }

    /// Waits for up to `patience` until none is under way.
    pub async fn downloads(&self, patience: Duration) -> Vec<PageDownload> {
        let list = || {
            self.state
                .lock()
                .downloads
                .0
                .iter()
                .map(|(.., download)| download.clone())
                .collect::<Vec<_>>()
        };
        let all_over = self.until(|| {
            self.state
                .lock()
                .downloads
                .0
                .iter()
                .all(|(.., download)| download.state != RUNNING)
                .then_some(())
        });
        let _ = tokio::time::timeout(patience, all_over).await;
        list()
    }
}
