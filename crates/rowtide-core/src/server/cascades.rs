//! Finds the changes to other rows that change a table through foreign key actions, which InnoDB does not log.

use std::collections::BTreeMap;

use rowtide_model::TableName;

use super::{NameCase, Session, check_readable, sql};
use crate::Error;
use crate::state::Cascade;

/// Follows the foreign keys of `table` up through every level that can reach it.
pub(super) async fn read(session: &mut Session, names: NameCase, table: &TableName) -> Result<Vec<Cascade>, Error> {
    let mut found: BTreeMap<TableName, Cascade> = BTreeMap::new();
    // A table, and whether deleting its rows, and updating them, reaches `table`.
    let mut open = vec![(table.clone(), true, true)];
    while let Some((child, deletes_matter, updates_matter)) = open.pop() {
        for column in session.query(&foreign_key_columns(&child)).await? {
            let parent = names.table(TableName::new(column.text(0), column.text(1)));
            let on_delete =
                (column.text(3) == "CASCADE" && deletes_matter) || (column.text(3) == "SET NULL" && updates_matter);
            let on_update = matches!(column.text(4), "CASCADE" | "SET NULL") && updates_matter;
            if !on_delete && !on_update {
                continue;
            }
            // Without access, the parent's own foreign keys would be hidden.
            check_readable(session, &parent).await?;
            let position = if on_update { column_position(session, &parent, column.text(2)).await? } else { None };

            let known = found.get(&parent).cloned();
            let mut cascade = known.clone().unwrap_or(Cascade { parent, on_delete, on_update: Vec::new() });
            cascade.on_delete |= on_delete;
            cascade.on_update.extend(position);
            cascade.on_update.sort_unstable();
            cascade.on_update.dedup();
            if known.as_ref() != Some(&cascade) {
                open.push((cascade.parent.clone(), cascade.on_delete, !cascade.on_update.is_empty()));
                found.insert(cascade.parent.clone(), cascade);
            }
        }
    }
    Ok(found.into_values().collect())
}

fn foreign_key_columns(child: &TableName) -> String {
    format!(
        "SELECT k.REFERENCED_TABLE_SCHEMA, k.REFERENCED_TABLE_NAME, k.REFERENCED_COLUMN_NAME, r.DELETE_RULE, r.UPDATE_RULE \
         FROM information_schema.KEY_COLUMN_USAGE k JOIN information_schema.REFERENTIAL_CONSTRAINTS r USING (CONSTRAINT_NAME) \
         WHERE k.REFERENCED_TABLE_NAME IS NOT NULL AND {} AND {}",
        sql::is_table("k.TABLE_SCHEMA", "k.TABLE_NAME", child),
        sql::is_table("r.CONSTRAINT_SCHEMA", "r.TABLE_NAME", child),
    )
}

async fn column_position(session: &mut Session, table: &TableName, column: &str) -> Result<Option<usize>, Error> {
    let sql = format!(
        "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE {} ORDER BY ORDINAL_POSITION",
        sql::is_about(table)
    );
    Ok(session.query(&sql).await?.iter().position(|row| row.text(0).to_lowercase() == column.to_lowercase()))
}
