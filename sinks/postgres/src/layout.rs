//! A source table's columns and key as Postgres has them.

use rowtide_core::Table;

use crate::names::{self, list, quote};
use crate::types::PgType;

#[derive(Clone, PartialEq)]
pub struct Column {
    /// The position in the source table.
    pub index: usize,
    pub name: String,
    pub ty: PgType,
    pub in_key: bool,
}

#[derive(PartialEq)]
pub struct Layout {
    pub columns: Vec<Column>,
    pub key: Vec<Column>,
    identity: Vec<Column>,
}

impl Layout {
    pub fn of(table: &Table) -> Self {
        let column = |index: usize| Column {
            index,
            name: names::column(&table.columns[index].name),
            ty: PgType::of(&table.columns[index].ty),
            in_key: table.key.contains(&index),
        };
        Self {
            columns: (0..table.columns.len()).map(column).collect(),
            key: table.key.iter().copied().map(column).collect(),
            identity: table.identity().into_iter().map(column).collect(),
        }
    }

    pub fn has_key(&self) -> bool {
        !self.key.is_empty()
    }

    /// The columns at these positions in the source table.
    pub fn pick(&self, positions: &[usize]) -> Vec<Column> {
        positions.iter().map(|&position| self.columns[position].clone()).collect()
    }

    /// The columns by which a row is found: the key, or else all that are stored.
    pub fn identity(&self) -> &[Column] {
        &self.identity
    }
}

impl Column {
    pub fn quoted(&self) -> String {
        quote(&self.name)
    }

    /// Its value in the table that a statement calls `t`.
    pub fn stored(&self) -> String {
        format!("t.{}", self.quoted())
    }
}

/// The quoted names of `columns`, joined by commas.
pub fn name_list(columns: &[Column]) -> String {
    list(columns.iter().map(Column::quoted))
}
