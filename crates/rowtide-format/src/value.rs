//! Debezium's encoding of each type's values.

use rowtide_model::{ColumnType, DateTime, Value};

use crate::json::Json;

#[inline(always)]
pub(crate) fn write(value: Value<'_>, ty: &ColumnType, in_key: bool, out: &mut Vec<u8>) {
    match (value, ty) {
        (Value::Null, _) => out.raw("null"),
        (Value::Int(number), _) => out.integer(number),
        (Value::UInt(number), _) => out.integer(number),
        (Value::Float(number), _) => out.float(number),
        (Value::Double(number), _) => out.float(number),
        (Value::Decimal(digits), _) => out.raw(digits),
        (Value::Text(text) | Value::Json(text), _) => out.string(text),
        (Value::Bit(bits), &ColumnType::Bit { bits: width @ 2..=64 }) => {
            out.base64(&bits.to_le_bytes()[..width.div_ceil(8).into()])
        }
        (Value::Bit(bit), _) => out.raw(if bit == 0 { "false" } else { "true" }),
        (Value::Bytes(bytes), &ColumnType::Geometry { point }) => geometry(bytes, point, out),
        (Value::Bytes(bytes), ColumnType::Vector) => vector(bytes, out),
        (Value::Bytes(bytes), _) => out.base64(bytes),
        (Value::Time(time), _) => out.integer(time.micros),
        (Value::Date(date), _) => match date.unix_days() {
            Some(days) => out.integer(days),
            None => impossible(value, date.is_zero() && !in_key, out),
        },
        (Value::DateTime(time), _) => match (time.unix_micros(), ty) {
            (Some(micros), ColumnType::DateTime { precision: ..=3 }) => out.integer(micros.div_euclid(1000)),
            (Some(micros), _) => out.integer(micros),
            (None, _) => impossible(value, time.is_zero() && !in_key, out),
        },
        (Value::Timestamp(time), _) if time.is_zero() => impossible(value, !in_key, out),
        (Value::Timestamp(time), &ColumnType::Timestamp { precision: digits @ ..=6 }) => instant(time, digits, out),
        (Value::Timestamp(time), _) => instant(time, 6, out),
    };
}

/// No number stands for a date that the calendar lacks, so it keeps MySQL's text.
#[cold]
fn impossible<'a>(value: Value<'_>, as_null: bool, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    if as_null { out.raw("null") } else { out.string(&value.to_string()) }
}

/// Writes `"2031-04-05T06:07:08.900Z"`, with `digits` digits of a second.
#[inline]
fn instant(time: DateTime, digits: u8, out: &mut Vec<u8>) -> &mut Vec<u8> {
    let mut text = *b"\"0000-00-00T00:00:00.000000";
    let (year, micros) = (u32::from(time.date.year), time.microsecond);
    let clock = [time.date.month, time.date.day, time.hour, time.minute, time.second].map(u32::from);
    let pairs =
        [year / 100, year, clock[0], clock[1], clock[2], clock[3], clock[4], micros / 10_000, micros / 100, micros];
    for (at, pair) in [1, 3, 6, 9, 12, 15, 18, 21, 23, 25].into_iter().zip(pairs) {
        text[at] += (pair / 10 % 10) as u8;
        text[at + 1] += (pair % 10) as u8;
    }
    out.raw(&text[..if digits == 0 { 20 } else { 21 + usize::from(digits) }]).raw("Z\"")
}

fn geometry<'a>(stored: &[u8], is_point: bool, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    // A NOT NULL column that was added to a table with rows holds no bytes.
    let (srid, wkb) = stored.split_first_chunk().unwrap_or((&[0; 4], &[]));
    out.raw("{");
    // After its byte order, which MySQL keeps little-endian, and its type, a point has two doubles.
    if is_point && let Some(([x, y], [])) = wkb.get(5..).map(<[u8]>::as_chunks) {
        out.raw("\"x\":").float(f64::from_le_bytes(*x)).raw(",\"y\":").float(f64::from_le_bytes(*y)).raw(",");
    }
    out.raw("\"wkb\":").base64(wkb).raw(",\"srid\":");
    match u32::from_le_bytes(*srid) {
        0 => out.raw("null}"),
        srid => out.integer(srid).raw("}"),
    }
}

fn vector<'a>(bytes: &[u8], out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    out.list(bytes.as_chunks().0, |out, float| _ = out.float(f32::from_le_bytes(*float)))
}
