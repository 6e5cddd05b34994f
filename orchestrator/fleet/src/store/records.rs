//! The records of boxes, logins and all else that has a name.

use deskbox_proto::{
    Result, guard,
    v1::{BoxInfo, LoginSummary},
};
use prost::Message;

use super::{Store, decode, sql};
use crate::entry::Notes;

/// Their names are stored.
#[derive(Clone, Copy)]
pub enum Kind {
    Server,
    Runtime,
    VendorKey,
    Pool,
    Token,
    Secret,
    /// An earlier value, which old traces may hold.
    RetiredSecret,
    Checkpoint,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Runtime => "runtime",
            Self::VendorKey => "vendor-key",
            Self::Pool => "pool",
            Self::Token => "token",
            Self::Secret => "secret",
            Self::RetiredSecret => "retired-secret",
            Self::Checkpoint => "checkpoint",
        }
    }
}

impl Store {
    /// It is made with the database, so that only its replicas have it too.
    pub async fn server_id(&self) -> Result<String> {
        self.settled("id", guard::random_hex::<6>()?).await
    }

    /// The value that the first server to ask has brought.
    pub async fn settled(&self, name: &str, own: String) -> Result<String> {
        if let Some(value) = self.record(Kind::Server, name).await? {
            return Ok(value);
        }
        self.execute(sql!(
            "INSERT INTO records VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            Kind::Server.name(),
            name,
            own.encode_to_vec()
        ))
        .await?;
        Ok(self.record(Kind::Server, name).await?.unwrap_or(own))
    }

    pub async fn records<T: Message + Default>(&self, kind: Kind) -> Result<Vec<T>> {
        self.messages(sql!(
            "SELECT record FROM records WHERE kind = $1",
            kind.name()
        ))
        .await
    }

    pub async fn record<T: Message + Default>(&self, kind: Kind, name: &str) -> Result<Option<T>> {
        Ok(self
            .messages(sql!(
                "SELECT record FROM records WHERE kind = $1 AND name = $2",
                kind.name(),
                name
            ))
            .await?
            .pop())
    }

    pub async fn put(&self, kind: Kind, name: &str, record: &impl Message) -> Result<()> {
        self.execute(sql!(
            "INSERT INTO records VALUES ($1, $2, $3) ON CONFLICT (kind, name) DO UPDATE SET record = excluded.record",
            kind.name(),
            name,
            record.encode_to_vec()
        ))
        .await
    }

    pub async fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        self.execute(sql!(
            "DELETE FROM records WHERE kind = $1 AND name = $2",
            kind.name(),
            name
        ))
        .await
    }

    pub async fn load(&self) -> Result<Vec<(BoxInfo, Notes)>> {
        let rows: Vec<(Vec<u8>, Vec<u8>)> =
            self.fetch(sql!("SELECT record, notes FROM boxes")).await?;
        rows.iter()
            .map(|(record, notes)| Ok((decode(record)?, decode(notes)?)))
            .collect()
    }

    pub async fn save(&self, info: &BoxInfo, notes: &Notes) -> Result<()> {
        self.execute(sql!(
            "INSERT INTO boxes VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET record = excluded.record, notes = excluded.notes",
            &info.id,
            info.encode_to_vec(),
            notes.encode_to_vec()
        ))
        .await
    }

    pub async fn forget(&self, id: &str) -> Result<()> {
        self.execute(sql!("DELETE FROM boxes WHERE id = $1", id))
            .await
    }

    pub async fn save_login(&self, summary: &LoginSummary, state: &str) -> Result<()> {
        self.execute(sql!(
            "INSERT INTO logins VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET summary = excluded.summary, state = excluded.state",
            &summary.name,
            summary.encode_to_vec(),
            state
        ))
        .await
    }

    pub async fn login_state(&self, name: &str) -> Result<Option<String>> {
        Ok(self
            .fetch(sql!("SELECT state FROM logins WHERE name = $1", name))
            .await?
            .pop()
            .map(|(state,)| state))
    }

    pub async fn logins(&self) -> Result<Vec<LoginSummary>> {
        self.messages(sql!("SELECT summary FROM logins ORDER BY name"))
            .await
    }

    /// False when there was none.
    pub async fn forget_login(&self, name: &str) -> Result<bool> {
        let deleted = self
            .fetch::<()>(sql!(
                "DELETE FROM logins WHERE name = $1 RETURNING name",
                name
            ))
            .await?;
        if !self.is_shared {
            self.execute(sql!("PRAGMA wal_checkpoint(TRUNCATE)"))
                .await?;
        }
        Ok(!deleted.is_empty())
    }
}
