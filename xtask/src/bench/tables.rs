//! What a start, a flush and a DDL statement cost with one captured table, and with 5,000.

use anyhow::Result;
use rowtide_testbed::{MysqlServer, PostgresServer};

use super::MYSQL_OPTIONS;
use super::programs::Programs;
use super::state::State;
use crate::text::table;

pub fn run() -> Result<()> {
    let (programs, mysql, postgres) =
        (Programs::build()?, MysqlServer::start(MYSQL_OPTIONS)?, PostgresServer::start()?);
    let row = |count: &str| {
        let (seconds, _) =
            programs.run_embedded(&State::empty()?, &["tables", &mysql.url(), &postgres.url(), count])?;
        let cell = |at: usize| format!("{:.1} ms", seconds[at] * 1000.0);
        anyhow::Ok([count.into(), cell(0), cell(1), cell(2), cell(3)])
    };
    let header = ["Tables", "First copy", "Restart", "An INSERT", "An ALTER TABLE"];
    print!("{}", table(header, 0, [row("1")?, row("5000")?].into_iter()));
    Ok(())
}
