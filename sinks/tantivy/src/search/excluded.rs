//! A query that stands after a minus or a NOT.
//!
//! tantivy 0.27 seeks an excluded phrase backwards, which fails an assertion in debug builds. A set of bits allows it.

use tantivy::query::{BitSetDocSet, ConstScorer, EnableScoring, Explanation, Query, Scorer, Weight};
use tantivy::{BitSet, DocId, Score, SegmentReader};

#[derive(Debug)]
pub struct Excluded<T: ?Sized>(pub Box<T>);

impl Clone for Excluded<dyn Query> {
    fn clone(&self) -> Self {
        Self(self.0.box_clone())
    }
}

impl Query for Excluded<dyn Query> {
    fn weight(&self, scoring: EnableScoring<'_>) -> tantivy::Result<Box<dyn Weight>> {
        Ok(Box::new(Excluded(self.0.weight(EnableScoring::disabled_from_schema(scoring.schema()))?)))
    }
}

impl Weight for Excluded<dyn Weight> {
    fn scorer(&self, segment: &SegmentReader, boost: Score) -> tantivy::Result<Box<dyn Scorer>> {
        let mut matches = BitSet::with_max_value(segment.max_doc());
        self.0.for_each_no_score(segment, &mut |documents| {
            documents.iter().for_each(|&document| _ = matches.insert(document))
        })?;
        Ok(Box::new(ConstScorer::new(BitSetDocSet::from(matches), boost)))
    }

    fn explain(&self, segment: &SegmentReader, document: DocId) -> tantivy::Result<Explanation> {
        self.0.explain(segment, document)
    }
}
