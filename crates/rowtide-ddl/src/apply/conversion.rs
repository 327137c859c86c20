//! What CONVERT TO CHARACTER SET makes of a column.

use rowtide_model::{Column, ColumnType};

use crate::collation::{Collation, widest_character};
use crate::size::Size;
use crate::{NOT_UNDERSTOOD, NotReplayable};

pub(super) fn convert(column: &mut Column, target: &Collation) -> Result<(), NotReplayable> {
    match &column.ty {
        ColumnType::Text { charset, .. } => {
            let size = match Size::of(column).ok_or(NOT_UNDERSTOOD)? {
                // The server picks a type with room for as many characters.
                Size::Large(bytes) => {
                    Size::Large(bytes / widest_character(*charset) * widest_character(target.charset))
                }
                size => size,
            };
            column.ty = ColumnType::Text { charset: target.charset, collation: target.name.clone() };
            column.definition = size.definition(&column.ty).ok_or(NOT_UNDERSTOOD)?;
            Ok(())
        }
        // The server keeps the bytes of the labels and reads them in the new character set. The old one is not known.
        ColumnType::Enum { .. } | ColumnType::Set { .. } => Err(NotReplayable("the labels of a column were converted")),
        _ => Ok(()),
    }
}
