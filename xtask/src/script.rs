//! Runs SQL scripts on MySQL.

use anyhow::Result;
use mysql::prelude::Queryable;
use rowtide_testbed::MysqlServer;

pub fn run(script: &str, server: &MysqlServer) -> Result<()> {
    run_on(script, &mut mysql::Conn::new(server.url().as_str())?)
}

pub fn run_on(script: &str, connection: &mut mysql::Conn) -> Result<()> {
    // Dropping the results unread would hide an error in any statement but the first.
    let mut results = connection.query_iter(script)?;
    while let Some(mut rows) = results.iter() {
        rows.try_for_each(|row| row.map(drop))?;
    }
    Ok(())
}
