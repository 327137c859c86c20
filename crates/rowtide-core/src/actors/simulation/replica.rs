//! A sink that checks all that it is given against the model.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use rowtide_model::{Batch, Effect, Event, Op, Value};

use super::reader::{name, number};
use super::world::{CHILD, Contents, KEYLESS, PARENT, Row, World, act};
use crate::state::{Phase, State};
use crate::{Checkpoint, Sink, SinkError};

#[derive(Clone)]
pub(super) struct Replica {
    world: Arc<World>,
    /// Whether it stores rows and checkpoint in one commit. If not, rows last at once and the checkpoint lags.
    is_exact: bool,
    held: Arc<Mutex<Held>>,
}

#[derive(Default)]
struct Held {
    tables: Contents,
    /// What a crash leaves.
    stored: Option<(Checkpoint, Contents)>,
    /// Whether it has been sent events for a second time.
    has_repeats: bool,
    is_inside_transaction: bool,
    stalls: bool,
    /// The last position at which it was flushed with every table whole.
    whole_at: Option<u64>,
}

fn number_in(value: Value<'_>) -> Option<i64> {
    if let Value::Int(number) = value { Some(number) } else { None }
}

impl Replica {
    pub(super) fn new(world: &Arc<World>) -> Self {
        Self { world: world.clone(), is_exact: world.random(3) > 0, held: Arc::default() }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap()
    }

    /// Makes its next write take long enough for its lane to go on without it.
    pub(super) fn stall(&self) {
        self.held().stalls = true;
    }

    /// Forgets what a crash would lose, and returns the checkpoint.
    pub(super) fn reopen(&self) -> Option<Checkpoint> {
        let mut held = self.held();
        let (checkpoint, tables) = held.stored.clone().unzip();
        let checkpoint = checkpoint.map(|checkpoint| checkpoint.to_string().parse::<Checkpoint>().unwrap());
        (held.is_inside_transaction, held.whole_at) = (false, None);
        if self.is_exact {
            held.tables = tables.unwrap_or_default();
            return checkpoint;
        }
        held.has_repeats |= held.tables != Contents::default() || checkpoint.is_some();
        Some(checkpoint.unwrap_or_else(|| State::default().checkpoint()).with_sink_ahead(true))
    }

    pub(super) fn has_caught_up(&self) -> bool {
        self.held().whole_at == Some(self.world.log_end().offset)
    }

    pub(super) fn assert_equal(&self) {
        // A multiset cannot take a change twice.
        let has_repeats = self.held().has_repeats;
        let tables = [PARENT, CHILD, KEYLESS].into_iter().filter(|&table| table != KEYLESS || !has_repeats);
        tables.for_each(|table| self.assert_holds(table, self.world.rows_at(table, self.world.log_end().offset)));
    }

    fn assert_holds(&self, table: usize, expected: Vec<Row>) {
        let mut rows = self.held().tables[table].clone();
        rows.sort();
        assert_eq!(rows, expected, "{}", name(table));
    }
}

impl Held {
    fn apply(&mut self, event: Event<'_>) {
        let values = |row: rowtide_model::Row<'_>| [0, 1, 2].map(|column| number_in(row.value(column)));
        match event {
            Event::Change(change) => {
                let (table, subject) =
                    (number(&change.table.name), change.before.or(change.after).map(values).unwrap());
                let is_subject = |row: &Row| {
                    if table == KEYLESS { change.before.is_some() && *row == subject } else { row[0] == subject[0] }
                };
                let rows = &mut self.tables[table];
                let old = rows.iter().position(is_subject).map(|at| rows.swap_remove(at));
                assert!(self.has_repeats || old == change.before.map(values), "{change:?} meets {old:?}");
                rows.extend(change.after.map(values));
                self.is_inside_transaction |= change.op != Op::Read;
            }
            Event::Action(action) => {
                let cascades = action.steps[0].effect == Effect::Delete;
                action.matches().for_each(|found| act(&mut self.tables[CHILD], number_in(found.old[0]), cascades));
                self.is_inside_transaction = true;
            }
            Event::CopyStart { table, replaces: true, .. } => self.tables[number(&table.name)].clear(),
            Event::Commit => self.is_inside_transaction = false,
            _ => {}
        }
    }
}

#[async_trait]
impl Sink for Replica {
    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        if std::mem::take(&mut self.held().stalls) {
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        self.world.pause(2).await;
        batch.events().for_each(|event| self.held().apply(event));
        Ok(())
    }

    async fn flush(&mut self, upto: &Checkpoint) -> Result<(), SinkError> {
        assert!(!self.held().is_inside_transaction);
        let State { progress, catalog } = State::restore(upto)?;
        let offset = progress.mark.position.offset;
        let has_repeats = self.held().has_repeats;
        for table in [PARENT, CHILD, KEYLESS].into_iter().filter(|_| !has_repeats) {
            let mut rows = self.world.rows_at(table, offset);
            match catalog.phase(&name(table)) {
                Some(Phase::Live(_)) => {}
                Some(Phase::Copying(_)) if table != KEYLESS => {
                    let cursor = progress.cursor.key.as_ref().map(|key| self.world.rank_of_key(key));
                    rows.retain(|row| Some(self.world.rank(row)) <= cursor);
                }
                _ => continue,
            }
            self.assert_holds(table, rows);
        }
        self.world.pause(4).await;
        let mut held = self.held();
        if self.is_exact || self.world.random(3) == 0 {
            held.stored = Some((upto.clone(), held.tables.clone()));
        }
        held.whole_at = (catalog.counts().1 == 0).then_some(offset);
        Ok(())
    }
}
