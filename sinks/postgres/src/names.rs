//! The Postgres names of schemas, tables, columns and indexes, and quoting.

use rowtide_core::TableName;
use sha2::{Digest, Sha256};

const MAX_BYTES: usize = 63;
const HASH_DIGITS: usize = 16;
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// A table in Postgres.
#[derive(Clone)]
pub struct Relation {
    pub schema: String,
    table: String,
}

impl Relation {
    /// The table that readers see.
    pub fn live(source: &TableName) -> Self {
        let database = source.database.as_str();
        let reserved = database.starts_with("pg_") || matches!(database, "rowtide" | "information_schema");
        Self { schema: fit(database, reserved), table: fit(&source.table, false) }
    }

    /// The table that a re-copy fills.
    pub fn staging(table_id: i64) -> Self {
        Self { schema: "rowtide".to_owned(), table: format!("staging_{table_id}") }
    }

    /// The name of the sink's index on the table. Indexes and tables share a namespace, so it has the form of a
    /// changed name, with the hash of a text that is no table's name.
    pub fn index(&self) -> String {
        changed(&format!("{}_key", self.table), &format!("{}\0", self.table))
    }

    /// The name of the sink's index for a foreign key, whose columns `signature` describes.
    pub fn foreign_key_index(&self, signature: &str) -> String {
        changed(&format!("fk_{}", self.table), &format!("{}\0{signature}", self.table))
    }

    pub fn is_foreign_key_index(&self, name: &str) -> bool {
        name.starts_with("_fk_") && looks_changed(name) && name != self.index()
    }
}

/// Writes the quoted name, for SQL.
impl std::fmt::Display for Relation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", quote(&self.schema), quote(&self.table))
    }
}

pub fn column(source: &str) -> String {
    fit(source, SYSTEM_COLUMNS.contains(&source))
}

/// A name that no other column has, for a column on its way from one name to another.
pub fn column_in_transit(position: usize) -> String {
    changed("renamed", &format!("\0{position}"))
}

/// A name that looks changed is changed too, so that it cannot meet the one that it looks like.
fn fit(name: &str, reserved: bool) -> String {
    if reserved || name.len() > MAX_BYTES || looks_changed(name) { changed(name, name) } else { name.to_owned() }
}

fn changed(stem: &str, hashed: &str) -> String {
    let stem = &stem[..stem.floor_char_boundary(MAX_BYTES - HASH_DIGITS - 2)];
    format!("_{stem}_{}", hex::encode(&Sha256::digest(hashed)[..HASH_DIGITS / 2]))
}

fn looks_changed(name: &str) -> bool {
    let is_hash =
        |text: &str| text.len() == HASH_DIGITS && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    name.strip_prefix('_').and_then(|rest| rest.rsplit_once('_')).is_some_and(|(_, last)| is_hash(last))
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A string constant that reads the same under any `standard_conforming_strings`.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// Joins `items` with commas.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}
