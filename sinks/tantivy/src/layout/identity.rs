//! The terms that tell which table and row a document belongs to, and which rows it refers to.

use rowtide_core::{Row, Table, TableName, Value};
use sha2::{Digest, Sha256};

use super::{ordered, stored};

/// The rest of a longer identity is hashed, since tantivy cuts a term at 65,530 bytes.
const MAX_LENGTH: usize = 1024;

/// MySQL allows no NUL in a name, so this cannot be taken for another table's, or for the start of it.
pub fn of_table(name: &TableName) -> String {
    [&name.database, "\0", &name.table, "\0"].concat()
}

pub fn table_name(term: &str) -> Option<TableName> {
    term.strip_suffix('\0')?.split_once('\0').map(|(database, table)| TableName::new(database, table))
}

/// The table's term and then the key. It mostly sorts like the key, which lets the writer tell a new row.
pub fn of_key(row: Row<'_>) -> Vec<u8> {
    with_values(of_table(&row.table().name).into_bytes(), row.key())
}

/// The columns of each foreign key that has an action.
pub fn action_keys(table: &Table) -> impl Iterator<Item = &[usize]> {
    table.foreign_keys.iter().filter(|key| key.has_action()).map(|key| &key.columns[..])
}

/// The term of each such key, unless a NULL makes it refer to nothing.
pub fn references(row: Row<'_>) -> impl Iterator<Item = Vec<u8>> {
    action_keys(row.table()).filter_map(move |columns| {
        let values = || columns.iter().map(|&column| row.value(column));
        values().all(|value| value != Value::Null).then(|| of_reference(row.table(), columns, values()))
    })
}

/// The term of the table's rows that have `values` in a foreign key's `columns`.
pub fn of_reference<'a>(table: &Table, columns: &[usize], values: impl Iterator<Item = Value<'a>>) -> Vec<u8> {
    let mut start = of_table(&table.name);
    start.extend(columns.iter().flat_map(|&column| [&table.columns[column].name, "\0"]).chain(["\0"]));
    with_values(start.into_bytes(), values)
}

fn with_values<'a>(mut id: Vec<u8>, values: impl Iterator<Item = Value<'a>>) -> Vec<u8> {
    for value in values {
        match value {
            Value::Text(text) | Value::Json(text) => write_bytes(text.as_bytes(), &mut id),
            Value::Bytes(bytes) => write_bytes(bytes, &mut id),
            _ if ordered::write(value, &mut id) => {}
            _ => id.push(0),
        }
    }
    if id.len() > MAX_LENGTH {
        let hash = Sha256::digest(&id[MAX_LENGTH..]);
        id.splice(MAX_LENGTH.., hash);
    }
    id
}

fn write_bytes(bytes: &[u8], id: &mut Vec<u8>) {
    id.push(b's');
    for &byte in bytes {
        if byte == 0 { id.extend([0, 1]) } else { id.push(byte) }
    }
    id.extend([0, 0]);
}

/// What equal rows of one table without a key have in common. It outlasts a move of a column, and a new one that is NULL.
pub type RowHash = [u8; 16];

pub fn hash(row: Row<'_>) -> RowHash {
    let table = row.table();
    let mut columns = table.identity();
    columns.retain(|&column| row.value(column) != Value::Null);
    columns.sort_unstable_by_key(|&column| &table.columns[column].name);
    let mut content = of_table(&table.name).into_bytes();
    stored::write(row, columns.into_iter(), &mut content);
    *Sha256::digest(content).first_chunk().expect("a digest has 32 bytes")
}

/// One of several equal rows. It starts with a NUL, as no table's term does.
pub fn of_occurrence(hash: RowHash, occurrence: u64) -> Vec<u8> {
    [&[0], &hash[..], &occurrence.to_be_bytes()].concat()
}

pub fn occurrence(id: &[u8]) -> Option<u64> {
    id.last_chunk().copied().map(u64::from_be_bytes)
}
