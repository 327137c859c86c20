//! A row as JSON that loses nothing, whatever parser reads it back.

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use rowtide_core::{Row, Value};
use serde::{Serialize, Serializer};

/// Appends an object of the columns at `positions`.
pub fn write(row: Row<'_>, positions: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
    let columns = positions.map(|position| (&row.table().columns[position].name, Stored(row.value(position))));
    serde_json::Serializer::new(out).collect_map(columns).expect("the keys are strings, and memory takes any write");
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
