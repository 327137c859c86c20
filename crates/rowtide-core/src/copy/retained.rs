//! The changes to keys past the cursor, which patch the chunks that hold those keys.

use std::collections::BTreeMap;

use rowtide_model::{BatchBuilder, Change, Event, Op, Table, ValueBuffer};

use super::Key;

#[derive(Debug, Default)]
pub(super) struct Retained {
    /// Where each key's last row starts in `values`; `None` if the key was deleted.
    latest: BTreeMap<Key, Option<usize>>,
    key_bytes: usize,
    values: ValueBuffer,
}

impl Retained {
    pub(super) fn record(&mut self, key: Key, change: &Change<'_>) {
        let size = key.size();
        if self.latest.insert(key, change.after.map(|row| self.values.push_row(row))).is_none() {
            self.key_bytes += size;
        }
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
        let changed: BTreeMap<_, _> = self.latest.extract_if(.., |_, _| in_chunk.next() == Some(&true)).collect();
        if changed.is_empty() {
            return;
        }
        self.key_bytes -= changed.keys().map(Key::size).sum::<usize>();
        chunk.retain(|event| !matches!(event, Event::Change(read) if changed.contains_key(&Key::of(read.row()))));
        for &first in changed.values().flatten() {
            let first = chunk.values().push_row(self.values.row(table, first));
            chunk.push_change(Op::Read, first, 0);
        }
    }
}
