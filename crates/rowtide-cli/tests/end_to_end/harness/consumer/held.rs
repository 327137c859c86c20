//! The rows that a consumer holds of one table.

use std::collections::HashMap;

use super::JsonRow;
use super::encoding::{as_source_text, as_stream_holds};
use crate::harness::source::Table;
use crate::harness::{require, same_rows};

#[derive(Default)]
pub struct Held {
    /// The rows by their key, which is the whole row if the table has none.
    rows: HashMap<JsonRow, Vec<JsonRow>>,
    /// The columns of those rows, in order.
    columns: Vec<String>,
    key: Vec<String>,
    /// No line tells of a schema change, so rows from before one can only be counted.
    outdated: usize,
}

impl Held {
    pub fn set_shape(&mut self, columns: Vec<String>, key: Vec<String>) {
        if columns != self.columns {
            self.outdated += self.rows.drain().map(|(_, rows)| rows.len()).sum::<usize>();
            self.key = if key.iter().all(|name| columns.contains(name)) { key } else { Vec::new() };
            self.columns = columns;
        }
    }

    pub fn key_of(&self, row: &JsonRow) -> Option<JsonRow> {
        (!self.key.is_empty()).then(|| self.key.iter().map(|name| (name.clone(), row[name].clone())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.outdated == 0 && self.rows.values().all(Vec::is_empty)
    }

    /// Returns whether it had just this row.
    pub fn remove(&mut self, row: &JsonRow) -> bool {
        match self.rows.get_mut(&self.key_of(row).unwrap_or(row.clone())).and_then(Vec::pop) {
            Some(held) => held == *row,
            None => self.outdated.checked_sub(1).map(|fewer| self.outdated = fewer).is_some(),
        }
    }

    /// Returns whether it lacked the row's key.
    pub fn add(&mut self, row: JsonRow) -> bool {
        match self.key_of(&row) {
            Some(key) => self.rows.insert(key, vec![row]).is_none_or(|held| held.is_empty()),
            None => {
                self.rows.entry(row.clone()).or_default().push(row);
                true
            }
        }
    }

    /// Takes out the rows that have all of these values.
    pub fn take_where(&mut self, values: &JsonRow) -> Vec<JsonRow> {
        let is_match = |row: &mut JsonRow| values.iter().all(|(name, value)| value != "null" && row[name] == *value);
        self.rows.values_mut().flat_map(|rows| rows.extract_if(.., is_match)).collect()
    }

    pub fn compare(&self, table: &Table) -> Result<(), String> {
        let mut expected: Vec<_> = table.rows.iter().map(|row| as_stream_holds(table, row)).collect();
        let count = self.outdated + self.rows.values().map(Vec::len).sum::<usize>();
        let is_current = self.columns.iter().eq(table.columns.iter().map(|column| &column.name));
        let current = self.rows.values().flatten().filter(|_| is_current);
        let found: Vec<_> = current.map(|row| as_source_text(table, row)).collect::<Result<_, _>>()?;
        if found.len() == count {
            return same_rows("stdout", table, expected, found);
        }
        require(count == expected.len(), &format!("stdout, {}: {count} rows, not {}", table.name, expected.len()))?;
        found.iter().try_for_each(|row| {
            let at = expected.iter().position(|other| other == row);
            at.map(|at| _ = expected.swap_remove(at)).ok_or(format!("stdout, {}: no such row: {row:.80?}", table.name))
        })
    }
}
