//! Which schema changes leave a table's documents as they are.

use rowtide_core::{ColumnSource, SchemaChange, Value};

use super::automatic::Kind;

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
    let kept = change.sources().filter(|source| matches!(source, ColumnSource::Kept(_))).count();
    kept == before.columns.len() && change.sources().enumerate().all(is_unchanged)
}
