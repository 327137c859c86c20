//! The changes to keys past the cursor, which patch the chunks that hold those keys.

use std::collections::BTreeMap;

use rowtide_model::{Action, BatchBuilder, Change, Effect, Event, Op, Row, Table, Value, ValueBuffer};

use super::Key;

#[derive(Debug, Default)]
pub(super) struct Retained {
    latest: BTreeMap<Key, Latest>,
    values: ValueBuffer,
    predicates: Vec<Predicate>,
    /// Counts changes and actions, so that an action hits only rows from before it. A chunk's rows are of time 0.
    time: u64,
    key_bytes: usize,
}

#[derive(Debug)]
struct Latest {
    /// Where the key's last row starts in `values`; `None` if the key was deleted.
    row: Option<usize>,
    time: u64,
}

/// The actions of one foreign key. Deleting a row, or setting its columns to NULL, is the same whether or not the
/// read saw it: no row gets those values again but by a change that is logged.
#[derive(Debug)]
struct Predicate {
    columns: Vec<usize>,
    effect: Effect,
    /// The last time that each set of values was matched.
    matched: BTreeMap<Key, u64>,
}

impl Retained {
    pub(super) fn record(&mut self, key: Key, change: &Change<'_>) {
        self.time += 1;
        let (size, row) = (key.size(), change.after.map(|row| self.values.push_row(row)));
        if self.latest.insert(key, Latest { row, time: self.time }).is_none() {
            self.key_bytes += size;
        }
    }

    /// Takes an action that reaches the table. Returns false if chunks cannot be patched with it.
    pub(super) fn record_action(&mut self, action: &Action) -> bool {
        let [step] = &action.steps[..] else { return false };
        let overlaps = |other: &Predicate| other.columns.iter().any(|column| step.columns.contains(column));
        let index = self.predicates.iter().position(overlaps).unwrap_or_else(|| {
            self.predicates.push(Predicate {
                columns: step.columns.clone(),
                effect: step.effect,
                matched: BTreeMap::new(),
            });
            self.predicates.len() - 1
        });
        let predicate = &mut self.predicates[index];
        self.time += 1;
        for found in action.matches() {
            let key = Key::of_values(&step.table, &step.columns, found.old);
            self.key_bytes += key.size();
            predicate.matched.insert(key, self.time);
        }
        step.effect != Effect::Set && (&predicate.columns, predicate.effect) == (&step.columns, step.effect)
    }

    pub(super) fn keys(&self) -> impl ExactSizeIterator<Item = &Key> {
        self.latest.keys()
    }

    /// The memory that it takes, in bytes.
    pub(super) fn size(&self) -> usize {
        self.values.size() + self.key_bytes
    }

    /// Brings `chunk` up to date, and forgets its keys. `in_chunk` says of each of [`Self::keys`] whether it lies in
    /// the chunk's range. Rows that changed move to the chunk's end.
    pub(super) fn patch(&mut self, table: &Table, chunk: &mut BatchBuilder, in_chunk: &[bool]) {
        let mut in_chunk = in_chunk.iter();
        let mut changed: BTreeMap<_, _> = self.latest.extract_if(.., |_, _| in_chunk.next() == Some(&true)).collect();
        if changed.is_empty() && self.predicates.is_empty() {
            return;
        }
        self.key_bytes -= changed.keys().map(Key::size).sum::<usize>();
        chunk.retain(|event| {
            let Event::Change(read) = event else { return true };
            let key = Key::of(read.row());
            let is_changed = changed.contains_key(&key);
            let is_hit = !is_changed && self.predicates.iter().any(|predicate| predicate.hits(read.row(), 0));
            if is_hit {
                changed.insert(key, Latest { row: Some(self.values.push_row(read.row())), time: 0 });
            }
            !is_changed && !is_hit
        });
        for (first, time) in changed.values().filter_map(|latest| Some((latest.row?, latest.time))) {
            let row = self.values.row(table, first);
            let hits: Vec<_> = self.predicates.iter().filter(|predicate| predicate.hits(row, time)).collect();
            if hits.iter().all(|hit| hit.effect != Effect::Delete) {
                let first = chunk.values().len();
                for (column, value) in row.values().enumerate() {
                    chunk.values().push(if hits.iter().any(|hit| hit.columns.contains(&column)) {
                        Value::Null
                    } else {
                        value
                    });
                }
                chunk.push_change(Op::Read, first, 0);
            }
        }
    }
}

impl Predicate {
    fn hits(&self, row: Row<'_>, time: u64) -> bool {
        let values = || self.columns.iter().map(|&column| row.value(column));
        values().all(|value| value != Value::Null)
            && self
                .matched
                .get(&Key::of_values(row.table(), &self.columns, values()))
                .is_some_and(|&matched| matched > time)
    }
}
