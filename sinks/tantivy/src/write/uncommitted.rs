//! What was written since the last commit, so that a foreign key action seldom needs a private one.
//!
//! A table's rows are those of the last commit, corrected by its `Changes`. Where these are not kept, only a commit
//! can tell.

use foldhash::HashMap;
use rowtide_core::{Row, Table, TableName};

use super::Edit;
use super::committed::Committed;
use super::records::Backlog;
use super::referrers::Referrers;
use crate::error::Result;
use crate::layout::{identity, stored};

/// Beyond this, the table with the most changes is given up until the next commit.
const MAX_BYTES: usize = 8 << 20;
/// About what an entry takes in a map, beside its contents.
const ENTRY_BYTES: usize = 160;

#[derive(Default)]
pub struct Uncommitted {
    /// Each table that has changed, with its changes if all are kept.
    tables: HashMap<TableName, Option<Changes>>,
    bytes: usize,
    /// Until the first action, nothing is kept.
    is_needed: bool,
}

#[derive(Default)]
struct Changes {
    rows: HashMap<Vec<u8>, Changed>,
    /// The rows that had each reference when they were put.
    referring: HashMap<Vec<u8>, Vec<Vec<u8>>>,
    bytes: usize,
}

/// The row with one key, or the equal rows of a table without one.
#[derive(Default)]
struct Changed {
    /// How many of the committed ones are gone.
    removed: usize,
    /// How many there are in addition, each with this stored row and these references.
    added: usize,
    stored: Vec<u8>,
    references: Vec<Vec<u8>>,
}

impl Uncommitted {
    pub fn note(&mut self, edit: Edit, row: Row<'_>) {
        let table = row.table();
        if !self.is_needed || identity::action_keys(table).next().is_none() {
            return self.give_up(&table.name);
        }
        let changes = match self.tables.get_mut(&table.name) {
            Some(changes) => changes,
            None => self.tables.entry(table.name.clone()).or_insert(Some(Changes::default())),
        };
        let Some(changes) = changes else { return };
        let bytes = changes.note(edit, row);
        changes.bytes += bytes;
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            let largest = self.tables.values_mut().max_by_key(|changes| bytes_of(changes));
            self.bytes -= bytes_of(&largest.and_then(Option::take));
        }
    }

    /// Notes that the table has changed, and not how.
    pub fn give_up(&mut self, name: &TableName) {
        match self.tables.get_mut(name) {
            Some(changes) => self.bytes -= bytes_of(&changes.take()),
            None => _ = self.tables.insert(name.clone(), None),
        }
    }

    /// Follows each commit.
    pub fn clear(&mut self) {
        self.tables.clear();
        self.bytes = 0;
    }

    pub fn has_changed(&self, name: &TableName) -> bool {
        self.tables.contains_key(name)
    }

    /// Whether [`select`](Self::select) needs a commit first.
    pub fn has_given_up(&self, name: &TableName) -> bool {
        matches!(self.tables.get(name), Some(None))
    }

    /// Adds each stored row that has `reference` to `found`. The caller must then remove or replace them all.
    pub fn select(
        &mut self,
        commit: &Committed,
        referrers: &mut Referrers,
        table: &Table,
        reference: &[u8],
        found: &mut Backlog,
    ) -> Result<()> {
        self.is_needed = true;
        let Some(Some(changes)) = self.tables.get_mut(&table.name) else {
            return referrers.find(commit, reference, |row| found.push(row));
        };
        let mut skipped = HashMap::<_, usize>::default();
        referrers.find(commit, reference, |row| {
            if let Some((id, changed)) = changes.rows.get_key_value(&id_of(stored::read(row, table)?.row(table, 0))) {
                let skipped = skipped.entry(id).or_default();
                if *skipped < changed.removed {
                    *skipped += 1;
                    return Ok(());
                }
            }
            found.push(row)
        })?;
        let mut ids = changes.referring.remove(reference).unwrap_or_default();
        ids.sort_unstable();
        ids.dedup();
        for changed in ids.iter().map(|id| &changes.rows[id]) {
            if changed.references.iter().any(|other| other == reference) {
                (0..changed.added).try_for_each(|_| found.push(&changed.stored))?;
            }
        }
        Ok(())
    }
}

impl Changes {
    /// Gives the most memory that this took.
    fn note(&mut self, edit: Edit, row: Row<'_>) -> usize {
        let id = id_of(row);
        let changed = self.rows.entry(id.clone()).or_default();
        let mut bytes = ENTRY_BYTES + id.len();
        match edit {
            _ if !row.table().key.is_empty() => (changed.removed, changed.added) = (1, 0),
            Edit::Remove if changed.added > 0 => changed.added -= 1,
            Edit::Remove => changed.removed += 1,
            Edit::Put => {}
        }
        if let Edit::Put = edit {
            changed.added += 1;
            changed.stored.clear();
            stored::write(row, 0..row.table().columns.len(), &mut changed.stored);
            changed.references = identity::references(row).collect();
            bytes += changed.stored.capacity();
            for reference in &changed.references {
                bytes += 2 * (ENTRY_BYTES + reference.len()) + id.len();
                self.referring.entry(reference.clone()).or_default().push(id.clone());
            }
        }
        bytes
    }
}

fn id_of(row: Row<'_>) -> Vec<u8> {
    if row.table().key.is_empty() { identity::hash(row).into() } else { identity::of_key(row) }
}

fn bytes_of(changes: &Option<Changes>) -> usize {
    changes.as_ref().map_or(0, |changes| changes.bytes)
}
