//! `cargo xtask test`: the test suite, against one shared source and one shared Postgres.

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use rowtide_testbed::{
    MysqlServer, PostgresServer, RELEASE_VARIABLE, Release, SHARED_MYSQL_VARIABLE, SHARED_POSTGRES_VARIABLE,
};

use crate::cargo;

const SOURCE_OPTIONS: &[&str] = &[
    "--max-connections=1000",
    "--sync-binlog=0",
    "--innodb-flush-log-at-trx-commit=2",
    // MySQL 9.6 has GTIDs on, and then refuses a transaction that writes to MyISAM too.
    "--loose-gtid-mode=OFF",
    "--loose-enforce-gtid-consistency=OFF",
];

#[derive(clap::Args)]
pub struct Options {
    /// The source: 5.7, 8.0, 8.4, 9.6 or mariadb [default: 8.4, or MariaDB where there is no conda]
    #[arg(long, value_name = "NAME")]
    server: Option<Release>,
    /// Run the tests on each of the five sources in turn
    #[arg(long, conflicts_with = "server")]
    all_servers: bool,
    /// Arguments for `cargo test`, such as `-p rowtide-core NAME -- --nocapture`
    #[arg(value_name = "ARGUMENTS", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    // Clap swallows a leading `--`.
    let swallowed = env::args_os().rev().nth(options.arguments.len()).filter(|argument| argument == "--");
    let arguments: Vec<_> = swallowed.into_iter().chain(options.arguments.clone()).collect();
    let releases = if options.all_servers { Release::ALL.map(Some).to_vec() } else { vec![options.server] };
    let mut failed = Vec::new();
    for release in releases {
        let servers = Servers::start(release)?;
        let release = servers.source.release();
        eprintln!("Testing with the source {release}");
        // At the root, Cargo tests every member; `--workspace` would only override a `-p`.
        if !servers.pass(|cargo| cargo.args(&arguments))? {
            failed.push(release.to_string());
        }
    }
    if failed.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("The tests failed on: {}", failed.join(", "));
    Ok(ExitCode::FAILURE)
}

/// The servers that tests share.
pub struct Servers {
    source: MysqlServer,
    postgres: PostgresServer,
}

impl Servers {
    pub fn start(release: Option<Release>) -> Result<Self> {
        let source = match release {
            Some(release) => MysqlServer::start_release(release, SOURCE_OPTIONS)?,
            None => MysqlServer::start(SOURCE_OPTIONS)?,
        };
        Ok(Self { source, postgres: PostgresServer::start_with(&["--max_connections=300", "--fsync=off"])? })
    }

    /// Runs `cargo test` on them, and says whether it passed.
    pub fn pass(&self, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<bool> {
        let status = configure(cargo::command().arg("test"))
            .env(RELEASE_VARIABLE, self.source.release().to_string())
            .env(SHARED_MYSQL_VARIABLE, self.source.url())
            .env(SHARED_POSTGRES_VARIABLE, self.postgres.url())
            .status()
            .context("cannot run cargo")?;
        Ok(status.success())
    }
}
