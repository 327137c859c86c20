//! The conversions that logged rows and copied rows share.

use rowtide_model::{ColumnType, Value, ValueBuffer};

use crate::cursor::{big_endian, little_endian};
use crate::{DecodeError, limits};

/// Appends the value of a column whose bytes are the same in the log and in a result row.
#[inline(always)]
pub(crate) fn push(ty: &ColumnType, in_key: bool, bytes: &[u8], out: &mut ValueBuffer) -> Result<(), DecodeError> {
    match ty {
        ColumnType::Integer { unsigned: false, .. } => {
            let unused = 64 - 8 * bytes.len() as u32;
            out.push(Value::Int((little_endian(bytes) << unused) as i64 >> unused));
        }
        ColumnType::Integer { bytes: 8, .. } => out.push(Value::UInt(little_endian(bytes))),
        ColumnType::Integer { .. } | ColumnType::Year => out.push(Value::Int(little_endian(bytes) as i64)),
        ColumnType::Float => out.push(Value::Float(f32::from_bits(little_endian(bytes) as u32))),
        ColumnType::Double => out.push(Value::Double(f64::from_bits(little_endian(bytes)))),
        ColumnType::Bit { .. } => out.push(Value::Bit(big_endian(bytes))),
        ColumnType::Text { charset, .. } if in_key && !charset.round_trips(bytes) => {
            return Err(DecodeError::AmbiguousKey);
        }
        ColumnType::Text { charset, .. } => {
            limits::VALUE.check(bytes.len())?;
            out.write_text(|text| charset.decode(bytes, text));
        }
        // The log leaves out the zero bytes at the end of a BINARY(n).
        ColumnType::Binary { fixed_length } => out.push_padded(bytes, fixed_length.unwrap_or(0).into()),
        ColumnType::Geometry { .. } | ColumnType::Vector => out.push(Value::Bytes(bytes)),
        ColumnType::Enum { labels } | ColumnType::Set { labels }
            if in_key && is_ambiguous(ty, labels, little_endian(bytes)) =>
        {
            return Err(DecodeError::AmbiguousKey);
        }
        ColumnType::Enum { labels } => out.push(Value::Text(match little_endian(bytes) {
            0 => "",
            ordinal => label(labels, ordinal as usize - 1)?,
        })),
        ColumnType::Set { labels } => return out.write_text(|text| write_set(labels, little_endian(bytes), text)),
        _ => return Err(DecodeError::SchemaMismatch),
    }
    Ok(())
}

/// Whether a lower number gives the same text. Outside strict mode labels may repeat, and 0 reads as an empty label.
fn is_ambiguous(ty: &ColumnType, labels: &[Option<String>], number: u64) -> bool {
    let repeats =
        |index: usize| labels.get(index).is_some_and(|label| label.is_some() && labels[..index].contains(label));
    let is_empty = |label: &Option<String>| label.as_deref() == Some("");
    match (ty, number) {
        (ColumnType::Enum { .. }, 0) => labels.iter().any(is_empty),
        (ColumnType::Enum { .. }, ordinal) => repeats(ordinal as usize - 1),
        _ => labels
            .iter()
            .take(64)
            .enumerate()
            .any(|(bit, label)| number >> bit & 1 == 1 && (is_empty(label) || repeats(bit))),
    }
}

#[inline]
fn label(labels: &[Option<String>], index: usize) -> Result<&str, DecodeError> {
    labels.get(index).and_then(Option::as_deref).ok_or(DecodeError::UnknownLabel)
}

fn write_set(labels: &[Option<String>], mut members: u64, text: &mut String) -> Result<(), DecodeError> {
    let start = text.len();
    while members != 0 {
        // Like the server, this puts no comma after an empty first label.
        if text.len() > start {
            text.push(',');
        }
        text.push_str(label(labels, members.trailing_zeros() as usize)?);
        members &= members - 1;
    }
    Ok(())
}
