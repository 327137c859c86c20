//! An open sink: sends each event where it belongs, and commits.
//!
//! A table's first copy goes straight to the index. A later one waits in a spool, and replaces the table's documents
//! in the commit that follows its end. So any reader sees one switch, with no filter to apply.

use std::fs::File;
use std::path::Path;

use foldhash::HashMap;
use rowtide_core::{Batch, Checkpoint, CheckpointError, Event, Follows, TableName};

use super::queue::Queue;
use super::rows::Rows;
use super::spool::Spool;
use super::{cascade, edits};
use crate::Mapping;
use crate::error::{Result, damaged};
use crate::folder::{Catalog, Manifest, SideFiles, Spooled, claim};

pub struct Writer {
    rows: Rows,
    spools: HashMap<TableName, Spool>,
    files: SideFiles,
    committed: Manifest,
    follows: Follows,
    has_events: bool,
    _lock: File,
}

impl Writer {
    /// Also gives the stored checkpoint, if there is one.
    pub fn open(folder: &Path, mapping: Mapping) -> Result<(Self, Option<Checkpoint>)> {
        let (index, staging, stored, lock) = claim(folder, &mapping)?;
        let is_new = stored.is_none();
        let committed = stored.unwrap_or_else(|| Manifest::new(mapping.version.clone()));
        let blobs = committed.blobs.iter().map(|name| SideFiles::read(folder, name)).collect::<Result<Vec<_>>>()?;
        let checkpoint = committed.head.as_ref().map(|head| Checkpoint::restore(head, blobs)).transpose();
        let checkpoint = checkpoint.map_err(|error| match error {
            CheckpointError::Damaged(what) => damaged("its checkpoint", what),
            newer => newer.into(),
        })?;
        let catalog = Catalog::load(folder, &committed.catalog)?;

        let mut files = SideFiles::open(folder)?;
        let reopen = |spooled: &Spooled| Ok((spooled.table.clone(), Spool::open(&mut files, spooled.clone())?));
        let spools = committed.spools.iter().map(reopen).collect::<Result<_>>()?;
        files.keep_only(&committed)?;
        let (queue, follows) = (Queue::new(&index, staging, mapping.id)?, mapping.follows());
        let mut rows = Rows::new(queue, mapping, catalog, committed.serial, &files)?;
        if is_new {
            rows.commit(&committed)?;
        }
        Ok((Self { rows, spools, files, committed, follows, has_events: false, _lock: lock }, checkpoint))
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.has_events |= !batch.is_empty();
        for event in batch.events() {
            match event {
                Event::Change(change) => match self.spools.get_mut(&change.table.name) {
                    Some(spool) => edits(change).try_for_each(|(edit, row)| spool.append(edit, row))?,
                    None => edits(change).try_for_each(|(edit, row)| self.rows.apply(change.table, edit, row))?,
                },
                Event::Action(action) if self.follows.actions => {
                    cascade::run(action, self.files.folder(), |table, sweep, on_row| {
                        match self.spools.get_mut(&table.name) {
                            Some(spool) => spool.append_sweep(sweep),
                            None => self.rows.sweep(table, &sweep, on_row),
                        }
                    })?
                }
                Event::SchemaChange(change) if self.follows.schema_changes => self.rows.alter(change)?,
                Event::Commit => {}
                // A re-copy that was under way will not end, and the table's later changes belong in the index.
                Event::Gap { table, .. } => _ = self.spools.remove(&table.name),
                Event::CopyStart { table, .. } if self.rows.catalog.contains(&table.name) => {
                    let file = format!("copy-{}", self.rows.next_serial());
                    let spool = Spool::open(&mut self.files, Spooled { table: table.name.clone(), file, length: 0 })?;
                    self.spools.insert(table.name.clone(), spool);
                }
                Event::CopyStart { table, .. } => self.rows.start_table(table)?,
                Event::CopyEnd(table) => {
                    if let Some(spool) = self.spools.remove(&table.name) {
                        self.rows.start_table(table)?;
                        spool.replay(table, &mut self.rows)?;
                    }
                }
                Event::Dropped(name, _) | Event::Deselected(name, _) => {
                    self.spools.remove(name);
                    self.rows.remove_table(name)?;
                }
                _ => return Err("the sink got a kind of event that it does not follow".into()),
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, upto: &Checkpoint) -> Result<()> {
        let head = Some(upto.head());
        if !self.has_events && head == self.committed.head {
            return Ok(());
        }
        upto.blobs().iter().try_for_each(|blob| self.files.put(blob.name(), blob.text()))?;
        let manifest = &mut self.committed;
        manifest.head = head;
        manifest.blobs = upto.blobs().iter().map(|blob| blob.name().to_owned()).collect();
        manifest.catalog = self.rows.catalog.save(&mut self.files)?;
        manifest.spools = self.spools.values_mut().map(Spool::sync).collect::<Result<_>>()?;
        manifest.serial = self.rows.serial;
        self.files.sync_names()?;
        self.rows.commit(manifest)?;
        self.has_events = false;
        self.files.keep_only(manifest)
    }

    /// Discards what is not committed.
    pub fn close(self) -> Result<()> {
        self.rows.close()
    }
}
