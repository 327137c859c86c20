//! `cargo xtask test`: the test suite, against one shared MySQL and one shared Postgres.

use std::env;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rowtide_testbed::{MysqlServer, PostgresServer, SHARED_MYSQL_VARIABLE, SHARED_POSTGRES_VARIABLE};

use crate::cargo;

#[derive(clap::Args)]
pub struct Options {
    /// Arguments for `cargo test`, such as `-p rowtide-core NAME -- --nocapture`
    #[arg(value_name = "ARGUMENTS", trailing_var_arg = true, allow_hyphen_values = true)]
    _arguments: Vec<String>,
}

pub fn run() -> Result<ExitCode> {
    eprintln!("Starting MySQL and Postgres");
    let mysql =
        MysqlServer::start(&["--max-connections=1000", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"])?;
    let postgres = PostgresServer::start_with(&["--max_connections=300", "--fsync=off"])?;
    // At the root, Cargo tests every member; `--workspace` would only override a `-p`.
    let status = cargo::command()
        .arg("test")
        // As typed: clap would swallow a leading `--`.
        .args(env::args_os().skip(2))
        .env(SHARED_MYSQL_VARIABLE, mysql.url())
        .env(SHARED_POSTGRES_VARIABLE, postgres.url())
        .status()
        .context("cannot run cargo")?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}
