//! What a workload is, and those that have targets of their own.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rowtide_testbed::{MysqlServer, Proxy};

use crate::script;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Job {
    /// Reading the log that the load writes
    Log,
    /// The first copy of what the load leaves
    Copy,
}

#[derive(Default)]
pub struct Workload {
    pub name: &'static str,
    pub is_breadth: bool,
    pub jobs: &'static [Job],
    /// All its tables are captured.
    pub database: &'static str,
    pub tables: Vec<String>,
    /// A number that each table has, whose sum shows that Postgres is right.
    pub summed: &'static str,
    pub setup: Vec<Step>,
    pub load: Vec<Step>,
    /// How many changes to captured rows the load logs.
    pub changes: u64,
    /// A statement that is run again and again during each copy. It changes no digest.
    pub meanwhile: Option<String>,
    /// The network's, to each server.
    pub round_trip: Duration,
    /// Whether every change names its row by a key.
    pub is_by_key: bool,
    pub feeds_all_sinks: bool,
    /// pg_chameleon follows only MySQL 8.0, with the columns' names in the log.
    pub is_for_chameleon: bool,
    /// For Postgres: a script that makes files in `$folder` from the final rows, and after a line `-- Timed:` makes the
    /// log's changes from those files.
    pub postgres_alone: Option<&'static str>,
}

pub enum Step {
    Sql(String),
    /// sysbench's arguments, less the connection.
    Sysbench(String),
}

pub fn bulk() -> Workload {
    Workload {
        name: "bulk",
        jobs: &[Job::Log, Job::Copy],
        database: "shop",
        tables: vec!["orders".into()],
        summed: "total",
        setup: vec![Step::Sql(include_str!("../../sql/bulk.sql").into())],
        load: vec![Step::Sql("CALL shop.churn(1000)".into())],
        changes: 1_500_000,
        is_by_key: true,
        postgres_alone: Some(include_str!("../../sql/bulk-postgres.sql")),
        ..Workload::default()
    }
}

pub fn small() -> Workload {
    sysbench("small", 200_000)
}

/// A quarter of [`small`], which keeps pg_chameleon's runs to about a minute.
pub fn small_on_8_0() -> Workload {
    Workload { is_for_chameleon: true, ..sysbench("small-8.0", 50_000) }
}

fn sysbench(name: &'static str, transactions: u64) -> Workload {
    let step = |command: &str| Step::Sysbench(format!("oltp_write_only --table-size=100000 {command}"));
    Workload {
        name,
        jobs: &[Job::Log],
        database: "sbtest",
        tables: vec!["sbtest1".into()],
        summed: "k",
        setup: vec![Step::Sql("CREATE DATABASE sbtest".into()), step("prepare")],
        // With one thread nothing is retried, so each transaction is two updates, a delete and an insert.
        load: vec![step(&format!("--threads=1 --events={transactions} --time=0 run"))],
        changes: 4 * transactions,
        is_by_key: true,
        ..Workload::default()
    }
}

impl Workload {
    /// Fails now, rather than minutes into a run, if a step's program is missing.
    pub fn check_tools(&self) -> Result<()> {
        if self.setup.iter().chain(&self.load).any(|step| matches!(step, Step::Sysbench(_))) {
            which::which("sysbench").with_context(|| {
                format!("the workload {} needs sysbench on PATH: install it (apt-get install sysbench)", self.name)
            })?;
        }
        Ok(())
    }

    pub fn table_names(&self) -> impl Iterator<Item = String> {
        self.tables.iter().map(|table| format!("{}.{table}", self.database))
    }

    /// A query for each table that MySQL and a Postgres that has caught up must answer alike. Its one value starts
    /// with the number of rows.
    pub fn digests(&self) -> impl Iterator<Item = String> {
        let digest = format!("SELECT CONCAT(COUNT(*), ' rows, sum ', COALESCE(SUM({}), 0)) FROM", self.summed);
        self.table_names().map(move |table| format!("{digest} {table}"))
    }

    /// The URL by which contenders reach a server, and the proxy that delays them, if any.
    pub fn network_to(&self, url: &str) -> Result<(Option<Proxy>, String)> {
        if self.round_trip.is_zero() {
            return Ok((None, url.into()));
        }
        let (proxy, url) = Proxy::in_front_of(url)?;
        proxy.delay(self.round_trip / 2);
        Ok((Some(proxy), url))
    }

    /// The scripts share one session.
    pub fn apply(&self, steps: &[Step], server: &MysqlServer) -> Result<()> {
        let mut connection = mysql::Conn::new(server.url().as_str())?;
        steps.iter().try_for_each(|step| match step {
            Step::Sql(script) => script::run_on(script, &mut connection),
            Step::Sysbench(arguments) => self.run_sysbench(arguments, server),
        })
    }

    fn run_sysbench(&self, arguments: &str, server: &MysqlServer) -> Result<()> {
        let output = Command::new("sysbench")
            .args(["--db-driver=mysql", "--mysql-host=127.0.0.1", "--mysql-user=root", "--rand-seed=1"])
            .args([format!("--mysql-port={}", server.port()), format!("--mysql-db={}", self.database)])
            .args(arguments.split(' '))
            .output()?;
        let printed = [output.stdout, output.stderr].concat();
        ensure!(output.status.success(), "sysbench {arguments} failed:\n{}", String::from_utf8_lossy(&printed));
        Ok(())
    }
}
