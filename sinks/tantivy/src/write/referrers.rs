//! Finds the committed rows that have a reference. Each match of an action asks, and any segment may have some.
//!
//! Segments stay open as far as a budget allows. The others are opened for each match, and one that is asked often gets
//! a Bloom filter in a file, which spares most of that.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use tantivy::directory::CompositeFile;
use tantivy::index::{SegmentComponent, SegmentId};
use tantivy::{HasLen, Segment, SegmentReader, Term};

use super::committed::{self, Committed};
use crate::error::Result;
use crate::layout::automatic::REFERENCES;

const OPEN_BYTES: usize = 16 << 20;
/// What an open segment takes beside its references and its deletes.
const SEGMENT_BYTES: usize = 64 << 10;
/// Making a filter takes about as long as this many openings.
const OPENINGS_BEFORE_FILTER: usize = 64;
const REFERENCES_A_WORD: usize = 4;

pub struct Referrers {
    open: HashMap<SegmentId, SegmentReader>,
    room: usize,
    closed: HashMap<SegmentId, Closed>,
    filters: File,
}

#[derive(Default)]
struct Closed {
    openings: usize,
    filter: Option<Filter>,
}

/// Words of 64 bits. Each reference sets up to five bits in one of them.
struct Filter {
    offset: u64,
    words: u64,
}

impl Referrers {
    pub fn new(scratch: File) -> Self {
        Self { open: HashMap::default(), room: OPEN_BYTES, closed: HashMap::default(), filters: scratch }
    }

    /// Must come with each commit, which changes what is deleted.
    pub fn close_segments(&mut self) {
        self.open.clear();
        self.room = OPEN_BYTES;
    }

    /// Keeps the filters of merged segments from piling up.
    pub fn forget_filters(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.closed).is_empty() {
            self.filters.set_len(0)?;
            self.filters.rewind()?;
        }
        Ok(())
    }

    /// Visits each stored row that has `reference`.
    pub fn find(
        &mut self,
        commit: &Committed,
        reference: &[u8],
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let term = Term::from_field_bytes(REFERENCES, reference);
        for segment in &commit.segments {
            if let Some(reader) = self.open.get(&segment.id()) {
                committed::rows_with(reader, &term, &mut visit)?;
            } else if self.may_have(segment, reference)? {
                let reader = SegmentReader::open(segment)?;
                committed::rows_with(&reader, &term, &mut visit)?;
                self.keep(segment, reader)?;
            }
        }
        Ok(())
    }

    fn may_have(&self, segment: &Segment, reference: &[u8]) -> Result<bool> {
        let filter = self.closed.get(&segment.id()).and_then(|closed| closed.filter.as_ref());
        let Some(filter) = filter else { return Ok(true) };
        let ((place, bits), mut word) = (filter.bits(reference), [0; 8]);
        self.filters.read_exact_at(&mut word, filter.offset + 8 * place)?;
        Ok(u64::from_le_bytes(word) & bits == bits)
    }

    fn keep(&mut self, segment: &Segment, reader: SegmentReader) -> Result<()> {
        let references = CompositeFile::open(&segment.open_read(SegmentComponent::Terms)?)?.open_read(REFERENCES);
        let bytes = SEGMENT_BYTES + references.map_or(0, |file| file.len()) + reader.max_doc() as usize / 8;
        if let Some(room) = self.room.checked_sub(bytes) {
            self.room = room;
            self.open.insert(segment.id(), reader);
            return Ok(());
        }
        let closed = self.closed.entry(segment.id()).or_default();
        closed.openings += 1;
        if closed.openings == OPENINGS_BEFORE_FILTER {
            closed.filter = Some(Filter::write(&reader, &mut self.filters)?);
        }
        Ok(())
    }
}

impl Filter {
    fn write(segment: &SegmentReader, file: &mut File) -> Result<Self> {
        let references = segment.inverted_index(REFERENCES)?;
        let mut words = vec![[0; 8]; references.terms().num_terms() / REFERENCES_A_WORD + 1];
        let filter = Self { offset: file.stream_position()?, words: words.len() as u64 };
        let mut terms = references.terms().stream()?;
        while terms.advance() {
            let (place, bits) = filter.bits(terms.key());
            let word = &mut words[place as usize];
            *word = (u64::from_le_bytes(*word) | bits).to_le_bytes();
        }
        file.write_all(words.as_flattened())?;
        Ok(filter)
    }

    /// The reference's word, and its bits in that.
    fn bits(&self, reference: &[u8]) -> (u64, u64) {
        let hash = FixedState::default().hash_one(reference);
        ((hash >> 32) % self.words, (0..5).fold(0, |bits, nth| bits | 1 << (hash >> (6 * nth) & 63)))
    }
}

#[cfg(test)]
mod tests {
    use tantivy::{Index, IndexWriter, doc};

    use super::*;
    use crate::layout::automatic::{ROW, schema};

    #[test]
    fn segments_beyond_the_budget_give_the_same_rows_and_are_seldom_opened() {
        let index = Index::builder().schema(schema()).tokenizers(crate::Mapping::automatic().tokenizers);
        let index = index.create_in_ram().unwrap();
        let mut writer: IndexWriter = index.writer_with_num_threads(1, 15_000_000).unwrap();
        for segment in 0..3 {
            for bytes in (500 * segment..500 * (segment + 1)).map(u32::to_be_bytes) {
                writer.add_document(doc!(REFERENCES => &bytes[..], ROW => &bytes[..])).unwrap();
            }
            writer.commit().unwrap();
        }
        let commit = Committed::new(&index).unwrap();
        let mut referrers = Referrers { room: 0, ..Referrers::new(tempfile::tempfile().unwrap()) };
        for _ in 0..2 {
            for reference in (0..1500).map(u32::to_be_bytes) {
                let mut rows = Vec::new();
                let gather = |row: &[u8]| {
                    rows.push(row.to_vec());
                    Ok(())
                };
                referrers.find(&commit, &reference, gather).unwrap();
                assert_eq!(rows, [reference]);
            }
            let openings: usize = referrers.closed.values().map(|closed| closed.openings).sum();
            assert!((1500..1800).contains(&openings), "{openings}");
            referrers.forget_filters().unwrap();
        }
    }
}
