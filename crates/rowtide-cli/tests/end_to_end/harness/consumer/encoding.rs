//! From the stream's JSON back to the source's text for each value.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::JsonRow;
use crate::harness::source::{Column, Table};
use crate::harness::{Row, require};

/// A zero date outside a key is null.
pub fn as_stream_holds(table: &Table, row: &Row) -> Row {
    let is_null = |column: &Column, text: &str| {
        ["date", "datetime", "timestamp"].contains(&column.kind.as_str())
            && !column.in_key
            && "0000-00-00 00:00:00.000000".starts_with(text)
    };
    table.columns.iter().zip(row).map(|(column, text)| text.clone().filter(|text| !is_null(column, text))).collect()
}

pub fn as_source_text(table: &Table, row: &JsonRow) -> Result<Row, String> {
    require(row.len() == table.columns.len(), "stdout has other columns")?;
    let text = |column: &Column| match row.get(&column.name).map(String::as_str) {
        Some("null") => Ok(None),
        json => json
            .and_then(|json| decode(column, json))
            .map(Some)
            .ok_or(format!("stdout: {json:.80?} in {}", column.name)),
    };
    table.columns.iter().map(text).collect()
}

/// Undoes Debezium's encoding.
fn decode(column: &Column, json: &str) -> Option<String> {
    let string = || serde_json::from_str::<String>(json).ok();
    let epoch = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);
    let after_epoch = |unit: i64| {
        epoch.checked_add(jiff::SignedDuration::from_micros(json.parse::<i64>().ok()?.checked_mul(unit)?)).ok()
    };
    let format = |time: jiff::civil::DateTime| time.strftime("%F %T%.6f").to_string();
    Some(match column.kind.as_str() {
        "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "year" | "time" => json.into(),
        "float" => format!("{:08x}", json.parse::<f32>().ok()?.to_bits()),
        "double" => format!("{:016x}", json.parse::<f64>().ok()?.to_bits()),
        "bit" if column.size == 1 => u8::from(json.parse::<bool>().ok()?).to_string(),
        "bit" => {
            STANDARD.decode(string()?).ok()?.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)).to_string()
        }
        "vector" => hex::encode(Vec::from_iter(
            serde_json::from_str::<Vec<f32>>(json).ok()?.iter().flat_map(|x| x.to_le_bytes()),
        )),
        _ if column.is_spatial() => {
            let shape: Value = serde_json::from_str(json).ok()?;
            let srid = shape["srid"].as_u64().unwrap_or(0) as u32;
            hex::encode(srid.to_le_bytes()) + &hex::encode(STANDARD.decode(shape["wkb"].as_str()?).ok()?)
        }
        _ if column.is_bytes() => hex::encode(STANDARD.decode(string()?).ok()?),
        "date" | "datetime" | "timestamp"
            if string().is_some_and(|text| text[..10].parse::<jiff::civil::Date>().is_err()) =>
        {
            string()?
        }
        "date" => after_epoch(86_400_000_000)?.date().to_string(),
        "datetime" => format(after_epoch(if column.size <= 3 { 1000 } else { 1 })?),
        "timestamp" => format(string()?.strip_suffix('Z')?.parse().ok()?),
        _ => string()?,
    })
}
