//! Decodes the rows of a copy: binary result rows, with text in each column's own character set.

use std::sync::Arc;

use rowtide_model::{Charset, ColumnType, Date, DateTime, Table, Time, Value, ValueBuffer};

use crate::cursor::{Cursor, bit, with_zeros};
use crate::{DecodeError, column, limits, type_code as code};

/// How to decode the rows of a SELECT of every column of a table, with ENUM and SET columns as numbers.
#[derive(Debug)]
pub struct ResultPlan {
    table: Arc<Table>,
    fields: Vec<Field>,
}

#[derive(Debug)]
struct Field {
    /// `None` if each value comes after its length.
    width: Option<u8>,
    in_key: bool,
}

impl ResultPlan {
    /// Makes the plan for a result whose columns have these type codes.
    pub fn new(table: Arc<Table>, types: &[u8]) -> Result<Self, DecodeError> {
        use ColumnType as T;
        if types.len() != table.columns.len() {
            return Err(DecodeError::SchemaMismatch);
        }
        let field = |(index, &type_code): (usize, &u8)| {
            let width = match (&table.columns[index].ty, type_code) {
                (T::Integer { bytes: 1, .. }, code::TINY) => Some(1),
                (T::Integer { bytes: 2, .. }, code::SHORT) | (T::Year, code::YEAR) => Some(2),
                (T::Integer { bytes: 3, .. }, code::INT24)
                | (T::Integer { bytes: 4, .. } | T::Enum { .. } | T::Set { .. }, code::LONG)
                | (T::Float, code::FLOAT) => Some(4),
                (T::Integer { bytes: 8, .. } | T::Enum { .. } | T::Set { .. }, code::LONGLONG)
                | (T::Double, code::DOUBLE) => Some(8),
                (T::Decimal { .. }, code::DECIMAL)
                | (T::Bit { .. }, code::BIT)
                | (T::Date, code::DATE)
                | (T::DateTime { .. }, code::DATETIME)
                | (T::Timestamp { .. }, code::TIMESTAMP)
                | (T::Time { .. }, code::TIME)
                | (T::Text { .. } | T::Binary { .. }, code::TINY_BLOB..=code::STRING)
                | (T::Uuid | T::Inet4 | T::Inet6, code::STRING)
                | (T::Json, code::JSON)
                | (T::Geometry { .. }, code::GEOMETRY)
                | (T::Vector, code::VECTOR) => None,
                _ => return Err(DecodeError::SchemaMismatch),
            };
            Ok(Field { width, in_key: table.key.contains(&index) })
        };
        let fields = types.iter().enumerate().map(field).collect::<Result<_, _>>()?;
        Ok(Self { table, fields })
    }

    /// Appends the values of one row.
    pub fn decode(&self, row: &[u8], out: &mut ValueBuffer) -> Result<(), DecodeError> {
        const UNUSED_BITS: usize = 2;
        let mut row = Cursor(row);
        let nulls = row.take((self.fields.len() + UNUSED_BITS).div_ceil(8))?;
        for (index, (field, column)) in self.fields.iter().zip(&self.table.columns).enumerate() {
            if bit(nulls, index + UNUSED_BITS) {
                out.push(Value::Null);
                continue;
            }
            let bytes = match field.width {
                Some(width) => row.take(width.into())?,
                None => row.packed_bytes().and_then(|bytes| limits::VALUE.check(bytes.len()).map(|()| bytes))?,
            };
            match &column.ty {
                ColumnType::Decimal { .. } => out.push(Value::Decimal(decimal(bytes)?)),
                ColumnType::Json => out.write_json(|text| push_json(bytes, text))?,
                ColumnType::Uuid | ColumnType::Inet4 | ColumnType::Inet6 => {
                    out.write_text(|text| Charset::UTF8MB4.decode(bytes, text));
                }
                ColumnType::Date => out.push(Value::Date(date_time(bytes)?.date)),
                ColumnType::DateTime { .. } => out.push(Value::DateTime(date_time(bytes)?)),
                ColumnType::Timestamp { .. } => out.push(Value::Timestamp(date_time(bytes)?)),
                ColumnType::Time { .. } => out.push(Value::Time(time(bytes)?)),
                ty => column::push(ty, field.in_key, bytes, out)?,
            }
        }
        Ok(())
    }
}

/// The digits, without the leading zeros of a ZEROFILL column.
#[inline]
fn decimal(mut digits: &[u8]) -> Result<&str, DecodeError> {
    while let [b'0', b'0'..=b'9', ..] = digits {
        digits = &digits[1..];
    }
    str::from_utf8(digits).map_err(|_| DecodeError::Damaged("a DECIMAL"))
}

/// MySQL 5.7 fails to escape U+001F, and the line breaks in base 64. It prints neither outside a string.
#[inline]
fn push_json(mut bytes: &[u8], text: &mut String) -> Result<(), DecodeError> {
    let start = text.len();
    while let Some(index) = memchr::memchr2(b'\n', 0x1F, bytes) {
        Charset::UTF8MB4.decode(&bytes[..index], text);
        text.push_str(if bytes[index] == b'\n' { r"\n" } else { r"\u001f" });
        bytes = &bytes[index + 1..];
        limits::VALUE.check(text.len() - start)?;
    }
    Charset::UTF8MB4.decode(bytes, text);
    Ok(())
}

/// The protocol leaves out the trailing fields of a date or time that are zero.
#[inline]
fn date_time(bytes: &[u8]) -> Result<DateTime, DecodeError> {
    let [year_low, year_high, month, day, hour, minute, second, micros @ ..] = with_zeros::<11>(bytes)?;
    let date = Date { year: u16::from_le_bytes([year_low, year_high]), month, day };
    Ok(DateTime { date, hour, minute, second, microsecond: u32::from_le_bytes(micros) })
}

fn time(bytes: &[u8]) -> Result<Time, DecodeError> {
    let [negative, days, _, _, _, hour, minute, second, micros @ ..] = with_zeros::<12>(bytes)?;
    Ok(Time::new(negative == 1, u16::from(days) * 24 + u16::from(hour), minute, second, u32::from_le_bytes(micros)))
}
