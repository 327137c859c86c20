//! The kit passes right sinks, and names the step at which each flawed one goes wrong.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rowtide_core::*;
use rowtide_testkit::{Call, Capability, Failure, MemoryStore, SinkTest};
use serde_json::json;

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    DropsBufferedRows,
    InsertsReplayedRowsTwice,
    WritesAheadOfItsCheckpoint,
    SkipsEmptyFlushes,
    KeepsRowsThroughRecopies,
    KeepsDroppedTables,
    DeletesAllEqualRows,
    IgnoresSchemaChanges,
    IgnoresActions,
}

/// Column names and values as text, with NULL left out.
type TextRow = HashMap<String, String>;

#[derive(Default)]
struct Lists {
    tables: HashMap<TableName, Vec<TextRow>>,
    checkpoint: Option<Checkpoint>,
}

struct ListSink {
    flaw: Flaw,
    lists: Arc<Mutex<Lists>>,
    buffer: Vec<Batch>,
}

fn text_row(row: Row<'_>) -> TextRow {
    let entries = row.table().columns.iter().zip(row.values()).filter_map(|(column, value)| match value {
        Value::Null => None,
        Value::Text(text) => Some((column.name.clone(), text.to_owned())),
        other => Some((column.name.clone(), other.to_string())),
    });
    entries.collect()
}

impl ListSink {
    fn apply_buffer(&mut self) {
        let tables = &mut self.lists.lock().unwrap().tables;
        for event in std::mem::take(&mut self.buffer).iter().flat_map(Batch::events) {
            match event {
                Event::Change(change) => self.change(tables.entry(change.table.name.clone()).or_default(), &change),
                Event::CopyStart { table, .. } if self.flaw != Flaw::KeepsRowsThroughRecopies => {
                    tables.remove(&table.name);
                }
                Event::Dropped(name, _) if self.flaw != Flaw::KeepsDroppedTables => _ = tables.remove(name),
                _ => {}
            }
        }
    }

    fn change(&self, rows: &mut Vec<TextRow>, change: &Change<'_>) {
        let Table { key, columns, .. } = &**change.table;
        let upserts = !key.is_empty() && self.flaw != Flaw::InsertsReplayedRowsTwice;
        if let Some(old) = change.before.or(change.after.filter(|_| upserts)).map(text_row) {
            let has_key = |row: &TextRow| key.iter().all(|&at| row[&columns[at].name] == old[&columns[at].name]);
            let limit = if self.flaw == Flaw::DeletesAllEqualRows { usize::MAX } else { 1 };
            rows.extract_if(.., |row| if key.is_empty() { *row == old } else { has_key(row) }).take(limit).count();
        }
        rows.extend(change.after.map(text_row));
    }
}

#[async_trait]
impl Sink for ListSink {
    async fn open(&mut self, _context: &SinkContext) -> Result<Resume, SinkError> {
        self.buffer.clear();
        Ok(match self.flaw {
            Flaw::WritesAheadOfItsCheckpoint | Flaw::SkipsEmptyFlushes => {
                Resume::From(self.lists.lock().unwrap().checkpoint.clone())
            }
            _ => Resume::FromStore,
        })
    }

    fn follows(&self) -> Follows {
        Follows { schema_changes: self.flaw == Flaw::IgnoresSchemaChanges, actions: self.flaw == Flaw::IgnoresActions }
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        self.buffer.push(batch.clone());
        if self.flaw == Flaw::WritesAheadOfItsCheckpoint
            || self.buffer.len() == 2 && self.flaw == Flaw::DropsBufferedRows
        {
            self.apply_buffer();
        }
        Ok(())
    }

    async fn flush(&mut self, upto: &Checkpoint) -> Result<(), SinkError> {
        match self.flaw {
            Flaw::DropsBufferedRows => self.buffer.clear(),
            Flaw::SkipsEmptyFlushes if self.buffer.is_empty() => return Ok(()),
            _ => self.apply_buffer(),
        }
        self.lists.lock().unwrap().checkpoint = Some(upto.clone());
        Ok(())
    }
}

async fn run(flaw: Flaw, lacks: Option<Capability>) -> Result<(), Failure> {
    let lists = Arc::new(Mutex::new(Lists::default()));
    let test = SinkTest::new(
        || ListSink { flaw, lists: lists.clone(), buffer: Vec::new() },
        async |table| Ok(lists.lock().unwrap().tables.get(&table.name).cloned().unwrap_or_default()),
    );
    lacks.into_iter().fold(test, SinkTest::without).run().await
}

#[tokio::test]
async fn passes_a_sink_that_stores_every_value_as_text() {
    run(Flaw::None, None).await.unwrap();
}

#[tokio::test]
async fn sends_a_valid_changelog_to_a_sink_that_keeps_its_checkpoint() {
    let store = MemoryStore::new();
    SinkTest::new(|| store.sink(), async |table| Ok(store.rows(&table.name))).run().await.unwrap();
    assert_eq!(store.invalid_changes(), [""; 0]);
}

#[tokio::test]
async fn sends_a_valid_changelog_to_a_sink_that_follows_both_kinds_of_event() {
    let store = MemoryStore::new();
    SinkTest::new(|| store.following_sink(), async |table| Ok(store.rows(&table.name))).run().await.unwrap();
    assert_eq!(store.invalid_changes(), [""; 0]);

    // The store and the kit share their model, so some of its results are spelled out.
    let links =
        |table| store.rows(table).iter().map(|row| format!("{}>{}", row["id"], row["parent"])).collect::<Vec<_>>();
    assert_eq!(links("kit.ships"), ["31>3", "50>null"]);
    assert_eq!(links("kit.cabins"), ["500>50"]);
    assert_eq!(links("kit.folders"), ["6>null", "7>6"]);
    assert_eq!(links("kit.desks"), ["1>2", "1>5"]);
    assert_eq!(links("kit.signals"), ["7>2", "7>null", "7>null"]);
    assert_eq!(store.rows("kit.crew")[0], json!({"id": 1, "stock": 6, "city": "Ada", "name": null}));
}

#[tokio::test]
async fn repeats_flushed_changes_to_a_sink_that_does_not() {
    let store = MemoryStore::new();
    SinkTest::new(|| store.at_least_once_sink(), async |table| Ok(store.rows(&table.name))).run().await.unwrap();
    for op in ["Read", "Create", "Update", "Delete"] {
        assert!(store.invalid_changes().iter().any(|change| change.starts_with(op)), "no {op} was repeated");
    }
}

#[tokio::test]
async fn fails_a_sink_that_drops_buffered_rows() {
    let failure = run(Flaw::DropsBufferedRows, None).await.unwrap_err();
    assert_eq!((failure.step, &*failure.expected), ("a copy", "5 rows in kit.items after a flush"));
    assert!(failure.found.starts_with("2 rows\n") && failure.found.contains("missing id=\"6\" name=NULL"), "{failure}");
}

#[tokio::test]
async fn fails_a_sink_that_inserts_a_replayed_row_twice() {
    let failure = run(Flaw::InsertsReplayedRowsTwice, None).await.unwrap_err();
    let report = r#"the sink failed the step "a replay after a crash in a copy"
expected: 4 rows in kit.orders after a flush
found: 6 rows
  surplus id="2" name="new"
  surplus id="3" name="new""#;
    assert_eq!(failure.to_string(), report);
}

#[tokio::test]
async fn fails_a_sink_whose_checkpoint_does_not_match_its_rows() {
    let ahead = run(Flaw::WritesAheadOfItsCheckpoint, None).await.unwrap_err();
    assert_eq!(ahead.step, "a replay after a crash");
    let behind = run(Flaw::SkipsEmptyFlushes, None).await.unwrap_err();
    assert_eq!(behind.step, "a flush with nothing written");
    assert!(behind.expected.starts_with("open gives the checkpoint"), "{behind}");
}

#[tokio::test]
async fn a_missing_capability_fails_unless_it_is_declared() {
    for (flaw, capability, step) in [
        (Flaw::DeletesAllEqualRows, Capability::KeylessTables, "a table without a key"),
        (Flaw::KeepsRowsThroughRecopies, Capability::Recopies, "a re-copy"),
        (Flaw::KeepsDroppedTables, Capability::DroppedTables, "a dropped table"),
        (Flaw::IgnoresSchemaChanges, Capability::SchemaChangeEvents, "added columns with defaults"),
        (Flaw::IgnoresActions, Capability::ActionEvents, "a delete that cascades through two levels"),
    ] {
        assert_eq!(run(flaw, None).await.unwrap_err().step, step);
        run(flaw, Some(capability)).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn reports_a_call_that_fails_or_hangs() {
    let store = MemoryStore::new();
    let test = || SinkTest::new(|| store.sink(), async |table| Ok(store.rows(&table.name)));
    store.reject(Call::Write, SinkError::fatal("the disk is full"));
    let failure = test().run().await.unwrap_err();
    assert_eq!((&*failure.expected, &*failure.found), ("write succeeds", "an error: the disk is full"));

    let _hold = store.hold(Call::Flush);
    let failure = test().run().await.unwrap_err();
    assert_eq!((&*failure.expected, &*failure.found), ("flush succeeds", "no answer in 60s"));
}
