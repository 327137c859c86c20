//! What a start, a flush and a DDL statement cost with one captured table, and with 5,000.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use rowtide_testbed::{MysqlServer, PostgresServer};

use super::MYSQL_OPTIONS;
use super::programs::Programs;

pub fn run() -> Result<()> {
    let (programs, mysql, postgres) =
        (Programs::build()?, MysqlServer::start(MYSQL_OPTIONS)?, PostgresServer::start()?);
    println!("| Tables | First copy | Restart | Commit to Postgres | ALTER TABLE to Postgres |\n|--:|--:|--:|--:|--:|");
    for count in ["1", "5000"] {
        let arguments = ["tables", &mysql.url(), &postgres.url(), count];
        let output = Command::new(&programs.embedded).args(arguments).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "the run with {count} tables failed; its output is above");
        let cell = |seconds: &str| Ok(format!(" {:.1} ms |", seconds.parse::<f64>()? * 1000.0));
        println!("| {count} |{}", String::from_utf8(output.stdout)?.lines().map(cell).collect::<Result<String>>()?);
    }
    Ok(())
}
