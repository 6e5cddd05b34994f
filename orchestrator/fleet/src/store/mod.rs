//! The database, which is SQLite or PostgreSQL. Every statement is written once, for both.

mod leadership;
mod records;
mod statement;

use std::{path::Path, sync::Arc, time::Duration};

use deskbox_proto::{Error, ErrorCode, Result};
use parking_lot::RwLock;
use prost::Message;
use sqlx::{
    AnyPool, AssertSqlSafe, ConnectOptions, Executor, FromRow,
    any::{AnyConnectOptions, AnyPoolOptions, AnyRow},
};
use tokio::{sync::Semaphore, time::Instant};

pub use leadership::Leader;
pub use records::Kind;
pub(crate) use statement::sql;
pub use statement::{Statement, Value};

/// Each takes the schema one version up. A released one is never edited.
const MIGRATIONS: [&str; 1] = [
    // Each BLOB is an encoded message, so a new field needs no migration. A login's state is sealed, and in Base64.
    // A trace's other columns repeat its summary, for searching. Its media are named as in the object store.
    "CREATE TABLE boxes (id TEXT PRIMARY KEY, record BLOB NOT NULL, notes BLOB NOT NULL);
     CREATE TABLE logins (name TEXT PRIMARY KEY, summary BLOB NOT NULL, state TEXT NOT NULL);
     CREATE TABLE records (kind TEXT NOT NULL, name TEXT NOT NULL, record BLOB NOT NULL, PRIMARY KEY (kind, name));
     CREATE TABLE traces (id TEXT PRIMARY KEY, name TEXT NOT NULL, started BIGINT NOT NULL, ended BIGINT NOT NULL,
         counted BIGINT NOT NULL, summary BLOB NOT NULL);
     CREATE INDEX traces_by_name ON traces (name, started);
     CREATE INDEX traces_by_start ON traces (started);
     CREATE INDEX traces_by_end ON traces (ended);
     CREATE TABLE steps (trace TEXT NOT NULL, number BIGINT NOT NULL, record BLOB NOT NULL, PRIMARY KEY (trace, number));
     CREATE TABLE media (trace TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (trace, name));
     CREATE INDEX media_by_name ON media (name)",
];
/// How long a statement is tried again while the database restarts.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const CONNECT_DEADLINE: Duration = Duration::from_secs(2);
/// A database that has vanished closes no connection.
const STATEMENT_DEADLINE: Duration = Duration::from_secs(60);
const CONNECTIONS: u32 = 8;

pub fn decode<T: Message + Default>(record: &[u8]) -> Result<T> {
    T::decode(record).map_err(|error| Error::internal(format!("a record is damaged: {error}")))
}

#[derive(Clone)]
pub struct Store {
    /// A leader's takes the place of the first.
    pool: Arc<RwLock<AnyPool>>,
    /// A crowd waits here. In the pool it would time out, and take connections down with it.
    turns: Arc<Semaphore>,
    pub is_shared: bool,
}

fn failure(error: sqlx::Error) -> Error {
    // SQLite's, also for a journal's index that cannot grow, and PostgreSQL's.
    const FULL: [&str; 3] = ["13", "4874", "53100"];
    // PostgreSQL's classes for a broken connection, a shutdown and too many clients, and its end of a stalled transaction.
    const PASSING: [&str; 4] = ["080", "57P", "533", "25P"];
    let cause = error
        .as_database_error()
        .map_or_else(|| error.to_string(), |error| error.message().to_owned());
    let message = format!("the database failed: {cause}");
    let code = error
        .as_database_error()
        .and_then(|error| error.code())
        .unwrap_or_default();
    match error {
        _ if FULL.contains(&&*code) => Error::disk_full(message),
        _ if code.len() == 5 && PASSING.contains(&&code[..3]) => {
            Error::unavailable(message).with_retry(true)
        }
        sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut => {
            Error::unavailable(format!("cannot reach the database: {error}")).with_retry(true)
        }
        _ => Error::internal(message),
    }
}

impl Store {
    /// `is_lasting` makes each change wait for the disk. Without it, a power cut may lose the last ones.
    pub async fn in_file(path: &Path, is_lasting: bool) -> Result<Self> {
        sqlx::any::install_default_drivers();
        // What is removed must not stay readable in the file, or keep its room.
        let pragmas = format!(
            "PRAGMA auto_vacuum = full; PRAGMA journal_mode = wal; PRAGMA journal_size_limit = 8000000; PRAGMA secure_delete = on; PRAGMA synchronous = {}",
            if is_lasting { "full" } else { "normal" }
        );
        // SQLite has one writer, and without timeouts the pool never wakes up by itself.
        let pool = AnyPoolOptions::new()
            .max_connections(1)
            .idle_timeout(None)
            .max_lifetime(None)
            .test_before_acquire(false)
            .after_connect(move |connection, _| {
                let pragmas = sqlx::raw_sql(AssertSqlSafe(pragmas.clone()));
                Box::pin(async move { connection.execute(pragmas).await.map(drop) })
            });
        let file = url::Url::from_file_path(std::path::absolute(path)?).expect("it is absolute");
        let url = format!("sqlite://{}?mode=rwc", file.path());
        let opened = async {
            Self::open(pool.connect_lazy_with(url.parse().map_err(failure)?), false).await
        };
        opened.await.map_err(|error| error.within(path.display()))
    }

    /// No error shows the address, which may hold a password.
    pub async fn in_server(address: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let url = url::Url::parse(address)
            .ok()
            .filter(|url| ["postgres", "postgresql"].contains(&url.scheme()));
        let url = url.ok_or_else(|| {
            Error::invalid("the database's address is not postgres://USER:PASSWORD@HOST/NAME")
                .with_hint("in a password, write a sign such as @ or / as %40 or %2F")
        })?;
        let options = AnyConnectOptions::from_url(&url).map_err(failure)?;
        // A pool only says that it has timed out, and not why.
        patiently(|| async { options.connect().await }).await?;
        Self::open(shared_pool().connect_lazy_with(options), true).await
    }

    async fn open(pool: AnyPool, is_shared: bool) -> Result<Self> {
        let store = Self {
            pool: Arc::new(pool.into()),
            turns: Semaphore::new(CONNECTIONS as usize).into(),
            is_shared,
        };
        match patiently(|| store.migrate()).await? {
            applied if applied > MIGRATIONS.len() => Err(Error::precondition(format!(
                "it has schema {applied}, from a newer deskbox"
            ))
            .with_hint("upgrade deskbox")),
            _ => Ok(store),
        }
    }

    fn pool(&self) -> AnyPool {
        self.pool.read().clone()
    }

    /// Gives the version that it has found.
    async fn migrate(&self) -> sqlx::Result<usize> {
        let mut transaction = self.pool().begin().await?;
        if self.is_shared {
            transaction
                .execute("SELECT pg_advisory_xact_lock(hashtext('deskbox migrations'))::text")
                .await?;
        }
        transaction
            .execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")
            .await?;
        let applied = transaction
            .fetch_all("SELECT version FROM migrations")
            .await?
            .len();
        for (migration, version) in MIGRATIONS.iter().zip(1..).skip(applied) {
            let text = migration.replace("BLOB", if self.is_shared { "BYTEA" } else { "BLOB" });
            transaction
                .execute(sqlx::raw_sql(AssertSqlSafe(text)))
                .await?;
            transaction
                .execute(sql!("INSERT INTO migrations VALUES ($1)", version as i64).query())
                .await?;
        }
        transaction.commit().await.map(|()| applied)
    }

    pub async fn fetch<Row: for<'row> FromRow<'row, AnyRow>>(
        &self,
        statement: Statement,
    ) -> Result<Vec<Row>> {
        let rows = patiently(|| async {
            let _turn = self.turns.acquire().await;
            statement.query().fetch_all(&self.pool()).await
        })
        .await?;
        rows.iter()
            .map(|row| Row::from_row(row).map_err(failure))
            .collect()
    }

    /// For a statement that gives one encoded message in each row.
    pub async fn messages<T: Message + Default>(&self, statement: Statement) -> Result<Vec<T>> {
        self.fetch::<(Vec<u8>,)>(statement)
            .await?
            .iter()
            .map(|(record,)| decode(record))
            .collect()
    }

    pub async fn execute(&self, statement: Statement) -> Result<()> {
        self.fetch::<()>(statement).await.map(drop)
    }

    /// All of them, or none.
    pub async fn transact(&self, statements: &[Statement]) -> Result<()> {
        patiently(|| async {
            let _turn = self.turns.acquire().await;
            let mut transaction = self.pool().begin().await?;
            for statement in statements {
                transaction.execute(statement.query()).await?;
            }
            transaction.commit().await
        })
        .await
    }
}

fn shared_pool() -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(CONNECT_DEADLINE)
}

async fn patiently<T, Attempt: Future<Output = sqlx::Result<T>>>(
    attempt: impl Fn() -> Attempt,
) -> Result<T> {
    let deadline = Instant::now() + OUTAGE_PATIENCE;
    loop {
        let outcome = tokio::time::timeout(STATEMENT_DEADLINE, attempt()).await;
        match outcome
            .unwrap_or_else(|late| Err(sqlx::Error::Io(late.into())))
            .map_err(failure)
        {
            Err(error) if error.code() == ErrorCode::Unavailable && Instant::now() < deadline => {
                tokio::time::sleep(RETRY_PAUSE).await
            }
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_newer_schema_is_refused_and_left_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a store?#%41.db");
        let store = Store::in_file(&path, true).await.unwrap();
        let id = store.server_id().await.unwrap();
        assert!(path.exists());
        assert_eq!(
            Store::in_file(&path, true)
                .await
                .unwrap()
                .server_id()
                .await
                .unwrap(),
            id
        );

        store
            .execute(sql!("INSERT INTO migrations VALUES (99)"))
            .await
            .unwrap();
        assert!(
            Store::in_file(&path, true)
                .await
                .err()
                .unwrap()
                .message
                .contains("newer deskbox")
        );
        assert_eq!(store.server_id().await.unwrap(), id);
    }
}
