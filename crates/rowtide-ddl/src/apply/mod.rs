//! Makes the new table out of the old one, as the server does, and refuses if a row could have changed.

mod columns;
mod constant;
mod conversion;
mod defaults;
mod foreign_keys;
mod implied_indexes;
mod indexes;
mod temporal;
mod types;
mod widening;

use std::sync::Arc;

use rowtide_model::{ColumnSource, ColumnType, SchemaChange, Table};

use self::columns::{Layout, Source};
use crate::collation::CollationChoice;
use crate::session::Mode;
use crate::syntax::Alteration;
use crate::{NOT_UNDERSTOOD, NotReplayable, Session, require, same_name};

/// One statement, and what it ran on.
struct Context<'a> {
    alteration: &'a Alteration,
    session: &'a Session<'a>,
    before: &'a Table,
}

pub(crate) fn apply(
    alteration: &Alteration,
    session: &Session<'_>,
    before: &Arc<Table>,
) -> Result<SchemaChange, NotReplayable> {
    let context = Context { alteration, session, before };
    let collation = context.table_collation()?;
    let mut layout = context.lay_out_columns(&collation)?;
    let indexes = context.indexes(&layout)?;
    for part in indexes.iter().filter(|index| index.name == "PRIMARY").flat_map(|index| &index.parts) {
        layout.slots[part.column.ok_or(NOT_UNDERSTOOD)?].column.nullable = false;
    }
    context.check_kept_values(&layout)?;

    let mut after =
        Table::new(before.name.clone(), layout.slots.iter().map(|slot| slot.column.clone()).collect(), Vec::new());
    after.columns.iter_mut().for_each(|column| defaults::spell_missing_default(column, session.server));
    (after.indexes, after.foreign_keys, after.collation) = (indexes, context.foreign_keys(&layout)?, collation);
    (after.key, after.hidden) = (after.best_key(), before.hidden);
    context.check_key(&layout, &after)?;

    let added = layout.slots.iter().map(|slot| match slot.source {
        Source::Kept(_) => Ok(constant::Constant::NULL),
        Source::Added(definition) => defaults::of_old_rows(&slot.column, definition, session),
    });
    let added = added.collect::<Result<Vec<_>, _>>()?;
    let sources = (layout.slots.iter().zip(&added))
        .map(|(slot, constant)| slot.kept().map_or(ColumnSource::Added(constant.value()), ColumnSource::Kept));
    Ok(SchemaChange::new(before.clone(), Arc::new(after), sources))
}

impl Context<'_> {
    fn table_collation(&self) -> Result<String, NotReplayable> {
        let Alteration { collation, conversion, .. } = self.alteration;
        let choice = match (conversion, *collation != CollationChoice::default()) {
            (None, false) => return Ok(self.before.collation.clone()),
            (None, true) => collation,
            (Some(conversion), false) => conversion,
            (Some(_), true) => return Err(NOT_UNDERSTOOD),
        };
        Ok(choice.resolve(&self.before.collation, self.session.server)?.name)
    }

    fn check_kept_values(&self, layout: &Layout<'_>) -> Result<(), NotReplayable> {
        let (mut may_copy_rows, mut reads_differently) = (self.alteration.may_copy_rows, false);
        for slot in &layout.slots {
            let (old, new) = (slot.kept().map(|position| &self.before.columns[position]), &slot.column);
            if let Some(old) = old {
                widening::check(old, new, self.session)?;
                may_copy_rows |= old.definition != new.definition || old.ty != new.ty;
                reads_differently |= !widening::is_alike_in_expressions(old, new);
            }
            reads_differently |= old.is_none_or(|old| old.name != new.name)
                && self.old_position(&new.name).is_ok_and(|old| slot.kept() != Some(old));
        }
        let has = |is_such: fn(&rowtide_model::Column) -> bool| layout.slots.iter().any(|slot| is_such(&slot.column));
        // The expression of a generated column is not known, so it may read any other column.
        let follows_time_zone = has(|column| column.generated && !column.is_virtual)
            && has(|column| matches!(column.ty, ColumnType::Timestamp { .. }));
        let recomputes = reads_differently && has(|column| column.generated) || may_copy_rows && follows_time_zone;
        require(!recomputes, "a generated column may have been computed differently")?;

        let session = self.session;
        let zeroes_dates = !session.is_strict() && (session.has(Mode::NoZeroInDate) || session.has(Mode::NoZeroDate));
        let has_dates = has(|column| matches!(column.ty, ColumnType::Date | ColumnType::DateTime { .. }));
        require(!(may_copy_rows && zeroes_dates && has_dates), "its sql_mode may have set invalid dates to zero")
    }

    fn check_key(&self, layout: &Layout<'_>, after: &Table) -> Result<(), NotReplayable> {
        let old_positions = after.key.iter().map(|&position| layout.slots[position].kept());
        require(old_positions.eq(self.before.key.iter().copied().map(Some)), "its key changed")?;
        let keeps_order = |(&old, &new): (&usize, &usize)| {
            let (old, new) = (&self.before.columns[old].ty, &after.columns[new].ty);
            !matches!(old, ColumnType::Text { .. }) || old == new
        };
        require(self.before.key.iter().zip(&after.key).all(keeps_order), "the collation of its key changed")
    }

    fn old_position(&self, name: &str) -> Result<usize, NotReplayable> {
        self.before.columns.iter().position(|column| same_name(&column.name, name)).ok_or(UNKNOWN_NAME)
    }
}

const UNKNOWN_NAME: NotReplayable =
    NotReplayable("a statement names a column, an index or a key that it is not known to have");

/// The server would have failed the statement, so the table is not as it is believed to be.
fn require_distinct<'a>(names: impl Iterator<Item = &'a String>) -> Result<(), NotReplayable> {
    let mut seen = std::collections::HashSet::new();
    require(names.map(|name| name.to_lowercase()).all(|name| seen.insert(name)), "a statement uses one name twice")
}
