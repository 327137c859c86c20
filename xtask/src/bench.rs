//! `cargo xtask bench`: Rowtide and Debezium's embedded engine, on the same server in one run.
//!
//! Each workload gets a new MySQL server. Every contender notes where the log stands, the load runs to its end, and
//! the contenders then take turns to read it from that same start, so none competes with the load or with another.

mod contender;
mod debezium;
mod embedded;
mod programs;
mod report;
mod rowtide;
mod state;
mod tables;
mod workload;

use anyhow::{Context, Result};
use clap::ValueEnum;
use rowtide_testbed::MysqlServer;

use self::contender::{Contender, Entrant, Source};
use self::debezium::{Debezium, Peer};
use self::embedded::{BareTantivy, IntoCounter, IntoTantivy};
use self::programs::Programs;
use self::report::Series;
use self::rowtide::{IntoPostgres, IntoStdout};
use self::workload::{Timed, WORKLOADS, Workload};

/// The tables fit in memory, and loading them does not wait for the disk.
const MYSQL_OPTIONS: &[&str] = &[
    "--innodb-buffer-pool-size=1G",
    "--innodb-redo-log-capacity=1G",
    "--innodb-flush-log-at-trx-commit=2",
    "--sync-binlog=0",
];

#[derive(clap::Args)]
pub struct Options {
    /// The workloads to run [default: all]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<Workload>,
    /// How many times to time each contender
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Leave Debezium out
    #[arg(long, conflicts_with = "only")]
    no_peer: bool,
    /// Time only these contenders
    #[arg(long, value_name = "CONTENDER", value_delimiter = ',')]
    only: Vec<Entrant>,
    /// Instead, measure a start, a flush and a DDL statement with 1 and with 5,000 tables
    #[arg(long, exclusive = true)]
    many_tables: bool,
}

pub fn run(options: &Options) -> Result<()> {
    if options.many_tables {
        return tables::run();
    }
    let workloads = if options.workloads.is_empty() { WORKLOADS } else { &options.workloads };
    let mut entrants = Entrant::value_variants().to_vec();
    entrants.retain(|entrant| options.only.is_empty() || options.only.contains(entrant));
    entrants.retain(|entrant| !(options.no_peer && *entrant == Entrant::Debezium));

    workloads.iter().try_for_each(Workload::check_tools)?;
    let contenders = entrants.into_iter().map(|entrant| Ok((entrant, build(entrant)?))).collect::<Result<Vec<_>>>()?;

    let mut results = Vec::new();
    for workload in workloads {
        results.extend(race(workload, &contenders, options.runs).context(workload.name)?);
    }
    print!("{}\n{}", report::table(&results), report::remarks(&results));
    Ok(())
}

/// Makes a contender, with no state yet, for one workload.
type Factory = Box<dyn Fn(Source) -> Result<Box<dyn Contender>>>;

fn build(entrant: Entrant) -> Result<Factory> {
    fn with_programs<C: Contender + 'static>(new: fn(&Programs, Source) -> Result<C>) -> Result<Factory> {
        let programs = Programs::build()?;
        Ok(Box::new(move |source| Ok(Box::new(new(&programs, source)?))))
    }
    match entrant {
        Entrant::Debezium => {
            let peer = Peer::build()?;
            Ok(Box::new(move |source| Ok(Box::new(Debezium::new(&peer, source)?))))
        }
        Entrant::Stdout => with_programs(|programs, source| IntoStdout::new(&programs.command, source)),
        Entrant::Counter => with_programs(IntoCounter::new),
        Entrant::Postgres => with_programs(|programs, source| IntoPostgres::new(&programs.command, source)),
        Entrant::Tantivy => with_programs(IntoTantivy::new),
        Entrant::BareTantivy => with_programs(BareTantivy::new),
    }
}

fn race(workload: &Workload, factories: &[(Entrant, Factory)], runs: u32) -> Result<Vec<Series>> {
    let name = workload.name;
    let takes_part = |entrant| entrant != Entrant::BareTantivy || matches!(workload.timed, Timed::Copy);
    let factories: Vec<_> = factories.iter().filter(|(entrant, _)| takes_part(*entrant)).collect();
    eprintln!("{name}: setting up");
    let mysql = MysqlServer::start(MYSQL_OPTIONS)?;
    workload.apply(workload.setup, &mysql)?;
    let source = Source { url: mysql.url(), port: mysql.port(), workload: workload.clone() };
    let mut contenders = factories.iter().map(|(_, make)| make(source.clone())).collect::<Result<Vec<_>>>()?;

    if let Timed::Log(load) = workload.timed {
        contenders.iter_mut().try_for_each(|contender| contender.mark_start())?;
        eprintln!("{name}: writing the log");
        workload.apply(load, &mysql)?;
    }

    let mut results: Vec<_> = factories.iter().map(|(entrant, _)| Series::new(workload, *entrant)).collect();
    for run in 1..=runs {
        for (contender, series) in contenders.iter_mut().zip(&mut results) {
            let label = series.entrant.label();
            let measurement = contender.measure().context(label)?;
            eprintln!("{name}: {label}, run {run} of {runs}: {:.2} s", measurement.elapsed.as_secs_f64());
            series.runs.push(measurement);
        }
    }
    for (contender, series) in contenders.iter_mut().zip(&mut results) {
        series.remark = contender.remark().context(series.entrant.label())?;
    }
    Ok(results)
}
