//! A row as JSON that loses nothing, whatever parser reads it back.

use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use rowtide_core::{ColumnType, Row, Table, Value, ValueBuffer};
use serde::{Serialize, Serializer};
use serde_json::{Map, Number, Value as Json};

use super::ordered::{parse_date, parse_time};
use crate::error::Result;

/// Appends an object of the columns at `positions`.
pub fn write(row: Row<'_>, positions: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
    let columns = positions.map(|position| (&row.table().columns[position].name, Stored(row.value(position))));
    serde_json::Serializer::new(out).collect_map(columns).expect("the keys are strings, and memory takes any write");
}

/// The values of a row of `table`, from its object. A column that the object lacks is NULL.
///
/// A row from before a gap may have a value of another type, which stays the text or the number that it is.
pub fn read(object: &[u8], table: &Table) -> Result<ValueBuffer> {
    let object: Map<String, Json> = serde_json::from_slice(object)?;
    let mut values = ValueBuffer::default();
    for column in &table.columns {
        match object.get(&column.name) {
            Some(Json::String(text)) => push_string(text, &column.ty, &mut values),
            Some(Json::Number(number)) => values.push(read_number(number, &column.ty).ok_or("a number is damaged")?),
            _ => values.push(Value::Null),
        }
    }
    Ok(values)
}

fn read_number(number: &Number, ty: &ColumnType) -> Option<Value<'static>> {
    let typed = match ty {
        // By its digits, since rounding to a double first can give another float.
        ColumnType::Float => number.to_string().parse().ok().map(Value::Float),
        ColumnType::Bit { .. } => number.as_u64().map(Value::Bit),
        ColumnType::Integer { bytes: 8, unsigned: true } => number.as_u64().map(Value::UInt),
        _ => None,
    };
    typed
        .or(number.as_i64().map(Value::Int))
        .or(number.as_u64().map(Value::UInt))
        .or(number.as_f64().map(Value::Double))
}

fn push_string(text: &str, ty: &ColumnType, values: &mut ValueBuffer) {
    let bytes;
    let typed = match ty {
        ColumnType::Decimal { .. } => Some(Value::Decimal(text)),
        ColumnType::Json => Some(Value::Json(text)),
        ColumnType::Date => parse_date(text).map(|(time, _)| Value::Date(time.date)),
        ColumnType::DateTime { .. } => parse_date(text).map(|(time, _)| Value::DateTime(time)),
        ColumnType::Timestamp { .. } => parse_date(text).map(|(time, _)| Value::Timestamp(time)),
        ColumnType::Time { .. } => parse_time(text).map(Value::Time),
        ColumnType::Binary { .. } | ColumnType::Geometry { .. } | ColumnType::Vector => {
            bytes = STANDARD.decode(text).ok();
            bytes.as_deref().map(Value::Bytes)
        }
        _ => None,
    };
    values.push(typed.unwrap_or(Value::Text(text)));
}

struct Stored<'a>(Value<'a>);

impl Serialize for Stored<'_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => json.serialize_none(),
            Value::Int(number) => json.serialize_i64(number),
            Value::UInt(number) | Value::Bit(number) => json.serialize_u64(number),
            Value::Float(number) => json.serialize_f32(number),
            Value::Double(number) => json.serialize_f64(number),
            Value::Decimal(text) | Value::Text(text) | Value::Json(text) => json.serialize_str(text),
            Value::Bytes(bytes) => json.collect_str(&Base64Display::new(bytes, &STANDARD)),
            Value::Date(_) | Value::DateTime(_) | Value::Timestamp(_) | Value::Time(_) => json.collect_str(&self.0),
        }
    }
}
