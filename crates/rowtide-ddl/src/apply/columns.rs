//! Which columns the new table has, in which order, and where each comes from.

use rowtide_model::{Column, ColumnType};

use super::{Context, UNKNOWN_NAME, conversion, defaults, require_distinct, types};
use crate::syntax::{ColumnDefinition, ColumnEdit, Place};
use crate::{NOT_UNDERSTOOD, NotReplayable, require, same_name};

/// InnoDB allows 1,017.
const MOST_COLUMNS: usize = 2048;

pub(super) struct Layout<'a> {
    pub(super) slots: Vec<Slot<'a>>,
}

pub(super) struct Slot<'a> {
    pub(super) column: Column,
    pub(super) source: Source<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Kept(usize),
    Added(&'a ColumnDefinition),
}

impl Slot<'_> {
    /// Its position in the old table.
    pub(super) fn kept(&self) -> Option<usize> {
        if let Source::Kept(position) = self.source { Some(position) } else { None }
    }
}

impl Layout<'_> {
    pub(super) fn position(&self, name: &str) -> Result<usize, NotReplayable> {
        self.slots.iter().position(|slot| same_name(&slot.column.name, name)).ok_or(UNKNOWN_NAME)
    }

    /// Where the column is that had this position, unless it was dropped.
    pub(super) fn moved(&self, old: usize) -> Option<usize> {
        self.slots.iter().position(|slot| slot.kept() == Some(old))
    }
}

impl<'a> Context<'a> {
    /// The old columns are changed first, by their old names. Then each new or moved one is placed, by the new names.
    pub(super) fn lay_out_columns(&self, collation: &str) -> Result<Layout<'a>, NotReplayable> {
        let (definitions, edits) = (&self.alteration.defined_columns, &self.alteration.column_edits);
        let redefined = definitions.iter().filter_map(|definition| definition.replaces.as_ref());
        require_distinct(redefined.chain(edits.iter().map(|(name, _)| name)))?;

        let mut kept: Vec<_> = self.before.columns.iter().cloned().map(Some).collect();
        for (name, edit) in edits {
            let entry = &mut kept[self.old_position(name)?];
            match (edit, entry.as_mut().ok_or(UNKNOWN_NAME)?) {
                (ColumnEdit::Drop, _) => *entry = None,
                (ColumnEdit::Rename(name), column) => column.name = name.clone(),
                (ColumnEdit::Default(default), column) => {
                    column.default = defaults::spell(column, default.as_ref(), self.session)
                }
            }
        }
        if let Some(choice) = &self.alteration.conversion {
            let target = choice.resolve(collation, self.session.server)?;
            kept.iter_mut().flatten().try_for_each(|column| conversion::convert(column, &target))?;
        }
        let mut to_place = Vec::new();
        for definition in definitions {
            let column = self.define(definition, collation)?;
            let Some(old) = &definition.replaces else {
                to_place.push((Slot { column, source: Source::Added(definition) }, &definition.place));
                continue;
            };
            let old = self.old_position(old)?;
            require(!self.before.columns[old].generated, "a generated column was defined anew")?;
            if definition.place.is_some() {
                to_place.push((Slot { column: column.clone(), source: Source::Kept(old) }, &definition.place));
            }
            kept[old] = Some(column);
        }

        let slot = |(old, column): (usize, Option<Column>)| Some(Slot { column: column?, source: Source::Kept(old) });
        let mut layout = Layout { slots: kept.into_iter().enumerate().filter_map(slot).collect() };
        for (slot, place) in to_place {
            layout.slots.retain(|other| slot.kept().is_none() || other.kept() != slot.kept());
            let position = match place {
                None => layout.slots.len(),
                Some(Place::First) => 0,
                Some(Place::After(name)) => layout.position(name)? + 1,
            };
            layout.slots.insert(position, slot);
        }
        require((1..=MOST_COLUMNS).contains(&layout.slots.len()), "it would have no columns, or too many")?;
        require_distinct(layout.slots.iter().map(|slot| &slot.column.name))?;
        Ok(layout)
    }

    fn define(&self, definition: &ColumnDefinition, collation: &str) -> Result<Column, NotReplayable> {
        let (mut column, attributes) = (types::column(definition, collation, self.session)?, &definition.attributes);
        let has_charset =
            matches!(column.ty, ColumnType::Text { .. } | ColumnType::Enum { .. } | ColumnType::Set { .. });
        if has_charset && self.alteration.conversion.is_some() {
            // Servers differ on whether CONVERT TO overrules the definition.
            return Err(NOT_UNDERSTOOD);
        }
        column.nullable = match (attributes.nullable, &column.ty) {
            (Some(nullable), _) => nullable,
            (None, ColumnType::Timestamp { .. }) => (self.session.explicit_defaults_for_timestamp)
                .ok_or(NotReplayable("the log does not tell whether a TIMESTAMP column may be NULL"))?,
            (None, _) => true,
        };
        column.auto_increment = attributes.auto_increment;
        column.default = defaults::spell(&column, attributes.default.as_ref(), self.session);
        Ok(column)
    }
}
