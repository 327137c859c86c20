//! The search index, with its stored values read back into the source's text for each.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rowtide::{Hit, SearchReader};
use serde_json::Value;

use super::source::{Column, Table};
use super::{require, same_rows};

pub struct Index {
    pub folder: PathBuf,
}

impl Index {
    /// The value of `--sink`.
    pub fn sink(&self) -> String {
        format!("tantivy:{}", self.folder.display())
    }

    pub fn compare(&self, tables: &[Table]) -> Result<(), String> {
        let all = SearchReader::open(&self.folder).and_then(|reader| reader.search("*", usize::MAX));
        let mut hits = all.map_err(|error| error.to_string())?;
        for table in tables {
            let row = |hit: Hit| {
                let text = |column: &Column| Some(as_text(column, hit.row.get(&column.name)?));
                let row = table.columns.iter().map(text).collect::<Option<Vec<_>>>();
                row.filter(|row| row.len() == hit.row.len())
                    .ok_or(format!("the index has other columns: {}", table.name))
            };
            let found = hits.extract_if(.., |hit| hit.table.table == table.name).map(row).collect::<Result<_, _>>()?;
            same_rows("the index", table, table.rows.clone(), found)?;
        }
        require(hits.is_empty(), "the index has other tables")
    }
}

/// A value of another type than the column's, as before a DDL statement has arrived, stays as it is.
fn as_text(column: &Column, value: &Value) -> Option<String> {
    Some(match (column.kind.as_str(), value) {
        (_, Value::Null) => return None,
        ("float", Value::Number(number)) => format!("{:08x}", number.to_string().parse::<f32>().unwrap().to_bits()),
        ("double", Value::Number(number)) => format!("{:016x}", number.as_f64().unwrap().to_bits()),
        ("time", Value::String(time)) => micros(time).map_or(time.clone(), |micros| micros.to_string()),
        (_, Value::String(text)) if column.is_bytes() => STANDARD.decode(text).map_or(text.clone(), hex::encode),
        (_, Value::String(text)) => text.clone(),
        (_, other) => other.to_string(),
    })
}

fn micros(time: &str) -> Option<i64> {
    let parts = time.trim_start_matches('-').split([':', '.']).zip([3_600_000_000, 60_000_000, 1_000_000, 1]);
    let micros: i64 = parts.map(|(part, unit)| Some(part.parse::<i64>().ok()? * unit)).sum::<Option<_>>()?;
    Some(if time.starts_with('-') { -micros } else { micros })
}
