//! Compares the shop in MySQL and in Postgres, value by value.

use anyhow::{Context, Result, bail};
use mysql::prelude::Queryable;
use postgres::{NoTls, SimpleQueryMessage};
use rowtide_testbed::{MysqlServer, PostgresServer};

use crate::text::thousands;

const TABLES: [&str; 2] = ["shop.customers", "shop.orders"];

/// Both servers print the shop's types alike, so text is enough.
type Row = Vec<Option<String>>;

pub struct Sides {
    source: mysql::Conn,
    target: postgres::Client,
}

impl Sides {
    pub fn connect(source: &MysqlServer, target: &PostgresServer) -> Result<Self> {
        let source = mysql::Conn::new(source.url().as_str())?;
        Ok(Self { source, target: postgres::Client::connect(&target.url(), NoTls)? })
    }

    /// Compares, and shows the outcome.
    pub fn show(&mut self) -> Result<()> {
        for (table, rows) in self.compare()? {
            println!("  {table:<15} {:>5} rows, every value equal in MySQL and Postgres", thousands(rows));
        }
        Ok(())
    }

    /// Each table with its number of rows, or the first difference as an error.
    pub fn compare(&mut self) -> Result<Vec<(&'static str, u64)>> {
        TABLES.into_iter().map(|table| Ok((table, self.compare_table(table)?))).collect()
    }

    fn compare_table(&mut self, table: &str) -> Result<u64> {
        let (source, target) = (self.read_source(table)?, self.read_target(table)?);
        match (0..source.len().max(target.len())).find(|&row| source.get(row) != target.get(row)) {
            Some(row) => bail!("{table} differs: MySQL has {:?}, Postgres has {:?}", source.get(row), target.get(row)),
            None => Ok(source.len() as u64),
        }
    }

    fn read_source(&mut self, table: &str) -> Result<Vec<Row>> {
        let as_text = |row: mysql::Row| row.unwrap().into_iter().map(mysql::from_value).collect();
        Ok(self.source.query_map(select(table), as_text)?)
    }

    fn read_target(&mut self, table: &str) -> Result<Vec<Row>> {
        let messages =
            self.target.simple_query(&select(table)).with_context(|| format!("cannot read {table} in Postgres"))?;
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|column| row.get(column).map(String::from)).collect())
            }
            _ => None,
        });
        Ok(rows.collect())
    }
}

fn select(table: &str) -> String {
    format!("SELECT * FROM {table} ORDER BY id")
}
