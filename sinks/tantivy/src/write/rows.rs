//! Keeps one set of documents for each row.

use std::fs::File;
use std::sync::Arc;

use foldhash::HashMap;
use rowtide_core::{Row, Table, TableName};
use tantivy::{Index, Term};

use super::Edit;
use super::multiset::Multiset;
use super::queue::Queue;
use crate::Mapping;
use crate::error::Result;
use crate::folder::{Catalog, Manifest};
use crate::layout::identity;

pub struct Rows {
    pub catalog: Catalog,
    pub serial: u64,
    mapping: Mapping,
    queue: Queue,
    multiset: Multiset,
    /// The tables that were written to since the sink opened.
    written: HashMap<TableName, Written>,
}

struct Written {
    table: Arc<Table>,
    /// No document of the table has a greater identity. A row beyond it is new and needs no delete, which would halve
    /// the rate. Copies come in key order, and most inserts do.
    highest: Vec<u8>,
}

impl Rows {
    pub fn new(index: &Index, mapping: Mapping, catalog: Catalog, serial: u64, scratch: File) -> Result<Self> {
        let (queue, multiset) = (Queue::new(index, mapping.id)?, Multiset::new(scratch));
        Ok(Self { catalog, serial, mapping, queue, multiset, written: HashMap::default() })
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
            self.queue.delete_all(Term::from_field_text(self.mapping.table, &identity::of_table(name)))?;
            self.catalog.remove(name);
            self.written.remove(name);
        }
        Ok(())
    }

    pub fn apply(&mut self, table: &Arc<Table>, edit: Edit, row: Row<'_>) -> Result<()> {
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
                } else {
                    self.queue.delete(id.clone())?;
                }
                id
            }
        };
        self.queue.add(row, self.mapping.documents(row, &id), id)
    }

    pub fn commit(&mut self, manifest: &Manifest) -> Result<()> {
        self.multiset.settle(&mut self.queue)?;
        self.queue.commit(&serde_json::to_string(manifest)?)
    }

    pub fn close(self) -> Result<()> {
        self.queue.close()
    }

    fn highest_committed(&mut self, name: &TableName) -> Result<Vec<u8>> {
        let first = identity::of_table(name).into_bytes();
        let mut highest = Vec::new();
        for (_, ids) in self.queue.committed_ids()? {
            let mut ids = ids.terms().range().ge(&first).lt([&first[..], &[0xFF]].concat()).backward().into_stream()?;
            if ids.advance() {
                highest = highest.max(ids.key().to_vec());
            }
        }
        Ok(highest)
    }
}
