//! A consumer who keeps rows by table name stays equal to the test kit's model.

use std::fs::{self, File};

use rowtide_core::Table;
use rowtide_stdout::StdoutSink;
use rowtide_testkit::{Capability, ReadError, SinkTest};
use serde_json::Value;

fn consume(lines: &str, table: &Table) -> Result<Vec<Value>, ReadError> {
    let identity = |row: &Value| match table.key.is_empty() {
        true => row.clone(),
        false => table.key.iter().map(|&index| row[&table.columns[index].name].clone()).collect(),
    };
    let mut rows = Vec::new();
    for line in lines.lines() {
        let event: Value = serde_json::from_str(line)?;
        if event["source"]["db"] != table.name.database || event["source"]["table"] != table.name.table {
            continue;
        }
        let (before, after) = (&event["before"], &event["after"]);
        if event["op"] == "t" {
            rows.clear();
        }
        let replaced = identity(if before.is_null() && !table.key.is_empty() { after } else { before });
        if let Some(index) = rows.iter().position(|row| identity(row) == replaced) {
            rows.remove(index);
        }
        if !after.is_null() {
            rows.push(after.clone());
        }
    }
    Ok(rows)
}

#[tokio::test]
async fn passes_the_test_kit() {
    let output = tempfile::NamedTempFile::new().unwrap();
    let make_sink = || StdoutSink::to_file(File::options().append(true).open(&output).unwrap());
    // No line tells of a schema change, and the end-to-end tests have a consumer of `m` lines.
    let test = SinkTest::new(make_sink, async |table| consume(&fs::read_to_string(&output)?, table));
    test.without(Capability::SchemaChangeEvents).without(Capability::ActionEvents).run().await.unwrap();
}
