//! A consumer of standard output, who keeps rows by table name and insists on a valid changelog.

mod action;
mod encoding;
mod held;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;
use serde_json::value::RawValue;

use self::held::Held;
use super::require;
use super::source::Table;

/// Each column's JSON text, so that numbers keep their digits.
type JsonRow = BTreeMap<String, String>;

#[derive(Default)]
pub struct Consumer {
    path: PathBuf,
    read_bytes: u64,
    tables: HashMap<String, Held>,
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
        tables.iter().try_for_each(|table| self.tables.entry(table.name.clone()).or_default().compare(table))?;
        let mut others = self.tables.iter().filter(|(name, _)| tables.iter().all(|table| table.name != **name));
        require(others.all(|(_, held)| held.is_empty()), "stdout has rows of other tables")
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
        let [before, after] = ["before", "after"].map(|name| self.values(fields[name]));
        let op = &fields["op"].get()[1..2];
        assert_eq!((before.is_some(), after.is_some()), ("ud".contains(op), "rcu".contains(op)), "{line:.500}");
        let source: Value = serde_json::from_str(fields["source"].get()).unwrap();
        let name = source["table"].as_str().unwrap().to_owned();
        self.ops += op;
        self.sources.push(source);

        let Some(columns) =
            before.as_ref().or(after.as_ref()).map(|row| row.iter().map(|(name, _)| name.clone()).collect())
        else {
            let Some(message) = fields.get("message") else { return drop(self.tables.remove(&name)) };
            let parts: HashMap<&str, &RawValue> = serde_json::from_str(message.get()).unwrap();
            let [selected, set] = ["where", "set"].map(|part| self.values(parts[part]).map(JsonRow::from_iter));
            let message: Value = serde_json::from_str(message.get()).unwrap();
            return action::apply(
                &mut self.tables,
                &name,
                &message,
                &selected.unwrap(),
                set.as_ref(),
                &message["steps"],
            );
        };
        let table = tables.iter().find(|table| table.name == name && !self.keyless.contains(&name));
        let key = table.iter().flat_map(|table| &table.columns).filter(|column| column.in_key);
        let held = self.tables.entry(name).or_default();
        held.set_shape(columns, key.map(|column| column.name.clone()).collect());

        let [before, after] = [before, after].map(|row| row.map(JsonRow::from_iter));
        if let (Some(before), Some(after)) = (&before, &after) {
            assert_eq!(held.key_of(before), held.key_of(after), "an update changes the key: {line:.500}");
        }
        let had_old_row = before.is_none_or(|row| held.remove(&row));
        let lacked_new_row = after.is_none_or(|row| held.add(row));
        assert!(self.forgives_repeats || (had_old_row && lacked_new_row), "not a valid change: {line:.1000}");
    }

    /// The names and JSON texts of an object, in the order of the line.
    fn values(&self, object: &RawValue) -> Option<Vec<(String, String)>> {
        let values: Option<BTreeMap<String, &RawValue>> = serde_json::from_str(object.get()).unwrap();
        let mut values: Vec<_> = values?.into_iter().filter(|(name, _)| !self.ignored_columns.contains(name)).collect();
        values.sort_by_key(|(_, value)| value.get().as_ptr());
        Some(values.into_iter().map(|(name, value)| (name, value.get().to_owned())).collect())
    }
}
