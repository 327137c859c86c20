//! Waits until readers can see all that is in the log.
//!
//! A transaction is written to the log before InnoDB commits it, by seconds under semi-synchronous replication. So
//! a position proves nothing about what a SELECT sees; the end of the commits that were under way does.

use std::time::Duration;

use rowtide_model::TableName;
use tokio::time::Instant;

use super::lock::{Readers, try_lock};
use super::session::is_denied;
use super::{Server, Session, code, lock_briefly, sql};
use crate::Error;

const LONGEST_POLL: Duration = Duration::from_millis(200);
const WARN_AFTER: Duration = Duration::from_secs(10);

/// Something that a transaction holds from before it is logged until after it is visible.
#[derive(Debug)]
pub(super) struct Hold {
    id: String,
    connection: Option<String>,
    /// An idle connection is not in the middle of a commit.
    idle: bool,
}

/// Growing pauses between polls, with a warning now and then.
struct Pauses {
    length: Duration,
    warn_at: Instant,
}

impl Pauses {
    fn new() -> Self {
        Self { length: Duration::from_millis(1), warn_at: Instant::now() + WARN_AFTER }
    }

    async fn next(&mut self, warn: impl FnOnce()) {
        if Instant::now() > self.warn_at {
            warn();
            self.warn_at += WARN_AFTER;
        }
        tokio::time::sleep(self.length).await;
        self.length = LONGEST_POLL.min(self.length * 2);
    }
}

/// Returns once every change to these tables that was logged before this call is visible.
pub(crate) async fn wait_until_visible(
    server: &Server,
    session: &mut Session,
    tables: &[TableName],
) -> Result<(), Error> {
    if !outwait_writers(server, session, tables).await? {
        for table in tables {
            match lock_briefly(session, table, Readers::MayWait).await {
                // A foreign key may name a parent that does not exist.
                Err(error) if error.code().is_some_and(|code| code::MISSING.contains(&code)) => continue,
                locked => locked?,
            }
            session.query("UNLOCK TABLES").await?;
        }
    }
    Ok(())
}

/// The same, but it leaves out each table whose lock it needs and does not get at the first try. Returns the others.
pub(crate) async fn readily_visible(
    server: &Server,
    session: &mut Session,
    tables: Vec<TableName>,
) -> Result<Vec<TableName>, Error> {
    if outwait_writers(server, session, &tables).await? {
        return Ok(tables);
    }
    let mut visible = Vec::new();
    for table in tables {
        if try_lock(session, &table, Readers::GoOn, 1).await? {
            session.query("UNLOCK TABLES").await?;
            visible.push(table);
        }
    }
    Ok(visible)
}

/// Returns whether the server has a way to do that without a lock.
async fn outwait_writers(server: &Server, session: &mut Session, tables: &[TableName]) -> Result<bool, Error> {
    match tables {
        [] => Ok(true),
        _ if session.connection.is_mariadb() => outwait_log(session).await.map(|()| true),
        _ => Ok(outwait_commits(server, session, tables).await?.is_some()),
    }
}

/// Returns once the server lists every captured table whose making was logged before this call, if it shows that.
pub(crate) async fn wait_until_listed(server: &Server, session: &mut Session) -> Result<(), Error> {
    if session.connection.is_mariadb() {
        return outwait_log(session).await;
    }
    outwait_commits(server, session, &[]).await.map(drop)
}

/// MariaDB commits in the order of its log, and tells how far it has come.
async fn outwait_log(session: &mut Session) -> Result<(), Error> {
    let (end, mut pauses) = (session.log_end().await?, Pauses::new());
    while session.visible_end().await? < end {
        pauses.next(|| tracing::warn!("a copy waits for the commits up to {end} to become visible")).await;
    }
    Ok(())
}

/// Waits for the writers of `tables`, or with none for DDL on any captured one. `None` if the server does not show them.
async fn outwait_commits(server: &Server, session: &mut Session, tables: &[TableName]) -> Result<Option<()>, Error> {
    let mut awaited: Option<Vec<Hold>> = None;
    let mut pauses = Pauses::new();
    loop {
        let holds = match tables {
            _ if server.has_gtids => Some(owned_gtids(session).await?),
            [_, ..] => write_locks(session, tables).await?,
            [] => {
                let is_captured = |name| server.selection.tables.matches(&server.names.table(name));
                // CREATE TABLE's lock is still shown as SHARED after it has been upgraded.
                locks(session, "l.LOCK_TYPE IN ('SHARED', 'EXCLUSIVE')", is_captured).await?
            }
        };
        let Some(mut holds) = holds else { return Ok(None) };
        holds.retain(|hold| !hold.idle && awaited.as_ref().is_none_or(|all| all.iter().any(|old| old.id == hold.id)));
        if holds.is_empty() {
            return Ok(Some(()));
        }
        let warn = || {
            let holders = connections(&holds).unwrap_or_else(|| "unknown".into());
            let waiter = match tables {
                [] => "the start".into(),
                [table] => format!("the copy of {table}"),
                [.., table] => format!("the copy of {table}, or of another table,"),
            };
            tracing::warn!("{waiter} waits for writes that are under way (connections: {holders})");
        };
        pauses.next(warn).await;
        awaited = Some(holds);
    }
}

/// The ids that are given out but not yet in `gtid_executed`, which the server lists as `uuid:7#thread:8#thread`.
async fn owned_gtids(session: &mut Session) -> Result<Vec<Hold>, Error> {
    let rows = session.query("SELECT @@GLOBAL.gtid_owned").await?;
    let ids = rows.iter().flat_map(|row| row.text(0).split([':', ',', '\n']));
    let hold = |id: &str| Some(Hold { id: id.into(), connection: Some(id.split_once('#')?.1.into()), idle: false });
    Ok(ids.filter_map(hold).collect())
}

/// The write locks on `tables`, or `None` if `performance_schema` does not show them to this account.
pub(super) async fn write_locks(session: &mut Session, tables: &[TableName]) -> Result<Option<Vec<Hold>>, Error> {
    let on_tables = Vec::from_iter(tables.iter().map(|table| sql::is_table("l.OBJECT_SCHEMA", "l.OBJECT_NAME", table)));
    locks(session, &format!("({}) AND l.LOCK_TYPE LIKE '%WRITE%'", on_tables.join(" OR ")), |_| true).await
}

async fn locks(
    session: &mut Session,
    condition: &str,
    is_chosen: impl Fn(TableName) -> bool,
) -> Result<Option<Vec<Hold>>, Error> {
    // The query's own lock on the view shows that locks are recorded at all.
    let sql = format!(
        "SELECT l.OBJECT_SCHEMA = 'performance_schema', \
         CONCAT_WS(':', l.OBJECT_INSTANCE_BEGIN, l.OWNER_THREAD_ID, l.OWNER_EVENT_ID), t.PROCESSLIST_ID, \
         t.PROCESSLIST_COMMAND = 'Sleep' OR t.THREAD_ID IS NULL, l.OBJECT_SCHEMA, l.OBJECT_NAME \
         FROM performance_schema.metadata_locks l LEFT JOIN performance_schema.threads t ON t.THREAD_ID = l.OWNER_THREAD_ID \
         WHERE l.OBJECT_TYPE = 'TABLE' AND l.LOCK_STATUS = 'GRANTED' AND ({condition} OR {})",
        sql::is_table("l.OBJECT_SCHEMA", "l.OBJECT_NAME", &TableName::new("performance_schema", "metadata_locks")),
    );
    let locks = match session.query(&sql).await {
        Err(error) if is_denied(&error) => return Ok(None),
        locks => locks?,
    };
    let (own, holds): (Vec<_>, Vec<_>) = locks.iter().partition(|lock| lock.text(0) == "1");
    let holds = holds.iter().filter(|lock| is_chosen(TableName::new(lock.text(4), lock.text(5)))).map(|lock| Hold {
        id: lock.text(1).into(),
        connection: lock.get(2).map(Into::into),
        idle: lock.text(3) == "1",
    });
    Ok((!own.is_empty()).then(|| holds.collect()))
}

/// The holders' connection ids, for a message.
pub(super) fn connections(holds: &[Hold]) -> Option<String> {
    let ids: Vec<_> = holds.iter().filter_map(|hold| hold.connection.as_deref()).collect();
    (!ids.is_empty()).then(|| ids.join(", "))
}
