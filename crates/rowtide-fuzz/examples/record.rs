//! `record OUTPUT SCRIPT…` runs scripts on a new server, each in a database of its own, and saves what it logged.

use std::{env, fs};

use anyhow::{Context, Result};
use mysql::Conn;
use mysql::prelude::Queryable;
use rowtide_testbed::dialect::{GTIDS_ON, numbers};
use rowtide_testbed::{MysqlServer, Signal};

const MAGIC: &[u8] = b"\xFEbin";

fn main() -> Result<()> {
    let output = env::args().nth(1).context("give the output's path, and then the scripts")?;
    let mut server = MysqlServer::start(GTIDS_ON)?;
    let connect = || Conn::new(server.url().as_str());
    connect()?.query_drop("FLUSH LOGS")?;
    let earlier = fs::read_to_string(server.data_folder().join("binlog.index"))?.lines().count() - 1;
    for (number, path) in env::args().skip(2).enumerate() {
        let script = fs::read_to_string(&path)?.replace("$numbers", &numbers(1, 10));
        let mut connection = connect()?;
        connection.query_drop(format!("CREATE DATABASE d{number}"))?;
        connection.select_db(&format!("d{number}"))?;
        for statement in script.split(";\n").filter(|statement| !statement.trim().is_empty()) {
            // A script may have statements for other servers.
            connection.query_drop(statement).unwrap_or_else(|error| eprintln!("{path}: {error}"));
        }
    }
    server.stop(Signal::Term)?;
    let mut log = MAGIC.to_vec();
    for file in fs::read_to_string(server.data_folder().join("binlog.index"))?.lines().skip(earlier) {
        log.extend(&fs::read(server.data_folder().join(file))?[MAGIC.len()..]);
    }
    Ok(fs::write(output, log)?)
}
