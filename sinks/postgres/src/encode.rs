//! Rows in Postgres's binary form, which COPY and arrays share: each field is its length and then its bytes.

use std::fmt::Display;

use rowtide_core::{Row, Value};

use crate::error::{Error, HOW_TO_MEND_ROW, Result, SHOWN_KEY_LENGTH};
use crate::layout::Column;
use crate::names::list;
use crate::nul;
use crate::types::PgType;

/// From 1970 to 2000, where Postgres counts from.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;
pub const NULL: [u8; 4] = (-1_i32).to_be_bytes();
const JSONB_VERSION: u8 = 1;

/// Where some columns of a row lie in an [`Encoder`]: their fields, then the originals of their stand-ins.
#[derive(Clone, Copy)]
pub struct Encoded {
    start: usize,
    fields_end: usize,
    end: usize,
}

/// Many encoded rows in one buffer.
#[derive(Default)]
pub struct Encoder {
    bytes: Vec<u8>,
    /// The current row's originals: for each, the column's index and a field.
    originals: Vec<u8>,
}

impl Encoded {
    pub fn has_stand_ins(self) -> bool {
        self.end > self.fields_end
    }
}

impl Encoder {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Forgets every row, and keeps at most `capacity` bytes of memory.
    pub fn clear(&mut self, capacity: usize) {
        self.bytes.clear();
        self.bytes.shrink_to(capacity);
        self.originals = Vec::new();
    }

    /// Forgets the row that was pushed last.
    pub fn pop(&mut self, row: Encoded) {
        self.bytes.truncate(row.start);
    }

    pub fn fields(&self, row: Encoded) -> &[u8] {
        &self.bytes[row.start..row.fields_end]
    }

    /// Bytes that are equal only if the values on the source were.
    pub fn exact(&self, row: Encoded) -> &[u8] {
        &self.bytes[row.start..row.end]
    }

    /// The column's index and the source's value, as text, for each stand-in of `row`.
    pub fn originals(&self, row: Encoded) -> impl Iterator<Item = (usize, &[u8])> {
        let mut rest = &self.bytes[row.fields_end..row.end];
        std::iter::from_fn(move || {
            let (index, fields) = rest.split_first_chunk()?;
            let field;
            (field, rest) = split_field(fields);
            Some((u16::from_be_bytes(*index).into(), &field[4..]))
        })
    }

    pub fn push(&mut self, row: Row<'_>, columns: &[Column]) -> Result<Encoded> {
        let start = self.bytes.len();
        for column in columns {
            self.value(row.value(column.index), column).map_err(|nul::KeysMerge| json_keys_merge(row, column))?;
        }
        Ok(self.end_row(start))
    }

    /// Encodes values that are not part of a row, one for each of `columns`.
    pub fn push_values<'a>(
        &mut self,
        values: impl IntoIterator<Item = Value<'a>>,
        columns: &[Column],
    ) -> Result<Encoded> {
        let start = self.bytes.len();
        for (value, column) in values.into_iter().zip(columns) {
            self.value(value, column).map_err(|nul::KeysMerge| Error::fatal(keys_merge_in(column), HOW_TO_MEND_ROW))?;
        }
        Ok(self.end_row(start))
    }

    #[inline]
    fn end_row(&mut self, start: usize) -> Encoded {
        let fields_end = self.bytes.len();
        self.bytes.append(&mut self.originals);
        Encoded { start, fields_end, end: self.bytes.len() }
    }

    #[inline]
    fn value(&mut self, value: Value<'_>, column: &Column) -> std::result::Result<(), nul::KeysMerge> {
        let out = &mut self.bytes;
        match value {
            Value::Null => out.extend(NULL),
            Value::Int(number) => match column.ty {
                PgType::Smallint => field(out, [&(number as i16).to_be_bytes()]),
                PgType::Integer => field(out, [&(number as i32).to_be_bytes()]),
                _ => field(out, [&number.to_be_bytes()]),
            },
            Value::UInt(number) => numeric(out, itoa::Buffer::new().format(number)),
            Value::Decimal(digits) => numeric(out, digits),
            Value::Float(number) => field(out, [&number.to_be_bytes()]),
            Value::Double(number) => field(out, [&number.to_be_bytes()]),
            Value::Bit(bits) => {
                let length = if let PgType::Bit(length) = column.ty { u32::from(length) } else { u64::BITS };
                let left_aligned = (bits << (u64::BITS - length)).to_be_bytes();
                field(out, [&length.to_be_bytes(), &left_aligned[..length.div_ceil(8) as usize]]);
            }
            Value::Bytes(bytes) => field(out, [bytes]),
            Value::Text(text) if memchr::memchr(0, text.as_bytes()).is_some() => {
                field(out, [text.replace('\0', nul::STAND_IN).as_bytes()]);
                self.keep_original(column, text);
            }
            Value::Text(text) => {
                field(out, [text.as_bytes()]);
                // A key that looks like a stand-in is recorded like one, so that a collision shows in either order.
                if column.in_key && text.contains(nul::STAND_IN) {
                    self.keep_original(column, text);
                }
            }
            Value::Json(json) => {
                let replaced = nul::replace_in_json(json)?;
                field(out, [&[JSONB_VERSION], replaced.as_deref().unwrap_or(json).as_bytes()]);
                if replaced.is_some() {
                    self.keep_original(column, json);
                }
            }
            Value::Date(date) => match date.unix_days() {
                Some(days) => field(out, [&(days - EPOCH_DAYS).to_be_bytes()]),
                None => self.impossible_date(column, date, date.is_zero(), &i32::MIN.to_be_bytes()),
            },
            Value::DateTime(time) | Value::Timestamp(time) => match time.unix_micros() {
                Some(micros) => field(out, [&(micros - EPOCH_MICROS).to_be_bytes()]),
                None => self.impossible_date(column, time, time.is_zero(), &i64::MIN.to_be_bytes()),
            },
            // An interval is microseconds, days and months.
            Value::Time(time) => field(out, [&time.micros.to_be_bytes(), &[0; 8]]),
        }
        Ok(())
    }

    fn impossible_date(&mut self, column: &Column, date: impl Display, is_zero: bool, minus_infinity: &[u8]) {
        if column.in_key {
            field(&mut self.bytes, [minus_infinity])
        } else {
            self.bytes.extend(NULL)
        }
        if column.in_key || !is_zero {
            self.keep_original(column, &date.to_string());
        }
    }

    fn keep_original(&mut self, column: &Column, original: &str) {
        self.originals.extend((column.index as u16).to_be_bytes());
        field(&mut self.originals, [original.as_bytes()]);
    }
}

/// Splits the first field, with its length, from `fields`.
pub fn split_field(fields: &[u8]) -> (&[u8], &[u8]) {
    let length = i32::from_be_bytes(*fields.first_chunk().expect("a field starts with its length"));
    fields.split_at(4 + length.max(0) as usize)
}

#[inline(always)]
pub fn field<const N: usize>(out: &mut Vec<u8>, parts: [&[u8]; N]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    out.extend_from_slice(&(length as u32).to_be_bytes());
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

/// A numeric is digits in base 10,000, counted from the point. The server strips zeros at both ends.
fn numeric(out: &mut Vec<u8>, decimal: &str) {
    let (sign, digits) = decimal.strip_prefix('-').map_or((0, decimal), |digits| (0x4000, digits));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let scale = fraction.len();
    let (whole, fraction) = (whole.as_bytes().rchunks(4).rev(), fraction.as_bytes().chunks(4));
    let count = whole.len() + fraction.len();
    out.extend((8 + 2 * count as u32).to_be_bytes());
    let header = [count as i16, whole.len() as i16 - 1, sign, scale as i16];
    let number = |digits: &[u8]| digits.iter().fold(0, |number, digit| number * 10 + i16::from(digit - b'0'));
    let fraction = fraction.map(|digits| number(digits) * 10_i16.pow(4 - digits.len() as u32));
    header.into_iter().chain(whole.map(number)).chain(fraction).for_each(|word| out.extend(word.to_be_bytes()));
}

fn json_keys_merge(row: Row<'_>, column: &Column) -> Error {
    let key = list(row.key().map(|value| value.to_string()));
    let row_name = if key.is_empty() { "a row".to_owned() } else { format!("the row ({key:.SHOWN_KEY_LENGTH$})") };
    Error::fatal(format!("in {row_name} of table {}, {}", row.table().name, keys_merge_in(column)), HOW_TO_MEND_ROW)
}

fn keys_merge_in(column: &Column) -> String {
    format!("two keys of the JSON in column {:?} would merge, since NUL becomes U+2400", column.name)
}
