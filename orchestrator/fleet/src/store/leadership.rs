//! Which server of a PostgreSQL database leads.
//!
//! Each connection of the leader holds a share of one lock, and is made only while the record names
//! that leader. A successor must hold all of the lock to change the record. So no two can ever write.

use std::time::Duration;

use deskbox_proto::{Error, Result};
use prost::Message;
use sqlx::{AnyConnection, ConnectOptions, Connection, Executor};

use super::{CONNECT_DEADLINE, Kind, Store, failure, shared_pool, sql};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// The database drops the connections of a leader that has frozen or vanished.
const SILENCE: &str = "SET idle_session_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s'; SET tcp_user_timeout = '10s'";
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const SHARE: &str =
    "SELECT pg_advisory_lock_shared(hashtext('deskbox'), hashtext(current_schema()))::text";
const SEIZE: &str = "SET lock_timeout = '200ms'; SELECT pg_advisory_lock(hashtext('deskbox'), hashtext(current_schema()))::text";
const RELEASE: &str =
    "SELECT pg_advisory_unlock(hashtext('deskbox'), hashtext(current_schema()))::text";
const LOCK_IS_TAKEN: &str = "55P03";

#[derive(Clone, PartialEq, prost::Message)]
pub struct Leader {
    /// Random, and new with each leader.
    #[prost(string, tag = "1")]
    pub term: String,
    /// Where replicas reach it. A server that runs alone has none.
    #[prost(string, tag = "2")]
    pub address: String,
}

async fn join(connection: &mut AnyConnection, record: Vec<u8>) -> sqlx::Result<()> {
    connection.execute(sqlx::raw_sql(SILENCE)).await?;
    connection.execute(SHARE).await?;
    let is_named = sql!(
        "SELECT 1 FROM records WHERE kind = 'server' AND name = 'leader' AND record = $1",
        record
    );
    connection.fetch_one(is_named.query()).await.map(drop)
}

impl Store {
    pub async fn leader(&self) -> Result<Option<Leader>> {
        self.record(Kind::Server, "leader").await
    }

    /// Whether no leader has a connection just now.
    pub async fn is_vacant(&self) -> bool {
        let free = self.fetch::<()>(sql!("SELECT 1 WHERE pg_try_advisory_xact_lock(hashtext('deskbox'), hashtext(current_schema()))"));
        free.await.is_ok_and(|rows| !rows.is_empty())
    }

    /// Nothing while another leads. Otherwise the result keeps the lead, and resolves if another has taken it after all.
    pub async fn claim(
        &self,
        leader: Leader,
    ) -> Result<Option<impl Future<Output = Error> + use<>>> {
        let (options, record) = (
            (*self.pool().connect_options()).clone(),
            leader.encode_to_vec(),
        );
        let seize = async {
            let mut connection = options.connect().await?;
            connection.execute(sqlx::raw_sql(SILENCE)).await?;
            connection.execute(sqlx::raw_sql(SEIZE)).await?;
            let name = sql!(
                "INSERT INTO records VALUES ('server', 'leader', $1) ON CONFLICT (kind, name) DO UPDATE SET record = excluded.record",
                record.clone()
            );
            connection.execute(name.query()).await?;
            connection.execute(SHARE).await?;
            connection.execute(RELEASE).await.map(|_| connection)
        };
        let connection = match within_deadline(seize).await {
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(LOCK_IS_TAKEN) => {
                return Ok(None);
            }
            seized => seized.map_err(failure)?,
        };
        let own = record.clone();
        let fenced = shared_pool()
            .idle_timeout(IDLE_TIMEOUT)
            .after_connect(move |connection, _| Box::pin(join(connection, own.clone())));
        *self.pool.write() = fenced.connect_lazy_with(options.clone());
        Ok(Some(async move {
            let mut held = Some(connection);
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                let beat = async {
                    let Some(mut connection) = held.take() else {
                        let mut connection = options.connect().await?;
                        return join(&mut connection, record.clone())
                            .await
                            .map(|()| connection);
                    };
                    connection.ping().await.map(|()| connection)
                };
                match within_deadline(beat).await {
                    Ok(connection) => held = Some(connection),
                    Err(sqlx::Error::RowNotFound) => {
                        return Error::unavailable("another server has taken over the database");
                    }
                    Err(error) => tracing::warn!(%error, "the database is out of reach"),
                }
            }
        }))
    }
}

async fn within_deadline<T>(work: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    tokio::time::timeout(CONNECT_DEADLINE * 2, work)
        .await
        .map_err(|late| sqlx::Error::Io(late.into()))?
}
