//! Hands documents and deletes to tantivy in groups, with a bound on the bytes that wait for its threads.

use std::num::NonZero;
use std::time::Duration;

use foldhash::HashMap;
use rowtide_core::{Row, Value};
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy, UserOperation};
use tantivy::query::TermSetQuery;
use tantivy::schema::Field;
use tantivy::{Document, Index, IndexWriter, ReloadPolicy, Searcher, TantivyDocument, Term};

use crate::error::Result;
use crate::folder::Staging;

const MAX_THREADS: usize = 4;
/// Shared by the indexing threads.
const INDEXING_BYTES: usize = 128 << 20;
const GROUP_BYTES: usize = 512 << 10;
const WAITING_GROUPS: usize = 16;
/// From this many on, deletes go as one set: tantivy keeps each delete until the commit, and a set is far smaller.
const MIN_DELETE_SET: usize = 32;

pub fn index_writer<D: Document>(index: &Index) -> tantivy::Result<IndexWriter<D>> {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let options = IndexWriterOptions::builder()
        .num_worker_threads(threads)
        .memory_budget_per_thread(INDEXING_BYTES / threads)
        .num_merge_threads(2);
    let writer = index.writer_with_options(options.build())?;
    let mut policy = LogMergePolicy::default();
    // By default, deleted documents alone never cause a merge.
    policy.set_del_docs_ratio_before_merge(0.5);
    writer.set_merge_policy(Box::new(policy));
    Ok(writer)
}

pub struct Queue {
    writer: IndexWriter<Queued>,
    staging: Staging,
    pub id: Field,
    added: Vec<(Vec<u8>, Vec<TantivyDocument>)>,
    /// For each deleted identity, how many of `added` came before its last delete.
    deleted: HashMap<Vec<u8>, usize>,
    bytes: usize,
    /// Holds a message for each group that tantivy has not indexed yet.
    waiting: (flume::Sender<()>, flume::Receiver<()>),
    committed: Option<Searcher>,
}

impl Queue {
    pub fn new(index: &Index, staging: Staging, id: Field) -> Result<Self> {
        let writer = index_writer(index)?;
        // A crash may have left files with names that the next commit will want.
        writer.garbage_collect_files().wait()?;
        // The first operation gets the last commit's stamp, so a merge would take a first delete for committed.
        writer.run([])?;
        let (added, deleted, waiting) = (Vec::new(), HashMap::default(), flume::bounded(WAITING_GROUPS));
        Ok(Self { writer, staging, id, added, deleted, bytes: 0, waiting, committed: None })
    }

    pub fn add(&mut self, row: Row<'_>, documents: Vec<TantivyDocument>, id: Vec<u8>) -> Result<()> {
        // An estimate, since a document does not tell its size. Each value is stored and indexed.
        let size = |value| match value {
            Value::Text(text) | Value::Json(text) => 32 + text.len(),
            Value::Bytes(bytes) => 32 + bytes.len(),
            _ => 32,
        };
        let bytes = 2 * row.values().map(size).sum::<usize>() + 256 * documents.len();
        self.added.push((id, documents));
        self.grow(bytes)
    }

    pub fn delete(&mut self, id: Vec<u8>) -> Result<()> {
        let bytes = id.len();
        self.deleted.insert(id, self.added.len());
        self.grow(bytes)
    }

    pub fn delete_all(&mut self, term: Term) -> Result<()> {
        self.submit()?;
        self.writer.delete_term(term);
        Ok(())
    }

    /// The last commit, private or not.
    pub fn committed(&mut self) -> Result<Searcher> {
        if let Some(searcher) = &self.committed {
            return Ok(searcher.clone());
        }
        // Each segment has its own cache, and rows are read in order.
        let reader = self.writer.index().reader_builder().doc_store_cache_num_blocks(1);
        let searcher = reader.reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        Ok(self.committed.insert(searcher).clone())
    }

    /// Commits for the writer's own searches. Readers do not see it, and it is lost unless a real commit follows.
    pub fn commit_privately(&mut self) -> Result<()> {
        self.staging.hold_back(self.writer.index())?;
        self.commit_to_directory("")
    }

    pub fn commit(&mut self, payload: &str) -> Result<()> {
        self.commit_to_directory(payload)?;
        if self.staging.publish()? {
            self.writer.garbage_collect_files().wait()?;
        }
        Ok(())
    }

    /// Lets the merges end, or an index that is only written by short runs would never be merged.
    pub fn close(self) -> Result<()> {
        Ok(self.writer.wait_merging_threads()?)
    }

    fn commit_to_directory(&mut self, payload: &str) -> Result<()> {
        self.submit()?;
        self.committed = None;
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(payload);
        commit.commit()?;
        Ok(())
    }

    fn grow(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes < GROUP_BYTES { Ok(()) } else { self.submit() }
    }

    /// Sends the deletes, and then the documents that no delete followed.
    fn submit(&mut self) -> Result<()> {
        self.bytes = 0;
        let terms = self.deleted.keys().map(|id| Term::from_field_bytes(self.id, id));
        if terms.len() < MIN_DELETE_SET {
            terms.for_each(|term| _ = self.writer.delete_term(term));
        } else {
            self.writer.delete_query(Box::new(TermSetQuery::new(terms)))?;
        }
        let mut documents = Vec::with_capacity(self.added.len());
        for (index, (id, of_row)) in self.added.drain(..).enumerate() {
            if self.deleted.get(&id).is_none_or(|&deleted_before| index >= deleted_before) {
                documents.extend(of_row.into_iter().map(|document| Queued { document, place: None }));
            }
        }
        self.deleted.clear();
        if let Some(last) = documents.last_mut() {
            // A thread that has failed frees no place. Going on without one brings its error to light.
            let has_place = self.waiting.0.send_timeout((), Duration::from_secs(5)).is_ok();
            last.place = has_place.then(|| self.waiting.1.clone());
            self.writer.run(documents.into_iter().map(UserOperation::Add))?;
        }
        Ok(())
    }
}

/// A document on its way. The last of a group frees the group's place once it is indexed.
struct Queued {
    document: TantivyDocument,
    place: Option<flume::Receiver<()>>,
}

impl Drop for Queued {
    fn drop(&mut self) {
        if let Some(place) = &self.place {
            let _ = place.try_recv();
        }
    }
}

impl Document for Queued {
    type Value<'a> = <TantivyDocument as Document>::Value<'a>;
    type FieldsValuesIter<'a> = <TantivyDocument as Document>::FieldsValuesIter<'a>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        self.document.iter_fields_and_values()
    }
}
