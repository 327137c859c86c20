//! One column's value in one row.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{Date, DateTime, Time};

/// A value, borrowed from its batch. [`ColumnType`](crate::ColumnType) says which variant a column gives.
///
/// Two values are equal when they are stored alike: text byte for byte, whatever the column's collation, and
/// floats bit for bit.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// SQL NULL.
    Null,
    /// Any integer type but BIGINT UNSIGNED, and YEAR.
    Int(i64),
    /// BIGINT UNSIGNED.
    UInt(u64),
    /// FLOAT.
    Float(f32),
    /// DOUBLE.
    Double(f64),
    /// DECIMAL, as digits such as `-0.0050`, with exactly the column's scale.
    Decimal(&'a str),
    /// BIT, in the low bits.
    Bit(u64),
    /// Text from any character set, an ENUM label, or a SET's labels.
    Text(&'a str),
    /// A JSON document, as MySQL prints it.
    Json(&'a str),
    /// A binary string, a spatial value or a vector.
    Bytes(&'a [u8]),
    /// DATE.
    Date(Date),
    /// DATETIME, which has no time zone.
    DateTime(DateTime),
    /// TIMESTAMP, in UTC.
    Timestamp(DateTime),
    /// TIME.
    Time(Time),
}

#[derive(PartialEq, Hash)]
enum Stored<'a> {
    Word(u64),
    Bytes(&'a [u8]),
    DateTime(DateTime),
}

impl Value<'_> {
    #[inline]
    fn stored(&self) -> Stored<'_> {
        match *self {
            Value::Null => Stored::Word(0),
            Value::Int(number) | Value::Time(Time { micros: number }) => Stored::Word(number as u64),
            Value::UInt(number) | Value::Bit(number) => Stored::Word(number),
            Value::Float(number) => Stored::Word(number.to_bits().into()),
            Value::Double(number) => Stored::Word(number.to_bits()),
            Value::Decimal(text) | Value::Text(text) | Value::Json(text) => Stored::Bytes(text.as_bytes()),
            Value::Bytes(bytes) => Stored::Bytes(bytes),
            Value::Date(date) => Stored::DateTime(DateTime { date, ..DateTime::default() }),
            Value::DateTime(time) | Value::Timestamp(time) => Stored::DateTime(time),
        }
    }
}

impl PartialEq for Value<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.stored() == other.stored()
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.stored().hash(state);
    }
}

/// Writes the value for people: text in quotes with control characters escaped, and bytes in hexadecimal.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("NULL"),
            Value::Int(number) => number.fmt(f),
            Value::UInt(number) | Value::Bit(number) => number.fmt(f),
            Value::Float(number) => number.fmt(f),
            Value::Double(number) => number.fmt(f),
            Value::Decimal(digits) => f.write_str(digits),
            Value::Text(text) | Value::Json(text) => write!(f, "{text:?}"),
            Value::Bytes(bytes) => {
                f.write_str("0x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02X}"))
            }
            Value::Date(date) => date.fmt(f),
            Value::DateTime(time) | Value::Timestamp(time) => time.fmt(f),
            Value::Time(time) => time.fmt(f),
        }
    }
}
