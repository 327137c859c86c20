//! Rows without a key, of which a delete removes one among equals.
//!
//! Each gets a number that no other has, so adding needs no look-up. A delete has to find such a number, and tantivy
//! cannot search what is uncommitted. So adds and deletes are noted in a file, and matched just before the commit.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};

use foldhash::HashMap;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, TERMINATED};

use super::queue::Queue;
use crate::error::Result;
use crate::layout::identity::{self, RowHash};

/// Bounds the memory: more deletes take more passes over the file, each for a share of the hashes.
const DELETES_A_PASS: u64 = 1 << 18;
/// Noted in place of an occurrence, which count from 1.
const DELETE: u64 = 0;

pub struct Multiset {
    notes: BufWriter<File>,
    count: u64,
    deletes: u64,
}

/// The equal rows that one pass deletes from.
#[derive(Default)]
struct Equals {
    deletes: usize,
    /// No more than can be deleted, newest last. Older ones may have gone with an earlier copy of their table.
    ids: VecDeque<Vec<u8>>,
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

    /// Deletes a document for each row that was removed since the last call.
    pub fn settle(&mut self, queue: &mut Queue) -> Result<()> {
        let passes = self.deletes.div_ceil(DELETES_A_PASS);
        for pass in 0..passes {
            let mut rows = HashMap::<RowHash, Equals>::default();
            self.read(|hash, occurrence| {
                if occurrence == DELETE && u128::from_le_bytes(hash) % u128::from(passes) == pass.into() {
                    rows.entry(hash).or_default().deletes += 1;
                }
                Ok(())
            })?;
            rows.iter_mut().try_for_each(|(&hash, equals)| equals.find_committed(hash, queue))?;
            self.read(|hash, occurrence| {
                let Some(equals) = rows.get_mut(&hash) else { return Ok(()) };
                if occurrence == DELETE {
                    return equals.ids.pop_back().map_or(Ok(()), |id| queue.delete(id));
                }
                if equals.ids.len() == equals.deletes {
                    equals.ids.pop_front();
                }
                equals.ids.push_back(identity::of_occurrence(hash, occurrence));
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
    fn find_committed(&mut self, hash: RowHash, queue: &mut Queue) -> Result<()> {
        let [first, last] = [0, u64::MAX].map(|occurrence| identity::of_occurrence(hash, occurrence));
        for segment in queue.committed()?.segment_readers() {
            let ids = segment.inverted_index(queue.id)?;
            let mut terms = ids.terms().range().ge(&first).le(&last).into_stream()?;
            while self.ids.len() < self.deletes && terms.advance() {
                // A row's documents are deleted together, so the first speaks for all.
                let document = ids.read_postings_from_terminfo(terms.value(), IndexRecordOption::Basic)?.doc();
                if document != TERMINATED && !segment.is_deleted(document) {
                    self.ids.push_back(terms.key().to_vec());
                }
            }
        }
        Ok(())
    }
}
