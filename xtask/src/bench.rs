//! `cargo xtask bench`: Rowtide beside Debezium's embedded engine and beside its limits, on the same server in one run.
//!
//! Each workload gets a new MySQL server. Every contender notes where the log stands, the load runs to its end, and
//! the contenders then take turns to read it from that same start, so none competes with the load or with another.
//! Then they take turns to copy the rows that the load has left.

mod breadth;
mod chameleon;
mod chart;
mod command;
mod contender;
mod debezium;
mod embedded;
mod latency;
mod postgres;
mod programs;
mod report;
mod series;
mod source;
mod state;
mod tables;
mod workload;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use rowtide_testbed::{MysqlServer, Release};

use self::contender::{Contender, Entrant, Factory};
use self::series::Series;
use self::source::Source;
use self::workload::{Job, Workload};

/// The tables fit in memory, and loading them does not wait for the disk.
const MYSQL_OPTIONS: &[&str] = &[
    "--innodb-buffer-pool-size=1G",
    "--innodb-redo-log-capacity=1G",
    "--innodb-flush-log-at-trx-commit=2",
    "--sync-binlog=0",
];

#[derive(clap::Args)]
pub struct Options {
    /// bulk, small, small-8.0, latency, breadth, or one of the breadth workloads [default: the first four]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<String>,
    /// Time only the reading of the log, or only the copy
    #[arg(long)]
    job: Option<Job>,
    /// Multiplies the size of each breadth workload
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    scale: f64,
    /// How many times to time each contender
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Leave Debezium and pg_chameleon out
    #[arg(long, conflicts_with = "only")]
    no_peer: bool,
    /// Time only these contenders
    #[arg(long, value_name = "CONTENDER", value_delimiter = ',')]
    only: Vec<Entrant>,
    /// Draw the rates to JSON as an SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Instead, measure a start, a flush and a DDL statement with 1 and with 5,000 tables
    #[arg(long, exclusive = true)]
    many_tables: bool,
}

pub fn run(options: &Options) -> Result<()> {
    if options.many_tables {
        return tables::run();
    }
    ensure!((0.01..=100.0).contains(&options.scale), "--scale must be a number from 0.01 to 100");
    let workloads = choose(&options.workloads, options.scale)?;
    workloads.iter().try_for_each(Workload::check_tools)?;
    let mut entrants = Entrant::value_variants().to_vec();
    entrants.retain(|entrant| options.only.is_empty() || options.only.contains(entrant));
    entrants.retain(|entrant| !(options.no_peer && matches!(entrant, Entrant::Debezium | Entrant::Chameleon)));
    let factory = Factory::build(entrants)?;

    let mut results = Vec::new();
    for workload in workloads {
        let name = workload.name;
        results.extend(race(Arc::new(workload), &factory, options).context(name)?);
    }
    print!("{}", report::all(&results));
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::draw(&results)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if options.workloads.is_empty() || options.workloads.iter().any(|name| name == latency::NAME) {
        print!("{}", latency::run(&factory)?);
    }
    Ok(())
}

fn choose(names: &[String], scale: f64) -> Result<Vec<Workload>> {
    let mut all = vec![workload::bulk(), workload::small(), workload::small_on_8_0()];
    all.extend(breadth::all(scale));
    let known: Vec<_> = all.iter().map(|workload| workload.name).chain([latency::NAME, "breadth"]).collect();
    for name in names {
        ensure!(known.contains(&name.as_str()), "there is no workload {name:?}; choose from {}", known.join(", "));
    }
    let is_named = |wanted: &str| names.iter().any(|name| name == wanted);
    all.retain(|it| is_named(it.name) || if it.is_breadth { is_named("breadth") } else { names.is_empty() });
    Ok(all)
}

fn race(workload: Arc<Workload>, factory: &Factory, options: &Options) -> Result<Vec<Series>> {
    eprintln!("{}: setting up", workload.name);
    let mysql = match workload.is_for_chameleon {
        true => {
            MysqlServer::start_release(Release::Mysql80, &[MYSQL_OPTIONS, &["--binlog-row-metadata=FULL"]].concat())
        }
        false => MysqlServer::start(MYSQL_OPTIONS),
    }?;
    workload.apply(&workload.setup, &mysql)?;
    let field = |job| match workload.jobs.contains(&job) && options.job.is_none_or(|only| only == job) {
        true => Source::new(&mysql, &workload, job).and_then(|source| Ok(Some((factory.field(&source)?, source)))),
        false => Ok(None),
    };

    let mut readers = field(Job::Log)?;
    for (entrant, contender) in readers.iter_mut().flat_map(|(contenders, _)| contenders) {
        contender.mark_start().context(entrant.label())?;
    }
    eprintln!("{}: writing the log", workload.name);
    workload.apply(&workload.load, &mysql)?;
    let mut results = take_turns(readers, options.runs)?;
    results.extend(take_turns(field(Job::Copy)?, options.runs)?);
    Ok(results)
}

type Field = (Vec<(Entrant, Box<dyn Contender>)>, Source);

fn take_turns(field: Option<Field>, runs: u32) -> Result<Vec<Series>> {
    let Some((mut contenders, source)) = field else { return Ok(Vec::new()) };
    let events = source.events()?;
    let mut results: Vec<_> = contenders.iter().map(|(entrant, _)| Series::new(&source, *entrant, events)).collect();
    for run in 1..=runs {
        for ((entrant, contender), series) in contenders.iter_mut().zip(&mut results) {
            let measurement = source.under_load(|| contender.measure()).context(entrant.label())?;
            let seconds = measurement.elapsed.as_secs_f64();
            eprintln!("{}: {}, run {run} of {runs}: {seconds:.2} s", series.race, entrant.label());
            series.runs.push(measurement);
        }
    }
    for ((entrant, contender), series) in contenders.iter_mut().zip(&mut results) {
        series.remark = contender.remark().context(entrant.label())?;
    }
    Ok(results)
}
