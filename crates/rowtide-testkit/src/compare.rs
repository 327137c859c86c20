//! Compares a store's rows with the model's, in any order and whatever types the store gave their values.

use rowtide_core::Table;
use serde_json::Value as Json;

use crate::failure::Mismatch;

pub(crate) fn compare(table: &Table, expected: &[Json], found: &[Json], moment: &str) -> Result<(), Mismatch> {
    let print = |rows: &[Json]| rows.iter().map(|row| print_row(table, row)).collect::<Vec<_>>();
    let (mut missing, mut surplus) = (print(expected), print(found));
    missing.retain(|row| surplus.iter().position(|other| other == row).map(|at| surplus.remove(at)).is_none());
    if missing.is_empty() && surplus.is_empty() {
        return Ok(());
    }
    let list = |label: &str, rows: &[String]| rows.iter().map(|row| format!("\n  {label} {row}")).collect::<String>();
    Err(Mismatch::new(
        format!("{} rows in {} {moment}", expected.len(), table.name),
        format!("{} rows{}{}", found.len(), list("missing", &missing), list("surplus", &surplus)),
    ))
}

fn print_row(table: &Table, row: &Json) -> String {
    if !row.is_object() {
        return format!("{row}, which is not a map from column names to values");
    }
    let values = table.columns.iter().map(|column| match &row[&column.name] {
        Json::Null => format!("{}=NULL", column.name),
        Json::String(text) => format!("{}={text:?}", column.name),
        other => format!("{}={:?}", column.name, other.to_string()),
    });
    values.collect::<Vec<_>>().join(" ")
}
