//! The indexes by which a foreign key action finds its rows.
//!
//! An index is named after its columns' numbers in Postgres and their types. So the catalog alone tells which are
//! there, and a renamed column keeps its index.

use rowtide_core::Table;

use crate::error::Result;
use crate::layout::{Column, Layout, name_list};
use crate::names::{Relation, list, quote};
use crate::session::Session;
use crate::statements::{self, row_hash};
use crate::types::PgType;

/// The columns of each index that `table` needs besides its key.
pub fn indexes(table: &Table) -> Vec<Vec<Column>> {
    let layout = Layout::of(table);
    let acting = table.foreign_keys.iter().filter(|key| key.has_action());
    acting.map(|key| layout.pick(&key.columns)).filter(|columns| !key_serves(&layout, columns)).collect()
}

/// Whether `columns` are the first of the key, or hold all of it.
pub fn key_serves(layout: &Layout, columns: &[Column]) -> bool {
    layout.has_key() && layout.key.iter().take(columns.len()).all(|part| columns.contains(part))
}

/// MySQL indexes longer strings than fit in an entry of a B-tree, so strings are indexed by their hash. So is
/// a later part of the key, for which the planner might else read through the key's index.
fn is_hashed(columns: &[Column]) -> bool {
    columns.iter().any(|column| column.in_key || matches!(column.ty, PgType::Text | PgType::Bytea))
}

/// The condition, which an index serves, that a row of `t` has `value` in each of a foreign key's `columns`.
pub fn condition(layout: &Layout, columns: &[Column], value: impl Fn(&Column) -> String) -> String {
    let equal = format!("({}) = ({})", list(columns.iter().map(Column::stored)), list(columns.iter().map(&value)));
    if is_hashed(columns) && !key_serves(layout, columns) {
        // IS TRUE keeps the planner from scanning another index that has one of the columns.
        format!("{} = {} AND ({equal}) IS TRUE", row_hash(columns, Column::stored), row_hash(columns, value))
    } else {
        equal
    }
}

/// Creates those of `wanted` that are missing.
pub async fn create_indexes(session: &mut Session, relation: &Relation, wanted: &[Vec<Column>]) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let mut catalog = Catalog::read(session, relation).await?;
    for columns in wanted {
        let name = catalog.name(relation, columns);
        if !catalog.indexes.contains(&name) {
            let parts = if is_hashed(columns) { row_hash(columns, Column::quoted) } else { name_list(columns) };
            session.run_ddl_amid_changes(&format!("CREATE INDEX {} ON {relation} ({parts})", quote(&name))).await?;
            catalog.indexes.push(name);
        }
    }
    Ok(())
}

pub async fn drop_indexes_except(session: &mut Session, relation: &Relation, kept: &[Vec<Column>]) -> Result<()> {
    let catalog = Catalog::read(session, relation).await?;
    let kept: Vec<_> = kept.iter().map(|columns| catalog.name(relation, columns)).collect();
    for name in catalog.indexes.iter().filter(|name| relation.is_foreign_key_index(name) && !kept.contains(name)) {
        session.run_ddl(&statements::drop_index(relation, name)).await?;
    }
    Ok(())
}

/// The names of a table's columns and indexes in Postgres.
struct Catalog {
    /// In order of their numbers, dropped ones included.
    columns: Vec<String>,
    indexes: Vec<String>,
}

impl Catalog {
    async fn read(session: &mut Session, relation: &Relation) -> Result<Self> {
        let query = sqlx::query_as(
            "SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0
                          ORDER BY attnum),
                    ARRAY(SELECT (SELECT relname::text FROM pg_class WHERE oid = indexrelid)
                          FROM pg_index WHERE indrelid = $1::regclass)",
        );
        let (columns, indexes) = query.bind(relation.to_string()).fetch_one(session.connection()).await?;
        Ok(Self { columns, indexes })
    }

    fn name(&self, relation: &Relation, columns: &[Column]) -> String {
        let number = |column: &Column| self.columns.iter().position(|name| *name == column.name).map_or(0, |at| at + 1);
        let parts = list(columns.iter().map(|column| format!("{} {}", number(column), column.ty)));
        relation.foreign_key_index(&format!("{parts} {}", is_hashed(columns)))
    }
}
