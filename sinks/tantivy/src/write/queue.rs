//! Hands documents and deletes to tantivy in groups, and commits.

use std::io;
use std::num::NonZero;
use std::sync::Arc;

use foldhash::HashMap;
use tantivy::indexer::{IndexWriterOptions, UserOperation};
use tantivy::query::TermSetQuery;
use tantivy::schema::Field;
use tantivy::{Document, Index, IndexWriter, TantivyDocument, TantivyError, Term};

use super::committed::Committed;
use super::handover::{self, Handover, Queued};
use super::heap;
use super::merges::Merges;
use crate::error::{Cause, Result};
use crate::folder::{Fuse, Staging};

const MAX_THREADS: usize = 3;
/// Shared by the indexing threads. tantivy wants 15 MB for each, and takes 40% more while it writes a segment.
const INDEXING_BYTES: usize = 48_000_000;
const GROUP_BYTES: usize = 512 << 10;
/// From this many on, deletes go as one set: tantivy keeps each delete until the commit, and a set is far smaller.
const MIN_DELETE_SET: usize = 32;
/// What a delete and a set of them take beside their identities.
const DELETE_BYTES: usize = 384;
const DELETE_SET_BYTES: usize = MIN_DELETE_SET * DELETE_BYTES;
/// A commit is due when tantivy holds this much for deletes,
const MAX_DELETED_BYTES: usize = 4 << 20;
/// or after this much of documents, since only what is committed is merged.
const MAX_ADDED_BYTES: usize = 256 << 20;
/// A smaller commit frees too little to be worth a walk through the heaps.
const LARGE_COMMIT_BYTES: usize = 1 << 20;

pub fn index_writer<D: Document>(index: &Index) -> tantivy::Result<IndexWriter<D>> {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let options = IndexWriterOptions::builder()
        .num_worker_threads(threads)
        .memory_budget_per_thread(INDEXING_BYTES / threads)
        .num_merge_threads(2);
    let writer = index.writer_with_options(options.build())?;
    writer.set_merge_policy(Box::new(Merges::new(index.clone())));
    Ok(writer)
}

pub struct Queue {
    /// Comes first, so that nothing is written once the queue is being dropped.
    fuse: BlownOnDrop,
    writer: IndexWriter<Queued>,
    staging: Staging,
    pub id: Field,
    added: Vec<Added>,
    /// For each deleted identity, how many of `added` came before its last delete.
    deleted: HashMap<Vec<u8>, usize>,
    group_bytes: usize,
    /// What tantivy was given since the last commit.
    added_bytes: usize,
    deleted_bytes: usize,
    handover: Arc<Handover>,
    committed: Option<Arc<Committed>>,
}

struct Added {
    id: Vec<u8>,
    row: Arc<str>,
    documents: Vec<TantivyDocument>,
}

struct BlownOnDrop(Fuse);

impl Drop for BlownOnDrop {
    fn drop(&mut self) {
        self.0.blow(io::Error::other("the sink is closed"));
    }
}

impl Queue {
    pub fn new(index: &Index, staging: Staging, id: Field) -> Result<Self> {
        let (fuse, writer) = (BlownOnDrop(staging.fuse.clone()), index_writer(index)?);
        // A crash may have left files with names that the next commit will want.
        writer.garbage_collect_files().wait()?;
        // The first operation gets the last commit's stamp, so a merge would take a first delete for committed.
        writer.run([])?;
        let (added, deleted, group_bytes, added_bytes, deleted_bytes, handover, committed) = Default::default();
        Ok(Self {
            fuse,
            writer,
            staging,
            id,
            added,
            deleted,
            group_bytes,
            added_bytes,
            deleted_bytes,
            handover,
            committed,
        })
    }

    /// `row` names the row in an error.
    pub fn add(&mut self, row: Arc<str>, documents: Vec<TantivyDocument>, id: Vec<u8>) -> Result<()> {
        let bytes = size_of::<Added>() + id.len() + row.len() + documents.iter().map(handover::size).sum::<usize>();
        self.added.push(Added { id, row, documents });
        self.grow(bytes)
    }

    pub fn delete(&mut self, id: Vec<u8>) -> Result<()> {
        let bytes = size_of::<(Vec<u8>, usize)>() + id.len();
        self.deleted.insert(id, self.added.len());
        self.grow(bytes)
    }

    pub fn delete_all(&mut self, term: Term) -> Result<()> {
        self.submit()?;
        self.deleted_bytes += DELETE_BYTES;
        self.writer.delete_term(term);
        Ok(())
    }

    /// The last commit, private or not.
    pub fn committed(&mut self) -> Result<Arc<Committed>> {
        if let Some(committed) = &self.committed {
            return Ok(committed.clone());
        }
        Ok(self.committed.insert(Committed::new(self.writer.index())?.into()).clone())
    }

    pub fn is_commit_due(&self) -> bool {
        self.deleted_bytes >= MAX_DELETED_BYTES || self.added_bytes >= MAX_ADDED_BYTES
    }

    /// Commits for the writer alone. Readers do not see it, and it is lost unless a real commit follows.
    pub fn commit_privately(&mut self) -> Result<()> {
        self.staging.hold_back(self.writer.index())?;
        self.commit_to_directory("")
    }

    pub fn commit(&mut self, payload: &str) -> Result<()> {
        self.commit_to_directory(payload)?;
        if self.staging.publish()? {
            self.writer.garbage_collect_files().wait().map_err(|error| self.explain(error))?;
        }
        Ok(())
    }

    /// Lets the merges end, or an index that is only written by short runs would never be merged.
    pub fn close(self) -> Result<()> {
        if !self.staging.is_holding_back() {
            drop(self.committed);
            self.writer.wait_merging_threads().map_err(|error| self.fuse.0.explain(error))?;
        }
        Ok(self.fuse.0.check()?)
    }

    fn commit_to_directory(&mut self, payload: &str) -> Result<()> {
        self.submit()?;
        let was_large = self.added_bytes + self.deleted_bytes > LARGE_COMMIT_BYTES;
        (self.committed, self.added_bytes, self.deleted_bytes) = (None, 0, 0);
        let committed = self.writer.prepare_commit().and_then(|mut commit| {
            commit.set_payload(payload);
            commit.commit()
        });
        committed.map_err(|error| self.explain(error))?;
        self.handover.forget_suspects();
        if was_large {
            heap::release();
        }
        Ok(())
    }

    fn grow(&mut self, bytes: usize) -> Result<()> {
        self.group_bytes += bytes;
        if self.group_bytes < GROUP_BYTES { Ok(()) } else { self.submit() }
    }

    /// Sends the deletes, and then the documents that no delete followed.
    fn submit(&mut self) -> Result<()> {
        let bytes = std::mem::take(&mut self.group_bytes);
        self.deleted_bytes += DELETE_SET_BYTES.min(self.deleted.len() * DELETE_BYTES);
        self.deleted_bytes += self.deleted.keys().map(Vec::len).sum::<usize>();
        let terms = self.deleted.keys().map(|id| Term::from_field_bytes(self.id, id));
        if terms.len() < MIN_DELETE_SET {
            terms.for_each(|term| _ = self.writer.delete_term(term));
        } else {
            self.writer.delete_query(Box::new(TermSetQuery::new(terms)))?;
        }
        let mut documents = Vec::with_capacity(self.added.len());
        for (index, added) in self.added.drain(..).enumerate() {
            if self.deleted.get(&added.id).is_none_or(|&deleted_before| index >= deleted_before) {
                documents.extend(added.documents.into_iter().map(|document| (document, added.row.clone())));
            }
        }
        self.deleted.clear();
        if documents.is_empty() {
            return Ok(());
        }
        while !self.handover.has_room(bytes) {
            // Threads that have failed free no room. A delete of nothing tells whether they have.
            self.run([UserOperation::Delete(Term::from_field_bytes(self.id, &[]))].into_iter())?;
        }
        self.added_bytes += bytes;
        self.run(self.handover.clone().group(documents, bytes).map(UserOperation::Add))
    }

    fn run(&mut self, operations: impl ExactSizeIterator<Item = UserOperation<Queued>>) -> Result<()> {
        let Err(vague) = self.writer.run(operations) else { return Ok(()) };
        // This ends the threads, and gives the error of one.
        let error = self.writer.prepare_commit().err().unwrap_or(vague);
        Err(self.explain(error))
    }

    fn explain(&self, error: TantivyError) -> Cause {
        self.fuse.0.explain(self.handover.culprit(self.writer.index()).map_or_else(|| Cause::from(error), Cause::from))
    }
}
