//! The server's process behind a session, as other sessions see it.

use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Row};

use crate::error::{Error, HOW_TO_WRITE, Result};
use crate::session::Session;

/// Settings by which a backend ends, and frees the sink's lock, once its client is gone: in the middle of an answer,
/// and in the middle of a statement. Some systems lack the second.
const OUTLIVE_NO_CLIENT: [&str; 2] = ["SET tcp_user_timeout = 60000", "SET client_connection_check_interval = 1000"];
const INVALID_PARAMETER_VALUE: &str = "22023";

const STARTED: &str = "(extract(epoch FROM backend_start) * 1000000)::int8";

/// A pid alone may be another backend's by now, or another server's.
#[derive(Clone, Copy)]
pub struct Backend {
    pid: i32,
    started: i64,
}

pub enum Activity {
    Works,
    /// It waits for a lock that the backends with these pids hold.
    IsBlocked(String),
    /// It waits for its client, or is gone.
    None,
}

impl Backend {
    /// Readies the backend of a new session for the sink. A standby is refused before its checkpoint is read, which
    /// would be out of date once it is promoted.
    pub async fn claim(session: &mut Session) -> Result<Self> {
        for setting in OUTLIVE_NO_CLIENT {
            match session.run(setting).await {
                Err(error) if error.code() == INVALID_PARAMETER_VALUE => {}
                other => other?,
            }
        }
        let columns = format!("pid, {STARTED}, current_setting('transaction_read_only')::bool");
        let row = select(session, &columns, "pid = pg_backend_pid()").await?.ok_or(sqlx::Error::RowNotFound)?;
        if row.try_get(2)? {
            return Err(Error::retryable("Postgres is a standby, or the database is read-only", HOW_TO_WRITE));
        }
        Ok(Self { pid: row.try_get(0)?, started: row.try_get(1)? })
    }

    pub async fn activity(self, other: &mut Session) -> Result<Activity> {
        let blockers = "CASE WHEN wait_event <> 'advisory' THEN array_to_string(pg_blocking_pids(pid), ', ') END";
        let condition = format!("{} AND wait_event_type IS DISTINCT FROM 'Client'", self.condition());
        let Some(row) = select(other, blockers, &condition).await? else { return Ok(Activity::None) };
        let blockers = row.try_get::<Option<String>, _>(0)?.filter(|pids| !pids.is_empty());
        Ok(blockers.map_or(Activity::Works, Activity::IsBlocked))
    }

    /// Ends the backend if it still has the sink's lock. One that a pooler has handed on does not.
    pub async fn end(self, other: &mut Session) -> Result<()> {
        let holders = "SELECT pid FROM pg_locks WHERE locktype = 'advisory'";
        let condition = format!("{} AND pid <> pg_backend_pid() AND pid IN ({holders})", self.condition());
        select(other, "pg_terminate_backend(pid)", &condition).await.map(drop)
    }

    fn condition(self) -> String {
        format!("pid = {} AND {STARTED} = {}", self.pid, self.started)
    }
}

/// A backend belongs to the user who logged in, and is hidden from a role that this user is set to.
async fn select(session: &mut Session, columns: &str, condition: &str) -> Result<Option<PgRow>> {
    let sql = format!("SET LOCAL ROLE NONE; SELECT {columns} FROM pg_stat_activity WHERE {condition}");
    Ok(sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(session.connection()).await?.pop())
}
