//! Keeps one set of documents for each row.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use rowtide_core::{Row, SchemaChange, Table, TableName};
use tantivy::Term;

use super::cascade::{OnRow, Sweep};
use super::multiset::Multiset;
use super::queue::Queue;
use super::records::Backlog;
use super::referrers::Referrers;
use super::uncommitted::Uncommitted;
use super::{Edit, buffer, committed, rejection};
use crate::Mapping;
use crate::error::{Fault, Result};
use crate::folder::{Catalog, Manifest, SideFiles};
use crate::layout::{alteration, identity, stored};

pub struct Rows {
    pub catalog: Catalog,
    pub serial: u64,
    mapping: Mapping,
    queue: Queue,
    multiset: Multiset,
    uncommitted: Uncommitted,
    referrers: Referrers,
    scratch_folder: PathBuf,
    /// The tables that were written to since the sink opened.
    written: HashMap<TableName, Written>,
}

struct Written {
    table: Arc<Table>,
    /// No document of the table has a greater identity. A row beyond it is new and needs no delete, which would halve
    /// the rate. Copies come in key order, and most inserts do.
    highest: Vec<u8>,
}

/// Whether a row that is put may have to replace another.
#[derive(PartialEq)]
enum Key {
    New,
    MayExist,
}

impl Rows {
    pub fn new(queue: Queue, mapping: Mapping, catalog: Catalog, serial: u64, files: &SideFiles) -> Result<Self> {
        let (multiset, scratch_folder) = (Multiset::new(files.scratch()?), files.folder().to_owned());
        let referrers = Referrers::new(files.scratch()?);
        let (uncommitted, written) = Default::default();
        Ok(Self { catalog, serial, mapping, queue, multiset, uncommitted, referrers, scratch_folder, written })
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// Makes the table known and empty.
    pub fn start_table(&mut self, table: &Arc<Table>) -> Result<()> {
        self.remove_table(&table.name)?;
        self.catalog.set(table);
        self.written.insert(table.name.clone(), Written { table: table.clone(), highest: Vec::new() });
        Ok(())
    }

    pub fn remove_table(&mut self, name: &TableName) -> Result<()> {
        if self.catalog.contains(name) {
            self.queue.delete_all(self.table_term(name))?;
            self.uncommitted.give_up(name);
            self.catalog.remove(name);
            self.written.remove(name);
        }
        Ok(())
    }

    /// Gives the table's documents the new schema, from the rows that they store.
    pub fn alter(&mut self, change: &SchemaChange) -> Result<()> {
        let (before, after) = (&change.before, &change.after);
        if alteration::keeps_documents(change) {
            self.catalog.set(after);
            return Ok(());
        }
        if self.uncommitted.has_changed(&before.name) {
            self.commit_privately()?;
        }
        let old = self.queue.committed()?;
        self.start_table(after)?;
        let term = self.table_term(&before.name);
        old.each(|segment| {
            committed::rows_with(segment, &term, |row| {
                let values = buffer(change.convert(stored::read(row, before)?.row(before, 0)));
                self.write(after, Edit::Put, values.row(after, 0), Key::New)
            })
        })
    }

    /// Deletes or changes the rows that `sweep` selects, committed or not.
    pub fn sweep(&mut self, table: &Arc<Table>, sweep: &Sweep<'_>, on_row: OnRow<'_>) -> Result<()> {
        if self.uncommitted.has_given_up(&table.name) {
            self.commit_privately()?;
        }
        let reference = identity::of_reference(table, &sweep.columns, sweep.old.iter().map(|cell| cell.0));
        let mut found = Backlog::new(&self.scratch_folder);
        self.uncommitted.select(&*self.queue.committed()?, &mut self.referrers, table, &reference, &mut found)?;
        found.drain(|row| {
            let before = stored::read(row, table)?;
            let before = before.row(table, 0);
            let after = sweep.values_after(before).map(buffer);
            let after = after.as_ref().map(|values| values.row(table, 0));
            self.apply(table, Edit::Remove, before)?;
            after.map_or(Ok(()), |row| self.apply(table, Edit::Put, row))?;
            on_row(before, after)
        })
    }

    pub fn apply(&mut self, table: &Arc<Table>, edit: Edit, row: Row<'_>) -> Result<()> {
        self.write(table, edit, row, Key::MayExist)
    }

    fn write(&mut self, table: &Arc<Table>, edit: Edit, row: Row<'_>, key: Key) -> Result<()> {
        let written = rejection::catch(|| self.enqueue(table, edit, row, key));
        written.map_err(|cause| Fault::Rejected { row: row.label(), cause })??;
        // Only a commit frees what these hold, and a transaction has any size.
        if self.queue.is_commit_due() || self.multiset.is_commit_due() { self.commit_privately() } else { Ok(()) }
    }

    fn enqueue(&mut self, table: &Arc<Table>, edit: Edit, row: Row<'_>, key: Key) -> Result<()> {
        let written = match self.written.get_mut(&table.name) {
            Some(written) => written,
            None => {
                let highest = self.highest_committed(&table.name)?;
                self.catalog.set(table);
                self.written.entry(table.name.clone()).or_insert(Written { table: table.clone(), highest })
            }
        };
        if !Arc::ptr_eq(&written.table, table) {
            self.catalog.set(table);
            written.table = table.clone();
        }

        self.uncommitted.note(edit, row);
        let id = match edit {
            Edit::Remove if table.key.is_empty() => return self.multiset.remove(identity::hash(row)),
            Edit::Remove => return self.queue.delete(identity::of_key(row)),
            Edit::Put if table.key.is_empty() => {
                let occurrence = self.next_serial();
                self.multiset.add(identity::hash(row), occurrence)?
            }
            Edit::Put => {
                let id = identity::of_key(row);
                if id > written.highest {
                    written.highest.clone_from(&id);
                } else if key == Key::MayExist {
                    self.queue.delete(id.clone())?;
                }
                id
            }
        };
        self.queue.add(row.label().into(), self.mapping.documents(row, &id), id)
    }

    pub fn commit(&mut self, manifest: &Manifest) -> Result<()> {
        self.prepare_commit()?;
        self.referrers.forget_filters()?;
        self.queue.commit(&serde_json::to_string(manifest)?)
    }

    pub fn close(self) -> Result<()> {
        self.queue.close()
    }

    fn commit_privately(&mut self) -> Result<()> {
        self.prepare_commit()?;
        self.queue.commit_privately()
    }

    fn prepare_commit(&mut self) -> Result<()> {
        self.uncommitted.clear();
        self.referrers.close_segments();
        self.multiset.settle(&mut self.queue)
    }

    fn table_term(&self, name: &TableName) -> Term {
        Term::from_field_text(self.mapping.table, &identity::of_table(name))
    }

    fn highest_committed(&mut self, name: &TableName) -> Result<Vec<u8>> {
        let first = identity::of_table(name).into_bytes();
        let mut highest = Vec::new();
        self.queue.committed()?.each(|segment| {
            let ids = segment.inverted_index(self.mapping.id)?;
            let mut ids = ids.terms().range().ge(&first).lt([&first[..], &[0xFF]].concat()).backward().into_stream()?;
            if ids.advance() {
                highest = ids.key().max(&highest).to_vec();
            }
            Ok(())
        })?;
        Ok(highest)
    }
}
