//! The benchmark's workloads, as data.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValue;
use rowtide_testbed::MysqlServer;

use crate::script;

const BULK_SCHEMA: Step = Step::Sql(include_str!("../../sql/bulk.sql"));
const BULK_CHURN: Step = Step::Sql("CALL shop.churn(1000)");
const BULK_DIGEST: &str = "SELECT CONCAT(COUNT(*), ' rows, sum ', SUM(total)) FROM shop.orders";

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "bulk",
        database: "shop",
        setup: &[BULK_SCHEMA],
        timed: Timed::Log(&[BULK_CHURN]),
        events: 1_500_000,
        digest: BULK_DIGEST,
    },
    Workload {
        name: "small",
        database: "sbtest",
        setup: &[Step::Sql("CREATE DATABASE sbtest"), Step::Sysbench("oltp_write_only --table-size=100000 prepare")],
        // With one thread nothing is retried, so each transaction is two updates, a delete and an insert.
        timed: Timed::Log(&[Step::Sysbench(
            "oltp_write_only --table-size=100000 --threads=1 --events=200000 --time=0 run",
        )]),
        events: 800_000,
        digest: "SELECT CONCAT(COUNT(*), ' rows, sum ', SUM(k)) FROM sbtest.sbtest1",
    },
    Workload {
        name: "copy",
        database: "shop",
        setup: &[BULK_SCHEMA, BULK_CHURN],
        timed: Timed::Copy,
        events: 900_000,
        digest: BULK_DIGEST,
    },
];

#[derive(Clone)]
pub struct Workload {
    pub name: &'static str,
    /// All its tables are captured.
    pub database: &'static str,
    pub setup: &'static [Step],
    pub timed: Timed,
    /// How many events the timed part gives.
    pub events: u64,
    /// A query for one text value, which MySQL and a Postgres that has caught up must answer alike. It starts
    /// with the number of rows.
    pub digest: &'static str,
}

#[derive(Clone, Copy)]
pub enum Timed {
    /// The first copy of what the set-up left.
    Copy,
    /// Reading the log that these steps write after the set-up.
    Log(&'static [Step]),
}

pub enum Step {
    Sql(&'static str),
    /// sysbench's arguments, less the connection.
    Sysbench(&'static str),
}

impl Workload {
    /// Fails now, rather than minutes into a run, if a step's program is missing.
    pub fn check_tools(&self) -> Result<()> {
        let load = if let Timed::Log(steps) = self.timed { steps } else { &[] };
        if self.setup.iter().chain(load).any(|step| matches!(step, Step::Sysbench(_))) {
            which::which("sysbench").with_context(|| {
                format!("the workload {} needs sysbench on PATH: install it (apt-get install sysbench)", self.name)
            })?;
        }
        Ok(())
    }

    pub fn apply(&self, steps: &[Step], server: &MysqlServer) -> Result<()> {
        steps.iter().try_for_each(|step| match step {
            Step::Sql(script) => script::run(script, server),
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

impl clap::ValueEnum for Workload {
    fn value_variants<'a>() -> &'a [Self] {
        WORKLOADS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name))
    }
}
