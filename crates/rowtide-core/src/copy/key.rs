//! A row's key, owned, in a form that a checkpoint can hold.

use rowtide_model::{ColumnType, Row, Table, Value};
use serde::{Deserialize, Serialize};

/// Equal keys are the same row. The derived order is only for maps: [`Paging`](super::paging::Paging) has MySQL's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key(pub(super) Vec<KeyPart>);

/// Parts of one column order as MySQL orders them, except for text and decimals.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum KeyPart {
    /// An integer, BIT, the ordinal of an ENUM, the microseconds of a TIME, or a float by [`float_rank`].
    Number(i128),
    /// Text, the digits of a decimal, or a date written at a fixed width.
    Text(String),
    Bytes(Vec<u8>),
}

impl Key {
    pub(crate) fn of(row: Row<'_>) -> Self {
        Self::of_values(row.table(), &row.table().key, row.key())
    }

    /// The key made of a value for each of these columns.
    pub(super) fn of_values<'a>(table: &Table, columns: &[usize], values: impl IntoIterator<Item = Value<'a>>) -> Self {
        Self(columns.iter().zip(values).map(|(&column, value)| KeyPart::of(value, &table.columns[column].ty)).collect())
    }

    /// About the memory that it takes in a map, in bytes.
    pub(super) fn size(&self) -> usize {
        const OVERHEAD: usize = 64;
        let size = |part: &KeyPart| match part {
            KeyPart::Number(_) => OVERHEAD,
            KeyPart::Text(text) => OVERHEAD + text.len(),
            KeyPart::Bytes(bytes) => OVERHEAD + bytes.len(),
        };
        OVERHEAD + self.0.iter().map(size).sum::<usize>()
    }
}

impl KeyPart {
    fn of(value: Value<'_>, ty: &ColumnType) -> Self {
        match (value, ty) {
            (Value::Text(text), ColumnType::Enum { labels }) => {
                let index = labels.iter().position(|label| label.as_deref() == Some(text));
                Self::Number(index.map_or(0, |index| index as i128 + 1))
            }
            (Value::Int(number), _) => Self::Number(number.into()),
            (Value::UInt(number) | Value::Bit(number), _) => Self::Number(number.into()),
            (Value::Time(time), _) => Self::Number(time.micros.into()),
            (Value::Float(number), _) => Self::Number(float_rank(number.into())),
            (Value::Double(number), _) => Self::Number(float_rank(number)),
            (Value::Bytes(bytes), _) => Self::Bytes(bytes.to_vec()),
            (Value::Text(text) | Value::Decimal(text) | Value::Json(text), _) => Self::Text(text.to_owned()),
            (Value::Null | Value::Date(_) | Value::DateTime(_) | Value::Timestamp(_), _) => {
                Self::Text(value.to_string())
            }
        }
    }
}

/// An integer that orders as the float does, with both zeros at 0.
fn float_rank(number: f64) -> i128 {
    i128::from(number.abs().to_bits()) * if number < 0.0 { -1 } else { 1 }
}

pub(super) fn float_of_rank(rank: i128) -> f64 {
    f64::from_bits(rank.unsigned_abs() as u64).copysign(rank as f64)
}
