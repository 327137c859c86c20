//! Rows without a key, of which a delete removes one among equals.
//!
//! Each gets a number that no other has, so adding needs no look-up. A delete has to find such a number, and tantivy
//! cannot search what is uncommitted. So adds and deletes are noted in a file, and matched just before the commit.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};

use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, InvertedIndexReader, SegmentReader, TERMINATED};

use super::queue::Queue;
use crate::error::Result;
use crate::layout::identity::{self, RowHash};

/// Bounds the memory that matching takes.
const MAX_DELETES: u64 = 1 << 16;
/// Noted in place of an occurrence, which count from 1.
const DELETE: u64 = 0;

pub struct Multiset {
    notes: BufWriter<File>,
    count: u64,
    deletes: u64,
}

/// The equal rows that some are deleted from.
#[derive(Default)]
struct Equals {
    deletes: usize,
    /// No more than can be deleted, newest last. Older ones may have gone with an earlier copy of their table.
    occurrences: VecDeque<u64>,
}

impl Multiset {
    pub fn new(scratch: File) -> Self {
        Self { notes: BufWriter::new(scratch), count: 0, deletes: 0 }
    }

    /// Gives the row's identity.
    pub fn add(&mut self, hash: RowHash, occurrence: u64) -> Result<Vec<u8>> {
        self.note(hash, occurrence)?;
        Ok(identity::of_occurrence(hash, occurrence))
    }

    pub fn remove(&mut self, hash: RowHash) -> Result<()> {
        self.deletes += 1;
        self.note(hash, DELETE)
    }

    pub fn is_commit_due(&self) -> bool {
        self.deletes >= MAX_DELETES
    }

    /// Deletes a document for each row that was removed since the last call.
    pub fn settle(&mut self, queue: &mut Queue) -> Result<()> {
        if self.deletes > 0 {
            // In order, as the segments have them.
            let mut rows = BTreeMap::<RowHash, Equals>::new();
            self.read(|hash, occurrence| {
                if occurrence == DELETE {
                    rows.entry(hash).or_default().deletes += 1;
                }
                Ok(())
            })?;
            queue.committed()?.each(|segment| {
                let ids = segment.inverted_index(queue.id)?;
                let mut lacking = rows.iter_mut().filter(|(_, equals)| equals.occurrences.len() < equals.deletes);
                lacking.try_for_each(|(&hash, equals)| equals.find_committed(hash, segment, &ids))
            })?;
            self.read(|hash, occurrence| {
                let Some(equals) = rows.get_mut(&hash) else { return Ok(()) };
                if occurrence == DELETE {
                    let newest = equals.occurrences.pop_back();
                    return newest.map_or(Ok(()), |newest| queue.delete(identity::of_occurrence(hash, newest)));
                }
                if equals.occurrences.len() == equals.deletes {
                    equals.occurrences.pop_front();
                }
                equals.occurrences.push_back(occurrence);
                Ok(())
            })?;
        }
        if self.count > 0 {
            self.notes.rewind()?;
            self.notes.get_ref().set_len(0)?;
        }
        (self.count, self.deletes) = (0, 0);
        Ok(())
    }

    fn note(&mut self, hash: RowHash, occurrence: u64) -> Result<()> {
        self.count += 1;
        self.notes.write_all(&hash)?;
        Ok(self.notes.write_all(&occurrence.to_le_bytes())?)
    }

    fn read(&mut self, mut visit: impl FnMut(RowHash, u64) -> Result<()>) -> Result<()> {
        self.notes.rewind()?;
        let mut notes = BufReader::new(self.notes.get_ref());
        let (mut hash, mut occurrence) = (RowHash::default(), [0; 8]);
        (0..self.count).try_for_each(|_| {
            notes.read_exact(&mut hash)?;
            notes.read_exact(&mut occurrence)?;
            visit(hash, u64::from_le_bytes(occurrence))
        })
    }
}

impl Equals {
    fn find_committed(&mut self, hash: RowHash, segment: &SegmentReader, ids: &InvertedIndexReader) -> Result<()> {
        let [first, last] = [0, u64::MAX].map(|occurrence| identity::of_occurrence(hash, occurrence));
        let mut terms = ids.terms().range().ge(&first).le(&last).into_stream()?;
        while self.occurrences.len() < self.deletes && terms.advance() {
            // A row's documents are deleted together, so the first speaks for all.
            let document = ids.read_postings_from_terminfo(terms.value(), IndexRecordOption::Basic)?.doc();
            if document != TERMINATED && !segment.is_deleted(document) {
                self.occurrences.extend(identity::occurrence(terms.key()));
            }
        }
        Ok(())
    }
}
