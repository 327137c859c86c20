//! Documents on their way through tantivy's threads: how many bytes they take, and which one a thread failed on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use foldhash::HashMap;
use tantivy::directory::RamDirectory;
use tantivy::schema::Value;
use tantivy::schema::document::{ReferenceValue, ReferenceValueLeaf};
use tantivy::{Document, Index, TantivyDocument};

use super::rejection;
use crate::error::Fault;
use crate::lock;

const WAITING_BYTES: usize = 4 << 20;
/// What a document takes beside its values.
const DOCUMENT_BYTES: usize = 512;
const TRIAL_BYTES: usize = 15_000_000;

/// A document, with the words that name its row.
pub type Named = (TantivyDocument, Arc<str>);

#[derive(Default)]
pub struct Handover {
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    waiting_bytes: usize,
    /// The last that each thread began to index.
    suspects: HashMap<ThreadId, Named>,
}

impl Handover {
    /// Waits a while for room, and says whether there is. A group that is too large goes alone.
    pub fn has_room(&self, bytes: usize) -> bool {
        let is_full = |state: &mut State| state.waiting_bytes > 0 && state.waiting_bytes + bytes > WAITING_BYTES;
        let waited = self.freed.wait_timeout_while(lock(&self.state), Duration::from_millis(500), is_full);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    /// The documents, which count as `bytes` until the last is indexed.
    pub fn group(self: &Arc<Self>, documents: Vec<Named>, bytes: usize) -> impl ExactSizeIterator<Item = Queued> {
        lock(&self.state).waiting_bytes += bytes;
        let count = documents.len();
        documents.into_iter().enumerate().map(move |(index, named)| Queued {
            named: Some(named),
            was_read: AtomicBool::new(false),
            frees: if index + 1 == count { bytes } else { 0 },
            handover: self.clone(),
        })
    }

    pub fn forget_suspects(&self) {
        lock(&self.state).suspects.clear();
    }

    /// After a thread has failed, tries each suspect in an index of its own.
    pub fn culprit(&self, index: &Index) -> Option<Fault> {
        let suspects = std::mem::take(&mut lock(&self.state).suspects);
        suspects.into_values().find_map(|(document, row)| {
            let trial = Index::builder().schema(index.schema()).tokenizers(index.tokenizers().clone());
            let trial = trial.fast_field_tokenizers(index.fast_field_tokenizer().clone());
            let mut trial = trial.single_segment_index_writer(RamDirectory::create(), TRIAL_BYTES).ok()?;
            let tried = rejection::catch(|| trial.add_document(document).map_err(|error| error.to_string()));
            Some(Fault::Rejected { row: row.to_string(), cause: tried.flatten().err()? })
        })
    }
}

/// About how much memory a document takes.
pub fn size(document: &TantivyDocument) -> usize {
    fn size_of_value<'a>(value: impl Value<'a>) -> usize {
        16 + match value.as_value() {
            ReferenceValue::Leaf(ReferenceValueLeaf::Str(text) | ReferenceValueLeaf::Facet(text)) => text.len(),
            ReferenceValue::Leaf(ReferenceValueLeaf::Bytes(bytes)) => bytes.len(),
            ReferenceValue::Leaf(ReferenceValueLeaf::PreTokStr(text)) => text.text.len() + 96 * text.tokens.len(),
            ReferenceValue::Leaf(_) => 0,
            ReferenceValue::Array(values) => values.map(size_of_value).sum(),
            ReferenceValue::Object(members) => members.map(|(name, value)| name.len() + size_of_value(value)).sum(),
        }
    }
    DOCUMENT_BYTES + document.field_values().map(|(_, value)| size_of_value(value)).sum::<usize>()
}

/// tantivy drops a document once it is indexed, or has failed.
pub struct Queued {
    named: Option<Named>,
    was_read: AtomicBool,
    frees: usize,
    handover: Arc<Handover>,
}

impl Drop for Queued {
    fn drop(&mut self) {
        let read = self.named.take().filter(|_| *self.was_read.get_mut());
        let mut state = lock(&self.handover.state);
        let cleared = read.map(|named| state.suspects.insert(thread::current().id(), named));
        state.waiting_bytes -= self.frees;
        drop((state, cleared));
        if self.frees > 0 {
            self.handover.freed.notify_one();
        }
    }
}

impl Document for Queued {
    type Value<'a> = <TantivyDocument as Document>::Value<'a>;
    type FieldsValuesIter<'a> = <TantivyDocument as Document>::FieldsValuesIter<'a>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        self.was_read.store(true, Ordering::Relaxed);
        self.named.as_ref().expect("only its drop takes it").0.iter_fields_and_values()
    }
}
