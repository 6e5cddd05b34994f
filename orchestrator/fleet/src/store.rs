//! The database.

use std::path::Path;

use deskbox_proto::{
    Error, Result, guard,
    v1::{BoxInfo, LoginSummary},
};
use prost::Message;
use sqlx::{
    SqlitePool,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions},
};

use crate::entry::Notes;

/// Each takes the schema one version up. A released one is never edited.
const MIGRATIONS: [&str; 3] = [
    // A record is an encoded `BoxInfo`, so a new field needs no migration.
    "CREATE TABLE boxes (id TEXT PRIMARY KEY, record BLOB NOT NULL)",
    // A summary is an encoded `LoginSummary`, and a state is storage-state JSON, sealed and in Base64.
    "CREATE TABLE logins (name TEXT PRIMARY KEY, summary BLOB NOT NULL, state TEXT NOT NULL)",
    // Notes are encoded `Notes`. Each kind of record is one encoded message.
    "ALTER TABLE boxes ADD COLUMN notes BLOB NOT NULL DEFAULT x'';
     CREATE TABLE records (kind TEXT NOT NULL, name TEXT NOT NULL, record BLOB NOT NULL, PRIMARY KEY (kind, name))",
];

/// Their names are stored.
#[derive(Clone, Copy)]
pub enum Kind {
    Server,
    Runtime,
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
            Self::Pool => "pool",
            Self::Token => "token",
            Self::Secret => "secret",
            Self::RetiredSecret => "retired-secret",
            Self::Checkpoint => "checkpoint",
        }
    }
}

fn decode<T: Message + Default>(record: &[u8]) -> Result<T> {
    T::decode(record).map_err(|error| Error::internal(format!("a record is damaged: {error}")))
}

pub struct Store(SqlitePool);

fn failure(error: sqlx::Error) -> Error {
    const FULL: &str = "13";
    // What a full disk gives while the journal's index grows.
    const CANNOT_GROW_INDEX: &str = "4874";
    let message = format!("the database failed: {error}");
    match error
        .as_database_error()
        .and_then(|error| error.code())
        .as_deref()
    {
        Some(FULL | CANNOT_GROW_INDEX) => Error::disk_full(message),
        _ => Error::internal(message),
    }
}

impl Store {
    pub async fn open(path: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            // A login that is removed must not stay readable in the file.
            .pragma("secure_delete", "on")
            .journal_mode(SqliteJournalMode::Wal);
        // SQLite has one writer, and without timeouts the pool never wakes up by itself.
        let pool = SqlitePoolOptions::new()
            .max_connections(1)
            .idle_timeout(None)
            .max_lifetime(None);
        let open = async {
            let store = Self(pool.connect_with(options).await.map_err(failure)?);
            store.migrate().await.map(|()| store)
        };
        open.await
            .map_err(|error: Error| error.within(path.display()))
    }

    async fn migrate(&self) -> Result<()> {
        let mut transaction = self.0.begin().await.map_err(failure)?;
        let create = "CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)";
        sqlx::query(create)
            .execute(&mut *transaction)
            .await
            .map_err(failure)?;
        let applied: u32 = sqlx::query_scalar("SELECT count(*) FROM migrations")
            .fetch_one(&mut *transaction)
            .await
            .map_err(failure)?;
        let pending = MIGRATIONS.get(applied as usize..).ok_or_else(|| {
            Error::precondition(format!("it has schema {applied}, from a newer deskbox"))
                .with_hint("upgrade deskbox")
        })?;
        for (migration, version) in pending.iter().zip(applied + 1..) {
            sqlx::raw_sql(*migration)
                .execute(&mut *transaction)
                .await
                .map_err(failure)?;
            sqlx::query("INSERT INTO migrations VALUES ($1)")
                .bind(version)
                .execute(&mut *transaction)
                .await
                .map_err(failure)?;
        }
        transaction.commit().await.map_err(failure)
    }

    /// It is made with the database, so that no other server has it.
    pub async fn server_id(&self) -> Result<String> {
        if let Some(id) = self.records(Kind::Server).await?.pop() {
            return Ok(id);
        }
        let id = guard::random_hex::<6>()?;
        self.put(Kind::Server, "id", &id).await.map(|()| id)
    }

    pub async fn records<T: Message + Default>(&self, kind: Kind) -> Result<Vec<T>> {
        let query =
            sqlx::query_scalar("SELECT record FROM records WHERE kind = $1").bind(kind.name());
        let records: Vec<Vec<u8>> = query.fetch_all(&self.0).await.map_err(failure)?;
        records.iter().map(|record| decode(record)).collect()
    }

    pub async fn record<T: Message + Default>(&self, kind: Kind, name: &str) -> Result<Option<T>> {
        let query = sqlx::query_scalar("SELECT record FROM records WHERE kind = $1 AND name = $2")
            .bind(kind.name())
            .bind(name);
        let record: Option<Vec<u8>> = query.fetch_optional(&self.0).await.map_err(failure)?;
        record.map(|record| decode(&record)).transpose()
    }

    pub async fn put(&self, kind: Kind, name: &str, record: &impl Message) -> Result<()> {
        let upsert = "INSERT INTO records VALUES ($1, $2, $3) ON CONFLICT (kind, name) DO UPDATE SET record = excluded.record";
        sqlx::query(upsert)
            .bind(kind.name())
            .bind(name)
            .bind(record.encode_to_vec())
            .execute(&self.0)
            .await
            .map(drop)
            .map_err(failure)
    }

    pub async fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        sqlx::query("DELETE FROM records WHERE kind = $1 AND name = $2")
            .bind(kind.name())
            .bind(name)
            .execute(&self.0)
            .await
            .map(drop)
            .map_err(failure)
    }

    pub async fn load(&self) -> Result<Vec<(BoxInfo, Notes)>> {
        let rows: Vec<(Vec<u8>, Vec<u8>)> = sqlx::query_as("SELECT record, notes FROM boxes")
            .fetch_all(&self.0)
            .await
            .map_err(failure)?;
        rows.iter()
            .map(|(record, notes)| Ok((decode(record)?, decode(notes)?)))
            .collect()
    }

    pub async fn save(&self, info: &BoxInfo, notes: &Notes) -> Result<()> {
        let upsert = "INSERT INTO boxes VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET record = excluded.record, notes = excluded.notes";
        sqlx::query(upsert)
            .bind(&info.id)
            .bind(info.encode_to_vec())
            .bind(notes.encode_to_vec())
            .execute(&self.0)
            .await
            .map(drop)
            .map_err(failure)
    }

    pub async fn save_login(&self, summary: &LoginSummary, state: &str) -> Result<()> {
        let upsert = "INSERT INTO logins VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET summary = excluded.summary, state = excluded.state";
        sqlx::query(upsert)
            .bind(&summary.name)
            .bind(summary.encode_to_vec())
            .bind(state)
            .execute(&self.0)
            .await
            .map(drop)
            .map_err(failure)
    }

    pub async fn login_state(&self, name: &str) -> Result<Option<String>> {
        sqlx::query_scalar("SELECT state FROM logins WHERE name = $1")
            .bind(name)
            .fetch_optional(&self.0)
            .await
            .map_err(failure)
    }

    pub async fn logins(&self) -> Result<Vec<LoginSummary>> {
        let summaries: Vec<Vec<u8>> =
            sqlx::query_scalar("SELECT summary FROM logins ORDER BY name")
                .fetch_all(&self.0)
                .await
                .map_err(failure)?;
        summaries.iter().map(|summary| decode(summary)).collect()
    }

    /// False when there was none.
    pub async fn forget_login(&self, name: &str) -> Result<bool> {
        let deleted = sqlx::query("DELETE FROM logins WHERE name = $1")
            .bind(name)
            .execute(&self.0)
            .await
            .map_err(failure)?;
        sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)")
            .execute(&self.0)
            .await
            .map_err(failure)?;
        Ok(deleted.rows_affected() > 0)
    }

    pub async fn forget(&self, id: &str) -> Result<()> {
        sqlx::query("DELETE FROM boxes WHERE id = $1")
            .bind(id)
            .execute(&self.0)
            .await
            .map(drop)
            .map_err(failure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_newer_schema_is_refused_and_left_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.db");
        let store = Store::open(&path).await.unwrap();
        let info = BoxInfo {
            id: "a".into(),
            name: "first".into(),
            ..BoxInfo::default()
        };
        store.save(&info, &Notes::default()).await.unwrap();
        let info = (info, Notes::default());
        assert_eq!(
            Store::open(&path).await.unwrap().load().await.unwrap(),
            std::slice::from_ref(&info)
        );

        sqlx::query("INSERT INTO migrations VALUES (99)")
            .execute(&store.0)
            .await
            .unwrap();
        assert!(
            Store::open(&path)
                .await
                .err()
                .unwrap()
                .message
                .contains("newer deskbox")
        );
        assert_eq!(store.load().await.unwrap(), [info]);
    }
}
