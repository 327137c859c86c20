//! Checks that the account may read every column of a table, and that the server logs its changes.

use std::pin::pin;
use std::time::Duration;

use rowtide_model::TableName;
use tokio::time::timeout;

use super::{Server, Session, code, sql};
use crate::Error;

const PROBES_AT_ONCE: usize = 64;

/// `binlog-do-db` and `binlog-ignore-db`, which only a restart changes.
#[derive(Debug)]
pub(super) struct LoggedDatabases {
    only: String,
    ignored: String,
}

impl LoggedDatabases {
    pub(super) async fn read(session: &mut Session) -> Result<Self, Error> {
        let status = session.log_status().await?;
        Ok(Self { only: status.text(2).into(), ignored: status.text(3).into() })
    }

    fn contains(&self, database: &str) -> bool {
        let is_in = |list: &str| list.split(',').any(|listed| listed == database);
        if self.only.is_empty() { !is_in(&self.ignored) } else { is_in(&self.only) }
    }
}

/// Passes over tables that have just been dropped, and may then pass over some others.
pub(crate) async fn check_readable(server: &Server, session: &mut Session, names: &[&TableName]) -> Result<(), Error> {
    for names in names.chunks(PROBES_AT_ONCE) {
        let probes = Vec::from_iter(names.iter().copied().map(probe));
        session.connection.ask(&Vec::from_iter(probes.iter().map(String::as_str))).await?;
        for name in names {
            if !check_probe(server, session, name).await? {
                break;
            }
        }
    }
    Ok(())
}

pub(super) fn probe(name: &TableName) -> String {
    format!("SELECT * FROM {} LIMIT 0", sql::table(name))
}

/// Takes the answer to a [`probe`], and returns whether the table exists.
pub(super) async fn check_probe(server: &Server, session: &mut Session, name: &TableName) -> Result<bool, Error> {
    let table = sql::table(name);
    let mut answer = pin!(session.answer_with("SELECT", &table));
    loop {
        match timeout(Duration::from_secs(10), &mut answer).await {
            Ok(Err(error)) if error.code().is_some_and(|code| code::MISSING.contains(&code)) => return Ok(false),
            Ok(Err(error)) => return Err(error),
            Ok(Ok(_)) if server.logged.contains(&name.database) => return Ok(true),
            Ok(Ok(_)) => {
                let fix = "take binlog-do-db and binlog-ignore-db out of [mysqld] and restart the source";
                return Err(Error::table(name, "the source does not log the changes to its database", fix));
            }
            Err(_) => tracing::warn!("waiting for {name}, which another session has locked (see SHOW PROCESSLIST)"),
        }
    }
}
