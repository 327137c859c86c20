//! The rows that a right sink holds after some events.

use std::collections::BTreeMap;
use std::sync::Arc;

use rowtide_core::{Batch, Change, Event, Row, Table, TableName, Value};
use serde_json::Value as Json;

#[derive(Debug, Default)]
pub(crate) struct Model {
    tables: BTreeMap<TableName, ModelTable>,
    /// Changes that added a row that was there, or whose old row was not.
    pub(crate) invalid_changes: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct ModelTable {
    pub(crate) schema: Arc<Table>,
    pub(crate) phase: Phase,
    /// Without a key, the whole row stands for one, and may be there several times.
    rows: BTreeMap<Vec<KeyPart>, Vec<Json>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    Copying,
    Live,
    Dropped,
    Deselected,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum KeyPart {
    Integer(i64),
    Printed(String),
}

impl Model {
    pub(crate) fn apply(&mut self, batch: &Batch) {
        for event in batch.events() {
            match event {
                Event::Change(change) => self.change(&change),
                Event::CopyStart { table, .. } => {
                    self.tables.insert(table.name.clone(), ModelTable::new(table, Phase::Copying));
                }
                Event::CopyEnd(table) => self.set_phase(&table.name, Phase::Live),
                Event::Dropped(name, _) => self.set_phase(name, Phase::Dropped),
                Event::Deselected(name, _) => self.set_phase(name, Phase::Deselected),
                _ => {}
            }
        }
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = &ModelTable> {
        self.tables.values()
    }

    fn set_phase(&mut self, name: &TableName, phase: Phase) {
        let Some(table) = self.tables.get_mut(name) else { return };
        table.phase = phase;
        if phase == Phase::Dropped {
            table.rows.clear();
        }
    }

    fn change(&mut self, change: &Change<'_>) {
        let name = &change.table.name;
        let table = self.tables.entry(name.clone()).or_insert_with(|| ModelTable::new(change.table, Phase::Live));
        let removed = change.before.is_none_or(|row| table.remove(row));
        let added = change.after.is_none_or(|row| table.add(row));
        if !(removed && added) {
            self.invalid_changes.push(format!("{:?} in {name}: {:?}", change.op, change.row()));
        }
    }
}

impl ModelTable {
    fn new(schema: &Arc<Table>, phase: Phase) -> Self {
        Self { schema: schema.clone(), phase, rows: BTreeMap::new() }
    }

    pub(crate) fn rows(&self) -> Vec<Json> {
        self.rows.values().flatten().cloned().collect()
    }

    /// Returns whether exactly this row was there.
    fn remove(&mut self, row: Row<'_>) -> bool {
        self.rows.get_mut(&identity(row)).and_then(Vec::pop) == Some(to_json(row))
    }

    /// Returns whether it replaced no row.
    fn add(&mut self, row: Row<'_>) -> bool {
        let equals = self.rows.entry(identity(row)).or_default();
        let is_new = row.table().key.is_empty() || equals.pop().is_none();
        equals.push(to_json(row));
        is_new
    }
}

fn identity(row: Row<'_>) -> Vec<KeyPart> {
    let part = |value| match value {
        Value::Int(number) => KeyPart::Integer(number),
        other => KeyPart::Printed(other.to_string()),
    };
    if row.table().key.is_empty() { row.values().map(part).collect() } else { row.key().map(part).collect() }
}

fn to_json(row: Row<'_>) -> Json {
    let values = row.values().map(|value| match value {
        Value::Null => Json::Null,
        Value::Int(number) => number.into(),
        Value::UInt(number) | Value::Bit(number) => number.into(),
        Value::Text(text) | Value::Json(text) => text.into(),
        other => other.to_string().into(),
    });
    row.table().columns.iter().map(|column| column.name.as_str()).zip(values).collect()
}
