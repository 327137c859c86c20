//! A sink in a temporary folder, with calls that block.

use std::path::Path;
use std::sync::Arc;

use rowtide_core::{
    Action, BatchBuilder, Checkpoint, Column, ColumnSource, ColumnType, Event, ForeignKey, Op, Origin, Resume, Rule,
    SchemaChange, Sink, SinkContext, SinkError, Step, Table, TableName, Value,
};
use rowtide_tantivy::{SearchReader, TantivySink};
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub const INT: ColumnType = ColumnType::Integer { bytes: 8, unsigned: false };
/// Any type that gives text will do.
pub const TEXT: ColumnType = ColumnType::Enum { labels: Vec::new() };

pub fn table(name: &str, columns: &[(&str, ColumnType)], key: &[usize]) -> Arc<Table> {
    let columns = columns.iter().map(|(name, ty)| Column::new(*name, ty.clone())).collect();
    Arc::new(Table::new(TableName::new("db", name), columns, key.to_vec()))
}

/// The table `name (id, v)`.
pub fn pairs(name: &str, key: &[usize]) -> Arc<Table> {
    table(name, &[("id", INT), ("v", TEXT)], key)
}

/// `table` with a foreign key that has actions on each of `keys`, and no other.
pub fn referring(table: &Table, keys: &[&[usize]]) -> Arc<Table> {
    let key = |columns: &&[usize]| ForeignKey {
        name: format!("{columns:?}"),
        columns: columns.to_vec(),
        parent: TableName::new("db", "parent"),
        parent_columns: Vec::new(),
        on_delete: Rule::Cascade,
        on_update: Rule::Cascade,
    };
    let mut table = table.clone();
    table.foreign_keys = keys.iter().map(key).collect();
    Arc::new(table)
}

pub fn pair(id: i64, v: &str) -> [Value<'_>; 2] {
    [Value::Int(id), Value::Text(v)]
}

pub fn open(sink: &mut TantivySink) -> Result<Option<Checkpoint>, SinkError> {
    match Runtime::new().unwrap().block_on(sink.open(&SinkContext::new("search")))? {
        Resume::From(checkpoint) => Ok(checkpoint),
        Resume::FromStore => panic!("the sink keeps no checkpoint"),
    }
}

pub struct Rig {
    pub sink: TantivySink,
    pub reader: SearchReader,
    pub folder: TempDir,
    runtime: Runtime,
    events: BatchBuilder,
    flushes: u64,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(|folder| TantivySink::new(folder.path()))
    }

    pub fn with(make: impl FnOnce(&TempDir) -> TantivySink) -> Self {
        let (rig, checkpoint) = Self::open(make);
        assert_eq!(checkpoint, None);
        rig
    }

    /// A sink for an index in another folder than its own.
    pub fn resume(folder: &Path) -> (Self, Option<Checkpoint>) {
        Self::open(|_| TantivySink::new(folder))
    }

    fn open(make: impl FnOnce(&TempDir) -> TantivySink) -> (Self, Option<Checkpoint>) {
        let folder = TempDir::new().unwrap();
        let mut sink = make(&folder);
        let checkpoint = open(&mut sink).unwrap();
        let (reader, runtime) = (sink.reader(), Runtime::new().unwrap());
        (Self { sink, reader, folder, runtime, events: BatchBuilder::default(), flushes: 0 }, checkpoint)
    }

    pub fn event(&mut self, event: Event<'_>) {
        self.events.push(event);
    }

    pub fn start_copy(&mut self, table: &Arc<Table>) {
        self.event(Event::CopyStart { table, replaces: true, origin: &Origin::default() });
    }

    /// An update takes its old values and then its new ones.
    pub fn change(&mut self, table: &Arc<Table>, op: Op, values: &[Value<'_>]) {
        self.events.begin_group(table.clone(), Origin::default());
        let first = self.events.values().len();
        values.iter().for_each(|&value| self.events.values().push(value));
        self.events.push_change(op, first, 0);
    }

    pub fn alter(&mut self, before: &Arc<Table>, after: &Arc<Table>, sources: &[ColumnSource<'_>]) {
        let change = SchemaChange::new(before.clone(), after.clone(), sources.iter().copied());
        self.event(Event::SchemaChange(&Arc::new(change)));
    }

    /// An action with one match.
    pub fn act(&mut self, steps: &[Step], old: &[Value<'_>], new: &[Value<'_>]) {
        let mut action = Action::new(steps.into(), Origin::default());
        action.push(old.iter().copied(), new.iter().copied());
        self.event(Event::Action(&Arc::new(action)));
    }

    pub fn write(&mut self) {
        self.runtime.block_on(self.sink.write(&self.events.take().finish())).unwrap();
    }

    pub fn flush(&mut self) {
        self.flushes += 1;
        self.flush_at(&Checkpoint::for_test(self.flushes, &[]));
    }

    pub fn flush_at(&mut self, checkpoint: &Checkpoint) {
        self.try_flush_at(checkpoint).unwrap();
    }

    pub fn try_flush_at(&mut self, checkpoint: &Checkpoint) -> Result<(), SinkError> {
        self.runtime.block_on(self.sink.write(&self.events.take().finish()))?;
        self.runtime.block_on(self.sink.flush(checkpoint))
    }

    pub fn close(&mut self) {
        let batch = self.events.take().finish();
        if !batch.is_empty() {
            self.runtime.block_on(self.sink.write(&batch)).unwrap();
        }
        self.runtime.block_on(self.sink.close()).unwrap();
    }

    pub fn reopen(&mut self) -> Option<Checkpoint> {
        self.close();
        open(&mut self.sink).unwrap()
    }

    /// The column `id` of each hit, sorted.
    pub fn ids(&self, query: &str) -> Vec<i64> {
        let hits = self.reader.search(query, usize::MAX).unwrap_or_else(|error| panic!("{query}: {error}"));
        let mut ids: Vec<_> = hits.iter().map(|hit| hit.row["id"].as_i64().unwrap()).collect();
        ids.sort();
        ids
    }

    /// The row of each hit as JSON, sorted.
    pub fn rows(&self, table: &str, query: &str) -> Vec<String> {
        let hits =
            self.reader.search_table(table, query, usize::MAX).unwrap_or_else(|error| panic!("{query}: {error}"));
        let mut rows: Vec<_> = hits.iter().map(|hit| serde_json::to_string(&hit.row).unwrap()).collect();
        rows.sort();
        rows
    }

    pub fn side_files(&self) -> usize {
        std::fs::read_dir(self.folder.path().join("rowtide")).unwrap().count()
    }
}
