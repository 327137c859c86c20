//! What must be true of the source before the engine starts, each with its fix.

use std::collections::HashMap;

use rowtide_model::TableName;

use super::readable::LoggedDatabases;
use super::session::is_denied;
use super::{NameCase, Session};
use crate::Error;
use crate::selection::{Selection, TableFilter};

const SIGNS_OF_REPLICATION: &str = "SELECT 1 FROM information_schema.GLOBAL_STATUS \
    WHERE VARIABLE_NAME = 'SLAVES_RUNNING' AND (VARIABLE_VALUE <> '0' OR @@GLOBAL.gtid_slave_pos <> '')";

/// Global variables by name.
pub(super) struct Settings(HashMap<String, String>);

impl Settings {
    /// The empty string if this version lacks the variable.
    pub(super) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }
}

/// Checks the settings of the log, and the account's right to read it.
pub(super) async fn check_server(session: &mut Session) -> Result<(Settings, LoggedDatabases), Error> {
    let variables = session
        .query(
            "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format', 'binlog_row_image', \
             'log_replica_updates', 'log_slave_updates', 'lower_case_table_names', 'gtid_mode', 'sync_binlog')",
        )
        .await?;
    let settings = Settings(variables.iter().map(|row| (row.text(0).to_owned(), row.text(1).to_owned())).collect());

    if settings.get("log_bin") != "ON" {
        return Err(Error::setup(
            "the source's binary log is off",
            "set log_bin=binlog and server_id=1 under [mysqld], remove any skip-log-bin or disable-log-bin, and restart it",
        ));
    }
    for (name, wanted) in [("binlog_format", "ROW"), ("binlog_row_image", "FULL")] {
        if settings.get(name) != wanted {
            let scope = if session.connection.is_mysql_since((8, 0, 0)) { "PERSIST" } else { "GLOBAL" };
            return Err(Error::setup(
                format!("the source has {name}={}, so its log lacks whole rows", settings.get(name)),
                format!("run SET {scope} {name} = '{wanted}'; and reconnect the applications that write to it"),
            ));
        }
    }

    let logged = LoggedDatabases::read(session).await?;
    if !session.connection.is_mariadb() {
        let replicas = if session.connection.is_mysql_since((8, 0, 22)) { "SHOW REPLICAS" } else { "SHOW SLAVE HOSTS" };
        // This needs the same privilege as reading the log.
        session.query_with("REPLICATION SLAVE", "*.*", replicas).await?;
    }

    if let Some(name) =
        ["log_replica_updates", "log_slave_updates"].into_iter().find(|name| settings.get(name) == "OFF")
        && is_replica(session).await?
    {
        return Err(Error::setup(
            "the source is a replica that does not log the changes that it applies",
            format!("set {name}=ON under [mysqld] and restart it, or read from its primary"),
        ));
    }
    Ok((settings, logged))
}

/// Checks the right to read MariaDB's log, which no statement needs, by asking for a file that it lacks.
pub(super) async fn check_log_request(session: Session) -> Result<(), Error> {
    let lacks = session.lacks("REPLICATION SLAVE", "*.*");
    match session.connection.dump_log(0, "no such file", 4).await?.next().await.map_err(Error::from) {
        Err(error) if is_denied(&error) => Err(lacks),
        _ => Ok(()),
    }
}

async fn is_replica(session: &mut Session) -> Result<bool, Error> {
    if !session.connection.is_mariadb() {
        let sql =
            if session.connection.is_mysql_since((8, 0, 22)) { "SHOW REPLICA STATUS" } else { "SHOW SLAVE STATUS" };
        return Ok(!session.query(sql).await?.is_empty());
    }
    match session.query_with("SLAVE MONITOR", "*.*", "SHOW ALL SLAVES STATUS").await {
        // A server that has never replicated need not grant that.
        Err(Error::Setup { .. }) if session.query(SIGNS_OF_REPLICATION).await?.is_empty() => Ok(false),
        status => Ok(!status?.is_empty()),
    }
}

/// Checks a sink's patterns against the `tables` that the account can see.
pub(crate) async fn check_selection(
    session: &mut Session,
    names: NameCase,
    selection: &Selection,
    tables: &[TableName],
) -> Result<(), Error> {
    let selection = names.selection(selection);
    check_some_captured(session, &selection.tables, tables)?;
    if selection.columns.is_empty() {
        return Ok(());
    }
    let columns = session.query("SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMNS").await?;
    let columns =
        columns.iter().map(|row| (names.table(TableName::new(row.text(0), row.text(1))), row.text(2).to_owned()));
    selection.columns.check_all_match(&Vec::from_iter(columns.filter(|(table, _)| selection.tables.matches(table))))
}

/// Fails if the patterns capture none of `tables`, and warns of each pattern that matches none.
fn check_some_captured(session: &Session, filter: &TableFilter, tables: &[TableName]) -> Result<(), Error> {
    if tables.iter().any(|name| filter.matches(name)) {
        filter.unmatched(tables).for_each(|pattern| tracing::warn!("the pattern {pattern} matches no table yet"));
        return Ok(());
    }
    let any_case = filter.to_lowercase();
    let fix = match tables.iter().find(|&name| any_case.matches(&NameCase::Folded.table(name.clone()))) {
        Some(near) => format!("names are case-sensitive on this server, which has {near}"),
        None => format!(
            "correct the patterns, or if the account cannot see the tables, run GRANT SELECT ON <database>.* TO {};",
            session.account
        ),
    };
    Err(Error::setup(format!("no table matches {filter}"), fix))
}
