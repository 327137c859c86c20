//! A consumer of standard output, who keeps rows by table name and insists on a valid changelog.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use serde_json::value::RawValue;

use super::source::{Column, Table};
use super::{Row, require, same_rows};

/// Each column's JSON text, so that numbers keep their digits.
type JsonRow = BTreeMap<String, String>;

#[derive(Default)]
pub struct Consumer {
    path: PathBuf,
    read_bytes: u64,
    /// The rows of each table by their key, which is the whole row if the table has none.
    tables: HashMap<String, HashMap<JsonRow, Vec<JsonRow>>>,
    /// Whether lines may repeat, as they may after a crash.
    pub forgives_repeats: bool,
    /// Tables whose rows are a multiset although the source has a key.
    pub keyless: Vec<String>,
    /// Columns that it does not keep.
    pub ignored_columns: Vec<String>,
    /// The `op` of each line so far.
    pub ops: String,
    pub sources: Vec<Value>,
}

impl Consumer {
    pub fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn count(&self, op: char) -> usize {
        self.ops.matches(op).count()
    }

    pub fn compare(&mut self, tables: &[Table]) -> Result<(), String> {
        self.read(tables);
        for table in tables {
            let held = self.tables.get(&table.name).into_iter().flat_map(HashMap::values).flatten();
            let found = held.map(|row| as_source_text(table, row)).collect::<Result<_, _>>()?;
            let expected = table.rows.iter().map(|row| as_stream_holds(table, row)).collect();
            same_rows("stdout", table, expected, found)?;
        }
        let mut others = self.tables.iter().filter(|(name, _)| tables.iter().all(|table| table.name != **name));
        require(others.all(|(_, rows)| rows.values().all(Vec::is_empty)), "stdout has rows of other tables")
    }

    fn read(&mut self, tables: &[Table]) {
        let (mut file, mut bytes) = (File::open(&self.path).unwrap(), Vec::new());
        file.seek(SeekFrom::Start(self.read_bytes)).and_then(|_| file.read_to_end(&mut bytes)).unwrap();
        for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            self.read_bytes += line.len() as u64;
            self.apply(str::from_utf8(line).unwrap(), tables);
        }
    }

    fn apply(&mut self, line: &str, tables: &[Table]) {
        let fields: HashMap<&str, &RawValue> = serde_json::from_str(line).unwrap();
        let row = |name| {
            let row: Option<BTreeMap<String, &RawValue>> = serde_json::from_str(fields[name].get()).unwrap();
            row.map(|row| {
                JsonRow::from_iter(
                    row.into_iter()
                        .filter(|(name, _)| !self.ignored_columns.contains(name))
                        .map(|(name, value)| (name, value.get().to_owned())),
                )
            })
        };
        let (before, after, op) = (row("before"), row("after"), &fields["op"].get()[1..2]);
        assert_eq!((before.is_some(), after.is_some()), ("ud".contains(op), "rcu".contains(op)), "{line:.500}");
        let source: Value = serde_json::from_str(fields["source"].get()).unwrap();
        let name = source["table"].as_str().unwrap().to_owned();
        self.ops += op;
        self.sources.push(source);

        let table = tables.iter().find(|table| table.name == name && !self.keyless.contains(&name));
        let key_columns: Vec<_> =
            table.iter().flat_map(|table| &table.columns).filter(|column| column.in_key).collect();
        let key = |row: &JsonRow| {
            let key = key_columns.iter().map(|column| Some((column.name.clone(), row.get(&column.name)?.clone())));
            key.collect::<Option<JsonRow>>().filter(|key| !key.is_empty())
        };
        let rows = self.tables.entry(name).or_default();
        if op == "t" {
            rows.clear();
        }
        if let (Some(before), Some(after)) = (&before, &after) {
            assert_eq!(key(before), key(after), "an update changes the key: {line:.500}");
        }
        if let Some(before) = before {
            let held = rows.get_mut(&key(&before).unwrap_or(before.clone())).and_then(Vec::pop);
            assert!(self.forgives_repeats || held == Some(before), "the consumer held {held:.80?}: {line:.500}");
        }
        match after.map(|after| (key(&after), after)) {
            Some((Some(key), after)) => {
                let held = rows.insert(key, vec![after]).unwrap_or_default();
                assert!(self.forgives_repeats || held.is_empty(), "the consumer has this key: {line:.500}");
            }
            Some((None, after)) => rows.entry(after.clone()).or_default().push(after),
            None => {}
        }
    }
}

/// A zero date outside a key is null.
fn as_stream_holds(table: &Table, row: &Row) -> Row {
    let is_null = |column: &Column, text: &str| {
        ["date", "datetime", "timestamp"].contains(&column.kind.as_str())
            && !column.in_key
            && "0000-00-00 00:00:00.000000".starts_with(text)
    };
    table.columns.iter().zip(row).map(|(column, text)| text.clone().filter(|text| !is_null(column, text))).collect()
}

fn as_source_text(table: &Table, row: &JsonRow) -> Result<Row, String> {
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
