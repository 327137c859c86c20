//! Reads what the engine would, on one connection, and looks at none of it.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result};
use rowtide_mysql::{Address, Connection, Error};

use crate::Source;

/// The server ends the stream of a reader with this id at the end of the log.
const PASSING_READER: u32 = 0;

/// Reads every table the first time, and later the log from there on. Returns the number of bytes.
pub async fn read(source: &Source) -> Result<usize> {
    let mut connection = Connection::open(&Address::parse(&source.url)?).await?;
    connection.query("SET character_set_results = NULL, @source_binlog_checksum = 'CRC32'").await?;
    let start = source.folder.join("start");
    if start.exists() {
        let start = fs::read_to_string(start)?;
        let (file, offset) = start.split_once(' ').context("the start is malformed")?;
        return read_log(connection, file, offset.parse()?).await;
    }
    let end = connection.query("SHOW BINARY LOG STATUS").await?.pop().context("the server has no log")?;
    fs::write(start, format!("{} {}", end.text(0), end.text(1)))?;
    read_tables(connection, source.tables.trim_end_matches(".*")).await
}

async fn read_log(connection: Connection, file: &str, offset: u32) -> Result<usize> {
    let (mut log, mut bytes) = (connection.dump_log(PASSING_READER, file, offset).await?, 0);
    loop {
        match log.next().await {
            Err(Error::Io(error)) if error.kind() == ErrorKind::UnexpectedEof => return Ok(bytes),
            events => bytes += events?.size(),
        }
    }
}

async fn read_tables(mut connection: Connection, database: &str) -> Result<usize> {
    let mut bytes = 0;
    for table in connection.query(&format!("SHOW TABLES FROM {database}")).await? {
        let mut rows = connection.select(&format!("SELECT * FROM {database}.{}", table.text(0))).await?;
        while let Some(packets) = rows.next().await? {
            bytes += packets.size();
        }
    }
    Ok(bytes)
}
