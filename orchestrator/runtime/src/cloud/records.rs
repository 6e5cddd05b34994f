//! What the object store has of boxes at vendors.
//!
//! ```text
//! sandboxes/BOX.json               its [`Record`]
//! sandboxes/BOX.log                its console, as it was when it stopped
//! sandboxes/BOX.tar.zst            its changes, where the vendor keeps no files
//! sandboxes/orders/RUNTIME/NAME    an order that may have made a sandbox which no record names
//! sandboxes/images/ACCOUNT/HASH    an image that the vendor has
//! ```

use std::{collections::BTreeSet, time::SystemTime};

use deskbox_proto::{Context, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::CloudRuntime;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub sandbox: Option<String>,
    /// Ended sandboxes whose remains this one runs on. They are removed after it.
    pub forerunners: BTreeSet<String>,
    /// The sandbox has the box's files, and not just a part that was cut off.
    pub is_filled: bool,
    /// It has been stopped to the end, so that stopping it again need not wake it.
    pub is_stopped: bool,
    /// The box has not run since its changes were stored.
    pub has_fresh_copy: bool,
    /// When the sandbox last began to run.
    pub since: Option<SystemTime>,
}

pub fn path_of(id: &str, ending: &str) -> String {
    format!("sandboxes/{id}.{ending}")
}

impl CloudRuntime {
    pub(super) async fn read<T: DeserializeOwned + Default>(&self, path: &str) -> Result<T> {
        match self.workshop.objects.get(path).await? {
            Some(stored) => {
                serde_json::from_slice(&stored).context(format_args!("{path} is damaged"))
            }
            None => Ok(T::default()),
        }
    }

    pub(super) async fn write(&self, path: &str, value: &impl Serialize) -> Result<()> {
        self.workshop
            .objects
            .keep(path, serde_json::json!(value).to_string().into())
            .await
    }

    pub(super) async fn record(&self, id: &str) -> Result<Record> {
        self.read(&path_of(id, "json")).await
    }

    /// The fleet makes one change to a box at a time.
    pub(super) async fn note(&self, id: &str, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.record(id).await?;
        change(&mut record);
        self.write(&path_of(id, "json"), &record).await
    }
}
