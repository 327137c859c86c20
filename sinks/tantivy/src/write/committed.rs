//! The writer's last commit. Its segments are opened one at a time, so that what is read of one does not stay resident.

use tantivy::directory::META_LOCK;
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::{Directory, DocSet, Index, Segment, SegmentReader, TERMINATED, TantivyDocument, Term};

use crate::error::Result;
use crate::layout::automatic::ROW;

/// Keeps its segments' files, whatever is committed or merged later.
pub struct Committed {
    pub segments: Vec<Segment>,
}

impl Committed {
    pub fn new(index: &Index) -> Result<Self> {
        // No file is deleted between the reading of the list and the holding of its segments.
        let _lock = index.directory().acquire_lock(&META_LOCK)?;
        Ok(Self { segments: index.searchable_segments()? })
    }

    pub fn each(&self, mut visit: impl FnMut(&SegmentReader) -> Result<()>) -> Result<()> {
        self.segments.iter().try_for_each(|segment| visit(&SegmentReader::open(segment)?))
    }
}

/// Visits the stored row of each document that has `term`.
pub fn rows_with(segment: &SegmentReader, term: &Term, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let postings = segment.inverted_index(term.field())?.read_postings(term, IndexRecordOption::Basic)?;
    let Some(mut postings) = postings else { return Ok(()) };
    // Rows are read in order, so one cached block is enough.
    let store = segment.get_store_reader(1)?;
    while postings.doc() != TERMINATED {
        if !segment.is_deleted(postings.doc()) {
            let document: TantivyDocument = store.get(postings.doc())?;
            visit(document.get_first(ROW).and_then(|row| row.as_bytes()).ok_or("a document lacks its row")?)?;
        }
        postings.advance();
    }
    Ok(())
}
