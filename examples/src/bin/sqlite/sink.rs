//! A sink that keeps each row as JSON in one SQLite table.
//!
//! It commits the checkpoint with the rows, so no change ever comes twice, and a plain INSERT is enough.

use std::path::Path;

use rowtide::{Batch, Checkpoint, Event, Resume, Row, Sink, SinkContext, SinkError, TableName, Value, async_trait};
use serde_json::Value as Json;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{Sqlite, SqlitePool, Transaction, query};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS mirror (source TEXT NOT NULL, key TEXT NOT NULL, row TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS mirror_key ON mirror (source, key);
    CREATE TABLE IF NOT EXISTS checkpoint (id INTEGER PRIMARY KEY, text TEXT NOT NULL);";
const INSERT: &str = "INSERT INTO mirror VALUES (?, ?, ?)";
const DELETE_ONE: &str = "DELETE FROM mirror WHERE rowid = (SELECT rowid FROM mirror WHERE source = ? AND key = ?)";

pub fn pool(file: &Path) -> SqlitePool {
    let options = SqliteConnectOptions::new().filename(file).create_if_missing(true);
    SqlitePool::connect_lazy_with(options.journal_mode(SqliteJournalMode::Wal))
}

pub struct SqliteSink {
    pool: SqlitePool,
    unflushed: Option<Transaction<'static, Sqlite>>,
}

impl SqliteSink {
    pub fn new(pool: SqlitePool) -> Self {
        Self { pool, unflushed: None }
    }

    async fn take_transaction(&mut self) -> sqlx::Result<Transaction<'static, Sqlite>> {
        match self.unflushed.take() {
            Some(transaction) => Ok(transaction),
            None => self.pool.begin().await,
        }
    }
}

#[async_trait]
impl Sink for SqliteSink {
    async fn open(&mut self, _context: &SinkContext) -> Result<Resume, SinkError> {
        query(SCHEMA).execute(&self.pool).await?;
        let text: Option<String> = sqlx::query_scalar("SELECT text FROM checkpoint").fetch_optional(&self.pool).await?;
        Ok(Resume::From(text.map(|text| text.parse()).transpose()?))
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        let mut transaction = self.take_transaction().await?;
        for event in batch.events() {
            match event {
                Event::Change(change) => {
                    let source = change.table.name.to_string();
                    if let Some(row) = change.before {
                        query(DELETE_ONE).bind(&source).bind(key(row)).execute(&mut *transaction).await?;
                    }
                    if let Some(row) = change.after {
                        query(INSERT).bind(&source).bind(key(row)).bind(json(row)).execute(&mut *transaction).await?;
                    }
                }
                Event::CopyStart { table, .. } => clear(&mut transaction, &table.name).await?,
                Event::Dropped(name, _) => clear(&mut transaction, name).await?,
                _ => {}
            }
        }
        self.unflushed = Some(transaction);
        Ok(())
    }

    async fn flush(&mut self, upto: &Checkpoint) -> Result<(), SinkError> {
        let mut transaction = self.take_transaction().await?;
        query("REPLACE INTO checkpoint VALUES (1, ?)").bind(upto.to_string()).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    async fn close(&mut self) -> Result<(), SinkError> {
        Ok(self.take_transaction().await?.rollback().await?)
    }
}

async fn clear(transaction: &mut Transaction<'_, Sqlite>, table: &TableName) -> sqlx::Result<()> {
    query("DELETE FROM mirror WHERE source = ?").bind(table.to_string()).execute(&mut **transaction).await.map(drop)
}

/// In a table without a key, all of a row's values identify it, and equal rows share them.
fn key(row: Row<'_>) -> String {
    if row.table().key.is_empty() { json(row) } else { row.key().map(to_json).collect::<Json>().to_string() }
}

fn json(row: Row<'_>) -> String {
    let names = row.table().columns.iter().map(|column| &column.name);
    names.zip(row.values().map(to_json)).collect::<Json>().to_string()
}

fn to_json(value: Value<'_>) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Int(number) => number.into(),
        Value::Text(text) | Value::Json(text) => text.into(),
        other => other.to_string().into(),
    }
}
