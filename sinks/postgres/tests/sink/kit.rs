//! The sink passes the public test kit.

use rowtide_core::{Table, TableName};
use rowtide_postgres::PostgresSink;
use rowtide_testkit::SinkTest;
use sqlx::{Connection, PgConnection};

use crate::harness::Database;

#[test]
fn passes_the_test_kit() {
    let database = Database::new();
    let read_rows = async |table: &Table| {
        let TableName { database: schema, table } = &table.name;
        let select = sqlx::AssertSqlSafe(format!(r#"SELECT to_json(t)::text FROM "{schema}"."{table}" t"#));
        let mut connection = PgConnection::connect(&database.url).await?;
        let rows: Vec<String> = sqlx::query_scalar(select).fetch_all(&mut connection).await?;
        rows.iter().map(|row| Ok(row.parse::<serde_json::Value>()?)).collect()
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(SinkTest::new(|| PostgresSink::new(&database.url), read_rows).run()).unwrap();
}
