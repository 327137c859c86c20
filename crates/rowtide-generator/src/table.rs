//! A random table, and writes to it.

use fastrand::Rng;

use crate::Flavor;
use crate::charsets::Charset;
use crate::kind::Kind;

/// Yields SQL for one table, and remembers what that SQL has made of it.
///
/// The table always has an integer column `id`, which is its key unless it has none.
#[derive(Clone, Debug)]
pub struct RandomTable {
    pub(crate) name: String,
    pub(crate) rng: Rng,
    pub(crate) flavor: Flavor,
    pub(crate) has_key: bool,
    /// All but `id`, in no order.
    pub(crate) columns: Vec<Column>,
    /// Each index's name, and the numbers of its columns.
    pub(crate) indexes: Vec<(String, Vec<u32>)>,
    last_number: u32,
    last_id: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    /// It stays when the name changes.
    pub(crate) number: u32,
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) nullable: bool,
}

impl RandomTable {
    /// A table that SQL calls `name`. The same seed and calls give the same statements.
    pub fn new(name: impl Into<String>, seed: u64, flavor: Flavor) -> Self {
        let (name, rng) = (name.into(), Rng::with_seed(seed));
        Self { name, rng, flavor, has_key: true, columns: Vec::new(), indexes: Vec::new(), last_number: 0, last_id: 0 }
    }

    /// CREATE TABLE, which comes first. After the table is dropped, it makes another.
    pub fn create(&mut self) -> String {
        (self.has_key, self.indexes, self.last_id) = (self.rng.u8(..5) > 0, Vec::new(), 0);
        self.columns = (0..self.rng.u8(2..9)).map(|_| self.new_column()).collect();
        let columns: Vec<_> = self.columns.clone().iter().map(|column| self.definition(column)).collect();
        let key = if self.has_key { " PRIMARY KEY" } else { "" };
        let charset = Charset::random(&mut self.rng, self.flavor).name;
        format!("CREATE TABLE {} (id INT NOT NULL{key}, {}) CHARSET {charset}", self.name, columns.join(", "))
    }

    /// An INSERT of one to three rows.
    pub fn insert(&mut self) -> String {
        let names: String = self.columns.iter().map(|column| format!(", `{}`", column.name)).collect();
        let rows: Vec<_> = (0..self.rng.u8(1..=3)).map(|_| self.new_row()).collect();
        format!("INSERT INTO {} (id{names}) VALUES {}", self.name, rows.join(", "))
    }

    /// An INSERT, an UPDATE or a DELETE.
    pub fn write(&mut self) -> String {
        let id = self.rng.u32(..=self.last_id);
        let column = &self.columns[self.rng.usize(..self.columns.len())];
        match self.rng.u8(..5) {
            0 => format!("DELETE FROM {} WHERE id = {id}", self.name),
            1 | 2 => {
                let value = column.value(&mut self.rng);
                format!("UPDATE {} SET `{}` = {value} WHERE id BETWEEN {id} AND {id} + 2", self.name, column.name)
            }
            _ => self.insert(),
        }
    }

    fn new_row(&mut self) -> String {
        self.last_id += 1;
        let values: String = self.columns.iter().map(|column| format!(", {}", column.value(&mut self.rng))).collect();
        format!("({}{values})", self.last_id)
    }

    pub(crate) fn new_name(&mut self) -> String {
        self.last_number += 1;
        format!("{}{}", crate::pick(&mut self.rng, &["c", "C_", "ca", "a b", "列"]), self.last_number)
    }

    pub(crate) fn new_column(&mut self) -> Column {
        let (name, kind) = (self.new_name(), Kind::random(&mut self.rng, self.flavor));
        let must_be_nullable = matches!(kind, Kind::Timestamp(_) | Kind::Json | Kind::Geometry(_));
        Column { number: self.last_number, name, kind, nullable: must_be_nullable || self.rng.bool() }
    }

    pub(crate) fn definition(&mut self, column: &Column) -> String {
        let (kind, rng) = (column.kind, &mut self.rng);
        let has_default = rng.bool() || !column.nullable && !kind.has_implicit_default();
        let default = kind.default(rng).filter(|_| has_default).map(|value| format!(" DEFAULT {value}"));
        let null = if column.nullable { "NULL" } else { "NOT NULL" };
        let comment = crate::pick(rng, &["", "", " COMMENT 'a, (b'", " /* , DROP id */"]);
        format!("`{}` {} {null}{}{comment}", column.name, kind.sql(rng), default.unwrap_or_default())
    }
}

impl Column {
    fn value(&self, rng: &mut Rng) -> String {
        if self.nullable && rng.u8(..5) == 0 { "NULL".into() } else { self.kind.value(rng) }
    }
}
