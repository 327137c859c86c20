//! Whether a column keeps every value that it can hold when its definition changes.

use rowtide_model::{Charset, Column, ColumnType};

use crate::session::Mode;
use crate::size::Size;
use crate::{NotReplayable, Session, require};

pub(super) fn check(old: &Column, new: &Column, session: &Session<'_>) -> Result<(), NotReplayable> {
    require(old.auto_increment || !new.auto_increment, "a column became AUTO_INCREMENT")?;
    // A TIMESTAMP takes the present time for NULL, even in strict mode.
    let fails_on_null = session.is_strict() && !matches!(new.ty, ColumnType::Timestamp { .. }) && !new.auto_increment;
    require(
        !old.nullable || new.nullable || fails_on_null,
        "a column became NOT NULL, which may have replaced its NULLs",
    )?;
    let is_same = old.ty == new.ty && old.definition == new.definition;
    require(is_same || widens(old, new, session), "the new type of a column may have changed its values")
}

/// Whether an expression that reads the column gives what it gave, if the column's values are the same.
pub(super) fn is_alike_in_expressions(old: &Column, new: &Column) -> bool {
    let flags = |column: &Column| ["unsigned", "zerofill"].map(|flag| column.definition.contains(flag));
    match (&old.ty, &new.ty) {
        _ if old.definition == new.definition => old.ty == new.ty,
        (ColumnType::Integer { .. }, _) => flags(old) == flags(new) && !old.definition.contains("zerofill"),
        (ColumnType::Enum { .. } | ColumnType::Set { .. }, _) => true,
        (ColumnType::Text { .. } | ColumnType::Binary { .. }, _) => {
            old.ty == new.ty && !matches!(Size::of(old), Some(Size::Fixed(_)))
        }
        _ => false,
    }
}

fn widens(old: &Column, new: &Column, session: &Session<'_>) -> bool {
    use ColumnType::*;
    match (&old.ty, &new.ty) {
        (&Integer { bytes: from, unsigned: was_unsigned }, &Integer { bytes: to, unsigned }) => {
            match (was_unsigned, unsigned) {
                (false, false) => from <= to,
                // BIGINT UNSIGNED alone gives another kind of value.
                (true, true) => from == to || from < to && to < 8,
                (true, false) => from < to,
                (false, true) => false,
            }
        }
        (Decimal { precision: from, scale: old_scale }, Decimal { precision: to, scale }) => {
            from <= to
                && old_scale == scale
                && (old.definition.contains("unsigned") || !new.definition.contains("unsigned"))
        }
        (Bit { bits: from }, Bit { bits: to }) | (Time { precision: from }, Time { precision: to }) => from <= to,
        // Outside strict mode a date that no calendar has would become zero.
        (DateTime { precision: from }, DateTime { precision: to }) => from <= to && session.is_strict(),
        (Enum { labels: from }, Enum { labels: to }) | (Set { labels: from }, Set { labels: to }) => {
            to.starts_with(from)
        }
        (Text { charset: from, .. }, Text { charset: to, .. }) => {
            let is_padded = session.has(Mode::PadCharToFullLength) && matches!(Size::of(old), Some(Size::Fixed(_)));
            !is_padded && growth(*from, *to).is_some_and(|growth| has_room(old, new, growth))
        }
        (Binary { fixed_length: from }, Binary { fixed_length: to }) => {
            (to.is_none() || from == to) && has_room(old, new, 1)
        }
        _ => false,
    }
}

/// How many bytes one byte can become, if the text reads the same after the conversion.
fn growth(from: Charset, to: Charset) -> Option<u64> {
    match from.name() {
        _ if from == to => Some(1),
        _ if to != Charset::UTF8MB4 => None,
        "utf8mb3" => Some(1),
        // These can hold high bytes or surrogates, which servers convert in more than one way.
        "ascii" | "ucs2" | "utf16" | "utf16le" | "utf32" => None,
        _ => Some(3),
    }
}

fn has_room(old: &Column, new: &Column, growth: u64) -> bool {
    /// No value is longer than the largest packet.
    const LONGEST_VALUE: u64 = 1 << 30;
    let (Some(from), Some(to)) = (Size::of(old), Size::of(new)) else { return false };
    match (from, to) {
        (Size::Large(bytes), Size::Large(room)) => bytes.min(LONGEST_VALUE) * growth <= room,
        (_, Size::Large(room)) => from.bytes(&new.ty) <= room,
        // CHAR would cut the spaces at the end.
        (Size::Fixed(_), Size::Fixed(room)) | (_, Size::Varying(room)) => from.characters() <= room,
        (_, Size::Fixed(_)) => false,
    }
}
