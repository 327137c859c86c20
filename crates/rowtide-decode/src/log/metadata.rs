//! What a table map may say of its columns besides their storage, held against the schema.
//!
//! Each list covers only some kinds of column, and servers differ on YEAR and on the spatial types. So a list fits
//! if it does with those counted, or without.

use std::collections::BTreeMap;

use rowtide_model::{Charset, Column, ColumnType as T};

use crate::DecodeError;
use crate::cursor::Cursor;

const SIGNEDNESS: u8 = 1;
const DEFAULT_CHARSET: u8 = 2;
const COLUMN_CHARSETS: u8 = 3;
const NAMES: u8 = 4;

const BINARY_COLLATION: u64 = 63;

/// Whether the fields that are there agree with `columns`, after which the log may have more.
pub(super) fn fits(fields: &[u8], columns: &[Column]) -> Result<bool, DecodeError> {
    let (mut data, mut seen) = (Cursor(fields), [false; NAMES as usize + 1]);
    while !data.0.is_empty() {
        let (kind, mut field) = (data.byte()?, Cursor(data.packed_bytes()?));
        // Each costs a pass over the columns.
        if kind != 0 && seen.get_mut(usize::from(kind)).is_some_and(|seen| std::mem::replace(seen, true)) {
            return Err(DecodeError::Damaged("the table map"));
        }
        let fits = match kind {
            SIGNEDNESS => [true, false].into_iter().any(|with_years| signs_fit(field.0, columns, with_years)),
            DEFAULT_CHARSET => {
                let numbers = numbers(field)?;
                let pairs = numbers.get(1..).unwrap_or_default().as_chunks().0;
                let exceptions: BTreeMap<_, _> = pairs.iter().map(|&[column, collation]| (column, collation)).collect();
                charsets_fit(columns, |index| exceptions.get(&(index as u64)).or(numbers.first()).copied())
            }
            COLUMN_CHARSETS => {
                let collations = numbers(field)?;
                charsets_fit(columns, |index| collations.get(index).copied())
            }
            NAMES => columns.iter().all(|column| field.packed_bytes() == Ok(column.name.as_bytes())),
            _ => true,
        };
        if !fits {
            return Ok(false);
        }
    }
    Ok(true)
}

fn numbers(mut field: Cursor<'_>) -> Result<Vec<u64>, DecodeError> {
    std::iter::from_fn(|| (!field.0.is_empty()).then(|| field.packed_number())).collect()
}

fn signs_fit(bits: &[u8], columns: &[Column], with_years: bool) -> bool {
    let is_listed = |ty: &&T| {
        matches!(ty, T::Integer { .. } | T::Decimal { .. } | T::Float | T::Double) || with_years && **ty == T::Year
    };
    columns.iter().map(|column| &column.ty).filter(is_listed).enumerate().all(|(index, ty)| match ty {
        T::Integer { unsigned, .. } => {
            bits.get(index / 8).is_some_and(|byte| (byte << (index % 8) >= 0x80) == *unsigned)
        }
        _ => true,
    })
}

fn charsets_fit(columns: &[Column], collation: impl Fn(usize) -> Option<u64>) -> bool {
    [true, false].into_iter().any(|with_shapes| {
        let is_listed = |ty: &&T| match ty {
            T::Geometry { .. } => with_shapes,
            _ => matches!(ty, T::Text { .. } | T::Binary { .. } | T::Vector | T::Uuid | T::Inet4 | T::Inet6),
        };
        let mut listed = columns.iter().map(|column| &column.ty).filter(is_listed).enumerate();
        listed.all(|(index, ty)| match (ty, collation(index)) {
            (T::Text { .. }, None | Some(BINARY_COLLATION)) => false,
            (T::Text { charset, .. }, Some(id)) => {
                u16::try_from(id).ok().and_then(Charset::of_collation).is_none_or(|logged| logged == *charset)
            }
            (_, id) => id == Some(BINARY_COLLATION),
        })
    })
}
