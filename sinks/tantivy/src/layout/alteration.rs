//! Which schema changes leave a table's documents as they are.

use rowtide_core::{ColumnSource, SchemaChange, Value};

use super::automatic::Kind;
use super::identity::action_keys;

/// Documents go by their columns' names and not by their order, and a column that one lacks is NULL.
pub fn keeps_documents(change: &SchemaChange) -> bool {
    let (before, after) = (&change.before, &change.after);
    let (old_identity, new_identity) = (before.identity(), after.identity());
    let is_unchanged = |(position, source): (usize, ColumnSource<'_>)| match source {
        ColumnSource::Added(value) => value == Value::Null,
        ColumnSource::Kept(was) => {
            let (old, new) = (&before.columns[was], &after.columns[position]);
            old.name == new.name
                && Kind::of(&old.ty) == Kind::of(&new.ty)
                && old_identity.contains(&was) == new_identity.contains(&position)
        }
    };
    let old_position = |source| if let ColumnSource::Kept(was) = source { Some(was) } else { None };
    let old_positions: Vec<_> = change.sources().map(old_position).collect();
    // A foreign key on a new column is NULL, and has no term.
    let has_its_terms = |columns: &[usize]| {
        let old_columns: Option<Vec<_>> = columns.iter().map(|&column| old_positions[column]).collect();
        old_columns.is_none_or(|columns| action_keys(before).any(|known| known == columns))
    };
    old_positions.iter().flatten().count() == before.columns.len()
        && change.sources().enumerate().all(is_unchanged)
        && action_keys(after).all(has_its_terms)
}
