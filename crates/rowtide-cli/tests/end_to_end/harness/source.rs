//! The oracle: a MySQL database, read through another client and converted by the server itself.

use mysql::prelude::Queryable;
use mysql::{Conn, Opts, OptsBuilder, Value};

use super::Row;

pub struct Source {
    pub database: String,
    url: String,
    /// The session of a test's own statements.
    pub connection: Conn,
}

pub struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

pub struct Column {
    pub name: String,
    /// `DATA_TYPE`, such as `varchar`.
    pub kind: String,
    /// The bits of a BIT, or the digits of a second.
    pub size: u32,
    pub in_key: bool,
}

fn open(url: &str, database: Option<&str>) -> Conn {
    let options = OptsBuilder::from_opts(Opts::from_url(url).unwrap());
    Conn::new(options.prefer_socket(false).max_allowed_packet(Some(1 << 30)).db_name(database)).unwrap()
}

pub fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

impl Source {
    pub fn create(url: &str, database: &str) -> Self {
        open(url, None).query_drop(format!("CREATE DATABASE {database}")).unwrap();
        Self { database: database.into(), url: url.into(), connection: open(url, Some(database)) }
    }

    pub fn connect(&self) -> Conn {
        open(&self.url, Some(&self.database))
    }

    /// Runs any number of statements.
    pub fn run(&mut self, sql: &str) {
        let mut results = self.connection.query_iter(sql).unwrap_or_else(|error| panic!("{error}: {sql:.500}"));
        while let Some(rows) = results.iter() {
            rows.for_each(|row| _ = row.unwrap_or_else(|error| panic!("{error}: {sql:.500}")));
        }
    }

    /// Makes the table `name (id INT PRIMARY KEY, v TEXT)` with the ids from 1 to `rows`.
    pub fn fill(&mut self, name: &str, rows: usize) {
        self.run(&format!(
            "CREATE TABLE {name} (id INT PRIMARY KEY, v TEXT); INSERT INTO {name} SELECT n, SHA2(n, 256) FROM {}",
            rowtide_testbed::dialect::numbers(1, rows)
        ));
    }

    pub fn tables(&mut self, only: &[String]) -> Vec<Table> {
        let mut reader = self.connect();
        reader.query_drop("SET time_zone = '+00:00'").unwrap();
        let sql = "SHOW FULL TABLES WHERE Table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')";
        let names: Vec<(String, String)> = reader.query(sql).unwrap();
        let names = names.into_iter().map(|(name, _)| name).filter(|name| only.is_empty() || only.contains(name));
        names.map(|name| read_table(&mut reader, name)).collect()
    }
}

fn read_table(reader: &mut Conn, name: String) -> Table {
    let sql = "SELECT COLUMN_NAME, DATA_TYPE, COALESCE(DATETIME_PRECISION, NUMERIC_PRECISION, 0), COLUMN_KEY = 'PRI' \
               FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION";
    let columns =
        reader.exec_map(sql, (&name,), |(name, kind, size, in_key)| Column { name, kind, size, in_key }).unwrap();
    let texts: Vec<_> = columns.iter().map(Column::as_text).collect();
    let rows = reader.exec_map(format!("SELECT {} FROM {}", texts.join(", "), quote(&name)), (), |row: mysql::Row| {
        let text = |value| match value {
            Value::NULL => None,
            Value::Bytes(text) => Some(String::from_utf8(text).unwrap()),
            Value::Float(number) => Some(format!("{:08x}", number.to_bits())),
            Value::Double(number) => Some(format!("{:016x}", number.to_bits())),
            other => panic!("{other:?} is not text"),
        };
        row.unwrap().into_iter().map(text).collect()
    });
    Table { rows: rows.unwrap(), name, columns }
}

impl Column {
    pub fn is_bytes(&self) -> bool {
        self.is_spatial() || ["binary", "blob", "vector"].iter().any(|kind| self.kind.ends_with(kind))
    }

    pub fn is_spatial(&self) -> bool {
        ["geom", "point", "linestring", "polygon"].iter().any(|kind| self.kind.contains(kind))
    }

    /// Floats as their bits, bytes in hexadecimal, TIME in microseconds, and the rest as the server prints it.
    fn as_text(&self) -> String {
        let name = quote(&self.name);
        match self.kind.as_str() {
            "float" | "double" => name,
            _ if self.is_bytes() => format!("LOWER(HEX({name}))"),
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "bit" | "year" => {
                format!("CAST({name} + 0 AS CHAR)")
            }
            "datetime" | "timestamp" => {
                format!("RPAD(CONCAT({name}, '{}'), 26, '0')", if self.size == 0 { "." } else { "" })
            }
            "time" => format!(
                "CAST(IF({name} LIKE '-%', -1, 1) * ((HOUR({name}) * 3600 + MINUTE({name}) * 60 + SECOND({name})) \
                 * 1000000 + MICROSECOND({name})) AS CHAR)"
            ),
            // MySQL 5.7 leaves these two characters as they are, which is not JSON.
            "json" => {
                format!(r"REPLACE(REPLACE(CONVERT({name} USING utf8mb4), _utf8mb4 x'1F', '\\u001f'), '\n', '\\n')")
            }
            _ => format!("CONVERT({name} USING utf8mb4)"),
        }
    }
}
