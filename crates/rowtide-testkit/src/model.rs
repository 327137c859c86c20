//! The rows that a right sink holds after some events.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use rowtide_core::{
    Action, Batch, Change, ColumnSource, Effect, Event, Row, SchemaChange, Step, Table, TableName, Value,
};
use serde_json::Value as Json;

#[derive(Debug, Default)]
pub(crate) struct Model {
    tables: BTreeMap<TableName, ModelTable>,
    /// Events that added a row that was there, or whose old row or schema was not.
    pub(crate) invalid_changes: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct ModelTable {
    pub(crate) schema: Arc<Table>,
    pub(crate) phase: Phase,
    /// By [`Table::identity`]. Without a key, several rows may have the same.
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

/// The new values for each list of old ones that a step selects.
type Matches = HashMap<Vec<Json>, Vec<Json>>;

impl Model {
    pub(crate) fn apply(&mut self, batch: &Batch) {
        for event in batch.events() {
            match event {
                Event::Change(change) => self.change(&change),
                Event::Action(action) => self.act(action),
                Event::SchemaChange(change) => self.alter(change),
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

    /// A sink that starts without a copy first hears of a table by any event.
    fn table(&mut self, schema: &Arc<Table>) -> &mut ModelTable {
        self.tables.entry(schema.name.clone()).or_insert_with(|| ModelTable::new(schema, Phase::Live))
    }

    fn change(&mut self, change: &Change<'_>) {
        let (schema, table) = (change.table, self.table(change.table));
        let removed = change.before.is_none_or(|row| table.remove(schema, &row_to_json(row)));
        let added = change.after.is_none_or(|row| table.add(schema, row_to_json(row)));
        if !(removed && added) {
            self.invalid_changes.push(format!("{:?} in {}: {:?}", change.op, schema.name, change.row()));
        }
    }

    fn alter(&mut self, change: &SchemaChange) {
        let SchemaChange { before, after, .. } = change;
        let table = self.table(before);
        let old = std::mem::replace(table, ModelTable::new(after, Phase::Live));
        for row in old.rows.values().flatten() {
            let values = change.sources().map(|source| match source {
                ColumnSource::Kept(position) => row[&before.columns[position].name].clone(),
                ColumnSource::Added(value) => to_json(value),
            });
            table.add(after, names(after).zip(values).collect());
        }
        if old.phase != Phase::Live || !names(&old.schema).eq(names(before)) {
            self.invalid_changes
                .push(format!("SchemaChange in {}, which is not complete with its old schema", after.name));
        }
    }

    fn act(&mut self, action: &Action) {
        let json = |values: Vec<Value<'_>>| values.into_iter().map(to_json).collect();
        let first: Matches = action.matches().map(|found| (json(found.old), json(found.new))).collect();
        let mut queue = VecDeque::from([(&action.steps[0], first)]);
        while let Some((step, matches)) = queue.pop_front() {
            let changed = self.step(step, &matches);
            for next in &step.then {
                let values = |row| pick(&step.table, row, &next.columns);
                let matches =
                    changed.iter().map(|(old, new)| (values(old), new.as_ref().map(values).unwrap_or_default()));
                let matches: Matches = matches.filter(|(old, new)| old != new && !old.contains(&Json::Null)).collect();
                if !matches.is_empty() {
                    queue.push_back((&action.steps[next.step], matches));
                }
            }
        }
    }

    /// Gives each row that `step` selects, as it was and as it is.
    fn step(&mut self, step: &Step, matches: &Matches) -> Vec<(Json, Option<Json>)> {
        let (schema, table) = (&step.table, self.table(&step.table));
        let new_values = |row: &Json| matches.get(&pick(schema, row, &step.columns));
        let found = table.rows.values_mut().flat_map(|equals| equals.extract_if(.., |row| new_values(row).is_some()));
        let change = |old: Json| {
            let new = new_values(&old).filter(|_| step.effect != Effect::Delete).map(|values| {
                let mut new = old.clone();
                for (at, &column) in step.columns.iter().enumerate() {
                    let value = values.get(at).filter(|_| step.effect == Effect::Set);
                    new[&schema.columns[column].name] = value.cloned().unwrap_or_default();
                }
                new
            });
            (old, new)
        };
        let changed: Vec<_> = found.map(change).collect();
        let merged = changed.iter().flat_map(|(_, new)| new).filter(|&row| !table.add(schema, row.clone()));
        let merged: Vec<_> = merged.map(|row| format!("Action in {}: {row}", schema.name)).collect();
        self.invalid_changes.extend(merged);
        changed
    }
}

impl ModelTable {
    fn new(schema: &Arc<Table>, phase: Phase) -> Self {
        Self { schema: schema.clone(), phase, rows: BTreeMap::new() }
    }

    pub(crate) fn rows(&self) -> Vec<Json> {
        self.rows.values().flatten().cloned().collect()
    }

    /// Returns whether this row was there. Without a key, its virtual columns may differ.
    fn remove(&mut self, schema: &Table, row: &Json) -> bool {
        let removed = self.rows.get_mut(&identity(schema, row)).and_then(Vec::pop);
        removed.is_some_and(|removed| schema.key.is_empty() || removed == *row)
    }

    /// Returns whether it replaced no row.
    fn add(&mut self, schema: &Table, row: Json) -> bool {
        let equals = self.rows.entry(identity(schema, &row)).or_default();
        let is_new = schema.key.is_empty() || equals.pop().is_none();
        equals.push(row);
        is_new
    }
}

fn identity(schema: &Table, row: &Json) -> Vec<KeyPart> {
    let part = |value: Json| value.as_i64().map_or_else(|| KeyPart::Printed(value.to_string()), KeyPart::Integer);
    pick(schema, row, &schema.identity()).into_iter().map(part).collect()
}

fn pick(schema: &Table, row: &Json, columns: &[usize]) -> Vec<Json> {
    columns.iter().map(|&column| row[&schema.columns[column].name].clone()).collect()
}

fn names(schema: &Table) -> impl Iterator<Item = &str> {
    schema.columns.iter().map(|column| column.name.as_str())
}

fn row_to_json(row: Row<'_>) -> Json {
    names(row.table()).zip(row.values().map(to_json)).collect()
}

fn to_json(value: Value<'_>) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Int(number) => number.into(),
        Value::UInt(number) | Value::Bit(number) => number.into(),
        Value::Text(text) | Value::Json(text) => text.into(),
        other => other.to_string().into(),
    }
}
