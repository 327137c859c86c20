//! Reads rows back from the writer's last commit.

use tantivy::schema::{IndexRecordOption, Value};
use tantivy::{DocAddress, DocSet, Searcher, TERMINATED, TantivyDocument, Term};

use crate::error::Result;
use crate::layout::automatic::ROW;

/// Visits the stored row of each document that has `term`.
pub fn rows_with(searcher: &Searcher, term: &Term, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    for (ordinal, segment) in (0..).zip(searcher.segment_readers()) {
        let postings = segment.inverted_index(term.field())?.read_postings(term, IndexRecordOption::Basic)?;
        let Some(mut postings) = postings else { continue };
        while postings.doc() != TERMINATED {
            if !segment.is_deleted(postings.doc()) {
                let document: TantivyDocument = searcher.doc(DocAddress::new(ordinal, postings.doc()))?;
                visit(document.get_first(ROW).and_then(|row| row.as_bytes()).ok_or("a document lacks its row")?)?;
            }
            postings.advance();
        }
    }
    Ok(())
}
