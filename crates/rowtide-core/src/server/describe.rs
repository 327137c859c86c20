//! Reads the present schema of a table from the server's catalog.

use rowtide_model::{Column, ForeignKey, Index, IndexPart, Rule, Table, TableName};

use super::{NameCase, Session, check_readable, columns, sql};
use crate::Error;

/// Every table that the account can see.
pub(crate) async fn list_tables(session: &mut Session, names: NameCase) -> Result<Vec<TableName>, Error> {
    let sql = "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES \
               WHERE TABLE_TYPE = 'BASE TABLE' AND TABLE_SCHEMA <> 'performance_schema'";
    Ok(session.query(sql).await?.iter().map(|row| names.table(TableName::new(row.text(0), row.text(1)))).collect())
}

/// The table's schema and whether its storage engine has views, or `None` if there is no such table.
pub(super) async fn describe_table(
    session: &mut Session,
    names: NameCase,
    name: &TableName,
) -> Result<Option<(Table, bool)>, Error> {
    // This also waits for a DDL statement that is in the log but not yet in the catalog.
    if !check_readable(session, name).await? {
        return Ok(None);
    }
    let sql = format!(
        "SELECT ENGINE, TABLE_COLLATION FROM information_schema.TABLES WHERE TABLE_TYPE = 'BASE TABLE' AND {}",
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
    let mut table = Table::new(name.clone(), columns, Vec::new());
    (table.indexes, table.collation) = (indexes, engine.text(1).to_owned());
    table.key = table.best_key();
    table.foreign_keys = read_foreign_keys(session, names, &table).await?;
    Ok(Some((table, engine.text(0) == "InnoDB")))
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

async fn read_foreign_keys(session: &mut Session, names: NameCase, table: &Table) -> Result<Vec<ForeignKey>, Error> {
    let sql = format!(
        "SELECT CONSTRAINT_NAME, k.COLUMN_NAME, k.REFERENCED_TABLE_SCHEMA, k.REFERENCED_TABLE_NAME, \
         k.REFERENCED_COLUMN_NAME, r.DELETE_RULE, r.UPDATE_RULE \
         FROM information_schema.KEY_COLUMN_USAGE k JOIN information_schema.REFERENTIAL_CONSTRAINTS r USING (CONSTRAINT_NAME) \
         WHERE k.REFERENCED_TABLE_NAME IS NOT NULL AND {} AND {} ORDER BY BINARY CONSTRAINT_NAME, k.ORDINAL_POSITION",
        sql::is_table("k.TABLE_SCHEMA", "k.TABLE_NAME", &table.name),
        sql::is_table("r.CONSTRAINT_SCHEMA", "r.TABLE_NAME", &table.name),
    );
    let rule = |text: &str| match text {
        "CASCADE" => Rule::Cascade,
        "SET NULL" => Rule::SetNull,
        _ => Rule::Restrict,
    };
    let position =
        |name: &str| table.columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase());
    let parts = session.query(&sql).await?;
    let keys = parts.chunk_by(|a, b| a.text(0) == b.text(0)).map(|parts| ForeignKey {
        name: parts[0].text(0).to_owned(),
        columns: parts.iter().filter_map(|part| position(part.text(1))).collect(),
        parent: names.table(TableName::new(parts[0].text(2), parts[0].text(3))),
        parent_columns: parts.iter().map(|part| part.text(4).to_owned()).collect(),
        on_delete: rule(parts[0].text(5)),
        on_update: rule(parts[0].text(6)),
    });
    Ok(keys.collect())
}
