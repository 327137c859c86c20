//! Chooses merges that fit in a fixed amount of memory.
//!
//! So a segment stops growing at some size, and a larger index has more of them.

use std::sync::Mutex;

use foldhash::HashMap;
use tantivy::index::{SegmentComponent, SegmentId, SegmentMeta};
use tantivy::indexer::{LogMergePolicy, MergeCandidate, MergePolicy};
use tantivy::{Directory, HasLen, Index};

use crate::lock;

const MERGE_BYTES: usize = 48 << 20;
/// For a merge beside another, so that the segments of small commits do not pile up during a large one.
const SIDE_MERGE_BYTES: usize = 2 << 20;
/// For tantivy's two maps between old and new documents.
const BYTES_A_DOCUMENT: usize = 16;
/// Sizes are forgotten when there are this many, since most are then of segments that are gone.
const MAX_KNOWN: usize = 1 << 13;

#[derive(Debug)]
pub struct Merges {
    index: Index,
    by_level: LogMergePolicy,
    known: Mutex<HashMap<SegmentId, Cost>>,
}

/// The memory that a segment takes in a merge.
#[derive(Clone, Copy, Debug, Default)]
struct Cost {
    /// Until the merge ends.
    held: usize,
    /// While its stored rows are copied, which happens to one segment at a time.
    passing: usize,
}

impl Cost {
    fn with(self, other: Self) -> Self {
        Self { held: self.held + other.held, passing: self.passing.max(other.passing) }
    }

    fn fits(self, budget: usize) -> bool {
        self.held + self.passing <= budget
    }
}

impl Merges {
    pub fn new(index: Index) -> Self {
        Self { index, by_level: LogMergePolicy::default(), known: Mutex::default() }
    }

    fn cost(&self, segment: &SegmentMeta) -> Cost {
        let size = |part| self.index.directory().open_read(&segment.relative_path(part)).map_or(0, |file| file.len());
        let mut known = lock(&self.known);
        if known.len() == MAX_KNOWN {
            known.clear();
        }
        let cost = *known.entry(segment.id()).or_insert_with(|| {
            use SegmentComponent::*;
            // The old dictionaries are read whole, and a part of the new one is gathered. Of the postings, only one
            // term's are held.
            let files = size(Terms) * 5 / 4 + (size(Postings) + size(Positions)) / 4 + 2 * size(FastFields);
            let held = files + 2 * size(FieldNorms) + BYTES_A_DOCUMENT * segment.max_doc() as usize;
            Cost { held, passing: size(Store) }
        });
        // With deletes, the rows are copied one by one.
        if segment.has_deletes() { Cost { passing: 0, ..cost } } else { cost }
    }

    /// tantivy offers the uncommitted segments, and then the committed ones that are in no merge.
    ///
    /// Only the latter are merged. A merge holds on to each later delete until it ends, so no large one may wait in line.
    fn budget(&self, offered: &[SegmentMeta]) -> Option<usize> {
        let (first, committed) = (offered.first()?.id(), self.index.searchable_segment_ids().ok()?);
        let is_merging = offered.len() < committed.len();
        committed.contains(&first).then_some(if is_merging { SIDE_MERGE_BYTES } else { MERGE_BYTES })
    }

    fn choose(&self, segments: &[SegmentMeta], budget: usize) -> Option<Vec<SegmentId>> {
        let costs: HashMap<_, _> = segments.iter().map(|segment| (segment.id(), self.cost(segment))).collect();
        let can_grow = |segment: &&SegmentMeta| costs[&segment.id()].with(costs[&segment.id()]).fits(budget);
        let growing = Vec::from_iter(segments.iter().filter(can_grow).cloned());
        // Both the levels and their segments come with the largest first.
        let of_level = self.by_level.compute_merge_candidates(&growing).into_iter().rev().find_map(|level| {
            let mut total = Cost::default();
            let still_fits = |id: &SegmentId| {
                total = total.with(costs[id]);
                total.fits(budget)
            };
            Some(Vec::from_iter(level.0.into_iter().rev().take_while(still_fits))).filter(|ids| ids.len() > 1)
        });
        // Alone it takes no more than the merge, or the indexing, that made it.
        let fits_alone = |segment: &&SegmentMeta| budget == MERGE_BYTES || costs[&segment.id()].fits(budget);
        let mostly_deleted =
            || segments.iter().filter(fits_alone).find(|segment| segment.num_deleted_docs() > segment.num_docs());
        of_level.or_else(|| Some(vec![mostly_deleted()?.id()]))
    }
}

impl MergePolicy for Merges {
    fn compute_merge_candidates(&self, segments: &[SegmentMeta]) -> Vec<MergeCandidate> {
        Vec::from_iter(self.budget(segments).and_then(|budget| self.choose(segments, budget)).map(MergeCandidate))
    }
}

#[cfg(test)]
mod tests {
    use tantivy::schema::Schema;

    use super::*;

    /// How many are chosen of equal segments with these megabytes.
    fn chosen(budget: usize, count: usize, held: usize, passing: usize, deleted: u32) -> usize {
        let merges = Merges::new(Index::create_in_ram(Schema::builder().build()));
        let segment = |_| merges.index.new_segment_meta(SegmentId::generate_random(), 100).with_delete_meta(deleted, 1);
        let segments = Vec::from_iter((0..count).map(segment));
        let cost = Cost { held: held << 20, passing: passing << 20 };
        lock(&merges.known).extend(segments.iter().map(|segment| (segment.id(), cost)));
        assert!(merges.compute_merge_candidates(&segments).is_empty(), "they are not committed");
        merges.choose(&segments, budget).map_or(0, |ids| ids.len())
    }

    #[test]
    fn a_merge_takes_only_what_fits() {
        assert_eq!([chosen(SIDE_MERGE_BYTES, 100, 2, 0, 51), chosen(SIDE_MERGE_BYTES, 100, 3, 0, 51)], [1, 0]);
        let chosen = |count, held, passing, deleted| chosen(MERGE_BYTES, count, held, passing, deleted);
        assert_eq!([chosen(7, 1, 1, 0), chosen(8, 1, 1, 0)], [0, 8]);
        assert_eq!(chosen(100, 10, 15, 0), 3);
        assert_eq!([chosen(100, 30, 0, 0), chosen(100, 1, 60, 0)], [0, 0]);
        assert_eq!([chosen(100, 30, 0, 50), chosen(100, 30, 0, 51)], [0, 1]);
    }
}
