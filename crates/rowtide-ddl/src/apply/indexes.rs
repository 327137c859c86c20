//! The indexes of the new table, with the names and in the order that the catalog gives them.

use rowtide_model::{ColumnType, Index, IndexPart};

use super::columns::Layout;
use super::{Context, UNKNOWN_NAME, require_distinct};
use crate::size::{Size, character_width};
use crate::syntax::{IndexDefinition, IndexEdit, IndexKind, PartDefinition};
use crate::{NOT_UNDERSTOOD, NotReplayable, require, same_name};

/// Twice what a table can have, since some that foreign keys imply are left out again.
const MOST_INDEXES: usize = 128;

/// In bytes. A server that does not fail a longer index shortens it, or hashes it.
const LONGEST_KEY: u64 = 3072;

/// What the catalog shows as the prefix of a spatial index.
const BOUNDING_BOX_BYTES: u32 = 32;

/// An index that the new table may have. One that the server is to name has an empty name.
pub(super) struct Candidate<'a> {
    pub(super) index: Index,
    pub(super) origin: Origin<'a>,
}

pub(super) enum Origin<'a> {
    Old(&'a Index),
    Written,
    Implied,
}

impl Context<'_> {
    pub(super) fn indexes(&self, layout: &Layout<'_>) -> Result<Vec<Index>, NotReplayable> {
        let (edits, written) = (&self.alteration.index_edits, &self.alteration.new_indexes);
        require(written.len() <= MOST_INDEXES, "a statement adds too many indexes")?;
        require_distinct(edits.iter().map(|(name, _)| name))?;
        let is_known = |(name, _): &(String, _)| self.before.indexes.iter().any(|index| same_name(&index.name, name));
        edits.iter().all(is_known).then_some(()).ok_or(UNKNOWN_NAME)?;

        let mut candidates = Vec::new();
        for old in &self.before.indexes {
            candidates.extend(self.carry_over(old, layout)?.map(|index| Candidate { index, origin: Origin::Old(old) }));
        }
        for definition in written {
            let origin = if definition.kind == IndexKind::Implied { Origin::Implied } else { Origin::Written };
            candidates.push(Candidate { index: self.create(definition, layout)?, origin });
        }
        candidates.iter().try_for_each(|candidate| self.check_length(candidate, layout))?;

        let mut indexes = Vec::new();
        for mut index in self.without_needless(candidates)? {
            if index.name.is_empty() {
                index.name = free_name(&index, &indexes, layout);
            }
            indexes.push(index);
        }
        require_distinct(indexes.iter().map(|index| &index.name))?;
        if !written.is_empty() || edits.iter().any(|(_, edit)| matches!(edit, IndexEdit::Rename(_))) {
            self.sort(&mut indexes)?;
        }
        Ok(indexes)
    }

    /// An index loses the columns that are dropped, and goes with the last of them.
    fn carry_over(&self, old: &Index, layout: &Layout<'_>) -> Result<Option<Index>, NotReplayable> {
        let mut index = Index { parts: Vec::new(), ..old.clone() };
        match self.alteration.index_edits.iter().find(|(name, _)| same_name(name, &old.name)) {
            Some((_, IndexEdit::Drop)) => return Ok(None),
            Some((_, IndexEdit::Rename(name))) => index.name = name.clone(),
            Some((_, IndexEdit::Visible(visible))) => index.visible = *visible,
            None => {}
        }
        for part in &old.parts {
            match part.column.map(|column| (column, layout.moved(column))) {
                Some((dropped, None)) => {
                    let is_replaced = layout.position(&self.before.columns[dropped].name).is_ok();
                    require(!is_replaced, "an indexed column was replaced by another of its name")?;
                }
                moved => index.parts.push(IndexPart { column: moved.and_then(|(_, new)| new), ..*part }),
            }
        }
        Ok(Some(index).filter(|index| !index.parts.is_empty()))
    }

    fn create(&self, definition: &IndexDefinition, layout: &Layout<'_>) -> Result<Index, NotReplayable> {
        let (kind, server) = (definition.kind, self.session.server);
        let can_descend = server.is_mysql_since((8, 0, 0)) || server.is_mariadb_since((10, 8, 1));
        let part = |part: &PartDefinition| {
            let position = part.column.as_ref().map(|name| layout.position(name)).transpose()?;
            let column = position.map(|position| &layout.slots[position].column);
            let prefix = match (kind, column.and_then(Size::of), part.prefix) {
                (IndexKind::Spatial, ..) => Some(BOUNDING_BOX_BYTES),
                (IndexKind::Fulltext, ..) => None,
                // Some servers make a spatial index of it.
                _ if column.is_some_and(|column| matches!(column.ty, ColumnType::Geometry { .. })) => {
                    return Err(NOT_UNDERSTOOD);
                }
                (_, Some(Size::Fixed(length) | Size::Varying(length)), Some(prefix)) if length == u64::from(prefix) => {
                    None
                }
                (.., prefix) => prefix,
            };
            Ok(IndexPart { column: position, prefix, descending: part.descending && can_descend })
        };
        let method = match kind {
            IndexKind::Fulltext => "FULLTEXT",
            IndexKind::Spatial => "SPATIAL",
            _ => "BTREE",
        };
        Ok(Index {
            name: definition.name.clone().unwrap_or_default(),
            unique: matches!(kind, IndexKind::Primary | IndexKind::Unique),
            // Only MySQL's catalog is asked for it.
            visible: definition.visible || server.is_mariadb,
            method: method.into(),
            parts: definition.parts.iter().map(part).collect::<Result<_, _>>()?,
        })
    }

    /// Refuses an index that the server may have shortened or hashed.
    fn check_length(&self, candidate: &Candidate<'_>, layout: &Layout<'_>) -> Result<(), NotReplayable> {
        let index = &candidate.index;
        let slots = || index.parts.iter().filter_map(|part| Some((part, &layout.slots[part.column?])));
        let is_as_before = matches!(candidate.origin, Origin::Old(old) if old.parts.len() == index.parts.len())
            && slots().all(|(_, slot)| {
                let old = slot.kept().map(|old| &self.before.columns[old]);
                old.is_some_and(|old| old.ty == slot.column.ty && old.definition == slot.column.definition)
            });
        if is_as_before || index.method == "FULLTEXT" || index.method == "SPATIAL" {
            return Ok(());
        }
        let bytes = slots().map(|(part, slot)| {
            let (ty, prefix) = (&slot.column.ty, part.prefix.map(u64::from));
            match (Size::of(&slot.column), prefix.map(|prefix| prefix * character_width(ty))) {
                (Some(size), Some(prefix)) => Some(prefix).filter(|&prefix| prefix < size.bytes(ty)),
                (Some(Size::Large(_)), None) => None,
                (Some(size), None) => Some(size.bytes(ty)),
                // No other type is longer than the longest DECIMAL.
                (None, _) => Some(30),
            }
        });
        let fits = bytes.sum::<Option<u64>>().is_some_and(|bytes| bytes <= LONGEST_KEY);
        require(fits && index.method == "BTREE", "the server may have shortened or hashed an index")
    }

    fn sort(&self, indexes: &mut [Index]) -> Result<(), NotReplayable> {
        // Between ASCII and the East Asian scripts lie the letters with a case or an accent.
        let has_known_order =
            |index: &Index| index.name.chars().all(|letter| matches!(letter, '\0'..='\x7F' | '\u{3000}'..='\u{D7FF}'));
        require(indexes.iter().all(has_known_order), "the order of its indexes is not known for certain")?;
        let fold = if self.session.server.is_mysql_since((8, 0, 0)) {
            str::to_ascii_lowercase
        } else {
            str::to_ascii_uppercase
        };
        indexes.sort_by_cached_key(|index| (index.name != "PRIMARY", fold(&index.name)));
        Ok(())
    }
}

/// The name of its first column, with a number if an earlier index has that name.
fn free_name(index: &Index, earlier: &[Index], layout: &Layout<'_>) -> String {
    let first = index.parts.first().and_then(|part| part.column);
    let stem = first.map_or("functional_index", |column| &layout.slots[column].column.name);
    let is_taken = |name: &str| same_name(name, "PRIMARY") || earlier.iter().any(|index| same_name(&index.name, name));
    let (mut name, mut number) = (stem.to_owned(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{}_{number}", stem.chars().take(60).collect::<String>());
    }
    name
}
