//! The momentary lock, which shows that no write to a table is under way.
//!
//! It is never FLUSH TABLES … WITH READ LOCK. That waits for InnoDB's purge with the lock held and with no timeout, and
//! the purge can be waiting, behind DDL on another table, for a writer of this one. Not even KILL ends that.

use std::time::Duration;

use rowtide_model::TableName;

use super::session::is_denied;
use super::{Session, code, sql, visibility};
use crate::Error;

const ROUNDS: usize = 15;
/// New writers queue behind a waiting lock, so each try is short and they get the table back in between.
const PAUSE: Duration = Duration::from_secs(1);

/// Whether the lock may keep out the table's readers too, if it cannot be had otherwise.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Readers {
    MayWait,
    GoOn,
}

/// Keeps writers from `table`. The caller runs UNLOCK TABLES, or drops the session.
pub(crate) async fn lock_briefly(session: &mut Session, table: &TableName, readers: Readers) -> Result<(), Error> {
    if try_lock(session, table, readers, ROUNDS).await? {
        return Ok(());
    }
    let holders = visibility::write_locks(session, std::slice::from_ref(table)).await?.unwrap_or_default();
    let cause = match visibility::connections(&holders) {
        Some(ids) => format!("its copy needs a moment without writers, and connections {ids} keep a write lock on it"),
        None => "its copy needs a moment without writers, and some keep a write lock on it".into(),
    };
    Err(Error::table(table, cause, "end those transactions (see SHOW PROCESSLIST and XA RECOVER), and start again"))
}

/// Returns whether it got the lock within so many rounds.
pub(super) async fn try_lock(
    session: &mut Session,
    table: &TableName,
    readers: Readers,
    rounds: usize,
) -> Result<bool, Error> {
    session.query("SET lock_wait_timeout = 1").await?;
    // Busy writers can starve the first. The second goes before them, but waits for readers and holds them up too.
    let modes = ["READ", if readers == Readers::MayWait { "WRITE" } else { "READ" }];
    let mut outcome = Ok(false);
    for mode in modes.into_iter().cycle().take(rounds) {
        outcome = match session.query(&format!("LOCK TABLES {} {mode}", sql::table(table))).await {
            Err(error) if error.code().is_some_and(|code| code::READ_ONLY.contains(&code)) => continue,
            Err(error) if matches!(error.code(), Some(code::LOCK_WAIT_TIMEOUT | code::DEADLOCK)) => {
                tracing::warn!("the copy of {table} waits for its open write transactions to end");
                tokio::time::sleep(PAUSE).await;
                continue;
            }
            Err(error) if is_denied(&error) => {
                Err(session.lacks("LOCK TABLES", &format!("{}.*", sql::identifier(&table.database))))
            }
            answer => answer.map(|_| true),
        };
        break;
    }
    let reset = session.query("SET lock_wait_timeout = 2147483").await;
    outcome.and_then(|is_locked| reset.map(|_| is_locked))
}
