//! Reads the present schema of a table from the server's catalog.

use std::sync::Arc;

use rowtide_model::{Column, Index, IndexPart, Table, TableName};

use super::{NameCase, Server, Session, cascades, check_readable, columns, sql};
use crate::Error;
use crate::state::Schema;

/// Every table that the account can see.
pub(crate) async fn list_tables(session: &mut Session, names: NameCase) -> Result<Vec<TableName>, Error> {
    let sql = "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES \
               WHERE TABLE_TYPE = 'BASE TABLE' AND TABLE_SCHEMA <> 'performance_schema'";
    Ok(session.query(sql).await?.iter().map(|row| names.table(TableName::new(row.text(0), row.text(1)))).collect())
}

/// The table's schema, or `None` if there is no such table. With `keyless`, its rows are taken as a multiset.
pub(crate) async fn describe(
    server: &Server,
    session: &mut Session,
    name: &TableName,
    keyless: bool,
) -> Result<Option<Schema>, Error> {
    // This also waits for a DDL statement that is in the log but not yet in the catalog.
    if !check_readable(session, name).await? {
        return Ok(None);
    }
    let sql = format!(
        "SELECT ENGINE FROM information_schema.TABLES WHERE TABLE_TYPE = 'BASE TABLE' AND {}",
        sql::is_about(name)
    );
    let Some(engine) = session.query(&sql).await?.pop() else { return Ok(None) };
    // The rows of these are other tables', or are never stored.
    if ["BLACKHOLE", "FEDERATED", "MRG_MYISAM"].contains(&engine.text(0).to_ascii_uppercase().as_str()) {
        let cause = format!("the log does not follow the rows of a {} table", engine.text(0));
        return Err(Error::table(name, cause, format!("leave it out with the pattern !{name}")));
    }

    let columns = columns::read(session, name).await?;
    let indexes = read_indexes(session, name, &columns).await?;
    let key = if keyless { Vec::new() } else { choose_key(&columns, &indexes) };
    let mut table = Table::new(name.clone(), columns, key);
    table.indexes = indexes;
    let cascades = cascades::read(session, server.names, name).await?;
    server.selection.columns.check(&table)?;
    let omitted = server.selection.columns.omitted(&table);
    // A sink stores the schema with its checkpoint, and a default is a value of the column.
    omitted.iter().for_each(|&column| table.columns[column].default = None);
    Ok(Some(Schema { table: Arc::new(table), has_views: engine.text(0) == "InnoDB", keyless, cascades, omitted }))
}

async fn read_indexes(session: &mut Session, name: &TableName, columns: &[Column]) -> Result<Vec<Index>, Error> {
    let sql = format!(
        "SELECT INDEX_NAME, NON_UNIQUE, INDEX_TYPE, COLUMN_NAME, SUB_PART, COLLATION /*!80000 , IS_VISIBLE */ \
         FROM information_schema.STATISTICS WHERE {} ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX",
        sql::is_about(name)
    );
    let parts = session.query(&sql).await?;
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
    Ok(indexes.collect())
}

/// The primary key, or else the best unique key on NOT NULL columns.
fn choose_key(columns: &[Column], indexes: &[Index]) -> Vec<usize> {
    let as_key = |index: &Index| -> Option<Vec<usize>> {
        index.parts.iter().map(|part| part.column.filter(|&column| !columns[column].nullable)).collect()
    };
    let rank = |index: &&Index| {
        (
            index.name != "PRIMARY",
            !index.visible,
            index.parts.iter().any(|part| part.prefix.is_some()),
            index.parts.len(),
        )
    };
    let usable = indexes.iter().filter(|index| index.unique && as_key(index).is_some());
    usable.min_by_key(rank).and_then(as_key).unwrap_or_default()
}
