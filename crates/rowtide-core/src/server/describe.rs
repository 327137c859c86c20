//! Reads the present schema of a table from the server's catalog.

use rowtide_model::{Column, Index, IndexPart, Table, TableName};
use rowtide_mysql::TextRow;

use super::designs::Design;
use super::readable::{check_probe, probe};
use super::session::first_row;
use super::{NameCase, Server, Session, columns, foreign_keys, sql};
use crate::Error;

/// Neither a view nor a sequence.
const IS_TABLE: &str = "TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')";

/// Every table that the account can see.
pub(crate) async fn list_tables(session: &mut Session, names: NameCase) -> Result<Vec<TableName>, Error> {
    let sql = format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES \
         WHERE {IS_TABLE} AND TABLE_SCHEMA <> 'performance_schema'"
    );
    Ok(session.query(&sql).await?.iter().map(|row| names.table(TableName::new(row.text(0), row.text(1)))).collect())
}

/// The table's schema and whether its storage engine has views, or `None` if there is no such table.
pub(super) async fn describe_table(
    server: &Server,
    session: &mut Session,
    name: &TableName,
) -> Result<Option<(Table, bool)>, Error> {
    // The probe also waits for a DDL statement that is in the log but not yet in the catalog.
    session.connection.ask(&[&probe(name), &creation_question(name)]).await?;
    if !check_probe(server, session, name).await? {
        return Ok(None);
    }
    let creation = match creation(session, name).await {
        // It may be a view, which needs another privilege, or have just been dropped. The catalog tells.
        Err(error) if !error.is_transient() => String::new(),
        creation => creation?,
    };
    if let Some(mut table) = Design::of(name, &creation).and_then(|design| server.designs.find(&design)) {
        table.name = name.clone();
        table.foreign_keys = foreign_keys::read(&creation, server.names, &table)?;
        return Ok(Some((table, true)));
    }
    let described = read_catalog(server, session, name).await?;
    if described.is_none() {
        session.query("ROLLBACK").await?;
    }
    Ok(described)
}

fn creation_question(name: &TableName) -> String {
    format!("SHOW CREATE TABLE {}", sql::table(name))
}

async fn creation(session: &mut Session, name: &TableName) -> Result<String, Error> {
    Ok(first_row(session.answer_with("SELECT", &sql::table(name)).await?)?.text(1).into())
}

/// With `None`, it may leave a transaction open.
async fn read_catalog(
    server: &Server,
    session: &mut Session,
    name: &TableName,
) -> Result<Option<(Table, bool)>, Error> {
    let engine = format!(
        "SELECT ENGINE, TABLE_COLLATION, TABLE_TYPE FROM information_schema.TABLES WHERE {IS_TABLE} AND {}",
        sql::is_about(name)
    );
    // Until the commit, the probe's lock keeps DDL from coming between the answers.
    let (columns, indexes, definition) = (columns::question(name), index_question(name), creation_question(name));
    session.connection.ask(&["BEGIN", &probe(name), &engine, &columns, &indexes, &definition, "COMMIT"]).await?;
    session.connection.answer().await?;
    if !check_probe(server, session, name).await? {
        return Ok(None);
    }
    let Some(engine) = session.connection.answer().await?.pop() else { return Ok(None) };
    // The rows of these are other tables', or are never stored.
    if ["BLACKHOLE", "FEDERATED", "MRG_MYISAM"].contains(&engine.text(0).to_ascii_uppercase().as_str()) {
        let cause = format!("the log does not follow the rows of a {} table", engine.text(0));
        return Err(Error::table(name, cause, format!("leave it out with the pattern !{name}")));
    }

    let (columns, index_parts) = (session.connection.answer().await?, session.connection.answer().await?);
    let (creation, _commit) = (creation(session, name).await?, session.connection.answer().await?);
    let columns = columns::read(session, name, columns).await?;
    let indexes = read_indexes(index_parts, &columns);
    let mut table = Table::new(name.clone(), columns, Vec::new());
    (table.indexes, table.collation) = (indexes, engine.text(1).to_owned());
    table.key = table.best_key();
    table.hidden.period = engine.text(2) == "SYSTEM VERSIONED" && !table.columns.iter().any(|column| column.is_row_end);
    table.foreign_keys = foreign_keys::read(&creation, server.names, &table)?;
    if let Some(design) = Design::of(name, &creation) {
        server.designs.remember(design, &table);
    }
    Ok(Some((table, engine.text(0) == "InnoDB")))
}

fn index_question(name: &TableName) -> String {
    format!(
        "SELECT INDEX_NAME, NON_UNIQUE, INDEX_TYPE, COLUMN_NAME, SUB_PART, COLLATION /*!80000 , IS_VISIBLE */ \
         /*M!100600 , IF(IGNORED = 'YES', 'NO', 'YES') */ \
         FROM information_schema.STATISTICS WHERE {} ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX",
        sql::is_about(name)
    )
}

fn read_indexes(mut parts: Vec<TextRow>, columns: &[Column]) -> Vec<Index> {
    // MariaDB adds ROW END to each unique key, and it is the same in every current row.
    parts.retain(|part| !columns.iter().any(|column| column.is_row_end && column.name == part.text(3)));
    let indexes = parts.chunk_by(|a, b| a.text(0) == b.text(0)).map(|parts| Index {
        name: parts[0].text(0).to_owned(),
        unique: parts[0].text(1) == "0",
        visible: parts[0].text(6) != "NO",
        method: parts[0].text(2).to_owned(),
        parts: (parts.iter())
            .map(|part| IndexPart {
                column: columns.iter().position(|column| Some(column.name.as_str()) == part.get(3)),
                prefix: part.text(4).parse().ok(),
                descending: part.text(5) == "D",
            })
            .collect(),
    });
    indexes.collect()
}
