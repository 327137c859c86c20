//! The momentary lock, which shows that no write to a table is under way.

use std::time::Duration;

use rowtide_model::TableName;

use super::session::is_denied;
use super::{Session, code, sql, visibility};
use crate::Error;

const ROUNDS: u32 = 15;
/// New writers queue behind a waiting lock, so each try is short and they get the table back in between.
const PAUSE: Duration = Duration::from_secs(1);

/// Takes a read lock on `table`. The caller runs UNLOCK TABLES, or drops the session.
pub(crate) async fn lock_briefly(session: &mut Session, table: &TableName) -> Result<(), Error> {
    let name = sql::table(table);
    // Busy writers can starve the second, and any open reader blocks the first.
    let mut statements = vec![format!("FLUSH TABLES {name} WITH READ LOCK"), format!("LOCK TABLES {name} READ")];
    session.query("SET lock_wait_timeout = 1").await?;
    for _ in 0..ROUNDS {
        for statement in std::mem::take(&mut statements) {
            match session.query(&statement).await {
                Ok(_) => return session.query("SET lock_wait_timeout = 2147483").await.map(drop),
                Err(error) if is_denied(&error) => {}
                Err(error) if error.code() == Some(code::LOCK_WAIT_TIMEOUT) => {
                    statements.push(statement);
                    tokio::time::sleep(PAUSE).await;
                }
                Err(error) => return Err(error),
            }
        }
        if statements.is_empty() {
            return Err(session.lacks("LOCK TABLES", &format!("{}.*", sql::identifier(&table.database))));
        }
        tracing::warn!("the copy of {table} waits for its open write transactions to end");
    }
    let holders = visibility::write_locks(session, std::slice::from_ref(table)).await?.unwrap_or_default();
    let cause = match visibility::connections(&holders) {
        Some(ids) => format!("its copy needs a moment without writers, and connections {ids} keep a write lock on it"),
        None => "its copy needs a moment without writers, and some keep a write lock on it".into(),
    };
    Err(Error::table(table, cause, "end those transactions (see SHOW PROCESSLIST and XA RECOVER), and start again"))
}
