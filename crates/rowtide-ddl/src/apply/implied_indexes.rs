//! The server keeps an index that a foreign key implied only until another index begins with its columns.

use rowtide_model::Index;

use super::Context;
use super::indexes::{Candidate, Origin};
use crate::{NotReplayable, require, same_name};

const DOUBT: &str = "the server may have dropped an index that it had made for a foreign key";

impl Context<'_> {
    pub(super) fn without_needless(&self, candidates: Vec<Candidate<'_>>) -> Result<Vec<Index>, NotReplayable> {
        let mut is_needed = vec![true; candidates.len()];
        for (position, Candidate { index, origin }) in candidates.iter().enumerate() {
            for (other_position, other) in candidates.iter().enumerate() {
                if position == other_position || !begins_with(&other.index, index) {
                    continue;
                }
                let is_as_long = other.index.parts.len() == index.parts.len();
                match (origin, &other.origin) {
                    (Origin::Written, _) => {}
                    // Of two alike, the later stays.
                    (Origin::Implied, Origin::Implied) if is_as_long && other_position < position => {}
                    (Origin::Implied, _) => {
                        require(is_ordinary(&other.index, index.parts.len()), DOUBT)?;
                        is_needed[position] = false;
                    }
                    (Origin::Old(old), Origin::Old(other)) if begins_with(other, old) => {}
                    // Whichever of the two stays, the table is the same.
                    (Origin::Old(_), Origin::Implied) if is_as_long && other.index.name == index.name => {}
                    (Origin::Old(old), _) => require(!self.may_be_implied(old), DOUBT)?,
                }
            }
        }
        Ok(candidates
            .into_iter()
            .zip(is_needed)
            .filter(|(_, is_needed)| *is_needed)
            .map(|(kept, _)| kept.index)
            .collect())
    }

    /// The catalog does not tell who made an index, but its name does. It outlives the foreign key that implied it.
    fn may_be_implied(&self, index: &Index) -> bool {
        let name = index.name.to_lowercase();
        let columns = || index.parts.iter().map(|part| part.column);
        let mut keys =
            self.before.foreign_keys.iter().filter(|key| key.columns.iter().copied().map(Some).eq(columns()));
        let is_named_like_a_key = name.contains("fk") || name.contains("foreign");
        !index.unique
            && is_ordinary(index, index.parts.len())
            && (is_named_like_a_key || keys.any(|key| same_name(&key.name, &name) || key.name.contains("_ibfk_")))
    }
}

fn begins_with(index: &Index, start: &Index) -> bool {
    let mut pairs = index.parts.iter().zip(&start.parts);
    start.parts.len() <= index.parts.len()
        && pairs.all(|(a, b)| a.column.is_some() && (a.column, a.prefix) == (b.column, b.prefix))
}

/// Whether every server lets so many of its first parts serve a foreign key.
fn is_ordinary(index: &Index, parts: usize) -> bool {
    index.method == "BTREE" && index.parts.iter().take(parts).all(|part| !part.descending && part.prefix.is_none())
}
