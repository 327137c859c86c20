//! Encoded rows as parameters: one array for each column.

use std::cell::Cell;

use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgArguments, PgTypeInfo};
use sqlx::{Arguments, Encode, Postgres, Type};

use crate::encode::split_field;
use crate::error::Result;
use crate::layout::Column;
use crate::types::Builtin;

/// About how many bytes of rows go into one statement. sqlx holds them twice more.
const STATEMENT_BYTES: usize = 1 << 20;

/// Cuts `items` into parts that each make a statement. An item is larger than a part only by itself.
pub fn parts<T>(mut items: &[T], size: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fitting = items.iter().take_while(|item| {
            bytes += size(item);
            bytes <= STATEMENT_BYTES
        });
        items.split_off(..fitting.count().max(1))
    })
}

/// Parameters in the making.
pub struct Parameters(pub PgArguments);

impl Parameters {
    /// One array for each of `columns`, whose fields each of `rows` holds.
    pub fn from_rows<'a>(columns: &[Column], rows: impl IntoIterator<Item = &'a [u8]>) -> Result<Self> {
        let rows: Vec<_> = rows.into_iter().map(Cell::new).collect();
        let empty = Self(PgArguments::default());
        columns.iter().try_fold(empty, |all, column| all.and(NextFields { ty: column.ty.builtin(), rows: &rows }))
    }

    pub fn and<'a>(mut self, value: impl Encode<'a, Postgres> + Type<Postgres>) -> Result<Self> {
        self.0.add(value).map_err(sqlx::Error::Encode)?;
        Ok(self)
    }
}

/// The array of the first field of each row. Encoding it takes those fields off the rows.
struct NextFields<'a, 'row> {
    ty: Builtin,
    rows: &'a [Cell<&'row [u8]>],
}

impl Type<Postgres> for NextFields<'_, '_> {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_name("anyarray")
    }
}

impl Encode<'_, Postgres> for NextFields<'_, '_> {
    fn encode_by_ref(&self, out: &mut PgArgumentBuffer) -> std::result::Result<IsNull, BoxDynError> {
        let (dimensions, may_have_nulls, lower_bound) = (1, 1, 1);
        for word in [dimensions, may_have_nulls, self.ty.oid, self.rows.len().try_into()?, lower_bound] {
            out.extend_from_slice(&word.to_be_bytes());
        }
        for row in self.rows {
            let (field, rest) = split_field(row.get());
            out.extend_from_slice(field);
            row.set(rest);
        }
        Ok(IsNull::No)
    }

    fn produces(&self) -> Option<PgTypeInfo> {
        Some(PgTypeInfo::with_oid(Oid(self.ty.array_oid)))
    }
}
